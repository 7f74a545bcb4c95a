//! A batch of runs as a safetensors file. `docs/training.md` describes the format.

use super::{Config, Metrics, Plan, Trainer};
use crate::error::{Cause, Error, Result};
use crate::formats::write_atomically;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The version of the format.
const VERSION: u32 = 1;
/// The one metadata key. Several would be written in no fixed order.
const KEY: &str = "unspiral";
/// The columns of the `metrics` tensor: step, modes, good and the two losses.
const COLUMNS: usize = 5;

/// The whole state of a [`Trainer`].
#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub(super) config: Config,
    pub(super) step: u32,
    /// The discriminator's parameters and state, and then the generator's.
    pub(super) tensors: Vec<Vec<f32>>,
    pub(super) diverged: Vec<Option<u32>>,
    pub(super) history: Vec<Metrics>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    data: String,
    discriminator: String,
    generator: String,
    order: String,
    loss: String,
    seed: u64,
    step: u32,
    diverged_step: Vec<Option<u32>>,
}

impl Checkpoint {
    /// The settings of the runs.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The number of steps that they had taken.
    pub fn step(&self) -> u32 {
        self.step
    }

    /// Writes the file, atomically.
    ///
    /// # Errors
    /// [`Error::File`] if it cannot be written.
    pub fn save(&self, path: &Path) -> Result<()> {
        let bytes =
            self.encode().map_err(|cause| Error::file(path, cause, "please report this"))?;
        write_atomically(path, &bytes)
    }

    /// Reads the file.
    ///
    /// # Errors
    /// [`Error::File`] if it is missing, damaged, or from a later release.
    pub fn load(path: &Path) -> Result<Self> {
        let read = || Self::decode(&std::fs::read(path)?);
        read()
            .map_err(|cause| Error::file(path, cause, "give a checkpoint that `train --out` wrote"))
    }

    fn encode(&self) -> Result<Vec<u8>, Cause> {
        let Config { discriminator, generator, order, loss, seed, runs } = &self.config;
        let header = Header {
            version: VERSION,
            data: "ring".into(),
            discriminator: discriminator.to_string(),
            generator: generator.to_string(),
            order: order.to_string(),
            loss: loss.to_string(),
            seed: *seed,
            step: self.step,
            diverged_step: self.diverged.clone(),
        };
        let row = |row: &Metrics| {
            let [first, second] =
                [row.discriminator_loss, row.generator_loss].map(|loss| loss.unwrap_or(f64::NAN));
            [row.step.into(), row.modes as f64, row.good, first, second]
        };
        let metrics = self.history.iter().flat_map(row).flat_map(f64::to_le_bytes).collect();
        let shape = vec![self.history.len() / runs, *runs, COLUMNS];
        let mut parts: Vec<(_, _, _, Vec<u8>)> =
            vec![("metrics".to_owned(), Dtype::F64, shape, metrics)];
        for ((name, size), values) in tensors(&self.config)?.into_iter().zip(&self.tensors) {
            let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
            parts.push((name, Dtype::F32, vec![*runs, size], bytes));
        }
        let views = parts.iter().map(|(name, dtype, shape, bytes)| {
            TensorView::new(*dtype, shape.clone(), bytes).map(|view| (name, view))
        });
        let metadata = [(KEY.to_owned(), serde_json::to_string(&header)?)].into();
        Ok(safetensors::serialize(views.collect::<Result<Vec<_>, _>>()?, Some(metadata))?)
    }

    fn decode(bytes: &[u8]) -> Result<Self, Cause> {
        let (file, (_, metadata)) =
            (SafeTensors::deserialize(bytes)?, SafeTensors::read_metadata(bytes)?);
        let text = metadata.metadata().as_ref().and_then(|all| all.get(KEY));
        let header: serde_json::Value =
            serde_json::from_str(text.ok_or("it has no training settings")?)?;
        if header["version"] != VERSION {
            let found = &header["version"];
            return Err(format!("it has format {found}, and this release reads {VERSION}").into());
        }
        let header = Header::deserialize(header)?;
        if header.data != "ring" || header.step > Trainer::MOST_STEPS {
            return Err(format!("it claims {} steps on `{}`", header.step, header.data).into());
        }
        let config = Config {
            discriminator: header.discriminator.parse()?,
            generator: header.generator.parse()?,
            order: header.order.parse()?,
            loss: header.loss.parse()?,
            seed: header.seed,
            runs: header.diverged_step.len(),
        };
        let (seeds, runs) = (config.seeds()?, config.runs);
        let data = |name: &str, dtype, rank: usize, last: [usize; 2]| -> Result<&[u8], Cause> {
            let view = file.tensor(name)?;
            match view.dtype() == dtype
                && view.shape().len() == rank
                && view.shape().ends_with(&last)
            {
                true => Ok(view.data()),
                false => {
                    Err(format!("`{name}` is not {dtype:?} with a shape ending in {last:?}").into())
                }
            }
        };
        let tensors = tensors(&config)?.into_iter().map(|(name, size)| {
            let words = data(&name, Dtype::F32, 2, [runs, size])?.as_chunks().0;
            Ok(words.iter().copied().map(f32::from_le_bytes).collect())
        });
        let tensors = tensors.collect::<Result<_, Cause>>()?;
        let rows =
            data("metrics", Dtype::F64, 3, [runs, COLUMNS])?.as_chunks().0.as_chunks::<COLUMNS>().0;
        let each_run = seeds.iter().zip(&header.diverged_step).cycle();
        let history = rows.iter().zip(each_run).map(|(row, (&seed, diverged_step))| {
            let [step, modes, good, first, second] = row.map(f64::from_le_bytes);
            let diverged_step = diverged_step.filter(|&at| f64::from(at) <= step);
            let diverged = diverged_step.is_some();
            let [discriminator_loss, generator_loss] =
                [first, second].map(|x| (!diverged).then_some(x));
            let (step, modes) = (step as u32, modes as usize);
            Metrics {
                seed,
                step,
                modes,
                good,
                discriminator_loss,
                generator_loss,
                diverged,
                diverged_step,
            }
        });
        let history = history.collect();
        Ok(Self { config, step: header.step, tensors, diverged: header.diverged_step, history })
    }
}

/// The name and the size for one run of each tensor that the players carry.
fn tensors(config: &Config) -> Result<Vec<(String, usize)>> {
    let plan = Plan::new(config)?;
    let players =
        ["discriminator", "generator"].into_iter().zip(config.specs()).zip(&plan.networks);
    let each = players.flat_map(|((player, spec), network)| {
        let buffers = spec.method().buffers().into_iter().filter(|&name| name != "grads");
        buffers.map(move |name| (format!("{player}.{name}"), network.params.size()))
    });
    Ok(each.collect())
}
