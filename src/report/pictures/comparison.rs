//! Several optimizers over the same seeds.

use super::canvas::{Picture, Point};
use super::panel::Panel;
use super::scale::Scale;
use super::style::{BLUE, GREEN, INK, MARGIN, Mark, ORANGE, PURPLE, Pen, RED, SKY};
use super::style::{DASHED, DOTTED, SOLID, WIDTH};
use crate::gan::comparison::{Comparison, Entry, Mean, Score};
use crate::report::comparison::{Compared, basis, diverged, name};

const COLOURS: [&str; 6] = [BLUE, RED, GREEN, PURPLE, ORANGE, SKY];
/// The height of a panel, that of its title and its axis, and that of a line of the legend.
const HEIGHT: f64 = 270.0;
const AROUND: f64 = 108.0;
const LINE: f64 = 22.0;

/// The picture of `unspiral compare`. For the main score, it shows each optimizer's mean along the
/// way, and each seed at the end beside the mean and its interval.
pub fn comparison_picture(compared: &Compared) -> Picture {
    let shown = compared.comparisons.iter().filter(|own| !own.tables.is_empty());
    let height = |own: &Comparison| HEIGHT + AROUND + LINE * own.entries.len() as f64;
    let title = shown.clone().next().map_or("", |first| name(first.tables[0].score));
    let size = [WIDTH, shown.clone().map(height).sum()];
    let (mut picture, mut top) = Picture::new(size, title, &compared.caption());
    for comparison in shown {
        course(&mut picture, comparison, [96.0, top + 36.0]);
        ending(&mut picture, comparison, [640.0, top + 36.0]);
        let generator = &comparison.entries[0].config.generator;
        let is_shared = comparison.entries.iter().all(|own| own.config.generator == *generator);
        for (i, entry) in comparison.entries.iter().enumerate() {
            let mut text = format!("{}: {}", i + 1, entry.config.discriminator);
            text.extend((!is_shared).then(|| format!(" against {}", entry.config.generator)));
            text.extend((diverged(entry) > 0).then(|| format!(" ({} diverged)", diverged(entry))));
            let at = [MARGIN, top + HEIGHT + AROUND - 8.0 + LINE * i as f64];
            picture.key(at, Some(pen(i)), None, &text);
        }
        top += height(comparison);
    }
    picture
}

fn pen(entry: usize) -> Pen {
    let dash = [SOLID, DASHED, DOTTED][entry / COLOURS.len() % 3];
    Pen::solid(COLOURS[entry % COLOURS.len()], 2.2).dashed(dash)
}

/// The mean at each evaluation at which every run has the score.
fn means(entry: &Entry, score: Score) -> Vec<Point> {
    let each = entry.history.chunks(entry.config.runs).filter_map(|runs| {
        let sum = runs.iter().map(|run| score.of(run)).sum::<Option<f64>>()?;
        Some([runs[0].step.into(), sum / runs.len() as f64])
    });
    each.collect()
}

fn course(picture: &mut Picture, comparison: &Comparison, corner: Point) {
    let score = comparison.tables[0].score;
    let curves = Vec::from_iter(comparison.entries.iter().map(|entry| means(entry, score)));
    let along = |axis: usize| curves.iter().flatten().map(move |point| point[axis]);
    // All start alike, at a distance that would dwarf the rest.
    let later = curves.iter().flat_map(|curve| curve.iter().skip(usize::from(curve.len() > 2)));
    let up = Scale::around(name(score), later.map(|point| point[1]));
    let across = Scale::linear("step", [0.0, along(0).fold(1.0, f64::max)]);
    let panel = Panel::on(picture, corner, [470.0, HEIGHT], [across, up]);
    panel.title(picture, &format!("The mean, {}", basis(comparison.equal)), &[]);
    for (i, curve) in curves.iter().enumerate() {
        panel.line(picture, curve.iter().copied(), pen(i));
    }
}

fn ending(picture: &mut Picture, Comparison { entries, tables, .. }: &Comparison, corner: Point) {
    let table = &tables[0];
    let values = entries.iter().map(|entry| entry.values(table.score).unwrap_or_default());
    let ends = table.standings.iter().filter_map(|own| own.mean.interval).flatten();
    let up = Scale::around("", values.clone().flatten().chain(ends));
    let count = entries.len() as f64;
    let across = Scale::linear("optimizer", [0.5, count + 0.5]);
    let across = across.ticked((1..=entries.len()).map(|i| i as f64));
    let panel = Panel::on(picture, corner, [WIDTH - MARGIN - corner[0], HEIGHT], [across, up]);
    panel.title(picture, "Seeds, mean and 95% interval", &[]);
    for (i, (values, standing)) in values.zip(&table.standings).enumerate() {
        let (middle, seeds) = ((i + 1) as f64, values.len() as f64);
        let place = |seed: usize| middle - 0.38 + 0.5 * (seed as f64 + 0.5) / seeds;
        let points = values.iter().enumerate().map(|(seed, &value)| [place(seed), value]);
        let mark = if seeds * count > 40.0 { Mark::Dot } else { Mark::Disc };
        panel.marks(picture, points, mark, pen(i).colour);
        let Mean { mean, interval } = standing.mean;
        let beside = |height: f64| [middle + 0.26, height];
        panel.line(picture, interval.into_iter().flatten().map(beside), Pen::solid(INK, 1.6));
        panel.marks(picture, mean.map(beside), Mark::Diamond, INK);
    }
}
