//! Running a dispatch on the host, one invocation after another, in plain f32.
//!
//! That is one of the evaluations which WGSL allows, so a wrong result here is a counterexample. It
//! also sees what a device hides: a write outside a binding, and a loop that does not end. A right
//! result here is never taken as a pass.

use super::formula::Moment;
use super::memory::Memory;
use crate::error::{Error, Result};
use crate::wgsl::{Address, Domain, Machine, Number, Outline, unmodelled, variant};
use naga::{
    BinaryOperator, BuiltIn, GlobalVariable, Handle, MathFunction, Override, ScalarKind,
    UnaryOperator,
};

/// The most rounds of its loops in one invocation. Some drivers silently end them at 65,535.
pub(super) const MOST_ROUNDS: u64 = 65_000;

/// What was seen on the way.
#[derive(Clone, Debug, Default)]
pub(super) struct Sightings {
    /// The resource and the word of the first write outside a binding.
    pub(super) outside: Option<(usize, Option<usize>)>,
    /// Two invocations wrote one word.
    pub(super) overlap: bool,
    pub(super) negative_base: bool,
    /// The most rounds of loops in one invocation.
    pub(super) rounds: u64,
}

struct Numbers<'a> {
    outline: &'a Outline,
    memory: Memory,
    /// For each word that has been written, the invocation that did, from 1.
    writers: Vec<Vec<u32>>,
    size: [u32; 3],
    grid: [u32; 2],
    invocation: u64,
    rounds: u64,
    seen: Sightings,
}

pub(super) struct Interpreter<'a>(Machine<'a, Numbers<'a>>);

impl<'a> Interpreter<'a> {
    pub(super) fn new(outline: &'a Outline, memory: Memory, at: Moment) -> Result<Self> {
        let writers = memory.words.iter().map(|words| vec![0; words.len()]).collect();
        let seen = Sightings::default();
        let numbers = Numbers {
            outline,
            memory,
            writers,
            size: [1; 3],
            grid: at.grid,
            invocation: 0,
            rounds: 0,
            seen,
        };
        let mut machine = Machine::new(&outline.module, numbers);
        machine.domain.size = machine.workgroup_size(outline.entry)?;
        Ok(Self(machine))
    }

    pub(super) fn workgroup_size(&self) -> [u32; 3] {
        self.0.domain.size
    }

    /// Runs the invocation with this number, and returns the work that it took.
    pub(super) fn invoke(&mut self, invocation: u64) -> Result<u64> {
        (self.0.domain.invocation, self.0.domain.rounds) = (invocation, 0);
        self.0.invoke(self.0.domain.outline.entry)
    }

    pub(super) fn finish(self) -> (Vec<Vec<u32>>, Sightings) {
        (self.0.domain.memory.words, self.0.domain.seen)
    }
}

impl Numbers<'_> {
    fn resource(&self, global: Handle<GlobalVariable>) -> Result<usize> {
        let found = self.outline.resources.iter().position(|resource| resource.handle == global);
        found.ok_or_else(|| unmodelled("a variable that the host does not fill"))
    }
}

fn operation(what: impl std::fmt::Debug) -> Error {
    unmodelled(format_args!("this use of {what:?}"))
}

impl Domain for Numbers<'_> {
    type Atom = Number;

    fn number(&mut self, value: Number) -> Result<Number> {
        Ok(value)
    }

    fn known(&self, atom: &Number) -> Option<Number> {
        Some(*atom)
    }

    fn builtin(&mut self, builtin: BuiltIn, axis: usize) -> Result<Number> {
        let ([x, y, z], [columns, rows]) = (self.size.map(u64::from), self.grid.map(u64::from));
        let (group, index) = (self.invocation / (x * y * z), self.invocation % (x * y * z));
        let local = [index % x, index / x % y, index / (x * y)][axis];
        let group = [group % columns, group / columns, 0][axis];
        Ok(Number::U32(match builtin {
            BuiltIn::GlobalInvocationId => group * [x, y, z][axis] + local,
            BuiltIn::LocalInvocationId => local,
            BuiltIn::LocalInvocationIndex => index,
            BuiltIn::WorkGroupId => group,
            BuiltIn::NumWorkGroups => [columns, rows, 1][axis],
            other => return Err(unmodelled(variant(&other))),
        } as u32))
    }

    fn setting(&mut self, constant: Handle<Override>) -> Result<Option<Number>> {
        Ok(self.memory.overrides.iter().find(|(own, _)| *own == constant).map(|&(_, value)| value))
    }

    fn unary(&mut self, op: UnaryOperator, a: &Number) -> Result<Number> {
        a.unary(op).ok_or_else(|| operation(op))
    }

    fn binary(&mut self, op: BinaryOperator, a: &Number, b: &Number) -> Result<Number> {
        a.binary(op, *b).ok_or_else(|| operation(op))
    }

    fn math(&mut self, function: MathFunction, a: &Number, b: Option<&Number>) -> Result<Number> {
        self.seen.negative_base |= function == MathFunction::Pow && a.real() < 0.0;
        a.math(function, b.copied()).ok_or_else(|| operation(function))
    }

    fn convert(&mut self, a: &Number, kind: ScalarKind) -> Result<Number> {
        Ok(a.convert(kind))
    }

    fn bitcast(&mut self, a: &Number, kind: ScalarKind) -> Result<Number> {
        Ok(Number::from_bits(a.bits(), kind))
    }

    fn array_length(&mut self, global: Handle<GlobalVariable>) -> Result<Number> {
        let resource = self.resource(global)?;
        let array =
            self.outline.resources[resource].arrays.last().filter(|array| array.count.is_none());
        let array = array.ok_or_else(|| unmodelled("the length of this array"))?;
        Ok(Number::U32((self.memory.words[resource].len() as u32 - array.word) / array.stride))
    }

    /// A read outside a binding may give zero, and harms nothing unless its value is used.
    fn load(&mut self, at: &Address<Number>, kind: ScalarKind) -> Result<Number> {
        let word = self.memory.words[self.resource(at.global)?].get(at.word as usize);
        Ok(Number::from_bits(word.copied().unwrap_or(0), kind))
    }

    fn store(&mut self, at: &Address<Number>, value: &Number) -> Result<()> {
        let (resource, word) = (self.resource(at.global)?, at.word as usize);
        let Some(old) = self.memory.words[resource].get_mut(word) else {
            self.seen.outside.get_or_insert((resource, at.is_in_its_array().then_some(word)));
            return Ok(());
        };
        *old = value.bits();
        let writer = self.invocation as u32 + 1;
        self.seen.overlap |=
            ![0, writer].contains(&std::mem::replace(&mut self.writers[resource][word], writer));
        Ok(())
    }

    fn iterate(&mut self) -> Result<()> {
        self.rounds += 1;
        self.seen.rounds = self.seen.rounds.max(self.rounds);
        if self.rounds > MOST_ROUNDS { Err(unmodelled("a loop this long")) } else { Ok(()) }
    }
}
