//! A network's tensors, and its passes as operations.

mod build;
mod layer;
mod norm;
mod passes;
mod weights;

pub use layer::{Blueprint, Layer, Shape, Start};

use super::{Layout, Op, Term, View, Window};
use crate::error::Result;
use norm::Norm;
use passes::Tape;
use std::ops::{Range, RangeFrom};
use weights::Weights;

/// Power steps on the first weights, as many as PyTorch takes.
const FIRST_POWER_STEPS: usize = 15;

/// A [`Blueprint`] with tensors. Inputs, outputs and their slopes have a row for each example.
///
/// ```
/// use unspiral::nn::{Blueprint, Cpu, Executor, Filter, Layer, Layout, Network, Shape};
///
/// let layers =
///     vec![Layer::Convolution(8, Filter::square(3, 2, 1)), Layer::Relu(0.0), Layer::Dense(1)];
/// let mut layout = Layout::default();
/// let network = Network::new(&mut layout, &Blueprint::new(Shape::image([6, 6], 1), layers), 4)?;
///
/// let mut cpu = Cpu::<f32>::new(&layout, &[0]);
/// cpu.write(network.input.tensor, &[0.5; 4 * 36])?;
/// cpu.write(network.output_slopes.tensor, &[1.0; 4])?;
/// let ops = [network.initialise(&mut (0..)), network.forward(0..4), network.backward(0..4)];
/// cpu.run(&ops.concat(), 0..1)?;
/// // The last parameter is the output's bias.
/// assert_eq!(cpu.read(network.grads.tensor)?.last(), Some(&4.0));
/// # Ok::<(), unspiral::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Network {
    /// The parameters, as one whole tensor. Another of that size can be put in its place.
    pub params: View,
    /// Their gradients.
    pub grads: View,
    /// Spectral norm's estimates of the singular vectors, as one whole tensor, which can be
    /// replaced likewise. It is empty without spectral norm.
    pub vectors: View,
    /// The examples.
    pub input: View,
    /// Their classes, each a 1 among 0s. It is empty if the network takes none.
    pub labels: View,
    /// The last layer's output.
    pub output: View,
    /// The loss's gradient with respect to `output`, which a backward pass starts from.
    pub output_slopes: View,
    /// The loss's gradient with respect to `input`.
    pub input_slopes: View,
    /// The shape of one example's output.
    pub shape: Shape,
    nodes: Vec<Node>,
    /// Each matrix of `params` in order, and how it starts.
    slots: Vec<(View, Fill)>,
    spectral: Vec<Weights>,
}

#[derive(Clone, Copy, Debug)]
enum Fill {
    Constant(f64),
    Normal(f32),
    Uniform(f32),
}

/// A layer with its tensors, which have a row for each example.
#[derive(Clone, Debug)]
struct Node {
    kind: Kind,
    input: View,
    output: View,
    /// The gradient with respect to `input`.
    slopes: View,
    /// The channels of the input and of the output.
    channels: [usize; 2],
    /// Whether it has parameters.
    learns: bool,
}

#[derive(Clone, Debug)]
enum Kind {
    Linear(Linear),
    /// A linear layer before it takes over its forward pass, and one after it its backward pass.
    Relu {
        leak: f64,
        forward: bool,
        backward: bool,
    },
    Tanh {
        squares: View,
    },
    Pool(Window, f64),
    Upsample(Window),
    MaxPool(Window),
    Norm(Norm),
    Projection {
        table: Weights,
        embedded: View,
        embedded_slopes: View,
    },
    /// Each branch, and its output.
    Residual([(Vec<Node>, View); 2]),
}

#[derive(Clone, Debug)]
struct Linear {
    /// A convolution's window, and whether the convolution is transposed.
    window: Option<(Window, bool)>,
    weights: Weights,
    biases: View,
    /// The leaks of the ReLU after it and of the one before it.
    relu: Option<f64>,
    gate: Option<f64>,
}

impl Network {
    /// Adds the tensors of `blueprint` for up to `examples` at a time.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) if a layer does not fit its input.
    pub fn new(layout: &mut Layout, blueprint: &Blueprint, examples: usize) -> Result<Self> {
        build::network(layout, blueprint, examples)
    }

    /// Each matrix of [`params`](Self::params), in order.
    pub fn parameters(&self) -> impl Iterator<Item = View> {
        self.slots.iter().map(|(slot, _)| slot.within(self.params))
    }

    /// Sets the first parameters and singular vectors, with noise from the next of `streams`.
    pub fn initialise(&self, streams: &mut RangeFrom<u32>) -> Vec<Op> {
        let params = self.slots.iter().map(|&(slot, fill)| (slot.within(self.params), fill));
        let mut ops = Vec::new();
        for (view, fill) in params.chain([(self.vectors, Fill::Normal(1.0))]) {
            for first in (0..view.size()).step_by(Op::MOST_DRAWS) {
                let out = view.part(first, Op::MOST_DRAWS.min(view.size() - first), 1);
                let mut stream = || streams.next().unwrap_or_default();
                ops.push(match fill {
                    Fill::Constant(value) => Op::set(out, Term::constant(value)),
                    Fill::Normal(spread) => Op::Draw { out, stream: stream(), spread, table: None },
                    Fill::Uniform(bound) => Op::Uniform { out, stream: stream(), bound },
                });
            }
        }
        ops.extend((0..FIRST_POWER_STEPS).flat_map(|_| self.power_step()));
        ops
    }

    /// Brings [`vectors`](Self::vectors) one step nearer to the weights' singular vectors. The
    /// passes take them as constants, and change none.
    pub fn power_step(&self) -> Vec<Op> {
        let mut tape = Tape::new(self, 0..0);
        self.spectral.iter().for_each(|weights| weights.power_step(&mut tape));
        tape.ops
    }

    /// From these examples of [`input`](Self::input), those of [`output`](Self::output).
    pub fn forward(&self, examples: Range<usize>) -> Vec<Op> {
        let mut tape = Tape::new(self, examples);
        tape.forward(&self.nodes);
        tape.ops
    }

    /// After a forward pass, [`grads`](Self::grads) from [`output_slopes`](Self::output_slopes).
    pub fn backward(&self, examples: Range<usize>) -> Vec<Op> {
        let mut tape = Tape::new(self, examples);
        tape.backward(&self.nodes, self.output_slopes, [true, false]);
        tape.ops
    }

    /// After a forward pass, [`input_slopes`](Self::input_slopes) from
    /// [`output_slopes`](Self::output_slopes).
    pub fn backward_to_input(&self, examples: Range<usize>) -> Vec<Op> {
        let mut tape = Tape::new(self, examples);
        tape.backward(&self.nodes, self.output_slopes, [false, true]);
        tape.ops
    }

    /// Makes its output these `examples` of the input of `next`, and gives it their labels. Its
    /// last layer is not a ReLU.
    pub(crate) fn feed(&mut self, next: &Self, examples: Range<usize>) {
        [self.output, self.output_slopes, self.labels] =
            [next.input, next.input_slopes, next.labels].map(|view| view.rows(examples.clone()));
        if let Some(last) = self.nodes.last_mut() {
            last.output = self.output;
        }
    }
}
