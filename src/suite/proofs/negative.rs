//! The negative-momentum talk's claims about games and gradient descent.

use super::polynomials::{BILINEAR, OWN_KEYS};
use super::proof::{IN_TURN, Proof, TOGETHER, certified, proved, refuted};
use super::regions::R2;
use crate::algebra::{
    Location, Matrix, Polynomial, Rational, characteristic_polynomial, schur_cohn,
};
use crate::dynamics::ExactPlay;
use crate::error::{Result, ensure};
use crate::games::{Game, LinearGame};
use crate::suite::check::Evidence;
use nalgebra::DMatrix;

pub(super) fn norm_grows() -> Result<Evidence> {
    let proof = Proof::default();
    proof.round(&proof.play("sgd", ["lr = eta"; 2], BILINEAR, TOGETHER)?, "x, y", "x1, y1")?;
    proof.show("x1^2 + y1^2 = (1 + eta^2*sigma^2)*(x^2 + y^2)")?;
    proved("each step multiplies x^2 + y^2 by 1 + (eta sigma)^2")
}

/// The invariant is a sum of squares for 0 < s < 4, so an orbit neither escapes nor reaches zero.
/// The determinant is 1, so no step size converges.
pub(super) fn invariant() -> Result<Evidence> {
    let proof =
        Proof::given("s = eta1*eta2*sigma^2; Q = eta2*x^2 + eta1*y^2 - eta1*eta2*sigma*x*y")?;
    let play = proof.play("sgd", ["lr = eta1", "lr = eta2"], BILINEAR, IN_TURN)?;
    proof.round(&play, "x, y", "x1, y1")?;
    proof.characteristic("P", &play, "z")?;
    proof.show(
        "eta2*x1^2 + eta1*y1^2 - eta1*eta2*sigma*x1*y1 = Q;
        4*Q = eta2*(2*x - eta1*sigma*y)^2 + eta1*(4 - s)*y^2; P = z^2 - (2 - s)*z + 1",
    )?;
    // At s = 4 the orbit of (1, 0) grows linearly. With w = (-1)^t, this is the induction step.
    let critical = proof.play("sgd", ["lr = 2"; 2], "0, 1; -1, 0", IN_TURN)?;
    proof.round(&critical, "w*(1 - 2*t), -2*w*t", "x1, y1")?;
    proof.show("x1 = -w*(1 - 2*(t + 1)); y1 = 2*w*(t + 1)")?;
    proved("eta2 x^2 + eta1 y^2 - eta1 eta2 sigma x y is kept, and is definite for 0 < s < 4")
}

/// If the first two determinants are positive, then |P| < 1 and `both` > 0, so `gain` > 0 for
/// s > 0, and the third is negative.
pub(super) fn never_converges() -> Result<Evidence> {
    R2.prove()?;
    proved("for s > 0 the first three Schur-Cohn determinants are never all positive")
}

/// Without momentum the radius is `sqrt(1 + h^2)` for h = eta sigma, which is rational at these h.
pub(super) fn less_badly() -> Result<Evidence> {
    let mut points = 0;
    for (u, beta) in (1..12).flat_map(|u| (1..=16).map(move |beta| (u, beta))) {
        let proof =
            Proof::given(&format!("u = {u}/12; h = (1 - u^2)/(2*u); radius = (1 + u^2)/(2*u)"))?;
        let without = proof.locate(&proof.mode("sgd", "lr = h", "i")?, "radius")?;
        ensure!(without.on == 1, Rejected, "without momentum the root is {without:?}");
        proof.inside(
            &proof.mode("momentum", &format!("lr = h; beta = -{beta}/16"), "i")?,
            "radius",
        )?;
        points += 1;
    }
    let proof = Proof::default();
    proof.inside(&proof.mode("sgd", "lr = 1/2", "i")?, "9/8")?;
    proof.outside(&proof.mode("momentum", "lr = 1/2; beta = -2", "i")?, "2")?;
    Ok(Evidence::tested(format!(
        "the radius is smaller at {points} exact points with -1 <= beta < 0, but not at beta = -2"
    )))
}

