//! The description of a network.

use crate::nn::Filter;

/// The size of one example. Its values are ordered by row, then column, then channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Shape {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

impl Shape {
    /// An image of this height and width.
    pub const fn image([height, width]: [usize; 2], channels: usize) -> Self {
        Self { height, width, channels }
    }

    /// A vector.
    pub const fn flat(len: usize) -> Self {
        Self::image([1, 1], len)
    }

    /// The height and the width.
    pub const fn sides(self) -> [usize; 2] {
        [self.height, self.width]
    }

    /// The number of values.
    pub const fn size(self) -> usize {
        self.height * self.width * self.channels
    }
}

/// One step of a network. Its parameters follow those of the layers before it.
#[derive(Clone, Debug, PartialEq)]
pub enum Layer {
    /// To this many outputs, from all values: weights `[inputs, outputs]`, then biases.
    Dense(usize),
    /// To this many channels: weights `[height, width, inputs, outputs]`, then biases.
    Convolution(usize, Filter),
    /// The transpose of a convolution from this shape: weights `[height, width, outputs, inputs]`,
    /// then biases.
    Transposed(Shape, Filter),
    /// Negative values are multiplied by this leak, from 0 to 1.
    Relu(f64),
    /// The hyperbolic tangent.
    Tanh,
    /// The same values in another shape.
    Reshape(Shape),
    /// Each pixel is repeated 2 x 2 times, up to this height and width. An odd side loses its
    /// first row or column.
    Upsample([usize; 2]),
    /// The sum under the filter.
    SumPool(Filter),
    /// The mean under the filter, in which the margin counts as zero.
    AveragePool(Filter),
    /// The largest value under the filter.
    MaxPool(Filter),
    /// Each channel gets mean 0 and variance 1 over the examples of the pass, with 1e-5 added to
    /// the variance. Then come gains, which start at 1, and biases.
    BatchNorm,
    /// Batch norm whose gains and biases are embeddings of the class, `[classes, channels]` each.
    ConditionalBatchNorm,
    /// The inner product of the input with an embedding of its class, `[classes, inputs]`.
    Projection,
    /// The sum of two branches from one input. An empty branch passes it on.
    Residual(Vec<Layer>, Vec<Layer>),
}

/// How the first weights are drawn. `n` is the number of values that a weight matrix has for each
/// of its columns, which is PyTorch's `fan_in`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    /// Weights from N(0, 2 / n), and biases at zero.
    He,
    /// Weights and biases uniform within ±1 / sqrt(n), as in PyTorch's layers.
    Uniform,
    /// Weights normal with this deviation, and biases at zero.
    Normal(f32),
}

/// All that defines a network.
#[derive(Clone, Debug, PartialEq)]
pub struct Blueprint {
    /// The shape of one example.
    pub input: Shape,
    /// The layers, in order.
    pub layers: Vec<Layer>,
    /// The number of classes that embeddings tell apart; 0 if the network takes no labels.
    pub classes: usize,
    /// How the weights are drawn.
    pub start: Start,
    /// Whether each weight matrix is divided by its largest singular value.
    pub spectral: bool,
}

impl Blueprint {
    /// A network with no labels and no spectral norm, which starts as PyTorch's would.
    pub fn new(input: Shape, layers: Vec<Layer>) -> Self {
        Self { input, layers, classes: 0, start: Start::Uniform, spectral: false }
    }
}
