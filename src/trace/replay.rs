//! Replaying a model beside a trace, with the error of its hidden state.
//!
//! Each update starts from the recorded parameter. A real buffer carries an interval. A complex one
//! carries a disc, since a box would grow at every rotation.

use super::allowance;
use super::model::Model;
use super::record::Trace;
use super::storage::OVERFLOWED;
use super::tally::{Tally, Update};
use crate::error::Result;
use crate::program::Node;
use crate::scalar::{Arithmetic, Batch, Bound, Double, LANES, Scalar, Single};
use multiversion::multiversion;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// How much of a trace to replay.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Until {
    End,
    /// Only [`Tally::first`] being set can then be relied on.
    Violation,
}

pub(super) fn replay(trace: &Trace, model: &Model, until: Until) -> Result<Tally> {
    let stop = AtomicBool::new(false);
    let follow = |columns: Range<usize>| match trace.is_single || model.is_single {
        _ if stop.load(Relaxed) => Ok(Tally::default()),
        true => follow::<Single>(trace, model, columns, until, &stop),
        false => follow::<Double>(trace, model, columns, until, &stop),
    };
    trace.tiles().into_par_iter().map(follow).try_reduce(Tally::default, |a, b| Ok(a.merge(b)))
}

/// The centres and radii of one quantity, for each lane.
#[derive(Clone, Copy, Default)]
struct Intervals {
    centres: [f64; LANES],
    radii: [f64; LANES],
}

/// What is remembered of one element.
#[derive(Clone)]
struct Element {
    /// It has held a value that is not finite, so nothing more can be said of it.
    is_lost: bool,
    has_moved: bool,
    has_violation: bool,
    resolutions: [f64; 2],
}

fn follow<A: Arithmetic>(
    trace: &Trace,
    model: &Model,
    columns: Range<usize>,
    until: Until,
    stop: &AtomicBool,
) -> Result<Tally> {
    let (buffers, mut tally) = (model.stored.len(), Tally::default());
    let fresh = Element {
        is_lost: false,
        has_moved: false,
        has_violation: false,
        resolutions: [f64::INFINITY; 2],
    };
    let mut elements = vec![fresh; columns.len()];
    let mut states = vec![vec![Intervals::default(); buffers]; columns.len().div_ceil(LANES)];
    let mut machine = Machine::<A>::new(model);
    for rows in trace.rows(columns.clone()) {
        let rows = rows?;
        for row in rows.steps.clone() {
            let (step, values) = (row as u64 + 1, rows.at(row));
            machine.begin(step, rows.step_size(row));
            for (block, (state, elements)) in
                states.iter_mut().zip(elements.chunks_mut(LANES)).enumerate()
            {
                let [before, grads, after] = values.map(|row| lanes(&row[block * LANES..]));
                let expected = machine.advance(step, [&before, &grads, &after], state);
                for (lane, element) in
                    elements.iter_mut().enumerate().filter(|(_, element)| !element.is_lost)
                {
                    let update = Update {
                        step,
                        index: columns.start + block * LANES + lane,
                        gradient: grads[lane],
                        before: before[lane],
                        found: after[lane],
                        expected: expected.centres[lane],
                        radius: expected.radii[lane],
                    };
                    if block + lane == 0 {
                        tally.last = update;
                    }
                    judge(update, element, model.skips_elements, &mut tally);
                }
            }
            if until == Until::Violation && (tally.first.is_some() || stop.load(Relaxed)) {
                stop.store(true, Relaxed);
                return Ok(tally);
            }
        }
    }
    for (index, element) in columns.zip(elements) {
        if !element.has_violation {
            tally.resolutions =
                [0, 1].map(|side| tally.resolutions[side].min(element.resolutions[side]));
        } else if element.has_moved {
            tally.moving += 1;
        } else {
            (tally.frozen, tally.last_frozen) = (tally.frozen + 1, Some(index));
        }
    }
    Ok(tally)
}

fn lanes(row: &[f64]) -> [f64; LANES] {
    let (mut lanes, len) = ([0.0; LANES], row.len().min(LANES));
    lanes[..len].copy_from_slice(&row[..len]);
    lanes
}

#[inline(always)]
fn judge(update: Update, element: &mut Element, skips_elements: bool, tally: &mut Tally) {
    let Update { gradient, before, found, expected, radius, .. } = update;
    let (error, is_bounded) =
        (found - expected, radius.is_finite() && expected.abs() < OVERFLOWED.sqrt());
    element.has_moved |= found != before;
    if !(gradient.is_finite() && before.is_finite()) {
        (element.is_lost, tally.poisoned) = (true, tally.poisoned + 1);
    } else if !is_bounded && found.is_finite() {
        tally.unbounded += 1;
    } else if !is_bounded {
        element.is_lost = true;
        tally.undefined.get_or_insert(update);
    } else {
        if error.abs() <= radius {
            // Each update is proportional to the step size, and so is most of its allowance.
            let (size, towards) = ((expected - before).abs(), error * (expected - before).signum());
            for (least, room) in
                element.resolutions.iter_mut().zip([radius + towards, radius - towards])
            {
                if room < *least * (size - radius) && size > radius {
                    *least = room / (size - radius);
                }
            }
        } else {
            (element.has_violation, element.is_lost) = (true, !found.is_finite());
            tally.violations += 1;
        }
        if element.has_violation && (element.has_moved || !skips_elements) {
            tally.first.get_or_insert(update);
        }
        if error.abs() > tally.worst.0 * radius && found.is_finite() && radius > 0.0 {
            tally.worst = (error.abs() / radius, update);
        }
    }
}

