//! What tuning makes least. Only a few modes ever set the radius, so it follows those that it has
//! met, and looks at all of them only for a search's best point.

use super::dials::Dials;
use super::landscape::{Batch, Landscape, Probe};
use super::lanes::{LANES, Roots, each};
use super::search::Objective;
use num_complex::Complex64;

/// A scaled game must keep this share of the rate. With none, the answer would only just converge there.
const KEPT: f64 = 0.1;

#[derive(Clone)]
pub(super) struct Radius<'a> {
    landscape: &'a Landscape<'a>,
    dials: &'a Dials,
    scales: Vec<f64>,
    probes: Vec<(Probe, Roots)>,
    batch: Batch,
}

/// A scaled game's radius, as the radius of the game itself that it would just allow.
fn weighed(radius: f64, scale: f64) -> f64 {
    if scale == 1.0 { radius } else { 1.0 - (1.0 - radius) / KEPT }
}

impl<'a> Radius<'a> {
    pub(super) fn new(landscape: &'a Landscape<'a>, dials: &'a Dials, margin: f64) -> Self {
        let shares: &[f64] = match landscape.solved_size() {
            _ if margin == 0.0 => &[0.0],
            Some(_) => &[0.0, 1.0, -1.0],
            None => &[0.0, 1.0, -1.0, 0.5, -0.5],
        };
        let scales = shares.iter().map(|share| 1.0 + share * margin).collect();
        let mut radius =
            Self { landscape, dials, scales, probes: Vec::new(), batch: landscape.batch() };
        // The largest, the smallest, the least damped and the most rotational mode are the usual ones.
        let scores: [fn(Complex64) -> f64; 4] =
            [|z| z.norm(), |z| -z.norm(), |z| -z.re, |z| -z.inv().re];
        for (family, own) in landscape.families.iter().enumerate() {
            let values = own.values.sample(2);
            for (rank, score) in scores.iter().enumerate() {
                if let Some(&value) = values.iter().max_by(|&&a, &&b| score(a).total_cmp(&score(b)))
                {
                    radius.follow(Probe { family, value, scale: 1.0 });
                    if rank == 0 {
                        radius.follow(Probe { family, value, scale: 1.0 + margin });
                    }
                }
            }
        }
        radius
    }

    fn follow(&mut self, probe: Probe) -> bool {
        let is_new = self.probes.iter().all(|(known, _)| *known != probe);
        self.probes.extend(is_new.then(|| (probe, Roots::new())));
        is_new
    }

    pub(super) fn scales(&self) -> &[f64] {
        &self.scales
    }

    /// The true value at `setting`, and what sets it.
    pub(super) fn worst(&self, setting: &[Complex64]) -> (f64, Probe) {
        let at = |&scale: &f64| {
            let (radius, probe) = self.landscape.worst_at(setting, scale);
            (weighed(radius, scale), probe)
        };
        self.scales.iter().map(at).max_by(|a, b| a.0.total_cmp(&b.0)).expect("a scale")
    }
}

impl Objective for Radius<'_> {
    fn values(&mut self, points: &[Vec<f64>]) -> Vec<f64> {
        let settings: Vec<_> = points.iter().map(|point| self.dials.setting(point)).collect();
        self.batch.fill(points.len(), |point, knob| settings[point][knob]);
        let mut worst = [0.0; LANES];
        for (probe, roots) in &mut self.probes {
            let floor =
                each(|i| if probe.scale == 1.0 { worst[i] } else { 1.0 - (1.0 - worst[i]) * KEPT });
            let radii = self.landscape.read(&mut self.batch, *probe, roots, &floor).radius;
            worst = each(|i| weighed(radii[i], probe.scale).max(worst[i]));
        }
        worst[..points.len()].to_vec()
    }

    fn learn(&mut self, point: &[f64]) -> bool {
        let (truth, probe) = self.worst(&self.dials.setting(point));
        let known = self.values(&[point.to_vec()])[0];
        // A segment's peak moves with the setting, so a gain below the search's accuracy is ignored.
        truth > known + 1e-8 * (1.0 - known).abs() + 1e-13 && self.follow(probe)
    }
}
