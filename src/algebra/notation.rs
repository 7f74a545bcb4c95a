//! Writing polynomials for people, as text or LaTeX.

use super::polynomial::Monomial;
use super::{Polynomial, Rational};
use num_traits::{One, Signed};
use std::fmt;

/// How a formula is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// With `*` and `^`, as [`Reals::read`](super::Reals::read) reads it.
    Text,
    /// For LaTeX's math mode.
    Latex,
}

impl Notation {
    /// A symbol.
    pub fn symbol(self, name: &str) -> String {
        match (self, name) {
            (Self::Text, _) => name.to_owned(),
            (_, "lr") => "\\eta".into(),
            (_, "beta" | "lambda" | "sigma") => format!("\\{name}"),
            _ if name.len() == 1 => name.to_owned(),
            _ => format!("\\mathrm{{{}}}", name.replace('_', "\\_")),
        }
    }

    fn power(self, base: String, exponent: u32) -> String {
        match (self, exponent) {
            (_, 1) => base,
            (Self::Text, _) => format!("{base}^{exponent}"),
            (Self::Latex, _) => format!("{base}^{{{exponent}}}"),
        }
    }

    /// Whether `scale` is negative, and its size times `factors`.
    fn term(self, scale: &Rational, mut factors: Vec<String>) -> (bool, String) {
        let size = scale.abs();
        if !size.is_one() || factors.is_empty() {
            factors.insert(
                0,
                match self {
                    Self::Latex if !size.is_integer() => {
                        format!("\\frac{{{}}}{{{}}}", size.numer(), size.denom())
                    }
                    _ => size.to_string(),
                },
            );
        }
        (scale.is_negative(), factors.join(if self == Self::Text { "*" } else { " " }))
    }

    fn sum(terms: impl IntoIterator<Item = (bool, String)>) -> String {
        let text = terms.into_iter().fold(String::new(), |text, (is_negative, term)| {
            let signs = if text.is_empty() { ["", "-"] } else { [" + ", " - "] };
            text + signs[usize::from(is_negative)] + &term
        });
        if text.is_empty() { "0".into() } else { text }
    }

    /// A polynomial, with its terms in rising degree.
    pub fn polynomial(self, polynomial: &Polynomial) -> String {
        let mut terms: Vec<_> = polynomial.0.iter().rev().collect();
        terms.sort_by_key(|(monomial, _)| monomial.degree());
        Self::sum(terms.into_iter().map(|(Monomial(powers), scale)| {
            self.term(
                scale,
                powers.iter().map(|(name, &n)| self.power(self.symbol(name), n)).collect(),
            )
        }))
    }

    /// A product.
    pub fn factored(self, product: &Factored) -> String {
        match &product.factors[..] {
            [(only, 1)] if product.scale.is_one() => self.polynomial(only),
            _ => Self::sum([self.product(product)]),
        }
    }

    fn product(self, Factored { scale, factors }: &Factored) -> (bool, String) {
        let factor = |(factor, exponent): &(Polynomial, u32)| {
            let text = self.polynomial(factor);
            self.power(if factor.terms() > 1 { format!("({text})") } else { text }, *exponent)
        };
        self.term(scale, factors.iter().map(factor).collect())
    }

    /// A polynomial in falling powers of `symbol`.
    pub fn collected(self, polynomial: &Polynomial, symbol: &str) -> String {
        let coefficients = polynomial.coefficients(symbol).into_iter().enumerate().rev();
        Self::sum(coefficients.filter(|(_, value)| !value.is_zero()).map(|(power, value)| {
            let mut product = Factored::new(&value);
            product.factors.extend((power > 0).then(|| (Polynomial::symbol(symbol), power as u32)));
            self.product(&product)
        }))
    }
}

impl fmt::Display for Polynomial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Notation::Text.polynomial(self))
    }
}

impl fmt::Debug for Polynomial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A polynomial with its plainest factors taken out: each symbol x, 1 - x and 1 + x.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Factored {
    /// The constant factor.
    pub scale: Rational,
    /// The others, with their powers.
    pub factors: Vec<(Polynomial, u32)>,
}

impl Factored {
    /// Factors `polynomial` by trial division.
    pub fn new(polynomial: &Polynomial) -> Self {
        let (mut rest, mut factors) = (polynomial.clone(), Vec::new());
        let symbols: Vec<_> = polynomial.symbols().into_iter().map(Polynomial::symbol).collect();
        let shifted =
            symbols.iter().flat_map(|x| [Polynomial::from(1) - x, Polynomial::from(1) + x]);
        for candidate in symbols.iter().cloned().chain(shifted) {
            let mut exponent = 0;
            while let Some(quotient) = rest.divide(&candidate) {
                (rest, exponent) = (quotient, exponent + 1);
            }
            factors.extend((exponent > 0).then_some((candidate, exponent)));
        }
        if let Some(scale) = rest.constant() {
            return Self { scale, factors };
        }
        // What is left starts with a plus sign.
        let is_negative = rest.to_string().starts_with('-');
        factors.push((if is_negative { -rest } else { rest }, 1));
        Self { scale: if is_negative { -Rational::one() } else { Rational::one() }, factors }
    }

    /// The polynomial.
    pub fn expand(&self) -> Polynomial {
        self.factors.iter().fold(self.scale.clone().into(), |product: Polynomial, (factor, n)| {
            product * factor.pow(*n)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_written_as_people_write_it_and_reads_back() {
        let polynomial: Polynomial =
            "z^2 - (1 + beta - lr*lambda)*z + beta*(1 - beta^2)/2".parse().unwrap();
        let text = Notation::Text.collected(&polynomial, "z");
        assert_eq!(text, "z^2 - (1 + beta - lambda*lr)*z + 1/2*beta*(1 - beta)*(1 + beta)");
        assert_eq!(
            Notation::Latex.collected(&polynomial, "z"),
            r"z^{2} - (1 + \beta - \lambda \eta) z + \frac{1}{2} \beta (1 - \beta) (1 + \beta)"
        );
        let factored = Factored::new(&-polynomial.clone());
        assert_eq!(factored.expand(), -polynomial.clone());
        for text in
            [text, polynomial.to_string(), format!("-({})", Notation::Text.factored(&factored))]
        {
            assert_eq!(text.parse::<Polynomial>().unwrap(), polynomial);
        }
    }
}
