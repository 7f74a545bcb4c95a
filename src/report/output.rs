//! The folder that holds a batch of training runs.

use super::grid::{grid_png, grid_text};
use super::pictures::spectrum_picture;
use super::plot::{ring_png, ring_text};
use super::spectrum::spectrum_file;
use super::training::metrics_csv;
use crate::error::{Cause, Error, Result};
use crate::formats::{to_npy, write_atomically};
use crate::gan::{Checkpoint, GameSpectrum, Metrics, SAMPLES, Schedule, Trainer};
use std::path::{Path, PathBuf};

const CHECKPOINT: &str = "checkpoint.safetensors";
const SPECTRUM: [&str; 2] = ["spectrum.npz", "spectrum.png"];
/// The folder of pictures from along the way.
const PROGRESS: &str = "progress";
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
        let names = VIEWS.map(|(name, _)| name).into_iter().chain([CHECKPOINT]).chain(SPECTRUM);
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

    /// Whether `folder` holds a checkpoint, sound or not.
    pub fn has_checkpoint(folder: &Path) -> bool {
        folder.join(CHECKPOINT).exists()
    }

    /// Removes the files of an earlier run, apart from its checkpoint, which a save replaces.
    ///
    /// # Errors
    /// [`Error::File`] if one cannot be removed.
    pub fn clear(&self) -> Result<()> {
        let is_own = |name: &str| {
            let step = name.strip_prefix("step-").and_then(|rest| rest.strip_suffix(".png"));
            step.is_some_and(|step| step.parse::<u32>().is_ok())
        };
        let entries = self.0.join(PROGRESS).read_dir().into_iter().flatten().flatten();
        let pictures = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_own));
        let views =
            VIEWS.map(|(name, _)| name).into_iter().chain(SPECTRUM).map(|name| self.0.join(name));
        let mut paths =
            pictures.map(|entry| entry.path()).chain(views).filter(|path| path.is_file());
        paths.try_for_each(|path| {
            std::fs::remove_file(&path).map_err(|cause| Error::file(&path, cause, "remove it"))
        })
    }

    /// Writes the checkpoint, and then the samples, metrics and picture of the latest evaluation
    /// if there has been one. Each file is replaced atomically. `unfinished` says where the runs
    /// are headed, unless they have arrived.
    ///
    /// # Errors
    /// [`Error::File`] if one cannot be written.
    pub fn save(&self, trainer: &mut Trainer, unfinished: Option<Schedule>) -> Result<()> {
        let mut checkpoint = trainer.checkpoint()?;
        checkpoint.unfinished = unfinished;
        checkpoint.save(&self.0.join(CHECKPOINT))?;
        let mut views = VIEWS.into_iter().filter(|_| !trainer.samples().is_empty());
        views.try_for_each(|(name, render)| write(&self.0.join(name), trainer, render))
    }

    /// Writes `spectrum.npz` and `spectrum.png`, each atomically.
    ///
    /// # Errors
    /// [`Error::File`] if one cannot be written.
    pub fn keep_spectrum(&self, spectrum: &GameSpectrum) -> Result<()> {
        let [file, picture] = SPECTRUM.map(|name| self.0.join(name));
        let bytes = spectrum_file(spectrum)
            .map_err(|cause| Error::file(&file, cause, "please report this"))?;
        write_atomically(&file, &bytes)?;
        spectrum_picture(spectrum).save(&picture)
    }

    /// Keeps the picture of the latest evaluation under its step's number, if there has been one.
    ///
    /// # Errors
    /// [`Error::File`] if it cannot be written.
    pub fn keep_picture(&self, trainer: &Trainer) -> Result<()> {
        let latest = trainer.latest().first().filter(|_| !trainer.samples().is_empty());
        let (Some(run), folder) = (latest, self.0.join(PROGRESS)) else { return Ok(()) };
        std::fs::create_dir_all(&folder)
            .map_err(|cause| Error::file(&folder, cause, "move what has that name"))?;
        write(&folder.join(format!("step-{:06}.png", run.step)), trainer, samples_png)
    }
}

fn write(path: &Path, trainer: &Trainer, render: Render) -> Result<()> {
    let bytes = render(trainer).map_err(|cause| Error::file(path, cause, "please report this"))?;
    write_atomically(path, &bytes)
}

/// A picture of the latest evaluation's samples: a grid of images, or points on the ring with the
/// course of training.
///
/// # Errors
/// If the picture cannot be encoded.
pub fn samples_png(trainer: &Trainer) -> Result<Vec<u8>, Cause> {
    match trainer.config().data.summary() {
        Some(images) => grid_png(images.shape, trainer.samples()),
        None => ring_png(trainer),
    }
}

/// The latest evaluation's samples as text, from the first run that has not diverged.
pub fn samples_text(trainer: &Trainer) -> Option<String> {
    let data = &trainer.config().data;
    let mut runs =
        trainer.latest().iter().zip(trainer.samples().chunks(SAMPLES * data.shape().size()));
    let (Metrics { seed, .. }, samples) = runs.find(|(run, _)| !run.diverged)?;
    let (remark, picture) = match data.summary() {
        Some(images) => ("", grid_text(images.shape, samples)),
        None => (", with each mode in brackets", ring_text(samples.as_chunks().0)),
    };
    Some(format!("Samples of seed {seed}{remark}:\n\n{picture}\n"))
}

fn samples_npy(trainer: &Trainer) -> Result<Vec<u8>, Cause> {
    let shape = [trainer.config().runs, SAMPLES].into_iter().chain(trainer.config().data.axes());
    Ok(to_npy(&Vec::from_iter(shape.map(|len| len as u64)), trainer.samples())?)
}
