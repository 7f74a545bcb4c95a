//! `unspiral train`.

use super::output::{note, progress, say, say_json};
use super::{DeviceArguments, Exit, count};
use std::fmt::Display;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use unspiral::gan::{Config, Loss, Plan, Trainer, ring};
use unspiral::gpu::{Choice, Gpu, Kind};
use unspiral::report::{Output, Training, samples_text};
use unspiral::{Error, Order, Result, Spec};

/// How much work an interruption can lose.
const SAVE_EVERY: Duration = Duration::from_secs(60);
/// The most rows of metrics, which are held in memory.
const MOST_ROWS: u64 = 10_000_000;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Data {
    /// Eight Gaussians on a circle
    Ring,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// What to learn
    #[arg(ignore_case = true)]
    data: Data,
    /// The discriminator's optimizer [default: complex-adam:lr=0.0015,beta1=-0.5]
    #[arg(long, value_name = "SPEC")]
    discriminator: Option<String>,
    /// The generator's optimizer [default: complex-adam:lr=0.0015,beta1=0.5]
    #[arg(long, value_name = "SPEC")]
    generator: Option<String>,
    /// One optimizer for both players; given twice, the discriminator's and the generator's
    #[arg(long, value_name = "SPEC", conflicts_with_all = ["discriminator", "generator"])]
    optimizer: Vec<String>,
    /// alternating, alternating:4,1, simultaneous or extragradient [default: alternating]
    #[arg(long)]
    order: Option<String>,
    /// saturating, non-saturating or hinge [default: saturating]
    #[arg(long)]
    loss: Option<String>,
    /// Train until this step
    #[arg(long, value_name = "N", default_value = "4000", value_parser = count::<u32>)]
    steps: u32,
    /// Train this many seeds as one batch [default: 1]
    #[arg(long, value_name = "N", value_parser = count::<usize>)]
    runs: Option<usize>,
    /// The first run's seed; the others count up from it [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Score the runs after every N steps
    #[arg(long, value_name = "N", default_value = "200", value_parser = clap::value_parser!(u32).range(1..))]
    report_every: u32,
    /// Write samples.npy, samples.png, metrics.csv and checkpoint.safetensors here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Continue the run in the --out folder, with its settings
    #[arg(long, requires = "out")]
    resume: bool,
    /// Replace the run in the --out folder
    #[arg(long, requires = "out", conflicts_with = "resume")]
    overwrite: bool,
    #[command(flatten)]
    on: DeviceArguments,
}

impl Arguments {
    /// `base`, with the settings that were given. When resuming, those must equal its own.
    fn config(&self, base: &Config) -> Result<Config> {
        if self.optimizer.len() > 2 {
            return Err(Error::Input(
                "a GAN has two players; give --optimizer once or twice".into(),
            ));
        }
        let spec = |own: &Option<String>, shared: Option<&String>| {
            own.as_ref().or(shared).map(|text| text.parse::<Spec>()).transpose()
        };
        let order = self.order.as_deref().map(str::parse::<Order>).transpose()?;
        let loss = self.loss.as_deref().map(str::parse::<Loss>).transpose()?;
        Ok(Config {
            discriminator: self.setting(
                "discriminator",
                spec(&self.discriminator, self.optimizer.first())?,
                &base.discriminator,
            )?,
            generator: self.setting(
                "generator",
                spec(&self.generator, self.optimizer.last())?,
                &base.generator,
            )?,
            order: self.setting("order", order, &base.order)?,
            loss: self.setting("loss", loss, &base.loss)?,
            seed: self.setting("seed", self.seed, &base.seed)?,
            runs: self.setting("runs", self.runs, &base.runs)?,
        })
    }

    fn setting<T: Clone + PartialEq + Display>(
        &self,
        flag: &str,
        given: Option<T>,
        base: &T,
    ) -> Result<T> {
        match given {
            Some(given) if self.resume && given != *base => Err(Error::Input(format!(
                "the saved run has --{flag} {base}, not {given}; leave it out, or start in a new folder"
            ))),
            given => Ok(given.unwrap_or_else(|| base.clone())),
        }
    }

