//! `unspiral analyze`.

use super::Exit;
use super::game::{Game, Play};
use super::output::{say, say_json};
use unspiral::Result;
use unspiral::analysis::{Verdict, analyze};
use unspiral::report::analysis_text;

#[derive(clap::Args)]
#[command(after_help = "Example: unspiral analyze --game bilinear:kappa=10 --order alternating \
                        --optimizer momentum:lr=0.5,beta=-0.5")]
pub struct Arguments {
    #[command(flatten)]
    game: Game,
    #[command(flatten)]
    play: Play,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Exit> {
    let scheme = arguments.play.scheme()?;
    let (problem, notes) = arguments.game.load()?;
    let mut analysis = analyze(&problem, &scheme)?;
    analysis.notes.extend(notes);
    if json { say_json(&analysis) } else { say(analysis_text(&analysis)) }?;
    let is_open = analysis.assessment.verdict == Verdict::Inconclusive;
    Ok(if is_open { Exit::Undecided } else { Exit::Done })
}
