//! `unspiral merge`.

use super::Exit;
use super::output::{BOLD, say};
use super::verdict::Reporting;
use std::path::PathBuf;
use unspiral::Result;
use unspiral::report::Verification;

#[derive(clap::Args)]
pub struct Arguments {
    /// The JSON report of every shard of one `verify` run
    #[arg(value_name = "SHARD.json", required = true)]
    shards: Vec<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
}

pub fn run(Arguments { shards, reporting }: &Arguments, json: bool) -> Result<Exit> {
    let baseline = reporting.prepare(shards)?;
    let report = Verification::merge(shards)?;
    if !json {
        say(format_args!("{BOLD}{}{BOLD:#}", report.heading()))?;
        let width = report.checks.iter().map(|check| report.name(check).len()).max().unwrap_or(0);
        for group in report.checks.chunk_by(|a, b| a.group == b.group) {
            let lines = group
                .iter()
                .map(|check| reporting.lines(&report.name(check), check, width.min(60)));
            say(lines.fold(String::new(), |text, line| text + "\n" + &line))?;
        }
    }
    reporting.conclude(report, baseline, "", json)
}