/// Evaluates the update for [`LANES`] elements at a time.
struct Machine<'a, A> {
    model: &'a Model,
    nodes: Vec<Batch<A>>,
    outputs: Vec<Intervals>,
    /// Roundings of the parameter's own size that one update may make.
    additions: f64,
    step_size: f64,
    /// For a complex buffer: its position, the spectral norm of its recurrence, and the sums of
    /// that matrix's absolute rows, by which a box would grow.
    disc: Option<(usize, f64, [f64; 2])>,
}

impl<'a, A: Arithmetic> Machine<'a, A> {
    fn new(model: &'a Model) -> Self {
        // One unit covers two additions that round to nearest. A term that may be applied by
        // itself gets another, and so does the previous point in the heavy-ball form.
        let has_parts = ["nesterov", "optimism", "weight_decay"].iter().any(|key| model.has(key))
            || model.spec.get("lr").is_some_and(|lr| lr.im != 0.0);
        let additions = 1.0 + f64::from(has_parts) + 2.0 * f64::from(model.uses_previous_point);
        let outputs = vec![Intervals::default(); model.update.outputs.len()];
        Self {
            model,
            outputs,
            nodes: vec![Batch::ZERO; model.update.nodes.len()],
            additions,
            step_size: 0.0,
            disc: None,
        }
    }

    fn begin(&mut self, step: u64, step_size: Option<f64>) {
        let model = self.model;
        let coefficients = allowance::coefficients::<A>(model, step, step_size);
        for (batch, node) in self.nodes.iter_mut().zip(&model.update.nodes) {
            let value = match *node {
                Node::Coefficient(i) => coefficients[i],
                Node::Constant(value) => Bound::constant(value),
                _ => continue,
            };
            (0..LANES).for_each(|lane| batch.set(lane, value));
        }
        self.step_size = model.key("lr").map_or(1.0, |at| model.parts(step_size)[2 * at]);
        self.disc = model.complex_buffer().map(|at| {
            let values: Vec<_> =
                coefficients.iter().map(|coefficient| coefficient.value()).collect();
            let [[a, c], [b, d]] = [at, at + 1].map(|buffer| {
                let unit: Vec<f64> =
                    (0..2 + model.stored.len()).map(|i| f64::from(i == 2 + buffer)).collect();
                let outputs = model.update.evaluate(&values, &unit);
                [outputs[1 + at], outputs[2 + at]]
            });
            let norm = ((a + d).hypot(c - b) + (a - d).hypot(c + b)) / 2.0;
            (at, norm, [a.abs() + b.abs(), c.abs() + d.abs()])
        });
    }

    /// Moves `state` on, and returns where the new parameters must lie.
    fn advance(
        &mut self,
        step: u64,
        [before, grads, after]: [&[f64; LANES]; 3],
        state: &mut [Intervals],
    ) -> Intervals {
        let model = self.model;
        self.prepare(step, grads, state);
        let mut outputs = std::mem::take(&mut self.outputs);
        evaluate(model, self.additions, [before, grads], state, &mut self.nodes, &mut outputs);
        let (expected, new) = outputs.split_at_mut(1);
        self.store(state, new);
        if model.uses_previous_point {
            new[0].centres = std::array::from_fn(|lane| before[lane] - after[lane]);
            new[0].radii = new[0].centres.map(|moved| A::UNIT * moved.abs());
        }
        for lane in (0..LANES).filter(|&lane| model.skips_zeros && grads[lane] == 0.0) {
            (expected[0].centres[lane], expected[0].radii[lane]) = (before[lane], 0.0);
            for (new, old) in new.iter_mut().zip(&*state) {
                (new.centres[lane], new.radii[lane]) = (old.centres[lane], old.radii[lane]);
            }
        }
        state.copy_from_slice(new);
        self.outputs = outputs;
        self.outputs[0]
    }

    /// What the model's habits do to the state before a step.
    fn prepare(&self, step: u64, grads: &[f64; LANES], state: &mut [Intervals]) {
        let model = self.model;
        let lost = model.loss.filter(|loss| loss.step == step).and_then(|loss| loss.buffers);
        for (buffer, kind) in state.iter_mut().zip(model.spec.method().state) {
            if lost.is_some_and(|ending| kind.name.ends_with(ending)) {
                buffer.centres = [0.0; LANES];
                // The real part shares the disc, whose radius must stay.
                buffer.radii = if lost == Some("") { [0.0; LANES] } else { buffer.radii };
            }
            for lane in (0..LANES).filter(|_| model.squares_overflow && kind.is_square) {
                if grads[lane] * grads[lane] > f32::MAX.into() {
                    buffer.centres[lane] = OVERFLOWED;
                }
            }
        }
        if model.uses_previous_point && self.step_size != 0.0 {
            state[0].centres = state[0].centres.map(|moved| moved / self.step_size);
            state[0].radii = state[0].radii.map(|radius| radius / self.step_size.abs());
        }
    }

