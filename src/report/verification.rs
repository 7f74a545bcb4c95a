//! The report of a run of checks.

use super::baseline::Comparison;
use super::junit::{document, test_case};
use crate::conformance::Accuracy;
use crate::error::{Cause, Error, Result};
use crate::gpu::{Device, Kind};
use crate::partition::Shard;
use crate::suite::{Card, Options, Outcome, Run, Status};
use quick_junit::TestSuite;
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

/// The version of the JSON format.
const VERSION: u32 = 1;
/// The longest report that is read. One of 16 adapters takes under 1 MiB.
const LONGEST: u64 = 64 << 20;

/// What a run of checks comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Every check that ran succeeded.
    Passed,
    /// A check failed, or one that succeeded in the baseline did not.
    Failed,
    /// None failed, but one could not be decided, the run was interrupted or its device is missing.
    Undecided,
}

/// A run of checks. It serialises to the JSON of `unspiral verify`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verification {
    version: u32,
    pub(super) program: Option<String>,
    pub(super) seed: u64,
    pub(super) thorough: bool,
    pub(super) elements: u64,
    pub(super) steps: u32,
    pub(super) shard: String,
    pub(super) only: Option<Vec<String>>,
    pub(super) planned: Option<usize>,
    pub(super) duration: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) inject: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) case: Option<String>,
    /// Whether the run was stopped before its end.
    #[serde(default)]
    pub interrupted: bool,
    /// Why the device that was asked for was not used, if it was not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<String>,
    pub(super) device: Device,
    #[serde(default)]
    pub(super) adapters: Vec<Used>,
    pub(super) rate: Option<f64>,
    /// The results so far.
    pub checks: Vec<Outcome>,
    /// What differs from an earlier report, once [`compare`](Self::compare) has been called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Comparison>,
}

/// An adapter that a run used.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Used {
    /// See [`Outcome::adapter`].
    pub(super) position: usize,
    pub(super) index: Option<usize>,
    /// In a merged report, the shard that it ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) shard: Option<String>,
    #[serde(flatten)]
    pub(super) device: Device,
    pub(super) arithmetic: Option<Accuracy>,
}

impl Used {
    /// What tells it from the report's other adapters.
    pub(super) fn label(&self) -> String {
        let shard = self.shard.as_ref().map_or(String::new(), |shard| format!("shard {shard}, "));
        format!("{shard}adapter {}", self.index.unwrap_or(self.position))
    }
}

/// Element-steps a second, over the streams among `checks` that succeeded.
pub(super) fn rate<'a>(checks: impl IntoIterator<Item = &'a Outcome>) -> Option<f64> {
    let streams = checks.into_iter().filter(|check| check.is_stream() && check.status.is_success());
    let (work, seconds) = streams.fold((0.0, 0.0), |(work, seconds), check| {
        (work + check.element_steps.unwrap_or(0) as f64, seconds + check.seconds)
    });
    (work > 0.0 && seconds > 0.0).then(|| work / seconds)
}

impl Verification {
    /// A report with no results yet.
    pub fn new(options: &Options, device: Device) -> Self {
        Self {
            version: VERSION,
            program: Some(env!("CARGO_PKG_VERSION").into()),
            seed: options.seed,
            thorough: options.thorough,
            elements: options.elements(),
            steps: options.steps(),
            shard: options.shard.to_string(),
            only: None,
            planned: None,
            duration: options.duration.map(|duration| duration.as_secs_f64()),
            inject: options.inject.map(|inject| inject.to_string()),
            case: options.case.as_ref().map(ToString::to_string),
            interrupted: false,
            missing: None,
            device,
            adapters: Vec::new(),
            rate: None,
            checks: Vec::new(),
            baseline: None,
        }
        .listing_its_device()
    }

    /// The report of `run`, with no results yet.
    pub fn of(run: &Run) -> Self {
        let used = |(position, Card { adapter, arithmetic, .. }): (usize, &Card)| Used {
            position,
            index: Some(adapter.index),
            shard: None,
            device: adapter.device.clone(),
            arithmetic: arithmetic.clone(),
        };
        let device = run.cards.first().map_or_else(Device::cpu, |card| card.adapter.device.clone());
        Self {
            only: Some(run.only.clone()),
            planned: Some(run.planned),
            missing: run.missing.clone(),
            adapters: run.cards.iter().enumerate().map(used).collect(),
            ..Self::new(&run.options, device)
        }
    }

