//! A forward pass as operations. Nothing is kept for a backward pass, so tensors are used again.

use super::weights::Weights;
use crate::error::Result;
use crate::nn::{Filter, Finish, Layout, Op, Pass, Shape, View, Window};

/// A pass over a fixed number of images.
pub(super) struct Program {
    pub(super) layout: Layout,
    pub(super) ops: Vec<Op>,
    pub(super) input: View,
    /// The features and the logits.
    pub(super) outputs: [View; 2],
}

/// Whole tensors, and the values that they must be given before a pass.
pub(super) type Constants = Vec<(View, Vec<f32>)>;

/// A batch of images, with a row for each pixel.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    pub(super) view: View,
    pub(super) shape: Shape,
}

pub(super) struct Tape<'a> {
    pub(super) weights: &'a Weights<'a>,
    pub(super) examples: usize,
    pub(super) layout: Layout,
    pub(super) ops: Vec<Op>,
    pub(super) constants: Constants,
    /// The tensors that batches have been put in, and whether each is taken.
    tensors: Vec<(View, bool)>,
}

impl<'a> Tape<'a> {
    pub(super) fn new(weights: &'a Weights<'a>, examples: usize) -> Self {
        let (ops, constants, tensors) = Default::default();
        Self { weights, examples, layout: Layout::default(), ops, constants, tensors }
    }

    pub(super) fn constant(&mut self, values: Vec<f32>, columns: usize) -> View {
        let view = self.layout.add(values.len() / columns, columns);
        self.constants.push((view, values));
        view
    }

    /// Room in a free tensor that is up to twice as large, or else in a new one.
    pub(super) fn batch(&mut self, shape: Shape) -> Batch {
        let size = self.examples * shape.size();
        let fits =
            |&(view, taken): &(View, bool)| !taken && (size..=2 * size).contains(&view.size());
        let index = self.tensors.iter().position(fits).unwrap_or_else(|| {
            self.tensors.push((self.layout.add(1, size), false));
            self.tensors.len() - 1
        });
        self.tensors[index].1 = true;
        Batch { view: self.tensors[index].0.part(0, size / shape.channels, shape.channels), shape }
    }

    /// Frees every batch but `kept`.
    pub(super) fn keep(&mut self, kept: Batch) -> Batch {
        self.tensors.iter_mut().for_each(|(view, taken)| *taken = view.tensor == kept.view.tensor);
        kept
    }

    fn slide(&mut self, input: Batch, filter: Filter, channels: usize) -> (Window, Batch) {
        let window = filter.over(input.shape.sides()).expect("each filter fits its layer");
        (window, self.batch(Shape::image(window.small(), channels)))
    }

    /// The convolution `name`, with its batch norm and a ReLU.
    pub(super) fn convolve(
        &mut self,
        input: Batch,
        name: &str,
        channels: usize,
        filter: Filter,
    ) -> Result<Batch> {
        let shape = [channels, input.shape.channels, filter.size[0], filter.size[1]];
        let layer = self.weights.convolution(name, shape)?;
        let [right, biases] = layer.map(|values| self.constant(values, channels));
        let (window, output) = self.slide(input, filter, channels);
        let (left, out, finish) = (input.view, output.view, Finish::BiasRelu(biases, 0.0));
        self.ops.push(match filter == Filter::square(1, 1, 0) {
            true => Op::Product { left, right, out, finish },
            false => Op::Convolve { pass: Pass::Forward, window, left, right, out, finish },
        });
        Ok(output)
    }

    /// The mean under `filter`, in which the margin counts as zero.
    pub(super) fn average(&mut self, input: Batch, filter: Filter) -> Batch {
        let (window, output) = self.slide(input, filter, input.shape.channels);
        let scale = 1.0 / (filter.size[0] * filter.size[1]) as f64;
        self.ops.push(Op::Pool { window, scale, input: input.view, out: output.view });
        output
    }

    pub(super) fn maximum(&mut self, input: Batch, filter: Filter) -> Batch {
        let (window, output) = self.slide(input, filter, input.shape.channels);
        self.ops.push(Op::MaxPool { window, input: input.view, out: output.view });
        output
    }

    /// The channels of `parts` in turn. It frees every other batch.
    pub(super) fn join(&mut self, parts: &[Batch]) -> Batch {
        let channels = parts.iter().map(|part| part.shape.channels).sum();
        let output = self.batch(Shape { channels, ..parts[0].shape });
        let parts = parts.iter().map(|part| part.view).collect();
        self.ops.push(Op::Join { parts, out: output.view });
        self.keep(output)
    }
}
