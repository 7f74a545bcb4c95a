//! `unspiral devices`.

use super::Exit;
use super::output::{say, say_json};
use serde::Serialize;
use unspiral::Result;
use unspiral::gpu::{Device, INSTALL_LAVAPIPE, devices};

#[derive(Serialize)]
struct Listed {
    index: usize,
    #[serde(flatten)]
    device: Device,
}

pub fn run(json: bool) -> Result<Exit> {
    let listed: Vec<_> =
        (0..).zip(devices()).map(|(index, device)| Listed { index, device }).collect();
    if json {
        say_json(&serde_json::json!({ "devices": listed }))?;
    } else if listed.is_empty() {
        say(format_args!(
            "No adapter. `--device cpu` needs none; to run WGSL, {INSTALL_LAVAPIPE}."
        ))?;
    } else {
        listed
            .iter()
            .try_for_each(|Listed { index, device }| say(format_args!("{index}  {device}")))?;
    }
    Ok(Exit::Done)
}
