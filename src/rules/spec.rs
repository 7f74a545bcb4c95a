//! The optimizer spelling, `NAME:key=value,key=value`.

use super::{METHODS, format_complex, parse_complex};
use crate::error::{Error, Result, ensure, suggest};
use crate::program::{Domain, Key, Method, Values};
use num_complex::Complex64;
use std::fmt;
use std::str::FromStr;

/// A rule with a valid value for each of its keys.
///
/// ```
/// use unspiral::Spec;
///
/// let spec: Spec = "complex-adam:beta1=0.8+0.3j,lr=1e-3".parse()?;
/// assert_eq!(spec.to_string(), "complex-adam:lr=0.001,beta1=0.8+0.3i");
///
/// let error = "momentun:lr=0.1".parse::<Spec>().unwrap_err();
/// assert!(error.to_string().contains("did you mean `momentum`?"));
/// # Ok::<(), unspiral::Error>(())
/// ```
#[derive(Clone)]
pub struct Spec {
    method: &'static Method,
    parts: Vec<[f64; 2]>,
}

impl Spec {
    /// The registered rule `name`, with the given keys and the defaults of the others.
    ///
    /// # Errors
    /// [`Error::Input`] for an unknown name or key, a key given twice or left out, or a value out
    /// of range.
    pub fn new(name: &str, given: &[(&str, Complex64)]) -> Result<Self> {
        Self::among(METHODS, name, given)
    }

    /// Reads a spelling that names one of `methods`, which need not be registered.
    ///
    /// # Errors
    /// As [`new`](Self::new), and for a value that is not a number.
    pub fn parse_among(text: &str, methods: &'static [Method]) -> Result<Self> {
        let Partial { method, given } = Partial::parse_among(text, methods)?;
        Self::among(methods, method.name, &given)
            .map_err(|error| error.within(&format!("optimizer `{text}`")))
    }

    /// `method` with the value that `choose` gives for each key. A flag that selects the method
    /// is set to match it.
    ///
    /// # Errors
    /// [`Error::Input`] for a value out of range.
    pub fn from_fn(
        method: &'static Method,
        mut choose: impl FnMut(&Key) -> Complex64,
    ) -> Result<Self> {
        let parts = method.keys.iter().map(|key| match method.when {
            Some((flag, value)) if flag == key.name => Ok([f64::from(value), 0.0]),
            _ => validate(key, choose(key)),
        });
        Ok(Self { method, parts: parts.collect::<Result<_>>()? })
    }

    pub(super) fn among(
        methods: &'static [Method],
        name: &str,
        given: &[(&str, Complex64)],
    ) -> Result<Self> {
        let first = find(methods, name)?;
        let parts = first.keys.iter().zip(place(first, given)?).map(|(key, value)| {
            value.or(key.default.map(|default| [default, 0.0])).ok_or_else(|| {
                Error::Input(format!("`{0}` has no default; add {0}=VALUE", key.name))
            })
        });
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let values = Values { keys: first.keys, parts: &parts };
        let selected = |method: &&Method| {
            method.name == name
                && method.when.is_none_or(|(flag, value)| values.real(flag) == f64::from(value))
        };
        let method = methods.iter().find(selected).ok_or_else(|| {
            Error::Input(format!("no form of `{name}` takes these flags; leave them out"))
        })?;
        Ok(Self { method, parts })
    }

    /// The rule.
    pub fn method(&self) -> &'static Method {
        self.method
    }

    /// The value of `key`, if the rule has one.
    pub fn get(&self, key: &str) -> Option<Complex64> {
        let [re, im] = self.parts[self.method.position(key).ok()?];
        Some(Complex64::new(re, im))
    }

    /// This optimizer with another value for `key`.
    ///
    /// # Errors
    /// [`Error::Input`] for an unknown key, a value out of range, or a flag that changes the state.
    pub fn with(&self, key: &str, value: impl Into<Complex64>) -> Result<Self> {
        let (at, mut spec) = (self.method.position(key)?, self.clone());
        let keeps_state = self.method.when.is_none_or(|(flag, _)| flag != key);
        ensure!(keeps_state, Input, "`{key}` changes the rule's state; build a new optimizer");
        spec.parts[at] = validate(&self.method.keys[at], value.into())?;
        Ok(spec)
    }

    /// The real and the imaginary part of each key.
    pub(crate) fn parts(&self) -> &[f64] {
        self.parts.as_flattened()
    }

    /// The rule's coefficients at `step`, which counts from 1.
    pub fn coefficients(&self, step: u64) -> Vec<f64> {
        self.method.coefficients_at(&self.parts, step)
    }
}

