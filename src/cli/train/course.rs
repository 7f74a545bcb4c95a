//! The training loop: reports, saves, the progress bar, and Ctrl-C.

use crate::cli::Exit;
use crate::cli::output::{note, progress};
use indicatif::HumanDuration;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use unspiral::gan::scores::Scorer;
use unspiral::gan::{Schedule, Trainer};
use unspiral::report::Output;
use unspiral::{Error, Result};

/// About how long steps run before the bar moves and Ctrl-C is seen.
const SLICE: Duration = Duration::from_millis(200);
/// How much work `kill -9` can lose by default, and how many times as long as a save that must be.
const SAVE_EVERY: Duration = Duration::from_secs(10);
const WORK_PER_SAVE: u32 = 20;
/// Where there is no terminal, a line stands in for the bar this often.
const LINE_EVERY: Duration = Duration::from_secs(30);

/// Where and how often runs are saved on their way.
pub struct Saver<'a> {
    output: &'a Output,
    /// The time between saves, if it was given.
    every: Option<Duration>,
    latest: Instant,
    took: Duration,
    interrupted: Arc<AtomicBool>,
    /// Whether Ctrl-C would lose nothing, and so ends the process at once.
    is_saved: Arc<AtomicBool>,
}

impl<'a> Saver<'a> {
    /// From now on, Ctrl-C and SIGTERM wait for a save.
    pub fn new(output: &'a Output, every: Option<Duration>) -> Result<Self> {
        let [interrupted, is_saved] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_shutdown(signal, Exit::Interrupted as i32, is_saved.clone())
                .and_then(|_| flag::register(signal, interrupted.clone()))
                .map_err(|cause| Error::Undecided(format!("Ctrl-C cannot be caught: {cause}")))?;
        }
        Ok(Self {
            output,
            every,
            latest: Instant::now(),
            took: Duration::ZERO,
            interrupted,
            is_saved,
        })
    }

    /// Does `work` that follows a save and changes no run, so that Ctrl-C need not wait for it.
    pub fn while_saved<T>(saver: Option<&Self>, work: impl FnOnce() -> T) -> T {
        let set = |value| saver.inspect(|saver| saver.is_saved.store(value, Ordering::SeqCst));
        set(true);
        let result = work();
        set(false);
        result
    }

    /// Saves if that is due, and returns whether the run was interrupted.
    fn visit(
        &mut self,
        trainer: &mut Trainer,
        schedule: Schedule,
        is_report: bool,
    ) -> Result<bool> {
        let (interrupted, started) = (self.interrupted.load(Ordering::Relaxed), Instant::now());
        let every = self.every.unwrap_or(SAVE_EVERY.max(WORK_PER_SAVE * self.took));
        let is_due = interrupted || self.latest.elapsed() >= every;
        if is_due {
            self.output.save(trainer, Some(schedule))?;
        }
        // The ring reports many times a second, and its picture takes longer than that.
        if trainer.config().data.summary().map_or(is_due, |_| is_report) {
            self.output.keep_picture(trainer)?;
        }
        if is_due {
            (self.latest, self.took) = (Instant::now(), started.elapsed());
        }
        Ok(interrupted)
    }
}

/// Trains to the last step, or until every run has diverged, and returns true; or until it is
/// interrupted and saved. Reports fall on the same steps wherever a run was stopped.
pub fn train(
    trainer: &mut Trainer,
    schedule: Schedule,
    scorer: Option<&Scorer>,
    mut saver: Option<&mut Saver>,
) -> Result<bool> {
    let (last, every) = (schedule.steps, schedule.report_every.get());
    let bar = progress(last.into(), "[{bar:30}] {pos}/{len} steps, {eta} left  {msg}");
    bar.set_position(trainer.step().into());
    bar.reset_eta();
    let (mut slice, mut said) = (1, Instant::now());
    loop {
        let step = trainer.step();
        let is_report = step.is_multiple_of(every) || step == last;
        if is_report {
            let runs = match scorer {
                Some(scorer) => trainer.score(scorer)?,
                None => trainer.evaluate()?,
            };
            if runs.iter().all(|run| run.diverged) || step == last {
                bar.finish_and_clear();
                return Ok(true);
            }
        }
        if let Some(saver) = &mut saver
            && saver.visit(trainer, schedule, is_report)?
        {
            bar.finish_and_clear();
            return Ok(false);
        }
        let (steps, started) = (slice.min(every - step % every).min(last - step), Instant::now());
        trainer.advance(steps)?;
        let fit = f64::from(steps) * SLICE.div_duration_f64(started.elapsed());
        slice = (fit as u32).clamp(1, slice.saturating_mul(16));

        bar.set_position(trainer.step().into());
        if !bar.is_hidden() {
            bar.set_message(status(trainer)?);
        } else if said.elapsed() >= LINE_EVERY {
            let (step, left, status) = (trainer.step(), HumanDuration(bar.eta()), status(trainer)?);
            note(format_args!("{step}/{last} steps, {left:#} left  {status}"));
            said = Instant::now();
        }
    }
}

/// The mean losses of the runs that have not diverged, and the latest scores.
fn status(trainer: &mut Trainer) -> Result<String> {
    let (runs, alive) =
        (trainer.config().runs, Vec::from_iter(trainer.losses()?.into_iter().flatten()));
    let mean =
        |player: usize| alive.iter().map(|both| both[player]).sum::<f64>() / alive.len() as f64;
    let modes = trainer.latest().iter().map(|run| run.modes).sum::<Option<usize>>();
    let distances = trainer.latest().iter().filter_map(|run| run.scores.as_ref()?.frechet_distance);
    let (sum, scored) = distances.fold((0.0, 0_u32), |(sum, count), x| (sum + x, count + 1));
    let parts = [
        (!alive.is_empty()).then(|| format!("losses D {:.3}, G {:.3}", mean(0), mean(1))),
        modes.map(|modes| format!("{:.1} modes", modes as f64 / runs as f64)),
        (scored > 0).then(|| format!("Frechet distance {:.1}", sum / f64::from(scored))),
        (alive.len() < runs).then(|| format!("{} diverged", runs - alive.len())),
    ];
    Ok(Vec::from_iter(parts.into_iter().flatten()).join(", "))
}
