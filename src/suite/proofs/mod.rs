//! The `proofs` group: the rules' own code, the talks' claims and the shaders, over the reals.
//!
//! A check that is `proved` rests on identities that hold for all values of their symbols. Where a
//! step of reasoning joins them, such as that a square is not negative, its comment gives it.

mod complex;
mod negative;
mod polynomials;
mod proof;
mod regions;
mod shaders;
mod specifications;
mod theorem3;

use super::check::{Check, Evidence, Group, Options};
use crate::error::Result;
use crate::rules::METHODS;

pub(super) fn checks() -> Vec<Check> {
    let row =
        |name, body: fn(&Options) -> Result<Evidence>| Check::on_host(Group::Proofs, name, body);
    let claim = |id: &'static str, name: &str, body: fn() -> Result<Evidence>| {
        Check::on_host(Group::Proofs, &format!("claims/{id}/{name}"), move |_| body()).of_claim(id)
    };
    let mut checks = Vec::new();
    for method in METHODS {
        let label = method.label();
        let (rule, shader) = (format!("rules/{label}"), format!("shaders/{label}"));
        checks.push(Check::on_host(Group::Proofs, &rule, move |_| specifications::check(method)));
        checks.push(Check::on_host(Group::Proofs, &shader, move |_| shaders::is_the_rule(method)));
    }
    checks.sort_by_key(|check| check.id.contains("/shaders/"));
    checks.push(row("shaders/mutants", shaders::mutants));
    checks.push(row("root-location", regions::root_location));
    checks.extend(polynomials::checks());
    checks.push(row("polynomials/numeric-loop", polynomials::match_the_numeric_loop));
    checks.extend(regions::checks());
    checks.push(row("regions/printed-conditions", regions::printed_conditions));
    checks.extend([
        claim("N1", "norm-grows", negative::norm_grows),
        claim("N2", "invariant", negative::invariant),
        claim("N3", "never-converges", negative::never_converges),
        claim("N4", "less-badly", negative::less_badly),
        claim("N5", "alternation-converges", negative::alternation_converges),
        claim("N6", "rectangular", negative::rectangular),
        claim("N7", "mixed-game", negative::mixed_game),
        claim("N8", "blocks", negative::blocks),
        claim("N9", "augmented-operator", theorem3::augmented_operator),
        claim("N10", "indefinite", negative::indefinite),
        claim("N11", "small-step", negative::small_step),
        claim("N12", "not-nash", negative::not_nash),
        claim("N14", "closed-form", theorem3::closed_form),
        claim("N16", "dominant-root", theorem3::dominant_root),
        claim("N17", "taylor-terms", theorem3::taylor_terms),
        claim("N18", "rotation", theorem3::rotation),
        claim("N19", "always-helps", theorem3::always_helps),
        claim("N20", "larger-step", theorem3::larger_step),
        claim("C1", "heavy-ball", complex::heavy_ball),
        claim("C3", "snippet", complex::snippet),
        claim("C4", "one-gradient", complex::one_gradient),
        claim("C5", "any-setup", complex::any_setup),
        claim("C6", "cooperative", complex::cooperative),
        claim("C8", "alternation", complex::alternation),
        claim("C9", "harm", complex::harm),
        claim("C11", "bilevel", complex::bilevel),
        claim("C12", "correction", complex::correction),
        claim("C13", "stale-buffer", complex::stale_buffer),
        claim("C15", "adam", complex::adam),
    ]);
    checks
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `cargo test` stops after the unit tests if one fails. A wrong sign fails many, so this one
    /// names everything that it breaks.
    #[test]
    fn every_rule_shader_and_claim_is_still_proved() {
        let outcomes = checks().into_iter().map(|check| check.run(&Options::default(), None));
        let broken = outcomes.filter(|outcome| !outcome.status.is_success());
        let broken: Vec<_> =
            broken.map(|outcome| format!("{}: {}", outcome.id, outcome.message)).collect();
        assert!(broken.is_empty(), "{}", broken.join("\n"));
    }
}
