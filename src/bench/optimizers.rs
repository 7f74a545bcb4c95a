//! Optimizer steps, and the checks of them.

use super::{Timed, calls_a_second, noise};
use crate::conformance::{OnCpu, Verified, check, compare, edge_cases};
use crate::error::{Result, ensure};
use crate::gpu::{Gpu, Kernel};
use crate::rules::{Optimizer, Spec};
use crate::suite::{self, Options};

const COMPLEX_ADAM: &str = "complex-adam:lr=0.001,beta1=0.8@pi/8";
/// Steps or copies in one submit, so that waiting for it does not count.
const BATCH: usize = 20;

fn gradients(len: usize) -> Vec<f32> {
    noise(len).map(|value| value as f32).collect()
}

pub(super) fn complex_adam(len: usize, gpu: Option<&Gpu>) -> Result<Timed> {
    steps(&COMPLEX_ADAM.parse()?, len, gpu)
}

pub(super) fn adam(len: usize, gpu: Option<&Gpu>) -> Result<Timed> {
    steps(&"adam:lr=0.001".parse()?, len, gpu)
}

fn steps(spec: &Spec, len: usize, gpu: Option<&Gpu>) -> Result<Timed> {
    let (method, grads) = (spec.method(), gradients(len));
    let Some(gpu) = gpu else {
        check(&mut OnCpu::default(), edge_cases(method, 0)?)?;
        let (mut optimizer, mut params) = (Optimizer::new(spec, len), vec![0.0; len]);
        return Ok((len as f64 * calls_a_second(|| optimizer.step(&mut params, &grads))?, None));
    };
    let verified = Verified::new(Kernel::new(gpu, method)?, 0)?;
    let buffers: Vec<_> = method.buffers().iter().map(|_| gpu.storage(len as u64)).collect();
    gpu.write(&buffers[1], &grads)?;
    let steps: Vec<_> = (1..=BATCH as u64).map(|step| spec.coefficients(step)).collect();
    let launch = verified.kernel().prepare(&buffers, 0..len as u64, &steps, gpu.limits())?;
    let submits = calls_a_second(|| {
        gpu.compute(|pass| (0..BATCH).for_each(|step| launch.encode(pass, step)));
        gpu.wait()
    })?;
    Ok(((len * BATCH) as f64 * submits, None))
}

/// The bytes that the driver's own copy reads and writes, which is as fast as memory goes.
pub(super) fn copy(len: usize, gpu: &Gpu) -> Result<Timed> {
    let (values, [from, to]) = (gradients(len), [(); 2].map(|()| gpu.storage(len as u64)));
    gpu.write(&from, &values)?;
    let submits = calls_a_second(|| {
        gpu.submit(|encoder| {
            (0..BATCH).for_each(|_| encoder.copy_buffer_to_buffer(&from, 0, &to, 0, None))
        });
        gpu.wait()
    })?;
    ensure!(gpu.read::<f32>(&to, len as u64)? == values, Rejected, "the device's copy differs");
    Ok(((8 * len * BATCH) as f64 * submits, None))
}

/// The check of one step of complex Adam against its bound.
pub(super) fn bound(len: usize) -> Result<Timed> {
    let (spec, grads): (Spec, _) = (COMPLEX_ADAM.parse()?, gradients(len));
    let (mut optimizer, mut params) = (Optimizer::new(&spec, len), vec![0.0; len]);
    let mut step = || -> Result<Vec<_>> {
        optimizer.step(&mut params, &grads)?;
        Ok([&[params.clone(), grads.clone()], optimizer.state()].concat())
    };
    let (before, after, coefficients) = (step()?, step()?, spec.coefficients(2));
    let [before, after] =
        [&before, &after].map(|side| side.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let checks =
        calls_a_second(|| compare(spec.method(), &coefficients, &before, &after, 0).map(drop))?;
    Ok((len as f64 * checks, None))
}

/// Complex Adam's stream, as `verify` runs it.
pub(super) fn verification(len: usize, gpu: &Gpu) -> Result<Timed> {
    let options =
        Options { elements: Some(len as u64), steps: Some(BATCH as u32), ..Options::default() };
    let checks = suite::select(&["kernels/complex-adam/stream".into()], &options)?;
    let streams = calls_a_second(|| {
        let outcome = checks[0].run(&options, Some(gpu));
        ensure!(outcome.status.is_success(), Rejected, "{}", outcome.message);
        Ok(())
    })?;
    Ok(((len * BATCH) as f64 * streams, None))
}
