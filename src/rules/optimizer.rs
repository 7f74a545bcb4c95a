//! A rule running on the CPU, with its state and step count.

use super::Spec;
use crate::error::{Result, ensure};
use crate::scalar::Float;
use num_complex::Complex64;
use rayon::prelude::*;

/// Elements for one thread at a time. Shorter steps end before another thread would wake.
const BLOCK: usize = 1 << 16;

/// An optimizer for one vector of `f32` or `f64` parameters.
///
/// ```
/// use unspiral::Optimizer;
///
/// let mut optimizer = Optimizer::new(&"momentum:lr=1,beta=-0.5".parse()?, 2);
/// let mut params = [0.0_f32, 0.0];
/// optimizer.step(&mut params, &[1.0, 2.0])?;
/// optimizer.step_with(0.5, &mut params, &[1.0, 2.0])?; // a step size for this step alone
/// assert_eq!(params, [-1.25, -2.5]);
///
/// assert!(optimizer.step(&mut params, &[1.0]).is_err());
/// # Ok::<(), unspiral::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Optimizer<T> {
    spec: Spec,
    len: usize,
    state: Vec<Vec<T>>,
    steps: u64,
}

impl<T: Float> Optimizer<T> {
    /// A fresh optimizer for `len` parameters.
    pub fn new(spec: &Spec, len: usize) -> Self {
        let state = vec![vec![T::constant(0.0); len]; spec.method().state.len()];
        Self { spec: spec.clone(), len, state, steps: 0 }
    }

    /// The rule and its keys.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The number of steps taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The buffers that the rule's [`STATE`](crate::program::Rule::STATE) names.
    pub fn state(&self) -> &[Vec<T>] {
        &self.state
    }

    /// Continues from the `state` that was held after `steps` steps.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) if `state` has another shape than [`state`](Self::state).
    pub fn restore(&mut self, steps: u64, state: Vec<Vec<T>>) -> Result<()> {
        let (buffers, len) = (self.state.len(), self.len);
        let fits = state.len() == buffers && state.iter().all(|buffer| buffer.len() == len);
        ensure!(fits, Input, "`{}` needs {buffers} buffers of {len} values as state", self.spec);
        ensure!(steps < 1 << 63, Input, "a step count of {steps} is too large; keep it below 2^63");
        (self.steps, self.state) = (steps, state);
        Ok(())
    }

    /// Takes one step.
    ///
    /// # Errors
    /// [`Error::Input`](crate::Error::Input) if a slice has the wrong length. Nothing changes then.
    pub fn step(&mut self, params: &mut [T], grads: &[T]) -> Result<()> {
        self.advance(&self.spec.coefficients(self.steps + 1), params, grads)
    }

    /// Takes one step with `step_size` in place of the spec's `lr`, as a schedule does.
    ///
    /// # Errors
    /// As [`step`](Self::step), and if the rule does not take that step size.
    pub fn step_with(
        &mut self,
        step_size: impl Into<Complex64>,
        params: &mut [T],
        grads: &[T],
    ) -> Result<()> {
        let spec = self.spec.with("lr", step_size)?;
        self.advance(&spec.coefficients(self.steps + 1), params, grads)
    }

    fn advance(&mut self, coefficients: &[f64], params: &mut [T], grads: &[T]) -> Result<()> {
        ensure!(
            params.len() == self.len && grads.len() == self.len,
            Input,
            "got {} parameters and {} gradients; give the {} that the optimizer was made for",
            params.len(),
            grads.len(),
            self.len
        );
        let method = self.spec.method();
        if self.len <= BLOCK {
            let mut state: Vec<_> = self.state.iter_mut().map(Vec::as_mut_slice).collect();
            method.apply(coefficients, params, grads, &mut state);
        } else {
            let mut buffers: Vec<_> = self.state.iter_mut().map(|b| b.chunks_mut(BLOCK)).collect();
            let state: Vec<Vec<_>> = (0..self.len.div_ceil(BLOCK))
                .map(|_| buffers.iter_mut().flat_map(Iterator::next).collect())
                .collect();
            (params.par_chunks_mut(BLOCK), grads.par_chunks(BLOCK), state)
                .into_par_iter()
                .for_each(|(x, g, mut state)| method.apply(coefficients, x, g, &mut state));
        }
        self.steps += 1;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec() -> Spec {
        "complex-adam:lr=0.1,beta1=0.8+0.3i".parse().unwrap()
    }

    #[test]
    fn threads_and_vectors_give_the_bits_of_one_element_at_a_time() {
        let len = 2 * BLOCK + 3;
        let grads: Vec<f32> = (0..len).map(|i| (i as f32).sin()).collect();
        let (mut whole, mut params) = (Optimizer::new(&spec(), len), vec![1.0; len]);
        (0..3).for_each(|_| whole.step(&mut params, &grads).unwrap());
        for (x, g) in params.into_iter().zip(grads) {
            let (mut single, mut alone) = (Optimizer::new(&spec(), 1), [1.0]);
            (0..3).for_each(|_| single.step(&mut alone, &[g]).unwrap());
            assert_eq!([x], alone);
        }
    }

    #[test]
    fn a_restored_optimizer_continues_alike() {
        let (mut first, mut x) = (Optimizer::new(&spec(), 1), [1.0]);
        (0..3).for_each(|_| first.step(&mut x, &[2.0]).unwrap());
        let (mut second, mut y) = (Optimizer::new(&spec(), 1), x);
        assert!(second.restore(3, vec![vec![0.0]]).is_err());
        second.restore(first.steps(), first.state().to_vec()).unwrap();
        first.step(&mut x, &[1.0]).unwrap();
        second.step(&mut y, &[1.0]).unwrap();
        assert_eq!(x, y);
    }

    #[test]
    fn a_scheduled_step_has_its_own_number() {
        let [mut plain, mut scheduled] = [(); 2].map(|()| (Optimizer::new(&spec(), 1), [1.0]));
        for g in [2.0, -1.0] {
            plain.0.step(&mut plain.1, &[g]).unwrap();
            scheduled.0.step_with(0.1, &mut scheduled.1, &[g]).unwrap();
        }
        assert_eq!(plain.1, scheduled.1);
    }

    #[test]
    fn a_refused_step_changes_nothing() {
        let (mut optimizer, mut x) = (Optimizer::new(&spec(), 1), [1.0]);
        assert!(optimizer.step_with(f64::NAN, &mut x, &[1.0]).is_err());
        assert!(optimizer.step_with(Complex64::I, &mut x, &[1.0]).is_err());
        assert_eq!((x, optimizer.steps()), ([1.0], 0));
    }
}
