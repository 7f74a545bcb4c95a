//! Each layer's forward and backward operations.

use super::{Kind, Linear, Network, Node};
use crate::nn::{Finish, Op, Pass, Term, View};
use std::ops::Range;

/// The operations of one pass over some examples, as they are collected.
pub(super) struct Tape<'a> {
    pub(super) network: &'a Network,
    pub(super) ops: Vec<Op>,
    examples: Range<usize>,
}

impl<'a> Tape<'a> {
    pub(super) fn new(network: &'a Network, examples: Range<usize>) -> Self {
        Self { network, ops: Vec::new(), examples }
    }

    /// The pass's examples in `view`, in rows of `columns`.
    pub(super) fn own(&self, view: View, columns: usize) -> View {
        view.rows(self.examples.clone()).reshape(columns)
    }

    pub(super) fn product(&mut self, left: View, right: View, out: View) {
        self.ops.push(Op::Product { left, right, out, finish: Finish::Plain });
    }

    pub(super) fn blend(&mut self, out: View, first: Term, second: Term) {
        self.ops.push(Op::Blend { terms: [first, second], out });
    }

    /// `out = first * second`.
    pub(super) fn times(&mut self, out: View, first: View, second: View) {
        self.ops.push(Op::set(out, Term::product(1.0, first, second)));
    }

    /// Each row of `out` sums a group of the rows of `input * times`.
    pub(super) fn dot(&mut self, out: View, input: View, times: View) {
        self.ops.push(Op::ColumnSums { input, times: Some(times), scale: 1.0, out });
    }

    fn labels(&self) -> View {
        self.network.labels.rows(self.examples.clone())
    }

    /// Each example's row of `table`. An embedding is a product with the labels.
    pub(super) fn embed(&mut self, table: View, out: View) {
        self.product(self.labels(), table, out);
    }

    /// The gradient of a table from the `slopes` of its embeddings.
    pub(super) fn embed_backward(&mut self, slopes: View, out: View) {
        self.product(self.labels().transpose(), slopes, out);
    }

    pub(super) fn forward(&mut self, nodes: &[Node]) {
        for node in nodes {
            let [inputs, outputs] = node.channels;
            let (input, out) = (self.own(node.input, inputs), self.own(node.output, outputs));
            match node.kind {
                Kind::Linear(ref linear) => {
                    linear.weights.forward(self);
                    let biases = linear.biases.within(self.network.params);
                    let finish = match linear.relu {
                        Some(leak) => Finish::BiasRelu(biases, leak),
                        None => Finish::Bias(biases),
                    };
                    self.apply(linear, false, [input, out], finish);
                }
                Kind::Relu { forward: false, .. } => {}
                Kind::Relu { leak, .. } => {
                    self.ops.push(Op::Rectify { input, by: input, leak, out })
                }
                Kind::Tanh { .. } => self.ops.push(Op::Tanh { input, out }),
                Kind::Pool(window, scale) => self.ops.push(Op::Pool { window, scale, input, out }),
                Kind::Upsample(window) => {
                    self.ops.push(Op::Spread { window, scale: 1.0, input, out })
                }
                Kind::MaxPool(window) => self.ops.push(Op::MaxPool { window, input, out }),
                Kind::Norm(ref norm) => norm.forward(self, input, out),
                Kind::Projection { ref table, embedded, .. } => {
                    table.forward(self);
                    self.embed(table.values(self.network), self.own(embedded, inputs));
                    self.dot(out, input.reshape(1), self.own(embedded, 1));
                }
                Kind::Residual(ref branches) => {
                    let [main, shortcut] = branches.each_ref().map(|(nodes, output)| {
                        self.forward(nodes);
                        Term::of(1.0, self.own(*output, outputs))
                    });
                    self.blend(out, main, shortcut);
                }
            }
        }
    }

