//! The `spectra` group: the rules and Theorem 3, in floating point.

mod decomposition;
mod jacobians;
mod laws;
mod reference;
mod table;
mod trajectories;
mod tuning;
mod verdicts;

use super::check::{Check, Evidence, Group, Options};
use crate::error::Result;

pub(super) fn checks() -> Vec<Check> {
    let row =
        |name, body: fn(&Options) -> Result<Evidence>| Check::on_host(Group::Spectra, name, body);
    vec![
        row("eigensolver-traps", reference::eigensolver_traps),
        row("theorem3/reference", reference::momentum_roots).of_claim("N14"),
        row("theorem3/branch-rule", reference::branch_rule).of_claim("N15"),
        row("theorem3/eigendecomposition", decomposition::printed_operator).of_claim("N14"),
        row("theorem3/linearised-rule", decomposition::momentum_rule).of_claim("N9"),
        row("theorem3/taylor-terms", decomposition::taylor_terms).of_claim("N17"),
        row("cubic/reference", reference::cubic_roots),
        row("cubic/eigendecomposition", decomposition::complex_momentum_rule),
        row("cosine-weights", trajectories::cosine_weights).of_claim("C2"),
        row("decay-at-the-radius", trajectories::decay),
        row("bilinear/simultaneous", table::simultaneous).of_claim("N1"),
        row("bilinear/simultaneous-negative", table::simultaneous_negative).of_claim("N3"),
        row("bilinear/alternating", table::alternating).of_claim("N2"),
        row("bilinear/alternating-negative", table::alternating_negative).of_claim("N5"),
        row("tuned-phases", tuning::phases).of_claim("C7"),
        row("tuned-optima", tuning::optima),
        row("rules/reference", reference::trajectories),
        row("rules/pytorch-adam", reference::pytorch_adam),
        row("rules/f32", trajectories::single_precision),
        row("games/reference", reference::games),
        row("games/verdicts", verdicts::reference),
        row("games/certificates", verdicts::certificates),
        row("laws/spelling", laws::spelling),
        row("laws/conjugation", laws::conjugation),
        row("laws/chunks", laws::partitions),
    ]
}
