//! Timings of our own side, each of work whose result has just been checked. `benches/peers` times
//! the same work in JAX, PyTorch and numpy.
//!
//! ```
//! use unspiral::bench::workloads;
//!
//! let work = workloads(&["complex-adam".into()], false, true)?;
//! assert!(work[0].measure(None)?.rate > 0.0);
//! assert!(workloads(&["complex-adan".into()], false, true).is_err());
//! # Ok::<(), unspiral::Error>(())
//! ```

mod games;
mod optimizers;
mod training;

use crate::error::{Error, Result, suggest};
use crate::gpu::Gpu;
use crate::random::mix;
use serde::Serialize;
use std::time::Instant;

/// A rate, and a result that a peer's can be compared with.
type Timed = (f64, Option<f64>);

#[derive(Clone, Copy)]
enum Body {
    Host(fn(usize) -> Result<Timed>),
    Adapter(fn(usize, &Gpu) -> Result<Timed>),
    Either(fn(usize, Option<&Gpu>) -> Result<Timed>),
}

/// A name, what is counted, the sizes on the CPU and on an adapter, and the size of a quick run.
type Row = (&'static str, &'static str, Body, [&'static [usize]; 2], usize);

const LENGTHS: &[usize] = &[10_000, 1_000_000, 16_000_000];

const TABLE: [Row; 12] = [
    (
        "complex-adam",
        "elements",
        Body::Either(optimizers::complex_adam),
        [LENGTHS, &[1 << 28]],
        10_000,
    ),
    ("adam", "elements", Body::Either(optimizers::adam), [LENGTHS, &[1 << 28]], 10_000),
    ("copy", "bytes", Body::Adapter(optimizers::copy), [&[], &[1 << 28]], 10_000),
    ("bound", "elements", Body::Host(optimizers::bound), [&[1_000_000], &[]], 10_000),
    (
        "verification",
        "element-steps",
        Body::Adapter(optimizers::verification),
        [&[], &[1 << 28]],
        10_000,
    ),
    ("eigenvalues", "matrices", Body::Host(games::all_eigenvalues), [&[8, 64, 500], &[]], 8),
    ("analyze", "games", Body::Host(games::analysis), [&[2000], &[]], 20),
    ("tune", "games", Body::Host(games::tuning), [&[200], &[]], 4),
    ("map", "points", Body::Host(games::mapping), [&[4000], &[]], 100),
    ("ring", "steps of a run", Body::Either(training::ring), [&[1, 16], &[1024]], 2),
    ("dcgan", "steps", Body::Either(training::dcgan), [&[32], &[32]], 2),
    ("biggan", "steps", Body::Either(training::biggan), [&[16], &[256]], 2),
];

/// One piece of work at one size.
#[derive(Clone, Copy)]
pub struct Workload {
    /// Its name.
    pub work: &'static str,
    /// Its elements, a matrix's or a map's side, its runs, or its networks' width.
    pub size: usize,
    unit: &'static str,
    body: Body,
}

/// How fast a workload ran.
#[derive(Clone, Debug, Serialize)]
pub struct Measurement {
    /// See [`Workload::work`].
    pub work: &'static str,
    /// See [`Workload::size`].
    pub size: usize,
    /// What is counted.
    pub unit: &'static str,
    /// How many a second: the median of up to five timings, after one to warm up.
    pub rate: f64,
    /// The spectral radius that the work found, if it finds one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<f64>,
}

/// The workloads for the CPU or for an adapter that `only` names, or all of them if it is empty.
/// With `is_quick` each has one small size, which shows only that it runs.
///
/// # Errors
/// [`Error::Input`] for a name that is not among them.
pub fn workloads(only: &[String], on_adapter: bool, is_quick: bool) -> Result<Vec<Workload>> {
    let mut all = Vec::new();
    for (work, unit, body, sizes, quick) in TABLE {
        let sizes =
            sizes[usize::from(on_adapter)].iter().take(if is_quick { 1 } else { usize::MAX });
        all.extend(sizes.map(|&size| Workload {
            work,
            size: if is_quick { quick } else { size },
            unit,
            body,
        }));
    }
    let mut names: Vec<_> = all.iter().map(|own| own.work).collect();
    names.dedup();
    if let Some(name) = only.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(Error::Input(format!(
            "this device has no work `{name}`; {}",
            suggest(name, &names)
        )));
    }
    all.retain(|own| only.is_empty() || only.iter().any(|name| name == own.work));
    Ok(all)
}

impl Workload {
    /// Checks the work and times it, on `gpu` or else on the CPU.
    ///
    /// # Errors
    /// [`Error::Rejected`] if its result is wrong, and those of the work itself.
    pub fn measure(&self, gpu: Option<&Gpu>) -> Result<Measurement> {
        let Self { work, size, unit, body } = *self;
        let (rate, result) = match (body, gpu) {
            (Body::Host(body), _) => body(size),
            (Body::Either(body), _) => body(size, gpu),
            (Body::Adapter(body), Some(gpu)) => body(size, gpu),
            (Body::Adapter(_), None) => Err(Error::NoDevice(format!("`{work}` needs an adapter"))),
        }?;
        Ok(Measurement { work, size, unit, rate, result })
    }
}

/// How many calls of `work` a second. Each timing repeats it for a fifth of a second or more, and
/// no further one starts after five seconds.
fn calls_a_second(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    work()?;
    let (begun, mut rates) = (Instant::now(), Vec::new());
    while rates.len() < 5 && begun.elapsed().as_secs() < 5 {
        let (started, mut calls) = (Instant::now(), 0.0);
        while started.elapsed().as_millis() < 200 {
            work()?;
            calls += 1.0;
        }
        rates.push(calls / started.elapsed().as_secs_f64());
    }
    rates.sort_by(f64::total_cmp);
    Ok(rates[rates.len() / 2])
}

/// Values from -1 to 1, which the peers draw alike.
fn noise(count: usize) -> impl Iterator<Item = f64> {
    (0..count as u64).map(|index| (mix(0, index) >> 11) as f64 / (1_u64 << 52) as f64 - 1.0)
}