    /// `device` is the first of `adapters`, which a report need not have.
    fn listing_its_device(mut self) -> Self {
        let device = self.device.clone();
        match self.adapters.first_mut() {
            _ if device.kind == Kind::Cpu => {}
            Some(first) => first.device = device,
            None => self.adapters.push(Used {
                position: 0,
                index: None,
                shard: None,
                device,
                arithmetic: None,
            }),
        }
        self
    }

    /// Sets the results, and the rate that follows from them.
    pub fn record(&mut self, checks: Vec<Outcome>) {
        self.checks = checks;
        let rates = (0..self.positions()).filter_map(|position| rate(self.checks_on(position)));
        self.rate = rates.reduce(|sum, rate| sum + rate);
    }

    /// The number of adapters that each check ran on, or would have.
    pub(super) fn positions(&self) -> usize {
        self.adapters.iter().map(|used| used.position + 1).max().unwrap_or(1)
    }

    pub(super) fn checks_on(&self, position: usize) -> impl Iterator<Item = &Outcome> {
        self.checks.iter().filter(move |check| check.adapter.unwrap_or(0) == position)
    }

    /// Reads the report of a run that came to its end.
    ///
    /// # Errors
    /// [`Error::File`] if the file is not such a report, or is of a later format.
    pub fn load(path: &Path) -> Result<Self> {
        let advice = "give the whole report of a finished `unspiral verify --json` or `--out`";
        Self::read(path).map_err(|cause| Error::file(path, cause, advice))
    }

    fn read(path: &Path) -> Result<Self, Cause> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(LONGEST + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > LONGEST {
            return Err("it is longer than the limit of 64 MiB".into());
        }
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let unread = |cause: serde_json::Error| match cause.is_eof() {
            true => "it is empty or cut short".to_owned(),
            false => format!("it is not a report: {cause}"),
        };
        let Versioned { version } = serde_json::from_str(&text).map_err(unread)?;
        if version != VERSION {
            return Err(
                format!("it has format {version}, and this unspiral reads {VERSION}").into()
            );
        }
        let report = serde_json::from_str::<Self>(&text).map_err(unread)?.listing_its_device();
        report.shard.parse::<Shard>()?;
        let is_sound = |check: &Outcome| {
            (0.0..1e12).contains(&check.seconds)
                && check.adapter.is_none_or(|at| at < report.adapters.len())
        };
        let is_listed = report.adapters.iter().all(|used| used.position < report.adapters.len());
        match report {
            _ if !is_listed || !report.checks.iter().all(is_sound) => {
                Err("a time or an adapter's position in it is out of range".into())
            }
            Self { interrupted: true, .. } => Err("its run was interrupted".into()),
            Self { case: Some(_), .. } => Err("it is the replay of one case".into()),
            _ => Ok(report),
        }
    }

    /// The number of checks that ended with `status`.
    pub fn count(&self, status: Status) -> usize {
        self.checks.iter().filter(|check| check.status == status).count()
    }

    pub(super) fn regressions(&self) -> impl Iterator<Item = &super::Regression> {
        self.baseline.iter().flat_map(|baseline| &baseline.regressions)
    }

    /// The verdict on the checks that ran.
    pub fn verdict(&self) -> Verdict {
        let is_open = self.interrupted || self.missing.is_some();
        match (
            self.count(Status::Failed) + self.regressions().count(),
            self.count(Status::Inconclusive),
        ) {
            (0, 0) if !is_open => Verdict::Passed,
            (0, _) => Verdict::Undecided,
            _ => Verdict::Failed,
        }
    }

    /// A check's id, and its adapter if the run had several.
    pub fn name(&self, check: &Outcome) -> String {
        let used = |position| self.adapters.iter().find(|used| used.position == position);
        match check.adapter.and_then(used) {
            Some(used) if used.shard.is_some() => format!("{} [{}]", check.id, used.position),
            Some(used) => format!("{} [{}]", check.id, used.index.unwrap_or(used.position)),
            None => check.id.clone(),
        }
    }

