//! Proving that a kernel computes its rule over the reals, or finding where it does not.

use super::sample_spec;
use crate::algebra::{Fraction, Polynomial, Reals};
use crate::error::{Error, Result, ensure};
use crate::program::{Graph, Method, Node, When};
use crate::random::Sequence;
use crate::scalar::{Bounded, Scalar};
use crate::wgsl;

/// Points at which a counterexample is sought.
const ATTEMPTS: u64 = 2000;

/// Proves that `source` computes `method` for all real inputs and coefficients, leaves the gradient
/// alone, and lays out its parameter block as the host does. It needs no adapter, and says nothing
/// of rounding, which the checks on a device cover.
///
/// The two must have one normal form, and the kernel may take no root and use no divisor that the
/// rule does not. Literals are compared as f32 values.
///
/// # Errors
/// [`Error::Rejected`] with a counterexample, or for another layout. [`Error::Undecided`] for a
/// construct that the reader does not model, or forms that differ where no counterexample is found.
/// [`Error::Input`] if it is not valid WGSL.
///
/// ```
/// use unspiral::{Error, conformance::prove_kernel, rules::method};
///
/// let momentum = method("momentum")?;
/// prove_kernel(&momentum.wgsl(), momentum)?;
/// let ascent = momentum.wgsl().replace("= x - (", "= x + (");
/// assert!(matches!(prove_kernel(&ascent, momentum), Err(Error::Rejected(_))));
/// # Ok::<(), unspiral::Error>(())
/// ```
pub fn prove_kernel(source: &str, method: &'static Method) -> Result<()> {
    let module = wgsl::parse(source)?;
    let mut rule = method.graph();
    let gradient = rule.push(Node::Input(1));
    rule.outputs.insert(1, gradient);
    for node in &mut rule.nodes {
        if let Node::Constant(value) = node {
            *value = f64::from(*value as f32);
        }
    }
    let arithmetic = wgsl::read(&module, method).and_then(|kernel| {
        same_form(method, &rule, &kernel)
            .or_else(|doubt| seek_counterexample(method, &rule, &kernel).and(Err(doubt)))
    });
    match arithmetic {
        Err(error @ Error::Rejected(_)) => Err(error),
        other => wgsl::check_layout(&module, method).and(other),
    }
}

fn same_form(method: &Method, rule: &Graph, kernel: &Graph) -> Result<()> {
    let symbols = |prefix: &str, names: &[&str]| -> Vec<Fraction> {
        names.iter().map(|name| Polynomial::symbol(&format!("{prefix}{name}")).into()).collect()
    };
    let (coefficients, inputs) =
        (symbols("block.", method.coefficients), symbols("", &method.buffers()));
    let (reals, when) = (&mut Reals::default(), &When::default());
    let expected = rule.normal_form(reals, when, &coefficients, &inputs)?;
    let hazards = reals.hazards();
    let found = kernel.normal_form(reals, when, &coefficients, &inputs)?;
    for ((name, expected), found) in method.buffers().iter().zip(&expected).zip(&found) {
        ensure!(
            found.equals(expected)?,
            Undecided,
            "`{name}` has another normal form, but no counterexample was found"
        );
    }
    ensure!(
        reals.hazards() == hazards,
        Undecided,
        "the kernel takes a root or divides where the rule does not"
    );
    Ok(())
}

