//! The radius as a quick function of some keys, for searches and maps. Nothing here is certified.

use super::block::Block;
use super::circuit::{Circuit, Tape, Wire};
use super::family::{Family, Form, Values, families};
use super::lanes::{self, LANES, Lane, Reading, Roots, Scratch, each};
use super::problem::Problem;
use super::scheme::{Scheme, converted, evaluations};
use crate::algebra::{Ring, characteristic};
use crate::dynamics::{LinearPlay, Move};
use crate::error::{Result, ensure};
use crate::program::{Domain, Linearised, Weights};
use crate::scalar::{Scalar, largest};
use crate::spectrum::estimate;
use num_complex::Complex64;
use rayon::prelude::*;

/// With more steps in a round the polynomial's terms cancel, and the matrix is the better way.
const MOST_EVALUATIONS: usize = 8;
/// The longest state whose eigenvalues are found again at every point, in a third of a second.
pub(super) const LONGEST: usize = 1024;

/// A key that varies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Knob {
    /// Which of the scheme's optimizers has it.
    pub(super) spec: usize,
    pub(super) key: usize,
    pub(super) is_real: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The true radius, with an error that says where it needs exact arithmetic.
    Map,
    /// An upper estimate of the radius, without the null modes that no setting moves.
    Search,
}

/// One small game of the problem, scaled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Probe {
    pub(super) family: usize,
    pub(super) value: Complex64,
    pub(super) scale: f64,
}

/// Up to [`LANES`] settings of the knobs, each with a small game of one family.
#[derive(Clone, Debug)]
pub(super) struct Batch {
    /// The value's two parts, the scale, and then each knob's two parts.
    inputs: Vec<Lane>,
    len: usize,
    scratch: Scratch,
}

impl Batch {
    /// Takes `len` settings, with `value(setting, knob)` at each knob.
    #[inline(always)]
    pub(super) fn fill(&mut self, len: usize, value: impl Fn(usize, usize) -> Complex64) {
        self.len = len;
        for (knob, [re, im]) in self.inputs[3..].as_chunks_mut().0.iter_mut().enumerate() {
            for lane in 0..LANES {
                Complex64 { re: re[lane], im: im[lane] } = value(lane.min(len - 1), knob);
            }
        }
    }

    pub(super) fn setting(&self, lane: usize) -> Vec<Complex64> {
        let knobs = self.inputs[3..].as_chunks().0.iter();
        knobs.map(|[re, im]| Complex64::new(re[lane], im[lane])).collect()
    }
}

pub(super) struct Landscape<'a> {
    scheme: Scheme,
    knobs: Vec<Knob>,
    purpose: Purpose,
    rules: Vec<Linearised>,
    players: usize,
    moves: Vec<Move>,
    pub(super) families: Vec<Family<'a>>,
    /// Each family's polynomial, unless its matrix is solved instead.
    circuits: Vec<Option<Circuit>>,
    /// The number of null modes that are left out.
    pub(super) null_modes: usize,
}

impl<'a> Landscape<'a> {
    pub(super) fn new(
        problem: &'a Problem,
        scheme: &Scheme,
        knobs: &[Knob],
        purpose: Purpose,
    ) -> Result<Self> {
        let players = problem.players(scheme)?.len();
        let mut landscape = Self {
            scheme: scheme.clone(),
            knobs: knobs.to_vec(),
            purpose,
            rules: scheme.linearised()?,
            players,
            moves: scheme.order.moves(players)?,
            families: families(problem, scheme)?,
            circuits: Vec::new(),
            null_modes: 0,
        };
        landscape.circuits =
            landscape.families.iter().map(|own| landscape.trace(&own.form)).collect();
        let size = landscape.solved_size().unwrap_or(0);
        ensure!(
            size <= LONGEST,
            Input,
            "this play needs the eigenvalues of a matrix of {size} rows at every setting; give at \
             most {LONGEST}, or one optimizer under simultaneous play"
        );
        if purpose == Purpose::Search && !landscape.has_decay() {
            landscape.leave_out_null_modes(problem)?;
        }
        Ok(landscape)
    }

    /// Whether a rule pulls the parameters towards zero, which moves the null modes too.
    fn has_decay(&self) -> bool {
        self.scheme.specs.iter().enumerate().any(|(own, spec)| {
            let is_set = |key: usize| spec.parts()[2 * key] != 0.0 || self.knob(own, key).is_some();
            (spec.method().keys.iter().enumerate())
                .any(|(at, key)| key.domain == Domain::Penalty && is_set(at))
        })
    }

