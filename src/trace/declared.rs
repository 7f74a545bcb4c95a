//! What an optimizer is declared to be: a spec, and the variants that it has on purpose.

use super::model::Model;
use super::variants::{VARIANTS, Variant};
use crate::error::{Error, Result, ensure, suggest};
use crate::rules::Spec;
use std::fmt;
use std::str::FromStr;

/// The most variants in one spelling. Their forms multiply.
const MOST_VARIANTS: usize = 4;

/// A [`Spec`] with any number of `variant=NAME`.
///
/// ```
/// use unspiral::trace::Declared;
///
/// let optax: Declared = "rmsprop:variant=eps-inside-sqrt,lr=0.01,beta2=0.9".parse()?;
/// assert_eq!(optax.to_string(), "rmsprop:lr=0.01,beta2=0.9,variant=eps-inside-sqrt");
/// assert!("sgd:lr=0.01,variant=eps-inside-sqrt".parse::<Declared>().is_err());
/// # Ok::<(), unspiral::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Declared {
    pub(super) spec: Spec,
    pub(super) variants: Vec<&'static Variant>,
}

impl Declared {
    /// The rule and its keys.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// Its forms, any one of which may be the optimizer; none if a variant does not apply.
    pub(crate) fn models(&self) -> Vec<Model> {
        self.variants.iter().fold(vec![Model::new(&self.spec)], |models, variant| {
            models.iter().filter_map(|model| (variant.forms)(model, 0)).flatten().collect()
        })
    }

    /// This with `variant` too, unless it has it already.
    pub(crate) fn and(&self, variant: &'static Variant) -> Option<Self> {
        let position =
            |variant: &Variant| VARIANTS.iter().position(|known| known.name == variant.name);
        let mut variants = self.variants.clone();
        let at = variants.binary_search_by_key(&position(variant), |own| position(own)).err()?;
        variants.insert(at, variant);
        Some(Self { spec: self.spec.clone(), variants })
    }

    /// This with another value for `key`, which may be a flag that selects another form of the rule.
    pub(crate) fn with(&self, key: &str, value: num_complex::Complex64) -> Option<Self> {
        let spec = self.spec.with(key, value).ok().or_else(|| {
            let method = self.spec.method();
            let own = |name| if name == key { Some(value) } else { self.spec.get(name) };
            let keys: Vec<_> =
                method.keys.iter().filter_map(|key| Some((key.name, own(key.name)?))).collect();
            Spec::new(method.name, &keys).ok()
        })?;
        Some(Self { spec, variants: self.variants.clone() })
    }
}

impl From<Spec> for Declared {
    fn from(spec: Spec) -> Self {
        Self { spec, variants: Vec::new() }
    }
}

impl FromStr for Declared {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.to_ascii_lowercase();
        let Some((name, list)) = lower.split_once(':') else {
            return text.parse::<Spec>().map(Self::from);
        };
        let variant = |item: &str| {
            item.split_once('=')
                .filter(|(key, _)| key.trim() == "variant")
                .map(|(_, name)| name.trim().to_owned())
        };
        let keys: Vec<_> = list.split(',').filter(|item| variant(item).is_none()).collect();
        let spec = format!("{name}:{}", keys.join(",")).parse::<Spec>()?;
        let add = |declared: Self, name: String| {
            let names: Vec<_> = VARIANTS
                .iter()
                .filter(|known| known.is_declarable())
                .map(|known| known.name)
                .collect();
            let Some(variant) =
                VARIANTS.iter().find(|known| known.name == name && known.is_declarable())
            else {
                return Err(Error::Input(format!(
                    "`{name}` is no variant that can be declared; {}",
                    suggest(&name, &names)
                )));
            };
            let declared = declared.and(variant).unwrap_or(declared);
            ensure!(
                declared.variants.len() <= MOST_VARIANTS,
                Input,
                "give at most {MOST_VARIANTS} variants"
            );
            ensure!(
                !declared.models().is_empty(),
                Input,
                "the variant `{name}` does not apply to it; leave it out"
            );
            Ok(declared)
        };
        list.split(',')
            .filter_map(variant)
            .try_fold(spec.into(), add)
            .map_err(|error| error.within(&format!("optimizer `{text}`")))
    }
}

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.spec)?;
        self.variants.iter().try_for_each(|variant| write!(f, ",variant={}", variant.name))
    }
}
