//! `unspiral verify`.

use super::output::{BOLD, DIM, GREEN, RED, YELLOW, complain, note, progress, say, say_json};
use super::{DeviceArguments, Exit, count};
use std::path::PathBuf;
use unspiral::formats::{ensure_writable, write_atomically};
use unspiral::gpu::{Choice, Device, Gpu, INSTALL_LAVAPIPE, Kind};
use unspiral::partition::Shard;
use unspiral::report::{Verdict, Verification, figures, verification_html};
use unspiral::suite::{self, Options, Outcome, Status};
use unspiral::{Error, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only these groups or checks, such as `spectra` or `kernels/complex-adam`
    #[arg(long, value_name = "GROUP", value_delimiter = ',')]
    only: Vec<String>,
    /// Run 20 times the cases, longer streams, and the full GAN experiment on the device
    #[arg(long)]
    thorough: bool,
    /// Stream this many elements through each kernel, in bounded memory [default: 2^22]
    #[arg(long, value_name = "N", value_parser = count::<u64>)]
    elements: Option<u64>,
    /// Take this many steps on each element of a stream [default: 4]
    #[arg(long, value_name = "N", value_parser = count::<u32>)]
    steps: Option<u32>,
    /// Run part I of N, with no overlap between parts
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// Seed everything that is sampled
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write the report as one HTML page, with the talks' claims and figures
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Also print each check's details, such as what rejected each mutant
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    on: DeviceArguments,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Exit> {
    let &Arguments { seed, thorough, elements, steps, shard, .. } = arguments;
    let options = Options { seed, thorough, elements, steps, shard };
    let checks = suite::select(&arguments.only, &options)?;
    arguments.junit.iter().chain(&arguments.report).try_for_each(|path| ensure_writable(path))?;
    // Without the device that was asked for, the other checks still run and are reported.
    let (gpu, missing) = match Gpu::open(arguments.on.device, arguments.on.adapter.as_deref()) {
        Err(error @ Error::NoDevice(_)) => (None, Some(error)),
        other => (other?, None),
    };
    let device = gpu.as_ref().map_or_else(Device::cpu, |gpu| gpu.description().clone());
    let mut report = Verification::new(&options, device);
    let show = |line: String| if json { Ok(()) } else { say(line) };

    show(format!("{BOLD}{}{BOLD:#}", report.heading()))?;
    let width = checks.iter().map(|check| check.id.len()).max().unwrap_or(0);
    let bar = progress(checks.len() as u64, "{spinner} {pos}/{len} {msg} {elapsed}");
    for check in &checks {
        bar.set_message(check.id.clone());
        let outcome = check.run(&options, gpu.as_ref());
        let new_group = report.checks.last().is_none_or(|last| last.group != check.group);
        let gap = if new_group { "\n" } else { "" };
        bar.suspend(|| show(format!("{gap}{}", lines(&outcome, width, arguments.verbose))))?;
        bar.inc(1);
        report.checks.push(outcome);
    }
    bar.finish_and_clear();

    let exit = match report.verdict() {
        Verdict::Failed => Exit::Failed,
        Verdict::Passed if missing.is_none() => Exit::Done,
        _ => Exit::Undecided,
    };
    let skipped = report.count(Status::Skipped);
    let (style, word) = match exit {
        Exit::Done if checks.is_empty() => (YELLOW, "Nothing falls to this shard"),
        Exit::Done if skipped > 0 => (YELLOW, "Incomplete"),
        Exit::Done => (GREEN, "Passed"),
        Exit::Failed => (RED, "Failed"),
        _ => (YELLOW, "Undecided"),
    };
    let mut closing = format!("\n{style}{word}:{style:#} {}", report.summary());
    if skipped > 0 {
        closing += &format!(
            "\n{skipped} checks need an adapter and were skipped, so no WGSL was verified."
        );
        if arguments.on.device == Choice::Only(Kind::Cpu) {
            closing += "\nTo run them, leave out `--device cpu`.";
        } else if missing.is_none() {
            closing += &format!("\nTo run them, {INSTALL_LAVAPIPE}.");
        }
    }
    if json {
        say_json(&report)?;
        note(closing.trim_start());
    } else {
        say(closing)?;
    }
    missing.as_ref().inspect(|error| complain(error));
    if let Some(path) = &arguments.junit {
        write_atomically(path, report.junit()?.as_bytes())?;
    }
    if let Some(path) = &arguments.report {
        // A broken rule may break a figure too, and the page is then needed most.
        let panicked = |_| Err(Error::Undecided("one panicked; see standard error".into()));
        let figures = std::panic::catch_unwind(figures).unwrap_or_else(panicked);
        let missing = missing.map(|error| error.to_string());
        write_atomically(
            path,
            verification_html(&report, missing.as_deref(), &figures).as_bytes(),
        )?;
    }
    Ok(exit)
}

fn lines(outcome: &Outcome, width: usize, verbose: bool) -> String {
    let Outcome { id, status, message, .. } = outcome;
    let style = match status {
        Status::Failed => RED,
        status if status.is_success() => GREEN,
        _ => YELLOW,
    };
    let message = if *status == Status::Skipped { "needs an adapter" } else { message };
    let mut text = format!("{style}{:<9}{style:#} {id:<width$}  {message}", status.name());
    if outcome.seconds >= 1.0 {
        text += &format!(" {DIM}({:.0} s){DIM:#}", outcome.seconds);
    }
    for detail in outcome.details.iter().filter(|_| verbose) {
        text += &format!("\n{DIM}            {detail}{DIM:#}");
    }
    text
}
