//! A rule's update as an expression graph, got by running it on symbols.

use super::{Rule, Step, Values};
use crate::scalar::Scalar;
use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// One operation. Operands are the positions of earlier nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Node {
    /// The coefficient at this position.
    Coefficient(usize),
    /// In an update, an element of a buffer: 0 is the parameter, 1 the gradient, and the state
    /// follows. In the coefficients, the real and then the imaginary part of each key.
    Input(usize),
    /// A literal.
    Constant(f64),
    /// A sum.
    Add(usize, usize),
    /// A difference.
    Sub(usize, usize),
    /// A product.
    Mul(usize, usize),
    /// A quotient.
    Div(usize, usize),
    /// The larger of two values.
    Max(usize, usize),
    /// A negation.
    Neg(usize),
    /// A square root.
    Sqrt(usize),
    /// [`Step::first`].
    First,
    /// [`Step::correction`].
    Correction(usize),
}

impl Node {
    /// The nodes that it is computed from.
    pub fn operands(self) -> Vec<usize> {
        let mut operands = Vec::new();
        self.map(|operand| {
            operands.push(operand);
            operand
        });
        operands
    }

    /// The same operation on other operands.
    pub fn map(self, mut f: impl FnMut(usize) -> usize) -> Self {
        match self {
            Self::Coefficient(_) | Self::Input(_) | Self::Constant(_) | Self::First => self,
            Self::Add(a, b) => Self::Add(f(a), f(b)),
            Self::Sub(a, b) => Self::Sub(f(a), f(b)),
            Self::Mul(a, b) => Self::Mul(f(a), f(b)),
            Self::Div(a, b) => Self::Div(f(a), f(b)),
            Self::Max(a, b) => Self::Max(f(a), f(b)),
            Self::Neg(a) => Self::Neg(f(a)),
            Self::Sqrt(a) => Self::Sqrt(f(a)),
            Self::Correction(a) => Self::Correction(f(a)),
        }
    }
}

/// The arithmetic of one element's update, or of the coefficients.
#[derive(Clone, Debug)]
pub struct Graph {
    /// Every distinct operation, each after its operands.
    pub nodes: Vec<Node>,
    /// The nodes that give the new parameter and then each new state, or each coefficient.
    pub outputs: Vec<usize>,
}

impl Graph {
    pub(super) fn trace<R: Rule<K, N>, const K: usize, const N: usize>() -> Self {
        let outer = TAPE.take();
        let coefficients = std::array::from_fn(|i| record(Node::Coefficient(i)));
        let (x, g) = (record(Node::Input(0)), record(Node::Input(1)));
        let state = std::array::from_fn(|i| record(Node::Input(2 + i)));
        let (x, state) = R::update(coefficients, x, g, state);
        let outputs = std::iter::once(x).chain(state).map(|symbol| symbol.0).collect();
        Self { nodes: TAPE.replace(outer), outputs }
    }

    pub(super) fn trace_coefficients<R: Rule<K, N>, const K: usize, const N: usize>() -> Self {
        let outer = TAPE.take();
        let key = |i: usize| [2 * i, 2 * i + 1].map(|input| record(Node::Input(input)));
        let parts: Vec<_> = (0..R::KEYS.len()).map(key).collect();
        let outputs = R::coefficients(Values { keys: R::KEYS, parts: &parts }, &AnyStep);
        Self { nodes: TAPE.replace(outer), outputs: outputs.map(|symbol| symbol.0).into() }
    }

    /// The outputs at any scalar. `inputs` are ordered as in [`Node::Input`]. What depends on the
    /// step, as no update does, takes its limit for late steps.
    ///
    /// # Panics
    /// If there are fewer coefficients or inputs than the rule has.
    pub fn evaluate<S: Scalar>(&self, coefficients: &[S], inputs: &[S]) -> Vec<S> {
        self.evaluate_at(&Late, coefficients, inputs)
    }

