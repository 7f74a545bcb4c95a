//! The small classifier. It runs on the CPU, so that runs on every device share it.

use super::classes::softmax;
use super::{SEED, interleave, real, shuffle};
use crate::error::{Result, ensure};
use crate::formats::Images;
use crate::nn::{Blueprint, Cpu, Executor, Filter, Layer, Layout, Network, Op, Shape, Start};
use crate::random::Sequence;
use crate::rules::Spec;

/// The outputs of the last hidden layer, before its ReLU.
pub(super) const FEATURES: usize = 128;
const BATCH: usize = 64;
/// Training ends at whichever of these comes first.
const MOST_STEPS: usize = 2000;
const MOST_EPOCHS: usize = 20;
/// Adam's first step size, which falls in a line to zero.
const STEP_SIZE: f64 = 0.003;
/// Larger images are averaged down to this side, which bounds the cost.
const LONGEST_SIDE: usize = 40;

#[derive(Clone, Debug)]
pub(super) struct Classifier {
    /// From images to features, and from those to logits.
    networks: [Network; 2],
    updates: [Op; 2],
    shape: Shape,
    cpu: Cpu<f32>,
}

impl Classifier {
    /// With random weights.
    pub(super) fn new(shape: Shape, classes: usize) -> Result<Self> {
        let (mut layout, spec) = (Layout::default(), "adam:lr=1".parse::<Spec>()?);
        let mut network = |input, layers| {
            let blueprint = Blueprint { start: Start::He, ..Blueprint::new(input, layers) };
            Network::new(&mut layout, &blueprint, BATCH)
        };
        let mut body = network(shape, layers(shape))?;
        let head = network(Shape::flat(FEATURES), vec![Layer::Relu(0.0), Layer::Dense(classes)])?;
        body.feed(&head, 0..BATCH);
        let networks = [body, head];
        let updates = networks.each_ref().map(|Network { params, grads, .. }| {
            let state = spec.method().state.iter().map(|_| layout.add(1, params.size()));
            let buffers = [*params, *grads].into_iter().chain(state).map(|view| view.tensor);
            Op::Update { spec: spec.clone(), buffers: buffers.collect(), nth: 1, of: 1 }
        });
        let (mut cpu, mut streams) = (Cpu::new(&layout, &[SEED]), 0..);
        cpu.run(&networks.each_ref().map(|own| own.initialise(&mut streams)).concat(), 0..1)?;
        Ok(Self { networks, updates, shape, cpu })
    }

    /// Minimises the cross-entropy on the images with these `numbers`, and returns the steps taken.
    pub(super) fn train(
        &mut self,
        images: &Images,
        labels: &[u32],
        numbers: &[usize],
    ) -> Result<usize> {
        let batch = BATCH.min(numbers.len());
        let (mut order, mut random) = (numbers.to_vec(), Sequence::new(SEED, 1));
        let per_epoch = order.len() / batch;
        let steps = MOST_STEPS.min(MOST_EPOCHS * per_epoch);
        let [body, head] = &self.networks;
        let (logits, slopes, classes) = (head.output, head.output_slopes, head.shape.size());
        let passes =
            [head.backward(0..batch), head.backward_to_input(0..batch), body.backward(0..batch)];
        let mut ops = [&passes.concat()[..], &self.updates].concat();
        for step in 0..steps {
            if step % per_epoch == 0 {
                shuffle(&mut order, &mut random);
            }
            let chosen = &order[step % per_epoch * batch..][..batch];
            self.forward(&real(images, chosen))?;
            let found = self.cpu.values(0, logits).to_vec();
            let rows = found.chunks(classes).zip(self.cpu.values(0, slopes).chunks_mut(classes));
            for ((logits, slopes), &number) in rows.zip(chosen) {
                let mut errors = softmax(logits);
                errors[labels[number] as usize] -= 1.0;
                // Tiny slopes would become subnormal, on which processors are slow.
                let kept =
                    errors.iter().map(|&error| if error.abs() < 1e-12 { 0.0 } else { error });
                slopes.iter_mut().zip(kept).for_each(|(to, x)| *to = (x / batch as f64) as f32);
            }
            for op in &mut ops {
                if let Op::Update { spec, .. } = op {
                    *spec = spec.with("lr", STEP_SIZE * (steps - step) as f64 / steps as f64)?;
                }
            }
            self.cpu.run(&ops, step as u32 + 1..step as u32 + 2)?;
        }
        Ok(steps)
    }

    /// The features and the logits of `samples`, with a row for each.
    pub(super) fn look(&mut self, samples: &[f32]) -> Result<[Vec<f32>; 2]> {
        let (mut found, size) = ([Vec::new(), Vec::new()], self.shape.size());
        for batch in samples.chunks(BATCH * size) {
            self.forward(batch)?;
            for (found, network) in found.iter_mut().zip(&self.networks) {
                found.extend(&*self.cpu.values(0, network.output.rows(0..batch.len() / size)));
            }
        }
        Ok(found)
    }

    fn forward(&mut self, samples: &[f32]) -> Result<()> {
        interleave(samples, self.shape, self.cpu.values(0, self.networks[0].input));
        let size = self.shape.size();
        let ops = self.networks.each_ref().map(|own| own.forward(0..samples.len() / size));
        self.cpu.run(&ops.concat(), 0..1)?;
        let is_healthy = self.cpu.diverged()?[0].is_none();
        ensure!(is_healthy, Undecided, "the classifier overflowed; give it values from -1 to 1");
        Ok(())
    }

    /// The CRC-32 of the weights.
    pub(super) fn checksum(&mut self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        for network in &self.networks {
            hasher.update(bytemuck::cast_slice(self.cpu.values(0, network.params)));
        }
        hasher.finalize()
    }
}

/// Strided convolutions halve the image until its sides are under 8, or one of them is 1.
fn layers(shape: Shape) -> Vec<Layer> {
    let (mut layers, mut sides, mut channels) = (Vec::new(), shape.sides(), 32);
    while sides[0].max(sides[1]) > LONGEST_SIDE {
        layers.push(Layer::AveragePool(Filter::halving(sides)));
        sides = sides.map(|side| side.div_ceil(2));
    }
    while sides[0].max(sides[1]) >= 8 && sides[0].min(sides[1]) >= 2 {
        layers.extend([Layer::Convolution(channels, Filter::square(4, 2, 1)), Layer::Relu(0.0)]);
        (sides, channels) = (sides.map(|side| side / 2), 2 * channels);
    }
    layers.push(Layer::Dense(FEATURES));
    layers
}
