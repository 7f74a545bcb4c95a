//! Running a [`Bound`](crate::scalar::Bound) on symbols, to print it as f64 WGSL.
//!
//! WGSL may assume that infinity and NaN never occur. So where the host's bound has one, a symbol
//! has a flag that says that its number is missing.

use crate::scalar::Real;
use std::cell::RefCell;
use std::ops::{Add, BitAnd, Div, Mul, Neg, Sub};

/// An operation. A flag is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Op {
    Number(f64),
    Truth(bool),
    /// A value that all elements of a step share.
    Shared(usize),
    /// An f32 of one element.
    Own(usize),
    Neg,
    Abs,
    Root,
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    Select,
    AtMost,
    IsZero,
    Not,
    And,
    Or,
}

/// The least and the most that a value can be.
type Span = [f64; 2];
const ANY: Span = [f64::NEG_INFINITY, f64::INFINITY];

impl Op {
    fn is_flag(self) -> bool {
        matches!(
            self,
            Self::Truth(_) | Self::AtMost | Self::IsZero | Self::Not | Self::And | Self::Or
        )
    }

    /// Rounding is monotonic, so these ends hold for computed values too. On points it is exact.
    fn span(self, operands: &[Span]) -> Span {
        let [a, b, c] = [0, 1, 2].map(|i| operands.get(i).copied().unwrap_or(ANY));
        let corners = |f: fn(f64, f64) -> f64| {
            let all = [f(a[0], b[0]), f(a[0], b[1]), f(a[1], b[0]), f(a[1], b[1])];
            // An infinite end stands for large numbers, and zero times those is zero.
            let all = all.map(|x| if x.is_nan() { 0.0 } else { x });
            all.iter().fold([all[0]; 2], |[low, high], &x| [low.min(x), high.max(x)])
        };
        match self {
            Self::Number(value) => [value; 2],
            Self::Truth(value) => [value.into(); 2],
            Self::Shared(_) => ANY,
            Self::Own(_) => [f32::MIN.into(), f32::MAX.into()],
            Self::Neg => [-a[1], -a[0]],
            Self::Abs => [a[0].max(-a[1]).max(0.0), a[1].max(-a[0])],
            Self::Root => a.map(|x| x.max(0.0).sqrt()),
            Self::Add => [a[0] + b[0], a[1] + b[1]],
            Self::Sub => [a[0] - b[1], a[1] - b[0]],
            Self::Mul => corners(|x, y| x * y),
            Self::Div if b[0] > 0.0 || b[1] < 0.0 => corners(|x, y| x / y),
            Self::Div => ANY,
            Self::Min | Self::And => [a[0].min(b[0]), a[1].min(b[1])],
            Self::Max | Self::Or => [a[0].max(b[0]), a[1].max(b[1])],
            Self::Select if a[0] == 1.0 => b,
            Self::Select if a[1] == 0.0 => c,
            Self::Select => [b[0].min(c[0]), b[1].max(c[1])],
            Self::AtMost => [(a[1] <= b[0]).into(), (a[0] <= b[1]).into()],
            Self::IsZero => [(a == [0.0; 2]).into(), (a[0] <= 0.0 && 0.0 <= a[1]).into()],
            Self::Not => [1.0 - a[1], 1.0 - a[0]],
        }
    }

    /// The operand that the result always equals, if there is one.
    fn shortcut(self, operands: &[usize], spans: &[Span]) -> Option<usize> {
        let is = |i: usize, value: f64| spans[i] == [value; 2];
        let is_under =
            |i: usize, j: usize| spans[i][1] <= spans[j][0] || operands[i] == operands[j];
        let kept = match self {
            Self::Abs if spans[0][0] >= 0.0 => 0,
            Self::Add | Self::Sub if is(1, 0.0) => 0,
            Self::Add if is(0, 0.0) => 1,
            Self::Mul if is(1, 1.0) => 0,
            Self::Mul if is(0, 1.0) => 1,
            Self::Min | Self::And if is_under(0, 1) => 0,
            Self::Min | Self::And if is_under(1, 0) => 1,
            Self::Max | Self::Or if is_under(1, 0) => 0,
            Self::Max | Self::Or if is_under(0, 1) => 1,
            Self::Select if is(0, 1.0) || operands[1] == operands[2] => 1,
            Self::Select if is(0, 0.0) => 2,
            _ => return None,
        };
        Some(operands[kept])
    }
}

