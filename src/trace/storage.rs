//! What storing a value in a short format does to it.

/// Stands for an overflowed value. It keeps its size through any decay and makes a quotient
/// vanish, as infinity does, but leaves the bounds finite.
pub(crate) const OVERFLOWED: f64 = 1e200;

/// A binary floating-point format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Format {
    pub(crate) name: &'static str,
    /// Bits of the fraction.
    bits: i32,
    /// The smallest normal exponent.
    lowest: i32,
}

impl Format {
    pub(crate) const BF16: Self = Self { name: "bf16", bits: 7, lowest: -126 };
    pub(crate) const F16: Self = Self { name: "f16", bits: 10, lowest: -14 };
    pub(crate) const F32: Self = Self { name: "f32", bits: 23, lowest: -126 };

    /// The gap between neighbours at `value`.
    pub(crate) fn spacing(self, value: f64) -> f64 {
        let exponent = (value.abs().to_bits() >> 52) as i32 - 1023;
        f64::from_bits(((exponent.max(self.lowest) - self.bits + 1023) as u64) << 52)
    }

    /// To the nearest, with ties to even.
    pub(crate) fn round(self, value: f64) -> f64 {
        let spacing = self.spacing(value);
        let rounded = (value / spacing).round_ties_even() * spacing;
        if rounded.abs() >= 2.0_f64.powi(2 - self.lowest) {
            OVERFLOWED.copysign(value)
        } else {
            rounded
        }
    }

    /// The centre and radius of what is stored, for a value within `radius` of `centre`. Rounding
    /// keeps order, so this is usually one number, and as tight as the format is coarse.
    pub(crate) fn store(self, centre: f64, radius: f64) -> (f64, f64) {
        let (low, high) = (self.round(centre - radius), self.round(centre + radius));
        ((low + high) / 2.0, (high - low) / 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_by_hand() {
        assert_eq!(
            [0.9, 0.999, 257.0, -259.0].map(|x| Format::BF16.round(x)),
            [0.8984375, 1.0, 256.0, -260.0]
        );
        let tiniest = 0.5_f64.powi(24);
        assert_eq!(
            [65519.0, 65520.0, 4e-8, 2e-8].map(|x| Format::F16.round(x)),
            [65504.0, OVERFLOWED, tiniest, 0.0]
        );
        assert_eq!(
            [0.1, 1e-41, 3e38].map(|x| Format::F32.round(x)),
            [0.1_f32, 1e-41, 3e38].map(f64::from)
        );
        assert_eq!(
            (Format::BF16.store(256.5, 0.1), Format::BF16.store(257.0, 0.1)),
            ((256.0, 0.0), (257.0, 1.0))
        );
    }
}
