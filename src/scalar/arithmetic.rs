//! The floating-point arithmetics that a bound can speak of.

use super::Real;

/// The limits of one arithmetic.
pub trait Arithmetic: Copy + Send + Sync + 'static {
    /// The relative error of one `+`, `-` or `*`.
    const UNIT: f64;
    /// The most that flushing a subnormal loses.
    const FLUSH: f64;
    /// There is no bound once a partial result may exceed this.
    const LARGEST: f64 = f64::MAX;
    /// There is no bound once a divisor may exceed this.
    const LARGEST_DIVISOR: f64 = f64::MAX;

    /// How far `value` moves when it is stored.
    #[inline(always)]
    fn representation(value: f64) -> f64 {
        (f64::from(value as f32) - value).abs()
    }

    /// An upper bound on the relative error after `units` roundings, up to half of `1 / UNIT`.
    ///
    /// The usual bound is `x / (1 - x)` with `x = units * UNIT`, and `x (1 + 2x)` is no smaller.
    #[inline(always)]
    fn gamma<R: Real>(units: R) -> R {
        let x = units * R::from(Self::UNIT);
        x * (R::from(1.0) + R::from(2.0) * x)
    }
}

/// WGSL's f32, in which an operation may give either neighbour, and overflow gives anything.
#[derive(Clone, Copy, Debug)]
pub struct Wgsl;

impl Arithmetic for Wgsl {
    const UNIT: f64 = f32::EPSILON as f64;
    const FLUSH: f64 = f32::MIN_POSITIVE as f64;
    const LARGEST: f64 = f32::MAX as f64;
    const LARGEST_DIVISOR: f64 = 1.0 / Self::FLUSH;
}

/// The f32 of a recorded optimizer. It rounds as WGSL may, but overflow is a fault and no excuse.
#[derive(Clone, Copy, Debug)]
pub struct Single;

impl Arithmetic for Single {
    const UNIT: f64 = Wgsl::UNIT;
    const FLUSH: f64 = Wgsl::FLUSH;
}

/// The f64 of a recorded optimizer: either neighbour, and half a unit more for the bound's own f64.
#[derive(Clone, Copy, Debug)]
pub struct Double;

impl Arithmetic for Double {
    const UNIT: f64 = 1.5 * f64::EPSILON;
    const FLUSH: f64 = f64::MIN_POSITIVE;

    /// Two programs may round a modulus and an angle to neighbouring numbers.
    #[inline(always)]
    fn representation(value: f64) -> f64 {
        f64::EPSILON * value.abs()
    }
}
