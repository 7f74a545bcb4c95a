//! The Frechet distance between two Gaussians, each fitted to a set of features.
//!
//! It is `|m1 - m2|² + tr(C1 + C2 - 2 (C1 C2)^½)`. With `C = RᵀR`, the last trace is the sum of the
//! singular values of `R1 R2ᵀ`. So no covariance is formed and no root is taken, and fewer rows
//! than features cost no accuracy.

use crate::error::{Error, Result, ensure};
use faer::{Mat, MatRef};

/// The mean and the covariance of rows of features, in f64. Its memory does not grow with them.
///
/// ```
/// use unspiral::gan::scores::Moments;
///
/// let [mut first, mut second] = [Moments::new(1), Moments::new(1)];
/// first.add(&[-1.0, 0.0, 1.0]);
/// second.add(&[0.0, 3.0, 6.0]);
/// // The means differ by 3, and the deviations by 2.
/// assert!((first.distance(&second)? - 13.0).abs() < 1e-12);
/// # Ok::<(), unspiral::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Moments {
    /// The `R` of the rows' QR decomposition, with a 1 put in front of each. Its first row is a
    /// multiple of 1 and the mean, and the rest is the `R` of the centred rows.
    triangle: Mat<f64>,
    count: usize,
}

impl Moments {
    /// No rows yet, of this many `features` each.
    pub fn new(features: usize) -> Self {
        Self { triangle: Mat::zeros(0, 1 + features), count: 0 }
    }

    /// Adds the whole rows in `values`. A call costs as much as a row for each feature does.
    pub fn add(&mut self, values: &[f32]) {
        let (held, features) = (self.triangle.nrows(), self.triangle.ncols() - 1);
        let rows = values.len().checked_div(features).unwrap_or(0);
        let entry = |row: usize, column: usize| match row.checked_sub(held) {
            None => self.triangle[(row, column)],
            Some(_) if column == 0 => 1.0,
            Some(row) => values[row * features + column - 1].into(),
        };
        if rows > 0 {
            self.triangle = Mat::from_fn(held + rows, 1 + features, entry).qr().thin_R().to_owned();
            self.count += rows;
        }
    }

    /// The Frechet distance to `other`, which by custom is the square of a length. Covariances
    /// divide by one less than the number of rows.
    ///
    /// # Errors
    /// [`Error::Input`] unless each has two rows or more, of the same features, all finite.
    /// [`Error::Undecided`] if the singular values are not found.
    pub fn distance(&self, other: &Self) -> Result<f64> {
        let columns = self.triangle.ncols();
        ensure!(
            columns == other.triangle.ncols()
                && [self, other].iter().all(|own| own.count > 1 && own.triangle.is_all_finite()),
            Input,
            "a Frechet distance needs two sets of the same finite features; give two rows or more of each"
        );
        let means: f64 = (1..columns).map(|i| (self.mean(i) - other.mean(i)).powi(2)).sum();
        let [first, second] = [self, other].map(|own| own.count as f64 - 1.0);
        let traces =
            self.centred().squared_norm_l2() / first + other.centred().squared_norm_l2() / second;
        let values = (self.centred() * other.centred().transpose()).singular_values();
        let values = values.map_err(|_| {
            Error::Undecided("a Frechet distance did not converge; please report this".into())
        })?;
        let root = values.iter().sum::<f64>() / (first * second).sqrt();
        // Rounding can take equal sets just below zero.
        Ok(means + (traces - 2.0 * root).max(0.0))
    }

    fn mean(&self, column: usize) -> f64 {
        self.triangle[(0, column)] / self.triangle[(0, 0)]
    }

    fn centred(&self) -> MatRef<'_, f64> {
        self.triangle.get(1.., 1..)
    }
}
