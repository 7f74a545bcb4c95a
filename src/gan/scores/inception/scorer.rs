//! The Inception Score and FID. They are unofficial: the published ones use other weights.

use super::{BATCH, Inception};
use crate::error::{Error, Result, ensure};
use crate::gan::Data;
use crate::gan::scores::classes::Classes;
use crate::gan::scores::{Moments, real, shuffled};
use crate::gpu::Gpu;
use serde::Serialize;
use std::ops::Range;
use std::path::Path;

/// The Inception Score is a mean over this many equal parts of the samples.
const SPLITS: usize = 10;
/// The CRC-32 of the file of [`Inception::MODEL`].
const PUBLISHED: u32 = 0xfb734768;

/// One set of images as Inception sees it. A run that diverged has none of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct InceptionScores {
    /// The mean Inception Score of ten equal parts of the images. Higher is better.
    #[serde(rename = "unofficial_inception_score")]
    pub score: Option<f64>,
    /// The standard deviation among those ten.
    #[serde(rename = "unofficial_inception_deviation")]
    pub deviation: Option<f64>,
    /// The Frechet distance from the data on the pooled features. Lower is better.
    #[serde(rename = "unofficial_fid")]
    pub fid: Option<f64>,
    /// The number of images, on which both depend.
    #[serde(rename = "inception_samples")]
    pub samples: usize,
}

/// What an [`InceptionScorer`]'s numbers are read against.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct InceptionBaseline {
    /// [`Inception::MODEL`], or a checksum of the file if that is not the published one.
    pub weights: String,
    /// The number of each run's samples that are scored.
    pub samples: usize,
    /// The number of real images that FID is measured from: as many, if the data has them.
    pub reference_images: usize,
    /// The scores of as many other real images. Where the data has too few for that, it is the
    /// reference's own Inception Score, with no FID.
    pub floor: InceptionScores,
}

/// Scores images against one data set. The real images pass through the network once, on first use.
pub struct InceptionScorer {
    network: Inception,
    data: Data,
    samples: usize,
    /// The real images of the reference, and those of the floor if there are enough.
    chosen: [Vec<usize>; 2],
    reference: Option<(Moments, InceptionBaseline)>,
}

impl InceptionScorer {
    /// The fewest samples: two for each part of the Inception Score.
    pub const FEWEST_SAMPLES: usize = 2 * SPLITS;

    /// Whether `samples` of a run on `data` can be scored, which is known without the weights.
    ///
    /// # Errors
    /// [`Error::Input`] for the ring, a single image, or fewer than
    /// [`FEWEST_SAMPLES`](Self::FEWEST_SAMPLES).
    pub fn check(data: &Data, samples: usize) -> Result<()> {
        let (count, fewest) =
            (data.images().map_or(0, |images| images.len()), Self::FEWEST_SAMPLES);
        ensure!(
            count >= 2,
            Input,
            "Inception cannot score against {data}; give two images or more"
        );
        ensure!(samples >= fewest, Input, "{samples} samples are too few; give at least {fewest}");
        Ok(())
    }

    /// For this many `samples` of each run on `data`.
    ///
    /// # Errors
    /// As [`check`](Self::check) and [`Inception::new`].
    pub fn new(weights: &Path, data: &Data, samples: usize, gpu: Option<&Gpu>) -> Result<Self> {
        Self::check(data, samples)?;
        let numbers = data.images().map(|images| shuffled(images)).unwrap_or_default();
        let (reference, rest) = numbers.split_at(samples.min(numbers.len()));
        let chosen = [reference, rest.get(..samples).unwrap_or_default()].map(Vec::from);
        let network = Inception::new(weights, data.shape(), gpu)?;
        Ok(Self { network, data: data.clone(), samples, chosen, reference: None })
    }

