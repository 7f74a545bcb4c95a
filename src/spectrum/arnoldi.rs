//! The eigenvalues of largest modulus of a real matrix that is known only by its products.
//!
//! Products are the whole cost, so the iteration never restarts: it keeps every vector, and stops
//! as soon as the wanted values have settled.

use super::{eigenvalues, eigenvectors};
use crate::error::{Error, Result, ensure};
use crate::random::Sequence;
use nalgebra::{DMatrix, DVector};
use num_complex::Complex64;
use serde::Serialize;

/// The most eigenvalues that can be asked for.
const MOST: usize = 200;
/// The most values in the basis: 8 GiB.
const MOST_VALUES: usize = 1 << 30;

/// One eigenvalue that the iteration found.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// The eigenvalue.
    pub value: Complex64,
    /// `|J v - value v|` for its unit vector v, from new products. The value is an eigenvalue of a
    /// matrix that is this near to J in the 2-norm, up to the rounding of a product.
    pub residual: f64,
    /// The share of `|v|²` in each block of coordinates.
    pub shares: Vec<f64>,
}

/// A search for leading eigenvalues by Arnoldi iteration.
///
/// ```
/// use unspiral::spectrum::Arnoldi;
///
/// let diagonal = |v: &[f64]| Ok(v.iter().zip(1..).map(|(x, i)| x / f64::from(i)).collect());
/// let found = Arnoldi::new(&[1000], 2)?.run(f64::EPSILON, 0, diagonal)?;
/// assert!((found[1].value.re - 0.5).abs() <= found[1].residual + f64::EPSILON * 1000.0);
/// assert!(Arnoldi::new(&[1000], 0).is_err());
/// # Ok::<(), unspiral::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Arnoldi {
    blocks: Vec<usize>,
    size: usize,
    count: usize,
    /// The most vectors in the basis.
    width: usize,
}

/// An eigenvalue of the projected matrix, which stands for its conjugate too.
struct Ritz {
    value: Complex64,
    vector: DVector<Complex64>,
    /// Its residual, if no product was rounded.
    residual: f64,
}

impl Arnoldi {
    /// For `count` eigenvalues, or all if there are fewer, of a matrix whose coordinates come in
    /// `blocks` of these sizes.
    ///
    /// # Errors
    /// [`Error::Input`] unless `count` is from 1 to 200, and a basis for it fits in 8 GiB.
    pub fn new(blocks: &[usize], count: usize) -> Result<Self> {
        let size: usize = blocks.iter().sum();
        ensure!(size > 0, Input, "the matrix is empty; give it a coordinate");
        ensure!((1..=MOST).contains(&count), Input, "got {count} eigenvalues; ask for 1 to {MOST}");
        // Twice the count and some more is the least that separates them.
        let (room, count) = (MOST_VALUES / size, count.min(size));
        let most = room.saturating_sub(20) / 2;
        ensure!(
            count <= most,
            Input,
            "a basis of 8 GiB holds {most} eigenvalues of {size} parameters; ask for fewer, or use a smaller model"
        );
        Ok(Self {
            blocks: blocks.to_vec(),
            size,
            count,
            width: size.min(room).min(200 + 4 * count),
        })
    }

