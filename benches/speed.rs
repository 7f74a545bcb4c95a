//! Times the work that `benches/peers.py` times in JAX, PyTorch and numpy. Each figure is the median
//! of five. `cargo bench -- gpu` also times the kernels on hardware, and `software` on lavapipe.

use std::time::Instant;
use unspiral::conformance::{OnCpu, Verified, check, edge_cases};
use unspiral::gan::{Config, Trainer};
use unspiral::gpu::{Choice, Gpu, Kernel};
use unspiral::random::Sequence;
use unspiral::spectrum::eigenvalues;
use unspiral::{DMatrix, Optimizer, Result, Spec};

const LENGTHS: [usize; 3] = [10_000, 1_000_000, 16_000_000];
const SPEC: &str = "complex-adam:lr=0.001,beta1=0.8@pi/8";

/// The median seconds of `work`, after one run to warm up.
fn seconds(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..6 {
        let started = Instant::now();
        work()?;
        times.push(started.elapsed().as_secs_f64());
    }
    times[1..].sort_by(f64::total_cmp);
    Ok(times[3])
}

fn gradients(len: usize) -> Vec<f32> {
    let mut random = Sequence::new(0, 0);
    (0..len).map(|_| random.uniform(-1.0, 1.0) as f32).collect()
}

fn report_rate(name: &str, len: usize, steps: usize, seconds: f64) {
    println!(
        "{name}, {len} elements: {:.0} million a second",
        (len * steps) as f64 / seconds / 1e6
    );
}

fn optimizers() -> Result<()> {
    for text in [SPEC, "adam:lr=0.001"] {
        let spec: Spec = text.parse()?;
        check(&mut OnCpu::default(), edge_cases(spec.method(), 0)?)?;
        for len in LENGTHS {
            let (mut optimizer, mut params) = (Optimizer::new(&spec, len), vec![0.0; len]);
            let (grads, steps) = (gradients(len), 64_000_000 / len);
            let time =
                seconds(|| (0..steps).try_for_each(|_| optimizer.step(&mut params, &grads)))?;
            report_rate(spec.method().name, len, steps, time);
        }
    }
    Ok(())
}

fn kernel(gpu: &Gpu) -> Result<()> {
    let spec: Spec = SPEC.parse()?;
    let verified = Verified::new(Kernel::new(gpu, spec.method())?, 0)?;
    for len in LENGTHS {
        let buffers: Vec<_> =
            spec.method().buffers().iter().map(|_| gpu.storage(len as u64)).collect();
        gpu.write(&buffers[1], &gradients(len))?;
        let steps: Vec<_> =
            (1..=(64_000_000 / len as u64).clamp(20, 1000)).map(|t| spec.coefficients(t)).collect();
        let time = seconds(|| {
            let launch =
                verified.kernel().prepare(&buffers, 0..len as u64, &steps, gpu.limits())?;
            gpu.compute(|pass| (0..steps.len()).for_each(|step| launch.encode(pass, step)));
            gpu.wait()
        })?;
        report_rate("complex-adam kernel", len, steps.len(), time);
    }
    Ok(())
}

fn ring(gpu: Option<&Gpu>, steps: u32) -> Result<()> {
    for runs in [1, 16, 100] {
        let mut trainer = Trainer::new(&Config { runs, ..Config::default() }, gpu)?;
        let time = seconds(|| trainer.advance(steps))? / f64::from(steps) / runs as f64;
        println!("ring, {runs} runs: {:.1} microseconds for a step of a run", 1e6 * time);
    }
    Ok(())
}

fn spectra() -> Result<()> {
    for (n, repeats) in [(8, 2000), (64, 20), (500, 1)] {
        let mut random = Sequence::new(0, 0);
        let matrix = DMatrix::from_fn(n, n, |_, _| random.uniform(-1.0, 1.0));
        let time = seconds(|| (0..repeats).try_for_each(|_| eigenvalues(&matrix).map(drop)))?;
        println!("eigenvalues, {n} x {n}: {:.3} ms", 1e3 * time / f64::from(repeats));
    }
    Ok(())
}

fn main() -> Result<()> {
    println!("On the CPU, with {} threads", rayon::current_num_threads());
    optimizers()?;
    ring(None, 500)?;
    spectra()?;
    for choice in std::env::args().filter_map(|argument| argument.parse::<Choice>().ok()) {
        if let Some(gpu) = Gpu::open(choice, None)? {
            println!("On {}", gpu.description());
            kernel(&gpu)?;
            ring(Some(&gpu), 50)?;
        }
    }
    Ok(())
}
