//! A right and a wrong optimizer under `cargo test --example own_optimizer`. Running the example
//! prints what the wrong one's failure says.

use unspiral::testing::check_optimizer;

const SPEC: &str = "complex-momentum:lr=0.1,beta=0.8+0.3i";

/// Complex momentum, as someone might write it.
#[derive(Clone)]
struct Spiral {
    buffer: Vec<(f32, f32)>,
}

impl Spiral {
    fn new(len: usize) -> Self {
        Self { buffer: vec![(0.0, 0.0); len] }
    }

    fn step(&mut self, params: &mut [f32], grads: &[f32]) {
        for ((x, g), (re, im)) in params.iter_mut().zip(grads).zip(&mut self.buffer) {
            (*re, *im) = (0.8 * *re - 0.3 * *im - g, 0.8 * *im + 0.3 * *re);
            *x += 0.1 * *re;
        }
    }

    /// Saves only the real part.
    fn reload_wrongly(self) -> Self {
        Self { buffer: self.buffer.into_iter().map(|(re, _)| (re, 0.0)).collect() }
    }
}

fn main() -> unspiral::Result<()> {
    if let Err(error) =
        check_optimizer(&SPEC.parse()?, Spiral::new, Spiral::step, Spiral::reload_wrongly)
    {
        println!("{error}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use unspiral::games::{DiracGan, LinearGame};
    use unspiral::testing::{assert_converges, assert_optimizer, assert_optimizer_reloads};
    use unspiral::{DMatrix, Order};

    fn closure(len: usize) -> impl FnMut(&mut [f32], &[f32]) {
        let mut optimizer = Spiral::new(len);
        move |params, grads| optimizer.step(params, grads)
    }

    #[test]
    fn it_is_complex_momentum() {
        assert_optimizer(SPEC, closure);
    }

    #[test]
    #[should_panic(expected = "Diagnosis: imaginary-reset")]
    fn a_checkpoint_that_loses_the_imaginary_part_is_caught() {
        assert_optimizer_reloads(SPEC, Spiral::new, Spiral::step, Spiral::reload_wrongly);
    }

    #[test]
    #[should_panic(expected = "on 1025 parameters")]
    fn a_fault_that_needs_a_long_tensor_is_caught() {
        assert_optimizer(SPEC, |len| closure(len.min(1024)));
    }

    #[test]
    fn it_converges_on_dirac_gan() {
        assert_converges(&DiracGan, &Order::Simultaneous, 3000, |_, len| closure(len));
    }

    #[test]
    #[should_panic(expected = "has not converged")]
    fn its_step_is_too_large_for_the_plain_bilinear_game() {
        let game = LinearGame::bilinear(&DMatrix::identity(1, 1)).unwrap();
        assert_converges(&game, &Order::Simultaneous, 3000, |_, len| closure(len));
    }
}
