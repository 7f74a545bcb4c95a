//! Theorem 3, and what the negative-momentum talk concludes from it.

use super::proof::{Proof, TOGETHER, certified, proved, refuted};
use super::regions::R1;
use crate::dynamics::ExactPlay;
use crate::error::{Error, Result};
use crate::suite::check::Evidence;

/// Heavy ball on one mode, with x for the product of the step size and the eigenvalue.
fn heavy_ball(proof: &Proof) -> Result<ExactPlay> {
    proof.mode("momentum", "lr = 1; beta = beta", "x")
}

/// The gradient g is any value, so this holds for a game of any size. The rule keeps m in place of
/// the previous point, which is `x + eta m`.
pub(super) fn augmented_operator() -> Result<Evidence> {
    let proof = Proof::given("first = 0; previous = x + eta*m")?;
    proof.step(&proof.rule("sgd", "lr = eta")?, "", "x, g", "plain")?;
    proof.step(&proof.rule("momentum", "lr = eta")?, "", "x, g, m", "x1, m1")?;
    proof.characteristic(
        "P",
        &ExactPlay::mode(
            proof.polynomial("lambda")?,
            &proof.rule("momentum", "lr = eta")?,
            TOGETHER,
        )?,
        "z",
    )?;
    proof.show(
        "plain = x - eta*g; x1 = x - eta*g + beta*(x - previous); x1 + eta*m1 = x;
        P = (z - (1 - eta*lambda + beta))*z + beta",
    )?;
    proved("the rule's step is the slide's operator on (x_t, x_{t-1}), whose polynomial is P1")
}

/// For B != 0 and a root r of Delta, `r^2 = 1 - 4 beta / B^2` fixes beta, and B then fixes x. So
/// the free symbols B and r reach every such case.
const BY_ROOT: &str =
    "beta = B^2*(1 - r^2)/4; x = 1 + beta - B; plus = B*(1 + r)/2; minus = B*(1 - r)/2";

pub(super) fn closed_form() -> Result<Evidence> {
    let proof = Proof::given(BY_ROOT)?;
    proof.characteristic("P", &heavy_ball(&proof)?, "z")?;
    proof.show("B = 1 - x + beta; r^2 = 1 - 4*beta/B^2; P = (z - plus)*(z - minus)")?;
    let singular = Proof::given("x = 1 + beta")?;
    singular.characteristic("P", &heavy_ball(&singular)?, "z")?;
    singular.show("P = z^2 + beta")?;
    proved("mu+ and mu- are the roots of P1 for B != 0; at B = 0 they are ±sqrt(-beta)")
}

/// The branch rule makes the real part of r non-negative.
pub(super) fn dominant_root() -> Result<Evidence> {
    closed_form()?;
    let proof = Proof::given(&format!("B = B.re + i*B.im; r = r.re + i*r.im; {BY_ROOT}"))?;
    for root in ["plus", "minus"] {
        let value = proof.polynomial(root)?;
        proof.bind(&format!("{root}.square"), value.conjugate() * value);
    }
    proof.show("plus.square - minus.square = (B.re^2 + B.im^2)*r.re")?;
    proved("|mu+|^2 - |mu-|^2 = |B|^2 Re sqrt(Delta), which is not negative")
}

/// At beta = 0 the two terms are the roots u and 0, which are simple for u != 0. A value at which
/// the polynomial is O(beta^2) is therefore within O(beta^2) of its root.
pub(super) fn taylor_terms() -> Result<Evidence> {
    let proof = Proof::given("u = 1 - x; plus = u - beta*x/u; minus = beta/u")?;
    let play = heavy_ball(&proof)?;
    proof.characteristic("at.plus", &play, "plus")?;
    proof.characteristic("at.minus", &play, "minus")?;
    proof.characteristic("plain", &proof.mode("momentum", "lr = 1; beta = 0", "x")?, "z")?;
    proof.show("plain = z*(z - u); at.plus = beta^2*x/u^2; at.minus = beta^2*x/u^2")?;
    proved("P1 is x beta^2 / (1 - x)^2 at both terms, and its roots are simple for x != 1")
}

