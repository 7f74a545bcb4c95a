//! The generator's samples over the ring's eight modes.

use super::training::{good, mean, modes};
use crate::error::Cause;
use crate::gan::{Metrics, SAMPLES, Trainer, ring};
use kuva::backend::png::PngBackend;
use kuva::plot::{LinePlot, ScatterPlot};
use kuva::render::figure::Figure;
use kuva::render::layout::Layout;
use kuva::render::plots::Plot;
use std::f64::consts::TAU;

/// Runs that get a panel. The curves cover all of them.
const PANELS: usize = 16;
/// Plots show from minus this to this on each axis.
const EDGE: f64 = 3.0;
const GOOD: &str = "#1565c0";
const STRAY: &str = "#e65100";

/// A panel of samples for each of the first runs, and the course of training below them.
pub(super) fn ring_png(trainer: &Trainer) -> Result<Vec<u8>, Cause> {
    let (config, samples) = (trainer.config(), trainer.samples().as_chunks().0);
    let runs = trainer.latest().iter().zip(samples.chunks(SAMPLES)).take(PANELS);
    let mut panels: Vec<_> = runs.map(|(run, samples)| scatter(run, samples)).collect();
    let shown = panels.len();
    panels.push(course(trainer, "modes covered", ring::MODES as f64, modes));
    panels.push(course(trainer, "good samples (%)", 100.0, |run| 100.0 * good(run)));

    // One run fills a row with its curves; several get a grid with the curves in a row below.
    let columns = match shown {
        0 | 1 => shown + 2,
        2..=4 => 2,
        _ => 4,
    };
    let rows = if shown > 1 { shown.div_ceil(columns) + 1 } else { 1 };
    let mut cells: Vec<Vec<usize>> = (0..shown).map(|cell| vec![cell]).collect();
    let last_row: Vec<_> =
        ((rows - 1) * columns..rows * columns).filter(|&cell| cell >= shown).collect();
    cells.extend(last_row.chunks(last_row.len() / 2).map(<[usize]>::to_vec));

    let (plots, layouts) = panels.into_iter().unzip();
    let title = format!("D {}    G {}", config.discriminator, config.generator);
    let figure = Figure::new(rows, columns).with_structure(cells).with_cell_size(400.0, 400.0);
    let scene = figure
        .with_plots(plots)
        .with_layouts(layouts)
        .with_title(title)
        .with_title_size(15)
        .render();
    Ok(PngBackend::new().with_scale(1.25).render_scene(&scene)?)
}

fn scatter(run: &Metrics, samples: &[[f32; 2]]) -> (Vec<Plot>, Layout) {
    let points: Vec<_> =
        samples.iter().zip(ring::modes(samples)).filter(|(point, _)| is_shown(point)).collect();
    let cloud = |good: bool, colour: &str| {
        let own =
            points.iter().filter(|(_, mode)| mode.is_some() == good).map(|([x, y], _)| (*x, *y));
        ScatterPlot::new()
            .with_data(own)
            .with_color(colour)
            .with_size(1.3)
            .with_marker_opacity(0.5)
            .into()
    };
    let circle = |[x, y]: [f64; 2]| {
        let rim = (0..=32).map(|i| (f64::from(i) * TAU / 32.0).sin_cos());
        let rim = rim.map(|(sin, cos)| (x + ring::REACH * cos, y + ring::REACH * sin));
        LinePlot::new().with_data(rim).with_color("#212121").with_stroke_width(0.8).into()
    };
    let plots =
        [cloud(false, STRAY), cloud(true, GOOD)].into_iter().chain(ring::centres().map(circle));
    let mut title = match run.diverged_step {
        Some(step) => format!("seed {}: diverged at step {step}", run.seed),
        None => {
            format!("seed {}: {} of 8 modes, {:.0}% good", run.seed, modes(run), 100.0 * good(run))
        }
    };
    let hidden = 100 * (samples.len() - points.len()) / samples.len().max(1);
    if hidden > 0 && !run.diverged {
        title += &format!(", {hidden}% outside");
    }
    (
        plots.collect(),
        frame(title, (-EDGE, EDGE), (-EDGE, EDGE)).with_equal_aspect().with_show_grid(false),
    )
}

/// `value` against the step: each of the first runs in grey, and the mean of all.
fn course(
    trainer: &Trainer,
    name: &str,
    top: f64,
    value: fn(&Metrics) -> f64,
) -> (Vec<Plot>, Layout) {
    let runs = trainer.config().runs;
    let line = |value: &dyn Fn(&[Metrics]) -> f64, colour: &str, width: f64| {
        let points = trainer.history().chunks(runs).map(|rows| (rows[0].step, value(rows)));
        LinePlot::new().with_data(points).with_color(colour).with_stroke_width(width).into()
    };
    let each = (0..runs.min(PANELS)).map(|run| line(&|rows| value(&rows[run]), "#cfd8dc", 1.0));
    let plots = each.chain([line(&|rows| mean(rows, value), GOOD, 2.5)]).collect();
    let title = if runs > 1 { format!("{name}, mean of {runs} runs") } else { name.to_owned() };
    let steps = (0.0, f64::from(trainer.step().max(1)));
    (plots, frame(title, steps, (0.0, 1.03 * top)).with_x_label("step"))
}

fn frame(title: String, x: (f64, f64), y: (f64, f64)) -> Layout {
    let layout = Layout::new(x, y).with_title(title).with_title_size(14);
    layout.with_x_axis_min(x.0).with_x_axis_max(x.1).with_y_axis_min(y.0).with_y_axis_max(y.1)
}

fn is_shown(point: &[f32; 2]) -> bool {
    point.iter().all(|&x| f64::from(x).abs() < EDGE)
}

/// One run's samples as lines of text. Denser cells get heavier marks, and each mode's centre
/// stands between brackets.
pub(super) fn ring_text(samples: &[[f32; 2]]) -> String {
    // A character is about twice as tall as it is wide.
    const ROWS: usize = 21;
    const COLUMNS: usize = 43;
    let cell = |x: f64, y: f64| {
        let along =
            |value: f64, cells: usize| ((value + EDGE) / (2.0 * EDGE) * cells as f64) as usize;
        (along(-y, ROWS).min(ROWS - 1), along(x, COLUMNS).min(COLUMNS - 1))
    };
    let mut counts = [[0_usize; COLUMNS]; ROWS];
    for &[x, y] in samples.iter().filter(|point| is_shown(point)) {
        let (row, column) = cell(x.into(), y.into());
        counts[row][column] += 1;
    }
    let mark = |count: usize| {
        [' ', '.', ':', '*', '#'][count.checked_ilog(4).map_or(0, |n| n + 1).min(4) as usize]
    };
    let mut grid = counts.map(|row| row.map(mark));
    for (row, column) in ring::centres().map(|[x, y]| cell(x, y)) {
        (grid[row][column - 2], grid[row][column + 2]) = ('(', ')');
    }
    let lines: Vec<_> =
        grid.iter().map(|row| String::from_iter(row).trim_end().to_owned()).collect();
    lines.join("\n").trim_matches('\n').to_owned()
}
