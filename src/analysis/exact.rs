//! Verdicts from the characteristic polynomial in exact arithmetic.

use super::block::{Block, Finding};
use super::scheme::{Rules, evaluations};
use super::verdict::{Behaviour, Evidence, Verdict};
use crate::algebra::{
    Dyadic, Ring, Root, Univariate, characteristic, isolate, jury_conditions, product,
};
use crate::dynamics::LinearPlay;
use num_complex::Complex64;

/// The longest state that is tried. Eight parameters of any registered rule need 24.
const LONGEST: usize = 64;

/// Everything about `block`, unless that takes more than `budget` products of two machine words.
/// `guesses` at the roots save time, and may be missing.
pub(super) fn decide(
    block: &Block,
    rules: &Rules,
    guesses: &[Root],
    budget: f64,
) -> Option<Finding> {
    let size = block.size(rules);
    (size <= LONGEST).then_some(())?;
    let jacobian: Vec<_> = block.jacobian.iter().map(|&entry| Dyadic::from_float(entry)).collect();
    let matrix = block.play(&jacobian, &rules.exact, &rules.moves).columns();
    // Berkowitz takes size^4 / 4 products of an entry by up to `size` entries, and each has the
    // overhead of some hundred words.
    let words = matrix.iter().flatten().map(Dyadic::bits).max()? as f64 / 64.0;
    let n = size as f64;
    (n.powi(4) / 4.0 * (n * words * words / 2.0 + 100.0) <= budget).then_some(())?;

    let whole = Univariate::new(characteristic(&matrix));
    let (mut rest, mut guesses) =
        (whole.clone(), Vec::from_iter(guesses.iter().map(|root| root.value)));
    // Null modes and buffers without momentum put roots at these points, often many times over.
    let plain = [0, 1, -1].map(|root| (root, rest.strip(root)));
    let mut known = Vec::new();
    for (root, count) in plain {
        let value = Complex64::from(root as f64);
        guesses.sort_by(|a, b| (b - value).norm().total_cmp(&(a - value).norm()));
        guesses.truncate(guesses.len().saturating_sub(count));
        known.extend(vec![Root { value, excess: value.norm() - 1.0, error: 0.0 }; count]);
    }
    let mut found = Finding::new(isolate(&rest, &guesses), Evidence::Exact);
    let mut on_circle = 0;
    if found.verdict.is_none() {
        // A Sturm sequence holds numbers `degree` times as long as the coefficients.
        let words = rest.coefficients().iter().map(Dyadic::bits).max()? as f64 / 64.0;
        if (rest.degree() as f64).powi(4) * words * words / 4.0 <= budget {
            let location = rest.locate().ok()?;
            on_circle = location.on;
            found.verdict =
                Some(if location.outside > 0 { Verdict::Diverges } else { Verdict::Converges });
        }
    }
    found.roots.extend(known);
    let [_, (_, at_one), (_, at_minus_one)] = plain;
    if found.verdict == Some(Verdict::Converges) && on_circle + at_one + at_minus_one > 0 {
        // With no root outside, those that are also reciprocals of roots are those on the circle.
        let mut repeated = Univariate::integer(1);
        if on_circle > 0 {
            let circle = rest.common_divisor(&rest.reflected());
            repeated = circle.common_divisor(&circle.derivative());
        }
        for (root, count) in &plain[1..] {
            let factor = Univariate::line(Dyadic::integer(-root), Dyadic::integer(1));
            (1..*count).for_each(|_| repeated = repeated.times(&factor));
        }
        // Iterates stay bounded exactly when the minimal polynomial has each of those just once.
        let is_bounded = repeated.degree() == 0 || annihilates(&whole.divide(&repeated).0, &matrix);
        found.verdict = Some(Verdict::Marginal);
        found.behaviour = Some(match on_circle + at_minus_one {
            _ if !is_bounded => Behaviour::PolynomialGrowth,
            0 => Behaviour::ConvergesToEquilibriumSet,
            _ => Behaviour::BoundedOscillation,
        });
    }
    Some(found)
}

fn annihilates(polynomial: &Univariate, matrix: &[Vec<Dyadic>]) -> bool {
    let mut value = vec![vec![Dyadic::default(); matrix.len()]; matrix.len()];
    for coefficient in polynomial.coefficients().iter().rev() {
        value = product(&value, matrix);
        (0..matrix.len()).for_each(|i| value[i][i].add_product(coefficient, &Ring::integer(1)));
    }
    value.iter().flatten().all(Ring::vanishes)
}

/// Whether `verdict`, which is to converge or to be marginal, is shown for the Jacobian
/// `[[damping, s], [-s, damping]]` at every `s` between the two `couplings`.
pub(super) fn holds_throughout(
    verdict: Verdict,
    damping: f64,
    couplings: [f64; 2],
    rules: &Rules,
) -> bool {
    // The degree in s grows with the steps in a round, and the work with its fourth power.
    if evaluations(&rules.moves) > 12 {
        return false;
    }
    let ([from, to], constant) =
        (couplings.map(Dyadic::from_float), |value: &Dyadic| Univariate::new(vec![value.clone()]));
    let (s, damping) =
        (Univariate::line(from.clone(), to.minus(&from)), constant(&Dyadic::from_float(damping)));
    let jacobian = &[damping.clone(), s.negated(), s, damping];
    let play = LinearPlay {
        jacobian,
        owners: &[0, 1],
        rules: &rules.lifted(constant),
        moves: &rules.moves,
    };
    let mut a = characteristic(&play.columns());
    a.drain(..a.iter().take_while(|coefficient| coefficient.vanishes()).count());
    if verdict == Verdict::Marginal {
        // By Cohn's theorem, a polynomial that reads the same both ways has simple roots, all on
        // the circle, exactly when the roots of its derivative are all inside.
        let is_mirrored = |(low, high): (&Univariate, &Univariate)| {
            let mut difference = low.clone();
            difference.add_product(high, &Ring::integer(-1));
            difference.vanishes()
        };
        if !a.iter().zip(a.iter().rev()).all(is_mirrored) {
            return false;
        }
        a = a.iter().zip(0..).skip(1).map(|(a, n)| a.times(&Ring::integer(n))).collect();
    }
    jury_conditions(&a).iter().all(|condition| condition.is_positive_on_unit_interval(60))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Scheme;
    use crate::dynamics::Order;

    #[test]
    fn a_continuum_is_refused_for_a_sliver_past_its_limit() {
        let holds = |verdict, spec: &str, top: f64| {
            let scheme = Scheme::new([spec.parse().unwrap()], Order::ALTERNATING);
            holds_throughout(verdict, 0.0, [0.01, top], &Rules::new(&scheme, 2).unwrap())
        };
        // These are stable for lr s below 1, and bounded for lr s below 2.
        let (negative, plain) = ("momentum:lr=1,beta=-0.5", "momentum:lr=1,beta=0");
        assert!(holds(Verdict::Converges, negative, 1.0 - 1e-12));
        assert!(
            !holds(Verdict::Converges, negative, 1.0) && !holds(Verdict::Converges, plain, 1.0)
        );
        assert!(holds(Verdict::Marginal, plain, 2.0 - 1e-12));
        assert!(
            !holds(Verdict::Marginal, plain, 2.0 + 1e-12)
                && !holds(Verdict::Marginal, negative, 0.5)
        );
    }
}
