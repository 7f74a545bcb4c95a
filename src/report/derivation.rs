//! A rule's polynomial and stability conditions, as text, LaTeX or JSON.

use crate::algebra::Notation;
use crate::dynamics::Order;
use crate::spectrum::{Derivation, Setting};
use serde::Serialize;
use std::collections::BTreeMap;

/// A longer condition is left out of text and LaTeX unless it is asked for.
const LONGEST: usize = 400;

/// A derivation, written in one notation. It serialises to the JSON of `unspiral prove`.
#[derive(Clone, Debug, Serialize)]
pub struct Proof {
    optimizer: String,
    order: String,
    polynomial: String,
    symbols: BTreeMap<String, &'static str>,
    conditions: Vec<Conditions>,
    #[serde(skip)]
    notation: Notation,
}

#[derive(Clone, Debug, Serialize)]
struct Conditions {
    setting: &'static str,
    /// `None` if they are too large to expand.
    positive: Option<Vec<String>>,
    /// The setting in a sentence, with its formula between dollar signs.
    #[serde(skip)]
    heading: String,
}

impl Proof {
    /// `derivation`, which is that of `optimizer` under `order`.
    pub fn new(
        optimizer: &str,
        order: &Order,
        derivation: &Derivation,
        notation: Notation,
    ) -> Self {
        let [lambda, sigma] = ["lambda", "sigma"].map(|name| notation.symbol(name));
        let conditions = derivation.conditions.iter().map(|(setting, conditions)| {
            let (setting, heading) = match setting {
                Setting::Real => ("real", format!("For a real eigenvalue ${lambda}$")),
                Setting::Imaginary => {
                    ("imaginary", format!("For ${lambda} = i {sigma}$, as in a bilinear game"))
                }
                Setting::ImaginaryRealStep => (
                    "imaginary-real-step",
                    format!("For ${lambda} = i {sigma}$ and a real step size"),
                ),
                Setting::Complex => ("complex", format!("For any ${lambda} = p + i q$")),
                Setting::Bilinear => ("bilinear", format!("For the singular value ${sigma}$")),
            };
            let positive = conditions
                .as_ref()
                .map(|all| all.iter().map(|side| notation.factored(side)).collect());
            Conditions { setting, positive, heading }
        });
        let meanings = derivation.abbreviations.iter();
        Self {
            optimizer: optimizer.to_owned(),
            order: order.to_string(),
            polynomial: notation.collected(&derivation.polynomial, "z"),
            symbols: meanings
                .map(|short| (short.symbol.into(), short.meaning[notation as usize]))
                .collect(),
            conditions: conditions.collect(),
            notation,
        }
    }

    /// The whole of it for people to read. The LaTeX needs `amsmath`.
    pub fn page(&self, with_long_conditions: bool) -> String {
        let is_latex = self.notation == Notation::Latex;
        let display = |lines: Vec<String>| match is_latex {
            true => format!("\\begin{{gather*}}\n{}\n\\end{{gather*}}", lines.join(" \\\\\n")),
            false => format!("    {}", lines.join("\n    ")),
        };
        let name = match is_latex {
            true => format!("\\texttt{{{}}}", self.optimizer.replace('_', "\\_")),
            false => self.optimizer.clone(),
        };
        let game = match self.conditions.iter().any(|conditions| conditions.setting == "bilinear") {
            true => format!("the bilinear game ${} x y$", self.notation.symbol("sigma")),
            false => format!(
                "each eigenvalue ${}$ of the game's Jacobian",
                self.notation.symbol("lambda")
            ),
        };
        let mut parts = vec![
            format!(
                "{name} under {} play has, for {game}, the characteristic polynomial",
                self.order
            ),
            display(vec![self.polynomial.clone()]),
        ];
        if !self.symbols.is_empty() {
            let meanings: Vec<_> = self
                .symbols
                .iter()
                .map(|(symbol, meaning)| format!("${symbol} = {meaning}$"))
                .collect();
            parts.push(format!("where {}.", meanings.join(", ")));
        }
        parts.push("Play converges exactly when every root lies inside the unit circle.".into());
        for Conditions { heading, positive, .. } in &self.conditions {
            let Some(positive) = positive else {
                parts.push(format!(
                    "{heading}, the conditions are too large to expand; give some keys a value."
                ));
                continue;
            };
            if positive.iter().any(|side| side.len() > LONGEST) && !with_long_conditions {
                parts.push(format!("{heading}, the conditions are long; --long prints them."));
                continue;
            }
            parts.push(format!("{heading}, that is when all of these hold:"));
            parts.push(display(positive.iter().map(|side| format!("{side} > 0")).collect()));
        }
        if is_latex { parts.join("\n") } else { parts.join("\n\n").replace('$', "") }
    }
}
