//! An optimizer with some keys left open, for `tune` to search or `map` to sweep.

use super::{METHODS, Partial, Spec, direction, parse_real};
use crate::error::{Error, Result, ensure, suggest};
use crate::program::Method;
use num_complex::Complex64;
use std::str::FromStr;

/// One real coordinate of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The real part, which is all of a real key.
    Re,
    /// The imaginary part.
    Im,
    /// The modulus.
    Abs,
    /// The angle, in radians.
    Arg,
}

impl Part {
    /// Splits `beta.arg` into the key and its part. A bare key has none.
    ///
    /// # Errors
    /// [`Error::Input`] for an unknown part.
    pub fn split(name: &str) -> Result<(&str, Option<Self>)> {
        let Some((key, part)) = name.split_once('.') else { return Ok((name, None)) };
        let names = ["re", "im", "abs", "arg"];
        let known = names.iter().position(|&own| own == part).ok_or_else(|| {
            Error::Input(format!("`{key}` has no part `{part}`; {}", suggest(part, &names)))
        })?;
        Ok((key, Some([Self::Re, Self::Im, Self::Abs, Self::Arg][known])))
    }

    /// The part that fixes a number together with this one.
    #[must_use]
    pub fn partner(self) -> Self {
        match self {
            Self::Re => Self::Im,
            Self::Im => Self::Re,
            Self::Abs => Self::Arg,
            Self::Arg => Self::Abs,
        }
    }

    /// This part of `value`.
    pub fn of(self, value: Complex64) -> f64 {
        match self {
            Self::Re => value.re,
            Self::Im => value.im,
            Self::Abs => value.norm(),
            Self::Arg => value.arg(),
        }
    }

    /// What this part at `value` contributes to a number, for [`join`](Self::join).
    pub fn term(self, value: f64) -> Complex64 {
        match self {
            Self::Re | Self::Abs => value.into(),
            Self::Im => Complex64::new(0.0, value),
            Self::Arg => direction(value),
        }
    }

    /// The number with the terms of this part and of its partner.
    #[inline(always)]
    pub fn join(self, [own, other]: [Complex64; 2]) -> Complex64 {
        if matches!(self, Self::Abs | Self::Arg) { own * other } else { own + other }
    }
}

/// A key with no value yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Open {
    /// Its position among the rule's keys.
    pub key: usize,
    /// A part of it that is fixed.
    pub held: Option<(Part, f64)>,
}

/// A spelling that may leave out keys, and may fix one part of a complex key.
///
/// ```
/// use unspiral::rules::Pattern;
///
/// let pattern: Pattern = "complex-momentum:beta.arg=pi/8".parse()?;
/// assert_eq!(pattern.open().len(), 2); // lr, and the modulus of beta
/// assert!("momentum:beta.arg=pi/8".parse::<Pattern>().is_err());
/// # Ok::<(), unspiral::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pattern {
    base: Spec,
    open: Vec<Open>,
}

impl Pattern {
    /// Reads a pattern that names one of `methods`, which need not be registered.
    ///
    /// # Errors
    /// [`Error::Input`] as for [`Spec::new`], and for a part of a real key.
    pub fn parse_among(text: &str, methods: &'static [Method]) -> Result<Self> {
        let lower = text.to_ascii_lowercase();
        let (name, list) = lower.split_once(':').unwrap_or((&lower, ""));
        let is_part = |item: &&str| item.split('=').next().is_some_and(|key| key.contains('.'));
        let (parts, whole): (Vec<_>, Vec<_>) =
            list.split(',').partition(|item| item.contains('=') && is_part(item));
        let whole = if parts.is_empty() { text } else { &format!("{name}:{}", whole.join(",")) };
        let Partial { method, mut given } = Partial::parse_among(whole, methods)?;
        let mut read = || {
            let mut open = Vec::new();
            for (key, own) in method.keys.iter().enumerate() {
                if own.default.is_none() && given.iter().all(|(name, _)| *name != own.name) {
                    open.push(Open { key, held: None });
                    // Any value will do until it is set, and every domain but a flag's has this one.
                    given.push((own.name, 0.5.into()));
                }
            }
            let mut pattern = Self { base: Spec::among(methods, method.name, &given)?, open };
            parts.iter().try_for_each(|item| pattern.hold(item))?;
            Ok(pattern)
        };
        read().map_err(|error: Error| error.within(&format!("optimizer `{text}`")))
    }