/// A spelling that may leave out any key, such as `momentum` or `momentum:nesterov=true`.
#[derive(Clone, Debug)]
pub struct Partial {
    /// The first rule of that name.
    pub method: &'static Method,
    /// The keys that are given, each once and in range.
    pub given: Vec<(&'static str, Complex64)>,
}

impl Partial {
    pub(super) fn parse_among(text: &str, methods: &'static [Method]) -> Result<Self> {
        let lower = text.to_ascii_lowercase();
        let (name, list) = lower.split_once(':').unwrap_or((&lower, ""));
        let read = || -> Result<Self> {
            let method = find(methods, name.trim())?;
            let items = list.split(',').map(str::trim).filter(|item| !item.is_empty());
            let given = items.map(|item| read_item(method, item)).collect::<Result<Vec<_>>>()?;
            place(method, &given)?;
            Ok(Self { method, given })
        };
        read().map_err(|error| error.within(&format!("optimizer `{text}`")))
    }
}

impl FromStr for Partial {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse_among(text, METHODS)
    }
}

/// The first registered rule called `name`.
///
/// # Errors
/// [`Error::Input`] with a suggestion, if there is none.
pub fn method(name: &str) -> Result<&'static Method> {
    find(METHODS, name)
}

/// The value that `given` has for each of the rule's keys.
fn place(method: &Method, given: &[(&str, Complex64)]) -> Result<Vec<Option<[f64; 2]>>> {
    let mut values = vec![None; method.keys.len()];
    for &(key, value) in given {
        let at = method.position(key)?;
        let earlier = values[at].replace(validate(&method.keys[at], value)?);
        ensure!(earlier.is_none(), Input, "`{key}` is given twice; keep one");
    }
    Ok(values)
}

fn find(methods: &'static [Method], name: &str) -> Result<&'static Method> {
    methods.iter().find(|method| method.name == name).ok_or_else(|| {
        let mut names: Vec<_> = methods.iter().map(|method| method.name).collect();
        names.dedup();
        Error::Input(match name.contains('=') {
            true => "a colon must follow the rule's name; write NAME:key=value,key=value".into(),
            false => format!("there is no rule `{name}`; {}", suggest(name, &names)),
        })
    })
}

fn read_item(method: &Method, item: &str) -> Result<(&'static str, Complex64)> {
    let Some((name, text)) = item.split_once('=') else {
        return Err(Error::Input(format!("`{item}` has no value; write key=value")));
    };
    let (Key { name, domain, .. }, text) =
        (method.keys[method.position(name.trim())?], text.trim());
    let (value, expected) = match domain {
        Domain::Flag => (text.parse::<bool>().ok().map(|on| f64::from(on).into()), "true or false"),
        domain if domain.is_complex() => (parse_complex(text), "like 0.5, 0.8+0.3i or 0.8@pi/8"),
        _ => (parse_complex(text), "a number like 0.5 or 1e-3"),
    };
    let unread = || Error::Input(format!("`{name}` is `{text}`; write it as {expected}"));
    Ok((name, value.ok_or_else(unread)?))
}

fn validate(key: &Key, value: Complex64) -> Result<[f64; 2]> {
    let Some(expected) = key.domain.objection(value) else {
        // Adding zero turns -0 into 0, so that equal values are spelled alike.
        return Ok([value.re + 0.0, value.im + 0.0]);
    };
    let hint = match key.domain {
        Domain::Momentum if value.im != 0.0 => ", or use `complex-momentum`",
        Domain::MeanDecay if value.im != 0.0 => ", or use `complex-adam`",
        _ => "",
    };
    let found = format_complex(value);
    Err(Error::Input(format!("`{}` is {found}; make it {expected}{hint}", key.name)))
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse_among(text, METHODS)
    }
}

