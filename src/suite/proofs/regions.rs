//! The stability regions R1 to R5.
//!
//! Each Schur-Cohn determinant is proved to factor into the region's inequalities and named
//! factors. That the other factors add no condition is not proved here, so the regions themselves
//! are compared with exact root location at rational points, which is a test.

use super::polynomials::prove;
use super::proof::{Proof, proved};
use crate::algebra::{Factored, Gaussian, Location, Polynomial, Rational, locate, schur_cohn};
use crate::dynamics::Order;
use crate::error::{Result, ensure};
use crate::program::ExactRule;
use crate::random::Sequence;
use crate::rules::METHODS;
use crate::spectrum::derive;
use crate::suite::check::{Check, Evidence, Group, Options};
use num_traits::{One, Signed, Zero};

#[derive(Clone, Copy)]
pub(super) struct Region {
    name: &'static str,
    /// The polynomial, and the values of its letters.
    polynomial: (&'static str, &'static str),
    /// Definitions of the inequalities' sides and of the other factors.
    factors: &'static str,
    /// The region is where all of these are positive.
    inequalities: &'static str,
    /// The Schur-Cohn determinants.
    determinants: &'static str,
    /// Each symbol with the range that it is sampled from, in sixteenths.
    ranges: &'static [(&'static str, i64, i64)],
}

const MOMENTA: &[(&str, i64, i64)] = &[("b1", -20, 20), ("b2", -20, 20), ("s", 0, 32)];
const COMPLEX: &[(&str, i64, i64)] = &[("b", -17, 17), ("b.im", 0, 17), ("t", 0, 12)];

/// With x = p + i q: |beta| < 1, and x lies in an ellipse.
pub(super) const R1: Region = Region {
    name: "R1",
    polynomial: ("P1", "x = p + i*q"),
    factors: "disc = 1 - beta^2; ellipse = disc^2 - (1 - beta)^2*(p - 1 - beta)^2 - (1 + beta)^2*q^2",
    inequalities: "disc, ellipse",
    determinants: "disc, ellipse",
    ranges: &[("beta", -20, 20), ("p", -4, 48), ("q", -20, 20)],
};

pub(super) const R2: Region = Region {
    name: "R2",
    polynomial: ("P3", ""),
    factors: "P = b1*b2; both = (1 - b1^2)*(1 - b2^2); gain = 2*both + s*(1 + P); wall = 4*(1 + b1)*(1 + b2) + s",
    inequalities: "0",
    determinants: "1 - P^2, both*(1 - P)^2, -s*(1 - P)^3*gain, s^3*(1 - P)^4*wall",
    ranges: MOMENTA,
};

const R3: Region = Region {
    name: "R3",
    polynomial: ("P4", ""),
    factors: "P = b1*b2; S = b1 + b2; wall = 4*(1 + b1)*(1 + b2) - s; damping = (1 - P)*(2*P - S) - s*P;
        shift = P*S - P*s - S; partner = 2*(1 - b1^2)*(1 - b2^2)*(1 - P) + s*(S - 2*P - 2*P^2 - 3*P*S) + P*s^2",
    inequalities: "1 - b1^2, 1 - b2^2, s, wall, damping",
    determinants: "1 - P^2, (1 - P^2 - shift)*(1 - P^2 + shift), s*damping*partner, s^3*wall*damping^2",
    ranges: MOMENTA,
};

/// A real step a and an eigenvalue i sigma, with t = a sigma.
pub(super) const R4: Region = Region {
    name: "R4",
    polynomial: ("P2", "a = t; c = t*b; lambda = i"),
    factors:
        "G = 1 - b + 2*b^2 - 3*m + b*m; room = -G*(1 - m)^2*(1 + 2*b + m) - t^2*(1 + b)*(b + m)^2;
        middle = (1 - m)^2*(1 + 2*b + m)*(1 - 2*b + m) - t^2*(b + m)^2",
    inequalities: "t, 1 - m, -G, room",
    determinants: "(1 - m)*(1 + m), middle, t^2*(1 - b)*room",
    ranges: COMPLEX,
};