    fn check_length(&self, config: &Config, done: u32) -> Result<()> {
        let (steps, most) = (self.steps, Trainer::MOST_STEPS);
        let rows = u64::from(steps / self.report_every) * config.runs as u64;
        Err(Error::Input(match () {
            () if steps > most => format!("--steps is {steps}; give at most {most}"),
            () if steps < done => {
                format!("the saved run is at step {done}; give --steps of at least that")
            }
            () if rows > MOST_ROWS => {
                format!("that makes {rows} rows of metrics, over {MOST_ROWS}; raise --report-every")
            }
            () => return Ok(()),
        }))
    }

    /// Software is slower than the CPU executor, so it has to be asked for.
    fn open(&self) -> Result<Option<Gpu>> {
        match (self.on.device, self.on.adapter.as_deref()) {
            (Choice::Auto, None) => match Gpu::open(Choice::Only(Kind::Gpu), None) {
                Err(Error::NoDevice(_)) => Ok(None),
                other => other,
            },
            (choice, adapter) => Gpu::open(choice, adapter),
        }
    }
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Exit> {
    let (Data::Ring, folder) = (arguments.data, arguments.out.as_deref());
    let saved = folder.filter(|_| arguments.resume).map(Output::checkpoint_in).transpose()?;
    let config =
        arguments.config(saved.as_ref().map_or(&Config::default(), |saved| saved.config()))?;
    config.seeds().and_then(|_| Plan::new(&config))?;
    arguments.check_length(&config, saved.as_ref().map_or(0, |saved| saved.step()))?;
    let gpu = arguments.open()?;
    let replace = arguments.resume || arguments.overwrite;
    let output = folder.map(|folder| Output::claim(folder, replace)).transpose()?;

    let mut trainer = match saved {
        Some(saved) => Trainer::resume(saved, gpu.as_ref())?,
        None => Trainer::new(&config, gpu.as_ref())?,
    };
    let (passed, device) = (trainer.verified(), trainer.device());
    note(format_args!(
        "Kernels passed on {device}: {:.1e} element-steps, worst {:.3} of its bound.",
        passed.element_steps as f64, passed.worst_share
    ));
    train(&mut trainer, arguments, output.as_ref())?;

    // Neither a failure to save nor a failure to print may lose the other's result.
    let saved = output.map(|output| output.save(&mut trainer)).transpose();
    let report = Training::new(&trainer);
    if json {
        say_json(&report)?;
    } else {
        let mut runs = report.runs.iter().zip(trainer.samples().chunks(ring::SAMPLES));
        if let Some((run, samples)) = runs.find(|(run, _)| !run.diverged) {
            say(format_args!(
                "Samples of seed {}, with each mode in brackets:\n\n{}\n",
                run.seed,
                samples_text(samples)
            ))?;
        }
        say(report.text())?;
    }
    if let Some(((), folder)) = saved?.zip(folder) {
        note(format_args!("Saved in {}.", folder.display()));
    }
    Ok(if report.runs.iter().all(|run| run.diverged) { Exit::Failed } else { Exit::Done })
}

/// Trains to the last step, or until every run has diverged.
fn train(trainer: &mut Trainer, arguments: &Arguments, output: Option<&Output>) -> Result<()> {
    let (last, every) = (arguments.steps, arguments.report_every);
    let bar = progress(last.into(), "[{bar:30}] {pos}/{len} steps, {eta} left  {msg}");
    bar.set_position(trainer.step().into());
    bar.reset_eta();
    let mut saved = Instant::now();
    loop {
        let runs = trainer.evaluate()?;
        let alive = runs.iter().filter(|run| !run.diverged).count();
        let modes = runs.iter().map(|run| run.modes).sum::<usize>() as f64 / runs.len() as f64;
        bar.set_message(match runs.len() - alive {
            0 => format!("{modes:.1} modes"),
            diverged => format!("{modes:.1} modes, {diverged} diverged"),
        });
        let step = trainer.step();
        bar.set_position(step.into());
        if step == last || alive == 0 {
            bar.finish_and_clear();
            return Ok(());
        }
        if let Some(output) = output.filter(|_| saved.elapsed() >= SAVE_EVERY) {
            output.save(trainer)?;
            saved = Instant::now();
        }
        trainer.advance((every - step % every).min(last - step))?;
    }
}
