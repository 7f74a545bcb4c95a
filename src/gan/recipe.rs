//! Each model's default settings, and the presets that hold the talks'.

use super::{Config, Data, Loss, Model};
use crate::error::{Error, Result, suggest};

/// Settings for any data, with the length of a run.
///
/// ```
/// use unspiral::gan::{Data, Model, Recipe};
///
/// let recipe = Recipe::preset("biggan-complex")?;
/// assert_eq!((recipe.model, recipe.steps), (Model::Biggan, 125_000));
/// assert_eq!(Recipe::of(Model::Mlp).config(Data::RING), Default::default());
/// # Ok::<(), unspiral::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipe {
    /// The networks.
    pub model: Model,
    /// The number of steps.
    pub steps: u32,
    width: usize,
    batch: usize,
    loss: Loss,
    order: &'static str,
    discriminator: &'static str,
    generator: &'static str,
}

const MLP: Recipe = Recipe {
    model: Model::Mlp,
    steps: 4000,
    width: 32,
    batch: 64,
    loss: Loss::Saturating,
    order: "alternating",
    discriminator: "complex-adam:lr=0.0015,beta1=-0.5",
    generator: "complex-adam:lr=0.0015,beta1=0.5",
};

const DCGAN: Recipe = Recipe {
    model: Model::Dcgan,
    steps: 3000,
    loss: Loss::NonSaturating,
    discriminator: "adam:lr=0.001,beta1=-0.5",
    generator: "adam:lr=0.001,beta1=0.5",
    ..MLP
};

/// The first talk's. Its authors' Adam has no factor of 1 - beta1, and neither has `complex-adam`.
const RESNET: Recipe = Recipe {
    model: Model::Resnet,
    steps: 50_000,
    width: 64,
    discriminator: "complex-adam:lr=0.0001,beta1=-0.5,beta2=0.9",
    generator: "complex-adam:lr=0.0001,beta1=0.5,beta2=0.9",
    ..MLP
};

/// BigGAN-PyTorch's script for CIFAR-10, in which the second talk changes one number.
const BIGGAN: Recipe = Recipe {
    model: Model::Biggan,
    steps: 125_000,
    width: 256,
    batch: 50,
    loss: Loss::Hinge,
    order: "alternating:4,1",
    discriminator: "complex-adam:lr=0.0002,beta1=0",
    generator: "complex-adam:lr=0.0002,beta1=0",
};

const PRESETS: [(&str, Recipe); 5] = [
    ("negative-momentum", RESNET),
    ("positive-momentum", Recipe { discriminator: RESNET.generator, ..RESNET }),
    ("biggan-zero", BIGGAN),
    ("biggan-complex", Recipe { discriminator: "complex-adam:lr=0.0002,beta1=0.8@pi/8", ..BIGGAN }),
    ("biggan-positive", Recipe { discriminator: "complex-adam:lr=0.0002,beta1=0.8", ..BIGGAN }),
];

impl Recipe {
    /// A model's defaults.
    pub fn of(model: Model) -> Self {
        [MLP, DCGAN, RESNET, BIGGAN][model as usize]
    }

    /// The defaults for `data`: those of `mlp` for the ring, and of `dcgan` for images.
    pub fn usual(data: &Data) -> Self {
        data.summary().map_or(MLP, |_| DCGAN)
    }

    /// The preset `name`.
    ///
    /// # Errors
    /// [`Error::Input`] with the choices, if there is none.
    pub fn preset(name: &str) -> Result<Self> {
        let found = PRESETS.iter().find(|(own, _)| name.eq_ignore_ascii_case(own));
        found.map(|&(_, recipe)| recipe).ok_or_else(|| {
            let advice = suggest(name, &PRESETS.map(|(name, _)| name));
            Error::Input(format!("there is no preset `{name}`; {advice}"))
        })
    }

    /// One run on `data`, from seed 0.
    pub fn config(&self, data: Data) -> Config {
        let Self { model, width, batch, loss, .. } = *self;
        let [discriminator, generator] = [self.discriminator, self.generator]
            .map(|text| text.parse().expect("a valid spelling"));
        let order = self.order.parse().expect("a valid order");
        Config {
            data,
            model,
            width,
            batch,
            discriminator,
            generator,
            order,
            loss,
            seed: 0,
            runs: 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_presets_of_a_talk_differ_in_the_discriminators_momentum_alone() {
        let configs = PRESETS.map(|(name, _)| Recipe::preset(name).unwrap().config(Data::RING));
        for (first, second) in [(0, 1), (2, 3), (2, 4)] {
            let [first, second] = [&configs[first], &configs[second]].map(|config| Config {
                discriminator: config.discriminator.with("beta1", 0.25).unwrap(),
                ..config.clone()
            });
            assert_eq!(first, second);
        }
        assert!(configs.windows(2).all(|pair| pair[0] != pair[1]));
        assert!(Model::ALL.into_iter().all(|model| Recipe::of(model).model == model));
    }
}
