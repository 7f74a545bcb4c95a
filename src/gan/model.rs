//! The pairs of networks. `docs/images.md` lists their layers.

use super::Data;
use crate::error::{Error, Result, ensure, suggest};
use crate::nn::{Blueprint, Filter, Layer, Shape, Start};
use std::fmt;
use std::str::FromStr;

const RELU: Layer = Layer::Relu(0.0);
const LEAKY: Layer = Layer::Relu(0.2);

/// A discriminator and a generator, which adapt to the size of the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    /// Three hidden ReLU layers each. It is the only model for the ring.
    Mlp,
    /// Strided convolutions and their transposes, without batch norm.
    Dcgan,
    /// Residual blocks, without batch norm.
    Resnet,
    /// BigGAN's networks for CIFAR-10: residual blocks with spectral norm, class-conditional batch
    /// norm and a projection discriminator. Samples come from the generator's averaged weights.
    Biggan,
}

impl Model {
    /// Every model.
    pub const ALL: [Self; 4] = [Self::Mlp, Self::Dcgan, Self::Resnet, Self::Biggan];

    /// The discriminator and the generator for `data`, with `width` channels or hidden units.
    ///
    /// # Errors
    /// [`Error::Input`] if the model needs images and `data` is the ring.
    pub fn blueprints(self, data: &Data, width: usize) -> Result<[Blueprint; 2]> {
        let (shape, classes) = (data.shape(), data.summary().map(|summary| summary.classes));
        ensure!(
            classes.is_some() || self == Self::Mlp,
            Input,
            "the model `{self}` needs images; give it some, or train the ring with `mlp`"
        );
        let (noise, start, [discriminator, mut generator]) = match self {
            Self::Mlp => (if classes.is_some() { 64 } else { 4 }, Start::He, mlp(shape, width)),
            Self::Dcgan => (64, Start::Uniform, dcgan(shape, width)),
            Self::Resnet => (128, Start::Uniform, residual(shape, width, false)),
            Self::Biggan => (128, Start::Normal(0.02), residual(shape, width, true)),
        };
        generator.extend(classes.map(|_| Layer::Tanh));
        let spectral = self == Self::Biggan;
        let classes = classes.filter(|_| spectral).unwrap_or(0);
        let each = [(shape, discriminator), (Shape::flat(noise), generator)];
        Ok(each.map(|(input, layers)| Blueprint { input, layers, classes, start, spectral }))
    }

    fn name(self) -> &'static str {
        ["mlp", "dcgan", "resnet", "biggan"][self as usize]
    }
}

fn mlp(shape: Shape, width: usize) -> [Vec<Layer>; 2] {
    [1, shape.size()].map(|outputs| {
        let hidden = (0..3).flat_map(|_| [Layer::Dense(width), RELU]);
        hidden.chain([Layer::Dense(outputs)]).collect()
    })
}

/// The sides of `shape`, and those after each halving: at least one, and more while a side has 8.
fn stages(shape: Shape, half: fn(usize) -> usize) -> Vec<[usize; 2]> {
    let next = |sides: &[usize; 2]| {
        (sides[0].max(sides[1]) >= 8 && sides[0].min(sides[1]) >= 2).then(|| sides.map(half))
    };
    let smaller = std::iter::successors(Some(shape.sides().map(half)), next);
    std::iter::once(shape.sides()).chain(smaller).collect()
}

fn dcgan(shape: Shape, width: usize) -> [Vec<Layer>; 2] {
    let filter = Filter::square(4, 2, 1);
    let channels = std::iter::once(shape.channels).chain((0..).map(|i: u32| width << i.min(3)));
    let each = stages(shape, |side| side / 2).into_iter().zip(channels);
    let shapes: Vec<_> = each.map(|(sides, channels)| Shape::image(sides, channels)).collect();
    let smallest = shapes[shapes.len() - 1];
    let down = shapes[1..].iter().flat_map(|to| [Layer::Convolution(to.channels, filter), LEAKY]);
    let up = shapes.iter().rev().skip(1).flat_map(|&to| [RELU, Layer::Transposed(to, filter)]);
    let start = [Layer::Dense(smallest.size()), Layer::Reshape(smallest)];
    [down.chain([Layer::Dense(1)]).collect(), start.into_iter().chain(up).collect()]
}

