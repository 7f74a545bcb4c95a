//! The report of a run of checks.

use super::junit::{document, test_case};
use crate::error::Result;
use crate::gpu::Device;
use crate::suite::{Options, Outcome, Status};
use quick_junit::TestSuite;
use serde::Serialize;
use std::time::Duration;

/// The version of the JSON format.
const VERSION: u32 = 1;

/// What a run of checks comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Every check that ran succeeded.
    Passed,
    /// A check failed.
    Failed,
    /// None failed, but one could not be decided.
    Undecided,
}

/// A run of checks. It serialises to the JSON of `unspiral verify`.
#[derive(Clone, Debug, Serialize)]
pub struct Verification {
    version: u32,
    pub(super) seed: u64,
    pub(super) thorough: bool,
    pub(super) elements: u64,
    pub(super) steps: u32,
    pub(super) shard: String,
    pub(super) device: Device,
    /// The results so far.
    pub checks: Vec<Outcome>,
}

impl Verification {
    /// A report with no results yet.
    pub fn new(options: &Options, device: Device) -> Self {
        Self {
            version: VERSION,
            seed: options.seed,
            thorough: options.thorough,
            elements: options.elements(),
            steps: options.steps(),
            shard: options.shard.to_string(),
            device,
            checks: Vec::new(),
        }
    }

    /// The number of checks that ended with `status`.
    pub fn count(&self, status: Status) -> usize {
        self.checks.iter().filter(|check| check.status == status).count()
    }

    /// The verdict on the checks that ran.
    pub fn verdict(&self) -> Verdict {
        match (self.count(Status::Failed), self.count(Status::Inconclusive)) {
            (0, 0) => Verdict::Passed,
            (0, _) => Verdict::Undecided,
            _ => Verdict::Failed,
        }
    }

    /// The line above the results.
    pub fn heading(&self) -> String {
        let shard =
            if self.shard == "1/1" { String::new() } else { format!(", shard {}", self.shard) };
        format!("Verifying on {}, seed {}{shard}", self.device, self.seed)
    }

    /// The line below them: how many checks ended each way, the work covered and the time.
    pub fn summary(&self) -> String {
        let shown = Status::ALL.into_iter().filter(|&s| self.count(s) > 0 || s == Status::Failed);
        let counts: Vec<_> =
            shown.map(|status| format!("{} {}", self.count(status), status.name())).collect();
        let work: u64 = self.checks.iter().filter_map(|check| check.element_steps).sum();
        let work =
            if work > 0 { format!("; {:.2e} element-steps", work as f64) } else { String::new() };
        let seconds = self.checks.iter().fold(0.0, |sum, check| sum + check.seconds);
        format!("{}{work}; {seconds:.1} s", counts.join(", "))
    }

    /// The report as JUnit XML, with a suite for each group. An inconclusive check is an error.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) if a message cannot be written as XML.
    pub fn junit(&self) -> Result<String> {
        let suite = |checks: &[Outcome]| {
            let group = checks[0].group.name();
            let mut suite = TestSuite::new(group);
            suite.add_properties([
                ("device", &*self.device.to_string()),
                ("seed", &*self.seed.to_string()),
            ]);
            for check in checks {
                let mut case =
                    test_case(&check.id, group, check.status, &check.message, &check.details);
                case.set_time(Duration::from_secs_f64(check.seconds));
                suite.add_test_case(case);
            }
            suite
        };
        document("unspiral verify", self.checks.chunk_by(|a, b| a.group == b.group).map(suite))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::Group;

    fn report(statuses: &[Status]) -> Verification {
        let outcome = |&status| Outcome {
            id: "kernels/probe".into(),
            group: Group::Kernels,
            status,
            claim: None,
            message: "x < \"y\" & </testcase>".into(),
            element_steps: None,
            worst_share: None,
            details: Vec::new(),
            seconds: 0.0,
        };
        let checks = statuses.iter().map(outcome).collect();
        Verification { checks, ..Verification::new(&Options::default(), Device::cpu()) }
    }

    #[test]
    fn a_failure_outranks_a_doubt_and_a_doubt_a_pass() {
        use Status::{Failed, Inconclusive, Skipped, Tested};
        assert_eq!(report(&[Tested, Skipped]).verdict(), Verdict::Passed);
        assert_eq!(report(&[Tested, Inconclusive]).verdict(), Verdict::Undecided);
        assert_eq!(report(&[Inconclusive, Failed, Tested]).verdict(), Verdict::Failed);
    }

    #[test]
    fn junit_counts_each_ending_and_keeps_messages_as_text() {
        let xml = report(&Status::ALL).junit().unwrap();
        for expected in ["failures=\"1\"", "errors=\"1\"", "<skipped", "&lt;/testcase&gt;"] {
            assert!(xml.contains(expected), "{xml}");
        }
    }
}
