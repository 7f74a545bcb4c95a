//! The open keys of some patterns, as coordinates of the unit cube.

use super::landscape::Knob;
use super::scheme::Scheme;
use crate::error::Result;
use crate::program::Domain;
use crate::rules::{Open, Part, Pattern, round_to_digits};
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
    /// Evenly between two numbers. Equal ones fix the coordinate.
    Even(f64, f64),
}

/// From -1 to 1.
const SIGNED: Range = Range::Sine(-FRAC_PI_2, FRAC_PI_2);

impl Range {
    fn fixed(self) -> Option<f64> {
        if let Self::Even(low, high) = self { (low == high).then_some(low) } else { None }
    }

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
    sources: [Range; 2],
}

impl Dial {
    fn value(&self, [own, other]: [f64; 2]) -> Complex64 {
        self.part.join([self.part.term(own), self.part.partner().term(other)])
    }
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
                    (Domain::ComplexStep, Part::Im) => Range::Wide(step, [-10.0, 10.0]),
                    (Domain::Step | Domain::ComplexStep, _) => Range::Decades(step),
                    (Domain::Penalty | Domain::Epsilon, _) => Range::Decades(norm),
                    (Domain::SquareDecay, _) | (_, Part::Abs) => Range::Sine(0.0, FRAC_PI_2),
                    (Domain::Weight, _) => Range::Wide(1.0, [-2.0, 6.0]),
                    _ => SIGNED,
                };
                let (part, other) = match (held, domain) {
                    (Some((part, value)), _) => (part.partner(), Range::Even(value, value)),
                    (None, Domain::ComplexMomentum) => (Part::Abs, range(Part::Arg)),
                    (None, Domain::ComplexStep) if complex_lr => (Part::Re, range(Part::Im)),
                    (None, _) => (Part::Re, Range::Even(0.0, 0.0)),
                };
                let knob =
                    Knob { spec, key, is_real: part == Part::Re && other.fixed() == Some(0.0) };
                dials.push(Dial { knob, part, sources: [range(part), other] });
            }
        }
        Self { base, dials }
    }

    /// These dials with each complex momentum that is wholly open kept real, if there is one.
    pub(super) fn with_real_momenta(&self) -> Option<Self> {
        let mut real = self.clone();
        let is_open =
            |dial: &&mut Dial| dial.part == Part::Abs && dial.sources[1].fixed().is_none();
        for dial in real.dials.iter_mut().filter(is_open) {
            (dial.part, dial.sources) = (Part::Re, [SIGNED, Range::Even(0.0, 0.0)]);
        }
        (real.dimensions() < self.dimensions()).then_some(real)
    }

    pub(super) fn knobs(&self) -> Vec<Knob> {
        self.dials.iter().map(|dial| dial.knob).collect()
    }

    pub(super) fn dimensions(&self) -> usize {
        self.dials.iter().flat_map(|dial| &dial.sources).filter(|own| own.fixed().is_none()).count()
    }

    /// Each knob's value at a `point` of the cube.
    pub(super) fn setting(&self, point: &[f64]) -> Vec<Complex64> {
        let mut shares = point.iter().copied();
        let mut part =
            |own: Range| own.fixed().unwrap_or_else(|| own.at(shares.next().unwrap_or(0.5)));
        self.dials.iter().map(|dial| dial.value(dial.sources.map(&mut part))).collect()
    }

    /// `setting` with what is searched cut to so many `digits`.
    pub(super) fn rounded(&self, setting: &[Complex64], digits: usize) -> Vec<Complex64> {
        let round = |x| round_to_digits(x, digits);
        let rounded = |(dial, &value): (&Dial, &Complex64)| match dial.sources[1].fixed() {
            Some(held) => dial.value([round(dial.part.of(value)), held]),
            None if value.im.abs() < 0.1_f64.powi(digits as i32) * value.re.abs() => {
                round(value.re).into()
            }
            None => Complex64::new(round(value.re), round(value.im)),
        };
        self.dials.iter().zip(setting).map(rounded).collect()
    }

    /// `setting` with the real step sizes at their geometric mean, if several are searched.
    pub(super) fn with_equal_steps(&self, setting: &[Complex64]) -> Option<Vec<Complex64>> {
        let is_step = |&at: &usize| {
            let Knob { spec, key, is_real } = self.dials[at].knob;
            is_real && self.base.specs[spec].method().keys[key].name == "lr"
        };
        let steps: Vec<_> = (0..setting.len()).filter(is_step).collect();
        let mean = steps.iter().map(|&at| setting[at].re.ln()).sum::<f64>() / steps.len() as f64;
        let value = |at: usize| if steps.contains(&at) { mean.exp().into() } else { setting[at] };
        (steps.len() > 1).then(|| (0..setting.len()).map(value).collect())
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
