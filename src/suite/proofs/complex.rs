//! The complex-momentum talk's claims.

use super::proof::{IN_TURN, Proof, TOGETHER, certified, proved};
use super::regions::{R2, R4, R5};
use crate::dynamics::Move;
use crate::error::{Error, Result, ensure};
use crate::program::ExactRule;
use crate::suite::check::Evidence;
use crate::suite::mutants::STALE_ADAM;

/// The buffer's imaginary part starts at zero and stays there.
pub(super) fn heavy_ball() -> Result<Evidence> {
    let proof = Proof::default();
    proof.step(&proof.rule("momentum", "lr = a")?, "", "x, g, m", "x1, m1")?;
    proof.step(
        &proof.rule("complex-momentum", "lr = a + i*a.im; beta = beta")?,
        "",
        "x, g, -m, 0",
        "x2, re, im",
    )?;
    proof.show("x2 = x1; re = -m1; im = 0")?;
    proved("with a real beta of either sign it is heavy ball, at the step size Re(alpha)")
}

/// The snippet is `velocity = mass * velocity + g` and `x = x - real(step_size(i) * velocity)`.
pub(super) fn snippet() -> Result<Evidence> {
    let proof =
        Proof::given("mass = b + i*b.im; step = a + i*a.im; velocity = mass*(v + i*v.im) + g")?;
    proof.step(
        &proof.rule("complex-momentum", "lr = step; beta = mass")?,
        "",
        "x, g, -v, -v.im",
        "x1, re, im",
    )?;
    proof.bind("mirror", proof.polynomial("step*velocity")?.conjugate());
    proof.show("x1 = x - (step*velocity + mirror)/2; re + i*im = -velocity")?;
    proved("the snippet takes the same step, for any step size, with velocity = -m")
}

fn gradients(moves: &[Move]) -> Vec<usize> {
    let players = |action: &Move| {
        if let Move::Gradient(players) = action { Some(players.len()) } else { None }
    };
    moves.iter().filter_map(players).collect()
}

pub(super) fn one_gradient() -> Result<Evidence> {
    let proof = Proof::default();
    ensure!(
        gradients(&TOGETHER.moves(2)?) == [2],
        Rejected,
        "simultaneous play takes other gradients"
    );
    let play = |keys: &str| proof.play("complex-momentum", [keys; 2], "0, 1; -1, 0", TOGETHER);
    proof.inside(&play("lr = 0.085; beta = 0.8 + 0.3*i")?, "1")?;
    proof.outside(&play("lr = 0.086; beta = 0.8 + 0.3*i")?, "1")?;
    certified(
        "the slide's 0.8 + 0.3i converges on x y with one gradient at alpha = 0.085, but not at 0.086",
    )
}

/// For G > 0, `room` is negative and so is the last determinant. For lambda = -1 the polynomial is
/// negative at 1, so a root lies above it.
pub(super) fn any_setup() -> Result<Evidence> {
    let proof = R4.prove()?;
    let at = |name: &str| -> Result<_> {
        let (b, m) = (proof.polynomial("9/10")?, proof.polynomial("81/100 + 1/100^2")?);
        Ok(proof.polynomial(name)?.substitute("b", &b).substitute("m", &m))
    };
    proof.bind("example", at("G")?);
    proof.positive("example")?;
    proof.characteristic(
        "at.one",
        &proof.mode("complex-momentum", "lr = a; beta = b + i*b.im", "-1")?,
        "1",
    )?;
    proof.show("at.one = -a*(1 - b)")?;
    // The tangents of half of about 1°, 6°, 23° and 90°.
    for tangent in ["1/100", "1/20", "1/5", "1"] {
        proof.define(&format!("u = {tangent}"))?;
        let keys = "lr = 1/10^7; beta = 0.999*(1 - u^2 + 2*i*u)/(1 + u^2)";
        for eigenvalue in ["i", "1 + i", "1", "1/100 + 5*i"] {
            proof.inside(&proof.mode("complex-momentum", keys, eigenvalue)?, "1")?;
        }
    }
    certified(
        "four phases work at modulus 0.999; 0.9 + 0.01i fails on x y for every step, and all fail at lambda = -1",
    )
}

/// At t = 0 the factors are products of `1 - m`, `|1 + beta|^2` and `|1 - beta|^2`, which are
/// positive for |beta| < 1. So every determinant is positive for small t > 0.
pub(super) fn cooperative() -> Result<Evidence> {
    let proof = R5.prove()?;
    for factor in ["wall", "damping", "partner"] {
        let modulus = proof.polynomial("b^2 + b.im^2")?;
        proof.bind(
            factor,
            proof.polynomial(factor)?.substitute("t", &0.into()).substitute("m", &modulus),
        );
    }
    proof.define(
        "disc = 1 - b^2 - b.im^2; above = (1 + b)^2 + b.im^2; below = (1 - b)^2 + b.im^2",
    )?;
    proof.show("wall = 2*above; damping = disc*below; partner = disc*above")?;
    proved("for a positive eigenvalue, every |beta| < 1 converges at a small enough real step")
}