    /// The number of eigenvalues that it looks for.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The eigenvalues by falling modulus, from `product`, whose arithmetic has the epsilon
    /// `rounding`. `seed` sets the first vector.
    ///
    /// A conjugate pair is never split, so there can be one more than was asked for. There are
    /// fewer if the basis fills first: the list ends before the first value whose residual is over
    /// the root of `rounding`, as a share of the matrix's norm. A repeated eigenvalue may come once.
    ///
    /// # Errors
    /// Those of `product`. [`Error::Undecided`] if one is not finite, or no value converges.
    pub fn run(
        &self,
        rounding: f64,
        seed: u64,
        mut product: impl FnMut(&[f64]) -> Result<Vec<f64>>,
    ) -> Result<Vec<Estimate>> {
        let mut times = |vector: &DVector<f64>| {
            let image = product(vector.as_slice())?;
            let is_sound = image.len() == self.size && image.iter().all(|x| x.is_finite());
            ensure!(
                is_sound,
                Undecided,
                "a product with the matrix is not finite, or not its size"
            );
            Ok(DVector::from_vec(image))
        };
        let (mut random, mut basis) = (Sequence::new(seed, 0), Vec::<DVector<f64>>::new());
        let mut projected = DMatrix::zeros(self.width + 1, self.width);
        // `norm` is a lower bound on the matrix's.
        let (mut next, mut norm, mut due) = (None, 0.0_f64, 2 * self.count + 4);
        let wanted = loop {
            let vector = next.take().unwrap_or_else(|| {
                let mut fresh = DVector::from_fn(self.size, |_, _| random.uniform(-1.0, 1.0));
                orthogonalise(&mut fresh, &basis);
                fresh.normalize()
            });
            let mut image = times(&vector)?;
            basis.push(vector);
            let (len, length) = (basis.len(), image.norm());
            let column = orthogonalise(&mut image, &basis);
            projected.view_mut((0, len - 1), (len, 1)).copy_from(&column);
            // What is left can be rounding alone. The basis is then invariant, and starts anew.
            let rest = image.norm();
            if rest > rounding * length {
                (projected[(len, len - 1)], next) = (rest, Some(image / rest));
            }
            norm = norm.max(length);
            if len == due.min(self.width) {
                let wanted = self.wanted(&projected.view((0, 0), (len + 1, len)).into())?;
                norm = norm.max(wanted[0].value.norm());
                // A product is a long sum of rounded terms, so a quarter of the digits is let go.
                let is_settled = |ritz: &Ritz| ritz.residual <= rounding.powf(0.75) * norm;
                if len == self.width || wanted.iter().all(is_settled) {
                    break wanted;
                }
                due += 2.max(len / 12);
            }
        };

        let mut found = Vec::new();
        for ritz in &wanted {
            let estimate = self.measure(ritz, &basis, &mut times)?;
            if estimate.residual > rounding.sqrt() * norm {
                break;
            }
            let conjugate = Estimate { value: estimate.value.conj(), ..estimate.clone() };
            found.push(estimate);
            found.extend((ritz.value.im != 0.0).then_some(conjugate));
        }
        let products = basis.len();
        ensure!(
            !found.is_empty(),
            Undecided,
            "no eigenvalue converged in {products} products; ask for more of them, which widens the search"
        );
        Ok(found)
    }

