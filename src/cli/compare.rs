//! `unspiral compare`.

use super::output::{note, say, say_json};
use super::train::course::{self, Saver};
use super::train::settings::Settings;
use super::train::{REPORT_EVERY, check_length, scorer};
use super::{Exit, count};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;
use unspiral::formats::{ensure_writable, write_atomically};
use unspiral::gan::comparison::{Comparison, Entry, Equal, together};
use unspiral::gan::scores::Scorer;
use unspiral::gan::{Checkpoint, Config, Schedule, Trainer};
use unspiral::gpu::{Device, Gpu};
use unspiral::report::{Compared, Format, Output, comparison_picture};
use unspiral::rules::Partial;
use unspiral::{Error, Result, Spec};

/// Fewer seeds seldom tell two optimizers apart.
const RUNS: usize = 10;
const JSON: &str = "comparison.json";
const PICTURE: &str = "comparison.png";

#[derive(clap::Args)]
#[command(mut_arg("runs", |runs| runs.help("Train each optimizer on this many seeds [default: 10]")))]
pub struct Arguments {
    #[command(flatten)]
    settings: Settings,
    /// A discriminator's optimizer, 2 to 16 times. The others are measured against the first
    #[arg(long, value_name = "SPEC", required = true)]
    discriminator: Vec<String>,
    /// The generator's optimizer, once for all or once for each [default: the model's]
    #[arg(long, value_name = "SPEC")]
    generator: Vec<String>,
    /// Set each lr from the first optimizer's: `step` for the same lr, `gain` for the same move under
    /// a steady gradient, or `step,gain` for both. The others may then leave lr out
    #[arg(long, value_name = "step|gain", value_delimiter = ',')]
    equal: Vec<Equal>,
    /// Train until this step [default: 4000; dcgan 3000; resnet 50000; biggan 125000]
    #[arg(long, value_name = "N", value_parser = count::<u32>)]
    steps: Option<u32>,
    /// Score the runs after every N steps, for the plot [default: 200]
    #[arg(long, value_name = "N")]
    report_every: Option<NonZeroU32>,
    /// Draw the comparison, as .png or .svg
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Write comparison.json, comparison.png and a folder of runs for each optimizer here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Save this often [default: 10, or less often if saving would take over 5% of the time]
    #[arg(long, value_name = "SECONDS", requires = "out", value_parser = count::<u64>)]
    save_every: Option<u64>,
    /// Continue the comparison in the --out folder; give the same optimizers and --runs
    #[arg(long, requires = "out")]
    resume: bool,
    /// Replace the comparison in the --out folder
    #[arg(long, requires = "out", conflicts_with = "resume")]
    overwrite: bool,
}

/// One batch of runs to train.
struct Job {
    /// The entry that they belong to. Rows with the same settings share one.
    entry: usize,
    name: String,
    config: Config,
    saved: Option<Checkpoint>,
}

/// The name of a row's folder.
fn name(equal: Option<Equal>, row: usize) -> String {
    let prefix = equal.map_or("", |equal| if equal == Equal::Step { "step-" } else { "gain-" });
    format!("{prefix}{}", row + 1)
}

/// The optimizers as they are run.
fn specs(texts: &[String], equal: Option<Equal>) -> Result<Vec<Spec>> {
    let (Some(equal), Some(first)) = (equal, texts.first()) else {
        return texts.iter().map(|text| text.parse()).collect();
    };
    let first: Spec = first.parse()?;
    let each = texts.iter().map(|text| {
        let Partial { method, mut given } = text.parse()?;
        if given.iter().all(|&(key, _)| key != "lr") {
            given.push(("lr", 1.0.into()));
        }
        let spec = Spec::new(method.name, &given);
        equal.apply(&first, &spec.map_err(|error| error.within(&format!("optimizer `{text}`")))?)
    });
    each.collect()
}

impl Arguments {
    /// Each row's discriminator, and its generator if that was given.
    fn rows(&self, equal: Option<Equal>) -> Result<Vec<(Spec, Option<Spec>)>> {
        let (count, generators) = (self.discriminator.len(), self.generator.len());
        if !(2..=Comparison::MOST).contains(&count) {
            return Err(Error::Input(format!(
                "give --discriminator 2 to {} times, not {count}; `train` runs one optimizer",
                Comparison::MOST
            )));
        }
        if generators > 1 && generators != count {
            return Err(Error::Input(format!(
                "got {generators} generators for {count} discriminators; give --generator once, or once for each"
            )));
        }
        let mut generators = specs(&self.generator, equal)?.into_iter().cycle();
        let discriminators = specs(&self.discriminator, equal)?.into_iter();
        Ok(discriminators.map(|spec| (spec, generators.next())).collect())
    }

