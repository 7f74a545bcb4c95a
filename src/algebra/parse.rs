//! Reading formulas, so that a statement can be typed as it is printed.

use super::{Fraction, Polynomial, Rational, Reals};
use crate::error::{Error, Result, ensure};
use std::str::FromStr;

/// The longest formula, which bounds the depth of the recursion.
const LONGEST: usize = 1000;

impl Reals {
    /// The normal form of a formula with `+ - * /`, whole powers `^`, `sqrt` and `max`. A decimal
    /// is exact. A name is what it was [defined](Self::define) as, or else a symbol.
    ///
    /// # Errors
    /// [`Error::Input`] if it is malformed. [`Error::Undecided`] if it divides by zero or is too
    /// large to expand.
    pub fn read(&mut self, text: &str) -> Result<Fraction> {
        ensure!(text.len() <= LONGEST, Input, "a formula has at most {LONGEST} characters");
        let mut parser = Parser { reals: self, rest: text };
        let value = parser.sum().and_then(|value| match parser.rest.trim() {
            "" => Ok(value),
            rest => Err(Error::Input(format!("expected an operator at `{rest}`"))),
        });
        value.map_err(|error| error.within(&format!("the formula `{text}`")))
    }

    /// From now on `name` stands for the value that the formula `text` has now.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn define(&mut self, name: &str, text: &str) -> Result<()> {
        let value = self.read(text)?;
        self.bind(name, value);
        Ok(())
    }

    /// From now on `name` stands for `value`.
    pub fn bind(&mut self, name: &str, value: impl Into<Fraction>) {
        self.definitions.insert(name.to_owned(), value.into());
    }
}

impl FromStr for Polynomial {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Reals::default().read(text)?.polynomial()
    }
}

struct Parser<'a> {
    reals: &'a mut Reals,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, sign: char) -> bool {
        self.rest.trim_start().strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        let rest = self.rest.trim_start();
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c));
        let word;
        (word, self.rest) = rest.split_at(end.unwrap_or(rest.len()));
        word
    }

    fn sum_until(&mut self, end: char) -> Result<Fraction> {
        let value = self.sum()?;
        ensure!(self.eat(end), Input, "expected `{end}` at `{}`", self.rest);
        Ok(value)
    }

    fn sum(&mut self) -> Result<Fraction> {
        let mut sum = self.product()?;
        loop {
            sum = match () {
                () if self.eat('+') => sum.plus(&self.product()?)?,
                () if self.eat('-') => sum.minus(&self.product()?)?,
                () => return Ok(sum),
            };
        }
    }

    fn product(&mut self) -> Result<Fraction> {
        let mut product = self.power()?;
        loop {
            if self.eat('*') {
                product = product.times(&self.power()?)?;
            } else if self.eat('/') {
                let divisor = self.power()?;
                product = self.reals.divide(&product, &divisor)?;
            } else {
                return Ok(product);
            }
        }
    }

    fn power(&mut self) -> Result<Fraction> {
        if self.eat('-') {
            return Ok(self.power()?.negated());
        }
        let base = self.atom()?;
        if !self.eat('^') {
            return Ok(base);
        }
        let exponent: u8 =
            self.word().parse().map_err(|_| Error::Input("give a power from 0 to 255".into()))?;
        (0..exponent).try_fold(Polynomial::from(1).into(), |power: Fraction, _| power.times(&base))
    }

    fn atom(&mut self) -> Result<Fraction> {
        if self.eat('(') {
            return self.sum_until(')');
        }
        match self.word() {
            "" => Err(Error::Input(format!("expected a value at `{}`", self.rest))),
            "sqrt" if self.eat('(') => {
                let value = self.sum_until(')')?;
                self.reals.sqrt(&value)
            }
            "max" if self.eat('(') => {
                let (first, second) = (self.sum_until(',')?, self.sum_until(')')?);
                self.reals.max(&first, &second)
            }
            name if name.starts_with(|c: char| c.is_ascii_alphabetic()) => {
                let defined = self.reals.definitions.get(name).cloned();
                Ok(defined.unwrap_or_else(|| Polynomial::symbol(name).into()))
            }
            number => {
                let (whole, decimals) = number.split_once('.').unwrap_or((number, ""));
                let value = format!("{whole}{decimals}/1{}", "0".repeat(decimals.len()))
                    .parse::<Rational>();
                let value =
                    value.map_err(|_| Error::Input(format!("`{number}` is not a number")))?;
                Ok(Polynomial::from(value).into())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_bind_as_usual() {
        for (text, value) in [
            ("2 - 3 - 4", -5),
            ("24/2/3", 4),
            ("-2^2", -4),
            ("1 + 2*3^2", 19),
            ("0.25*(3 - -5)", 2),
        ] {
            assert_eq!(text.parse::<Polynomial>().unwrap(), value.into(), "{text}");
        }
    }

    #[test]
    fn a_malformed_formula_is_refused() {
        for text in ["", "2 x", "(x", "x)", "x^y", "1.2.3", "2x", "max(x)", "x +", "é"] {
            assert!(matches!(text.parse::<Polynomial>(), Err(Error::Input(_))), "{text}");
        }
    }
}
