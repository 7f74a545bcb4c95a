//! A linear rule's characteristic polynomial and stability conditions, derived from its code.

use crate::algebra::{Factored, Polynomial, jury, schur_cohn};
use crate::dynamics::{ExactPlay, Order};
use crate::error::{Result, ensure};
use crate::program::ExactRule;

/// The most terms of a polynomial whose conditions are derived, which takes up to a second.
const MOST_TERMS: usize = 64;

/// Which games a list of conditions speaks of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    /// A real eigenvalue `lambda`.
    Real,
    /// An eigenvalue `i sigma`.
    Imaginary,
    /// An eigenvalue `i sigma`, where a step size that may be complex is real.
    ImaginaryRealStep,
    /// An eigenvalue `p + i q`.
    Complex,
    /// The bilinear game with the singular value `sigma`.
    Bilinear,
}

impl Setting {
    /// `polynomial` in this setting.
    pub fn apply(self, polynomial: &Polynomial) -> Polynomial {
        let [i, sigma, p, q, a, b] = ["i", "sigma", "p", "q", "a", "b"].map(Polynomial::symbol);
        match self {
            Self::Real | Self::Bilinear => polynomial.clone(),
            Self::Imaginary => polynomial.substitute("lambda", &(i * sigma)),
            Self::ImaginaryRealStep => Self::Imaginary.apply(polynomial).substitute("c", &(a * b)),
            Self::Complex => polynomial.substitute("lambda", &(p + i * q)),
        }
    }
}

/// A short name for a combination of complex keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abbreviation {
    /// The symbol.
    pub symbol: &'static str,
    /// Its meaning, as text and as LaTeX.
    pub meaning: [&'static str; 2],
}

const ABBREVIATIONS: [Abbreviation; 4] = [
    Abbreviation { symbol: "a", meaning: ["Re(lr)", r"\operatorname{Re} \eta"] },
    Abbreviation { symbol: "b", meaning: ["Re(beta)", r"\operatorname{Re} \beta"] },
    Abbreviation {
        symbol: "c",
        meaning: ["Re(lr conj(beta))", r"\operatorname{Re}(\eta \bar\beta)"],
    },
    Abbreviation { symbol: "m", meaning: ["|beta|^2", r"|\beta|^2"] },
];

/// What decides whether a rule converges near an equilibrium.
#[derive(Clone, Debug)]
pub struct Derivation {
    /// The characteristic polynomial in `z`: of one eigenvalue `lambda` of the game's Jacobian, or
    /// for alternating play, of the bilinear game with the singular value `sigma`.
    pub polynomial: Polynomial,
    /// The short names that it uses.
    pub abbreviations: Vec<Abbreviation>,
    /// For each setting, expressions that are all positive exactly when every root lies strictly
    /// inside the unit circle; `None` where they are too large to expand.
    pub conditions: Vec<(Setting, Option<Vec<Factored>>)>,
}

/// Derives the polynomial and the conditions for `rule`, played by everyone in `order`.
///
/// Alternating play is not a function of the Jacobian's eigenvalues, so it is derived for a bilinear
/// game.
///
/// # Errors
/// [`Error::Input`](crate::Error::Input) if the rule is not linear or the order does not fit two players.
/// [`Error::Undecided`](crate::Error::Undecided) if a coefficient is not a polynomial in the keys.
///
/// ```
/// use unspiral::{Order, program::ExactRule, rules::method, spectrum::derive};
///
/// let found = derive(&ExactRule::new(method("momentum")?)?, &Order::Simultaneous)?;
/// assert_eq!(found.polynomial, "z^2 - (1 + beta - lr*lambda)*z + beta".parse()?);
/// assert!(derive(&ExactRule::new(method("adam")?)?, &Order::Simultaneous).is_err());
/// # Ok::<(), unspiral::Error>(())
/// ```
pub fn derive(rule: &ExactRule, order: &Order) -> Result<Derivation> {
    let symbol = Polynomial::symbol;
    let (play, settings) = match order {
        Order::Alternating(steps) => {
            let is_short = steps.iter().map(|&count| u64::from(count)).sum::<u64>() <= 6;
            ensure!(
                is_short,
                Input,
                "`{order}` is too long to expand; give at most 6 steps in all"
            );
            (ExactPlay::bilinear(symbol("sigma"), [rule; 2], order)?, &[Setting::Bilinear][..])
        }
        _ => {
            let settings =
                &[Setting::Real, Setting::ImaginaryRealStep, Setting::Imaginary, Setting::Complex]
                    [..];
            (ExactPlay::mode(symbol("lambda"), rule, order)?, settings)
        }
    };
    let polynomial = abbreviate(&play.polynomial()?)?;
    let applies = |setting: &&Setting| {
        **setting != Setting::ImaginaryRealStep || polynomial.symbols().contains("c")
    };
    let conditions = settings.iter().filter(applies).map(|&setting| {
        let conditions = match setting {
            _ if polynomial.terms() > MOST_TERMS => None,
            Setting::Real | Setting::Bilinear => Some(jury(&polynomial)),
            _ => schur_cohn(&setting.apply(&polynomial)).ok(),
        };
        let is_needed =
            |condition: &&Polynomial| condition.constant().is_none_or(|c| c <= num_traits::zero());
        (setting, conditions.map(|all| all.iter().filter(is_needed).map(Factored::new).collect()))
    });
    let (conditions, used) = (conditions.collect(), polynomial.symbols());
    let abbreviations =
        ABBREVIATIONS.into_iter().filter(|short| used.contains(short.symbol)).collect();
    Ok(Derivation { abbreviations, conditions, polynomial })
}

/// Conjugating every key changes no real step, so imaginary parts come in pairs.
fn abbreviate(polynomial: &Polynomial) -> Result<Polynomial> {
    Ok(polynomial
        .rewrite(["lr.im", "beta.im"], &"c - lr.re*beta.re".parse()?)
        .rewrite(["beta.im", "beta.im"], &"m - beta.re^2".parse()?)
        .substitute("lr.re", &Polynomial::symbol("a"))
        .substitute("beta.re", &Polynomial::symbol("b")))
}