    /// With `--resume`, the checkpoint in the folder `name`, if the comparison had come that far.
    fn saved(&self, name: &str, is_needed: bool) -> Result<Option<Checkpoint>> {
        let folder = self.out.as_ref().filter(|_| self.resume).map(|out| out.join(name));
        let folder = folder.filter(|folder| is_needed || Output::has_checkpoint(folder));
        folder.as_deref().map(Output::checkpoint_in).transpose()
    }

    /// The batches that train the seeds of `config`. Folders after the first name their first seed.
    fn jobs(&self, config: &Config, row: &str, entry: usize) -> Result<Vec<Job>> {
        let job = |seeds: &[u64]| {
            let (seed, runs) = (seeds[0], seeds.len());
            let name = if seed == config.seed { row.into() } else { format!("{row}-seed-{seed}") };
            let config = Config { seed, runs, ..config.clone() };
            let saved = self.saved(&name, false)?.map(|saved| saved.with_settings(&config));
            let saved =
                saved.transpose().map_err(|error| error.within(&format!("folder {name}")))?;
            Ok(Job { entry, name, config, saved })
        };
        config.seeds()?.chunks(together(config)?).map(job).collect()
    }

    /// What was given, or else where the saved runs were headed, or else the defaults.
    fn schedule(&self, jobs: &[Job], steps: u32) -> Schedule {
        let saved = || jobs.iter().filter_map(|job| job.saved.as_ref());
        let steps = saved().map(Checkpoint::step).max().unwrap_or(steps);
        let unfinished = saved().find_map(|saved| saved.unfinished);
        let usual = unfinished.unwrap_or(Schedule { steps, report_every: REPORT_EVERY });
        Schedule {
            steps: self.steps.unwrap_or(usual.steps),
            report_every: self.report_every.unwrap_or(usual.report_every),
        }
    }

    /// A folder for each job, once it is known that none holds what must be kept.
    fn claim(&self, jobs: &[Job]) -> Result<Vec<Option<Output>>> {
        let replace = self.resume || self.overwrite;
        let files = self.out.iter().flat_map(|out| [JSON, PICTURE].map(|name| out.join(name)));
        if let Some(path) = files.clone().find(|path| !replace && path.exists()) {
            let advice =
                "choose another folder, continue it with --resume, or replace it with --overwrite";
            return Err(Error::file(&path, "a comparison is already here", advice));
        }
        let claim =
            |job: &Job| self.out.as_ref().map(|out| Output::claim(&out.join(&job.name), replace));
        let outputs = jobs.iter().map(|job| claim(job).transpose()).collect::<Result<_>>()?;
        files.chain(self.plot.clone()).try_for_each(|path| ensure_writable(&path))?;
        Ok(outputs)
    }

