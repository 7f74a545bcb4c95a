//! Where a polynomial's roots lie with respect to a circle, exactly.

use super::{Polynomial, Rational};
use crate::error::{Error, Result, ensure};
use num_bigint::BigInt;
use num_complex::Complex;
use num_traits::{One, Signed, Zero};

/// A complex number with rational parts.
pub type Gaussian = Complex<Rational>;

/// How many roots lie where, counted with their multiplicities.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// Strictly inside the circle.
    pub inside: usize,
    /// On it.
    pub on: usize,
    /// Strictly outside it.
    pub outside: usize,
}

impl Location {
    /// Whether every root is strictly inside.
    pub fn all_inside(self) -> bool {
        self.on + self.outside == 0
    }
}

impl Polynomial {
    /// [`locate`] for a polynomial in `z`, where `i` is the imaginary unit.
    ///
    /// # Errors
    /// As [`locate`], and if it holds any other symbol.
    pub fn locate(&self, radius: &Rational) -> Result<Location> {
        let gaussian = |coefficient: &Self| {
            let parts = coefficient.coefficients("i");
            let part = |n: usize| parts.get(n).map_or(Some(Rational::zero()), Self::constant);
            Some(Gaussian::new(part(0)?, part(1)?))
        };
        let coefficients: Option<Vec<_>> =
            self.reduce().coefficients("z").iter().map(gaussian).collect();
        let unknown =
            || Error::Input(format!("{self} has symbols other than z and i; give them values"));
        locate(&coefficients.ok_or_else(unknown)?, radius)
    }
}

/// Locates the roots of the polynomial with `coefficients`, from the constant term up, with respect
/// to the circle of `radius` about zero.
///
/// # Errors
/// [`Error::Input`] if the polynomial is zero or the radius is not positive.
///
/// ```
/// use unspiral::algebra::{Location, Polynomial, Rational};
///
/// let polynomial: Polynomial = "(z - 3/5 - 4/5*i)^2 * (z - 1/2) * (z - 2)".parse()?;
/// let found = polynomial.locate(&Rational::from_integer(1.into()))?;
/// assert_eq!(found, Location { inside: 1, on: 2, outside: 1 });
/// # Ok::<(), unspiral::Error>(())
/// ```
pub fn locate(coefficients: &[Gaussian], radius: &Rational) -> Result<Location> {
    ensure!(radius.is_positive(), Input, "the radius is {radius}; give a positive one");
    let Some(degree) = coefficients.iter().rposition(|coefficient| !coefficient.is_zero()) else {
        return Err(Error::Input("the polynomial is zero, so every number is a root".into()));
    };
    let (real, imaginary) = on_half_plane(&coefficients[..=degree], radius);
    // What the two parts share are the real roots and the conjugate pairs. For the other roots,
    // the Cauchy index of imaginary / real counts those below the axis less those above.
    let size = real.len() - 1;
    let (index, mut shared) = cauchy_index(real, imaginary);
    let mut on_axis = 0;
    while shared.len() > 1 {
        // Sturm's theorem counts distinct real roots, and leaves each with one multiplicity less.
        let slope = shared.iter().enumerate().skip(1).map(|(n, value)| value * n).collect();
        let (distinct, repeated) = cauchy_index(shared, slope);
        (on_axis, shared) = (on_axis + distinct, repeated);
    }
    let inside = ((size as i64 - on_axis - index) / 2) as usize;
    // The degree fell by the multiplicity of -radius, which the map sends to infinity.
    let on = on_axis as usize + degree - size;
    Ok(Location { inside, on, outside: degree - inside - on })
}

/// Integer coefficients from the constant term up, with no leading zero.
pub(super) type Integral = Vec<BigInt>;

