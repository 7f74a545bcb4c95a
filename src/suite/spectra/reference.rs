//! Checks against `tests/data`, which shares no code with the crate. Each file states its own
//! tolerances.

use crate::dynamics::{Order, iteration_matrix};
use crate::error::{Error, Result, ensure};
use crate::games::LinearGame;
use crate::rules::{Optimizer, Spec};
use crate::scalar::largest;
use crate::spectrum::{self, Solver, eigenvalues, worst_share};
use crate::suite::check::{Evidence, Options};
use crate::suite::mutants::{STALE_ADAM, printed_roots};
use crate::suite::property::{mostly_rejected, rejection};
use crate::trace::{self, Trace};
use nalgebra::DMatrix;
use num_complex::Complex64;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::io::Cursor;

macro_rules! cases {
    ($file:literal) => {
        parse(include_str!(concat!("../../../tests/data/", $file))).map_err(|e| e.within($file))
    };
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<Vec<T>> {
    #[derive(Deserialize)]
    struct File<T> {
        cases: Vec<T>,
    }
    let file: File<T> =
        serde_json::from_str(text).map_err(|cause| Error::Input(cause.to_string()))?;
    ensure!(!file.cases.is_empty(), Input, "it holds no case");
    Ok(file.cases)
}

/// A number, the name of one that JSON cannot hold, or `[re, im]`. Anything else is NaN.
fn number(value: &Value) -> Complex64 {
    match value {
        Value::Array(parts) if parts.len() == 2 => {
            Complex64::new(number(&parts[0]).re, number(&parts[1]).re)
        }
        Value::String(name) => name.parse().unwrap_or(f64::NAN).into(),
        other => other.as_f64().unwrap_or(f64::NAN).into(),
    }
}

fn matrix(rows: &[Vec<Value>]) -> DMatrix<f64> {
    DMatrix::from_fn(rows.len(), rows.len(), |i, j| number(&rows[i][j]).re)
}

#[derive(Deserialize)]
struct Roots {
    kind: String,
    eta: f64,
    beta: f64,
    lambda: Complex64,
    mu_plus: Complex64,
    mu_minus: Complex64,
    tol_plus: f64,
    tol_minus: f64,
    tie: bool,
    ordered: bool,
}

type ClosedForm = fn(f64, f64, Complex64) -> [Complex64; 2];

impl Roots {
    /// The error of `closed_form` as a share of the tolerance, with or without the labels.
    fn share(&self, closed_form: ClosedForm, labelled: bool) -> f64 {
        let found = closed_form(self.eta, self.beta, self.lambda);
        let expected = [(self.mu_plus, self.tol_plus), (self.mu_minus, self.tol_minus)];
        match labelled {
            true => largest([0, 1].map(|i| worst_share(&found[i..=i], &expected[i..=i]))),
            false => worst_share(&found, &expected),
        }
    }

    fn require(&self, labelled: bool) -> Result<f64> {
        let (share, Self { kind, eta, beta, lambda, mu_plus, mu_minus, .. }) =
            (self.share(spectrum::momentum_roots, labelled), self);
        ensure!(
            share <= 1.0,
            Rejected,
            "{kind}: eta {eta}, beta {beta}, lambda {lambda} gives {:?}, not {mu_plus} and {mu_minus}",
            spectrum::momentum_roots(*eta, *beta, *lambda)
        );
        Ok(share)
    }
}

pub(super) fn momentum_roots(_: &Options) -> Result<Evidence> {
    let cases: Vec<Roots> = cases!("theorem3.json")?;
    let shares = cases.iter().map(|case| case.require(case.ordered)).collect::<Result<Vec<_>>>()?;
    let fails = cases.iter().filter(|case| case.share(printed_roots, case.ordered) > 1.0).count();
    ensure!(fails > 0, Rejected, "the formula as printed passes, so the cases are too easy");
    let (count, worst) = (cases.len(), largest(shares));
    Ok(Evidence::tested(format!(
        "{count} cases, worst {worst:.2} of its tolerance; the formula as printed fails {fails}"
    )))
}

/// Where the moduli tie, only the footnote tells the labels apart. Those inputs are exact in f64.
pub(super) fn branch_rule(_: &Options) -> Result<Evidence> {
    let mut cases: Vec<Roots> = cases!("theorem3.json")?;
    cases.retain(|case| case.tie);
    for case in &cases {
        case.require(true)?;
        // A zero's sign picks the branch of the usual complex root, and must not pick this one.
        let flip = |part: f64| if part == 0.0 { -part } else { part };
        let lambda = Complex64::new(flip(case.lambda.re), flip(case.lambda.im));
        Roots { kind: case.kind.clone(), lambda, ..*case }.require(true)?;
    }
    let swapped: ClosedForm = |eta, beta, lambda| {
        let [plus, minus] = spectrum::momentum_roots(eta, beta, lambda);
        [minus, plus]
    };
    mostly_rejected("the other branch", cases.iter().map(|case| case.share(swapped, true) > 1.0))?;
    Ok(Evidence::tested(format!(
        "the footnote's labels hold in {} cases of equal moduli",
        cases.len()
    )))
}

pub(super) fn cubic_roots(_: &Options) -> Result<Evidence> {
    #[derive(Deserialize)]
    struct Case {
        kind: String,
        alpha: Complex64,
        beta: Complex64,
        lambda: Complex64,
        roots: [Complex64; 3],
        tol: f64,
    }
    let cases: Vec<Case> = cases!("simcm_roots.json")?;
    let (mut worst, mut wrong) = (0.0, Vec::new());
    for Case { kind, alpha, beta, lambda, roots, tol } in &cases {
        let (found, expected) = (
            spectrum::complex_momentum_roots(*alpha, *beta, *lambda),
            roots.map(|root| (root, *tol)),
        );
        let share = worst_share(&found, &expected);
        ensure!(
            share <= 1.0,
            Rejected,
            "{kind}: alpha {alpha}, beta {beta}, lambda {lambda} gives {found:?}, not {roots:?}"
        );
        worst = share.max(worst);
        wrong.push(
            worst_share(&spectrum::complex_momentum_roots(alpha.conj(), *beta, *lambda), &expected)
                > 1.0,
        );
    }
    mostly_rejected("a conjugated step size", wrong)?;
    Ok(Evidence::tested(format!("{} cases, worst {worst:.2} of its tolerance", cases.len())))
}

pub(super) fn eigensolver_traps(_: &Options) -> Result<Evidence> {
    #[derive(Deserialize)]
    struct Case {
        name: String,
        matrix: Vec<Vec<Value>>,
        true_eigenvalues: Option<Vec<Complex64>>,
        abs_tolerance: Option<f64>,
    }
    let cases: Vec<Case> = cases!("eigen_traps.json")?;
    let (mut refused, mut by_faer) = (0, 0);
    for Case { name, matrix: rows, true_eigenvalues, abs_tolerance } in &cases {
        let found = eigenvalues(&matrix(rows));
        let Some((values, tolerance)) = true_eigenvalues.as_ref().zip(*abs_tolerance) else {
            ensure!(matches!(found, Err(Error::Input(_))), Rejected, "{name} was not refused");
            refused += 1;
            continue;
        };
        let found = found.map_err(|error| error.within(name))?;
        let expected: Vec<_> = values.iter().map(|&value| (value, tolerance)).collect();
        let share = worst_share(&found.values, &expected);
        ensure!(share <= 1.0, Rejected, "{name}: the error is {share:.1e} times the tolerance");
        by_faer += usize::from(found.solver == Solver::Faer);
    }
    let solved = cases.len() - refused;
    Ok(Evidence::tested(format!(
        "{solved} matrices solved, {by_faer} by faer; {refused} non-finite ones refused"
    )))
}

/// The optimizer that the reference files call `method`, with the keys of `player`.
fn spec(method: &str, hyper: &Value, player: Option<usize>) -> Result<Spec> {
    let (name, keys): (_, &[_]) = match method {
        "heavy_ball" => ("momentum", &[("lr", "eta"), ("beta", "beta")]),
        "simcm" | "complex_momentum" => ("complex-momentum", &[("lr", "alpha"), ("beta", "beta")]),
        "complex_adam" | "complex_adam_stale" => (
            "complex-adam",
            &[("lr", "alpha"), ("beta1", "beta1"), ("beta2", "beta2"), ("eps", "eps")],
        ),
        "extragradient" => ("sgd", &[("lr", "eta")]),
        other => (other, &[("lr", "eta")]),
    };
    let value =
        |key: &str| number(player.and_then(|player| hyper[key].get(player)).unwrap_or(&hyper[key]));
    Spec::new(name, &keys.iter().map(|&(ours, theirs)| (ours, value(theirs))).collect::<Vec<_>>())
}

pub(super) fn trajectories(_: &Options) -> Result<Evidence> {
    #[derive(Deserialize)]
    struct Case {
        method: String,
        hyper: Value,
        start: Vec<f64>,
        gradients: Vec<Vec<f64>>,
        iterates: Vec<Vec<f64>>,
    }
    let follow = |spec: &Spec, case: &Case| {
        let allowed = 1e-13 * largest(case.iterates.iter().flatten().map(|x| x.abs()).chain([1.0]));
        let (mut optimizer, mut params) =
            (Optimizer::new(spec, case.start.len()), case.start.clone());
        for (step, (grads, expected)) in (1..).zip(case.gradients.iter().zip(&case.iterates)) {
            optimizer.step(&mut params, grads)?;
            let near = params.iter().zip(expected).all(|(x, y)| (x - y).abs() <= allowed);
            ensure!(near, Rejected, "`{spec}` gives {params:?} at step {step}, not {expected:?}");
        }
        Ok(())
    };
    let cases: Vec<Case> = cases!("trajectories.json")?;
    let mut stale = 0;
    for case in &cases {
        let mut spec = spec(&case.method, &case.hyper, None)?;
        if case.method.ends_with("stale") {
            rejection("complex Adam on a trajectory with a stale buffer", follow(&spec, case))?;
            spec = Spec::parse_among(&spec.to_string(), &STALE_ADAM)?;
            stale += 1;
        }
        follow(&spec, case)?;
    }
    let right = cases.len() - stale;
    Ok(Evidence::tested(format!(
        "{right} trajectories match; {stale} stale ones match only that mutant"
    )))
}

pub(super) fn pytorch_adam(_: &Options) -> Result<Evidence> {
    let bytes = Cursor::new(include_bytes!("../../../tests/data/traces/torch_adam.npz"));
    let recorded = Trace::read("torch_adam.npz".as_ref(), bytes)?;
    let follow = |spec: &str| trace::check(&recorded, &spec.parse()?)?.require_pass();
    rejection("a step size 0.1% off", follow("adam:lr=0.001001"))?;
    let worst = follow("adam:lr=0.001")?.worst_share;
    Ok(Evidence::tested(format!("a recorded trace matches, worst {worst:.2} of its allowance")))
}

/// A game of the reference file, with what it is known to do.
#[derive(Deserialize)]
pub(super) struct GameCase {
    pub(super) name: String,
    jacobian: Vec<Vec<Value>>,
    pub(super) blocks: Vec<usize>,
    method: String,
    order: String,
    hyper: Value,
    pub(super) spectral_radius: f64,
    pub(super) verdict: String,
    pub(super) marginal_behaviour: Value,
}

impl GameCase {
    pub(super) fn all() -> Result<Vec<Self>> {
        cases!("games.json")
    }

    /// Its Jacobian, each player's optimizer, and the order.
    pub(super) fn play(&self) -> Result<(DMatrix<f64>, Vec<Spec>, Order)> {
        let Self { method, order, .. } = self;
        let specs = (0..self.blocks.len()).map(|player| spec(method, &self.hyper, Some(player)));
        let order = if method == "extragradient" { method } else { order }.parse()?;
        Ok((matrix(&self.jacobian), specs.collect::<Result<_>>()?, order))
    }
}

pub(super) fn games(_: &Options) -> Result<Evidence> {
    let (cases, mut wrong) = (GameCase::all()?, Vec::new());
    for case @ GameCase { name, blocks, spectral_radius, .. } in &cases {
        let (jacobian, specs, order) = case.play()?;
        let game = LinearGame::new(jacobian, blocks)?;
        let radius =
            |order: &Order| Ok(eigenvalues(&iteration_matrix(&game, &specs, order)?)?.radius());
        let defective =
            ["critical_step", "triple_root", "fourfold_root"].iter().any(|end| name.ends_with(end));
        let near =
            |found: f64| (found - spectral_radius).abs() <= if defective { 1e-3 } else { 1e-9 };
        let found: f64 = radius(&order)?;
        ensure!(near(found), Rejected, "{name}: the radius is {found}, not {spectral_radius}");
        let other =
            if order == Order::Simultaneous { Order::ALTERNATING } else { Order::Simultaneous };
        wrong.push(!near(radius(&other)?));
    }
    let fails = mostly_rejected("another order of play", wrong)?;
    Ok(Evidence::tested(format!(
        "{} spectral radii match; another order of play fails {fails}",
        cases.len()
    )))
}
