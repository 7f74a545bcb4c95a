//! The scores of runs on images, as text.

use crate::gan::Metrics;
use crate::gan::scores::{Baseline, Scores};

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
