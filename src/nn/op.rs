//! The primitive operations, and what an executor offers.

use crate::error::Result;
use crate::rules::Spec;
use std::ops::Range;

/// A run has diverged once a parameter or a product's output is above this, or is not finite.
/// Overflow need not leave an infinity behind in WGSL, and below this none can have happened: a
/// product of two such values is 1e34. The optimizer kernels are checked up to the same size.
pub const LARGEST: f32 = 1e17;

/// Names one buffer of each run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tensor(pub(super) usize);

/// The tensors of one run.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub(super) sizes: Vec<usize>,
}

impl Layout {
    /// Adds a tensor, which starts at zero, and returns all of it as a matrix.
    pub fn add(&mut self, rows: usize, columns: usize) -> View {
        self.sizes.push(rows * columns);
        View { tensor: Tensor(self.sizes.len() - 1), offset: 0, rows, columns, transposed: false }
    }
}

/// A dense row-major matrix inside a tensor, or the transpose of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    /// Where it lies.
    pub tensor: Tensor,
    pub(super) offset: usize,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) transposed: bool,
}

impl View {
    /// The `rows` by `columns` matrix that starts `offset` elements into this one.
    pub(crate) fn part(self, offset: usize, rows: usize, columns: usize) -> Self {
        assert!(!self.transposed && offset + rows * columns <= self.size(), "a part lies inside");
        Self { offset: self.offset + offset, rows, columns, ..self }
    }

    /// Some of the rows.
    pub(crate) fn rows(self, rows: Range<usize>) -> Self {
        self.part(rows.start * self.columns, rows.len(), self.columns)
    }

    pub(super) fn transpose(self) -> Self {
        Self { rows: self.columns, columns: self.rows, transposed: !self.transposed, ..self }
    }

    /// The number of elements.
    pub fn size(self) -> usize {
        self.rows * self.columns
    }

    /// Its positions in the tensor.
    pub fn range(self) -> Range<usize> {
        self.offset..self.offset + self.size()
    }

    /// The distances from an element to the next row's and to the next column's.
    pub(super) fn strides(self) -> [usize; 2] {
        if self.transposed { [1, self.rows] } else { [self.columns, 1] }
    }
}

/// What is done to a product before it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    /// Nothing.
    Plain,
    /// This row is added to each row.
    Bias(View),
    /// This row is added to each row, and negative results become zero.
    BiasRelu(View),
    /// Entries become zero where this matrix is not positive: ReLU's backward pass.
    Gate(View),
}

impl Finish {
    pub(super) fn operand(self) -> Option<View> {
        match self {
            Self::Plain => None,
            Self::Bias(view) | Self::BiasRelu(view) | Self::Gate(view) => Some(view),
        }
    }
}

/// A function of one logit, of which losses are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Curve {
    /// `ln(1 + e^y)`. Its slope is taken at `y` clamped to ±80, where f32's `exp` is finite.
    Softplus,
    /// `max(0, 1 + y)`.
    Hinge,
    /// `y`.
    Linear,
}

impl Curve {
    /// The function itself.
    pub fn value(self, y: f64) -> f64 {
        match self {
            Self::Softplus => y.max(0.0) + (-y.abs()).exp().ln_1p(),
            Self::Hinge => (1.0 + y).max(0.0),
            Self::Linear => y,
        }
    }
}

/// One operation on each run. Only the operands of a product may be transposed, and an output
/// never shares its tensor with an input.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each variant's line defines its fields")]
pub enum Op {
    /// `out = spread * normal noise`, plus a random row of `table` for each row. The values follow
    /// from the run's seed, the step and `stream`, which is below 2^11; `out` has under 2^20 values.
    Draw { out: View, stream: u32, spread: f32, table: Option<View> },
    /// `out = finish(left * right)`. A result above [`LARGEST`] marks the run as diverged, before
    /// a ReLU can hide it.
    Product { left: View, right: View, out: View, finish: Finish },
    /// `out` is the sum of the rows of `input`.
    ColumnSums { input: View, out: View },
    /// `out = scale * curve'(sign * logits)`, where `sign` is 1 or -1.
    Slope { logits: View, out: View, curve: Curve, sign: f32, scale: f32 },
    /// `out = input`.
    Copy { input: View, out: View },
    /// Marks the run as diverged if `input` holds a value above `limit`, or one that is not finite.
    Watch { input: View, limit: f32 },
    /// The optimizer's step number `(step - 1) * of + nth` on whole tensors, which are ordered as
    /// [`Method::buffers`](crate::program::Method::buffers).
    Update { spec: Spec, buffers: Vec<Tensor>, nth: u32, of: u32 },
}

impl Op {
    /// The matrices that it reads, and the one that it writes. An update has neither.
    pub(super) fn views(&self) -> (Vec<View>, Option<View>) {
        match *self {
            Self::Draw { out, table, .. } => (Vec::from_iter(table), Some(out)),
            Self::Product { left, right, out, finish } => {
                ([left, right].into_iter().chain(finish.operand()).collect(), Some(out))
            }
            Self::ColumnSums { input, out }
            | Self::Slope { logits: input, out, .. }
            | Self::Copy { input, out } => (vec![input], Some(out)),
            Self::Watch { input, .. } => (vec![input], None),
            Self::Update { .. } => (vec![], None),
        }
    }

    /// An update's coefficients at `step`. Other operations have none.
    pub(super) fn coefficients(&self, step: u32) -> Vec<f64> {
        match *self {
            Self::Update { ref spec, nth, of, .. } => {
                spec.coefficients(u64::from(step - 1) * u64::from(of) + u64::from(nth))
            }
            _ => Vec::new(),
        }
    }
}

/// Runs operations on a batch of independent runs. A tensor's values are those of each run in turn.
#[expect(clippy::missing_errors_doc, reason = "each fails only if its device does")]
pub trait Executor {
    /// Sets a tensor of every run.
    fn write(&mut self, tensor: Tensor, values: &[f32]) -> Result<()>;
    /// A tensor of every run.
    fn read(&mut self, tensor: Tensor) -> Result<Vec<f32>>;
    /// Runs `ops` in order for each of `steps`, reading nothing back. Updates need steps from 1.
    fn run(&mut self, ops: &[Op], steps: Range<u32>) -> Result<()>;
    /// The step at which each run diverged, if it did. Its tensors mean nothing after that.
    fn diverged(&mut self) -> Result<Vec<Option<u32>>>;
}
