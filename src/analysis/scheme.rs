//! How a game is played: the players' optimizers and their order.

use crate::algebra::{Dyadic, Polynomial};
use crate::dynamics::{Move, Order};
use crate::error::{Result, ensure};
use crate::program::{ExactRule, Linearised, Weights};
use crate::rules::Spec;
use serde::ser::{Serialize, SerializeStruct, Serializer};
use std::fmt;

/// The players' optimizers and their order of play.
#[derive(Clone, Debug, PartialEq)]
pub struct Scheme {
    /// One optimizer for every player, or one for each in turn.
    pub specs: Vec<Spec>,
    /// Who moves when.
    pub order: Order,
    /// The number at which an adaptive rule's divisor, such as Adam's `sqrt(v) + eps`, is frozen.
    /// Without one such a rule gets no verdict, and its radius is that at 1.
    pub scaling: Option<f64>,
}

impl Scheme {
    /// `specs` playing in `order`.
    pub fn new(specs: impl Into<Vec<Spec>>, order: Order) -> Self {
        Self { specs: specs.into(), order, scaling: None }
    }

    /// Whether every parameter is treated alike, so that only the Jacobian's eigenvalues matter.
    pub fn is_shared(&self) -> bool {
        self.specs.len() == 1 && !matches!(self.order, Order::Alternating(_))
    }

    /// Whether a rule is adaptive, and so has a linearisation only under a frozen scaling.
    pub fn is_adaptive(&self) -> bool {
        self.specs.iter().any(|spec| !spec.method().graph().is_linear())
    }

    /// What every figure for an adaptive rule must be read with.
    pub fn caveat(&self) -> Option<String> {
        self.is_adaptive().then(|| {
            format!(
                "An Adam-like rule has no fixed linearisation: its effective step rises towards \
                 lr / eps as the gradients vanish. These figures are for its scaling, sqrt(v) + eps, \
                 frozen at {}, and are never certified.",
                self.scaling.unwrap_or(1.0)
            )
        })
    }

    /// Each optimizer's rule as a linear map.
    pub(super) fn linearised(&self) -> Result<Vec<Linearised>> {
        let scaling = self.scaling.unwrap_or(1.0);
        let is_usable = scaling > 0.0 && scaling.is_finite();
        ensure!(is_usable, Input, "the frozen scaling is {scaling}; give a positive number");
        self.specs.iter().map(|spec| Linearised::new(spec.method(), scaling)).collect()
    }
}

/// The flags that give it on the command line.
impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut flags: Vec<_> =
            self.specs.iter().map(|spec| format!("--optimizer {spec}")).collect();
        flags
            .extend((self.order != Order::Simultaneous).then(|| format!("--order {}", self.order)));
        flags.extend(self.scaling.map(|scaling| format!("--scaling {scaling}")));
        f.write_str(&flags.join(" "))
    }
}

impl Serialize for Scheme {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Scheme", 3)?;
        let specs: Vec<_> = self.specs.iter().map(Spec::to_string).collect();
        fields.serialize_field("optimizers", &specs)?;
        fields.serialize_field("order", &self.order.to_string())?;
        let frozen = self.is_adaptive().then(|| self.scaling.unwrap_or(1.0));
        fields.serialize_field("frozen_scaling", &frozen)?;
        fields.end()
    }
}

/// The gradient evaluations in `moves`. Each counts as one, whether it serves one player or all.
pub(super) fn evaluations(moves: &[Move]) -> usize {
    moves.iter().filter(|action| matches!(action, Move::Gradient(_))).count()
}

/// A scheme in numbers, for so many players.
pub(super) struct Rules {
    pub(super) moves: Vec<Move>,
    /// Each player's weights.
    pub(super) exact: Vec<Weights<Dyadic>>,
    /// The same, each within one epsilon.
    pub(super) floats: Vec<Weights<f64>>,
    /// Whether those weights are the rules' own, with no scaling frozen and nothing rounded.
    pub(super) is_faithful: bool,
}

impl Rules {
    pub(super) fn new(scheme: &Scheme, players: usize) -> Result<Self> {
        let (mut exact, mut is_faithful) = (Vec::new(), true);
        for (spec, rule) in scheme.specs.iter().zip(scheme.linearised()?) {
            let rounded = rule.weights(spec.parts());
            let is_finite = rounded.iter().flatten().all(|weight| weight.is_finite());
            ensure!(is_finite, Input, "the weights of `{spec}` overflow; give smaller values");
            let own = if rule.is_frozen { None } else { exact_weights(spec) };
            is_faithful &= own.is_some();
            exact.push(own.unwrap_or_else(|| converted(&rounded, |&w| Dyadic::from_float(w))));
        }
        let exact: Vec<_> = exact.into_iter().cycle().take(players).collect();
        let floats = exact.iter().map(|own| converted(own, |weight| weight.to_float(0))).collect();
        Ok(Self { moves: scheme.order.moves(players)?, exact, floats, is_faithful })
    }

    /// The exact weights in another ring.
    pub(super) fn lifted<T>(&self, lift: impl Fn(&Dyadic) -> T) -> Vec<Weights<T>> {
        self.exact.iter().map(|own| converted(own, &lift)).collect()
    }
}

pub(super) fn converted<A, B>(weights: &Weights<A>, convert: impl Fn(&A) -> B) -> Weights<B> {
    weights.iter().map(|row| row.iter().map(&convert).collect()).collect()
}

/// There are none if the rule divides by a key or depends on the step.
fn exact_weights(spec: &Spec) -> Option<Weights<Dyadic>> {
    let keys = spec.method().keys.iter().map(|key| Some((key.name, spec.get(key.name)?)));
    let rule = ExactRule::new(spec.method()).ok()?.with(&keys.collect::<Option<Vec<_>>>()?).ok()?;
    let dyadic = |weight: &Polynomial| Dyadic::from_rational(&weight.constant()?);
    rule.weights().ok()?.iter().map(|row| row.iter().map(dyadic).collect()).collect()
}
