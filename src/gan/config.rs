//! What fixes a training run, apart from its length and its device.

use super::{Data, Loss, Model, Recipe};
use crate::dynamics::Order;
use crate::error::{Result, ensure};
use crate::rules::Spec;

/// The most runs in one batch. On the ring their samples, the largest tensor, fill three fifths of a binding.
const MOST_RUNS: usize = 4096;

/// A batch of independent runs that differ only in their seeds.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// What is learned.
    pub data: Data,
    /// The networks.
    pub model: Model,
    /// Their channels or hidden units. For `dcgan`, those next to the image.
    pub width: usize,
    /// The number of real examples in a batch, and of generated ones.
    pub batch: usize,
    /// The optimizer of the discriminator, which is the first player.
    pub discriminator: Spec,
    /// The optimizer of the generator.
    pub generator: Spec,
    /// The order of play.
    pub order: Order,
    /// The losses.
    pub loss: Loss,
    /// The first run's seed. The others count up from it.
    pub seed: u64,
    /// The number of runs.
    pub runs: usize,
}

impl Default for Config {
    /// The ring, under complex Adam with negative momentum for the discriminator and positive for
    /// the generator.
    fn default() -> Self {
        Recipe::of(Model::Mlp).config(Data::RING)
    }
}

impl Config {
    /// The players' optimizers, in the order of play.
    pub fn specs(&self) -> [&Spec; 2] {
        [&self.discriminator, &self.generator]
    }

    /// The name and the value of each setting, as the command line spells them.
    pub fn settings(&self) -> [(&'static str, String); 9] {
        [
            ("model", self.model.to_string()),
            ("width", self.width.to_string()),
            ("batch", self.batch.to_string()),
            ("discriminator", self.discriminator.to_string()),
            ("generator", self.generator.to_string()),
            ("order", self.order.to_string()),
            ("loss", self.loss.to_string()),
            ("seed", self.seed.to_string()),
            ("runs", self.runs.to_string()),
        ]
    }

    /// Each run's seed.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) unless there are from 1 to 4,096 runs.
    pub fn seeds(&self) -> Result<Vec<u64>> {
        let runs = self.runs;
        ensure!((1..=MOST_RUNS).contains(&runs), Input, "got {runs} runs; give 1 to {MOST_RUNS}");
        Ok((0..runs as u64).map(|run| self.seed.wrapping_add(run)).collect())
    }
}
