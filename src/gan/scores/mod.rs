//! How near generated images are to the data. `docs/scores.md` says how to read the numbers.

mod classes;
mod classifier;
mod frechet;
mod inception;
mod scorer;

pub use frechet::Moments;
pub use inception::{Inception, InceptionBaseline, InceptionScorer, InceptionScores};
pub use scorer::{Baseline, Scorer};

use crate::formats::Images;
use crate::nn::Shape;
use crate::random::Sequence;
use serde::Serialize;

/// One set of images as a [`Scorer`] sees it. A run that diverged has none of these.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Scores {
    /// The Frechet distance from the data on the classifier's features. Lower is better.
    pub frechet_distance: Option<f64>,
    /// The Inception Score's formula on the classifier's classes: from 1 to their number, and
    /// higher is better. It needs labelled data.
    pub classifier_score: Option<f64>,
    /// How many of the images the classifier puts in each class. It needs labelled data.
    pub class_histogram: Option<Vec<u32>>,
    /// What an [`InceptionScorer`] found, if one was used.
    #[serde(flatten)]
    pub inception: Option<InceptionScores>,
}

impl Scores {
    /// The names of the numbers that come before the histogram in a row.
    pub(crate) const COLUMNS: [&str; 6] = [
        "frechet_distance",
        "classifier_score",
        "unofficial_inception_score",
        "unofficial_inception_deviation",
        "unofficial_fid",
        "inception_samples",
    ];

    /// The numbers in [`COLUMNS`](Self::COLUMNS), and then the histogram.
    pub(crate) fn row(&self) -> Vec<Option<f64>> {
        let counts = self.class_histogram.iter().flatten().map(|&count| Some(count.into()));
        let inception = self
            .inception
            .map_or([None; 4], |own| [own.score, own.deviation, own.fid, Some(own.samples as f64)]);
        [self.frechet_distance, self.classifier_score]
            .into_iter()
            .chain(inception)
            .chain(counts)
            .collect()
    }

    /// The inverse of [`row`](Self::row), where NaN stands for nothing.
    pub(super) fn from_row(row: &[f64]) -> Self {
        let get = |i: usize| row.get(i).copied().filter(|value| !value.is_nan());
        let counts = row.iter().skip(Self::COLUMNS.len()).map(|&count| count as u32);
        Self {
            frechet_distance: get(0),
            classifier_score: get(1),
            class_histogram: get(Self::COLUMNS.len()).map(|_| counts.collect()),
            inception: get(5).map(|samples| InceptionScores {
                score: get(2),
                deviation: get(3),
                fid: get(4),
                samples: samples as usize,
            }),
        }
    }
}

/// The seed of all that scores draw, whatever the seeds of the runs.
const SEED: u64 = 0x5C0_4E5;

fn shuffle(numbers: &mut [usize], random: &mut Sequence) {
    for last in (1..numbers.len()).rev() {
        numbers.swap(last, (random.bits() % (last as u64 + 1)) as usize);
    }
}

/// The numbers of `images` in a fixed random order, since files are often sorted by class.
fn shuffled(images: &Images) -> Vec<usize> {
    let mut numbers = Vec::from_iter(0..images.len());
    shuffle(&mut numbers, &mut Sequence::new(SEED, 0));
    numbers
}

/// The images with these `numbers`, in the form of samples.
fn real(images: &Images, numbers: &[usize]) -> Vec<f32> {
    let size = images.shape.iter().product::<usize>();
    let mut values = Vec::with_capacity(numbers.len() * size);
    for number in numbers {
        let bytes = &images.pixels[number * size..][..size];
        values.extend(bytes.iter().map(|&byte| (f32::from(byte) - 127.5) / 127.5));
    }
    values
}

/// Writes `samples` to the start of `out` with their channels last, as networks take them.
fn interleave(samples: &[f32], shape: Shape, out: &mut [f32]) {
    let (size, channels) = (shape.size(), shape.channels);
    for (row, sample) in out.chunks_mut(size).zip(samples.chunks(size)) {
        for (channel, plane) in sample.chunks(size / channels).enumerate() {
            let each = row.chunks_exact_mut(channels).zip(plane);
            each.for_each(|(pixel, &value)| pixel[channel] = value);
        }
    }
}