/// A real step a and a real eigenvalue, with t = a lambda.
pub(super) const R5: Region = Region {
    name: "R5",
    polynomial: ("P2", "a = t; c = t*b; lambda = 1"),
    factors: "wall = 2*(1 + 2*b + m) - t*(1 + b); damping = (1 - m)*(1 - 2*b + m) - t*(m - b);
        partner = (1 - m)*(1 + 2*b + m) + t*(m - b)",
    inequalities: "t, 1 - m, wall, damping",
    determinants: "(1 - m)*(1 + m), damping*partner, t*(1 - b)*wall*damping^2",
    ranges: &[("b", -17, 17), ("b.im", 0, 17), ("t", 0, 40)],
};

impl Region {
    /// Proves the polynomial and the factors of its determinants. The proof that is returned has
    /// the factors, and the polynomial as `P.z`.
    pub(super) fn prove(self) -> Result<Proof> {
        let (name, letters) = self.polynomial;
        let proof = Proof::given(letters)?;
        let polynomial = proof.polynomial(prove(name)?)?;
        proof.define(self.factors)?;
        let (found, stated) = (schur_cohn(&polynomial)?, proof.vector(self.determinants)?);
        ensure!(
            found == stated,
            Rejected,
            "{name} has the determinants {found:?}, not {}",
            self.determinants
        );
        proof.bind("P.z", polynomial);
        Ok(proof)
    }

    fn compare(self, options: &Options) -> Result<Evidence> {
        let proof = self.prove()?;
        // A modulus is sampled through the imaginary part, since not every m goes with every b.
        let modulus = proof.polynomial("b^2 + b.im^2")?;
        let polynomial = proof.polynomial("P.z")?.substitute("m", &modulus);
        let inequalities = proof.vector(self.inequalities)?;
        let inequalities: Vec<_> =
            inequalities.iter().map(|side| side.substitute("m", &modulus)).collect();
        let (mut random, cases, mut counts) =
            (Sequence::new(options.seed, 0), options.cases(1500), [0; 3]);
        for _ in 0..cases {
            let point: Vec<_> = self
                .ranges
                .iter()
                .map(|&(name, low, high)| (name, sixteenths(low, high, &mut random)))
                .collect();
            let found = at(&polynomial, &point).locate(&Rational::one())?;
            let holds = inequalities.iter().all(|side| is_positive(side, &point));
            ensure!(
                holds == found.all_inside(),
                Rejected,
                "at {point:?} the inequalities say {holds}, but the roots are {found:?}"
            );
            counts[if holds { 0 } else { 1 + usize::from(found.outside > 0) }] += 1;
        }
        let [stable, marginal, unstable] = counts;
        let is_empty = inequalities.iter().any(Polynomial::is_zero);
        ensure!(
            unstable > 0 && (stable > 0 || is_empty),
            Undecided,
            "the points lie on one side only"
        );
        Ok(Evidence::tested(format!(
            "right at {stable} stable, {marginal} marginal and {unstable} unstable rational points"
        )))
    }
}

pub(super) fn checks() -> impl Iterator<Item = Check> {
    [R1, R2, R3, R4, R5].into_iter().flat_map(|region| {
        let name = |part: &str| format!("regions/{}/{part}", region.name);
        let factors = move |_: &Options| {
            region.prove()?;
            let details =
                region.factors.split(';').map(|factor| factor.trim().to_owned()).collect();
            Ok(Evidence { details, ..proved(format!("Schur-Cohn: {}", region.determinants))? })
        };
        [
            Check::on_host(Group::Proofs, &name("factors"), factors),
            Check::on_host(Group::Proofs, &name("points"), move |options| region.compare(options)),
        ]
    })
}

/// A coarse grid lands on boundaries, which a fine one would miss.
fn sixteenths(low: i64, high: i64, random: &mut Sequence) -> Polynomial {
    let (value, spacing) =
        (low + (random.bits() % (high - low + 1) as u64) as i64, random.pick([1, 1, 4]));
    Rational::new((value / spacing * spacing).into(), 16.into()).into()
}

fn at(polynomial: &Polynomial, point: &[(&str, Polynomial)]) -> Polynomial {
    point.iter().fold(polynomial.clone(), |rest, (name, value)| rest.substitute(name, value))
}

fn is_positive(polynomial: &Polynomial, point: &[(&str, Polynomial)]) -> bool {
    at(polynomial, point).constant().is_some_and(|value| value.is_positive())
}

