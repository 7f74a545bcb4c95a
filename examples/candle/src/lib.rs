//! candle's AdamW, checked from a `#[test]`.
#![cfg(test)]

use candle_core::{Device, Result, Tensor, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use unspiral::testing::assert_optimizer;

/// candle's AdamW with its default settings, as a closure that takes one step.
fn adamw(len: usize) -> impl FnMut(&mut [f32], &[f32]) {
    let weights = Var::from_vec(vec![0.0_f32; len], len, &Device::Cpu).unwrap();
    let mut optimizer = AdamW::new(vec![weights.clone()], ParamsAdamW::default()).unwrap();
    let mut step = move |params: &[f32], grads: &[f32]| -> Result<Vec<f32>> {
        // candle takes any two empty tensors for one, and refuses to set it to itself.
        if len == 0 {
            return Ok(Vec::new());
        }
        weights.set(&Tensor::new(params, &Device::Cpu)?)?;
        // This loss has `grads` as its gradient.
        optimizer.backward_step(&weights.mul(&Tensor::new(grads, &Device::Cpu)?)?.sum_all()?)?;
        weights.to_vec1()
    };
    move |params, grads| params.copy_from_slice(&step(params, grads).unwrap())
}

#[test]
fn it_is_adamw() {
    assert_optimizer("adamw:lr=0.001,weight_decay=0.01", adamw);
}

#[test]
#[should_panic(expected = "Diagnosis: decoupled-weight-decay")]
fn it_is_not_adam_with_weight_decay() {
    assert_optimizer("adam:lr=0.001,weight_decay=0.01", adamw);
}
