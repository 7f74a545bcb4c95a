//! A matrix of weights, with or without spectral norm (Miyato et al., 2018).
//!
//! With a unit vector `u` that power steps keep near the first right singular vector of `W`, a
//! layer uses `N = W / s`, where `s = |W u|`. For a constant `u`, and `v = W u / s`, a gradient `G`
//! with respect to `N` is `(G - <G, N> v uᵀ) / s` with respect to `W`.

use super::build::Builder;
use super::{Network, Tape};
use crate::nn::{Op, Term, View};

/// Keeps a length from zero: the square of PyTorch's 1e-12.
const SHIFT: f64 = 1e-24;

#[derive(Clone, Debug)]
pub(super) struct Weights {
    slot: View,
    spectral: Option<Box<Spectral>>,
}

#[derive(Clone, Copy, Debug)]
struct Spectral {
    /// `u`, as a row of the network's vectors.
    vector: View,
    /// `N` and `G`.
    normalised: View,
    slopes: View,
    /// `W u` and `v`.
    image: View,
    unit: View,
    /// `1 / s`.
    inverse: View,
    /// Room for a row and for two numbers.
    row: View,
    numbers: [View; 2],
}

impl Weights {
    pub(super) fn new(builder: &mut Builder, slot: View) -> Self {
        let ([rows, columns], layout) = (slot.shape(), &mut *builder.layout);
        let spectral = builder.blueprint.spectral.then(|| Spectral {
            vector: layout.extend(builder.vectors, 1, columns),
            normalised: layout.add(rows, columns),
            slopes: layout.add(rows, columns),
            image: layout.add(rows, 1),
            unit: layout.add(rows, 1),
            inverse: layout.add(1, 1),
            row: layout.add(1, columns),
            numbers: [(); 2].map(|()| layout.add(1, 1)),
        });
        Self { slot, spectral: spectral.map(Box::new) }
    }

    /// The matrix that the layer uses, after [`forward`](Self::forward).
    pub(super) fn values(&self, network: &Network) -> View {
        self.spectral.as_ref().map_or(self.slot.within(network.params), |own| own.normalised)
    }

    /// Where the layer leaves that matrix's gradient, before [`backward`](Self::backward).
    pub(super) fn slopes(&self, network: &Network) -> View {
        self.spectral.as_ref().map_or(self.slot.within(network.grads), |own| own.slopes)
    }

    /// The spectral norm's tensors with `W` and `u`, if there is one.
    fn parts(&self, network: &Network) -> Option<(Spectral, View, View)> {
        let own = **self.spectral.as_ref()?;
        Some((own, self.slot.within(network.params), own.vector.within(network.vectors)))
    }

    pub(super) fn power_step(&self, tape: &mut Tape) {
        let Some((own, weights, vector)) = self.parts(tape.network) else { return };
        let [square, inverse] = own.numbers;
        tape.product(weights, vector.reshape(1), own.image);
        tape.product(own.image.transpose(), weights, own.row);
        inverse_length(tape, own.row.reshape(1), square, inverse);
        tape.times(vector, own.row, inverse);
    }

    pub(super) fn forward(&self, tape: &mut Tape) {
        let Some((own, weights, vector)) = self.parts(tape.network) else { return };
        tape.product(weights, vector.reshape(1), own.image);
        inverse_length(tape, own.image, own.numbers[0], own.inverse);
        tape.times(own.normalised, weights, own.inverse);
    }

    pub(super) fn backward(&self, tape: &mut Tape) {
        let Some((own, _, vector)) = self.parts(tape.network) else { return };
        let [inner, scaled] = own.numbers;
        tape.dot(own.row, own.slopes, own.normalised);
        tape.ops.push(Op::sums(own.row.reshape(1), inner));
        tape.times(scaled, inner, own.inverse);
        tape.times(own.row, vector, scaled);
        tape.times(own.unit, own.image, own.inverse);
        let direct = Term::product(1.0, own.slopes, own.inverse);
        let out = self.slot.within(tape.network.grads);
        tape.blend(out, direct, Term::product(-1.0, own.unit, own.row));
    }
}

fn inverse_length(tape: &mut Tape, column: View, square: View, out: View) {
    tape.dot(square, column, column);
    tape.ops.push(Op::InverseRoot { input: square, shift: SHIFT, out });
}
