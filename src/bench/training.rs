//! Steps of the GANs. A trainer starts only once its kernels have passed.

use super::{Timed, calls_a_second, noise};
use crate::error::{Result, ensure};
use crate::formats::Images;
use crate::gan::{Config, Data, Model, Recipe, Trainer};
use crate::gpu::Gpu;

/// Images to draw batches from. Their content does not change the work.
const IMAGES: usize = 1000;

fn rate(config: &Config, gpu: Option<&Gpu>, steps: u32) -> Result<Timed> {
    let mut trainer = Trainer::new(config, gpu)?;
    let calls = calls_a_second(|| trainer.advance(steps))?;
    // A run that has diverged is no longer worked on.
    ensure!(trainer.losses()?.iter().all(Option::is_some), Rejected, "a run diverged");
    Ok((calls * f64::from(steps) * config.runs as f64, None))
}

pub(super) fn ring(runs: usize, gpu: Option<&Gpu>) -> Result<Timed> {
    rate(&Config { runs, ..Config::default() }, gpu, 200)
}

fn images(model: Model, width: usize, shape: [usize; 3]) -> Result<Config> {
    let pixels = noise(IMAGES * shape.iter().product::<usize>())
        .map(|x| (128.0 * (x + 1.0)) as u8)
        .collect();
    let labels = Some((0..10).cycle().take(IMAGES).collect());
    let classes = (0..10).map(|class| class.to_string()).collect();
    let data = Data::new(Images { shape, pixels, labels, classes })?;
    Ok(Config { width, ..Recipe::of(model).config(data) })
}

pub(super) fn dcgan(width: usize, gpu: Option<&Gpu>) -> Result<Timed> {
    rate(&images(Model::Dcgan, width, [1, 28, 28])?, gpu, width as u32)
}

pub(super) fn biggan(width: usize, gpu: Option<&Gpu>) -> Result<Timed> {
    rate(&images(Model::Biggan, width, [3, 32, 32])?, gpu, 1)
}
