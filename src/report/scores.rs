//! The scores of runs on images, as text.

use crate::gan::Metrics;
use crate::gan::scores::{Baseline, InceptionBaseline, InceptionScores, Scores};

/// The most classes, and the most runs, whose histograms are printed.
const MOST_CLASSES: usize = 20;
const MOST_RUNS: usize = 10;

/// The headings of a run's scores.
pub(super) fn headings(baseline: &Baseline) -> &'static str {
    match baseline.accuracy {
        Some(_) => "  Frechet distance  classifier score",
        None => "  Frechet distance",
    }
}

/// What stands under the [`headings`].
pub(super) fn cells(scores: &Scores) -> String {
    let each = [scores.frechet_distance, scores.classifier_score].into_iter().flatten();
    each.map(|value| format!("  {value:>16.3}")).collect()
}

/// The histograms, and how the scores were made.
pub(super) fn remarks(baseline: &Baseline, runs: &[Metrics]) -> Vec<String> {
    let Baseline { samples, reference_images, features, accuracy, checksum, .. } = baseline;
    let mut lines = histograms(baseline, runs);
    lines.push(format!(
        "\nEach row scores {samples} images against {reference_images} real ones. `real` is held-out data: the floor."
    ));
    lines.push(match accuracy {
        Some(accuracy) => format!(
            "A lower distance and a higher score are better. They come from a small classifier ({checksum}) with\n\
             {:.1}% held-out accuracy, and compare only runs that share it.",
            100.0 * accuracy
        ),
        None => format!(
            "A lower distance is better. Without labels of 2 to 1000 classes there is no classifier score or\n\
             histogram, and the features are those of a network with random weights ({checksum})."
        ),
    });
    if samples <= features {
        lines.push(format!(
            "{samples} images are too few for {features} features, so these scores are mostly noise."
        ));
    }
    lines
}

/// The table of Inception's scores, and what they are.
pub(super) fn inception(baseline: &InceptionBaseline, runs: &[Metrics]) -> Vec<String> {
    let InceptionBaseline { weights, samples, reference_images, floor } = baseline;
    let row = |name: &str, scores: &InceptionScores| {
        let score =
            scores.score.zip(scores.deviation).map(|(mean, by)| format!("{mean:.2} ± {by:.2}"));
        let [score, fid] = [score, scores.fid.map(|fid| format!("{fid:.2}"))]
            .map(|cell| cell.unwrap_or("none".into()));
        format!("{name:>8}  {score:>26}  {fid:>14}")
    };
    let mut lines = vec![format!("\n{:>8}  unofficial Inception Score  unofficial FID", "seed")];
    let scored = runs.iter().filter_map(|run| Some((run.seed, run.scores.as_ref()?.inception?)));
    lines.extend(scored.map(|(seed, scores)| row(&seed.to_string(), &scores)));
    lines.push(row("real", floor));
    lines.push(format!(
        "\nEach run scores {samples} samples against {reference_images} real images, and both scores depend on those counts.\n\
         The weights are {weights}. Published scores use TensorFlow's of 2015, so\n\
         these cannot be compared with them."
    ));
    if floor.fid.is_none() {
        lines.push(format!("A floor for FID needs {} real images.", 2 * samples));
    }
    lines
}

/// A row for each class, with a column for the real images and for each of the first runs.
fn histograms(baseline: &Baseline, runs: &[Metrics]) -> Vec<String> {
    if !(1..=MOST_CLASSES).contains(&baseline.classes.len()) {
        return Vec::new();
    }
    let scored = runs.iter().filter_map(|run| Some((run.seed.to_string(), run.scores.as_ref()?)));
    let columns = std::iter::once(("real".to_owned(), &baseline.floor)).chain(scored);
    let columns = columns.filter_map(|(name, own)| Some((name, own.class_histogram.as_ref()?)));
    let columns = Vec::from_iter(columns.take(1 + MOST_RUNS));
    let names = Vec::from_iter(baseline.classes.iter().map(|name| name.escape_debug().to_string()));
    let width = names.iter().map(|name| name.chars().count()).fold(8, usize::max);
    let row = |name: &str, cells: Vec<String>| {
        cells.iter().fold(format!("{name:>width$}"), |row, cell| format!("{row}  {cell:>6}"))
    };
    let share = |count: u32| format!("{:.1}%", 100.0 * f64::from(count) / baseline.samples as f64);
    let shares = |i: usize| columns.iter().map(|(_, counts)| share(counts[i])).collect();
    let rows = names.iter().enumerate().map(|(i, name)| row(name, shares(i)));
    let heading = row("class", columns.iter().map(|(name, _)| name.clone()).collect());
    [String::new(), heading].into_iter().chain(rows).collect()
}
