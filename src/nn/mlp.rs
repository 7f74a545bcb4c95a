//! A multilayer perceptron and its backward pass, as operations.

use super::{Finish, Layout, Op, View};
use std::ops::Range;

/// Dense layers with a ReLU between each two.
///
/// The parameters lie in one flat tensor: for each layer its weights, `[inputs, outputs]` in
/// row-major order, and then its biases.
#[derive(Clone, Debug)]
pub struct Mlp {
    /// The parameters.
    pub params: View,
    /// Their gradients.
    pub grads: View,
    /// The input and each layer's output, with a row for each example.
    pub values: Vec<View>,
    /// The loss's gradient with respect to each of `values`.
    pub slopes: Vec<View>,
}

impl Mlp {
    /// Adds the tensors of a network with these `widths`, for up to `rows` examples.
    pub(crate) fn new(layout: &mut Layout, widths: &[usize], rows: usize) -> Self {
        let count = widths.windows(2).map(|pair| (pair[0] + 1) * pair[1]).sum();
        let (params, grads) = (layout.add(1, count), layout.add(1, count));
        let mut each = || widths.iter().map(|&width| layout.add(rows, width)).collect();
        Self { params, grads, values: each(), slopes: each() }
    }

    /// The number of layers.
    pub fn depth(&self) -> usize {
        self.values.len() - 1
    }

    /// The weights and the biases of `layer` within `flat`.
    fn layer(&self, flat: View, layer: usize) -> (View, View) {
        let width = |i: usize| self.values[i].columns;
        let offset = (0..layer).map(|i| (width(i) + 1) * width(i + 1)).sum();
        let weights = flat.part(offset, width(layer), width(layer + 1));
        (weights, flat.part(offset + weights.size(), 1, width(layer + 1)))
    }

    /// Draws each layer's weights with variance 2 / inputs, from one stream each.
    pub(crate) fn initialise(&self, first_stream: u32) -> impl Iterator<Item = Op> {
        (0..self.depth()).zip(first_stream..).map(|(layer, stream)| {
            let out = self.layer(self.params, layer).0;
            Op::Draw { out, stream, spread: (2.0 / out.rows as f32).sqrt(), table: None }
        })
    }

    /// The forward pass for the examples in `rows`.
    pub(crate) fn forward(&self, rows: Range<usize>) -> impl Iterator<Item = Op> {
        (0..self.depth()).map(move |layer| {
            let (right, biases) = self.layer(self.params, layer);
            let [left, out] = [layer, layer + 1].map(|i| self.values[i].rows(rows.clone()));
            let is_last = layer + 1 == self.depth();
            let finish = if is_last { Finish::Bias(biases) } else { Finish::BiasRelu(biases) };
            Op::Product { left, right, out, finish }
        })
    }

    /// From the output's slopes in `rows`, the gradients of the parameters.
    pub(crate) fn backward(&self, rows: Range<usize>) -> Vec<Op> {
        let mut ops = Vec::new();
        for layer in (0..self.depth()).rev() {
            let (weights, biases) = self.layer(self.grads, layer);
            let left = self.values[layer].rows(rows.clone()).transpose();
            let right = self.slopes[layer + 1].rows(rows.clone());
            ops.push(Op::Product { left, right, out: weights, finish: Finish::Plain });
            ops.push(Op::ColumnSums { input: right, out: biases });
            ops.extend((layer > 0).then(|| self.pull_back(layer, rows.clone())));
        }
        ops
    }

    /// From the output's slopes in `rows`, those of the input.
    pub(crate) fn backward_to_input(&self, rows: Range<usize>) -> impl Iterator<Item = Op> {
        (0..self.depth()).rev().map(move |layer| self.pull_back(layer, rows.clone()))
    }

    fn pull_back(&self, layer: usize, rows: Range<usize>) -> Op {
        let gate = Finish::Gate(self.values[layer].rows(rows.clone()));
        Op::Product {
            left: self.slopes[layer + 1].rows(rows.clone()),
            right: self.layer(self.params, layer).0.transpose(),
            out: self.slopes[layer].rows(rows),
            finish: if layer > 0 { gate } else { Finish::Plain },
        }
    }
}
