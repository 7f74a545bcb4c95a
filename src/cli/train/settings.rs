//! The arguments that say what is trained, and where.

use crate::cli::{DeviceArguments, count};
use std::path::PathBuf;
use std::str::FromStr;
use unspiral::formats::read_images;
use unspiral::gan::{Config, Data, Model, Recipe};
use unspiral::gpu::Gpu;
use unspiral::{Error, Result};

/// All of a [`Config`] but the optimizers. What is left out follows the preset or the model.
#[derive(clap::Args)]
pub struct Settings {
    /// `ring`, or images: IDX files, CIFAR-10, a folder of PNG or JPEG files, npy or npz
    #[arg(value_name = "ring|DATA")]
    data: PathBuf,
    /// mlp, dcgan, resnet or biggan, each with its own defaults [default: mlp for the ring, else dcgan]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// A talk's settings: negative-momentum, positive-momentum, biggan-zero, biggan-complex or
    /// biggan-positive. Other options override them
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    /// Channels or hidden units [default: 32; resnet 64; biggan 256]
    #[arg(long, value_name = "N", value_parser = count::<usize>)]
    width: Option<usize>,
    /// Real examples in a batch [default: 64; biggan 50]
    #[arg(long, value_name = "N", value_parser = count::<usize>)]
    batch: Option<usize>,
    /// alternating, alternating:4,1, simultaneous or extragradient [default: alternating; biggan alternating:4,1]
    #[arg(long)]
    order: Option<String>,
    /// saturating, non-saturating or hinge [default: saturating; dcgan non-saturating; biggan hinge]
    #[arg(long)]
    loss: Option<String>,
    /// Train this many seeds as one batch [default: 1]
    #[arg(long, value_name = "N", value_parser = count::<usize>)]
    pub runs: Option<usize>,
    /// The first run's seed; the others count up from it [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    on: DeviceArguments,
}

/// The value of an option, if it was given.
pub fn parsed<T: FromStr<Err = Error>>(text: Option<&String>) -> Result<Option<T>> {
    text.map(|text| text.parse()).transpose()
}

impl Settings {
    /// Reads the data. Returns the settings and the default number of steps. What was not given
    /// comes from the preset, or else from the `saved` run, or else from the model.
    pub fn config(&self, saved: Option<&Config>) -> Result<(Config, u32)> {
        let preset = self.preset.as_deref().map(Recipe::preset).transpose()?;
        let model = parsed::<Model>(self.model.as_ref())?;
        let (order, loss) = (parsed(self.order.as_ref())?, parsed(self.loss.as_ref())?);
        let data = self.data()?;
        let by_model = saved.map(|saved| saved.model).or(model).map(Recipe::of);
        let recipe = preset.or(by_model).unwrap_or_else(|| Recipe::usual(&data));
        let base = match (saved, preset) {
            (Some(saved), None) => Config { data, ..saved.clone() },
            // A preset is run at any size, so the size need not be given again.
            (Some(&Config { width, batch, seed, runs, .. }), Some(_)) => {
                Config { width, batch, seed, runs, ..recipe.config(data) }
            }
            (None, _) => recipe.config(data),
        };
        let config = Config {
            model: model.unwrap_or(base.model),
            width: self.width.unwrap_or(base.width),
            batch: self.batch.unwrap_or(base.batch),
            order: order.unwrap_or(base.order),
            loss: loss.unwrap_or(base.loss),
            seed: self.seed.unwrap_or(base.seed),
            runs: self.runs.unwrap_or(base.runs),
            ..base
        };
        Ok((config, recipe.steps))
    }

    fn data(&self) -> Result<Data> {
        if self.data.as_os_str().eq_ignore_ascii_case("ring") {
            return Ok(Data::RING);
        }
        let named = |error: Error| error.within(&self.data.display().to_string());
        Data::new(read_images(&self.data)?).map_err(named)
    }

    pub fn open(&self) -> Result<Option<Gpu>> {
        self.on.hardware_or_cpu()
    }
}
