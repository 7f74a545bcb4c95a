use super::Game;
use nalgebra::DMatrix;

/// Dirac-GAN: `min_x max_y -softplus(-x y)`. The generator puts all its mass at `x`, the data sit
/// at zero, and the discriminator has the slope `y`. The Jacobian's eigenvalues are `±i/2`.
#[derive(Clone, Copy, Debug)]
pub struct DiracGan;

impl Game for DiracGan {
    fn players(&self) -> &[usize] {
        &[1, 1]
    }

    fn gradient(&self, point: &[f64], gradient: &mut [f64]) {
        let (x, y) = (point[0], point[1]);
        let slope = 1.0 / (1.0 + (x * y).exp());
        gradient.copy_from_slice(&[slope * y, -slope * x]);
    }

    /// The gradient also vanishes far from the equilibrium, so the distance itself is used.
    fn residual(&self, point: &[f64]) -> f64 {
        point[0].hypot(point[1])
    }

    fn jacobian(&self) -> Option<DMatrix<f64>> {
        Some(DMatrix::from_row_slice(2, 2, &[0.0, 0.5, -0.5, 0.0]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gradient(point: [f64; 2]) -> [f64; 2] {
        let mut gradient = [0.0; 2];
        DiracGan.gradient(&point, &mut gradient);
        gradient
    }

    #[test]
    fn the_gradient_is_that_of_the_value() {
        let value = |x: f64, y: f64| -(-x * y).exp().ln_1p();
        // Third derivatives are under 6 here, so a central difference is within h^2 + eps / h.
        let (x, y, h) = (0.7, -1.3, 1e-5);
        let along_x = (value(x + h, y) - value(x - h, y)) / (2.0 * h);
        let along_y = (value(x, y + h) - value(x, y - h)) / (2.0 * h);
        let ([first, second], allowed) = (gradient([x, y]), h * h + 4.0 * f64::EPSILON / h);
        assert!((first - along_x).abs() <= allowed && (second + along_y).abs() <= allowed);
    }

    #[test]
    fn the_jacobian_is_the_gradient_along_each_axis() {
        let columns = [gradient([1.0, 0.0]), gradient([0.0, 1.0])].concat();
        assert_eq!(DiracGan.jacobian(), Some(DMatrix::from_vec(2, 2, columns)));
    }
}
