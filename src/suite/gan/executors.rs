//! Each f32 executor against its f64 twin, and what it does when a run diverges.

use crate::conformance::{Coverage, Verified};
use crate::error::{Result, ensure};
use crate::gan::{Config, Loss, Plan, SAMPLES};
use crate::gpu::{Gpu, Kernel};
use crate::nn::{Cpu, Executor, Op, Tensor, Wgsl, check_against_twin};
use crate::suite::check::{Evidence, Options};
use crate::suite::property::rejection;
use std::ops::Range;

/// A plan with its seeds and verified kernels, from which executors are made.
struct Bench<'a> {
    plan: Plan,
    seeds: Vec<u64>,
    device: Option<(&'a Gpu, Vec<Verified>)>,
}

impl<'a> Bench<'a> {
    /// Three runs, with a seed that uses all 64 bits.
    fn new(options: &Options, gpu: Option<&'a Gpu>, config: Config) -> Result<Self> {
        let config = Config { seed: crate::random::mix(options.seed, 0), runs: 3, ..config };
        let verify = |gpu: &'a Gpu| -> Result<_> {
            let kernels = config
                .specs()
                .map(|spec| Verified::new(Kernel::new(gpu, spec.method())?, options.seed));
            Ok((gpu, kernels.into_iter().collect::<Result<_>>()?))
        };
        Ok(Self {
            plan: Plan::new(&config)?,
            seeds: config.seeds()?,
            device: gpu.map(verify).transpose()?,
        })
    }

    /// An executor that has taken `steps` steps.
    fn after(&self, steps: u32) -> Result<Box<dyn Executor>> {
        let Self { plan, seeds, device } = self;
        let mut executor: Box<dyn Executor> = match device {
            Some((gpu, kernels)) => Box::new(Wgsl::new(gpu, &plan.layout, seeds, kernels.clone())?),
            None => Box::new(Cpu::<f32>::new(&plan.layout, seeds)),
        };
        plan.load_data(&mut *executor, seeds.len())?;
        executor.run(&plan.initialise, 0..1)?;
        executor.run(&plan.step, 1..steps + 1)?;
        Ok(executor)
    }

    fn check(&self, executor: &mut dyn Executor, ops: &[Op], step: u32) -> Result<Coverage> {
        check_against_twin(executor, &self.plan.layout, &self.seeds, ops, step)
    }

    /// The bits of each run's generator.
    fn generators(&self, executor: &mut dyn Executor) -> Result<Vec<Vec<u32>>> {
        let params = self.plan.networks[1].params;
        let bits = |run: &[f32]| run.iter().map(|value| value.to_bits()).collect();
        Ok(executor.read(params.tensor)?.chunks(params.size()).map(bits).collect())
    }
}

/// An executor that alters each operation before it runs it.
pub(super) struct Faulty(pub(super) Box<dyn Executor>, pub(super) fn(&mut Op));

impl Executor for Faulty {
    fn write(&mut self, tensor: Tensor, values: &[f32]) -> Result<()> {
        self.0.write(tensor, values)
    }
    fn read(&mut self, tensor: Tensor) -> Result<Vec<f32>> {
        self.0.read(tensor)
    }
    fn run(&mut self, ops: &[Op], steps: Range<u32>) -> Result<()> {
        let mut ops = ops.to_vec();
        ops.iter_mut().for_each(self.1);
        self.0.run(&ops, steps)
    }
    fn diverged(&mut self) -> Result<Vec<Option<u32>>> {
        self.0.diverged()
    }
}

pub(super) type Fault = (&'static str, fn(&mut Op));

const FAULTS: [Fault; 4] = [
    ("noise 1% too wide", |op| {
        if let Op::Draw { spread, .. } = op {
            *spread *= 1.01;
        }
    }),
    ("a backward pass that ignores ReLU", |op| {
        if let Op::Product { finish: finish @ crate::nn::Finish::Gate(..), .. } = op {
            *finish = crate::nn::Finish::Plain;
        }
    }),
    ("a loss 0.01% too steep", |op| {
        if let Op::Slope { scale, .. } = op {
            *scale *= 1.0001;
        }
    }),
    ("a step count one too high", |op| {
        if let Op::Update { nth, .. } = op {
            *nth += 1;
        }
    }),
];

pub(super) fn against_twin(options: &Options, gpu: Option<&Gpu>) -> Result<Evidence> {
    let mut coverage = Coverage::default();
    let settings = [
        (Loss::Saturating, "alternating", "complex-adam:lr=0.001,beta1=0.8@pi/8"),
        (Loss::NonSaturating, "extragradient", "adam:lr=0.001,beta1=-0.5"),
        (Loss::Hinge, "alternating:2,1", "momentum:lr=0.01,beta=-0.5"),
    ];
    for (loss, order, discriminator) in settings {
        let config = Config {
            loss,
            order: order.parse()?,
            discriminator: discriminator.parse()?,
            ..Config::default()
        };
        let bench = Bench::new(options, gpu, config)?;
        // 60 steps are more than one submission, so the last must also find its own coefficients.
        let (mut stepwise, mut batched) = (bench.after(0)?, bench.after(60)?);
        (1..60).try_for_each(|step| stepwise.run(&bench.plan.step, step..step + 1))?;
        coverage.merge(bench.check(&mut *stepwise, &bench.plan.step, 60)?);
        let same = bench.generators(&mut *stepwise)? == bench.generators(&mut *batched)?;
        ensure!(
            same,
            Rejected,
            "under {order}, steps run together differ from steps run one by one"
        );
        if loss == Loss::Saturating {
            let ops = [bench.plan.sample(0..SAMPLES), bench.plan.evaluate.clone()].concat();
            coverage.merge(bench.check(&mut *batched, &ops, 60)?);
            for (name, fault) in FAULTS {
                let mut faulty = Faulty(batched, fault);
                rejection(name, bench.check(&mut faulty, &bench.plan.step, 61))?;
                batched = faulty.0;
            }
        }
    }
    Ok(Evidence::covering("each operation against f64", coverage))
}

/// The value is planted in the generator's first weight, where a ReLU would hide it.
pub(super) fn divergence(options: &Options, gpu: Option<&Gpu>) -> Result<Evidence> {
    let bench = Bench::new(options, gpu, Config::default())?;
    let (params, clean) =
        (bench.plan.networks[1].params, bench.generators(&mut *bench.after(12)?)?);
    for poison in [f32::NAN, f32::NEG_INFINITY, -1e20] {
        let mut executor = bench.after(6)?;
        let mut values = executor.read(params.tensor)?;
        values[params.size()] = poison;
        executor.write(params.tensor, &values)?;
        executor.run(&bench.plan.step, 7..13)?;
        let (diverged, found) = (executor.diverged()?, bench.generators(&mut *executor)?);
        ensure!(
            diverged == [None, Some(7), None],
            Rejected,
            "{poison} in run 1 at step 7 was reported as {diverged:?}"
        );
        ensure!(
            found[0] == clean[0] && found[2] == clean[2],
            Rejected,
            "{poison} in one run changed another"
        );
    }
    Ok(Evidence::tested(
        "NaN, infinity and 1e20 are reported with their step; other runs keep their bits",
    ))
}
