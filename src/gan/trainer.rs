//! Training a batch of runs, once the kernels that it needs have passed.

use super::{Checkpoint, Config, Plan, ring};
use crate::conformance::{Coverage, OnCpu, Verified, check, edge_cases};
use crate::error::{Error, Result, ensure};
use crate::gpu::{Device, Gpu, Kernel};
use crate::nn::{Cpu, Executor, Op, Wgsl, check_against_twin};
use crate::program::Method;
use rayon::prelude::*;
use serde::Serialize;

/// One run at one step.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Metrics {
    /// The run's seed.
    pub seed: u64,
    /// The number of steps taken.
    pub step: u32,
    /// The number of modes covered; 0 if the run diverged.
    pub modes: usize,
    /// The share of good samples; 0 if the run diverged.
    pub good: f64,
    /// The discriminator's loss on one fresh batch.
    pub discriminator_loss: Option<f64>,
    /// The generator's loss on that batch.
    pub generator_loss: Option<f64>,
    /// Whether the run has held a value that was not finite or was near overflow.
    pub diverged: bool,
    /// The step at which it first did.
    pub diverged_step: Option<u32>,
}

/// A batch of runs in progress.
///
/// ```
/// use unspiral::gan::{Config, Trainer};
///
/// let mut trainer = Trainer::new(&Config { runs: 2, ..Config::default() }, None)?;
/// trainer.advance(100)?;
/// let metrics = trainer.evaluate()?;
/// assert_eq!((metrics[1].seed, metrics[1].step, metrics[1].diverged), (1, 100, false));
/// # Ok::<(), unspiral::Error>(())
/// ```
pub struct Trainer {
    config: Config,
    plan: Plan,
    executor: Box<dyn Executor>,
    device: Device,
    verified: Coverage,
    step: u32,
    /// Runs that had diverged before a checkpoint was loaded.
    lost: Vec<Option<u32>>,
    history: Vec<Metrics>,
    samples: Vec<[f32; 2]>,
}

impl Trainer {
    /// The most steps of a run. The step is a 32-bit counter of its random numbers.
    pub const MOST_STEPS: u32 = 1_000_000_000;

    /// Checks the kernels that `config` needs on `gpu`, or on the CPU without one, and then draws
    /// the first weights.
    ///
    /// # Errors
    /// [`Error::Rejected`] or [`Error::Undecided`] if a kernel does not pass. [`Error::Input`] for
    /// a number of runs or an order that does not fit. [`Error::Device`] if the device fails.
    pub fn new(config: &Config, gpu: Option<&Gpu>) -> Result<Self> {
        Self::with_kernels(config, gpu, |method| Ok(method.wgsl().into_owned()))
    }

    /// As [`new`](Self::new), with the WGSL of each optimizer kernel from `source`.
    ///
    /// # Errors
    /// As [`new`](Self::new), and those of `source`.
    pub fn with_kernels(
        config: &Config,
        gpu: Option<&Gpu>,
        source: impl Fn(&Method) -> Result<String>,
    ) -> Result<Self> {
        let (seeds, plan) = (config.seeds()?, Plan::new(config)?);
        let refusal =
            |error: Error| error.within("training did not start, as a kernel did not pass");
        let mut methods = Vec::from(config.specs().map(|spec| spec.method()));
        methods.dedup_by(|a, b| std::ptr::eq(*a, *b));

        let (mut verified, mut kernels) = (Coverage::default(), Vec::new());
        for method in methods {
            if let Some(gpu) = gpu {
                let kernel = Kernel::from_source(gpu, method, &source(method)?)?;
                let kernel = Verified::new(kernel, config.seed).map_err(refusal)?;
                verified.merge(kernel.coverage().clone());
                kernels.push(kernel);
            } else {
                let cases = edge_cases(method, config.seed)?;
                verified.merge(check(&mut OnCpu::default(), cases).map_err(refusal)?);
            }
        }
        let mut executor: Box<dyn Executor> = match gpu {
            Some(gpu) => Box::new(Wgsl::new(gpu, &plan.layout, &seeds, kernels)?),
            None => Box::new(Cpu::<f32>::new(&plan.layout, &seeds)),
        };

        // The network's kernels are checked on the real start and on a step that moves no player.
        plan.load_data(&mut *executor, seeds.len())?;
        let trial = plan.step.iter().filter(|op| !matches!(op, Op::Update { .. }));
        let ops: Vec<_> = plan.initialise.iter().chain(trial).cloned().collect();
        let networks = check_against_twin(&mut *executor, &plan.layout, &seeds, &ops, 0);
        verified.merge(networks.map_err(refusal)?);

        Ok(Self {
            config: config.clone(),
            plan,
            executor,
            device: gpu.map_or_else(Device::cpu, |gpu| gpu.description().clone()),
            verified,
            step: 0,
            lost: vec![None; seeds.len()],
            history: Vec::new(),
            samples: Vec::new(),
        })
    }

