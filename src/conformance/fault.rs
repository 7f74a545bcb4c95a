//! Faults of a device, put in on purpose to show that a run which meets one does not pass.

use crate::error::{Error, Result, suggest};
use std::fmt;
use std::str::FromStr;

/// A way in which a card or its driver can go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The kernel flips a bit in about one result of a million, depending on the gradient.
    FlipsABit,
    /// The checker's dispatches are dropped, with no error.
    WritesNothing,
    /// The checker's last workgroup is dropped, with no error.
    StopsEarly,
    /// The kernel flips a bit in one result of 64, and the checker passes them.
    HidesErrors,
    /// The kernel is right, and the checker reports a share that it did not compute.
    InventsShares,
    /// The device is lost.
    IsLost,
}

const NAMES: [(&str, Fault); 6] = [
    ("flips-a-bit", Fault::FlipsABit),
    ("writes-nothing", Fault::WritesNothing),
    ("stops-early", Fault::StopsEarly),
    ("hides-errors", Fault::HidesErrors),
    ("invents-shares", Fault::InventsShares),
    ("is-lost", Fault::IsLost),
];

impl Fault {
    /// Whether it lies in the device's checker, and so cannot happen where the host checks.
    pub(super) fn is_of_the_checker(self) -> bool {
        !matches!(self, Self::FlipsABit | Self::IsLost)
    }

    /// `source` ends with its entry point, which names the element `i`.
    pub(super) fn spoil_kernel(self, source: &str) -> String {
        let mask: u32 = match self {
            Self::FlipsABit => (1 << 20) - 1,
            Self::HidesErrors => 63,
            _ => return source.to_owned(),
        };
        format!(
            "{} if (bitcast<u32>(grads[i]) & {mask}u) == (0x5a5a5u & {mask}u) {{
                params[i] = bitcast<f32>(bitcast<u32>(params[i]) ^ 0x20000000u);
            }} }}",
            source.trim_end().trim_end_matches('}')
        )
    }

    pub(super) fn spoil_checker(self, source: &str) -> String {
        match self {
            Self::HidesErrors => source.replace("FAILED, is_wrong)", "0u, is_wrong)"),
            Self::InventsShares => source.replace("f32(share)", "0.5"),
            _ => source.to_owned(),
        }
    }

    pub(super) fn spoil_dispatch(self, groups: u32) -> u32 {
        match self {
            Self::WritesNothing => 0,
            Self::StopsEarly => groups.saturating_sub(1),
            _ => groups,
        }
    }
}

impl FromStr for Fault {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        known.map(|&(_, fault)| fault).ok_or_else(|| {
            let advice = suggest(text, &NAMES.map(|(name, _)| name));
            Error::Input(format!("there is no fault `{text}`; {advice}"))
        })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES.iter().find(|(_, fault)| fault == self).map_or("", |(name, _)| name))
    }
}