/// Each determinant is positive for 0 < s < 2.
pub(super) fn alternation_converges() -> Result<Evidence> {
    let proof = Proof::default();
    let play = |keys| proof.play("momentum", keys, "0, 1; -1, 0", IN_TURN);
    let found = schur_cohn(&play(["lr = s; beta = -1/2", "lr = 1; beta = 0"])?.polynomial()?)?;
    let stated = proof.vector("1, 3/4, s*(3 - s)/4, s^3*(2 - s)/4")?;
    ensure!(found == stated, Rejected, "the determinants are {found:?}");
    // The step sizes and sigma enter only through s.
    proof.characteristic("P", &proof.play("momentum", OWN_KEYS, BILINEAR, IN_TURN)?, "z")?;
    proof.characteristic(
        "Q",
        &play(["lr = eta1*eta2*sigma^2; beta = b1", "lr = 1; beta = b2"])?,
        "z",
    )?;
    proof.characteristic("edge", &play(["lr = 1; beta = -1/2"; 2])?, "-1")?;
    proof.show("P = Q; edge = 0")?;
    proved("momenta (-1/2, 0) converge for 0 < s < 2; both at -1/2 have the root -1 at s = 1")
}

pub(super) fn rectangular() -> Result<Evidence> {
    let (proof, keys) = (Proof::default(), ["lr = 1; beta = -1/2", "lr = 1; beta = 0"]);
    let play = proof.play("momentum", keys, "0, 1, 0; -1, 0, 0; 0, 0, 0", IN_TURN)?;
    let found = proof.locate(&play, "1")?;
    ensure!(
        found == Location { inside: 5, on: 1, outside: 0 },
        Rejected,
        "the roots are {found:?}"
    );
    proof.round(&play, "0, 0, y, 0, 0, 0", "x1, y1, kept, m, n, o")?;
    proof.show("kept = y; x1 = 0; y1 = 0")?;
    let (first, second) = (proof.rule("momentum", keys[0])?, proof.rule("momentum", keys[1])?);
    let square = proof.matrix("0, 0, 1, 1/2; 0, 0, 0, 1/2; -1, 0, 0, 0; -1/2, -1/2, 0, 0")?;
    proof.inside(&ExactPlay::new(square, &[(&first, 2), (&second, 2)], IN_TURN)?, "1")?;
    certified(
        "M = [1 0] leaves the eigenvalue 1 and a line of equilibria; an invertible 2 x 2 M converges",
    )
}

/// The Jacobian of the game in which the player with the symbols `own[k]` has the loss `losses[k]`.
fn jacobian(losses: [&Polynomial; 2], own: [&[&str]; 2]) -> Matrix {
    let gradient =
        (0..2).flat_map(|k| own[k].iter().map(move |symbol| losses[k].derivative(symbol)));
    gradient
        .map(|entry| own.concat().iter().map(|symbol| entry.derivative(symbol)).collect())
        .collect()
}

pub(super) fn mixed_game() -> Result<Evidence> {
    let proof = Proof::default();
    let value = proof.polynomial(
        "w*(x1^2 + x2^2) - w*(y1^2 + y2^2 + y3^2) + (1 - w)*(x1*(a*y1 + b*y2 + c*y3) + x2*(d*y1 + e*y2 + f*y3))",
    )?;
    let found = jacobian([&value, &-value.clone()], [&["x1", "x2"], &["y1", "y2", "y3"]]);
    // The squares of the singular values are the roots of det(u I - M M').
    proof.bind("P", characteristic_polynomial(&found));
    proof.define("u = (z - 2*w)^2; k = (1 - w)^2")?;
    proof.show("P = (z - 2*w)*((u + k*(a^2 + b^2 + c^2))*(u + k*(d^2 + e^2 + f^2)) - k^2*(a*d + b*e + c*f)^2)")?;

    let point =
        [("w", 0.25), ("a", 1.0), ("b", 2.0), ("c", 3.0), ("d", 4.0), ("e", 5.0), ("f", 6.0)];
    let exact = |value: f64| Polynomial::from(Rational::from_float(value).unwrap_or_default());
    let at = |entry: &Polynomial| {
        point.iter().fold(entry.clone(), |rest, &(name, x)| rest.substitute(name, &exact(x)))
    };
    let ours = LinearGame::quadratic(0.25, &DMatrix::from_fn(2, 3, |i, j| point[1 + 3 * i + j].1))?
        .jacobian();
    let same = ours.is_some_and(|ours| {
        (0..25).all(|k| exact(ours[(k / 5, k % 5)]) == at(&found[k / 5][k % 5]))
    });
    ensure!(same, Rejected, "`LinearGame::quadratic` has another Jacobian");
    certified("for every 2 x 3 coupling the eigenvalues are 2w ± i (1 - w) sigma, and 2w")
}

