//! Recovering the rule and its keys from a trace.
//!
//! Every rule is fitted with its options off. The best fits then gain one option or variant at a
//! time, until one passes the same replay as a check.

use super::declared::Declared;
use super::fit::{Sample, starts};
use super::model::Model;
use super::record::Trace;
use super::replay::{Until, replay};
use super::variants::{Stage, VARIANTS};
use crate::error::Result;
use crate::program::{Domain, Key, Method};
use crate::rules::{METHODS, Spec};
use rayon::prelude::*;
use serde::Serialize;
use std::collections::HashSet;

/// The most options and variants that a rule gains, and the fits that gain one at each stage.
const DEPTH: usize = 5;
const BREADTH: usize = 4;
/// Steps that the search looks at, and that the keys are refined on if those were too few.
const STEPS: [usize; 2] = [48, 1024];
/// A mean residual above this is not rounding, and one above the second is not even 16-bit state.
const CLOSE: [f64; 2] = [3e-4, 0.2];

/// What a trace was found to be. It serialises to the JSON of `unspiral identify`.
#[derive(Clone, Debug, Serialize)]
pub struct Identity {
    /// An optimizer whose check the trace passes, if there is one.
    #[serde(serialize_with = "spelled")]
    pub optimizer: Option<Declared>,
    /// That optimizer's first variant, if it has one.
    pub diagnosis: Option<&'static str>,
    /// The result in words.
    pub explanation: String,
}

pub(super) fn spelled<S: serde::Serializer>(
    declared: &Option<Declared>,
    out: S,
) -> Result<S::Ok, S::Error> {
    declared.as_ref().map(Declared::to_string).serialize(out)
}

/// Finds the simplest optimizer whose [`check`](super::check) the trace passes, with round numbers
/// where they fit.
///
/// # Errors
/// [`Error::File`](crate::Error::File) if the trace's file can no longer be read.
pub fn identify(trace: &Trace) -> Result<Identity> {
    let mut search =
        Search { trace, sample: Sample::new(trace.sample(STEPS[0], None)?)?, too_coarse: None };
    let found = search.run()?;
    let explanation = match (&found, search.too_coarse) {
        (Some(found), _) => {
            let variants = found
                .variants
                .iter()
                .map(|variant| format!(" `{}` means that {}.", variant.name, variant.meaning));
            let schedule =
                if trace.has_schedule() { " The trace's schedule overrides that lr." } else { "" };
            format!(
                "The trace passes the check of `{found}`.{schedule}{}",
                variants.collect::<String>()
            )
        }
        (None, Some(guess)) => format!(
            "The trace agrees with `{guess}`, but is too coarse to pass any check. Record the gradients of `unspiral probe`."
        ),
        (None, None) => format!(
            "Nothing fits: no known rule passes, with any keys that were found. {}",
            super::diagnosis::OTHER_CAUSES
        ),
    };
    let diagnosis =
        found.as_ref().and_then(|found| found.variants.first()).map(|variant| variant.name);
    Ok(Identity { optimizer: found, diagnosis, explanation })
}

struct Search<'a> {
    trace: &'a Trace,
    sample: Sample,
    /// The first optimizer that had no violation, but that the trace could not pin down.
    too_coarse: Option<Declared>,
}

/// An optimizer with the keys that were fitted for it.
#[derive(Clone)]
struct Candidate {
    declared: Declared,
    free: Vec<Key>,
    model: Model,
    residual: f64,
}

impl Candidate {
    /// Tells candidates apart whatever their fitted values.
    fn signature(&self) -> String {
        let keys = self.declared.spec.method().keys.iter();
        let on = keys.filter(|key| {
            self.free.iter().any(|own| own.name == key.name) || self.model.has(key.name)
        });
        let names =
            on.map(|key| key.name).chain(self.declared.variants.iter().map(|variant| variant.name));
        names.fold(self.declared.spec.method().label(), |all, name| all + "," + name)
    }
}

