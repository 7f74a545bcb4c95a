//! The report of a batch of training runs, and the folder that holds it.

use super::samples_png;
use crate::error::{Cause, Error, Result};
use crate::formats::{to_npy, write_atomically};
use crate::gan::{Checkpoint, Metrics, Trainer, ring};
use crate::gpu::Device;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// A batch at its latest evaluation. It serialises to the JSON of `unspiral train`.
#[derive(Clone, Debug, Serialize)]
pub struct Training {
    device: Device,
    discriminator: String,
    generator: String,
    order: String,
    loss: String,
    steps: u32,
    mean_modes: f64,
    /// `None` for a single run.
    modes_standard_error: Option<f64>,
    mean_good: f64,
    /// One row for each run, diverged or not.
    pub runs: Vec<Metrics>,
}

impl Training {
    /// The state of `trainer` at its latest evaluation.
    pub fn new(trainer: &Trainer) -> Self {
        let (config, history) = (trainer.config(), trainer.history());
        let runs = &history[history.len().saturating_sub(config.runs)..];
        let (mean_modes, modes_standard_error) = mean_modes(runs);
        Self {
            device: trainer.device().clone(),
            discriminator: config.discriminator.to_string(),
            generator: config.generator.to_string(),
            order: config.order.to_string(),
            loss: config.loss.to_string(),
            steps: trainer.step(),
            mean_modes,
            modes_standard_error,
            mean_good: mean(runs, |run| run.good),
            runs: runs.to_vec(),
        }
    }

    /// The settings, a table of the runs, and their means.
    pub fn text(&self) -> String {
        let Self { device, discriminator, generator, order, loss, steps, mean_modes, .. } = self;
        let mut lines = vec![
            format!("device         {device}"),
            format!("discriminator  {discriminator}"),
            format!("generator      {generator}"),
            format!("play           {order}, {loss} loss, {steps} steps\n"),
            format!("{:>8}  modes  good", "seed"),
        ];
        lines.extend(self.runs.iter().map(|run| match run.diverged_step {
            Some(step) => format!("{:>8}  diverged at step {step}", run.seed),
            None => format!("{:>8}  {:>5}  {:>3.0}%", run.seed, run.modes, 100.0 * run.good),
        }));
        if let Some(error) = self.modes_standard_error {
            let (runs, good) = (self.runs.len(), 100.0 * self.mean_good);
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

pub(super) fn mean(runs: &[Metrics], value: impl Fn(&Metrics) -> f64) -> f64 {
    runs.iter().map(value).sum::<f64>() / runs.len() as f64
}

fn mean_modes(runs: &[Metrics]) -> (f64, Option<f64>) {
    let centre = mean(runs, |run| run.modes as f64);
    let variance = mean(runs, |run| (run.modes as f64 - centre).powi(2));
    (centre, (runs.len() > 1).then(|| (variance / (runs.len() - 1) as f64).sqrt()))
}

const CHECKPOINT: &str = "checkpoint.safetensors";
type Render = fn(&Trainer) -> Result<Vec<u8>, Cause>;
const VIEWS: [(&str, Render); 3] =
    [("samples.npy", samples_npy), ("metrics.csv", metrics_csv), ("samples.png", samples_png)];

/// The folder that a batch is saved in.
#[derive(Clone, Debug)]
pub struct Output(PathBuf);

impl Output {
    /// Makes sure that `folder` exists and can be written, before any work is done.
    ///
    /// # Errors
    /// [`Error::File`] if it cannot, or if it holds a run and `replace` is false.
    pub fn claim(folder: &Path, replace: bool) -> Result<Self> {
        let names = VIEWS.map(|(name, _)| name).into_iter().chain([CHECKPOINT]);
        let taken =
            names.map(|name| folder.join(name)).find(|path| path.symlink_metadata().is_ok());
        if let Some(path) = taken.filter(|_| !replace) {
            let advice =
                "choose another folder, continue it with --resume, or replace it with --overwrite";
            return Err(Error::file(&path, "a run is already here", advice));
        }
        let probe = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        probe.map_err(|cause| Error::file(folder, cause, "give a folder that you can write to"))?;
        Ok(Self(folder.to_owned()))
    }

    /// The checkpoint in `folder`.
    ///
    /// # Errors
    /// As [`Checkpoint::load`].
    pub fn checkpoint_in(folder: &Path) -> Result<Checkpoint> {
        Checkpoint::load(&folder.join(CHECKPOINT))
    }

    /// Writes the checkpoint, and then the samples, metrics and plot of the latest evaluation,
    /// which all follow from it. Each file is replaced atomically.
    ///
    /// # Errors
    /// [`Error::File`] if one cannot be written.
    pub fn save(&self, trainer: &mut Trainer) -> Result<()> {
        trainer.checkpoint()?.save(&self.0.join(CHECKPOINT))?;
        VIEWS.into_iter().try_for_each(|(name, render)| {
            let path = self.0.join(name);
            let bytes =
                render(trainer).map_err(|cause| Error::file(&path, cause, "please report this"))?;
            write_atomically(&path, &bytes)
        })
    }
}

fn samples_npy(trainer: &Trainer) -> Result<Vec<u8>, Cause> {
    let shape = [trainer.config().runs, ring::SAMPLES, 2].map(|len| len as u64);
    Ok(to_npy(&shape, trainer.samples().as_flattened())?)
}

fn metrics_csv(trainer: &Trainer) -> Result<Vec<u8>, Cause> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    trainer.history().iter().try_for_each(|row| writer.serialize(row))?;
    Ok(writer.into_inner()?)
}
