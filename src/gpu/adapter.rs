//! Finding and naming adapters.

use crate::error::{Error, Result, suggest};
use serde::Serialize;
use std::fmt;
use std::str::FromStr;

/// How to get an adapter on a machine that has no GPU.
pub const INSTALL_LAVAPIPE: &str =
    "install lavapipe with `sudo apt-get install mesa-vulkan-drivers` (Debian, Ubuntu)";

/// What does the arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Device {
    /// The adapter's name.
    pub name: String,
    /// What it is.
    pub kind: Kind,
    /// The back end, and the driver with its version.
    pub driver: String,
}

impl Device {
    /// The host's processor.
    pub fn cpu() -> Self {
        let name = format!("{} CPU", std::env::consts::ARCH);
        Self { name, kind: Kind::Cpu, driver: "no adapter".into() }
    }

    pub(super) fn of(adapter: &wgpu::Adapter) -> Self {
        use wgpu::DeviceType::{Cpu, DiscreteGpu, IntegratedGpu, Other, VirtualGpu};
        let info = adapter.get_info();
        let kind = match info.device_type {
            DiscreteGpu | IntegratedGpu | VirtualGpu => Kind::Gpu,
            Cpu | Other => Kind::Software,
        };
        let driver = format!("{} {} {}", info.backend, info.driver, info.driver_info);
        Self { name: info.name, kind, driver: driver.trim().to_owned() }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Gpu => write!(f, "{} (GPU; {})", self.name, self.driver),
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

/// Every adapter, hardware first. A position in this list is an adapter's index.
pub fn devices() -> Vec<Device> {
    adapters().iter().map(Device::of).collect()
}

fn adapters() -> Vec<wgpu::Adapter> {
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    let backends = descriptor.backends;
    let mut adapters =
        pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends));
    adapters.sort_by_key(|adapter| {
        (Device::of(adapter).kind, adapter.get_info().device_type != wgpu::DeviceType::DiscreteGpu)
    });
    adapters
}

/// The first adapter of the chosen kind whose index, or else a part of whose name, is `wanted`.
pub(super) fn select(choice: Choice, wanted: Option<&str>) -> Result<Option<wgpu::Adapter>> {
    if choice == Choice::Only(Kind::Cpu) {
        let conflict = "the CPU uses no adapter; leave out the adapter or choose another device";
        return wanted.map_or(Ok(None), |_| Err(Error::Input(conflict.into())));
    }
    let adapters = adapters();
    let fits = |(index, adapter): &(usize, &wgpu::Adapter)| {
        let device = Device::of(adapter);
        let named = wanted.is_none_or(|wanted| match wanted.parse::<usize>() {
            Ok(wanted) => wanted == *index,
            Err(_) => device.name.to_lowercase().contains(&wanted.to_lowercase()),
        });
        named && (choice == Choice::Auto || choice == Choice::Only(device.kind))
    };
    if let Some((_, adapter)) = adapters.iter().enumerate().find(fits) {
        return Ok(Some(adapter.clone()));
    }
    let (missing, advice) = match (choice, wanted) {
        (Choice::Auto, None) => return Ok(None),
        (_, Some(wanted)) => (format!("adapter `{wanted}` of that kind"), "see `unspiral devices`"),
        (Choice::Only(Kind::Gpu), None) => {
            ("GPU".into(), "install its Vulkan, Metal or DX12 driver, or choose another device")
        }
        (_, None) => ("software adapter".into(), INSTALL_LAVAPIPE),
    };
    let names: Vec<_> = adapters.iter().map(|adapter| Device::of(adapter).to_string()).collect();
    let found = if names.is_empty() { "no adapter".into() } else { names.join(" and ") };
    Err(Error::NoDevice(format!("there is no {missing}; found {found}; {advice}")))
}
