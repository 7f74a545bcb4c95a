//! `unspiral train`.

pub mod course;
mod inception;
pub mod settings;
mod spectrum;

use super::output::{note, say};
use super::{Exit, count};
use course::Saver;
use settings::{Settings, parsed};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;
use unspiral::gan::scores::Scorer;
use unspiral::gan::{Checkpoint, Config, Data, Plan, Schedule, Trainer};
use unspiral::report::{Output, Training, samples_text};
use unspiral::{Error, Result};

pub const REPORT_EVERY: NonZeroU32 = NonZeroU32::new(200).unwrap();
/// The most rows of metrics, which are held in memory.
const MOST_ROWS: u64 = 10_000_000;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    settings: Settings,
    /// The discriminator's optimizer [default: the model's; on the ring complex-adam:lr=0.0015,beta1=-0.5]
    #[arg(long, value_name = "SPEC")]
    discriminator: Option<String>,
    /// The generator's optimizer [default: the model's; on the ring complex-adam:lr=0.0015,beta1=0.5]
    #[arg(long, value_name = "SPEC")]
    generator: Option<String>,
    /// One optimizer for both players; given twice, the discriminator's and the generator's
    #[arg(long, value_name = "SPEC", conflicts_with_all = ["discriminator", "generator"])]
    optimizer: Vec<String>,
    /// Train until this step [default: 4000; dcgan 3000; resnet 50000; biggan 125000]
    #[arg(long, value_name = "N", value_parser = count::<u32>)]
    steps: Option<u32>,
    /// Evaluate the runs after every N steps [default: 200]
    #[arg(long, value_name = "N")]
    report_every: Option<NonZeroU32>,
    /// Do not train the small classifier that scores images
    #[arg(long)]
    no_scores: bool,
    #[command(flatten)]
    inception: inception::Request,
    /// Write samples.npy, samples.png, metrics.csv and checkpoint.safetensors here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Save this often [default: 10, or less often if saving would take over 5% of the time]
    #[arg(long, value_name = "SECONDS", requires = "out", value_parser = count::<u64>)]
    save_every: Option<u64>,
    /// Continue the run in the --out folder, with its settings
    #[arg(long, requires = "out")]
    resume: bool,
    /// Replace the run in the --out folder
    #[arg(long, requires = "out", conflicts_with = "resume")]
    overwrite: bool,
    #[command(flatten)]
    spectrum: spectrum::Request,
}

impl Arguments {
    /// What was given, over the defaults or the `saved` run's.
    fn config(&self, saved: Option<&Checkpoint>) -> Result<(Config, Schedule)> {
        if self.optimizer.len() > 2 {
            return Err(Error::Input(
                "a GAN has two players; give --optimizer once or twice".into(),
            ));
        }
        let discriminator = parsed(self.discriminator.as_ref().or(self.optimizer.first()))?;
        let generator = parsed(self.generator.as_ref().or(self.optimizer.last()))?;
        let (base, steps) = self.settings.config(saved.map(Checkpoint::config))?;
        let config = Config {
            discriminator: discriminator.unwrap_or(base.discriminator),
            generator: generator.unwrap_or(base.generator),
            ..base
        };
        let steps = self.spectrum.step(saved).unwrap_or(steps);
        let unfinished = saved.and_then(|saved| saved.unfinished);
        let usual = unfinished.unwrap_or(Schedule { steps, report_every: REPORT_EVERY });
        let steps = self.steps.unwrap_or(usual.steps);
        Ok((
            config,
            Schedule { steps, report_every: self.report_every.unwrap_or(usual.report_every) },
        ))
    }
}

pub fn check_length(
    Schedule { steps, report_every }: Schedule,
    runs: usize,
    done: u32,
) -> Result<()> {
    let (rows, most) = (u64::from(steps / report_every) * runs as u64, Trainer::MOST_STEPS);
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

/// The scorer of `data`, with a word on the wait for it, or on why images have none.
pub fn scorer(data: &Data) -> Result<Option<Scorer>> {
    match data.summary().map(|images| images.count) {
        None => {}
        Some(Scorer::FEWEST_IMAGES..) => note("Preparing the classifier that scores the samples."),
        Some(_) => note(format_args!(
            "There will be no scores, which need at least {} images.",
            Scorer::FEWEST_IMAGES
        )),
    }
    Scorer::new(data)
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Exit> {
    let folder = arguments.out.as_deref();
    let saved = folder.filter(|_| arguments.resume).map(Output::checkpoint_in).transpose()?;
    let (config, schedule) = arguments.config(saved.as_ref())?;
    let saved = saved.map(|saved| saved.with_settings(&config)).transpose()?;
    config.seeds().and_then(|_| Plan::new(&config))?;
    arguments.spectrum.check(&config)?;
    check_length(schedule, config.runs, saved.as_ref().map_or(0, Checkpoint::step))?;
    let gpu = arguments.settings.open()?;
    let replace = arguments.resume || arguments.overwrite;
    let output = folder.map(|folder| Output::claim(folder, replace)).transpose()?;
    let mut inception = arguments.inception.open(&config, gpu.as_ref())?;
    if output.is_none() && config.data.summary().is_some() {
        note("This run will not be saved. To keep its samples and weights, give --out DIR.");
    }

    let mut trainer = match saved {
        Some(saved) => Trainer::resume(saved, gpu.as_ref())?,
        None => Trainer::new(&config, gpu.as_ref())?,
    };
    let every = arguments.save_every.map(Duration::from_secs);
    let mut saver = output.as_ref().map(|output| Saver::new(output, every)).transpose()?;
    let (passed, device) = (trainer.verified(), trainer.device());
    note(format_args!(
        "Kernels passed on {device}: {:.1e} element-steps, worst {:.3} of its bound.",
        passed.element_steps as f64, passed.worst_share
    ));
    // From here on the folder holds this run, and where it is headed.
    if let Some(output) = &output {
        if arguments.overwrite {
            output.clear()?;
        }
        output.save(&mut trainer, Some(schedule))?;
    }
    let scorer = match arguments.no_scores {
        true => None,
        false => Saver::while_saved(saver.as_ref(), || scorer(&config.data))?,
    };
    if !course::train(&mut trainer, schedule, scorer.as_ref(), saver.as_mut())? {
        let (step, folder) = (trainer.step(), folder.unwrap_or(".".as_ref()).display());
        note(format_args!("Stopped at step {step} and saved in {folder}. Continue with --resume."));
        return Ok(Exit::Interrupted);
    }

    // No failure to score, save or print may lose the result of another.
    let scored = inception.as_mut().map(|inception| {
        let is_saved =
            output.as_ref().is_some_and(|own| own.save(&mut trainer, Some(schedule)).is_ok());
        let saver = saver.as_ref().filter(|_| is_saved);
        Saver::while_saved(saver, || inception::score(&mut trainer, inception))
    });
    let saved = output.as_ref().map(|output| output.save(&mut trainer, None)).transpose();
    let find = || arguments.spectrum.find(&mut trainer, gpu.as_ref(), output.as_ref());
    let spectrum = Saver::while_saved(saver.as_ref(), find);
    let report =
        Training::new(&trainer).scored_by(scorer.as_ref()).with_inception(inception.as_ref());
    if !json {
        samples_text(&trainer).map(say).transpose()?;
        say(report.text())?;
    }
    let said = spectrum.say(&report, json);
    if let Some(((), folder)) = saved?.zip(folder) {
        note(format_args!("Saved in {}.", folder.display()));
    }
    scored.transpose()?;
    said?;
    Ok(if report.runs.iter().all(|run| run.diverged) { Exit::Failed } else { Exit::Done })
}
