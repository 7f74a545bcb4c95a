//! The default scores, from a small classifier that is trained on the data set.

use super::classes::{Classes, likeliest};
use super::classifier::{Classifier, FEATURES};
use super::{Moments, Scores, real, shuffled};
use crate::error::{Result, ensure};
use crate::gan::{Data, SAMPLES};
use serde::Serialize;

/// One image in this many is held out, up to [`SAMPLES`].
const HELD_OUT: usize = 4;
/// The most real images that distances are measured from.
const REFERENCE: usize = 10_000;
/// Labels of more classes are not used, as they would make the classifier large.
const MOST_CLASSES: usize = 1000;

/// Scores images against one data set. It follows from the data alone, so build it once and score
/// every run with it.
///
/// ```
/// use unspiral::formats::Images;
/// use unspiral::gan::{Config, Data, Recipe, Trainer, scores::Scorer};
///
/// let pixels = (0..40 * 16).map(|i| (i % 251) as u8).collect();
/// let data = Data::new(Images { shape: [1, 4, 4], pixels, labels: None, classes: vec![] })?;
/// let scorer = Scorer::new(&data)?.expect("there are enough images");
/// let config = Config { runs: 2, ..Recipe::usual(&data).config(data) };
/// let mut trainer = Trainer::new(&config, None)?;
/// trainer.advance(3)?;
/// for run in trainer.score(&scorer)? {
///     let distance = run.scores.as_ref().and_then(|scores| scores.frechet_distance);
///     assert!(distance > Some(0.0));
/// }
/// # Ok::<(), unspiral::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Scorer {
    data: Data,
    classifier: Classifier,
    reference: Moments,
    baseline: Baseline,
}

/// What a [`Scorer`]'s numbers are read against.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Baseline {
    /// The number of a run's samples that are scored, and of the real images that are held out.
    pub samples: usize,
    /// The number of other real images that distances are measured from.
    pub reference_images: usize,
    /// The number of features.
    pub features: usize,
    /// The classes' names. There are none unless the data has 2 to 1,000, and then the classifier
    /// keeps its random weights.
    pub classes: Vec<String>,
    /// The steps that the classifier was trained for.
    pub training_steps: usize,
    /// The share of the held-out images that it puts in their own class.
    pub accuracy: Option<f64>,
    /// The CRC-32 of its weights, in hexadecimal. Scores compare only where this is the same.
    pub checksum: String,
    /// The scores of the held-out images: what a perfect generator would get.
    pub floor: Scores,
}

impl Scorer {
    /// The fewest images that give scores: two to hold out, and the rest.
    pub const FEWEST_IMAGES: usize = 2 * HELD_OUT;

    /// Trains the classifier, on the CPU. There is none for the ring, or for fewer than
    /// [`FEWEST_IMAGES`](Self::FEWEST_IMAGES).
    ///
    /// # Errors
    /// [`Error::Undecided`](crate::Error::Undecided) if the classifier diverges.
    pub fn new(data: &Data) -> Result<Option<Self>> {
        let enough = data.images().filter(|images| images.len() >= Self::FEWEST_IMAGES);
        let Some((images, summary)) = enough.zip(data.summary()) else { return Ok(None) };
        let labels = images.labels.as_deref().filter(|labels| {
            summary.classes <= MOST_CLASSES && labels.iter().any(|&label| label != labels[0])
        });
        let classes = labels.map_or(0, |_| summary.classes);
        let numbers = shuffled(images);
        let (held_out, rest) = numbers.split_at(SAMPLES.min(numbers.len() / HELD_OUT));

        let mut classifier = Classifier::new(data.shape(), classes.max(1))?;
        let steps = labels.map(|labels| classifier.train(images, labels, rest)).transpose()?;
        let (mut reference, chosen) = (Moments::new(FEATURES), &rest[..REFERENCE.min(rest.len())]);
        for part in chosen.chunks(SAMPLES) {
            reference.add(&classifier.look(&real(images, part))?[0]);
        }
        let seen = classifier.look(&real(images, held_out))?;
        let accuracy = labels.map(|labels| {
            let each = seen[1].chunks(classes).zip(held_out);
            let right = each.filter(|&(logits, &i)| likeliest(logits) == labels[i] as usize);
            right.count() as f64 / held_out.len() as f64
        });
        let name = |i: usize| images.classes.get(i).cloned().unwrap_or_else(|| i.to_string());
        let baseline = Baseline {
            samples: held_out.len(),
            reference_images: chosen.len(),
            features: FEATURES,
            classes: (0..classes).map(name).collect(),
            training_steps: steps.unwrap_or(0),
            accuracy,
            checksum: format!("{:08x}", classifier.checksum()),
            floor: judge(&reference, classes, &seen)?,
        };
        Ok(Some(Self { data: data.clone(), classifier, reference, baseline }))
    }

    /// The scores of the first [`Baseline::samples`] of `samples`, which are ordered by image,
    /// channel, row and column, with values from -1 to 1. There are none if a value is not finite.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) if there are too few.
    pub fn score(&self, samples: &[f32]) -> Result<Scores> {
        let (count, size) = (self.baseline.samples, self.data.shape().size());
        ensure!(
            samples.len() >= count * size && samples.len().is_multiple_of(size),
            Input,
            "got {} values to score; give {count} or more images of {:?}",
            samples.len(),
            self.data.axes()
        );
        let samples = &samples[..count * size];
        if !samples.iter().all(|value| value.is_finite()) {
            return Ok(Scores::default());
        }
        let seen = self.classifier.clone().look(samples)?;
        judge(&self.reference, self.baseline.classes.len(), &seen)
    }

    /// The data that it was built on.
    pub fn data(&self) -> &Data {
        &self.data
    }

    /// The classifier's accuracy, and the scores of real images.
    pub fn baseline(&self) -> &Baseline {
        &self.baseline
    }
}

fn judge(
    reference: &Moments,
    classes: usize,
    [features, logits]: &[Vec<f32>; 2],
) -> Result<Scores> {
    let mut moments = Moments::new(FEATURES);
    moments.add(features);
    let tally = (classes > 0).then(|| {
        let mut tally = Classes::new(classes);
        logits.chunks(classes).for_each(|logits| tally.add(logits));
        tally
    });
    Ok(Scores {
        frechet_distance: Some(moments.distance(reference)?),
        classifier_score: tally.as_ref().map(Classes::score),
        class_histogram: tally.map(|tally| tally.histogram),
        inception: None,
    })
}
