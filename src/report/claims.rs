//! The ledger of claims as a page of the manual.

use crate::suite::{CLAIMS, Group, Options, Outcome, Standing, checks};

pub(super) fn sentence(standing: Standing) -> &'static str {
    match standing {
        Standing::True => "True.",
        Standing::Conditional => "True under a condition.",
        Standing::False => "False.",
        Standing::Remark => "A remark.",
    }
}

/// The page's paragraph that defines the letters of the claims.
pub(super) fn letters() -> &'static str {
    let mut paragraphs = include_str!("claims.md.in").split("\n\n");
    paragraphs.find(|paragraph| paragraph.starts_with("J is")).unwrap_or_default()
}

/// `docs/claims.md`. It runs the checks that it lists, so each status is one that was reached.
pub fn claims_page() -> String {
    let mut checks = checks();
    checks.retain(|check| {
        check.claim.is_some()
            || check.id.contains("/polynomials/P")
            || check.id.ends_with("/factors")
    });
    let outcomes: Vec<_> =
        checks.iter().map(|check| check.run(&Options::default(), None)).collect();
    let cell = |text: &str| text.replace('|', "\\|");
    // A floating-point check's message holds figures that differ between machines.
    let evidence = |outcome: &Outcome| match outcome.group {
        Group::Proofs => format!("**{}**: {}", outcome.status.name(), cell(&outcome.message)),
        _ => format!("**{}**: `{}`", outcome.status.name(), outcome.id),
    };
    let ledger = |talk: char| -> String {
        let claims = CLAIMS.iter().filter(|claim| claim.id.starts_with(talk));
        let rows = claims.map(|claim| {
            let own = outcomes.iter().filter(|outcome| outcome.claim == Some(claim.id));
            let standing = sentence(claim.standing);
            let evidence = own.map(evidence).collect::<Vec<_>>().join("<br>");
            format!(
                "| {} | {} | {standing} {} | {evidence} |\n",
                claim.id,
                cell(claim.statement),
                cell(claim.true_form)
            )
        });
        rows.collect()
    };
    let formulas = |kind: &str| -> String {
        let named =
            outcomes.iter().filter_map(|outcome| Some((outcome.id.strip_prefix(kind)?, outcome)));
        let rows = named.map(|(name, outcome)| {
            let formula = outcome.message.trim_start_matches("Schur-Cohn: ");
            let lines = std::iter::once(formula).chain(outcome.details.iter().map(String::as_str));
            let lines: Vec<_> = lines.map(|line| format!("`{line}`")).collect();
            format!(
                "| {} | {} | {} |\n",
                name.trim_end_matches("/factors"),
                outcome.status.name(),
                lines.join("<br>")
            )
        });
        rows.collect()
    };
    format!(
        include_str!("claims.md.in"),
        negative = ledger('N'),
        complex = ledger('C'),
        polynomials = formulas("proofs/polynomials/"),
        regions = formulas("proofs/regions/"),
    )
}