    /// Continues from `checkpoint`, on any device. On the one that wrote it, the run has the bits
    /// of one that was never stopped.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn resume(checkpoint: Checkpoint, gpu: Option<&Gpu>) -> Result<Self> {
        let mut trainer = Self::new(&checkpoint.config, gpu)?;
        let views = [0, 1].map(|player| trainer.plan.carried(player)).concat();
        for (view, values) in views.into_iter().zip(&checkpoint.tensors) {
            trainer.executor.write(view.tensor, values)?;
        }
        let Checkpoint { step, diverged: lost, history, .. } = checkpoint;
        Ok(Self { step, lost, history, ..trainer })
    }

    /// Everything that [`resume`](Self::resume) needs.
    ///
    /// # Errors
    /// [`Error::Device`] if the device fails.
    pub fn checkpoint(&mut self) -> Result<Checkpoint> {
        let views = [0, 1].map(|player| self.plan.carried(player)).concat();
        Ok(Checkpoint {
            config: self.config.clone(),
            step: self.step,
            tensors: views
                .iter()
                .map(|view| self.executor.read(view.tensor))
                .collect::<Result<_>>()?,
            diverged: self.diverged()?,
            history: self.history.clone(),
        })
    }

    /// Takes `steps` steps, and reads nothing back.
    ///
    /// # Errors
    /// [`Error::Input`] past [`MOST_STEPS`](Self::MOST_STEPS). [`Error::Device`] if the device fails.
    pub fn advance(&mut self, steps: u32) -> Result<()> {
        let (last, most) = (self.step.saturating_add(steps), Self::MOST_STEPS);
        ensure!(last <= most, Input, "a run has at most {most} steps; ask for fewer");
        self.executor.run(&self.plan.step, self.step + 1..last + 1)?;
        self.step = last;
        Ok(())
    }

    /// Draws new [`samples`](Self::samples), and returns each run's metrics, which also join the
    /// [`history`](Self::history). It does not change the course of training.
    ///
    /// # Errors
    /// [`Error::Device`] if the device fails.
    pub fn evaluate(&mut self) -> Result<&[Metrics]> {
        let (step, loss, runs) = (self.step, self.config.loss, self.config.runs);
        self.executor.run(&self.plan.evaluate, step..step + 1)?;
        self.samples = self.executor.read(self.plan.samples.tensor)?.as_chunks().0.to_vec();
        let logits = self.executor.read(self.plan.logits.tensor)?;
        let (seeds, diverged) = (self.config.seeds()?, self.diverged()?);
        let logits = logits.par_chunks(self.plan.logits.size());
        let each = (self.samples.par_chunks_mut(ring::SAMPLES), logits, seeds, diverged);
        let metrics = each.into_par_iter().map(|(samples, logits, seed, diverged_step)| {
            let diverged = diverged_step.is_some();
            if diverged {
                samples.fill([f32::NAN; 2]);
            }
            let logits: Vec<f64> = logits.iter().map(|&logit| logit.into()).collect();
            let (real, generated) = logits.split_at(logits.len() / 2);
            let [discriminator_loss, generator_loss] =
                loss.values(real, generated).map(|value| (!diverged).then_some(value));
            let (modes, good) = ring::score(samples);
            Metrics {
                seed,
                step,
                modes,
                good,
                discriminator_loss,
                generator_loss,
                diverged,
                diverged_step,
            }
        });
        if self.history.last().is_some_and(|last| last.step == step) {
            self.history.truncate(self.history.len() - runs);
        }
        self.history.par_extend(metrics);
        Ok(&self.history[self.history.len() - runs..])
    }

    fn diverged(&mut self) -> Result<Vec<Option<u32>>> {
        Ok(self.lost.iter().zip(self.executor.diverged()?).map(|(old, new)| old.or(new)).collect())
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Where it runs.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// What the kernels passed before training started.
    pub fn verified(&self) -> &Coverage {
        &self.verified
    }

    /// The number of steps taken.
    pub fn step(&self) -> u32 {
        self.step
    }

    /// The metrics of every run at each evaluation so far.
    pub fn history(&self) -> &[Metrics] {
        &self.history
    }

    /// The latest evaluation's [`ring::SAMPLES`] samples of each run in turn. Those of a run that
    /// diverged are NaN.
    pub fn samples(&self) -> &[[f32; 2]] {
        &self.samples
    }
}