pub(super) fn blocks() -> Result<Evidence> {
    let (proof, own): (_, [&[&str]; 2]) = (Proof::default(), [&["x1", "x2"], &["y1", "y2"]]);
    let is_skew = |j: &Matrix| (0..2).all(|x| (2..4).all(|y| j[x][y] == -j[y][x].clone()));
    let loss = proof
        .polynomial("(a*x1 + b*x2 + c*y1 + d*y2)^3 + (e*x1 + f*x2)*(g*y1 + h*y2) + x1^2*y2")?;
    ensure!(
        is_skew(&jacobian([&loss, &-loss.clone()], own)),
        Rejected,
        "a zero-sum game's blocks differ"
    );
    let other = proof.polynomial("x1*y1")?;
    ensure!(!is_skew(&jacobian([&loss, &other], own)), Rejected, "a general game's blocks agree");
    certified(
        "the mixed blocks are negative transposes for a family of zero-sum cubics, and not in general",
    )
}

/// The zero-sum game with this Jacobian has the value `-x^2/2 + 3 x y - 3 y^2/2`.
fn indefinite_game(proof: &Proof) -> Result<ExactPlay> {
    let value = proof.polynomial("-x^2/2 + 3*x*y - 3*y^2/2")?;
    let stated = "-1, 3; -3, 3";
    ensure!(
        jacobian([&value, &-value.clone()], [&["x"], &["y"]]) == proof.matrix(stated)?,
        Rejected,
        "another game"
    );
    let play = proof.play("sgd", ["lr = 1/6"; 2], stated, TOGETHER)?;
    proof.inside(&play, "1")?;
    Ok(play)
}

/// The first diagonal entry is negative, so the Jacobian is not positive definite.
pub(super) fn indefinite() -> Result<Evidence> {
    let proof = Proof::default();
    let play = indefinite_game(&proof)?;
    proof.round(&play, "0, 0", "x1, y1")?;
    proof.characteristic("P", &play, "z")?;
    proof.show("x1 = 0; y1 = 0; P = (z - 5/6)^2 + 5/36")?;
    refuted(
        "J = [[-1, 3], [-3, 3]] is indefinite, yet eta = 1/6 gives radius^2 = 5/6; true: it attracts when every Re lambda > 0",
    )
}

/// The last factor is `2 Re(1 / lambda) - eta`.
pub(super) fn small_step() -> Result<Evidence> {
    let proof = Proof::default();
    proof.round(&proof.mode("sgd", "lr = eta", "p + i*q")?, "1", "root")?;
    proof.bind("mirror", proof.polynomial("root")?.conjugate());
    proof.define("norm = p^2 + q^2")?;
    proof.show("1 - root*mirror = eta*norm*(2*p/norm - eta)")?;
    proved("|1 - eta lambda| < 1 exactly for 0 < eta < 2 Re(1 / lambda)")
}

/// In the first game the first player's own curvature is -1. In the second, `w (t, rho)` steps to
/// `w rho (t + 1, rho)`, so the distance is `t rho^t` and not `O(rho^t)`.
pub(super) fn not_nash() -> Result<Evidence> {
    let proof = Proof::default();
    indefinite_game(&proof)?;
    let defective = proof.play("sgd", ["lr = 1"; 2], "1 - rho, -1; 0, 1 - rho", TOGETHER)?;
    proof.round(&defective, "w*t, w*rho", "x1, y1")?;
    proof.show("x1 = w*rho*(t + 1); y1 = w*rho^2")?;
    certified(
        "play converges to a point where one player is at its maximum; a Jordan block decays as t rho^t",
    )
}