/// For an eigenvalue `p + i q` of modulus 1, the best radius without momentum is q. With
/// beta = -1/4 the roots multiply to -1/4, so the radius is at least 1/2, which exceeds q below 30°.
pub(super) fn rotation() -> Result<Evidence> {
    let proof = Proof::default();
    proof.round(&proof.mode("sgd", "lr = eta", "p + i*q")?, "1", "root")?;
    proof.bind("mirror", proof.polynomial("root")?.conjugate());
    proof.characteristic("product", &proof.mode("momentum", "beta = -1/4", "lambda")?, "0")?;
    proof.show("root*mirror = (eta - p)^2 + q^2 + (1 - eta^2)*(1 - p^2 - q^2); product = -1/4")?;
    // The tangents of half of 32°, 37°, 44°, 53°, 62°, 74° and 84°.
    for tangent in ["2/7", "1/3", "2/5", "1/2", "3/5", "3/4", "9/10"] {
        proof.define(&format!("u = {tangent}; p = (1 - u^2)/(1 + u^2); q = 2*u/(1 + u^2)"))?;
        let helps = |step: &i32| {
            let play = proof.mode("momentum", &format!("lr = {step}/64; beta = -1/4"), "p + i*q");
            play.and_then(|play| proof.inside(&play, "q")).is_ok()
        };
        (1..128)
            .find(helps)
            .ok_or_else(|| Error::Rejected(format!("no step helps at tan(arg/2) = {tangent}")))?;
    }
    certified("a tuned step beats no momentum at 7 arguments from 32° to 84°; below 30° none can")
}

/// The polynomial is negative at 1/2 for every beta < 0, so a root lies above 1/2. The root's
/// derivative in beta at 0 is `-x / (1 - x)`, from the Taylor terms, which gives the true form.
pub(super) fn always_helps() -> Result<Evidence> {
    let proof = Proof::default();
    let with = |beta: &str| proof.mode("momentum", &format!("lr = 1/2; beta = {beta}"), "1");
    proof.characteristic("plain", &with("0")?, "z")?;
    proof.characteristic("example", &with("-3/20")?, "z")?;
    proof.characteristic("half", &with("beta")?, "1/2")?;
    proof.show("plain = z*(z - 1/2); example = (z - 3/5)*(z + 1/4); half = beta/2")?;
    // |1 - x|^2 times the derivative of the squared radius, with x = eta lambda and |lambda| = n.
    proof.define("x = eta*(p + i*q); mirror = eta*(p - i*q); n2 = p^2 + q^2")?;
    proof.show("-x*(1 - mirror)^2 - mirror*(1 - x)^2 = 2*eta*(2*eta*n2 - p - eta^2*p*n2)")?;
    proof.show("-p*(2*eta*n2 - p - eta^2*p*n2) = n2*(eta*p - 1)^2 - q^2")?;
    refuted(
        "lambda = 1, eta = 1/2: the radius is 1/2, but 3/5 at beta = -3/20 and above 1/2 for every beta < 0; true: it helps when |eta Re lambda - 1| < |Im lambda| / |lambda|",
    )
}

/// The step at R1's ellipse is `top / bottom`, and the true form is the sign of its derivative.
pub(super) fn larger_step() -> Result<Evidence> {
    let proof = R1.prove()?;
    let with = |beta: &str| proof.mode("momentum", &format!("lr = 27/20; beta = {beta}"), "1");
    proof.characteristic("plain", &with("0")?, "z")?;
    proof.characteristic("example", &with("-1/2")?, "z")?;
    proof.show("plain = z*(z + 7/20); example = (z + 5/4)*(z - 2/5)")?;

    let ellipse = proof.polynomial("ellipse")?;
    let scaled = ellipse
        .substitute("p", &proof.polynomial("eta*p")?)
        .substitute("q", &proof.polynomial("eta*q")?);
    proof.bind("scaled", scaled);
    proof.define(
        "top = 2*p*(1 + beta)*(1 - beta)^2; bottom = p^2*(1 - beta)^2 + q^2*(1 + beta)^2",
    )?;
    let (top, bottom) = (proof.polynomial("top")?, proof.polynomial("bottom")?);
    let slope = top.derivative("beta") * &bottom - top * bottom.derivative("beta");
    proof.bind("slope", slope.substitute("beta", &0.into()));
    proof.show("scaled = eta*(top - eta*bottom); slope = 2*p*(p^2 - 3*q^2)")?;
    refuted(
        "lambda = 1, eta = 27/20: the radius is 7/20, but 5/4 at beta = -1/2; true: a small negative beta raises the limit when 3 (Im lambda)^2 > (Re lambda)^2",
    )
}
