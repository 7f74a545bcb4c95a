//! Real Jacobians built from known eigenvalues.

use crate::random::Sequence;
use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;
use proptest::prelude::*;

const LARGEST: usize = 32;

/// A kind of Jacobian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Family {
    General,
    Skew,
    Symmetric,
    RankDeficient,
    BadlyScaled,
    Jordan,
}

/// An eigenvalue, with its conjugate unless it is real, and the size of its Jordan block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mode {
    pub(super) eigenvalue: Complex64,
    pub(super) chain: usize,
}

impl Mode {
    fn width(self) -> usize {
        if self.eigenvalue.im == 0.0 { 1 } else { 2 }
    }
}

/// The Jacobian `D S L S^-1 D^-1`, where L is the real Jordan form of the modes, S has the given
/// condition number, and D is diagonal with powers of two from `2^-grading` to `2^grading`.
#[derive(Clone, Debug)]
pub(super) struct Recipe {
    modes: Vec<Mode>,
    pub(super) condition: f64,
    grading: i32,
    seed: u64,
}

pub(super) fn recipes(family: Family) -> impl Strategy<Value = Recipe> {
    let draw = (-1.0..3.0, 0.0..3.0, any::<bool>(), 1..=3_usize, 0..24);
    let draws = prop::collection::vec(draw, 1..=LARGEST);
    (draws, 1.0..16.0, any::<u64>()).prop_map(move |(draws, condition, seed)| {
        let mode =
            |(i, (re, im, is_real, chain, shrink)): (usize, (f64, f64, bool, usize, i32))| {
                let free = Complex64::new(re, if is_real { 0.0 } else { im });
                let (eigenvalue, chain) = match family {
                    Family::Skew => (Complex64::new(0.0, if i == 0 { im } else { free.im }), 1),
                    Family::Symmetric => (re.into(), 1),
                    Family::RankDeficient if i % 2 == 1 => (Complex64::ZERO, 1),
                    Family::BadlyScaled if i > 0 => (free / 2.0_f64.powi(shrink), 1),
                    Family::Jordan => (free, if i == 0 { chain.max(2) } else { chain }),
                    _ => (free, 1),
                };
                Mode { eigenvalue, chain }
            };
        let mut modes: Vec<_> = draws.into_iter().enumerate().map(mode).collect();
        if family == Family::RankDeficient {
            modes.insert(0, Mode { eigenvalue: Complex64::ZERO, chain: 1 });
        }
        let mut size = 0;
        modes.retain(|mode| {
            size += mode.width() * mode.chain;
            size <= LARGEST
        });
        let is_normal = matches!(family, Family::Skew | Family::Symmetric);
        let grading = if family == Family::BadlyScaled { 60 } else { 0 };
        Recipe { modes, condition: if is_normal { 1.0 } else { condition }, grading, seed }
    })
}

impl Recipe {
    /// One entry for each eigenvalue of the Jacobian, with conjugates and multiplicities.
    pub(super) fn spectrum(&self) -> Vec<Mode> {
        let copies = |&mode: &Mode| {
            let conjugate = Mode { eigenvalue: mode.eigenvalue.conj(), ..mode };
            [mode, conjugate][..mode.width()].repeat(mode.chain)
        };
        self.modes.iter().flat_map(copies).collect()
    }

    /// The Jacobian, and the exponents of D.
    pub(super) fn jacobian(&self) -> (DMatrix<f64>, Vec<i32>) {
        let n = self.spectrum().len();
        let (mut jordan, mut at) = (DMatrix::zeros(n, n), 0);
        for mode in &self.modes {
            let (width, Complex64 { re, im }) = (mode.width(), mode.eigenvalue);
            for i in 0..width * mode.chain {
                jordan[(at + i, at + i)] = re;
                if width == 2 {
                    jordan[(at + i, at + (i ^ 1))] = if i % 2 == 0 { im } else { -im };
                }
                if i >= width {
                    jordan[(at + i - width, at + i)] = 1.0;
                }
            }
            at += width * mode.chain;
        }
        let mut random = Sequence::new(self.seed, 0);
        let [outer, inner] = [(); 2].map(|()| orthogonal(n, &mut random));
        let stretch = DVector::from_fn(n, |_, _| random.log_uniform(1.0, self.condition));
        let mut core = &inner * jordan * inner.transpose();
        core = core.map_with_location(|i, j, entry| entry * stretch[i] / stretch[j]);
        let plain = &outer * core * outer.transpose();
        let grading = f64::from(self.grading);
        let grades: Vec<_> = (0..n).map(|_| random.uniform(-grading, grading) as i32).collect();
        (plain.map_with_location(|i, j, entry| entry * 2.0_f64.powi(grades[i] - grades[j])), grades)
    }
}

/// A random orthogonal matrix.
pub(super) fn orthogonal(n: usize, random: &mut Sequence) -> DMatrix<f64> {
    DMatrix::from_fn(n, n, |_, _| random.uniform(-1.0, 1.0)).qr().q()
}
