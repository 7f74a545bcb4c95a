//! A rule of your own gets spectra, stability conditions and, with the `gpu` feature, a checked kernel.

use unspiral::dynamics::iteration_matrix;
use unspiral::games::DiracGan;
use unspiral::program::{Domain, Key, Method, Rule, State, Step, Values};
use unspiral::scalar::Scalar;
use unspiral::spectrum::eigenvalues;
use unspiral::{Order, Result, Spec};

/// Quasi-hyperbolic momentum: `m = beta m + (1 - beta) g` and `x -= lr ((1 - nu) g + nu m)`.
struct QuasiHyperbolic;

impl Rule<4, 1> for QuasiHyperbolic {
    const NAME: &str = "qhm";
    const KEYS: &[Key] = &[
        Key::required("lr", Domain::Step),
        Key::required("beta", Domain::MeanDecay),
        Key::optional("nu", Domain::Weight, 0.7),
    ];
    const COEFFICIENTS: [&str; 4] = ["momentum", "gradient_weight", "gradient_step", "buffer_step"];
    const STATE: [State; 1] = [State::signed("m")];

    fn coefficients<S: Scalar>(keys: Values<S>, _: &impl Step<S>) -> [S; 4] {
        let ([lr, beta, nu], one) =
            (["lr", "beta", "nu"].map(|key| keys.real(key)), S::constant(1.0));
        [beta, one - beta, lr * (one - nu), lr * nu]
    }

    fn update<S: Scalar>(coefficients: [S; 4], x: S, g: S, [m]: [S; 1]) -> (S, [S; 1]) {
        let [momentum, gradient_weight, gradient_step, buffer_step] = coefficients;
        let m = momentum * m + gradient_weight * g;
        (x - (gradient_step * g + buffer_step * m), [m])
    }
}

static RULES: [Method; 1] = [Method::of::<QuasiHyperbolic, _, _>()];

fn radius(order: &Order) -> Result<f64> {
    let spec = Spec::parse_among("qhm:lr=1,beta=-0.5", &RULES)?;
    Ok(eigenvalues(&iteration_matrix(&DiracGan, &[spec], order)?)?.radius())
}

/// Proves the printed kernel, and runs it if there is an adapter.
#[cfg(feature = "gpu")]
fn check_kernel() -> Result<Option<f64>> {
    use unspiral::conformance::{Verified, prove_kernel};
    use unspiral::gpu::{Choice, Gpu, Kernel};

    prove_kernel(&RULES[0].wgsl(), &RULES[0])?;
    let Some(gpu) = Gpu::open(Choice::Auto, None)? else { return Ok(None) };
    Ok(Some(Verified::new(Kernel::new(&gpu, &RULES[0])?, 0)?.coverage().worst_share))
}

fn main() -> Result<()> {
    println!("radius on Dirac-GAN under alternating play: {}", radius(&Order::ALTERNATING)?);
    #[cfg(feature = "gpu")]
    match check_kernel()? {
        Some(share) => {
            println!("the kernel passed, with its worst element at {share:.2} of its bound")
        }
        None => println!("the kernel is proved, but was not run, as there is no adapter"),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use unspiral::program::ExactRule;

    #[test]
    fn it_has_spectra_and_a_polynomial() {
        assert!(
            radius(&Order::ALTERNATING).unwrap() < 1.0
                && radius(&Order::Simultaneous).unwrap() > 1.0
        );
        let mut rule = ExactRule::new(&RULES[0]).unwrap();
        rule.free("nu").unwrap();
        let found = unspiral::spectrum::derive(&rule, &Order::Simultaneous).unwrap().polynomial;
        let expected = "(z - 1)*(z - beta) + lr*lambda*((1 - nu)*(z - beta) + nu*(1 - beta)*z)";
        assert_eq!(found, expected.parse().unwrap());
    }

    #[test]
    #[cfg(feature = "gpu")]
    fn its_kernel_is_proved_and_passes_where_an_adapter_is_required() {
        let share = check_kernel().unwrap();
        assert!(share.is_some() || std::env::var_os("UNSPIRAL_REQUIRE_ADAPTER").is_none());
    }
}
