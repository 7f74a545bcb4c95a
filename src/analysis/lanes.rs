//! The radius of many polynomials at once, one in each lane of the processor's vectors.
//!
//! Polynomials are in `w = z - 1`, since slow modes crowd about `z = 1` and keep their digits that
//! way. Weierstrass's iteration finds all roots together. It starts from the last call's roots, which
//! on a fine grid leaves two or three steps, and its corrections tell how far off the answer can be.

use super::circuit::Circuit;
use crate::program::Node;
use multiversion::multiversion;
use num_complex::Complex64;

pub(super) const LANES: usize = 32;
pub(super) type Lane = [f64; LANES];

/// A coefficient is off by about this share of the sum of its terms' sizes. It is an estimate for
/// roundings of unrelated signs, and no bound.
const NOISE: f64 = 2.0 * f64::EPSILON;
/// A cold start takes about 20 steps, and a multiple root gains a bit or less with each further one.
const MOST_STEPS: usize = 120;

/// A radius in each lane, and how far above it the truth may be. Both are infinite on overflow.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    pub(super) radius: Lane,
    pub(super) error: Lane,
}

/// The real and imaginary parts of each root in `w`. It starts empty.
pub(super) type Roots = Vec<[Lane; 2]>;

#[inline(always)]
pub(super) fn each(value: impl Fn(usize) -> f64) -> Lane {
    let mut lane = [0.0; LANES];
    for (i, place) in lane.iter_mut().enumerate() {
        *place = value(i);
    }
    lane
}

/// Unlike `f64::max`, this is one instruction. It gives `b` if either is NaN.
#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// Room for a circuit's values, each with the sum of the sizes of its terms.
#[derive(Clone, Debug, Default)]
pub(super) struct Scratch(Vec<Line>);

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Line {
    value: Lane,
    size: Lane,
}