    fn leave_out_null_modes(&mut self, problem: &Problem) -> Result<()> {
        let (blur, all) = (problem.blur()?, problem.eigenvalues()?);
        let count = all.iter().filter(|value| value.norm() <= blur).count();
        if count < all.len() {
            self.null_modes = count;
            for Family { form, values } in &mut self.families {
                if let Values::List(values) = values {
                    values.retain(|&value| match form {
                        Form::Whole { .. } => true,
                        _ => form.game(value).0.amax() > blur,
                    });
                }
            }
        }
        Ok(())
    }

    /// The length of the state, where its matrix is solved at every setting.
    pub(super) fn solved_size(&self) -> Option<usize> {
        let size = |family: &Family| {
            let owners = family.form.game(Complex64::I).1;
            owners.iter().map(|&owner| 1 + self.rules[owner % self.rules.len()].buffers()).sum()
        };
        self.families
            .iter()
            .zip(&self.circuits)
            .filter(|(_, own)| own.is_none())
            .map(|(family, _)| size(family))
            .max()
    }

    fn knob(&self, spec: usize, key: usize) -> Option<usize> {
        self.knobs.iter().position(|knob| knob.spec == spec && knob.key == key)
    }

    /// Each player's weights, where `input` gives a [`Batch`]'s inputs by position.
    fn weights<S: Scalar>(&self, input: impl Fn(usize) -> S) -> Vec<Weights<S>> {
        let own =
            self.scheme.specs.iter().zip(&self.rules).enumerate().map(|(own, (spec, rule))| {
                let part = |(at, &fixed): (usize, &f64)| match self.knob(own, at / 2) {
                    Some(knob) if at % 2 == 1 && self.knobs[knob].is_real => S::constant(0.0),
                    Some(knob) => input(3 + 2 * knob + at % 2),
                    None => S::constant(fixed),
                };
                rule.weights(&spec.parts().iter().enumerate().map(part).collect::<Vec<_>>())
            });
        own.collect::<Vec<_>>().into_iter().cycle().take(self.players).collect()
    }

    fn trace(&self, form: &Form) -> Option<Circuit> {
        (evaluations(&self.moves) <= MOST_EVALUATIONS).then_some(())?;
        let tape = Tape::default();
        fn real(wire: Wire) -> [Wire; 2] {
            [wire, Wire::Known(0.0)]
        }
        let scale = if self.purpose == Purpose::Map { Wire::Known(1.0) } else { tape.input(2) };
        let value = [tape.input(0) * scale, tape.input(1) * scale];
        let (jacobian, owners) = match *form {
            Form::Mode { player } => (vec![value], vec![player]),
            Form::Pair { diagonal } => {
                let [a, d] = diagonal.map(|entry| Wire::Known(entry) * scale);
                ([a, -value[0], value[0], d].map(real).into(), vec![0, 1])
            }
            Form::Whole { .. } => return None,
        };
        let weights = self.weights(|position| tape.input(position));
        let rules: Vec<_> = weights.iter().map(|own| converted(own, |&wire| real(wire))).collect();
        let play =
            LinearPlay { jacobian: &jacobian, owners: &owners, rules: &rules, moves: &self.moves };
        let mut columns = play.columns();
        (0..columns.len())
            .for_each(|i| columns[i][i].add_product(&Ring::integer(-1), &Ring::integer(1)));
        let highest_first: Vec<_> =
            characteristic(&columns).into_iter().rev().skip(1).flatten().collect();
        Some(tape.circuit(&highest_first))
    }

    pub(super) fn batch(&self) -> Batch {
        Batch {
            inputs: vec![[0.0; LANES]; 3 + 2 * self.knobs.len()],
            len: 0,
            scratch: Scratch::default(),
        }
    }

    /// The radius of `probe` at each setting of `batch`. One below `floor` may be inaccurate.
    pub(super) fn read(
        &self,
        batch: &mut Batch,
        probe: Probe,
        roots: &mut Roots,
        floor: &Lane,
    ) -> Reading {
        batch.inputs[..3]
            .copy_from_slice(&[probe.value.re, probe.value.im, probe.scale].map(|x| [x; LANES]));
        self.read_lanes(batch, probe.family, roots, floor)
    }

