//! Batch norm (Ioffe and Szegedy, 2015), plain or with a gain and a bias for each class.
//!
//! With `r = 1 / sqrt(variance + eps)` and `n = r (x - mean)`, the output is `gain n + bias`. A
//! gradient `g` with respect to `n` is `r (g - mean(g) - n mean(g n))` with respect to `x`.

use super::build::Builder;
use super::{Fill, Shape, Tape};
use crate::nn::{Op, Term, View};

/// PyTorch's `eps`.
const SHIFT: f64 = 1e-5;

#[derive(Clone, Debug)]
pub(super) struct Norm {
    /// The gains and the biases.
    slots: [View; 2],
    /// If those depend on the class: each example's, and their slopes.
    embedded: Option<Box<[[View; 2]; 2]>>,
    /// `n`, and room of its size.
    normal: View,
    room: View,
    /// `r`, and room for two means.
    inverse: View,
    means: [View; 2],
}

impl Norm {
    pub(super) fn new(builder: &mut Builder, shape: Shape, is_conditional: bool) -> Self {
        let (examples, channels) = (builder.examples, shape.channels);
        let rows = if is_conditional { builder.blueprint.classes } else { 1 };
        let slots = [1.0, 0.0].map(|value| builder.slot([rows, channels], Fill::Constant(value)));
        let mut pair = |rows, columns| [(); 2].map(|()| builder.layout.add(rows, columns));
        let embedded = is_conditional.then(|| Box::new([(); 2].map(|()| pair(examples, channels))));
        let ([normal, room], means) = (pair(examples, shape.size()), pair(1, channels));
        Self { slots, embedded, normal, room, inverse: builder.layout.add(1, channels), means }
    }

    /// The gains and the biases of the pass's examples.
    fn affine(&self, tape: &Tape) -> [View; 2] {
        match &self.embedded {
            Some(embedded) => embedded[0].map(|view| tape.own(view, view.columns)),
            None => self.slots.map(|slot| slot.within(tape.network.params)),
        }
    }

    pub(super) fn forward(&self, tape: &mut Tape, input: View, out: View) {
        let [normal, centred] = [self.normal, self.room].map(|view| tape.own(view, input.columns));
        let ([centre, variance], [gains, biases]) = (self.means, self.affine(tape));
        mean(tape, centre, input, None);
        tape.blend(centred, Term::of(1.0, input), Term::of(-1.0, centre));
        mean(tape, variance, centred, Some(centred));
        tape.ops.push(Op::InverseRoot { input: variance, shift: SHIFT, out: self.inverse });
        tape.times(normal, centred, self.inverse);
        if self.embedded.is_some() {
            for (slot, out) in self.slots.into_iter().zip([gains, biases]) {
                tape.embed(slot.within(tape.network.params), out);
            }
        }
        tape.blend(out, Term::product(1.0, normal, gains), Term::of(1.0, biases));
    }

    /// From the output's `slopes`, the parameters' gradients if `learn`, and the input's in `out`.
    pub(super) fn backward(&self, tape: &mut Tape, slopes: View, learn: bool, out: Option<View>) {
        let [normal, room] = [self.normal, self.room].map(|view| tape.own(view, slopes.columns));
        if learn {
            let grads = self.slots.map(|slot| slot.within(tape.network.grads));
            let each = self.embedded.as_ref().map(|e| e[1].map(|v| tape.own(v, v.columns)));
            let [gains, biases] = each.unwrap_or(grads);
            tape.dot(gains, slopes, normal);
            tape.ops.push(Op::sums(slopes, biases));
            for (slopes, out) in each.into_iter().flatten().zip(grads) {
                tape.embed_backward(slopes, out);
            }
        }
        let (Some(out), [plain, weighted], inverse) = (out, self.means, self.inverse) else {
            return;
        };
        tape.times(out, slopes, self.affine(tape)[0]);
        mean(tape, plain, out, None);
        mean(tape, weighted, out, Some(normal));
        tape.blend(room, Term::of(1.0, out), Term::product(-1.0, normal, weighted));
        tape.blend(out, Term::product(1.0, room, inverse), Term::product(-1.0, plain, inverse));
    }
}

fn mean(tape: &mut Tape, out: View, input: View, times: Option<View>) {
    tape.ops.push(Op::ColumnSums { input, times, scale: 1.0 / input.rows as f64, out });
}
