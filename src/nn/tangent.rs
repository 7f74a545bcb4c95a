//! Forward-mode differentiation of a list of operations, as a longer list of operations.
//!
//! Each tensor gets a twin that holds its derivative along one direction. No difference is taken,
//! so no step can cross a kink: every ReLU and hinge keeps the side that its value is on.

use super::{Curve, Finish, Layout, Op, Tensor, Term, View};
use crate::error::{Error, Result};
use std::collections::HashMap;

/// A layout with room for the derivative of each of its tensors.
#[derive(Clone, Debug)]
pub struct Tangents {
    /// The tensors that were given, then their derivatives, then room for partial results.
    pub layout: Layout,
    count: usize,
    room: HashMap<usize, [View; 3]>,
}

impl Tangents {
    /// Derivatives for the tensors of `layout`. They start at zero.
    pub fn new(layout: &Layout) -> Self {
        let (mut layout, count) = (layout.clone(), layout.sizes.len());
        layout.sizes.extend_from_within(..);
        Self { layout, count, room: HashMap::new() }
    }

    /// Where the derivative of `view` lies.
    pub fn of(&self, view: View) -> View {
        View { tensor: Tensor(view.tensor.0 + self.count), ..view }
    }

    /// `ops`, each followed by those that give the derivative of its output. It can add to
    /// [`layout`](Self::layout).
    ///
    /// # Errors
    /// [`Error::Input`] for an operation whose derivative is not among the operations.
    pub fn differentiate(&mut self, ops: &[Op]) -> Result<Vec<Op>> {
        let mut all = Vec::new();
        for op in ops {
            all.push(op.clone());
            all.extend(self.derivative(op)?);
        }
        Ok(all)
    }

    /// Three matrices of the shape of `out`, each in a tensor of its own.
    fn room(&mut self, out: View) -> [View; 3] {
        let add = || [(); 3].map(|()| self.layout.add(1, out.size()));
        self.room.entry(out.size()).or_insert_with(add).map(|room| room.reshape(out.columns))
    }

    fn derivative(&mut self, op: &Op) -> Result<Vec<Op>> {
        let refusal = || Error::Input(format!("{op:?} has no derivative here; leave it out"));
        let value = op.out().ok_or_else(refusal)?;
        let out = self.of(value);
        Ok(match *op {
            Op::Draw { .. }
            | Op::Uniform { .. }
            | Op::Pixels { .. }
            | Op::Labels { .. }
            | Op::Slope { curve: Curve::Hinge | Curve::Linear, .. } => {
                vec![Op::set(out, Term::ZERO)]
            }
            Op::Product { left, right, finish, .. } => {
                let product = |left, right, out, finish| Op::Product { left, right, out, finish };
                self.product([left, right, value], finish, product)
            }
            Op::Convolve { pass, window, left, right, finish, .. } => {
                let convolve = |left, right, out, finish| Op::Convolve {
                    pass,
                    window,
                    left,
                    right,
                    out,
                    finish,
                };
                self.product([left, right, value], finish, convolve)
            }
            Op::ColumnSums { input, times: Some(times), scale, .. } => {
                let sums =
                    |input, times, out, _| Op::ColumnSums { input, times: Some(times), scale, out };
                self.product([input, times, value], Finish::Plain, sums)
            }
            Op::ColumnSums { input, scale, .. } => {
                vec![Op::ColumnSums { input: self.of(input), times: None, scale, out }]
            }
            Op::Pool { window, scale, input, .. } => {
                vec![Op::Pool { window, scale, input: self.of(input), out }]
            }
            Op::Spread { window, scale, input, .. } => {
                vec![Op::Spread { window, scale, input: self.of(input), out }]
            }
            Op::Rectify { input, by, leak, .. } => {
                vec![Op::Rectify { input: self.of(input), by, leak, out }]
            }
            Op::Copy { input, .. } => vec![Op::Copy { input: self.of(input), out }],
            Op::Blend { terms, .. } => self.blend(terms, out),
            // tanh' is 1 - tanh².
            Op::Tanh { input, .. } => {
                let ([squares, ..], moved) = (self.room(out), self.of(input));
                let terms = [Term::of(1.0, moved), Term::product(-1.0, moved, squares)];
                vec![times(1.0, value, value, squares), Op::Blend { terms, out }]
            }
            // The derivative of r = 1 / sqrt(x) is -r³ / 2.
            Op::InverseRoot { input, .. } => {
                let [once, twice, _] = self.room(out);
                let first = times(1.0, self.of(input), value, once);
                vec![first, times(1.0, once, value, twice), times(-0.5, twice, value, out)]
            }
            // Softplus has the slope s(y), and s' is s(y) s(-y), in which nothing cancels.
            Op::Slope { logits, curve, sign, .. } => {
                let [other, curvature, _] = self.room(out);
                vec![
                    Op::Slope { logits, out: other, curve, sign: -sign, scale: 1.0 },
                    times(sign.into(), value, other, curvature),
                    times(1.0, curvature, self.of(logits), out),
                ]
            }
            _ => return Err(refusal()),
        })
    }

    /// The product rule for an operation that is linear in `left` and in `right`, and gave `value`.
    fn product(
        &mut self,
        [left, right, value]: [View; 3],
        finish: Finish,
        op: impl Fn(View, View, View, Finish) -> Op,
    ) -> Vec<Op> {
        let ([first, second, both], out) = (self.room(value), self.of(value));
        let (start, gate) = match finish {
            Finish::Plain => (Finish::Plain, None),
            Finish::Bias(bias) => (Finish::Bias(self.of(bias)), None),
            Finish::BiasRelu(bias, leak) => (Finish::Bias(self.of(bias)), Some((value, leak))),
            Finish::Gate(by, leak) => (Finish::Plain, Some((by, leak))),
        };
        let mut ops = vec![
            op(self.of(left), right, first, start),
            op(left, self.of(right), second, Finish::Plain),
            sum(first, second, gate.map_or(out, |_| both)),
        ];
        ops.extend(gate.map(|(by, leak)| Op::Rectify { input: both, by, leak, out }));
        ops
    }

    fn blend(&mut self, terms: [Term; 2], out: View) -> Vec<Op> {
        let moved = |mut term: Term, factor: usize| {
            term.factors[factor] = Some(self.of(term.factors[factor]?));
            Some(term)
        };
        let each = terms.into_iter().flat_map(|term| [0, 1].map(|factor| moved(term, factor)));
        let parts = Vec::from_iter(each.flatten());
        let pair = |first: usize, out| {
            let terms = [first, first + 1].map(|i| parts.get(i).copied().unwrap_or(Term::ZERO));
            Op::Blend { terms, out }
        };
        if parts.len() <= 2 {
            return vec![pair(0, out)];
        }
        let [first, second, _] = self.room(out);
        vec![pair(0, first), pair(2, second), sum(first, second, out)]
    }
}

fn times(scale: f64, first: View, second: View, out: View) -> Op {
    Op::set(out, Term::product(scale, first, second))
}

fn sum(first: View, second: View, out: View) -> Op {
    Op::Blend { terms: [Term::of(1.0, first), Term::of(1.0, second)], out }
}
