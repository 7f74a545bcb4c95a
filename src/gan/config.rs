//! What fixes a training run, apart from its length and its device.

use super::Loss;
use crate::dynamics::Order;
use crate::error::{Result, ensure};
use crate::rules::Spec;

/// The most runs in one batch. Their samples, the largest tensor, fill three fifths of a binding.
const MOST_RUNS: usize = 4096;

/// A batch of independent runs that differ only in their seeds.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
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
    /// Complex Adam with negative momentum for the discriminator and positive for the generator.
    fn default() -> Self {
        let spec = |text: &str| text.parse().expect("a valid spelling");
        Self {
            discriminator: spec("complex-adam:lr=0.0015,beta1=-0.5"),
            generator: spec("complex-adam:lr=0.0015,beta1=0.5"),
            order: Order::ALTERNATING,
            loss: Loss::Saturating,
            seed: 0,
            runs: 1,
        }
    }
}

impl Config {
    /// The players' optimizers, in the order of play.
    pub fn specs(&self) -> [&Spec; 2] {
        [&self.discriminator, &self.generator]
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
