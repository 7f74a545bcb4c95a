//! The ledger of the talks' claims. Checks name a claim by its id.

/// How a claim stands, as the slides state it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It is true.
    True,
    /// It is true under a side condition.
    Conditional,
    /// It is false.
    False,
    /// It is a remark on the text, with nothing to check.
    Remark,
}

/// One claim of a talk.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    /// N for the negative-momentum talk or C for the complex-momentum talk, and a number.
    pub id: &'static str,
    /// How it stands.
    pub standing: Standing,
    /// What the slides say.
    pub statement: &'static str,
    /// Its side condition, or what is true instead.
    pub true_form: &'static str,
}

/// The claim called `id`.
pub(super) fn claim(id: &str) -> Option<&'static Claim> {
    CLAIMS.iter().find(|claim| claim.id == id)
}

const fn row(
    id: &'static str,
    standing: Standing,
    statement: &'static str,
    true_form: &'static str,
) -> Claim {
    Claim { id, standing, statement, true_form }
}

use Standing::{Conditional, False, Remark, True};

/// Every claim. `docs/claims.md` defines the letters.
#[rustfmt::skip]
pub static CLAIMS: &[Claim] = &[
    row("N1", True, "Simultaneous gradient descent fails on θφ.",
        "Each step multiplies the squared norm by 1 + s."),
    row("N2", True, "Alternating gradient descent fails too.",
        "Orbits stay on an ellipse for 0 < s < 4, and are unbounded from s = 4."),
    row("N3", True, "Simultaneous negative momentum fails.",
        "So does every pair of real momenta."),
    row("N4", Conditional, "It fails less badly than no momentum.",
        "At equal step size, for -1 ≤ β < 0. Below -1 it can be worse."),
    row("N5", Conditional, "Alternating negative momentum converges.",
        "Every singular value must lie in R3. For momenta (-1/2, 0) that is 0 < s < 2."),
    row("N6", Conditional, "It does so with a matrix M too.",
        "M must be square and invertible. Otherwise 1 is an eigenvalue, and play ends at an equilibrium that depends on the start."),
    row("N7", True, "The mixed quadratic game is zero-sum.",
        "With the weight w, its eigenvalues are 2w ± i(1 - w)σ, and 2w on the kernels of M and M'."),
    row("N8", Conditional, "The Jacobian has the printed block form.",
        "For twice differentiable losses. The two mixed blocks come from different losses, and are negative transposes only when those cancel."),
    row("N9", True, "Gradient descent has the Jacobian I - ηJ, and momentum that of the augmented operator.",
        "With a constant step size. Its polynomial is P1."),
    row("N10", False, "A fixed point needs a positive definite Jacobian.",
        "A fixed point needs only a zero gradient. It attracts for small steps exactly when every Re λ > 0."),
    row("N11", True, "A small step then puts the eigenvalues in the unit disc.",
        "Exactly for 0 < η < 2 Re(1/λ), at every λ."),
    row("N12", Conditional, "Theorem 1: a radius below 1 gives local convergence to a Nash equilibrium.",
        "To a stationary point, which need not be a Nash equilibrium. The ε in the rate is needed at a defective root."),
    row("N13", Remark, "Every Nash equilibrium is stationary.",
        "If it is interior and the losses are differentiable. It need not attract: J = [[1, 2], [2, 1]] has λ = -1."),
    row("N14", Conditional, "Theorem 3: the eigenvalues are μ± = B(1 ± √Δ)/2.",
        "B must not be zero. There the roots are ±√(-β)."),
    row("N15", Conditional, "√Δ has a positive real part, or is i√(-Δ) for negative Δ.",
        "This fixes the labels for B ≠ 0. In floating point, the sign of a zero must not choose the branch."),
    row("N16", True, "μ+ is the dominant root.",
        "Its modulus is never the smaller. They tie when B = 0, or Δ is real and not positive."),
    row("N17", Conditional, "Theorem 3: μ+ = 1 - x - βx/(1 - x) + O(β²) and μ- = β/(1 - x) + O(β²).",
        "x must not be 1. There the roots behave as ±√(-β)."),
    row("N18", Conditional, "β = -1/4 with a tuned step helps eigenvalues with a large imaginary part.",
        "For one eigenvalue whose argument is between 30° and 90°. Below 30° it does harm."),
    row("N19", False, "A small negative momentum always helps.",
        "For Re λ > 0 it helps exactly when η lies between (|λ| ∓ |Im λ|)/(|λ| Re λ). For a real λ that interval is empty."),
    row("N20", False, "Negative momentum allows a larger step.",
        "With λ = p + iq, a small negative β raises the largest stable step when 3q² > p², and lowers it when 3q² < p²."),
    row("C1", True, "Complex momentum generalises classical and negative momentum.",
        "With a real β and a constant step it is heavy ball, with η = Re α."),
    row("C2", Conditional, "Equation 5: the buffer weighs past gradients by |β|^k cos(k arg β).",
        "The buffer must start at zero, and gradients must be real."),
    row("C3", True, "The JAX snippet is that method.",
        "Its velocity is minus the buffer, and the iterates agree."),
    row("C4", Conditional, "It converges on adversarial games with one gradient a step.",
        "On a bilinear game, within R4 and for an invertible M."),
    row("C5", Conditional, "A phase near zero allows convergence in any setup.",
        "Only for some modulus near 1 and a small step, and only if every λ ≠ 0 has Re λ ≥ 0."),
    row("C6", Conditional, "It converges on games that are not adversarial.",
        "Within R5."),
    row("C7", Conditional, "An almost positive momentum accelerates as classical momentum does.",
        "Only as the phase goes to zero. At π/8 most of the gain is lost."),
    row("C8", Conditional, "Negative momentum needs alternation, at two gradients a step.",
        "It does for imaginary λ, but not when Re λ > 0. Each of the two gradients covers one player."),
    row("C9", True, "Negative momentum can harm games that are not adversarial.",
        "For a real x between 0 and 1, every negative β does."),
    row("C10", Remark, "There is one new hyperparameter.",
        "For a real step size. A complex one adds a second."),
    row("C11", Conditional, "Simultaneous gradient descent addresses the bilevel problem of equation 3.",
        "With partial gradients it finds stationary points, which can differ from the bilevel solution."),
    row("C12", Conditional, "Algorithm 1 corrects v by 1 - β₂^j.",
        "j must count from 1. At j = 0 it divides by zero."),
    row("C13", Conditional, "Algorithm 1 moves with the buffer μ^j.",
        "It must be the new buffer. The old one gives another method, whose first step is zero."),
    row("C14", Remark, "Algorithm 1 takes the root of a corrected μ.",
        "That is never defined. The corrected v is meant."),
    row("C15", Conditional, "Algorithm 1 is a variant of Adam.",
        "For a real β₁, its step t is Adam's times (1 - β₁^t)/(1 - β₁). They agree at β₁ = 0."),
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::{Options, Status, checks};

    #[test]
    fn every_claim_but_a_remark_has_a_check_and_just_the_false_ones_are_refuted() {
        let mut outcomes = Vec::new();
        for check in checks().iter().filter(|check| check.claim.is_some()) {
            assert!(check.claim.and_then(claim).is_some(), "{} names no claim", check.id);
            outcomes.push(check.run(&Options::default(), None));
        }
        let ids = (1..=20).map(|n| format!("N{n}")).chain((1..=15).map(|n| format!("C{n}")));
        for id in ids {
            let standing = claim(&id).unwrap().standing;
            let own: Vec<_> =
                outcomes.iter().filter(|outcome| outcome.claim == Some(&id)).collect();
            assert_eq!(own.is_empty(), standing == Remark, "{id}");
            for outcome in &own {
                assert!(outcome.status.is_success(), "{}", outcome.message);
                assert_eq!(outcome.status == Status::Refuted, standing == False, "{id}");
            }
            if ["N1", "N3", "N9", "N14", "N17", "C1", "C3"].contains(&&*id) {
                assert!(own.iter().any(|outcome| outcome.status == Status::Proved), "{id}");
            }
        }
    }
}