    /// As [`evaluate`](Self::evaluate), at `step`.
    pub fn evaluate_at<S: Scalar>(
        &self,
        step: &impl Step<S>,
        coefficients: &[S],
        inputs: &[S],
    ) -> Vec<S> {
        self.fold(|node, at: &[S]| match node {
            Node::Coefficient(i) => coefficients[i],
            Node::Input(i) => inputs[i],
            Node::Constant(value) => S::constant(value),
            Node::Add(a, b) => at[a] + at[b],
            Node::Sub(a, b) => at[a] - at[b],
            Node::Mul(a, b) => at[a] * at[b],
            Node::Div(a, b) => at[a] / at[b],
            Node::Max(a, b) => at[a].max(at[b]),
            Node::Neg(a) => -at[a],
            Node::Sqrt(a) => at[a].sqrt(),
            Node::First => step.first(),
            Node::Correction(a) => step.correction(at[a]),
        })
    }

    /// Whether every output is a linear function of the inputs, judging by its form.
    pub fn is_linear(&self) -> bool {
        // The degree of a node that is homogeneous in the inputs.
        let degrees = self.fold(|node, at: &[Option<u8>]| match node {
            Node::Coefficient(_) | Node::Constant(_) | Node::First => Some(0),
            Node::Input(_) => Some(1),
            Node::Add(a, b) | Node::Sub(a, b) => at[a].filter(|_| at[a] == at[b]),
            Node::Mul(a, b) => at[a]?.checked_add(at[b]?),
            Node::Div(a, b) => at[a].filter(|_| at[b] == Some(0)),
            Node::Max(a, b) => (at[a] == Some(0) && at[b] == Some(0)).then_some(0),
            Node::Neg(a) => at[a],
            Node::Sqrt(a) | Node::Correction(a) => at[a].filter(|&degree| degree == 0),
        });
        degrees.iter().all(|&degree| degree == Some(1))
    }

    /// Adds `node`, and returns its position.
    pub fn push(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Adds copies of the expressions at `roots` that use the node `new` in place of the node `old`,
    /// and returns their positions.
    pub fn substitute(&mut self, roots: &[usize], old: usize, new: usize) -> Vec<usize> {
        let mut needed = vec![false; self.nodes.len()];
        roots.iter().for_each(|&root| needed[root] = true);
        for position in (0..needed.len()).rev() {
            if needed[position] && position != old {
                self.nodes[position]
                    .operands()
                    .into_iter()
                    .for_each(|operand| needed[operand] = true);
            }
        }
        let mut copies = Vec::with_capacity(needed.len());
        for (position, needed) in needed.into_iter().enumerate() {
            let copy = self.nodes[position].map(|operand| copies[operand]);
            copies.push(match position {
                _ if position == old => new,
                _ if needed && copy != self.nodes[position] => self.push(copy),
                _ => position,
            });
        }
        roots.iter().map(|&root| copies[root]).collect()
    }

    /// Gives each node a value from those of the earlier nodes, and returns the outputs' values.
    pub fn fold<T: Clone>(&self, mut value: impl FnMut(Node, &[T]) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(self.nodes.len());
        for &node in &self.nodes {
            values.push(value(node, &values));
        }
        self.outputs.iter().map(|&output| values[output].clone()).collect()
    }
}

thread_local! {
    /// The nodes traced so far. Keeping them here lets a symbol be `Copy`, as a scalar must be.
    static TAPE: RefCell<Vec<Node>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy)]
struct Symbol(usize);

struct Late;

impl<S: Scalar> Step<S> for Late {
    fn first(&self) -> S {
        S::constant(0.0)
    }
    fn correction(&self, _: S) -> S {
        S::constant(1.0)
    }
}

struct AnyStep;

impl Step<Symbol> for AnyStep {
    fn first(&self) -> Symbol {
        record(Node::First)
    }
    fn correction(&self, decay: Symbol) -> Symbol {
        record(Node::Correction(decay.0))
    }
}

fn record(node: Node) -> Symbol {
    TAPE.with_borrow_mut(|tape| {
        Symbol(tape.iter().position(|&known| known == node).unwrap_or_else(|| {
            tape.push(node);
            tape.len() - 1
        }))
    })
}

macro_rules! binary {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Symbol {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                record(Node::$operator(self.0, other.0))
            }
        }
    )*};
}
binary!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Symbol {
    type Output = Self;
    fn neg(self) -> Self {
        record(Node::Neg(self.0))
    }
}

impl Scalar for Symbol {
    fn constant(value: f64) -> Self {
        record(Node::Constant(value))
    }
    fn sqrt(self) -> Self {
        record(Node::Sqrt(self.0))
    }
    fn max(self, other: Self) -> Self {
        record(Node::Max(self.0, other.0))
    }
}
