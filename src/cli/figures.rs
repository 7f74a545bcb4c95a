//! `unspiral figures`.

use super::Exit;
use super::output::{progress, say, say_json};
use rayon::prelude::*;
use serde_json::json;
use std::path::{Path, PathBuf};
use unspiral::formats::ensure_writable;
use unspiral::report::{Figure, Format, figures};
use unspiral::{Error, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for a PNG and an SVG of each figure. It is made if it is missing
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(Arguments { out }: &Arguments, json: bool) -> Result<Exit> {
    std::fs::create_dir_all(out)
        .map_err(|cause| Error::file(out, cause, "give a folder that you can write to"))?;
    let spinner = progress(0, "{spinner} drawing {elapsed}");
    let figures = figures()?;
    let paths =
        |figure: &Figure| ["png", "svg"].map(|kind| out.join(figure.name).with_extension(kind));
    let save =
        |figure: &Figure| paths(figure).iter().try_for_each(|path| figure.picture.save(path));
    figures.par_iter().try_for_each(save)?;
    spinner.finish_and_clear();

    if json {
        let entry = |figure: &Figure| {
            let [png, svg] = paths(figure).map(|path| path.to_string_lossy().into_owned());
            json!({ "name": figure.name, "caption": figure.caption, "png": png, "svg": svg })
        };
        let entries: Vec<_> = figures.iter().map(entry).collect();
        say_json(&json!({ "out": out.to_string_lossy(), "figures": entries }))?;
    } else {
        let line = |Figure { name, caption, .. }: &Figure| format!("\n  {name:<15} {caption}");
        let lines: String = figures.iter().map(line).collect();
        say(format!("Wrote a PNG and an SVG of each to {}:{lines}", out.display()))?;
    }
    Ok(Exit::Done)
}

/// Finds out whether a picture can go to `path`, before the work that it will show.
pub fn ensure_drawable(path: &Path) -> Result<()> {
    Format::of(path).and_then(|_| ensure_writable(path))
}
