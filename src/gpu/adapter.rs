//! Finding and naming adapters.

use crate::error::{Error, Result, suggest};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// How to get an adapter on a machine that has no GPU.
pub const INSTALL_LAVAPIPE: &str =
    "install lavapipe with `sudo apt-get install mesa-vulkan-drivers` (Debian, Ubuntu)";

/// What does the arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// An adapter that is known to be hardware.
    Gpu,
    /// Any other adapter, such as lavapipe. It runs WGSL and is not a GPU.
    Software,
    /// No adapter.
    Cpu,
}

/// A device, as every result names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// The adapter's name.
    pub name: String,
    /// What it is.
    pub kind: Kind,
    /// The back end, and the driver with its version.
    pub driver: String,
    /// Its PCI address, such as `0000:3b:00.0`, if the driver gives one.
    pub pci: Option<String>,
}

impl Device {
    /// The host's processor.
    pub fn cpu() -> Self {
        let name = format!("{} CPU", std::env::consts::ARCH);
        Self { name, kind: Kind::Cpu, driver: "no adapter".into(), pci: None }
    }

    fn of(adapter: &wgpu::Adapter) -> Self {
        use wgpu::DeviceType::{Cpu, DiscreteGpu, IntegratedGpu, Other, VirtualGpu};
        let info = adapter.get_info();
        let kind = match info.device_type {
            DiscreteGpu | IntegratedGpu | VirtualGpu => Kind::Gpu,
            Cpu | Other => Kind::Software,
        };
        let driver = format!("{} {} {}", info.backend, info.driver, info.driver_info);
        let pci = Some(info.device_pci_bus_id).filter(|address| !address.is_empty());
        Self { name: info.name, kind, driver: driver.trim().to_owned(), pci }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = self.pci.as_ref().map_or(String::new(), |address| format!(" at {address}"));
        match self.kind {
            Kind::Gpu => write!(f, "{} (GPU{at}; {})", self.name, self.driver),
            Kind::Software => write!(f, "{} (software, not a GPU; {})", self.name, self.driver),
            Kind::Cpu => f.write_str(&self.name),
        }
    }
}

/// Which kind of device is asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Choice {
    /// Any adapter, hardware first; or none if there is none.
    #[default]
    Auto,
    /// This kind and no other.
    Only(Kind),
}

impl FromStr for Choice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "gpu" => Ok(Self::Only(Kind::Gpu)),
            "software" => Ok(Self::Only(Kind::Software)),
            "cpu" => Ok(Self::Only(Kind::Cpu)),
            other => {
                let advice = suggest(other, &["auto", "gpu", "software", "cpu"]);
                Err(Error::Input(format!("there is no device `{text}`; {advice}")))
            }
        }
    }
}

/// An adapter of this machine.
#[derive(Clone, Debug, Serialize)]
pub struct Adapter {
    /// Its position among all adapters, hardware first.
    pub index: usize,
    /// What it is.
    #[serde(flatten)]
    pub device: Device,
    /// Whether its shaders may use f64.
    pub f64: bool,
    /// What it can hold and run.
    pub limits: Capacity,
    /// What chooses it and no other: its PCI address if that does, else its index.
    #[serde(skip)]
    pub selector: String,
    #[serde(skip)]
    pub(super) handle: wgpu::Adapter,
}

/// An adapter's own limits.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Capacity {
    /// The longest buffer.
    pub buffer_bytes: u64,
    /// The longest storage binding.
    pub binding_bytes: u64,
    /// The most storage buffers in one shader.
    pub storage_buffers: u32,
    /// The most workgroups along one side of a dispatch.
    pub workgroups: u32,
    /// The most invocations in a workgroup.
    pub invocations: u32,
    /// A workgroup's shared memory.
    pub workgroup_bytes: u32,
}

/// Every adapter's device, in the order of [`adapters`].
pub fn devices() -> Vec<Device> {
    adapters().into_iter().map(|adapter| adapter.device).collect()
}

/// Every adapter, hardware first.
pub fn adapters() -> Vec<Adapter> {
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    let backends = descriptor.backends;
    let mut handles =
        pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends));
    handles.sort_by_key(|handle| {
        (Device::of(handle).kind, handle.get_info().device_type != wgpu::DeviceType::DiscreteGpu)
    });
    let devices: Vec<_> = handles.iter().map(Device::of).collect();
    let describe = |(index, handle): (usize, wgpu::Adapter)| {
        let (device, own) = (devices[index].clone(), handle.limits());
        // Two back ends or drivers may offer one card, and then its address chooses the first.
        let is_first = !devices[..index].iter().any(|earlier| earlier.pci == device.pci);
        let selector = device.pci.clone().filter(|_| is_first).unwrap_or(index.to_string());
        let limits = Capacity {
            buffer_bytes: own.max_buffer_size,
            binding_bytes: own.max_storage_buffer_binding_size,
            storage_buffers: own.max_storage_buffers_per_shader_stage,
            workgroups: own.max_compute_workgroups_per_dimension,
            invocations: own.max_compute_invocations_per_workgroup,
            workgroup_bytes: own.max_compute_workgroup_storage_size,
        };
        let f64 = handle.features().contains(wgpu::Features::SHADER_F64);
        Adapter { index, device, f64, limits, selector, handle }
    };
    handles.into_iter().enumerate().map(describe).collect()
}