#[derive(Clone, Debug)]
struct Node {
    op: Op,
    operands: Vec<usize>,
    span: Span,
    /// Whether it differs between elements.
    varies: bool,
}

thread_local! {
    static TAPE: RefCell<Vec<Node>> = const { RefCell::new(Vec::new()) };
}

fn record(op: Op, operands: &[usize]) -> usize {
    TAPE.with_borrow_mut(|tape| {
        let spans: Vec<_> = operands.iter().map(|&operand| tape[operand].span).collect();
        let span = op.span(&spans);
        let (op, operands) = match op.shortcut(operands, &spans) {
            Some(same) => return same,
            None if span[0] != span[1] || !span[0].is_finite() => (op, operands),
            None if op.is_flag() => (Op::Truth(span[0] == 1.0), &[][..]),
            None => (Op::Number(span[0]), &[][..]),
        };
        let known = tape.iter().position(|node| node.op == op && node.operands == operands);
        known.unwrap_or_else(|| {
            let varies = matches!(op, Op::Own(_)) || operands.iter().any(|&i| tape[i].varies);
            tape.push(Node { op, operands: operands.to_vec(), span, varies });
            tape.len() - 1
        })
    })
}

/// A comparison of symbols.
#[derive(Clone, Copy)]
pub(super) struct Flag(usize);

impl Flag {
    fn of(value: bool) -> Self {
        Self(record(Op::Truth(value), &[]))
    }
    fn or(self, other: Self) -> Self {
        Self(record(Op::Or, &[self.0, other.0]))
    }
    fn not(self) -> Self {
        Self(record(Op::Not, &[self.0]))
    }
    fn is_certain(self) -> bool {
        self.0 == Self::of(true).0
    }
}

impl BitAnd for Flag {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(record(Op::And, &[self.0, other.0]))
    }
}

/// An f64 of the shader.
#[derive(Clone, Copy)]
pub(super) struct Symbol {
    number: usize,
    missing: Flag,
}

impl Symbol {
    /// The value at `position` among those that [`Printed::shared_values`] is given.
    pub(super) fn shared(position: usize) -> Self {
        Self::of(Op::Shared(position), &[])
    }

    /// The finite f32 that the shader holds, widened, as `own_{position}`.
    pub(super) fn own(position: usize) -> Self {
        Self::of(Op::Own(position), &[])
    }

    fn of(op: Op, operands: &[Self]) -> Self {
        let numbers: Vec<_> = operands.iter().map(|operand| operand.number).collect();
        let missing = operands.iter().fold(Flag::of(false), |any, one| any.or(one.missing));
        Self { number: record(op, &numbers), missing }
    }

    fn test(op: Op, operands: &[Self]) -> Flag {
        let Self { number, missing } = Self::of(op, operands);
        Flag(number) & missing.not()
    }

    fn unless(self, fault: Flag) -> Self {
        Self { missing: self.missing.or(fault), ..self }
    }
}

impl From<f64> for Symbol {
    fn from(value: f64) -> Self {
        let number = record(Op::Number(if value.is_finite() { value } else { 0.0 }), &[]);
        Self { number, missing: Flag::of(!value.is_finite()) }
    }
}

macro_rules! binary {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Symbol {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self::of(Op::$operator, &[self, other])
            }
        }
    )*};
}
binary!(Add add, Sub sub, Mul mul);

impl Div for Symbol {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        Self::of(Op::Div, &[self, other]).unless(Flag(record(Op::IsZero, &[other.number])))
    }
}

impl Neg for Symbol {
    type Output = Self;
    fn neg(self) -> Self {
        Self::of(Op::Neg, &[self])
    }
}

impl Real for Symbol {
    type Flag = Flag;