    fn hold(&mut self, item: &str) -> Result<()> {
        let (name, text) = item.split_once('=').unwrap_or((item, ""));
        let (key, part) = self.locate(name.trim())?;
        let (own, part) = (self.base.method().keys[key].name, part.unwrap_or(Part::Re));
        let value = parse_real(text).filter(|value| value.is_finite()).ok_or_else(|| {
            Error::Input(format!("`{name}` is `{text}`; write it as a number like 0.5 or pi/8"))
        })?;
        let at = self.open.iter().position(|open| open.key == key);
        match at.map(|at| (at, self.open[at].held)) {
            Some((at, None)) => self.open[at].held = Some((part, value)),
            Some((at, Some((first, earlier)))) if first == part.partner() => {
                self.base =
                    self.base.with(own, part.join([part.term(value), first.term(earlier)]))?;
                self.open.remove(at);
            }
            _ => {
                return Err(Error::Input(format!(
                    "`{name}` clashes with what else is given of `{own}`; give all of it, or re \
                     and im, or abs and arg"
                )));
            }
        }
        Ok(())
    }

    /// The position of the key that `name` spells, and its part if it names one.
    ///
    /// # Errors
    /// [`Error::Input`] for an unknown key or part, or a part that a real key lacks.
    pub fn locate(&self, name: &str) -> Result<(usize, Option<Part>)> {
        let ((own, part), method) = (Part::split(name)?, self.base.method());
        let key = method.position(own)?;
        ensure!(
            method.keys[key].domain.is_complex() || part.is_none_or(|part| part == Part::Re),
            Input,
            "`{own}` is real in `{}`; write `{own}` for `{name}`, or use a complex rule",
            method.name
        );
        Ok((key, part))
    }

    /// This pattern with the key `name` open too, whatever its value or default.
    ///
    /// # Errors
    /// [`Error::Input`] for an unknown key or a flag.
    pub fn opening(mut self, name: &str) -> Result<Self> {
        let key = self.base.method().position(name)?;
        let is_flag = self.base.method().keys[key].domain == crate::program::Domain::Flag;
        ensure!(!is_flag, Input, "`{name}` is a flag; try each of its values in turn");
        if self.open.iter().all(|open| open.key != key) {
            self.open.push(Open { key, held: None });
        }
        Ok(self)
    }

    /// The optimizer, with an arbitrary value at each open key.
    pub fn base(&self) -> &Spec {
        &self.base
    }

    /// The keys that have no value yet.
    pub fn open(&self) -> &[Open] {
        &self.open
    }
}

impl From<Spec> for Pattern {
    fn from(base: Spec) -> Self {
        Self { base, open: Vec::new() }
    }
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse_among(text, METHODS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_parts_make_a_key_and_one_leaves_it_open() {
        let pattern: Pattern =
            "Complex-Momentum:beta.arg=pi/2, lr=0.25,beta.abs=0.5".parse().unwrap();
        assert_eq!(pattern.base().to_string(), "complex-momentum:lr=0.25,beta=0.5i");
        assert!(pattern.open().is_empty());
        let pattern: Pattern = "complex-momentum:lr=1,beta.im=-0.5".parse().unwrap();
        assert_eq!(pattern.open(), [Open { key: 1, held: Some((Part::Im, -0.5)) }]);
        let pattern = "optimistic".parse::<Pattern>().unwrap();
        assert_eq!(
            (pattern.open().len(), pattern.opening("optimism").unwrap().open().len()),
            (1, 2)
        );
    }

    #[test]
    fn each_mistake_is_named() {
        for (text, expected) in [
            ("complex-momentum:beta.angle=1", "no part `angle`"),
            ("complex-momentum:beta.arg=fast", "a number like"),
            ("complex-momentum:beta.arg=1,beta.re=1", "clashes"),
            ("complex-momentum:beta=1,beta.re=1", "clashes"),
            ("momentum:beta.abs=1", "is real"),
            ("momentum:bta.re=1", "did you mean `beta`"),
        ] {
            let message = text.parse::<Pattern>().unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
