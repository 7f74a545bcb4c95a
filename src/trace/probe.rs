//! Gradients that are designed to expose faults.

use crate::error::{Result, ensure};
use crate::random::Sequence;

/// The kinds of column, which then repeat. A prime, so that no block size lines up with them.
const KINDS: usize = 67;
/// The most gradients, which take 4 bytes each.
const MOST_VALUES: usize = 1 << 28;

/// Gradients to feed an optimizer, and parameters to start it from.
///
/// Most parameters start at zero, where f32 resolves the smallest update. Gradients far below eps
/// then pin the step size, and those near eps and its root show where eps stands.
#[derive(Clone, Debug)]
pub struct Probe {
    /// The starting parameters.
    pub start: Vec<f32>,
    /// A row of gradients for each step.
    pub grads: Vec<f32>,
}

impl Probe {
    /// The usual number of steps.
    pub const STEPS: usize = 40;
    /// The usual length: a prime just past a workgroup and a few vectors.
    pub const ELEMENTS: usize = 331;

    /// The probe for `elements` parameters. The last one always moves, so a skipped tail shows.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) for over 2^28 values in all.
    pub fn new(steps: usize, elements: usize, seed: u64) -> Result<Self> {
        let size = steps.max(1).checked_mul(elements.max(1)).filter(|&size| size <= MOST_VALUES);
        ensure!(
            size.is_some(),
            Input,
            "{steps} steps of {elements} elements are too many; give at most 2^28 in all"
        );
        let mut probe = Self { start: vec![0.0; elements], grads: vec![0.0; steps * elements] };
        for index in 0..elements {
            // Stepping by 29 puts unlike kinds side by side, so any short run has a mixture.
            let kind = (elements - 1 - index) % KINDS * 29 % KINDS;
            let mut random = Sequence::new(seed, index as u64);
            probe.start[index] = start(kind, &mut random) as f32;
            for step in 0..steps {
                probe.grads[step * elements + index] =
                    gradient(kind, step, steps, &mut random) as f32;
            }
        }
        Ok(probe)
    }
}

fn noise(random: &mut Sequence) -> f64 {
    random.pick([-1.0, 1.0]) * random.log_uniform(0.1, 2.0)
}

fn start(kind: usize, random: &mut Sequence) -> f64 {
    match kind {
        50..=52 => [1.0, -1e-3, 1e3][kind - 50],
        60.. => noise(random),
        _ => 0.0,
    }
}

fn gradient(kind: usize, step: usize, steps: usize, random: &mut Sequence) -> f64 {
    let (noise, decade) = (noise(random), |power: f64| 10.0_f64.powf(power));
    let impulse = |at: usize, size: f64| if step == at { size } else { 0.0 };
    match kind {
        0 => noise,
        // Noise at every half decade from 1e-12 to 1e6.
        1..=37 => noise * decade((kind as f64 - 25.0) / 2.0),
        38..=44 => impulse(0, decade(3.0 * (kind as f64 - 42.0))),
        45..=47 => impulse((kind - 44) * steps / 6, [1.0, -1e-3, 1e3][kind - 45]),
        48..=52 => 0.0,
        53 => 1.0,
        54 => -1e-10,
        55 => [1.0, -1.0][step % 2],
        56 => [-1e-3, 1e-3][2 * step / steps],
        // One large gradient, which a running maximum keeps and a mean forgets.
        57 => impulse(0, 10.0) + 1e-2 * noise,
        58 | 59 => noise * random.pick([0.0, 1.0]),
        _ => noise * decade(kind as f64 - 65.0),
    }
}
