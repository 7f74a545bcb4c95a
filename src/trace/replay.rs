//! Replaying a model beside a trace. Each update starts from the recorded parameter.

use super::machine::{Intervals, Machine};
use super::model::Model;
use super::record::{Rows, Trace};
use super::storage::OVERFLOWED;
use super::tally::{Tally, Update};
use crate::error::Result;
use crate::scalar::{Arithmetic, Double, LANES, Single};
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

/// The allowance of every update in `rows`, which start at the first step, row after row.
pub(super) fn allowances<A: Arithmetic>(rows: &Rows, model: &Model) -> Vec<f64> {
    let (mut machine, mut radii) = (Machine::<A>::new(model), Vec::new());
    let width = rows.at(0)[0].len();
    let mut states = vec![vec![Intervals::default(); model.stored.len()]; width.div_ceil(LANES)];
    for row in rows.steps.clone() {
        machine.begin(row as u64 + 1, rows.step_size(row));
        for (state, start) in states.iter_mut().zip((0..).step_by(LANES)) {
            let values = rows.at(row).map(|row| lanes(&row[start..]));
            radii.extend(
                machine
                    .advance(row as u64 + 1, values.each_ref(), state)
                    .radii
                    .into_iter()
                    .take(width - start),
            );
        }
    }
    radii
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