    /// Trains one job to the end, unless it is interrupted and saved.
    fn train(
        &self,
        Job { config, saved, .. }: Job,
        schedule: Schedule,
        output: Option<&Output>,
        scorer: Option<&Scorer>,
        gpu: Option<&Gpu>,
    ) -> Result<Option<Entry>> {
        let every = self.save_every.map(Duration::from_secs);
        let mut saver = output.map(|output| Saver::new(output, every)).transpose()?;
        let mut trainer = match saved {
            Some(saved) => Trainer::resume(saved, gpu)?,
            None => Trainer::new(&config, gpu)?,
        };
        output.filter(|_| self.overwrite).map(Output::clear).transpose()?;
        output.map(|output| output.save(&mut trainer, Some(schedule))).transpose()?;
        if !course::train(&mut trainer, schedule, scorer, saver.as_mut())? {
            return Ok(None);
        }
        output.map(|output| output.save(&mut trainer, None)).transpose()?;
        Ok(Some(Entry::new(&trainer)))
    }
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Exit> {
    arguments.plot.as_deref().map(Format::of).transpose()?;
    let asked = [Equal::Step, Equal::Gain].into_iter().filter(|own| arguments.equal.contains(own));
    let bases = Vec::from_iter(asked.map(Some).chain(arguments.equal.is_empty().then_some(None)));
    let lineups = bases.iter().map(|&equal| arguments.rows(equal)).collect::<Result<Vec<_>>>()?;
    let first = arguments.saved(&name(bases[0], 0), true)?;
    let (mut base, steps) = arguments.settings.config(first.as_ref().map(Checkpoint::config))?;
    // A full first batch does not say how many came after it.
    if first.is_none() || base.runs == together(&base)? {
        base.runs = arguments.settings.runs.unwrap_or(RUNS);
    }
    if base.data.summary().is_some_and(|images| images.count < Scorer::FEWEST_IMAGES) {
        let least = Scorer::FEWEST_IMAGES;
        return Err(Error::Input(format!("too few images to score; give at least {least}")));
    }

    let (mut configs, mut jobs, mut tables) = (Vec::new(), Vec::new(), Vec::new());
    for (&equal, lineup) in bases.iter().zip(lineups) {
        let mut places = Vec::new();
        for (row, (discriminator, generator)) in lineup.into_iter().enumerate() {
            let generator = generator.unwrap_or_else(|| base.generator.clone());
            let config = Config { discriminator, generator, ..base.clone() };
            let place = configs.iter().position(|own| *own == config).unwrap_or(configs.len());
            if place == configs.len() {
                jobs.extend(arguments.jobs(&config, &name(equal, row), place)?);
                configs.push(config);
            }
            places.push(place);
        }
        tables.push((equal, places));
    }
    let schedule = arguments.schedule(&jobs, steps);
    let done = jobs.iter().filter_map(|job| job.saved.as_ref().map(Checkpoint::step)).max();
    check_length(schedule, base.runs * configs.len(), done.unwrap_or(0))?;
    let gpu = arguments.settings.open()?;
    let outputs = arguments.claim(&jobs)?;
    if arguments.out.is_none() && base.data.summary().is_some() {
        note("These runs will not be saved. To keep them, and to resume, give --out DIR.");
    }

    let (scorer, count, mut entries) = (scorer(&base.data)?, jobs.len(), Vec::<Entry>::new());
    for (i, (job, output)) in jobs.into_iter().zip(&outputs).enumerate() {
        let place = job.entry;
        note(format_args!("Training {} of {count}: {}", i + 1, job.config.discriminator));
        let entry =
            arguments.train(job, schedule, output.as_ref(), scorer.as_ref(), gpu.as_ref())?;
        let Some(entry) = entry else {
            note("Stopped and saved. Continue with --resume.");
            return Ok(Exit::Interrupted);
        };
        match entries.get_mut(place) {
            Some(earlier) => *earlier = earlier.joined(&entry),
            None => entries.push(entry),
        }
    }
    let comparisons = tables.into_iter().map(|(equal, places)| {
        Comparison::new(places.into_iter().map(|place| entries[place].clone()).collect(), equal)
    });
    let comparisons = comparisons.collect::<Result<Vec<_>>>()?;
    let device = gpu.as_ref().map_or_else(Device::cpu, |gpu| gpu.description().clone());
    let scoring = scorer.as_ref().map(Scorer::baseline);
    let report = Compared::new(&comparisons, &base, schedule.steps, &device, scoring);

    // Neither a failure to save nor a failure to print may lose the other's result.
    let saved = save(&report, arguments.out.as_deref(), arguments.plot.as_deref());
    if json { say_json(&report) } else { say(report.text()) }?;
    saved?;
    Ok(if report.has_all_diverged() { Exit::Failed } else { Exit::Done })
}

fn save(report: &Compared, folder: Option<&Path>, plot: Option<&Path>) -> Result<()> {
    if let Some(folder) = folder {
        let path = folder.join(JSON);
        let text = serde_json::to_vec_pretty(report);
        write_atomically(
            &path,
            &text.map_err(|cause| Error::file(&path, cause, "please report this"))?,
        )?;
        comparison_picture(report).save(&folder.join(PICTURE))?;
        note(format_args!("Saved in {}.", folder.display()));
    }
    plot.map_or(Ok(()), |path| comparison_picture(report).save(path))
}