pub(super) fn alternation() -> Result<Evidence> {
    let proof = R2.prove()?;
    ensure!(
        gradients(&IN_TURN.moves(2)?) == [1, 1],
        Rejected,
        "alternating play takes other gradients"
    );
    let keys = ["lr = 1/2; beta = -1/4"; 2];
    proof.outside(&proof.play("momentum", keys, "0, 1; -1, 0", TOGETHER)?, "1")?;
    proof.inside(&proof.play("momentum", keys, "0, 1; -1, 0", IN_TURN)?, "1")?;
    proof.inside(&proof.play("momentum", keys, "1/2, 1; -1, 1/2", TOGETHER)?, "1")?;
    certified("beta = -1/4 needs alternation at lambda = ±i, but not at 1/2 ± i")
}

/// Without momentum the root is `1 - x`. With it the polynomial is negative there, so a root lies
/// above.
pub(super) fn harm() -> Result<Evidence> {
    let proof = Proof::default();
    proof.characteristic("P", &proof.mode("momentum", "lr = 1", "x")?, "1 - x")?;
    proof.show("P = beta*x")?;
    proved("for a real eta lambda between 0 and 1, every beta < 0 raises the radius")
}

/// The follower's best reply is `b = a`.
pub(super) fn bilevel() -> Result<Evidence> {
    let proof = Proof::default();
    let (leader, follower) = (proof.polynomial("a^2/2 + b")?, proof.polynomial("(b - a)^2/2")?);
    proof.bind("bilevel", leader.substitute("b", &proof.polynomial("a")?).derivative("a"));
    proof.bind("own", leader.derivative("a"));
    proof.bind("reply", follower.derivative("b"));
    proof.show("bilevel = a + 1; own = a; reply = b - a")?;
    proof.inside(&proof.play("sgd", ["lr = 1/2"; 2], "1, 0; -1, 1", TOGETHER)?, "1")?;
    certified(
        "with the losses a^2/2 + b and (b - a)^2/2, play ends at a = 0; the bilevel solution is a = -1",
    )
}

/// Under a steady gradient `v = (1 - w) g^2` with `w = beta2^j`: true of zero state at j = 0, and
/// this is the induction step. So after j steps, dividing by `1 - beta2^j` gives `g^2`.
pub(super) fn correction() -> Result<Evidence> {
    let proof = Proof::default();
    let rule = proof.rule("complex-adam", "beta2 = beta2")?;
    proof.step(&rule, "beta2 = c", "x, g, m.re, m.im, (1 - w)*g^2", "x1, re, im, v")?;
    proof.show("v = (1 - beta2*w)*g^2")?;
    let at_zero = proof.step(&rule, "beta2 = 0", "x, g, 0, 0, 0", "x1, re, im, v");
    ensure!(
        matches!(at_zero, Err(Error::Undecided(_))),
        Rejected,
        "a correction of zero does not divide by zero"
    );
    proved("1 - beta2^j removes the bias after j steps, and is zero at j = 0")
}

/// With the scaling frozen at 1, the literal reading has the state (x, Re m, Im m) and this matrix.
pub(super) fn stale_buffer() -> Result<Evidence> {
    let proof = Proof::given("b = 7/10; q = 3/10; a = 1/20")?;
    // With beta2 = 1 the variance stays at 1, and a correction of 1 leaves it there.
    let keys = "lr = a; beta1 = b + i*q; beta2 = 1; eps = 0";
    let (ours, literal) =
        (proof.rule("complex-adam", keys)?, proof.set(ExactRule::new(&STALE_ADAM[0])?, keys)?);
    proof.step(&literal, "1 = 1", "x, g, 0, 0, 1", "unmoved, re, im, v")?;
    proof.show("unmoved = x")?;
    for (rule, is_stable) in [(ours, true), (literal, false)] {
        proof.step(&rule, "1 = 1", "x, i*x, m.re, m.im, 1", "x1, re, im, v")?;
        let row = |output: &str| -> Result<Vec<_>> {
            let value = proof.polynomial(output)?;
            Ok(["x", "m.re", "m.im"].map(|input| value.derivative(input)).into())
        };
        let polynomial =
            crate::algebra::characteristic_polynomial(&vec![row("x1")?, row("re")?, row("im")?]);
        let found = polynomial.locate(&proof.number("1")?)?;
        ensure!(
            (found.all_inside(), found.outside > 0) == (is_stable, !is_stable),
            Rejected,
            "{polynomial} has {found:?}"
        );
    }
    certified(
        "at beta1 = 0.7 + 0.3i, alpha = 1/20 and lambda = i, the new buffer converges and the old one diverges",
    )
}

/// Adam's mean is `-(1 - beta1)` times the buffer: true of zero state, and this is the induction
/// step. `c1` is `1 - beta1^t`.
pub(super) fn adam() -> Result<Evidence> {
    let proof = Proof::default();
    let (keys, corrections) = ("beta1 = beta1; beta2 = beta2; eps = eps", "beta1 = c1; beta2 = c2");
    proof.step(
        &proof.rule("complex-adam", keys)?,
        corrections,
        "x, g, m, 0, v",
        "ours, re, im, v1",
    )?;
    proof.step(
        &proof.rule("adam", keys)?,
        corrections,
        "x, g, -(1 - beta1)*m, v",
        "theirs, mean, v2",
    )?;
    proof
        .show("mean = -(1 - beta1)*re; im = 0; v1 = v2; ours - x = (theirs - x)*c1/(1 - beta1)")?;
    proved("with a real beta1, step t is Adam's times (1 - beta1^t) / (1 - beta1)")
}
