//! How much a run checks, and how it is watched and stopped.

use crate::conformance::{Case, Checker, Fault};
use crate::error::{Error, Result};
use crate::partition::Shard;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

/// How much to check.
#[derive(Clone, Debug)]
pub struct Options {
    /// The seed of everything that is sampled.
    pub seed: u64,
    /// Whether to run the long forms.
    pub thorough: bool,
    /// Elements in each kernel's stream, if not the default.
    pub elements: Option<u64>,
    /// Steps of each element of a stream, if not the default.
    pub steps: Option<u32>,
    /// This machine's part.
    pub shard: Shard,
    /// How long after a [`Run`](super::Run) starts its streams keep going, on fresh inputs.
    pub duration: Option<Duration>,
    /// Where streams are checked, if not on the device wherever it can be done.
    pub checker: Option<Checker>,
    /// A fault to put into the streams.
    pub inject: Option<Injection>,
    /// The one case that a kernel's check runs, in place of its own.
    pub case: Option<Case>,
    /// Shared with whoever watches the run.
    pub monitor: Monitor,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: 0,
            thorough: false,
            elements: None,
            steps: None,
            shard: Shard::WHOLE,
            duration: None,
            checker: None,
            inject: None,
            case: None,
            monitor: Monitor::default(),
        }
    }
}

impl Options {
    /// Elements in each kernel's stream, over all shards.
    pub fn elements(&self) -> u64 {
        self.elements.unwrap_or(if self.thorough { 1 << 25 } else { 1 << 22 })
    }

    /// Steps of each element of a stream.
    pub fn steps(&self) -> u32 {
        self.steps.unwrap_or(4)
    }

    /// The number of cases of a property that has `quick` in the short form.
    pub(super) fn cases(&self, quick: u32) -> u32 {
        if self.thorough { 20 * quick } else { quick }
    }

    /// The fault that the adapter at `index` is given.
    pub(super) fn fault(&self, index: usize) -> Option<Fault> {
        let Injection { fault, adapter } = self.inject?;
        adapter.is_none_or(|adapter| adapter == index).then_some(fault)
    }
}

/// A run's progress and its stop button. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Monitor {
    /// Set this to end the run. What has not finished by then is inconclusive.
    pub stop: Arc<AtomicBool>,
    streamed: Arc<AtomicU64>,
}

impl Monitor {
    /// Whether the run was asked to end.
    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// The element-steps of streams that have been handed to a device so far.
    pub fn streamed(&self) -> u64 {
        self.streamed.load(Ordering::Relaxed)
    }

    pub(super) fn count(&self, case: &Case) {
        self.streamed
            .fetch_add(case.size() * (case.steps.end - case.steps.start), Ordering::Relaxed);
    }
}

/// A fault and where it goes, spelled `FAULT` or `FAULT@INDEX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Injection {
    /// The fault.
    pub fault: Fault,
    /// The index of the one adapter that gets it, unless all do.
    pub adapter: Option<usize>,
}

impl FromStr for Injection {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (fault, index) = text.split_once('@').map_or((text, None), |(f, i)| (f, Some(i)));
        let refusal = |_| Error::Input("after `@`, give an index from `unspiral devices`".into());
        Ok(Self {
            fault: fault.parse()?,
            adapter: index.map(str::parse).transpose().map_err(refusal)?,
        })
    }
}

impl fmt::Display for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.fault)?;
        self.adapter.map_or(Ok(()), |index| write!(f, "@{index}"))
    }
}
