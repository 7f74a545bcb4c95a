//! One submission to the device, and the host's judgement of what comes back.
//!
//! The reply holds the summary; then for each step, the drawn tile of each buffer before and after
//! it; and then each buffer's guards. Pass 0 starts a case, and pass n checks the batch's nth step.

use super::source::{FAILED, Place, TILE, WHOLE, WITNESS};
use crate::conformance::rig::{LEAD, TRAIL, guard, written_outside};
use crate::conformance::{Case, Tally, compare, inputs};
use crate::error::{Error, Result, ensure};
use crate::random::mix;
use std::ops::Range;

/// How far the device's share may be from the host's, in units of 2^-20: one for the f64 of each
/// side, as the bound's own allowance for that is 2^-20, and one for rounding to a unit.
const AGREEMENT: f64 = 3.0;

/// Some steps of one case.
pub(super) struct Batch {
    pub(super) case: Case,
    pub(super) steps: Range<u64>,
    buffers: usize,
}

impl Batch {
    pub(super) fn new(case: &Case, steps: Range<u64>) -> Self {
        Self { case: case.clone(), steps, buffers: case.spec.method().buffers().len() }
    }

    pub(super) fn is_first(&self) -> bool {
        self.steps.start == self.case.steps.start
    }

    fn tiles(&self) -> u64 {
        self.case.size().div_ceil(TILE.into())
    }

    fn tile(&self, tile: u64) -> Range<u64> {
        let edge = |tile: u64| (tile * u64::from(TILE)).min(self.case.size());
        edge(tile)..edge(tile + 1)
    }

    /// The tile that the host checks again. The shader is not told which.
    fn drawn(&self, step: u64) -> u64 {
        mix(mix(self.case.seed, self.case.elements.start), step) % self.tiles().max(1)
    }

    pub(super) fn rechecked(&self, step: u64) -> Range<u64> {
        self.tile(self.drawn(step))
    }

    /// The pass that comes before step `next`.
    pub(super) fn place(&self, next: u64) -> Place {
        let number = next - self.steps.start;
        let record = (WITNESS + 2 * self.buffers) as u64 + 2 * self.tiles() * number;
        // An odd mark gives each count its own sum, and one left by another pass does not fit.
        let mark = mix(mix(!self.case.seed, !self.case.elements.start), next) as u32 | 1;
        Place { number: number as u32, record: record as u32, mark }
    }

    pub(super) fn summary_len(&self) -> u64 {
        self.place(self.steps.end + 1).record.into()
    }

    pub(super) fn reply_len(&self) -> u64 {
        let drawn = self.steps.clone().map(|step| self.rechecked(step).count() as u64).sum::<u64>();
        self.summary_len() + self.buffers as u64 * (2 * drawn + (LEAD + TRAIL) as u64)
    }

    /// Adds the batch to `tally` if all of it passed.
    pub(super) fn judge(&self, reply: &[u32], rechecks: bool, tally: &mut Tally) -> Result<()> {
        let (summary, rest) = reply.split_at(self.summary_len() as usize);
        let (mut rest, mut own): (&[f32], _) = (bytemuck::cast_slice(rest), Tally::default());
        if self.is_first() {
            self.finished(summary, self.steps.start)?;
        }
        for step in self.steps.clone() {
            let records = self.finished(summary, step + 1)?;
            let (tile, worst) = (0..)
                .zip(records)
                .map(|(tile, [_, worst])| (tile, *worst))
                .max_by_key(|&(_, worst)| worst / TILE)
                .unwrap_or((0, 0));
            let within = |error: Error| error.within(&self.case.place(step));
            if worst / TILE == FAILED {
                return Err(within(self.witness(summary, step)));
            }
            if worst / TILE > WHOLE {
                return Err(within(Error::Rejected("the device's summary is corrupt".into())));
            }
            let len = self.rechecked(step).count();
            let drawn;
            (drawn, rest) = rest.split_at(2 * self.buffers * len);
            if rechecks && len > 0 {
                let claimed = records[self.drawn(step) as usize][1] / TILE;
                self.recheck(step, drawn, claimed).map_err(within)?;
                own.rechecked += len as u64;
            }
            let index = self.case.elements.start + self.tile(tile).start + u64::from(!worst % TILE);
            let at = || format!("{}, index {index}", self.case.place(step));
            own.coverage.add(self.case.size(), f64::from(worst / TILE) / f64::from(WHOLE), at);
        }
        self.guards(rest).map_err(|error| error.within(&self.case.place(self.steps.end - 1)))?;
        tally.merge(own);
        Ok(())
    }