    /// The scores of the first [`samples`](Self::samples) of `samples`, as [`Inception::look`] takes
    /// them. There are none if a value is not finite. `progress` is told of each few images.
    ///
    /// # Errors
    /// [`Error::Input`] if there are too few, and as [`Inception::look`].
    pub fn score(&mut self, samples: &[f32], progress: &dyn Fn(usize)) -> Result<InceptionScores> {
        let (count, size) = (self.samples, self.data.shape().size());
        ensure!(samples.len() / size >= count, Input, "there are too few samples; give {count}");
        if !samples[..count * size].iter().all(|value| value.is_finite()) {
            return Ok(InceptionScores { samples: count, ..InceptionScores::default() });
        }
        let batch = |own: Range<usize>| samples[own.start * size..own.end * size].to_vec();
        let (moments, scores) = survey(&mut self.network, count, batch, progress)?;
        let reference = match self.reference.take() {
            Some(known) => known,
            None => self.survey_data(progress)?,
        };
        let (reference, _) = self.reference.insert(reference);
        Ok(InceptionScores { fid: Some(moments.distance(reference)?), ..scores })
    }

    fn survey_data(&mut self, progress: &dyn Fn(usize)) -> Result<(Moments, InceptionBaseline)> {
        let images =
            self.data.images().ok_or_else(|| Error::Input("there are no images".into()))?;
        let mut look = |chosen: &[usize]| {
            survey(&mut self.network, chosen.len(), |own| real(images, &chosen[own]), progress)
        };
        let [first, second] = &self.chosen;
        let (reference, mut floor) = look(first)?;
        if !second.is_empty() {
            let (moments, scores) = look(second)?;
            floor = InceptionScores { fid: Some(moments.distance(&reference)?), ..scores };
        }
        let weights = match self.network.checksum {
            PUBLISHED => Inception::MODEL.into(),
            other => format!("a file that is not the published one (checksum {other:08x})"),
        };
        let (samples, reference_images) = (self.samples, first.len());
        Ok((reference, InceptionBaseline { weights, samples, reference_images, floor }))
    }

    /// The number of each run's samples that are scored.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// The number of real images that have yet to pass through the network.
    pub fn pending(&self) -> usize {
        if self.reference.is_some() { 0 } else { self.chosen.iter().map(Vec::len).sum() }
    }

    /// The scores of real images, once a run has been scored.
    pub fn baseline(&self) -> Option<&InceptionBaseline> {
        self.reference.as_ref().map(|(_, baseline)| baseline)
    }

    /// The data that it was built on.
    pub fn data(&self) -> &Data {
        &self.data
    }
}

/// The features' moments and the Inception Score of `count` images, which `batch` gives.
fn survey(
    network: &mut Inception,
    count: usize,
    batch: impl Fn(Range<usize>) -> Vec<f32>,
    progress: &dyn Fn(usize),
) -> Result<(Moments, InceptionScores)> {
    let (mut moments, mut waiting) = (Moments::new(Inception::FEATURES), Vec::new());
    let mut splits = vec![Classes::new(Inception::CLASSES); SPLITS];
    for first in (0..count).step_by(BATCH) {
        let own = first..count.min(first + BATCH);
        let [features, logits] = network.look(&batch(own.clone()))?;
        for (number, logits) in own.clone().zip(logits.chunks(Inception::CLASSES)) {
            splits[number * SPLITS / count].add(logits);
        }
        waiting.extend(features);
        if waiting.len() >= 2 * Inception::FEATURES.pow(2) || own.end == count {
            moments.add(&std::mem::take(&mut waiting));
        }
        progress(own.len());
    }
    let mean = |of: &dyn Fn(f64) -> f64| {
        splits.iter().map(|split| of(split.score())).sum::<f64>() / SPLITS as f64
    };
    let score = (count >= InceptionScorer::FEWEST_SAMPLES).then(|| mean(&|own| own));
    let deviation = score.map(|score| mean(&|own| (own - score).powi(2)).sqrt());
    Ok((moments, InceptionScores { score, deviation, fid: None, samples: count }))
}
