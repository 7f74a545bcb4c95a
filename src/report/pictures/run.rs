//! A run's path, and its distance beside the predicted rate.

use super::canvas::{Picture, Point};
use super::panel::Panel;
use super::scale::Scale;
use super::style::{BLUE, DASHED, INK, Mark, Pen, RED, WIDTH, described, frozen, number, radius};
use crate::analysis::{Ending, Simulation};

const SIDE: f64 = 370.0;
/// A path that ends this many times as far out as it began is shown only until it gets there, since
/// its last turn would hide the rest.
const ESCAPED: f64 = 100.0;

/// The picture of `unspiral simulate --plot`: the path of two parameters, or of the only one against
/// the step, and the distance on a logarithmic axis beside the predicted rate, if there is one.
///
/// ```
/// use unspiral::analysis::{Run, Scheme, simulate};
/// use unspiral::{Order, report::simulation_picture};
///
/// let scheme = Scheme::new(["optimistic:lr=0.5".parse()?], Order::Simultaneous);
/// let run = simulate(&"dirac-gan".parse()?, &scheme, &Run::default())?;
/// assert!(simulation_picture(&run).svg().contains("predicted"));
/// # Ok::<(), unspiral::Error>(())
/// ```
pub fn simulation_picture(run: &Simulation) -> Picture {
    let steps = format!("{} step{}", run.steps, if run.steps == 1 { "" } else { "s" });
    let title = match run.ending {
        Ending::Completed => format!("Distance {} after {steps}", number(run.final_distance, 3)),
        Ending::Vanished => format!("Reached the equilibrium after {steps}"),
        Ending::BlewUp => format!("Blew up after {steps}"),
    };
    let (mut picture, top) = Picture::new([WIDTH, SIDE + 148.0], &title, &described(&run.scheme));
    let keys = top + SIDE + 104.0;
    path(&mut picture, run, [96.0, top + 40.0], keys);

    let distances = decades(run);
    let scales = [
        step_scale(run.steps),
        Scale::logarithmic("distance from the equilibrium", distances.iter().map(|point| point[1])),
    ];
    let panel = Panel::on(&mut picture, [566.0, top + 40.0], [SIDE - 10.0, SIDE], scales);
    panel.title(&mut picture, "Distance", &[]);
    // A distance of zero leaves through the foot of the frame, and one that overflows through its top.
    let [low, high] = panel.scales[1].range;
    let bounded = |[x, y]: Point| [x, y.min(high + 1e3).max(low - 1e3)];
    let (own, predicted) = (Pen::solid(BLUE, 2.2), Pen::solid(RED, 1.8).dashed(DASHED));
    picture
        .group("distance", |picture| panel.line(picture, distances.into_iter().map(bounded), own));
    let rate = run.observed_rate.map(|rate| format!(", later half: {} a step", radius(rate - 1.0)));
    picture.key([566.0, keys], Some(own), None, &format!("this run{}", rate.unwrap_or_default()));
    match prediction(run).zip(run.prediction.as_ref()) {
        Some((line, found)) => {
            picture.group("predicted", |picture| panel.line(picture, line, predicted));
            let text = format!("predicted: {}{}", radius(found.excess), frozen(&run.scheme));
            picture.key([566.0, keys + 22.0], Some(predicted), None, &text);
        }
        None if run.scheme.is_adaptive() => {
            picture.key([584.0, keys + 22.0], None, None, "an Adam-like rule has no fixed rate");
        }
        None => {}
    }
    picture
}

fn path(picture: &mut Picture, run: &Simulation, corner: Point, keys: f64) {
    let escape = ESCAPED * run.distances.first().unwrap_or(&0.0);
    let has_escaped = run.ending == Ending::BlewUp
        || (run.final_distance > escape && run.predicted_rate.is_some_and(|rate| rate > 1.0));
    let outside = run.distances.iter().position(|&distance| has_escaped && distance > escape);
    let shown = outside.map_or(run.path.len(), |first| first + 1);
    let records = run.recorded_steps.iter().zip(&run.path).take(shown);
    let last_step = records.clone().next_back().map_or(0, |(&step, _)| step);

    let names = run.path_parameters.map(|index| format!("parameter {index}"));
    let is_single = names[0] == names[1];
    let point =
        |(&step, &[x, y]): (&u64, &Point)| if is_single { [step as f64, x] } else { [x, y] };
    let points: Vec<_> = records.map(point).collect();
    let held = [&points[..], &[[0.0; 2]]].concat();
    let scales = match is_single {
        true => {
            [step_scale(last_step), Scale::around(&names[0], held.iter().map(|point| point[1]))]
        }
        false => Scale::square([&names[0], &names[1]], &held),
    };
    let panel = Panel::on(picture, corner, [SIDE; 2], scales);
    // A line between records that are many steps apart would not be the path.
    let stride = run.recorded_steps.get(1).copied().unwrap_or(1);
    let mut title = String::from("Path");
    if stride > 1 {
        title += &format!(", every {stride} steps");
    }
    if last_step < run.steps {
        title += &format!(", up to step {last_step}");
    }
    panel.title(picture, &title, &[]);
    panel.origin(picture);
    picture.group("path", |picture| match stride {
        1 => panel.line(picture, points.iter().copied(), Pen::solid(BLUE, 1.4)),
        _ => panel.marks(picture, points.iter().copied(), Mark::Dot, BLUE),
    });
    let marks = [
        ("start", Mark::Hollow, INK, points.first()),
        ("end", Mark::Square, RED, points.last().filter(|_| last_step == run.steps)),
        ("equilibrium", Mark::Cross, INK, held.last().filter(|_| !is_single)),
    ];
    for (k, (name, mark, colour, at)) in
        marks.into_iter().filter(|mark| mark.3.is_some()).enumerate()
    {
        panel.marks(picture, at.copied(), mark, colour);
        picture.key([corner[0] + 90.0 * k as f64, keys], None, Some((mark, colour)), name);
    }
}

fn step_scale(steps: u64) -> Scale {
    let mut scale = Scale::linear("step", [0.0, steps.max(1) as f64]);
    scale.ticks.retain(|(step, _)| step.fract() == 0.0);
    scale
}

/// Each recorded step with the logarithm of its distance.
pub fn decades(run: &Simulation) -> Vec<Point> {
    let records = run.recorded_steps.iter().zip(&run.distances);
    records.map(|(&step, distance)| [step as f64, distance.log10()]).collect()
}

/// The same at the two ends of the run, had each step scaled the distance by the predicted rate.
pub fn prediction(run: &Simulation) -> Option<[Point; 2]> {
    let slope = run.predicted_rate?.max(f64::MIN_POSITIVE).log10();
    let (first, steps) = (run.distances.first()?.log10(), run.steps as f64);
    Some([[0.0, first], [steps, first + steps * slope]])
}
