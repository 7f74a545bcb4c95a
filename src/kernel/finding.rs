//! The verdict on a shader, and the words for it.

use super::bench::{Failure, Observation};
use super::cases::PERIOD;
use super::faults::Explanation;
use crate::error::{Error, Result};
use crate::gpu::Device;
use crate::trace::Verdict;
use serde::Serialize;

/// What a verdict rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// The shader is the optimizer over the reals, at every length and step.
    Proof,
    /// It was run on the device.
    Device,
    /// It was run on the host, one invocation at a time. This can only make it fail.
    Interpreter,
}

/// The result of a check. It serialises to the JSON of `unspiral check`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The verdict. A pass has a proof, or a whole run on a device, or both.
    pub verdict: Verdict,
    /// The declared optimizer.
    pub optimizer: String,
    /// The entry point that was checked.
    pub entry: String,
    /// What the verdict rests on; nothing, if it is inconclusive.
    pub evidence: Vec<Evidence>,
    /// The device, or the CPU if there was no adapter.
    pub device: Device,
    /// The step of the first failure, from 1.
    pub first_step: Option<u64>,
    /// The length at which it failed.
    pub len: Option<usize>,
    /// The buffer that was wrong, by the rule's name for it; or what was written and should not be.
    pub buffer: Option<String>,
    /// The element, from 0.
    pub index: Option<usize>,
    /// Its value.
    pub value: Option<f64>,
    /// The interval that it should have been in.
    pub allowed: Option<[f64; 2]>,
    /// A variant, a key or a kernel's fault, if one explains the failure.
    pub diagnosis: Option<&'static str>,
    /// All of it in words, with the likely fix.
    pub explanation: String,
    /// Elements that passed on the device, summed over dispatches.
    pub element_steps: u64,
    /// The longest length among them.
    pub longest: usize,
    /// Their largest error, as a share of its bound.
    pub worst_share: f64,
    /// A step size off by more than this share would have failed on the device.
    pub resolution: Option<f64>,
}

impl Finding {
    /// The finding if it is a pass.
    ///
    /// # Errors
    /// [`Error::Rejected`] or [`Error::Undecided`] with the explanation, if it is not.
    pub fn require_pass(self) -> Result<Self> {
        match self.verdict {
            Verdict::Pass => Ok(self),
            Verdict::Fail => Err(Error::Rejected(self.explanation)),
            Verdict::Inconclusive => Err(Error::Undecided(self.explanation)),
        }
    }

    /// Records `failure`. `names` are the rule's buffers.
    pub(super) fn fail(
        &mut self,
        failure: &Failure,
        names: &[&str],
        explanation: Option<Explanation>,
    ) {
        let Observation { case, table, outcome, is_from_device } = &failure.observation;
        (self.verdict, self.first_step, self.len) =
            (Verdict::Fail, Some(case.at.step), Some(case.at.len));
        self.evidence =
            vec![if *is_from_device { Evidence::Device } else { Evidence::Interpreter }];
        let what = match (&outcome.stray, failure.tally.misses.first()) {
            (Some(stray), _) => {
                (self.buffer, self.index) = (Some(stray.name.clone()), stray.index);
                match stray.index {
                    Some(index) => format!("it wrote element {index} of `{}`", stray.name),
                    None => format!("it wrote to `{}`, outside the data", stray.name),
                }
            }
            (None, Some(miss)) => {
                let ([centre, radius], name, index) =
                    (miss.allowed, names[miss.buffer], miss.index);
                let [low, high] = *self.allowed.insert([centre - radius, centre + radius]);
                (self.buffer, self.index, self.value) =
                    (Some(name.into()), Some(index), Some(miss.found.into()));
                let held = names
                    .iter()
                    .zip(table)
                    .map(|(name, held)| format!("{name} = {:e}", held[index % PERIOD]));
                let held = held.collect::<Vec<_>>().join(", ");
                format!(
                    "{name}[{index}] became {:e}; the rule allows [{low:.8e}, {high:.8e}]. Before the step, {held}",
                    miss.found
                )
            }
            (None, None) => String::new(),
        };
        let place = if *is_from_device {
            format!("On {}", self.device)
        } else {
            "Interpreted on the host".into()
        };
        let ([columns, rows], step, len) = (case.at.grid, case.at.step, case.at.len);
        self.explanation = format!(
            "`{}` is not `{}`.\n{place}, at step {step} on {len} elements in {columns} x {rows} workgroups, {what}.\n",
            self.entry, self.optimizer
        );
        self.diagnosis = explanation.as_ref().map(|found| found.name);
        self.explanation += &match explanation {
            Some(Explanation { name, meaning, fix }) => format!("Diagnosis: {name}: {meaning}.\nLikely fix: {fix}."),
            None => "No variant and no single key explains it. Check that each name is bound to what your host \
                     sends, and that this is the rule that the shader is meant to be."
                .into(),
        };
    }
}