    /// The lines above the results.
    pub fn heading(&self) -> String {
        let shard =
            if self.shard == "1/1" { String::new() } else { format!(", shard {}", self.shard) };
        let fault = self
            .inject
            .as_ref()
            .map_or(String::new(), |fault| format!(", with the fault {fault} put in"));
        let settings = format!("seed {}{shard}{fault}", self.seed);
        if self.adapters.len() < 2 {
            return format!("Verifying on {}, {settings}", self.device);
        }
        let lines =
            self.adapters.iter().map(|used| format!("\n  {}: {}", used.label(), used.device));
        format!(
            "Verifying on {} adapters, {settings}{}",
            self.adapters.len(),
            lines.collect::<String>()
        )
    }

    /// The line below them: how many checks ended each way, the work covered and the time.
    pub fn summary(&self) -> String {
        let shown = Status::ALL.into_iter().filter(|&s| self.count(s) > 0 || s == Status::Failed);
        let mut counts: Vec<_> =
            shown.map(|status| format!("{} {}", self.count(status), status.name())).collect();
        counts.extend(
            self.baseline
                .as_ref()
                .map(|baseline| format!("{} regressed", baseline.regressions.len())),
        );
        let work = self
            .checks
            .iter()
            .filter_map(|check| check.element_steps)
            .fold(0.0, |sum, work| sum + work as f64);
        let work = if work > 0.0 { format!("; {work:.2e} element-steps") } else { String::new() };
        let rate =
            self.rate.map_or(String::new(), |rate| format!(", streamed at {rate:.2e} a second"));
        // Adapters work at the same time.
        let together = self.checks.chunk_by(|a, b| a.id == b.id);
        let slowest =
            together.map(|same| crate::scalar::largest(same.iter().map(|check| check.seconds)));
        format!(
            "{}{work}{rate}; {:.1} s",
            counts.join(", "),
            slowest.fold(0.0, |sum, time| sum + time)
        )
    }

    /// The report as JSON, which [`load`](Self::load) reads.
    ///
    /// # Errors
    /// [`Error::Input`] if it cannot be written as JSON.
    pub fn json(&self) -> Result<String> {
        let text = serde_json::to_string_pretty(self);
        Ok(text.map_err(|cause| Error::Input(format!("no JSON report: {cause}")))? + "\n")
    }

    /// The report as JUnit XML, with a suite for each group. An inconclusive check is an error, and
    /// so is a run that was cut short. A regression is a failure.
    ///
    /// # Errors
    /// [`Error::Input`] if a message cannot be written as XML.
    pub fn junit(&self) -> Result<String> {
        let suite = |checks: &[Outcome]| {
            let group = checks[0].group.name();
            let mut suite = TestSuite::new(group);
            suite.add_properties([
                ("device", &*self.device.to_string()),
                ("seed", &*self.seed.to_string()),
            ]);
            for check in checks {
                let replay = check.replay.iter().map(|command| format!("replay: {command}"));
                let details: Vec<_> = check.details.iter().cloned().chain(replay).collect();
                let mut case =
                    test_case(&self.name(check), group, check.status, &check.message, &details);
                case.set_time(Duration::from_secs_f64(check.seconds));
                suite.add_test_case(case);
            }
            suite
        };
        let regressions = self.regressions().map(|regression| {
            test_case(&regression.name, "baseline", Status::Failed, &regression.message, &[])
        });
        let open = self
            .missing
            .as_deref()
            .into_iter()
            .chain(self.interrupted.then_some("it was interrupted"));
        let open = open.map(|why| test_case("the run", "run", Status::Inconclusive, why, &[]));
        let mut run = TestSuite::new("run");
        run.add_test_cases(regressions.chain(open));
        let suites = self.checks.chunk_by(|a, b| a.group == b.group).map(suite);
        document("unspiral verify", suites.chain((!run.test_cases.is_empty()).then_some(run)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::Group;

    fn report(statuses: &[Status]) -> Verification {
        let outcome = |&status| Outcome {
            id: "kernels/probe".into(),
            adapter: None,
            group: Group::Kernels,
            status,
            claim: None,
            message: "x < \"y\" & </testcase>".into(),
            element_steps: None,
            worst_share: None,
            streamed: None,
            details: Vec::new(),
            replay: None,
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