/// The radius, to `tolerance`, of the monic polynomial whose other coefficients `circuit` gives:
/// real and imaginary parts, from the highest down. A lane stops early once it is below `floor`.
pub(super) fn radius(
    circuit: &Circuit,
    inputs: &[Lane],
    (scratch, roots): (&mut Scratch, &mut Roots),
    floor: &Lane,
    tolerance: f64,
) -> Reading {
    scratch.0.resize(circuit.nodes.len(), Line { value: [0.0; LANES], size: [0.0; LANES] });
    run(&circuit.nodes, inputs, &mut scratch.0);
    let (coefficients, degree) = (circuit.outputs.as_chunks().0, circuit.outputs.len() / 2);
    if roots.len() == degree
        && let (reading, true) = iterate(&scratch.0, coefficients, roots, floor, tolerance)
    {
        return reading;
    }
    // The largest k-th root of a k-th coefficient is within a factor of the degree of the largest root.
    let spread = each(|i| {
        let size = |k: usize| {
            coefficients[k].iter().map(|&part| scratch.0[part].value[i].abs()).sum::<f64>()
        };
        (0..degree).map(|k| size(k).powf(1.0 / (k + 1) as f64)).fold(1e-100, f64::max)
    });
    let start = |k: usize| {
        let unit = Complex64::cis(0.4 + std::f64::consts::TAU * k as f64 / degree as f64) * 0.5;
        [each(|i| unit.re * spread[i]), each(|i| unit.im * spread[i])]
    };
    *roots = (0..degree).map(start).collect();
    iterate(&scratch.0, coefficients, roots, floor, tolerance).0
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn run(nodes: &[Node], inputs: &[Lane], lines: &mut [Line]) {
    for (position, &node) in nodes.iter().enumerate() {
        let (at, rest) = lines.split_at_mut(position);
        macro_rules! set {
            ($i:ident => $value:expr, $size:expr) => {
                rest[0] = Line { value: each(|$i| $value), size: each(|$i| $size) }
            };
        }
        match node {
            Node::Input(a) => set!(i => inputs[a][i], inputs[a][i].abs()),
            Node::Constant(value) => set!(_i => value, value.abs()),
            Node::Add(a, b) => {
                let (a, b) = (&at[a], &at[b]);
                set!(i => a.value[i] + b.value[i], a.size[i] + b.size[i]);
            }
            Node::Mul(a, b) => {
                let (a, b) = (&at[a], &at[b]);
                set!(i => a.value[i] * b.value[i], a.size[i] * b.size[i]);
            }
            Node::Neg(a) => set!(i => -at[a].value[i], at[a].size[i]),
            Node::Div(a, b) => {
                let (a, b) = (&at[a], &at[b]);
                set!(i => a.value[i] / b.value[i], a.size[i] * b.size[i] / (b.value[i] * b.value[i]));
            }
            Node::Sqrt(a) => set!(i => at[a].value[i].sqrt(), at[a].size[i].sqrt()),
            Node::Max(a, b) => {
                let (a, b) = (&at[a], &at[b]);
                set!(i => larger(a.value[i], b.value[i]), larger(a.size[i], b.size[i]));
            }
            // A tape records none of these.
            Node::Sub(..) | Node::Coefficient(_) | Node::First | Node::Correction(_) => {
                set!(_i => f64::NAN, f64::NAN);
            }
        }
    }
}

/// Moves `roots` until the radius is settled in every lane, and says whether it is.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn iterate(
    lines: &[Line],
    coefficients: &[[usize; 2]],
    roots: &mut [[Lane; 2]],
    floor: &Lane,
    tolerance: f64,
) -> (Reading, bool) {
    let n = roots.len();
    // Real roots of a real polynomial would never leave the axis, so each is turned a little.
    for (k, [x, y]) in roots.iter_mut().enumerate() {
        let turn = 1e-6 * (k + 1) as f64;
        (*x, *y) = (each(|i| x[i] - turn * y[i]), each(|i| y[i] + turn * x[i]));
    }
    for step in 1.. {
        let (mut top, mut upper, mut moving, mut total) =
            ([0.0; LANES], [0.0; LANES], [0.0; LANES], [0.0; LANES]);
        for k in 0..n {
            let [x, y] = roots[k];
            let length = each(|i| x[i].abs() + y[i].abs());
            // The polynomial's value, and the size of its terms.
            let (mut re, mut im, mut size) = ([1.0; LANES], [0.0; LANES], [1.0; LANES]);
            for &[a, b] in coefficients {
                let (a, b) = (&lines[a], &lines[b]);
                (re, im) = (
                    each(|i| re[i] * x[i] - im[i] * y[i] + a.value[i]),
                    each(|i| re[i] * y[i] + im[i] * x[i] + b.value[i]),
                );
                size = each(|i| size[i] * length[i] + a.size[i] + b.size[i]);
            }
            // The product of the distances to the other roots.
            let (mut p, mut q) = ([1.0; LANES], [0.0; LANES]);
            for (_, [u, v]) in roots.iter().enumerate().filter(|(other, _)| *other != k) {
                (p, q) = (
                    each(|i| p[i] * (x[i] - u[i]) - q[i] * (y[i] - v[i])),
                    each(|i| p[i] * (y[i] - v[i]) + q[i] * (x[i] - u[i])),
                );
            }
            let inverse = each(|i| 1.0 / (p[i] * p[i] + q[i] * q[i]));
            let dx = each(|i| (re[i] * p[i] + im[i] * q[i]) * inverse[i]);
            let dy = each(|i| (im[i] * p[i] - re[i] * q[i]) * inverse[i]);
            let (x, y) = (each(|i| x[i] - dx[i]), each(|i| y[i] - dy[i]));
            roots[k] = [x, y];

            let modulus = each(|i| ((1.0 + x[i]) * (1.0 + x[i]) + y[i] * y[i]).sqrt());
            let reach = each(|i| n as f64 * (dx[i].abs() + dy[i].abs()));
            let blur =
                each(|i| n as f64 * NOISE * size[i] * (p[i].abs() + q[i].abs()) * inverse[i]);
            top = each(|i| larger(top[i], modulus[i]));
            upper = each(|i| larger(upper[i], modulus[i] + reach[i] + blur[i]));
            // A correction that is all noise will not shrink.
            moving = each(|i| {
                larger(moving[i], if reach[i] > blur[i] { modulus[i] + reach[i] } else { 0.0 })
            });
            total = each(|i| total[i] + modulus[i] + reach[i]);
        }
        let (mut is_settled, mut is_finite) = (true, true);
        for i in 0..LANES {
            is_finite &= total[i] < f64::INFINITY;
            is_settled &= (moving[i] <= larger(top[i] + tolerance, floor[i])) | total[i].is_nan();
        }
        if is_settled || step == MOST_STEPS {
            let or_infinite =
                |i: usize, value: f64| if total[i] < f64::INFINITY { value } else { f64::INFINITY };
            let radius = each(|i| or_infinite(i, top[i]));
            let error = each(|i| or_infinite(i, upper[i] - top[i] + NOISE * top[i]));
            return (Reading { radius, error }, is_settled && is_finite);
        }
    }
    unreachable!("the loop returns at its last step")
}
