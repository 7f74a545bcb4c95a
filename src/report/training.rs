//! The report of a batch of training runs.

use super::scores;
use crate::error::Cause;
use crate::gan::scores::{Baseline, InceptionBaseline, InceptionScorer, Scorer, Scores};
use crate::gan::{Metrics, Summary, Trainer};
use crate::gpu::Device;
use serde::Serialize;

/// A batch at its latest evaluation. It serialises to the JSON of `unspiral train`.
#[derive(Clone, Debug, Serialize)]
pub struct Training {
    device: Device,
    data: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    images: Option<Summary>,
    model: String,
    width: usize,
    batch: usize,
    /// The discriminator's and the generator's.
    parameters: [usize; 2],
    discriminator: String,
    generator: String,
    order: String,
    loss: String,
    steps: u32,
    #[serde(flatten)]
    ring: Option<RingMeans>,
    #[serde(skip_serializing_if = "Option::is_none")]
    classifier: Option<Baseline>,
    #[serde(skip_serializing_if = "Option::is_none")]
    inception: Option<InceptionBaseline>,
    /// One row for each run, diverged or not.
    pub runs: Vec<Metrics>,
}

#[derive(Clone, Copy, Debug, Serialize)]
struct RingMeans {
    mean_modes: f64,
    /// `None` for a single run.
    modes_standard_error: Option<f64>,
    mean_good: f64,
}

impl Training {
    /// The state of `trainer` at its latest evaluation.
    pub fn new(trainer: &Trainer) -> Self {
        let (config, runs) = (trainer.config(), trainer.latest());
        let images = config.data.summary();
        Self {
            device: trainer.device().clone(),
            data: config.data.to_string(),
            images,
            model: config.model.to_string(),
            width: config.width,
            batch: config.batch,
            parameters: trainer.plan().networks.each_ref().map(|network| network.params.size()),
            discriminator: config.discriminator.to_string(),
            generator: config.generator.to_string(),
            order: config.order.to_string(),
            loss: config.loss.to_string(),
            steps: trainer.step(),
            ring: images.is_none().then(|| RingMeans::of(runs)),
            classifier: None,
            inception: None,
            runs: runs.to_vec(),
        }
    }

    /// With what the runs' scores are read against, if a `scorer` gave them any.
    #[must_use]
    pub fn scored_by(self, scorer: Option<&Scorer>) -> Self {
        Self { classifier: scorer.map(|scorer| scorer.baseline().clone()), ..self }
    }

    /// The same for Inception's scores.
    #[must_use]
    pub fn with_inception(self, scorer: Option<&InceptionScorer>) -> Self {
        Self { inception: scorer.and_then(InceptionScorer::baseline).cloned(), ..self }
    }

    /// The settings, a table of the runs, and their means.
    pub fn text(&self) -> String {
        let Self { device, data, model, width, batch, parameters: [first, second], .. } = self;
        let Self { discriminator, generator, order, loss, steps, .. } = self;
        let columns = self.ring.map_or("D's loss  G's loss", |_| "modes  good");
        let mut lines = vec![
            format!("device         {device}"),
            format!("data           {data}"),
            format!("model          {model} of width {width}, {first} + {second} parameters"),
            format!("discriminator  {discriminator}"),
            format!("generator      {generator}"),
            format!("play           {order}, {loss} loss, {steps} steps, batch {batch}\n"),
            format!(
                "{:>8}  {columns}{}",
                "seed",
                self.classifier.as_ref().map_or("", scores::headings)
            ),
        ];
        lines.extend(
            self.runs
                .iter()
                .map(|run| format!("{:>8}  {}", run.seed, row(run, self.classifier.is_some()))),
        );
        if let Some(baseline) = &self.classifier {
            lines.push(format!("{:>8}  {:18}{}", "real", "", scores::cells(&baseline.floor)));
            lines.extend(scores::remarks(baseline, &self.runs));
        }
        lines.extend(self.inception.iter().flat_map(|own| scores::inception(own, &self.runs)));
        if let Some(RingMeans { mean_modes, modes_standard_error: Some(error), mean_good }) =
            self.ring
        {
            let (runs, good) = (self.runs.len(), 100.0 * mean_good);
            let mut line = format!(
                "\n{mean_modes:.2} modes (standard error {error:.2}) and {good:.0}% good over {runs} runs"
            );
            match self.runs.iter().filter(|run| run.diverged).count() {
                0 => {}
                diverged => line += &format!(", of which {diverged} diverged and count as 0"),
            }
            lines.push(line);
        }
        lines.join("\n")
    }
}

fn row(run: &Metrics, is_scored: bool) -> String {
    let [first, second] =
        [run.discriminator_loss, run.generator_loss].map(|x| x.unwrap_or(f64::NAN));
    match (run.diverged_step, run.modes) {
        (Some(step), _) => format!("diverged at step {step}"),
        (None, Some(modes)) => format!("{modes:>5}  {:>3.0}%", 100.0 * good(run)),
        (None, None) => {
            let scores =
                run.scores.as_ref().filter(|_| is_scored).map(scores::cells).unwrap_or_default();
            format!("{first:>8.3}  {second:>8.3}{scores}")
        }
    }
}

/// A row for each run at each evaluation. Scores have the columns that some row fills.
pub(super) fn metrics_csv(trainer: &Trainer) -> Result<Vec<u8>, Cause> {
    let (history, is_ring) = (trainer.history(), trainer.config().data.summary().is_none());
    let scores = |run: &Metrics| run.scores.as_ref().map(Scores::row).unwrap_or_default();
    let mut filled = std::collections::BTreeSet::new();
    for row in history.iter().map(scores) {
        filled.extend((0..row.len()).filter(|&i| row[i].is_some()));
    }
    let names = filled.iter().map(|&i| match i.checked_sub(Scores::COLUMNS.len()) {
        None => Scores::COLUMNS[i].to_owned(),
        Some(class) => format!("class_{class}"),
    });
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
    writer.serialize((
        ["seed", "step"],
        Vec::from_iter(is_ring.then_some(["modes", "good"])),
        ["discriminator_loss", "generator_loss", "diverged", "diverged_step"],
        Vec::from_iter(names),
    ))?;
    for run in history {
        let row = scores(run);
        let cells = filled.iter().map(|&i| row.get(i).copied().flatten().map(|x| x.to_string()));
        writer.serialize((
            (run.seed, run.step),
            Vec::from_iter(is_ring.then_some((run.modes, run.good))),
            (run.discriminator_loss, run.generator_loss, run.diverged, run.diverged_step),
            Vec::from_iter(cells),
        ))?;
    }
    Ok(writer.into_inner()?)
}

impl RingMeans {
    fn of(runs: &[Metrics]) -> Self {
        let mean_modes = mean(runs, modes);
        let variance = mean(runs, |run| (modes(run) - mean_modes).powi(2));
        let error = (runs.len() > 1).then(|| (variance / (runs.len() - 1) as f64).sqrt());
        Self { mean_modes, modes_standard_error: error, mean_good: mean(runs, good) }
    }
}

pub(super) fn modes(run: &Metrics) -> f64 {
    run.modes.unwrap_or(0) as f64
}

pub(super) fn good(run: &Metrics) -> f64 {
    run.good.unwrap_or(0.0)
}

pub(super) fn mean(runs: &[Metrics], value: impl Fn(&Metrics) -> f64) -> f64 {
    runs.iter().map(value).sum::<f64>() / runs.len() as f64
}