/// The real and imaginary parts of `(1 - i w)^n p(radius (1 + i w) / (1 - i w))`, scaled to integers
/// with a real leading coefficient. The map takes the real axis to the circle, and the upper
/// half-plane to its inside.
fn on_half_plane(coefficients: &[Gaussian], radius: &Rational) -> (Integral, Integral) {
    let scaled = coefficients.iter().zip(0..).map(|(value, power)| value * radius.pow(power));
    let scaled: Vec<Gaussian> = scaled.collect();
    let parts = scaled.iter().flat_map(|value| [&value.re, &value.im]);
    let common = parts.fold(Rational::one(), |common, part| &common * (part * &common).denom());
    let whole = |part: &Rational| (part * &common).to_integer();

    // Multiplies by 1 + sign i w.
    let widen = |p: &mut Vec<Complex<BigInt>>, sign: i32| {
        p.push(Complex::zero());
        for k in (1..p.len()).rev() {
            p[k] = &p[k] + Complex::new(&p[k - 1].im * -sign, &p[k - 1].re * sign);
        }
    };
    let (mut mapped, mut power) = (Vec::new(), vec![Complex::one()]);
    for value in scaled.iter().rev() {
        widen(&mut mapped, 1);
        let value = Complex::new(whole(&value.re), whole(&value.im));
        mapped.iter_mut().zip(&power).for_each(|(sum, term)| *sum = &*sum + &value * term);
        widen(&mut power, -1);
    }
    let lead =
        mapped.iter().rfind(|value| !value.is_zero()).map_or_else(Complex::one, Complex::conj);
    let (real, imaginary) = mapped.iter().map(|value| value * &lead).map(|z| (z.re, z.im)).unzip();
    (trimmed(real), trimmed(imaginary))
}

fn trimmed(mut polynomial: Integral) -> Integral {
    polynomial.truncate(polynomial.iter().rposition(|value| !value.is_zero()).map_or(0, |n| n + 1));
    polynomial
}

/// The Cauchy index of `b / a` over the real line, for `b` of lower degree, and their greatest
/// common divisor. It follows their Sturm sequence, and keeps the integers short by the exact
/// divisions of the subresultant algorithm. Every scale is positive, so the signs stay.
pub(super) fn cauchy_index(mut a: Integral, mut b: Integral) -> (i64, Integral) {
    let (mut index, mut last_lead, mut subresultant) = (0, BigInt::one(), BigInt::one());
    while let Some(lead) = b.last().cloned() {
        // Neighbours change sign at just one end of the line when their degrees differ by an odd gap.
        let gap = (a.len() - b.len()) as u32;
        if gap % 2 == 1 {
            index += if a[a.len() - 1].sign() == lead.sign() { 1 } else { -1 };
        }
        let size = lead.abs();
        for shift in (0..=gap as usize).rev() {
            let top = a.pop().unwrap_or_default() * lead.signum();
            a.iter_mut().for_each(|value| *value *= &size);
            a[shift..].iter_mut().zip(&b).for_each(|(value, term)| *value -= &top * term);
        }
        let divisor = -(&last_lead * subresultant.pow(gap));
        let remainder = trimmed(a.iter().map(|value| value / &divisor).collect());
        subresultant = size.pow(gap) / subresultant.pow(gap - 1);
        (a, b, last_lead) = (b, remainder, size);
    }
    (index, a)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(text: &str, radius: &str) -> Result<[usize; 3]> {
        let found = text.parse::<Polynomial>()?.locate(&radius.parse().unwrap())?;
        Ok([found.inside, found.on, found.outside])
    }

    #[test]
    fn awkward_polynomials_by_hand() {
        for (text, radius, expected) in [
            ("7", "1", [0, 0, 0]),
            ("z^3", "1", [3, 0, 0]),
            ("(z + 1)^3*(z - 1)^2", "1", [0, 5, 0]),
            ("z^7 - 1", "1", [0, 7, 0]),
            ("(z - 2)^2*(z - 1/2)^2*(z^2 + z + 1)^2", "1", [2, 4, 2]),
            ("z^4 + z^3 - z^2 + z + 1", "1", [1, 2, 1]),
            ("(z - i/2)*(z - 2*i)*(z + 3)", "2", [1, 1, 1]),
            ("(z - 1/2)^3", "1/2", [0, 3, 0]),
            ("z - 1 - 1/10^40", "1", [0, 0, 1]),
        ] {
            assert_eq!(counts(text, radius).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn a_question_with_no_answer_is_refused() {
        assert!(
            counts("0", "1").is_err() && counts("z", "0").is_err() && counts("z - a", "1").is_err()
        );
    }
}