/// What `unspiral prove` prints, against exact root location.
pub(super) fn printed_conditions(options: &Options) -> Result<Evidence> {
    let (mut random, mut counts) = (Sequence::new(options.seed, 0), [0; 2]);
    for method in METHODS.iter().filter(|method| method.graph().is_linear()) {
        for order in [Order::Simultaneous, Order::ALTERNATING, Order::Extragradient] {
            let derivation = derive(&ExactRule::new(method)?, &order)?;
            for (setting, conditions) in &derivation.conditions {
                let Some(conditions) = conditions else { continue };
                let polynomial = setting.apply(&derivation.polynomial);
                let sides: Vec<_> = conditions.iter().map(Factored::expand).collect();
                for _ in 0..options.cases(24) {
                    let symbols =
                        polynomial.symbols().into_iter().filter(|name| !["z", "i"].contains(name));
                    let point: Vec<_> =
                        symbols.map(|name| (name, sixteenths(-8, 20, &mut random))).collect();
                    let found = at(&polynomial, &point).locate(&Rational::one())?;
                    let holds = sides.iter().all(|side| is_positive(side, &point));
                    ensure!(
                        holds == found.all_inside(),
                        Rejected,
                        "`{}` under {order} at {point:?} has {found:?}",
                        method.name
                    );
                    counts[usize::from(holds)] += 1;
                }
            }
        }
    }
    let [unstable, stable] = counts;
    ensure!(stable > 0 && unstable > 0, Undecided, "the points lie on one side only");
    Ok(Evidence::tested(format!(
        "those of `unspiral prove` are right at {stable} stable and {unstable} other points"
    )))
}

/// Polynomials built from known roots: on the circle, a hair either side of it, mirrored in it,
/// conjugate and repeated.
pub(super) fn root_location(options: &Options) -> Result<Evidence> {
    let (mut random, cases) = (Sequence::new(options.seed, 0), options.cases(200));
    let ratio =
        |numerator: i64, denominator: i64| Rational::new(numerator.into(), denominator.into());
    for _ in 0..cases {
        let radius = ratio(random.pick([1, 1, 2, 7]), random.pick([1, 1, 3]));
        let mut roots: Vec<Gaussian> = Vec::new();
        for _ in 0..=random.bits() % 4 {
            // Squaring a Gaussian integer and dividing by its norm gives a point of the unit circle.
            let seed = Gaussian::new(
                ratio(random.pick([0, 1, 2, -3]), 1),
                ratio(random.pick([1, 2, -1]), 1),
            );
            let direction = &seed * &seed / seed.norm_sqr() * ratio(random.pick([1, -1]), 1);
            let (whole, hair) = (1 << 40, random.pick([1, -1]));
            let (numerator, denominator) =
                random.pick([(1, 1), (1, 1), (whole + hair, whole), (1, 2), (3, 1), (0, 1)]);
            let root = &direction * (&radius * ratio(numerator, denominator));
            match random.bits() % 4 {
                0 => roots.push(root.conj()),
                1 => roots.push(root.clone()),
                2 if numerator > 0 => {
                    roots.push(&direction * (&radius * ratio(denominator, numerator)))
                }
                _ => {}
            }
            roots.push(root);
        }
        let mut coefficients = vec![Gaussian::new(ratio(2, 3), ratio(random.pick([0, 1]), 1))];
        for root in &roots {
            coefficients.insert(0, Gaussian::zero());
            for k in 0..coefficients.len() - 1 {
                coefficients[k] = &coefficients[k] - root * &coefficients[k + 1];
            }
        }
        let count =
            |side| roots.iter().filter(|root| root.norm_sqr().cmp(&radius.pow(2)) == side).count();
        let [inside, on, outside] = [-1, 0, 1].map(|side: i32| count(side.cmp(&0)));
        let found = locate(&coefficients, &radius)?;
        ensure!(
            found == Location { inside, on, outside },
            Rejected,
            "the roots {roots:?} at radius {radius} give {found:?}"
        );
    }
    Ok(Evidence::tested(format!(
        "right for {cases} polynomials with repeated, mirrored and borderline roots"
    )))
}
