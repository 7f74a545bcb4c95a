//! Each kernel is its rule, over the reals.

use super::proof::proved;
use crate::conformance::mutants::{Change, MUTANTS};
use crate::conformance::prove_kernel;
use crate::error::{Error, Result, ensure};
use crate::program::Method;
use crate::rules::method;
use crate::suite::check::{Evidence, Options};

pub(super) fn is_the_rule(method: &'static Method) -> Result<Evidence> {
    let claim = format!("the kernel of `{}` is not shown to be its rule", method.label());
    prove_kernel(&method.wgsl(), method).map_err(|error| error.within(&claim))?;
    let origin = if method.shader.is_some() { "written" } else { "printed" };
    proved(format!("the {origin} kernel equals the rule, and has the host's layout"))
}

pub(super) fn mutants(_: &Options) -> Result<Evidence> {
    let (mut details, mut open, mut harmless) = (Vec::new(), 0, 0);
    for mutant in MUTANTS {
        let (rule, name) = (method(mutant.rule)?, mutant.name);
        match (mutant.change, prove_kernel(&mutant.wgsl(rule)?, rule)) {
            (Change::Coefficients(_), _) => {}
            (Change::Arithmetic, Err(Error::Rejected(why))) => {
                ensure!(
                    why.starts_with("counterexample"),
                    Rejected,
                    "`{name}` fails without a counterexample: {why}"
                );
                details.push(format!("{name}: {why}"));
            }
            (Change::Indexing | Change::Rounding, Err(Error::Undecided(_))) => open += 1,
            (Change::Harmless, Ok(())) => harmless += 1,
            (_, verdict) => {
                return Err(Error::Rejected(format!(
                    "the mutant `{name}` of `{}` gives {verdict:?}",
                    mutant.rule
                )));
            }
        }
    }
    let message = format!(
        "{} wrong kernels get a counterexample, {harmless} reorderings a proof; {open} are left to a device",
        details.len()
    );
    Ok(Evidence { details, ..Evidence::tested(message) })
}
