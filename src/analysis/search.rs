//! The least of a function on the unit cube, by differential evolution.
//!
//! A radius has cusps and narrow curved valleys, and is best where roots meet, so no derivative
//! helps. Several populations search apart, since there are local minima, and the best one goes on.

use crate::random::Sequence;
use rayon::prelude::*;

/// A function that may know only a part of what makes it large, and learn the rest.
pub(super) trait Objective: Clone + Send + Sync {
    /// Its values at up to 32 points, as far as it knows.
    fn values(&mut self, points: &[Vec<f64>]) -> Vec<f64>;
    /// Looks at everything at `point`, and says whether that raised its value there.
    fn learn(&mut self, point: &[f64]) -> bool;
}

/// How hard to search.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budget {
    pub(super) populations: u64,
    /// Points in each, at most 32.
    pub(super) size: usize,
    pub(super) generations: usize,
    /// The search ends once all points' distances from 1 agree to this share.
    pub(super) tolerance: f64,
}

/// The best point found in `dimensions` dimensions.
pub(super) fn minimise(
    objective: &impl Objective,
    dimensions: usize,
    budget: Budget,
    seed: u64,
) -> Vec<f64> {
    let explore = |stream| {
        let mut population =
            Population::new(objective.clone(), dimensions, budget, Sequence::new(seed, stream));
        population.evolve(budget.generations, budget.tolerance.max(1e-3));
        population
    };
    let all: Vec<_> = (0..budget.populations).into_par_iter().map(explore).collect();
    let mut best = all
        .into_iter()
        .min_by(|a, b| a.members[0].0.total_cmp(&b.members[0].0))
        .expect("a population");
    best.evolve(budget.generations * budget.populations.min(4) as usize / 2, budget.tolerance);
    best.members.swap_remove(0).1
}

struct Population<O> {
    objective: O,
    /// Each value with its point, the best first.
    members: Vec<(f64, Vec<f64>)>,
    random: Sequence,
}

impl<O: Objective> Population<O> {
    /// The best of some random points.
    fn new(objective: O, dimensions: usize, budget: Budget, random: Sequence) -> Self {
        let mut population = Self { objective, members: Vec::new(), random };
        for _ in 0..(budget.generations / 16).clamp(2, 6) {
            let mut point =
                || (0..dimensions).map(|_| population.random.uniform(0.0, 1.0)).collect();
            let points = (0..budget.size).map(|_| point()).collect();
            population.admit(points);
        }
        population.members.truncate(budget.size);
        population
    }

    fn admit(&mut self, points: Vec<Vec<f64>>) {
        self.members.extend(self.objective.values(&points).into_iter().zip(points));
        self.members.sort_by(|a, b| a.0.total_cmp(&b.0));
    }

    /// Makes the best member's value its true one.
    fn learn(&mut self) -> bool {
        let mut has_learnt = false;
        while self.objective.learn(&self.members[0].1) {
            let points = self.members.drain(..).map(|(_, point)| point).collect();
            self.admit(points);
            has_learnt = true;
        }
        has_learnt
    }

    fn evolve(&mut self, generations: usize, tolerance: f64) {
        for generation in 0..generations {
            // A population that closes in on a point that it misjudges cannot spread out again.
            if generation.is_power_of_two() || generation % 16 == 0 {
                self.learn();
            }
            let (best, typical) = (self.members[0].0, self.members[self.members.len() * 3 / 4].0);
            if typical - best <= tolerance * (1.0 - best).abs() + 1e-15
                && generation >= 8
                && !self.learn()
            {
                return;
            }
            let trials: Vec<_> = (0..self.members.len()).map(|own| self.trial(own)).collect();
            let tried = self.objective.values(&trials).into_iter().zip(trials);
            for (member, trial) in self.members.iter_mut().zip(tried) {
                if trial.0 <= member.0 {
                    *member = trial;
                }
            }
            self.members.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        self.learn();
    }

    /// A step towards one of the best members, and along the difference of two others.
    fn trial(&mut self, own: usize) -> Vec<f64> {
        let (random, size) = (&mut self.random, self.members.len());
        let mut pick = |among: usize| &self.members[(random.bits() % among as u64) as usize].1;
        let (leader, first, second) = (pick(size / 4), pick(size), pick(size));
        let (point, factor) = (&self.members[own].1, random.uniform(0.4, 1.0));
        let moved = |k: usize| point[k] + factor * (leader[k] - point[k] + first[k] - second[k]);
        // A point past a wall goes onto it now and then, since a best setting can lie there.
        let share = random.pick([0.5, 0.5, 0.5, 1.0]);
        let inside = |k: usize| match moved(k) {
            free if (0.0..=1.0).contains(&free) => free,
            past => point[k] + share * (past.clamp(0.0, 1.0) - point[k]),
        };
        (0..point.len()).map(inside).collect()
    }
}