/// Leaves out the keys that have their default.
impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.method.name)?;
        let mut separator = ':';
        for (key, &[re, im]) in self.method.keys.iter().zip(&self.parts) {
            if key.default != Some(re) || im != 0.0 {
                let value = match key.domain {
                    Domain::Flag => (re == 1.0).to_string(),
                    _ => format_complex(Complex64::new(re, im)),
                };
                write!(f, "{}{}={value}", std::mem::replace(&mut separator, ','), key.name)?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Spec {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.method, other.method) && self.parts == other.parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_spaces_and_defaults_do_not_matter() {
        let loose: Spec = " Adam : LR = 1E-3, beta1=0.9, amsgrad=True,".parse().unwrap();
        assert_eq!(loose.to_string(), "adam:lr=0.001,amsgrad=true");
        assert_eq!(loose.method().label(), "adam-amsgrad");
    }

    #[test]
    fn keys_are_read_changed_and_compared() {
        let spec = |text: &str| text.parse::<Spec>().unwrap();
        let adam = spec("adam:lr=0.5,beta1=-0");
        assert_eq!((adam.get("lr"), adam.get("beta")), (Some(0.5.into()), None));
        assert_eq!(
            format!("{:?}", adam.with("eps", 0.25).unwrap()),
            "adam:lr=0.5,beta1=0,eps=0.25"
        );
        assert!(adam.with("amsgrad", 1.0).is_err());
        assert!(
            adam == adam.clone()
                && adam != spec("adam:lr=0.5")
                && adam != spec("adamw:lr=0.5,beta1=0")
        );
        let parts = format!("{:?}", spec("complex-momentum:lr=1-0i,beta=2i").parts());
        assert_eq!(parts, "[1.0, 0.0, 0.0, 2.0]");
        let peak = spec("adam:lr=0,amsgrad=true").method();
        let zeros = Spec::from_fn(peak, |_| 0.0.into()).unwrap();
        assert_eq!((zeros.get("amsgrad"), zeros.get("lr")), (Some(1.0.into()), Some(0.0.into())));
    }

    #[test]
    fn a_complex_rule_is_suggested_only_for_a_complex_value() {
        let message = |text: &str| text.parse::<Spec>().unwrap_err().to_string();
        assert!(message("adam:lr=1,beta1=1i").ends_with("or use `complex-adam`"));
        assert!(
            !message("adam:lr=1,beta1=2").contains("complex")
                && !message("momentum:lr=1,beta=inf").contains("complex")
        );
        assert!(message("complex-momentum:lr=1,beta=x").contains("0.8@pi/8"));
    }

    #[test]
    fn each_mistake_is_named_with_its_remedy() {
        for (text, expected) in [
            ("complex_adam:lr=1", "did you mean `complex-adam`?"),
            ("lion:lr=1", "use one of sgd, momentum"),
            ("", "use one of sgd, momentum"),
            ("sgd,lr=1", "a colon must follow"),
            ("momentum:lr=1,bta=0.5", "did you mean `beta`?"),
            ("momentum:lr=1,momentum=0.5", "did you mean `beta`?"),
            ("adam:learning_rate=1", "did you mean `lr`?"),
            ("momentum:lr=1", "add beta=VALUE"),
            ("sgd:lr=1,lr=2", "given twice"),
            ("sgd:lr=0,1", "`1` has no value"),
            ("sgd:lr=fast", "a number like"),
            ("sgd:lr=nan", "a finite number"),
            ("sgd:lr=1e999", "a finite number"),
            ("sgd:lr=-1", "zero or more"),
            ("momentum:lr=1,beta=0.8@pi/8", "use `complex-momentum`"),
            ("complex-adam:lr=1,beta1=1@pi/0", "a finite number"),
            ("adam:lr=1,beta1=-1", "above -1"),
            ("adam:lr=1,beta2=1", "below 1"),
            ("adam:lr=1,amsgrad=yes", "true or false"),
        ] {
            let message = text.parse::<Spec>().unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
