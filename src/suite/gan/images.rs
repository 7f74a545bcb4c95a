//! A few steps of each image model, at a small width.

use super::cases::images;
use crate::conformance::Coverage;
use crate::error::{Result, ensure};
use crate::gan::{Config, Data, Model, Recipe, Trainer};
use crate::gpu::Gpu;
use crate::suite::check::{Evidence, Options};

/// Each model passes the gate, trains, and resumes to the bits of an unbroken run.
pub(super) fn models(options: &Options, gpu: Option<&Gpu>) -> Result<Evidence> {
    let mut coverage = Coverage::default();
    for (model, shape, order) in [
        (Model::Dcgan, [1, 17, 14], "alternating"),
        (Model::Resnet, [3, 8, 8], "extragradient"),
        (Model::Biggan, [3, 9, 8], "alternating:2,1"),
    ] {
        let base = Recipe::of(model).config(Data::new(images(20, shape))?);
        let (seed, order) = (options.seed, order.parse()?);
        let config = Config { width: 5, batch: 6, runs: 2, seed, order, ..base };
        let mut whole = Trainer::new(&config, gpu)?;
        coverage.merge(whole.verified().clone());
        whole.advance(2)?;
        let halfway = whole.checkpoint()?;
        // Only the unbroken run draws samples on its way, which must not change its course.
        let early = whole.sample(13)?;
        whole.advance(2)?;
        let mut resumed = Trainer::resume(halfway.clone(), gpu)?;
        resumed.advance(2)?;

        let samples = whole.sample(13)?;
        let is_image = samples.iter().all(|value| value.abs() <= 1.0);
        ensure!(is_image && samples != early, Rejected, "{model}'s samples are not new images");
        ensure!(samples == resumed.sample(13)?, Rejected, "{model} resumes to other samples");
        let [end, other] = [whole.checkpoint()?, resumed.checkpoint()?];
        for (name, _) in whole.plan().stored(&config) {
            let values = end.tensor(&name);
            ensure!(values == other.tensor(&name), Rejected, "{model} resumes to another {name}");
            let has_moved = values != halfway.tensor(&name) || name.ends_with(".im");
            ensure!(has_moved, Rejected, "training leaves {model}'s {name} as it was");
        }
    }
    Ok(Evidence::covering("3 models pass the gate, train, and resume bit for bit", coverage))
}
