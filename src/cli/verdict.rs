//! What `verify` and `merge` do with a report: compare it, print it, save it and exit by it.

use super::Exit;
use super::output::{BOLD, DIM, GREEN, RED, YELLOW, complain, note, say, say_json};
use std::path::PathBuf;
use unspiral::formats::{ensure_writable, write_atomically};
use unspiral::report::{Change, Comparison, Regression, Verdict, Verification};
use unspiral::report::{figures, verification_html};
use unspiral::suite::{Outcome, Status};
use unspiral::{Error, Result};

#[derive(clap::Args)]
pub struct Reporting {
    /// Exit 1 if a check that succeeded in this earlier report no longer does, and list what changed
    #[arg(long, value_name = "OLD.json")]
    baseline: Option<PathBuf>,
    /// Also write the report as JSON
    #[arg(long, value_name = "FILE.json")]
    out: Option<PathBuf>,
    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write the report as one HTML page, with the talks' claims and figures
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Also print each check's details, such as what rejected each mutant
    #[arg(long, short)]
    verbose: bool,
}

impl Reporting {
    /// Reads the baseline and tries the files, before the work that will fill them. None of them
    /// may be the baseline or one of `inputs`.
    pub fn prepare(&self, inputs: &[PathBuf]) -> Result<Option<Verification>> {
        let inputs =
            inputs.iter().chain(&self.baseline).filter_map(|path| path.canonicalize().ok());
        let inputs: Vec<_> = inputs.collect();
        for path in [&self.out, &self.junit, &self.report].into_iter().flatten() {
            if path.canonicalize().is_ok_and(|path| inputs.contains(&path)) {
                return Err(Error::file(
                    path,
                    "this command also reads it",
                    "write to another file",
                ));
            }
            ensure_writable(path)?;
        }
        self.baseline.as_deref().map(Verification::load).transpose()
    }

    /// A check's lines, under `name`.
    pub fn lines(&self, name: &str, outcome: &Outcome, width: usize) -> String {
        let Outcome { status, message, .. } = outcome;
        let style = match status {
            Status::Failed => RED,
            status if status.is_success() => GREEN,
            _ => YELLOW,
        };
        let message = if *status == Status::Skipped { "needs an adapter" } else { message };
        let mut text = format!("{style}{:<9}{style:#} {name:<width$}  {message}", status.name());
        if outcome.seconds >= 1.0 {
            text += &format!(" {DIM}({:.0} s){DIM:#}", outcome.seconds);
        }
        for detail in outcome.details.iter().filter(|_| self.verbose) {
            text += &format!("\n{DIM}            {detail}{DIM:#}");
        }
        if let Some(command) = &outcome.replay {
            text += &format!("\n            replay: {command}");
        }
        text
    }

    /// `advice` says how to run the checks that were skipped.
    pub fn conclude(
        &self,
        mut report: Verification,
        baseline: Option<Verification>,
        advice: &str,
        json: bool,
    ) -> Result<Exit> {
        baseline.inspect(|old| report.compare(old));
        let skipped = report.count(Status::Skipped);
        let (exit, style, word) = match report.verdict() {
            Verdict::Failed => (Exit::Failed, RED, "Failed"),
            _ if report.interrupted => (Exit::Interrupted, YELLOW, "Interrupted"),
            Verdict::Undecided => (Exit::Undecided, YELLOW, "Undecided"),
            _ if report.checks.is_empty() => (Exit::Done, YELLOW, "Nothing falls to this shard"),
            _ if skipped > 0 => (Exit::Done, YELLOW, "Incomplete"),
            Verdict::Passed => (Exit::Done, GREEN, "Passed"),
        };
        let mut closing = report.baseline.as_ref().map_or(String::new(), differences);
        closing += &format!("\n{style}{word}:{style:#} {}", report.summary());
        if skipped > 0 {
            let ran = report.checks.iter().any(|check| check.streamed.is_some());
            let so = if ran { "" } else { ", so no WGSL was verified" };
            closing += &format!("\n{skipped} checks need an adapter and were skipped{so}.{advice}");
        }
        // A night's work is kept in every place that can take it, whichever fails.
        let shown = if json {
            say_json(&report).map(|()| note(closing.trim_start()))
        } else {
            say(closing)
        };
        report.missing.clone().map(Error::NoDevice).inspect(complain);
        let save = |path: &Option<PathBuf>, text: &dyn Fn() -> Result<String>| {
            path.as_ref().map_or(Ok(()), |path| write_atomically(path, text()?.as_bytes()))
        };
        let saved = [
            save(&self.out, &|| report.json()),
            save(&self.junit, &|| report.junit()),
            save(&self.report, &|| Ok(page(&report))),
        ];
        saved.into_iter().chain([shown]).collect::<Result<()>>().map(|()| exit)
    }
}

fn page(report: &Verification) -> String {
    // A broken rule may break a figure too, and the page is then needed most.
    let panicked = |_| Err(Error::Undecided("one panicked; see standard error".into()));
    let figures = std::panic::catch_unwind(figures).unwrap_or_else(panicked);
    verification_html(report, report.missing.as_deref(), &figures)
}

fn differences(Comparison { compared, regressions, changes }: &Comparison) -> String {
    let mut text =
        format!("\n{BOLD}Against the baseline, in which {compared} checks succeeded{BOLD:#}\n");
    for Regression { name, message } in regressions {
        text += &format!("{RED}regressed{RED:#} {name} {message}\n");
    }
    for Change { topic, message } in changes {
        text += &format!("{YELLOW}changed{YELLOW:#}   {}: {message}\n", topic.name());
    }
    if regressions.is_empty() && changes.is_empty() {
        text += "Nothing has changed.\n";
    }
    text
}
