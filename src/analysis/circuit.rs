//! A straight-line program for the coefficients of a small game's characteristic polynomial, got by
//! playing a round on symbols. What is known beforehand is folded away, which leaves a few dozen
//! operations for the rules of the talks.

use crate::algebra::Ring;
use crate::program::Node;
use crate::scalar::Scalar;
use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// The operations recorded so far.
#[derive(Debug, Default)]
pub(super) struct Tape(RefCell<Vec<Node>>);

/// A number, or a node of a tape.
#[derive(Clone, Copy, Debug)]
pub(super) enum Wire<'a> {
    Known(f64),
    At(&'a Tape, usize),
}

/// Operations, each after its operands, and those that give the results.
#[derive(Clone, Debug)]
pub(super) struct Circuit {
    pub(super) nodes: Vec<Node>,
    pub(super) outputs: Vec<usize>,
}

impl Tape {
    pub(super) fn input(&self, position: usize) -> Wire<'_> {
        Wire::At(self, self.record(Node::Input(position)))
    }

    fn record(&self, node: Node) -> usize {
        let mut nodes = self.0.borrow_mut();
        nodes.push(node);
        nodes.len() - 1
    }

    fn place(&self, wire: Wire) -> usize {
        match wire {
            Wire::Known(value) => self.record(Node::Constant(value)),
            Wire::At(_, position) => position,
        }
    }

    /// The operations that `outputs` need.
    pub(super) fn circuit(&self, outputs: &[Wire]) -> Circuit {
        let outputs: Vec<_> = outputs.iter().map(|&wire| self.place(wire)).collect();
        let all = self.0.borrow();
        let mut is_needed = vec![false; all.len()];
        let mut pending = outputs.clone();
        while let Some(position) = pending.pop() {
            if !std::mem::replace(&mut is_needed[position], true) {
                pending.extend(all[position].operands());
            }
        }
        let (mut nodes, mut places) = (Vec::new(), Vec::new());
        for (node, is_needed) in all.iter().zip(is_needed) {
            places.push(nodes.len());
            nodes.extend(is_needed.then(|| node.map(|operand| places[operand])));
        }
        Circuit { nodes, outputs: outputs.iter().map(|&output| places[output]).collect() }
    }
}

impl Wire<'_> {
    fn combine(
        self,
        other: Self,
        fold: fn(f64, f64) -> f64,
        node: fn(usize, usize) -> Node,
    ) -> Self {
        match (self, other) {
            (Self::Known(a), Self::Known(b)) => Self::Known(fold(a, b)),
            (Self::At(tape, _), _) | (_, Self::At(tape, _)) => {
                Self::At(tape, tape.record(node(tape.place(self), tape.place(other))))
            }
        }
    }
}

impl Add for Wire<'_> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        match (self, other) {
            (Self::Known(0.0), kept) | (kept, Self::Known(0.0)) => kept,
            _ => self.combine(other, f64::add, Node::Add),
        }
    }
}

impl Sub for Wire<'_> {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.add(other.neg())
    }
}

impl Mul for Wire<'_> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        match (self, other) {
            (Self::Known(0.0), _) | (_, Self::Known(0.0)) => Self::Known(0.0),
            (Self::Known(1.0), kept) | (kept, Self::Known(1.0)) => kept,
            (Self::Known(-1.0), kept) | (kept, Self::Known(-1.0)) => -kept,
            _ => self.combine(other, f64::mul, Node::Mul),
        }
    }
}

impl Div for Wire<'_> {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        match (self, other) {
            (Self::Known(0.0), _) | (_, Self::Known(1.0)) => self,
            _ => self.combine(other, f64::div, Node::Div),
        }
    }
}

impl Neg for Wire<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        let Self::At(tape, position) = self else {
            return self.combine(self, |a, _| -a, Node::Add);
        };
        let node = tape.0.borrow()[position];
        Self::At(
            tape,
            if let Node::Neg(inner) = node { inner } else { tape.record(Node::Neg(position)) },
        )
    }
}

impl Scalar for Wire<'_> {
    fn constant(value: f64) -> Self {
        Self::Known(value)
    }
    fn sqrt(self) -> Self {
        self.combine(self, |a, _| a.sqrt(), |a, _| Node::Sqrt(a))
    }
    fn max(self, other: Self) -> Self {
        self.combine(other, Scalar::max, Node::Max)
    }
}

impl Ring for Wire<'_> {
    fn integer(value: i64) -> Self {
        Self::Known(value as f64)
    }
    fn vanishes(&self) -> bool {
        matches!(self, Self::Known(0.0))
    }
    fn add_product(&mut self, a: &Self, b: &Self) {
        *self = *self + *a * *b;
    }
}