    /// The leading eigenvalues of `projected` without its last row.
    fn wanted(&self, projected: &DMatrix<f64>) -> Result<Vec<Ritz>> {
        let square = DMatrix::from(projected.rows(0, projected.ncols()));
        // The real solver pairs its values exactly, and the complex one has the sound vectors.
        let mut values = eigenvalues(&square)?.values;
        let failure = || Error::Undecided("no eigenvectors were found; try another seed".into());
        let (near, vectors) = eigenvectors(&square, true).ok_or_else(failure)?;
        values.retain(|value| value.im >= 0.0);
        values.sort_by(|a, b| b.norm().total_cmp(&a.norm()));

        let (projected, mut wanted, mut count) = (projected.map(Complex64::from), Vec::new(), 0);
        for value in values {
            if count >= self.count {
                break;
            }
            count += 1 + usize::from(value.im != 0.0);
            let distance = |&i: &usize| (near[i] - value).norm();
            let nearest = (0..near.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
            let mut vector = vectors.column(nearest.ok_or_else(failure)?).into_owned();
            vector /= vector[vector.icamax()];
            if value.im == 0.0 {
                vector.apply(|entry| entry.im = 0.0);
            }
            vector.normalize_mut();
            let residual = (&projected * &vector - vector.push(Complex64::ZERO) * value).norm();
            wanted.push(Ritz { value, vector, residual });
        }
        Ok(wanted)
    }

    /// Takes the residual from new products, and trusts nothing that the iteration kept.
    fn measure(
        &self,
        &Ritz { value, ref vector, .. }: &Ritz,
        basis: &[DVector<f64>],
        times: &mut impl FnMut(&DVector<f64>) -> Result<DVector<f64>>,
    ) -> Result<Estimate> {
        let [re, im] = [vector.map(|z| z.re), vector.map(|z| z.im)].map(|weights| {
            let mut sum = DVector::zeros(self.size);
            basis.iter().zip(&weights).for_each(|(own, &weight)| sum.axpy(weight, own, 1.0));
            sum
        });
        let mut square = (times(&re)? - &re * value.re + &im * value.im).norm_squared();
        if value.im != 0.0 {
            square += (times(&im)? - &im * value.re - &re * value.im).norm_squared();
        }
        let mut squares = re.iter().zip(&im).map(|(re, im)| re * re + im * im);
        let parts = self.blocks.iter().map(|&len| squares.by_ref().take(len).sum());
        let parts: Vec<f64> = parts.collect();
        let total: f64 = parts.iter().sum();
        let residual = (square / total).sqrt();
        ensure!(residual.is_finite(), Undecided, "an eigenvector is not finite; try another seed");
        Ok(Estimate { value, residual, shares: parts.iter().map(|part| part / total).collect() })
    }
}

/// Takes the parts along `basis` out of `vector`, and returns them. A second pass removes what
/// rounding left of the first.
fn orthogonalise(vector: &mut DVector<f64>, basis: &[DVector<f64>]) -> DVector<f64> {
    let mut parts = DVector::zeros(basis.len());
    for (i, own) in basis.iter().enumerate().chain(basis.iter().enumerate()) {
        let part = own.dot(vector);
        vector.axpy(-part, own, 1.0);
        parts[i] += part;
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leading(matrix: &DMatrix<f64>, count: usize) -> Result<Vec<Estimate>> {
        let product = |v: &[f64]| Ok((matrix * DVector::from_column_slice(v)).data.into());
        Arnoldi::new(&[2, matrix.nrows() - 2], count)?.run(f64::EPSILON, 0, product)
    }

    /// Blocks with the eigenvalues `0.9^k (0.6 ± 0.8i)`.
    fn rotations(size: usize) -> DMatrix<f64> {
        let entry = |i: usize, j: usize| [[0.6, 0.8], [-0.8, 0.6]][i % 2][j % 2];
        let scale = |i: usize, j: usize| f64::from(i / 2 == j / 2) * 0.9_f64.powi(i as i32 / 2);
        DMatrix::from_fn(size, size, |i, j| entry(i, j) * scale(i, j))
    }

    #[test]
    fn a_pair_is_not_split_and_its_vector_is_placed() {
        for scale in [1e-30, 1.0, 1e30] {
            let found = leading(&(rotations(400) * scale), 5).unwrap();
            assert_eq!(found.len(), 6);
            for (i, Estimate { value, residual, shares }) in found.into_iter().enumerate() {
                let exact = Complex64::new(0.6, [0.8, -0.8][i % 2]) * 0.9_f64.powi(i as i32 / 2);
                // The matrix is normal, so a residual bounds the error, up to a sum's rounding.
                assert!((value - exact * scale).norm() <= residual + 400.0 * f64::EPSILON * scale);
                assert_eq!(shares[0].round(), f64::from(i < 2));
            }
        }
    }

    #[test]
    fn a_small_or_a_zero_matrix_gives_all_that_it_has() {
        assert_eq!(leading(&rotations(4), 20).unwrap().len(), 4);
        let zeros = leading(&DMatrix::zeros(50, 50), 3).unwrap();
        assert_eq!(Vec::from_iter(zeros.iter().map(|found| found.value.norm())), [0.0; 3]);
    }

    #[test]
    fn what_has_not_converged_or_is_not_linear_is_not_returned() {
        // Every eigenvalue of a cyclic shift has modulus 1, and none shows before the last step.
        let shift = |v: &[f64]| Ok([&v[1..], &v[..1]].concat());
        let bent = |v: &[f64]| Ok(v.iter().zip(1..).map(|(x, i)| x.abs() / f64::from(i)).collect());
        let search = Arnoldi { width: 40, ..Arnoldi::new(&[1000], 1).unwrap() };
        assert!(matches!(search.run(f64::EPSILON, 0, shift), Err(Error::Undecided(_))));
        assert!(matches!(search.run(f64::EPSILON, 0, bent), Err(Error::Undecided(_))));
        assert!(search.run(f64::EPSILON, 0, |_| Ok(vec![f64::NAN; 1000])).is_err());
        assert!(Arnoldi::new(&[1 << 26], 1).is_err());
    }
}