impl Search<'_> {
    fn run(&mut self) -> Result<Option<Declared>> {
        // Where two rules are the same optimizer, the one with real keys and less state is named.
        let mut plain: Vec<_> =
            METHODS.iter().filter(|method| method.when.is_none_or(|(_, on)| !on)).collect();
        plain.sort_by_key(|method| {
            (method.keys.iter().any(|key| key.domain.is_complex()), method.state.len())
        });
        let mut level: Vec<_> =
            plain.into_par_iter().filter_map(|method| self.first_fit(method)).collect();
        let mut seen = HashSet::new();
        for depth in 0..=DEPTH {
            level.sort_by_key(|candidate| candidate.declared.variants.len());
            for candidate in &level {
                if let Some(found) = self.settle(candidate)? {
                    return Ok(Some(found));
                }
            }
            if self.too_coarse.is_some() {
                break;
            }
            let mut residuals: Vec<_> = level.iter().map(|candidate| candidate.residual).collect();
            residuals.sort_by(f64::total_cmp);
            let cut = residuals.get(BREADTH - 1).copied().unwrap_or(1.0);
            let mut next = Vec::new();
            for parent in &level {
                let is_promising = parent.residual <= cut;
                if let Some(found) = if is_promising { self.with_storage(parent)? } else { None } {
                    return Ok(Some(found));
                }
                // Each plain rule gets its options, however badly it fits without them.
                let options = extensions(parent, is_promising)
                    .into_iter()
                    .filter(|_| depth < DEPTH && (is_promising || depth == 0));
                let options = options
                    .filter(|own| own.first().is_some_and(|first| seen.insert(first.signature())));
                next.extend(options.map(|starts| (starts, parent.residual)));
            }
            // An option that did not help is not worth building on.
            let helped = |(starts, before): (_, f64)| {
                self.best_of(starts).filter(|fit| fit.residual < 0.95 * before)
            };
            level = next.into_par_iter().filter_map(helped).collect();
        }
        Ok(None)
    }

    fn first_fit(&self, method: &'static Method) -> Option<Candidate> {
        let is_free = |key: &Key| {
            key.default != Some(0.0) && !(key.name == "lr" && self.trace.has_schedule())
        };
        let free: Vec<_> = method.keys.iter().copied().filter(is_free).collect();
        let start = |attempt: usize, climbs: bool| {
            // Each start of the momentum is tried with two of the other keys.
            let own = |key: &Key| {
                let is_momentum = key.default.is_none() || key.domain == Domain::MeanDecay;
                let nth = if is_momentum { attempt } else { attempt / 3 };
                starts(key.domain).into_iter().cycle().nth(nth).unwrap_or_default()
            };
            let value = |key: &Key| {
                key.default
                    .filter(|&default| default == 0.0 || attempt == 0)
                    .map_or(own(key), Into::into)
            };
            let mut declared = Declared::from(Spec::from_fn(method, value).ok()?);
            if climbs {
                declared =
                    declared.and(VARIANTS.iter().find(|variant| variant.name == "maximize")?)?;
            }
            let model = declared.models().into_iter().next()?;
            let model = if self.trace.has_schedule() { model } else { self.sample.rescale(model) };
            Some(Candidate { declared, free: free.clone(), model, residual: 1.0 })
        };
        self.best_of((0..6).filter_map(|attempt| start(attempt, self.sample.climbs())).collect())
    }

    fn best_of(&self, starts: Vec<Candidate>) -> Option<Candidate> {
        let mut best: Option<Candidate> = None;
        for start in starts {
            let (model, residual) = self.sample.fit(start.model, &start.free);
            if best.as_ref().is_none_or(|best| residual < best.residual) {
                let declared = Declared { spec: model.spec.clone(), ..start.declared };
                best = Some(Candidate { declared, model, residual, free: start.free });
            }
            if residual < 1e-5 {
                break;
            }
        }
        best
    }

    /// The candidate with round keys, if the whole trace passes its check.
    fn settle(&mut self, candidate: &Candidate) -> Result<Option<Declared>> {
        if candidate.residual > CLOSE[0] {
            return Ok(None);
        }
        // The step size goes last, as it can make up for a little of any other key.
        let free: Vec<_> = candidate.free.iter().rev().copied().collect();
        let Some(rounded) = self.sample.round(upper_half(&candidate.model), &free) else {
            return Ok(None);
        };
        if let Some(found) = self.confirm(candidate, &rounded)? {
            return Ok(Some(found));
        }
        if self.too_coarse.is_some()
            || self.trace.steps <= STEPS[0] && self.trace.elements() == self.sample.trace.elements()
        {
            return Ok(None);
        }
        let failure = replay(self.trace, &rounded, Until::Violation)?.first;
        let longer = Sample::new(self.trace.sample(STEPS[1], failure.map(|update| update.index))?)?;
        let (model, residual) = longer.fit(candidate.model.clone(), &free);
        let rounded = Some(model)
            .filter(|_| residual <= CLOSE[0])
            .and_then(|model| longer.round(upper_half(&model), &free));
        rounded.map_or(Ok(None), |rounded| self.confirm(candidate, &rounded))
    }

    /// The variants that a fit cannot see, since they only round or skip.
    fn with_storage(&mut self, candidate: &Candidate) -> Result<Option<Declared>> {
        let names = ["low-precision-state", "tail-skipped", "previous-point"];
        for variant in VARIANTS
            .iter()
            .filter(|variant| names.contains(&variant.name) && candidate.residual < CLOSE[1])
        {
            let Some(declared) = candidate.declared.and(variant) else { continue };
            let forms = (variant.forms)(&upper_half(&candidate.model), 0).unwrap_or_default();
            if let Some(rounded) = forms
                .par_iter()
                .find_map_first(|form| self.sample.round_together(form, &candidate.free))
                && let Some(found) =
                    self.confirm(&Candidate { declared, ..candidate.clone() }, &rounded)?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn confirm(&mut self, candidate: &Candidate, model: &Model) -> Result<Option<Declared>> {
        let mut declared =
            Declared { spec: model.spec.clone(), variants: candidate.declared.variants.clone() };
        if let Some(step_size) = self.sample.largest_step_size() {
            // It is overridden, so a shorter spelling loses nothing.
            declared = declared
                .with("lr", format!("{step_size:.5e}").parse().unwrap_or(step_size).into())
                .unwrap_or(declared);
        }
        let tally = replay(self.trace, model, Until::Violation)?;
        if tally.is_clean() && !tally.passes() && !model.skips_elements {
            self.too_coarse.get_or_insert(declared.clone());
        }
        Ok(tally.passes().then_some(declared))
    }
}

/// Conjugating every key changes no update, so the momentum is given a positive phase.
fn upper_half(model: &Model) -> Model {
    let (spec, method) = (&model.spec, model.spec.method());
    let is_below = |key: &Key| {
        key.domain == Domain::ComplexMomentum
            && spec.get(key.name).is_some_and(|value| value.im < 0.0)
    };
    let mirrored = Spec::from_fn(method, |key| spec.get(key.name).unwrap_or_default().conj()).ok();
    Model {
        spec: mirrored.filter(|_| method.keys.iter().any(is_below)).unwrap_or(spec.clone()),
        ..model.clone()
    }
}

/// For each option, and if asked each variant, that the candidate lacks: the points to fit it from.
fn extensions(candidate: &Candidate, with_variants: bool) -> Vec<Vec<Candidate>> {
    let forms = |declared: Declared, free: &[Key]| -> Vec<Candidate> {
        let form = |model| Candidate {
            declared: declared.clone(),
            free: free.to_vec(),
            model,
            residual: 1.0,
        };
        declared.models().into_iter().map(form).collect()
    };
    // A key that has made up for what was missing may be far off, so it also starts afresh.
    let afresh = |declared: Declared| {
        let keys = candidate.free.iter().filter(|key| {
            matches!(key.domain, Domain::Epsilon | Domain::SquareDecay | Domain::MeanDecay)
        });
        keys.fold(declared, |declared, key| {
            declared.with(key.name, starts(key.domain)[0]).unwrap_or(declared)
        })
    };
    let both = |declared: Declared, free: &[Key]| {
        [forms(declared.clone(), free), forms(afresh(declared), free)].concat()
    };
    let (declared, keys) = (&candidate.declared, candidate.declared.spec.method().keys);
    let is_off = |key: &&Key| key.default == Some(0.0) && !candidate.model.has(key.name);
    let options = keys.iter().filter(is_off).map(|key| {
        let free: Vec<_> = candidate
            .free
            .iter()
            .chain([key].into_iter().filter(|key| key.domain != Domain::Flag))
            .copied()
            .collect();
        let values =
            starts(key.domain).into_iter().filter_map(|value| declared.with(key.name, value));
        values
            .enumerate()
            .flat_map(
                |(n, declared)| if n == 0 { both(declared, &free) } else { forms(declared, &free) },
            )
            .collect()
    });
    let variants = VARIANTS.iter().filter(|variant| {
        with_variants && variant.stage == Stage::Shape && declared.variants.len() < 3
    });
    options
        .chain(variants.filter_map(|variant| Some(both(declared.and(variant)?, &candidate.free))))
        .collect()
}