    /// Applies a linear layer's weights, or their transpose if `back`.
    fn apply(&mut self, linear: &Linear, back: bool, [left, out]: [View; 2], finish: Finish) {
        let right = linear.weights.values(self.network);
        self.ops.push(match linear.window {
            None if back => Op::Product { left, right: right.transpose(), out, finish },
            None => Op::Product { left, right, out, finish },
            Some((window, transposed)) => {
                let pass = if transposed == back { Pass::Forward } else { Pass::Transposed };
                Op::Convolve { pass, window, left, right, out, finish }
            }
        });
    }

    /// From the `slopes` of the output of `nodes`, the gradients of their parameters if `learn`,
    /// and the slopes of their input if `pull`. Returns where those lie.
    pub(super) fn backward(
        &mut self,
        nodes: &[Node],
        mut slopes: View,
        [learn, pull]: [bool; 2],
    ) -> View {
        for (i, node) in nodes.iter().enumerate().rev() {
            if let Kind::Relu { backward: false, .. } = node.kind {
                continue;
            }
            let pull = pull || nodes[..i].iter().any(|node| node.learns);
            if pull || node.learns {
                self.node_backward(node, slopes, [learn, pull]);
            }
            slopes = node.slopes;
        }
        slopes
    }

    fn node_backward(&mut self, node: &Node, slopes: View, [learn, pull]: [bool; 2]) {
        let [inputs, outputs] = node.channels;
        let [values, out] = [node.input, node.slopes].map(|view| self.own(view, inputs));
        let [output, input] = [node.output, slopes].map(|view| self.own(view, outputs));
        match node.kind {
            Kind::Linear(ref linear) => {
                if learn {
                    self.learn(linear, values, input);
                }
                if pull {
                    let finish =
                        linear.gate.map_or(Finish::Plain, |leak| Finish::Gate(values, leak));
                    self.apply(linear, true, [input, out], finish);
                }
            }
            Kind::Relu { leak, .. } => self.ops.push(Op::Rectify { input, by: output, leak, out }),
            Kind::Tanh { squares } => {
                let squares = self.own(squares, outputs);
                self.times(squares, output, output);
                self.blend(out, Term::of(1.0, input), Term::product(-1.0, input, squares));
            }
            Kind::Pool(window, scale) => self.ops.push(Op::Spread { window, scale, input, out }),
            Kind::Upsample(window) => self.ops.push(Op::Pool { window, scale: 1.0, input, out }),
            Kind::MaxPool(window) => self.ops.push(Op::Route { window, values, input, out }),
            Kind::Norm(ref norm) => norm.backward(self, input, learn, pull.then_some(out)),
            Kind::Projection { ref table, embedded, embedded_slopes } => {
                if learn {
                    let embedded_slopes = self.own(embedded_slopes, inputs);
                    self.times(embedded_slopes, values, input);
                    self.embed_backward(embedded_slopes, table.slopes(self.network));
                    table.backward(self);
                }
                if pull {
                    self.times(out, self.own(embedded, inputs), input);
                }
            }
            Kind::Residual(ref branches) => {
                let [main, shortcut] = branches.each_ref().map(|(nodes, _)| {
                    let slopes = self.backward(nodes, slopes, [learn, pull]);
                    Term::of(1.0, self.own(slopes, inputs))
                });
                if pull {
                    self.blend(out, main, shortcut);
                }
            }
        }
    }

    /// The gradients of a linear layer, from its input and the slopes of its output.
    fn learn(&mut self, linear: &Linear, values: View, slopes: View) {
        let (out, finish) = (linear.weights.slopes(self.network), Finish::Plain);
        match linear.window {
            None => self.product(values.transpose(), slopes, out),
            Some((window, transposed)) => {
                let (left, right) = if transposed { (slopes, values) } else { (values, slopes) };
                self.ops.push(Op::Convolve {
                    pass: Pass::Weights,
                    window,
                    left,
                    right,
                    out,
                    finish,
                });
            }
        }
        linear.weights.backward(self);
        self.ops.push(Op::sums(slopes, linear.biases.within(self.network.grads)));
    }
}