    fn abs(self) -> Self {
        Self::of(Op::Abs, &[self])
    }
    fn root(self) -> Self {
        Self::of(Op::Root, &[self]).unless(Self::from(0.0).at_most(self).not())
    }
    fn min(self, other: Self) -> Self {
        Self::of(Op::Min, &[self, other])
    }
    fn larger(self, other: Self) -> Self {
        Self::of(Op::Max, &[self, other])
    }
    fn larger_or_nan(self, other: Self) -> Self {
        self.larger(other)
    }
    fn at_least(self, floor: Self) -> Self {
        self.larger(Self::select(
            floor.missing.not(),
            Self { missing: self.missing, ..floor },
            self,
        ))
    }
    fn at_most(self, other: Self) -> Flag {
        Self::test(Op::AtMost, &[self, other])
    }
    fn is_zero(self) -> Flag {
        Self::test(Op::IsZero, &[self])
    }
    fn select(flag: Flag, yes: Self, no: Self) -> Self {
        if no.missing.is_certain() {
            return yes.unless(flag.not());
        }
        let missing = (flag & yes.missing).or(flag.not() & no.missing);
        Self { number: record(Op::Select, &[flag.0, yes.number, no.number]), missing }
    }
}

/// A computation, split into what the host does once a step and what each element does.
#[derive(Debug)]
pub(super) struct Printed {
    tape: Vec<Node>,
    /// The nodes whose values the host sends, as `step.shared_0` and so on.
    shared: Vec<usize>,
    /// Statements that bind `share` and `is_within`.
    pub(super) text: String,
}

impl Printed {
    /// Prints the share that `compute` returns, and whether it exists and is at most 1.
    pub(super) fn new(compute: impl FnOnce() -> Symbol) -> Self {
        let outer = TAPE.take();
        let share = compute();
        let outputs = [("share", share.number), ("is_within", share.at_most(1.0.into()).0)];
        let tape = TAPE.replace(outer);

        let mut needed = vec![false; tape.len()];
        outputs.iter().for_each(|&(_, output)| needed[output] = true);
        for (position, node) in tape.iter().enumerate().rev() {
            if needed[position] && node.varies {
                node.operands.iter().for_each(|&operand| needed[operand] = true);
            }
        }
        let (mut shared, mut text) = (Vec::new(), String::new());
        for (position, node) in tape.iter().enumerate().filter(|&(position, _)| needed[position]) {
            let [a, b, c] = [0, 1, 2].map(|i| format!("n{}", node.operands.get(i).unwrap_or(&0)));
            let value = match node.op {
                Op::Number(value) => format!("{value:e}lf"),
                Op::Truth(value) => value.to_string(),
                op if !node.varies => {
                    shared.push(position);
                    let test = if op.is_flag() { " != 0.0lf" } else { "" };
                    format!("step.shared_{}{test}", shared.len() - 1)
                }
                Op::Shared(_) => unreachable!("it does not vary"),
                Op::Own(position) => format!("own_{position}"),
                Op::Neg => format!("-{a}"),
                Op::Abs => format!("abs({a})"),
                Op::Root => format!("sqrt({a})"),
                Op::Add => format!("{a} + {b}"),
                Op::Sub => format!("{a} - {b}"),
                Op::Mul => format!("{a} * {b}"),
                Op::Div => format!("{a} / {b}"),
                Op::Min => format!("min({a}, {b})"),
                Op::Max => format!("max({a}, {b})"),
                Op::Select => format!("select({c}, {b}, {a})"),
                Op::AtMost => format!("{a} <= {b}"),
                Op::IsZero => format!("{a} == 0.0lf"),
                Op::Not => format!("!{a}"),
                Op::And => format!("{a} & {b}"),
                Op::Or => format!("{a} | {b}"),
            };
            text += &format!("    let n{position} = {value};\n");
        }
        text.extend(outputs.map(|(name, output)| format!("    let {name} = n{output};\n")));
        Self { tape, shared, text }
    }

    /// How many values the host sends.
    pub(super) fn shared_count(&self) -> usize {
        self.shared.len()
    }

    /// Those values, from the ones that [`Symbol::shared`] stood for.
    pub(super) fn shared_values(&self, given: &[f64]) -> Vec<f64> {
        let mut values: Vec<Span> = Vec::with_capacity(self.tape.len());
        for Node { op, operands, varies, .. } in &self.tape {
            let operand = |i: usize| operands.get(i).map_or(ANY, |&operand| values[operand]);
            values.push(match op {
                _ if *varies => ANY,
                Op::Shared(position) => [given[*position]; 2],
                op => op.span(&[0, 1, 2].map(operand)),
            });
        }
        self.shared.iter().map(|&position| values[position][0]).collect()
    }
}
