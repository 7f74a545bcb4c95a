//! Running cases on the interpreter and on the device, and holding each result to the rule.

use super::cases::{Case, Plan, Table};
use super::device::Runner;
use super::interpret::{Interpreter, MOST_ROUNDS, Sightings};
use super::meanings::Meanings;
use super::memory::{Memory, Outcome, Stray};
use super::reading::{Reading, Tally};
use crate::error::{Error, Result};
use crate::trace::Forming;
use crate::wgsl::Outline;

/// The most invocations of one dispatch that are interpreted.
const MOST_INVOCATIONS: u64 = 2100;
/// Statements and expressions for all the interpreting: a few seconds, and several times what a
/// shader without loops needs.
const BUDGET: u64 = 1 << 27;
/// The last step for a shader that multiplies `t` times in a loop, which stays under [`MOST_ROUNDS`].
pub(super) const LAST_COUNTED_STEP: u64 = 10_000;

/// A case that has been run.
pub(super) struct Observation {
    pub(super) case: Case,
    pub(super) table: Table,
    pub(super) outcome: Outcome,
    pub(super) is_from_device: bool,
}

pub(super) struct Failure {
    pub(super) observation: Observation,
    /// The reading that comes nearest, and how it fares.
    pub(super) reading: Reading,
    pub(super) tally: Tally,
    pub(super) seen: Sightings,
}

/// What the device has passed.
#[derive(Default)]
pub(super) struct Coverage {
    pub(super) element_steps: u64,
    pub(super) worst_share: f64,
    pub(super) unbounded: u64,
    pub(super) longest: usize,
    pub(super) last_step: u64,
    /// For each step, the share by which the step size could be off unseen.
    pub(super) resolutions: Vec<f64>,
}

pub(super) struct Bench<'a> {
    pub(super) outline: &'a Outline,
    pub(super) plan: Plan<'a>,
    pub(super) runner: Option<Runner<'a>>,
    pub(super) is_live: Vec<bool>,
    pub(super) forming: Forming,
    /// The readings that every result so far agrees with.
    pub(super) readings: Vec<Reading>,
    pub(super) coverage: Coverage,
    /// Why the interpreter could not follow the shader, if so.
    pub(super) unfollowed: Option<String>,
    pub(super) work: u64,
}

