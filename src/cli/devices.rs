//! `unspiral devices`.

use super::Exit;
use super::output::{BOLD, say, say_json};
use indicatif::BinaryBytes;
use unspiral::Result;
use unspiral::gpu::{Adapter, INSTALL_LAVAPIPE, adapters};

pub fn run(json: bool) -> Result<Exit> {
    let adapters = adapters();
    if json {
        say_json(&serde_json::json!({ "devices": adapters }))?;
    } else if adapters.is_empty() {
        say(format_args!(
            "No adapter. `--device cpu` needs none; to run WGSL, {INSTALL_LAVAPIPE}."
        ))?;
    } else {
        adapters.iter().map(describe).try_for_each(say)?;
    }
    Ok(Exit::Done)
}

fn describe(Adapter { index, device, f64, limits, .. }: &Adapter) -> String {
    format!(
        "{BOLD}{index}{BOLD:#}  {device}
   PCI address  {}
   f64          {}
   memory       buffers to {}, bindings to {}, {} storage buffers in a shader
   dispatch     {} workgroups a side, each of up to {} invocations and {}",
        device.pci.as_deref().unwrap_or("none"),
        if *f64 { "yes" } else { "no" },
        BinaryBytes(limits.buffer_bytes),
        BinaryBytes(limits.binding_bytes),
        limits.storage_buffers,
        limits.workgroups,
        limits.invocations,
        BinaryBytes(limits.workgroup_bytes.into()),
    )
}
