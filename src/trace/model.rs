//! A rule as it is replayed: its graphs, which a variant may rewrite, and its habits.

use super::storage::Format;
use crate::program::{Graph, Node};
use crate::rules::Spec;

/// What is lost at one step, as when a checkpoint is loaded.
#[derive(Clone, Copy, Debug)]
pub(super) struct Loss {
    /// The step, from 1, that first goes without it.
    pub(super) step: u64,
    /// Which buffers are zero again, by the end of their names.
    pub(super) buffers: Option<&'static str>,
    pub(super) counter: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Model {
    pub(super) spec: Spec,
    pub(super) host: Graph,
    pub(super) update: Graph,
    /// Nodes of the update whose value is rounded to a short format.
    pub(super) rounded: Vec<(usize, Format)>,
    /// The format that each buffer is stored in, if it is a short one.
    pub(super) stored: Vec<Option<Format>>,
    /// The step number that the rule sees at each step.
    pub(super) counter: fn(u64) -> u64,
    pub(super) loss: Option<Loss>,
    /// A factor on the trace's schedule.
    pub(super) schedule_scale: f64,
    /// An element whose gradient is zero keeps its parameter and state.
    pub(super) skips_zeros: bool,
    /// Elements that never move are not held against it.
    pub(super) skips_elements: bool,
    /// Squares become infinite as soon as the gradient's own square does.
    pub(super) squares_overflow: bool,
    /// The first buffer is the last displacement, as in `x + beta (x - x_previous)`.
    pub(super) uses_previous_point: bool,
    /// The arithmetic is f32 even if the parameters are f64.
    pub(super) is_single: bool,
}

impl Model {
    pub(super) fn new(spec: &Spec) -> Self {
        Self {
            spec: spec.clone(),
            host: spec.method().coefficient_graph(),
            update: spec.method().graph(),
            rounded: Vec::new(),
            stored: vec![None; spec.method().state.len()],
            counter: |step| step,
            loss: None,
            schedule_scale: 1.0,
            skips_zeros: false,
            skips_elements: false,
            squares_overflow: false,
            uses_previous_point: false,
            is_single: false,
        }
    }

    /// The step number that the rule sees at `step`.
    pub(super) fn count(&self, step: u64) -> u64 {
        let restart = self.loss.filter(|loss| loss.counter && step >= loss.step);
        (self.counter)(restart.map_or(step, |loss| step + 1 - loss.step))
    }

    /// The parts of the keys, with a schedule's step size in place of `lr`.
    pub(super) fn parts(&self, step_size: Option<f64>) -> Vec<f64> {
        let mut parts = self.spec.parts().to_vec();
        if let Some((step_size, at)) = step_size.zip(self.key("lr")) {
            parts[2 * at..][..2].copy_from_slice(&[step_size * self.schedule_scale, 0.0]);
        }
        parts
    }

    pub(super) fn key(&self, name: &str) -> Option<usize> {
        self.spec.method().keys.iter().position(|key| key.name == name)
    }

    pub(super) fn buffer(&self, name: &str) -> Option<usize> {
        self.spec.method().state.iter().position(|state| state.name == name)
    }

    pub(super) fn coefficient(&self, name: &str) -> Option<usize> {
        self.spec.method().coefficients.iter().position(|&own| own == name)
    }

    /// The position of a complex buffer's real part, which its imaginary part follows.
    pub(super) fn complex_buffer(&self) -> Option<usize> {
        let pairs = self.spec.method().state.windows(2);
        pairs
            .into_iter()
            .position(|pair| pair[0].name.ends_with(".re") && pair[1].name.ends_with(".im"))
    }

    /// Whether `key` is there and not zero.
    pub(super) fn has(&self, key: &str) -> bool {
        self.key(key).is_some_and(|at| self.spec.parts()[2 * at..][..2] != [0.0; 2])
    }

    /// Gives the update a further coefficient, the host's node `value`, and returns its node there.
    pub(super) fn send(&mut self, value: usize) -> usize {
        self.host.outputs.push(value);
        self.update.push(Node::Coefficient(self.host.outputs.len() - 1))
    }
}