    /// The records of the pass before step `next`, if each tile's mark counts all its elements.
    fn finished<'a>(&self, summary: &'a [u32], next: u64) -> Result<&'a [[u32; 2]]> {
        let Place { record, mark, .. } = self.place(next);
        let records = &summary[record as usize..].as_chunks().0[..self.tiles() as usize];
        let is_short = |(tile, [found, _]): &(u64, &[u32; 2])| {
            *found != mark.wrapping_mul(self.tile(*tile).count() as u32)
        };
        match (0..).zip(records).filter(is_short).count() {
            0 => Ok(records),
            short => Err(Error::Device(format!(
                "{short} of {} tiles left no completion mark for {}, so the work did not run",
                self.tiles(),
                self.case.place((next - 1).max(self.steps.start))
            ))),
        }
    }

    /// Why the element that the device picked out at `step` does not pass.
    fn witness(&self, summary: &[u32], step: u64) -> Error {
        let (values, method) = (&summary[WITNESS..][..2 * self.buffers], self.case.spec.method());
        let values: Vec<&[f32]> = bytemuck::cast_slice(values).chunks(1).collect();
        let (before, after) = values.split_at(self.buffers);
        let index = self.case.elements.start + u64::from(summary[2]);
        let is_whole = summary[..2] == [1, self.place(step + 1).number];
        match compare(method, &self.case.spec.coefficients(step), before, after, index) {
            Err(error) if is_whole => error,
            _ => Error::Rejected(format!(
                "the device's checker rejects element {index}, and the host does not confirm it, \
                 so the device's f64 or its memory is at fault"
            )),
        }
    }

    /// Checks the drawn tile, its inputs, and the worst share that the device `claimed` for it.
    fn recheck(&self, step: u64, drawn: &[f32], claimed: u32) -> Result<()> {
        let (window, method) = (self.rechecked(step), self.case.spec.method());
        let [first, end] = [window.start, window.end].map(|i| self.case.elements.start + i);
        let side = |n| Vec::from_iter(drawn.chunks((end - first) as usize).skip(n).step_by(2));
        let (before, after) = (side(0), side(1));
        let part = Case { elements: first..end, ..self.case.clone() };
        if let Some((b, i)) = inputs::first_stray(&part, step, &before) {
            let (name, index, found) = (method.buffers()[b], first + i as u64, before[b][i]);
            return Err(Error::Rejected(format!(
                "the device generated {found:e} for {name}[{index}], which is not the case's input"
            )));
        }
        let share = compare(method, &self.case.spec.coefficients(step), &before, &after, first)
            .map_err(|error| error.within("the device's checker passed what the host does not"))?
            .worst_share;
        let (claimed, whole) = (f64::from(claimed), f64::from(WHOLE));
        ensure!(
            (claimed - share * whole).abs() <= AGREEMENT,
            Rejected,
            "the device's summary gives elements {first} to {} a worst share of {:.6}, and the host \
             finds {share:.6}",
            end - 1,
            claimed / whole
        );
        Ok(())
    }

    fn guards(&self, found: &[f32]) -> Result<()> {
        let names = self.case.spec.method().buffers();
        for (b, (name, found)) in names.iter().zip(found.chunks(LEAD + TRAIL)).enumerate() {
            if let Some(n) = (0..found.len()).find(|&n| found[n] != guard(b, n)) {
                let past = if n < LEAD { 0 } else { self.case.size() as usize };
                return Err(written_outside(name, past + n));
            }
        }
        Ok(())
    }
}
