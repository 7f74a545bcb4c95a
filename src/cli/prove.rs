//! `unspiral prove`.

use super::Exit;
use super::output::{say, say_json};
use unspiral::algebra::Notation;
use unspiral::program::{Domain, ExactRule};
use unspiral::report::Proof;
use unspiral::rules::Partial;
use unspiral::spectrum::derive;
use unspiral::{Error, Order, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// A rule, such as `momentum`, with any keys to hold fixed: `momentum:nesterov=true`. Other
    /// keys take their defaults, or are symbols if they have none
    name: String,
    /// Keep this key as a symbol in place of its default
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    symbol: Vec<String>,
    /// simultaneous, extragradient, or alternating on a bilinear game
    #[arg(long, default_value = "simultaneous")]
    order: String,
    /// Write the formulas in LaTeX
    #[arg(long)]
    latex: bool,
    /// Also print conditions that run to many lines
    #[arg(long)]
    long: bool,
}

pub fn run(arguments: &Arguments, json: bool) -> Result<Exit> {
    let (Partial { method, given }, order): (_, Order) =
        (arguments.name.parse()?, arguments.order.parse()?);
    let mut rule = ExactRule::new(method)?.with(&given)?;
    for key in &arguments.symbol {
        let is_flag = method.keys[method.position(key)?].domain == Domain::Flag;
        if is_flag || given.iter().any(|(name, _)| name == key) {
            return Err(Error::Input(format!(
                "`{key}` is a flag or has a value, so it cannot be a symbol; leave it out"
            )));
        }
        rule.free(key)?;
    }
    let notation = if arguments.latex { Notation::Latex } else { Notation::Text };
    let name = arguments.name.to_ascii_lowercase().replace(char::is_whitespace, "");
    let proof = Proof::new(&name, &order, &derive(&rule, &order)?, notation);
    if json { say_json(&proof) } else { say(proof.page(arguments.long)) }.map(|()| Exit::Done)
}
