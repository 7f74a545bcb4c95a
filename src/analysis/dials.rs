//! The open keys of some patterns, as coordinates of the unit cube.

use super::landscape::Knob;
use super::scheme::Scheme;
use crate::error::Result;
use crate::program::Domain;
use crate::rules::{Open, Part, Pattern};
use num_complex::Complex64;
use std::f64::consts::{FRAC_PI_2, PI};

/// How one coordinate follows from a number between 0 and 1.
#[derive(Clone, Copy, Debug)]
enum Range {
    /// From 1e-7 to 1e3 times a unit, evenly in the logarithm.
    Decades(f64),
    /// Between the sines of two angles, so that the ends at 1 and -1 are finely resolved.
    Sine(f64, f64),
    /// A unit times the hyperbolic sines between two numbers: fine near zero, and far-reaching.
    Wide(f64, [f64; 2]),
    Even(f64, f64),
}

impl Range {
    fn at(self, share: f64) -> f64 {
        let between = |low: f64, high: f64| low + (high - low) * share;
        match self {
            Self::Decades(unit) => unit * 10.0_f64.powf(between(-7.0, 3.0)),
            Self::Sine(low, high) => between(low, high).sin() * (1.0 - 1e-9),
            Self::Wide(unit, [low, high]) => unit * between(low, high).sinh(),
            Self::Even(low, high) => between(low, high),
        }
    }
}

/// One open key, as a part and its partner. Each is fixed or searched.
#[derive(Clone, Debug)]
struct Dial {
    knob: Knob,
    part: Part,
    sources: [Result<Range, f64>; 2],
}

#[derive(Clone, Debug)]
pub(super) struct Dials {
    pub(super) base: Scheme,
    dials: Vec<Dial>,
}

impl Dials {
    /// `norm` is the size of the game's Jacobian, which sets the scale of a step size.
    pub(super) fn new(base: Scheme, patterns: &[Pattern], complex_lr: bool, norm: f64) -> Self {
        let (norm, mut dials) = (if norm > 0.0 { norm } else { 1.0 }, Vec::new());
        for (spec, pattern) in patterns.iter().enumerate() {
            let method = pattern.base().method();
            let step = base.scaling.filter(|_| !method.graph().is_linear()).unwrap_or(1.0) / norm;
            // Conjugating both keys changes nothing, so half the angles do unless the step is held off the axis.
            let is_mirrored = pattern.base().get("lr").is_none_or(|lr| lr.im == 0.0)
                && pattern
                    .open()
                    .iter()
                    .all(|open| open.held.is_none() || method.keys[open.key].name != "lr");
            for &Open { key, held } in pattern.open() {
                let domain = method.keys[key].domain;
                let range = |part| match (domain, part) {
                    (Domain::ComplexMomentum, Part::Arg) if is_mirrored => Range::Even(0.0, PI),
                    (_, Part::Arg) => Range::Even(-PI, PI),
                    (Domain::ComplexStep, Part::Im) => Range::Wide(step, [-8.0, 8.0]),
                    (Domain::Step | Domain::ComplexStep, _) => Range::Decades(step),
                    (Domain::Penalty | Domain::Epsilon, _) => Range::Decades(norm),
                    (Domain::SquareDecay, _) | (_, Part::Abs) => Range::Sine(0.0, FRAC_PI_2),
                    (Domain::Weight, _) => Range::Wide(1.0, [-2.0, 6.0]),
                    _ => Range::Sine(-FRAC_PI_2, FRAC_PI_2),
                };
                let (part, other) = match (held, domain) {
                    (Some((part, value)), _) => (part.partner(), Err(value)),
                    (None, Domain::ComplexMomentum) => (Part::Abs, Ok(range(Part::Arg))),
                    (None, Domain::ComplexStep) if complex_lr => (Part::Re, Ok(range(Part::Im))),
                    (None, _) => (Part::Re, Err(0.0)),
                };
                let knob =
                    Knob { spec, key, is_real: part == Part::Re && matches!(other, Err(0.0)) };
                dials.push(Dial { knob, part, sources: [Ok(range(part)), other] });
            }
        }
        Self { base, dials }
    }

    pub(super) fn knobs(&self) -> Vec<Knob> {
        self.dials.iter().map(|dial| dial.knob).collect()
    }

    fn ranges(&self) -> impl Iterator<Item = &Range> {
        self.dials.iter().flat_map(|dial| dial.sources.iter().flatten())
    }

    pub(super) fn dimensions(&self) -> usize {
        self.ranges().count()
    }

    /// The searched parts at a `point` of the cube.
    pub(super) fn coordinates(&self, point: &[f64]) -> Vec<f64> {
        self.ranges().zip(point).map(|(range, &share)| range.at(share)).collect()
    }

    /// Each knob's value at these `coordinates`.
    pub(super) fn setting(&self, coordinates: &[f64]) -> Vec<Complex64> {
        let mut coordinates = coordinates.iter().copied();
        let value = |Dial { part, sources, .. }: &Dial| {
            let [own, other] = sources
                .map(|source| source.err().or_else(|| coordinates.next()).unwrap_or(f64::NAN));
            part.join([part.term(own), part.partner().term(other)])
        };
        self.dials.iter().map(value).collect()
    }

    pub(super) fn scheme(&self, coordinates: &[f64]) -> Result<Scheme> {
        self.base.turned(&self.knobs(), &self.setting(coordinates))
    }
}

impl Scheme {
    /// This scheme with each of `knobs` at its value in `setting`.
    pub(super) fn turned(&self, knobs: &[Knob], setting: &[Complex64]) -> Result<Self> {
        let mut scheme = self.clone();
        for (knob, &value) in knobs.iter().zip(setting) {
            let spec = &mut scheme.specs[knob.spec];
            *spec = spec.with(spec.method().keys[knob.key].name, value)?;
        }
        Ok(scheme)
    }
}