/// Tries coefficients that the host really sends. The two values must be further apart than both
/// their f32 error bounds, so that no rounding explains the difference.
fn seek_counterexample(method: &'static Method, rule: &Graph, kernel: &Graph) -> Result<()> {
    let names = method.buffers();
    for attempt in 0..ATTEMPTS {
        let mut random = Sequence::new(0, attempt);
        let (spec, step) = (sample_spec(method, &mut random)?, random.pick([1, 2, 3, 1000]));
        let coefficients: Vec<_> =
            spec.coefficients(step).into_iter().map(Bounded::constant).collect();
        // Round numbers come first, as they are the easiest to follow.
        let scale = if attempt < 50 { 1.0 } else { random.log_uniform(1e-12, 1e12) as f32 };
        let draw = |position: usize| {
            let value = scale * random.pick([0.0, 1.0, -2.0, 0.5, 3.0, -0.25]);
            if position > 1 && method.state[position - 2].is_square { value * value } else { value }
        };
        let held: Vec<f32> = (0..names.len()).map(draw).collect();
        let inputs: Vec<_> = held.iter().copied().map(Bounded::exact).collect();
        let [expected, found] = [rule, kernel].map(|graph| graph.evaluate(&coefficients, &inputs));
        for ((name, expected), found) in names.iter().zip(expected).zip(found).rev() {
            if (found.value() - expected.value()).abs() > found.radius() + expected.radius() {
                let held: Vec<_> =
                    names.iter().zip(&held).map(|(name, x)| format!("{name} = {x}")).collect();
                return Err(Error::Rejected(format!(
                    "counterexample: `{spec}` at step {step}, from {}: the kernel gives {name} = {}, the rule {}",
                    held.join(", "),
                    found.value(),
                    expected.value()
                )));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict on the momentum kernel with `old` replaced by `new`.
    fn edited(old: &str, new: &str) -> Result<()> {
        let momentum = crate::rules::method("momentum").unwrap();
        assert!(momentum.wgsl().contains(old), "{old}");
        prove_kernel(&momentum.wgsl().replace(old, new), momentum)
    }

    const STORE: &str = "m[i] = buffer;";
    const GUARD: &str = "if i >= block.len {\n        return;\n    }";

    #[test]
    fn other_ways_to_write_the_same_kernel_are_proved() {
        edited(STORE, "var b: f32; b += buffer; var c = 2.0; { m[i] = -b / -c; } m[i] *= c;")
            .unwrap();
        edited("i >= block.len", "block.len <= i").unwrap();
        edited("let x = params[i];", "let p = &params[i]; let x = *p;").unwrap();
        let momentum = crate::rules::method("momentum").unwrap();
        prove_kernel(&(momentum.wgsl().replace(GUARD, "if i < block.len {") + "}"), momentum)
            .unwrap();
    }

    #[test]
    fn a_load_sees_the_stores_before_it_and_none_after() {
        assert!(matches!(
            edited("let gradient", "m[i] = 0.0; let gradient"),
            Err(Error::Rejected(_))
        ));
        assert!(matches!(edited(STORE, "m[i] = buffer; return;"), Err(Error::Rejected(_))));
        edited(STORE, "let old = m[i]; m[i] = 0.0; m[i] = buffer + old - old;").unwrap();
    }

    #[test]
    fn what_is_not_modelled_is_never_proved() {
        for (old, new) in [
            (STORE, "m[i] = buffer; if x == 1234.5 { m[i] = 0.0; }"),
            (STORE, "m[i] = select(buffer, 0.0, x > 1e30);"),
            (STORE, "for (var k = 0; k < 1; k++) { m[i] = buffer; }"),
            (STORE, "m[i] = buffer; m[0] = 0.0;"),
            (STORE, "m[i] = buffer; m[i + 1u] = 0.0;"),
            (STORE, "m[i] = buffer * x / x;"),
            (STORE, "m[i] = buffer + 0.0 * sqrt(x);"),
            (STORE, "m[i] = max(buffer, -1e30);"),
            (STORE, "m[i] = buffer + 1e-30 * buffer;"),
            (GUARD, ""),
            (GUARD, "if i < block.len { return; }"),
            ("@workgroup_size(256)", "@workgroup_size(128)"),
        ] {
            assert!(matches!(edited(old, new), Err(Error::Undecided(_))), "{new}");
        }
    }

    #[test]
    fn another_layout_is_rejected() {
        for (old, new) in [
            ("len: u32,", "len: u32, padding: u32,"),
            ("    momentum: f32", "    @align(16) momentum: f32"),
            ("gradient_step: f32,", "gradient_step: f32, spare: f32,"),
            ("@binding(3)", "@binding(4)"),
            ("gradient_weight", "weight"),
        ] {
            assert!(matches!(edited(old, new), Err(Error::Rejected(_))), "{new}");
        }
        assert!(matches!(edited(STORE, "m[i] = ;"), Err(Error::Input(_))));
    }
}