impl Bench<'_> {
    fn memory(&self, meanings: &Meanings, case: Case, table: &Table) -> Result<Memory> {
        // Room for a spare row of the shortest folded dispatch, at four elements an invocation.
        Memory::new(self.outline, meanings, case.at, table, 4 * self.plan.group + 64)
    }

    /// Interprets a short dispatch whole. Of any other it runs a few invocations, to see them end.
    fn interpret(
        &mut self,
        meanings: &Meanings,
        case: Case,
        memory: &Memory,
        is_whole: bool,
    ) -> Result<(Option<Outcome>, Sightings)> {
        let (at, outline) = (case.at, self.outline);
        let count = u64::from(at.grid[0]) * u64::from(at.grid[1]) * self.plan.group as u64;
        let mut is_whole =
            is_whole && count <= MOST_INVOCATIONS && !outline.shares_memory && self.work < BUDGET;
        if !is_whole && !outline.usage.has_loop {
            return Ok((None, Sightings::default()));
        }
        let last = (at.len.div_ceil(meanings.width()) as u64 - 1).min(count - 1);
        let invocations: Vec<_> =
            if is_whole { (0..count).collect() } else { vec![0, last, count - 1] };
        let mut interpreter = Interpreter::new(outline, memory.clone(), at)?;
        for invocation in invocations {
            match interpreter.invoke(invocation) {
                Ok(work) if !is_whole || self.work < BUDGET => {
                    self.work += work;
                    continue;
                }
                Ok(_) => {}
                Err(error) => self.unfollowed = Some(error.to_string()),
            }
            is_whole = false;
            break;
        }
        let (after, seen) = interpreter.finish();
        if seen.rounds > MOST_ROUNDS {
            return Err(Error::Undecided(format!(
                "at step {} on {} elements, an invocation has not ended after {MOST_ROUNDS} rounds of its loops, where some \
                 drivers cut a loop short and others never return.\nLook for a loop that does not end",
                at.step, at.len
            )));
        }
        let outcome = is_whole.then(|| {
            let mut outcome = memory.outcome(outline, meanings, at.len, after);
            let outside = seen
                .outside
                .map(|(resource, word)| Stray::at(outline, meanings, at.len, resource, word));
            outcome.stray = outcome.stray.or(outside);
            outcome
        });
        Ok((outcome, seen))
    }

    /// Keeps the steps low if the shader's loops grow with the step, as a running product does.
    pub(super) fn limit_steps(&mut self, meanings: &Meanings) -> Result<()> {
        let mut rounds = [0; 2];
        for (rounds, step) in rounds.iter_mut().zip([1, 1000]) {
            let case = self.plan.usual(step, true);
            let memory = self.memory(meanings, case, &self.plan.table(case))?;
            *rounds = self.interpret(meanings, case, &memory, false)?.1.rounds;
        }
        if rounds[1] >= rounds[0] + 900 {
            self.plan.last_step = LAST_COUNTED_STEP.min(1000 * MOST_ROUNDS / rounds[1]);
        }
        Ok(())
    }

    fn dispatch(
        &mut self,
        meanings: &Meanings,
        case: Case,
        memory: &Memory,
    ) -> Result<Option<Outcome>> {
        let after =
            self.runner.as_mut().map(|runner| runner.run(memory, case.at.grid)).transpose()?;
        Ok(after.map(|after| memory.outcome(self.outline, meanings, case.at.len, after)))
    }

    /// Runs one more case for a diagnosis.
    pub(super) fn observe(
        &mut self,
        meanings: &Meanings,
        case: Case,
        is_from_device: bool,
    ) -> Result<Option<Observation>> {
        let table = self.plan.table(case);
        let memory = self.memory(meanings, case, &table)?;
        let (interpreted, _) = self.interpret(meanings, case, &memory, !is_from_device)?;
        let outcome =
            if is_from_device { self.dispatch(meanings, case, &memory)? } else { interpreted };
        Ok(outcome.map(|outcome| Observation { case, table, outcome, is_from_device }))
    }

    pub(super) fn tally(&self, reading: &Reading, observation: &Observation) -> Tally {
        let Observation { case, table, outcome, .. } = observation;
        reading.tally(case.at.step, table, outcome, &self.is_live, self.forming)
    }

    /// Drops the readings that `observation` rules out, unless it rules out all.
    fn judge(&mut self, observation: Observation, seen: &Sightings) -> Option<Failure> {
        let tallies: Vec<_> =
            self.readings.iter().map(|reading| self.tally(reading, &observation)).collect();
        let (nearest, tally) =
            tallies.iter().enumerate().min_by_key(|(_, tally)| tally.violations)?;
        if tally.violations > 0 || observation.outcome.stray.is_some() {
            let (reading, tally, seen) =
                (self.readings[nearest].clone(), tally.clone(), seen.clone());
            return Some(Failure { observation, reading, tally, seen });
        }
        let mut fits = tallies.iter().map(|tally| tally.violations == 0);
        self.readings.retain(|_| fits.next() == Some(true));
        if observation.is_from_device {
            let (coverage, Case { at, is_plain }) = (&mut self.coverage, observation.case);
            coverage.element_steps += at.len as u64;
            coverage.worst_share = coverage.worst_share.max(tally.worst_share);
            coverage.unbounded += tally.unbounded;
            (coverage.longest, coverage.last_step) =
                (coverage.longest.max(at.len), coverage.last_step.max(at.step));
            coverage.resolutions.extend((!is_plain).then_some(tally.resolution));
        }
        None
    }

    /// Runs every case, up to the first that fails.
    pub(super) fn run(&mut self, meanings: &Meanings) -> Result<Option<Failure>> {
        for case in self.plan.cases() {
            if self.runner.is_none()
                && !self.outline.usage.has_loop
                && case.at.len as u64 > 4 * MOST_INVOCATIONS
            {
                continue;
            }
            let table = self.plan.table(case);
            let memory = self.memory(meanings, case, &table)?;
            // The interpreter goes first, so that the device is spared a loop that does not end.
            let is_short = self.plan.last_step > LAST_COUNTED_STEP || case.at.step <= 10;
            let (interpreted, seen) = self.interpret(meanings, case, &memory, is_short)?;
            let dispatched = self.dispatch(meanings, case, &memory)?;
            for (outcome, is_from_device) in [(dispatched, true), (interpreted, false)] {
                let observation = outcome.map(|outcome| Observation {
                    case,
                    table: table.clone(),
                    outcome,
                    is_from_device,
                });
                if let Some(failure) =
                    observation.and_then(|observation| self.judge(observation, &seen))
                {
                    return Ok(Some(failure));
                }
            }
        }
        Ok(None)
    }
}