/// The adapters of the chosen kind that `wanted` names: every one for `all`, and otherwise the
/// first with that index, PCI address or part of a name. There are none for the CPU, nor for
/// [`Choice::Auto`] on a machine that has none.
///
/// # Errors
/// [`Error::NoDevice`] if what was asked for is missing.
pub fn select(choice: Choice, wanted: Option<&str>) -> Result<Vec<Adapter>> {
    if choice == Choice::Only(Kind::Cpu) {
        let conflict = "the CPU uses no adapter; leave out the adapter or choose another device";
        return wanted.map_or(Ok(Vec::new()), |_| Err(Error::Input(conflict.into())));
    }
    let (adapters, is_all) = (adapters(), wanted.is_some_and(is_all));
    let wanted = wanted.filter(|_| !is_all);
    let fits = |Adapter { index, device, .. }: &&Adapter| {
        wanted.is_none_or(|wanted| names(wanted, *index, device))
            && (choice == Choice::Auto || choice == Choice::Only(device.kind))
    };
    let most = if is_all { usize::MAX } else { 1 };
    let chosen: Vec<_> = adapters.iter().filter(fits).take(most).cloned().collect();
    let (missing, advice) = match (choice, wanted) {
        _ if !chosen.is_empty() => return Ok(chosen),
        (Choice::Auto, None) if !is_all => return Ok(chosen),
        (Choice::Auto, None) => ("adapter".into(), INSTALL_LAVAPIPE),
        (_, Some(wanted)) => (format!("adapter `{wanted}` of that kind"), "see `unspiral devices`"),
        (Choice::Only(Kind::Gpu), None) => {
            ("GPU".into(), "install its Vulkan, Metal or DX12 driver, or choose another device")
        }
        (_, None) => ("software adapter".into(), INSTALL_LAVAPIPE),
    };
    let names: Vec<_> = adapters.iter().map(|adapter| adapter.device.to_string()).collect();
    let found = if names.is_empty() { "no adapter".into() } else { names.join(" and ") };
    Err(Error::NoDevice(format!("there is no {missing}; found {found}; {advice}")))
}

pub(super) fn is_all(wanted: &str) -> bool {
    wanted.eq_ignore_ascii_case("all")
}

fn names(wanted: &str, index: usize, device: &Device) -> bool {
    match (wanted.parse::<usize>(), address(wanted)) {
        // A longer number is a model, such as 4090.
        (Ok(wanted), _) if wanted < 100 => wanted == index,
        (_, Some(wanted)) => device.pci.as_deref().and_then(address) == Some(wanted),
        _ => device.name.to_lowercase().contains(&wanted.to_lowercase()),
    }
}

/// Domain, bus, device and function. `lspci` leaves out a domain of 0, and `nvidia-smi` pads it.
fn address(text: &str) -> Option<[u32; 4]> {
    let (place, function) = text.split_once('.')?;
    let parts = place.split(':').chain([function]).map(|part| u32::from_str_radix(part, 16).ok());
    match parts.collect::<Option<Vec<_>>>()?[..] {
        [bus, device, function] => Some([0, bus, device, function]),
        [domain, bus, device, function] => Some([domain, bus, device, function]),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identical_cards_are_told_apart_by_index_and_by_address() {
        let cards = ["0000:3b:00.0", "0000:af:00.0", "0001:3b:00.0"].map(|pci| Device {
            name: "NVIDIA GeForce RTX 4090".into(),
            kind: Kind::Gpu,
            driver: "vulkan".into(),
            pci: Some(pci.into()),
        });
        let named = |wanted| Vec::from_iter((0..3).filter(|&i| names(wanted, i, &cards[i])));
        for wanted in ["1", "0000:af:00.0", "af:00.0", "00000000:AF:00.0"] {
            assert_eq!(named(wanted), [1], "{wanted}");
        }
        assert_eq!((named("3b:00.0"), named("1:3b:00.0")), (vec![0], vec![2]));
        assert!(named("4090").len() == 3 && named("rtx").len() == 3);
        assert!(["4", "90", "af:00.1", "radeon"].iter().all(|wanted| named(wanted).is_empty()));
        assert_ne!(cards[0].to_string(), cards[1].to_string());
    }
}
