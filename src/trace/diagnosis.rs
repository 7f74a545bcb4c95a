//! Naming what broke. An explanation must account for every update of the trace.

use super::declared::Declared;
use super::fit::{Sample, starts};
use super::model::Model;
use super::record::Trace;
use super::replay::{Until, replay};
use super::tally::{Tally, Update};
use super::variants::{Stage, VARIANTS, Variant};
use crate::error::Result;
use crate::program::{Domain, Key};
use crate::rules::format_complex;

/// An explanation must itself be pinned down by the trace: it would fail with a step size this far
/// off. Otherwise it may only have widened the allowance.
const RESOLUTION: f64 = 0.05;
/// The most steps that a key is fitted on.
const MOST_STEPS: usize = 2048;

pub(super) const OTHER_CAUSES: &str = "Possible causes: another rule; gradients that were clipped or scaled after they \
    were recorded; a trace that does not start from fresh state; 16-bit parameters; a step count shared between \
    tensors; updates that land on the wrong elements.";

/// One account of a trace.
pub(super) struct Explanation {
    /// A variant's name or a key.
    pub(super) name: &'static str,
    /// What the optimizer does.
    pub(super) meaning: String,
    pub(super) fix: String,
}

/// A failed check: the trace, the declared optimizer's closest form, and what its replay found.
pub(super) struct Case<'a> {
    pub(super) trace: &'a Trace,
    pub(super) declared: &'a Declared,
    pub(super) model: &'a Model,
    pub(super) tally: &'a Tally,
    pub(super) first: Update,
}

impl Case<'_> {
    /// Every explanation, the plainest first: a named variant, one key, and then the rarer variants.
    pub(super) fn explain(&self) -> Result<Vec<Explanation>> {
        let steps = (self.first.step as usize + 48).min(MOST_STEPS);
        let sample = Sample::new(self.trace.sample(steps, Some(self.first.index))?)?;
        let variants = |stages: [Stage; 2]| {
            VARIANTS.iter().filter(move |variant| stages.contains(&variant.stage))
        };
        let early = variants([Stage::Shape, Stage::Alias]).map(|variant| self.by_variant(variant));
        let keys = self.declared.spec.method().keys.iter().map(|key| self.by_key(key, &sample));
        let late = variants([Stage::Late, Stage::Event]).map(|variant| self.by_variant(variant));
        early.chain(keys).chain(late).filter_map(Result::transpose).take(3).collect()
    }

    /// The replay of `model`, if it accounts for the whole trace.
    fn accounts(&self, model: &Model) -> Result<Option<Tally>> {
        // Most candidates fail where the check did, which saves reading the rest.
        let mut near = self.trace.clone();
        (near.steps, near.columns) =
            (self.first.step as usize, self.trace.around(self.first.index, 32));
        if replay(&near, model, Until::Violation)?.first.is_some() {
            return Ok(None);
        }
        let tally = replay(self.trace, model, Until::Violation)?;
        let foresees_nan = !self.first.found.is_finite() && tally.unbounded == 0;
        let is_bounded = tally.unbounded
            <= self.tally.unbounded + (self.trace.steps * self.trace.elements()) as u64 / 100;
        Ok(Some(tally).filter(|tally| {
            tally.first.is_none() && is_bounded && (tally.resolution() < RESOLUTION || foresees_nan)
        }))
    }

    fn by_variant(&self, variant: &'static Variant) -> Result<Option<Explanation>> {
        let Some(declared) = self.declared.and(variant) else { return Ok(None) };
        for model in (variant.forms)(self.model, self.first.step).unwrap_or_default() {
            if model.skips_elements && self.tally.moving > 0 || self.accounts(&model)?.is_none() {
                continue;
            }
            let detail =
                match (model.loss, model.stored.iter().flatten().next(), self.tally.last_frozen) {
                    (Some(loss), ..) => format!(" (before step {})", loss.step),
                    (_, Some(format), _) if variant.name == "low-precision-state" => {
                        format!(" ({})", format.name)
                    }
                    (_, _, Some(last)) if model.skips_elements => {
                        format!(" ({} of them, up to index {last})", self.tally.frozen)
                    }
                    _ => String::new(),
                };
            let is_convention = variant.is_declarable() && !model.skips_elements;
            let declare = if is_convention {
                format!(". If it is intended, declare `{declared}`")
            } else {
                String::new()
            };
            let (meaning, fix) =
                (format!("{}{detail}", variant.meaning), format!("{}{declare}", variant.fix));
            return Ok(Some(Explanation { name: variant.name, meaning, fix }));
        }
        Ok(None)
    }

    fn by_key(&self, key: &Key, sample: &Sample) -> Result<Option<Explanation>> {
        let Some(stated) = sample.get(self.model, key.name) else { return Ok(None) };
        let candidates: Vec<Model> = if key.domain == Domain::Flag {
            self.declared
                .with(key.name, 1.0 - stated)
                .map(|declared| declared.models())
                .unwrap_or_default()
        } else {
            let fit = |value| {
                let mut model = self.model.clone();
                sample.set(&mut model, key.name, value);
                sample.fit(
                    if key.name == "lr" { sample.rescale(model) } else { model },
                    [],
                    &[*key],
                )
            };
            let best = std::iter::once(stated)
                .chain(starts(key.domain))
                .map(fit)
                .min_by(|a, b| a.1.total_cmp(&b.1));
            best.map(|(model, _)| sample.roundings(model, key)).unwrap_or_default()
        };
        for model in candidates {
            let Some(found) = sample.get(&model, key.name).filter(|&found| found != stated) else {
                continue;
            };
            if !self.moves_the_prediction(&model)? || self.accounts(&model)?.is_none() {
                continue;
            }
            // A conjugate momentum is the same optimizer, so the one nearer the declared is named.
            let is_mirrored = key.domain == Domain::ComplexMomentum
                && found.im * stated.im < 0.0
                && !self.has_complex_step();
            let found = if is_mirrored { found.conj() } else { found };
            let spell = |value: num_complex::Complex64| match key.domain {
                Domain::Flag => (value.re == 1.0).to_string(),
                _ => format_complex(value),
            };
            let (name, was, is) = (key.name, spell(stated), spell(found));
            let (meaning, fix) = match self.declared.with(name, found) {
                Some(other) if name != "lr" || !self.trace.has_schedule() => (
                    format!("it runs with {name} = {is}, not {was}"),
                    format!("pass {name} = {was} to it. If {is} is intended, declare `{other}`"),
                ),
                _ => (
                    format!("its step size is {is} times the trace's schedule"),
                    "record the step size that it uses".into(),
                ),
            };
            return Ok(Some(Explanation { name, meaning, fix }));
        }
        Ok(None)
    }

    fn has_complex_step(&self) -> bool {
        self.declared.spec.get("lr").is_some_and(|lr| lr.im != 0.0)
    }

    /// Whether `model` comes nearer to the worst violation, and does not merely allow more there.
    fn moves_the_prediction(&self, model: &Model) -> Result<bool> {
        let (share, worst) = self.tally.worst;
        if share <= 1.0 {
            return Ok(true);
        }
        let mut alone = self.trace.clone();
        (alone.steps, alone.columns) = (worst.step as usize, worst.index..worst.index + 1);
        let last = replay(&alone, model, Until::End)?.last;
        Ok((last.found - last.expected).abs() < (worst.found - worst.expected).abs() / 2.0
            || last.radius <= 2.0 * worst.radius)
    }
}
