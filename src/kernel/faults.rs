//! The faults that only a kernel can have, beside the [variants](crate::trace::VARIANTS).

use crate::trace::{VARIANTS, Variant};
use std::fmt::Display;

/// A diagnosis with the words for it.
pub(super) struct Explanation {
    pub(super) name: &'static str,
    /// What the shader does.
    pub(super) meaning: String,
    pub(super) fix: String,
}

impl Explanation {
    pub(super) fn with(mut self, detail: impl Display) -> Self {
        self.meaning += &detail.to_string();
        self
    }
}

/// A name, a meaning and a fix.
type Fault = [&'static str; 3];

impl From<Fault> for Explanation {
    fn from([name, meaning, fix]: Fault) -> Self {
        Self { name, meaning: meaning.into(), fix: fix.into() }
    }
}

impl From<&Variant> for Explanation {
    fn from(variant: &Variant) -> Self {
        [variant.name, variant.meaning, variant.fix].into()
    }
}

pub(super) fn variant(name: &str) -> Option<Explanation> {
    VARIANTS.iter().find(|variant| variant.name == name).map(Explanation::from)
}

pub(super) const GRADIENT: Fault = [
    "gradient-overwritten",
    "it changes the gradients",
    "keep what it computes in a `let`, and bind the gradients as `read`",
];
pub(super) const PAST_THE_END: Fault = [
    "out-of-bounds-write",
    "it writes past its length",
    "return when the index is at or past the length, before any store",
];
pub(super) const STRAY: Fault =
    ["stray-write", "it writes to something that is no result of the step", "leave that store out"];
pub(super) const TWICE: Fault = [
    "updated-twice",
    "several invocations write one element",
    "give each element to one invocation. If your host dispatches fewer workgroups than one invocation an element, give --workgroups",
];
pub(super) const LENGTH: Fault = [
    "length-dependent",
    "its arithmetic is right on 1,024 elements, and not at this length or in this dispatch",
    "look at how it finds its index, and at what it does with the length",
];
pub(super) const NEGATIVE_BETA: Fault = [
    "negative-beta",
    "it is right for a positive momentum, and drops or changes a negative one",
    "test `momentum != 0.0` and not `momentum > 0.0`, and do not clamp it or take its size",
];
pub(super) const NEGATIVE_POWER: Fault = [
    "negative-beta",
    "it is right for a positive momentum, but `pow` has no value for a negative base",
    "compute the bias correction on the host",
];
pub(super) const NEGATIVE_BASE: Fault = [
    "negative-base",
    "it gives `pow` a negative base, for which WGSL has no value even at a whole exponent",
    "multiply the factors out",
];
pub(super) const NOT_FINITE: Fault = [
    "zero-gradient-nan",
    "a zero or tiny gradient gives a value that is not finite",
    "add eps before dividing, and do not multiply zero by `inverseSqrt(0)`",
];
pub(super) const LATE: Fault = [
    "step-counter",
    "it is right at the first steps, and wrong at a later one",
    "look at the type of the step count, and at each test of it",
];
pub(super) const EPS: Fault = [
    "eps-placement",
    "it is wrong only where eps matters beside the root",
    "divide by the corrected root plus eps",
];
pub(super) const SMALL: Fault = [
    "small-gradients",
    "it is wrong only for small or zero gradients",
    "take out the threshold, or the shortcut for zero",
];
pub(super) const LARGE: Fault = [
    "large-gradients",
    "it is wrong only for large gradients",
    "take out the clipping, or bind its limit to a value that turns it off",
];
pub(super) const STATE: Fault = [
    "wrong-state",
    "the parameters are right, but the state that the next step starts from is not",
    "store the buffers as the rule has them, before any bias correction",
];