    fn read_lanes(
        &self,
        batch: &mut Batch,
        family: usize,
        roots: &mut Roots,
        floor: &Lane,
    ) -> Reading {
        let mut reading = match &self.circuits[family] {
            Some(circuit) => {
                let tolerance = if self.purpose == Purpose::Map { 1e-7 } else { 1e-13 };
                lanes::radius(circuit, &batch.inputs, (&mut batch.scratch, roots), floor, tolerance)
            }
            None => {
                let solve =
                    |lane| self.solve(&batch.inputs, lane, family).unwrap_or([f64::INFINITY; 2]);
                let found: Vec<_> = (0..batch.len).into_par_iter().map(solve).collect();
                let [radius, error] =
                    [0, 1].map(|part| each(|lane| found[lane.min(batch.len - 1)][part]));
                Reading { radius, error }
            }
        };
        if self.purpose == Purpose::Search {
            reading.radius = each(|lane| reading.radius[lane] + reading.error[lane]);
        }
        reading
    }

    /// The radius and its error in one lane, from the eigenvalues of the round's matrix.
    fn solve(&self, inputs: &[Lane], lane: usize, family: usize) -> Result<[f64; 2]> {
        let (input, form) = (|position: usize| inputs[position][lane], &self.families[family].form);
        let mut block = Block::from(form.game(Complex64::new(input(0), input(1))));
        block.jacobian *= input(2);
        let mut roots = estimate(&block.matrix(&self.weights(input), &self.moves)?)?;
        if matches!(form, Form::Whole { .. }) {
            roots.sort_by(|a, b| (a - 1.0).norm().total_cmp(&(b - 1.0).norm()));
            roots.drain(..self.null_modes);
        }
        let radius = largest(roots.iter().map(|root| root.norm()));
        // A solver splits a k-fold root by the k-th root of its error: 1e-8 for two, and more from three.
        let is_crowded = |root: &Complex64| {
            let near = roots.iter().filter(|&other| (1e-7..1e-2).contains(&(other - root).norm()));
            root.norm() == radius && near.count() >= 2
        };
        let is_doubtful = self.purpose == Purpose::Map && roots.iter().any(is_crowded);
        Ok([radius, if is_doubtful { 1e-2 } else { 64.0 * f64::EPSILON * roots.len() as f64 }])
    }

    /// The radius at one `setting` for each of `values` in `family`.
    pub(super) fn along(
        &self,
        family: usize,
        setting: &[Complex64],
        values: &[Complex64],
        scale: f64,
    ) -> Vec<f64> {
        let (mut batch, mut roots, mut radii) = (self.batch(), Roots::new(), Vec::new());
        batch.fill(LANES, |_, knob| setting[knob]);
        for chunk in values.chunks(LANES) {
            let value = |lane: usize| chunk[lane.min(chunk.len() - 1)];
            batch.len = chunk.len();
            batch.inputs[..3].copy_from_slice(&[
                each(|i| value(i).re),
                each(|i| value(i).im),
                [scale; LANES],
            ]);
            radii.extend(
                &self.read_lanes(&mut batch, family, &mut roots, &[0.0; LANES]).radius
                    [..chunk.len()],
            );
        }
        radii
    }

    /// The radius of the whole game at one `setting`, and the small game that has it.
    pub(super) fn worst_at(&self, setting: &[Complex64], scale: f64) -> (f64, Probe) {
        let mut worst = (-1.0, Probe { family: 0, value: Complex64::ZERO, scale });
        for (family, own) in self.families.iter().enumerate() {
            let mut values = own.values.sample(4 * LANES);
            // Each further round closes in on a segment's highest inner peak, 15 times nearer.
            for _ in 0..5 {
                let radii = self.along(family, setting, &values, scale);
                for (&radius, &value) in radii.iter().zip(&values) {
                    if radius > worst.0 {
                        worst = (radius, Probe { family, value, scale });
                    }
                }
                let peaks = (1..values.len().max(1) - 1)
                    .filter(|&k| prominence(&radii[k - 1..k + 2]) > 1e-13);
                match (&own.values, peaks.max_by(|&a, &b| radii[a].total_cmp(&radii[b]))) {
                    (Values::Segment(_), Some(k)) => {
                        values = Values::Segment([values[k - 1], values[k + 1]]).sample(LANES);
                    }
                    _ => break,
                }
            }
        }
        worst
    }
}

/// How far the middle of three radii stands above its lower neighbour, if it is a peak, or else 0.
/// The peak between the samples is no higher above it than that.
pub(super) fn prominence(three: &[f64]) -> f64 {
    if three[1] >= three[0].max(three[2]) { three[1] - three[0].min(three[2]) } else { 0.0 }
}