    /// Turns the bounds on the `new` state into what is carried to the next step.
    fn store(&self, old: &[Intervals], new: &mut [Intervals]) {
        let stored = &self.model.stored;
        let paired =
            |buffer: usize| self.disc.is_some_and(|(at, ..)| buffer == at || buffer == at + 1);
        for (buffer, new) in new.iter_mut().enumerate().filter(|&(buffer, _)| !paired(buffer)) {
            let Some(format) = stored[buffer] else { continue };
            for (centre, radius) in new.centres.iter_mut().zip(&mut new.radii) {
                (*centre, *radius) = format.store(*centre, *radius);
            }
        }
        let Some((at, norm, rows)) = self.disc else { return };
        let [re, im] = &mut new[at..at + 2] else { return };
        for lane in 0..LANES {
            // What the old error adds to each part's box is taken out, and put back as a disc.
            let carried = old[at].radii[lane];
            let [a, b] = [re.radii[lane] - rows[0] * carried, im.radii[lane] - rows[1] * carried];
            // The larger part and half the smaller are never below their root sum of squares.
            let radius = norm * carried + (a + b + Scalar::max(a, b)) / 2.0;
            (re.radii[lane], im.radii[lane]) = (radius, radius);
        }
        let Some(format) = stored[at] else { return };
        for lane in 0..LANES {
            let (centres, radius) = ([re.centres[lane], im.centres[lane]], re.radii[lane]);
            let [(a, first), (b, second)] = centres.map(|centre| format.store(centre, radius));
            // Once a rounding is in doubt, the old centre with half a spacing more can be tighter.
            let wider =
                radius + format.spacing(centres[0].hypot(centres[1]) + radius) / 2.0_f64.sqrt();
            let (centres, radius) = if first.hypot(second) <= wider {
                ([a, b], first.hypot(second))
            } else {
                (centres, wider)
            };
            (re.centres[lane], im.centres[lane], re.radii[lane], im.radii[lane]) =
                (centres[0], centres[1], radius, radius);
        }
    }
}

/// Fills the nodes that depend on the element, and then `outputs`.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn evaluate<A: Arithmetic>(
    model: &Model,
    additions: f64,
    [before, grads]: [&[f64; LANES]; 2],
    state: &[Intervals],
    nodes: &mut [Batch<A>],
    outputs: &mut [Intervals],
) {
    let graph = &model.update;
    for (position, &node) in graph.nodes.iter().enumerate() {
        let (at, rest) = nodes.split_at_mut(position);
        let out = &mut rest[0];
        macro_rules! each {
            ($lane:ident => $value:expr) => {
                for $lane in 0..LANES {
                    let value = $value;
                    out.set($lane, value);
                }
            };
        }
        match node {
            Node::Input(0) => each!(i => Bound::within(before[i], 0.0)),
            Node::Input(1) => each!(i => Bound::constant(grads[i])),
            Node::Input(n) => {
                each!(i => Bound::within(state[n - 2].centres[i], state[n - 2].radii[i]))
            }
            Node::Add(a, b) => each!(i => at[a].get(i) + at[b].get(i)),
            Node::Sub(a, b) => each!(i => at[a].get(i) - at[b].get(i)),
            Node::Mul(a, b) => each!(i => at[a].get(i) * at[b].get(i)),
            Node::Div(a, b) => each!(i => at[a].get(i) / at[b].get(i)),
            Node::Max(a, b) => each!(i => at[a].get(i).max(at[b].get(i))),
            Node::Neg(a) => each!(i => -at[a].get(i)),
            Node::Sqrt(a) => each!(i => at[a].get(i).sqrt()),
            Node::Coefficient(_) | Node::Constant(_) | Node::First | Node::Correction(_) => {}
        }
        for (_, format) in model.rounded.iter().filter(|(rounded, _)| *rounded == position) {
            each!(i => {
                let (centre, radius) = format.store(out.get(i).value(), out.get(i).radius());
                Bound::within(centre, radius)
            });
        }
    }
    for (output, &node) in outputs.iter_mut().zip(&graph.outputs) {
        for i in 0..LANES {
            (output.centres[i], output.radii[i]) =
                (nodes[node].get(i).value(), nodes[node].get(i).radius());
        }
    }
    // No optimizer adds each term of its update to the parameter in turn, so the parameter is
    // charged for a few additions only. It is usually far larger than the update.
    if let Node::Add(a, b) | Node::Sub(a, b) = graph.nodes[graph.outputs[0]] {
        for i in 0..LANES {
            let (a, b) = (nodes[a].get(i), nodes[b].get(i));
            let (size, radius) = (a.value().abs() + b.value().abs(), a.radius() + b.radius());
            outputs[0].radii[i] = radius + A::gamma(additions) * (size + radius);
        }
    }
}