/// A shortcut's 1 x 1 convolution commutes with resampling, so it works on the smaller image.
fn residual(shape: Shape, width: usize, is_big: bool) -> [Vec<Layer>; 2] {
    let [wide, narrow] =
        [3, 1].map(|size| Layer::Convolution(width, Filter::square(size, 1, size / 2)));
    let sizes = stages(shape, |side| side.div_ceil(2));
    let halvings = (sizes.len() - 2).max(1);

    let block = |i: usize| {
        let pool = (i < halvings).then(|| Layer::AveragePool(Filter::halving(sizes[i])));
        let main = [(i > 0).then_some(RELU), Some(wide.clone()), Some(RELU), Some(wide.clone())];
        let shortcut = pool.iter().flat_map(|pool| [pool.clone(), narrow.clone()]).collect();
        Layer::Residual(main.into_iter().flatten().chain(pool).collect(), shortcut)
    };
    let all = Filter { size: sizes[halvings], stride: [1; 2], padding: [0; 2] };
    let head = match is_big {
        true => {
            [Layer::SumPool(all), Layer::Residual(vec![Layer::Dense(1)], vec![Layer::Projection])]
        }
        false => [Layer::AveragePool(all), Layer::Dense(1)],
    };
    let discriminator = (0..halvings + 2).map(block).chain([RELU]).chain(head).collect();

    let activation = |norm: Layer| is_big.then_some(norm).into_iter().chain([RELU]);
    let smallest = Shape::image(sizes[sizes.len() - 1], width);
    let mut generator = vec![Layer::Dense(smallest.size()), Layer::Reshape(smallest)];
    for &to in sizes.iter().rev().skip(1) {
        let mut main = Vec::from_iter(activation(Layer::ConditionalBatchNorm));
        main.extend([Layer::Upsample(to), wide.clone()]);
        main.extend(activation(Layer::ConditionalBatchNorm).chain([wide.clone()]));
        generator.push(Layer::Residual(main, vec![narrow.clone(), Layer::Upsample(to)]));
    }
    generator.extend(activation(Layer::BatchNorm));
    generator.push(Layer::Convolution(shape.channels, Filter::square(3, 1, 1)));
    [discriminator, generator]
}

impl FromStr for Model {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|model| text.eq_ignore_ascii_case(model.name())).ok_or_else(
            || {
                let advice = suggest(text, &Self::ALL.map(Self::name));
                Error::Input(format!("there is no model `{text}`; {advice}"))
            },
        )
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gan::Summary;
    use crate::nn::{Layout, Network};

    fn networks(model: Model, shape: [usize; 3], width: usize) -> [Network; 2] {
        let data =
            Data::named(Some(Summary { count: 1, shape, classes: 10, checksum: 0 })).unwrap();
        let blueprints = model.blueprints(&data, width).unwrap();
        blueprints.map(|blueprint| Network::new(&mut Layout::default(), &blueprint, 1).unwrap())
    }

    #[test]
    fn the_published_models_have_their_numbers_of_parameters() {
        let count = |model, shape, width| networks(model, shape, width).map(|n| n.params.size());
        assert_eq!(count(Model::Dcgan, [1, 28, 28], 32), [36_513, 237_153]);
        assert_eq!(count(Model::Biggan, [3, 32, 32], 256), [4_207_361, 4_304_387]);
    }

    #[test]
    fn every_model_fits_every_size() {
        for model in Model::ALL {
            for (height, width) in (4..=256).flat_map(|side| [(side, side), (side, 4), (5, side)]) {
                let sizes = networks(model, [3, height, width], 2).map(|n| n.shape.size());
                assert_eq!(sizes, [1, 3 * height * width], "{model} at {height} x {width}");
            }
        }
    }
}
