//! Exact and discrete laws, under quickcheck. Each is also run on a case that must break it.

use crate::conformance::sample_spec;
use crate::dynamics::Order;
use crate::error::Result;
use crate::partition::{Shard, chunks, fold};
use crate::random::Sequence;
use crate::rules::{METHODS, Optimizer, Spec};
use crate::suite::check::{Evidence, Options};
use crate::suite::property::{holds, rejection};
use num_complex::Complex64;
use std::ops::Range;

/// Whether the rule numbered `rule` survives `spell`. Each key takes the next of `values` if it
/// can, and else a usual value.
fn survives(spell: fn(&Spec) -> String, rule: usize, values: Vec<(f64, f64)>, seed: u64) -> bool {
    let (method, mut values) = (&METHODS[rule % METHODS.len()], values.into_iter());
    let Ok(usual) = sample_spec(method, &mut Sequence::new(seed, 0)) else { return false };
    let spec = Spec::from_fn(method, |key| {
        let wild = values
            .next()
            .map(|(re, im)| Complex64::new(re, if key.domain.is_complex() { im } else { 0.0 }));
        wild.filter(|&value| key.domain.objection(value).is_none())
            .or(usual.get(key.name))
            .unwrap_or_default()
    });
    spec.is_ok_and(|spec| spell(&spec).parse().is_ok_and(|read: Spec| read == spec))
}

pub(super) fn spelling(options: &Options) -> Result<Evidence> {
    type Law = fn(usize, Vec<(f64, f64)>, u64) -> bool;
    let (seed, cases) = (options.seed, options.cases(2000));
    let exact: Law = |rule, values, seed| survives(Spec::to_string, rule, values, seed);
    let lossy: Law = |rule, values, seed| {
        survives(|spec| spec.to_string().replace("e-", "e"), rule, values, seed)
    };
    let orders: fn(Vec<u32>) -> bool = |steps| {
        let orders = [Order::Alternating(steps), Order::Simultaneous, Order::Extragradient];
        orders.iter().all(|order| order.to_string().parse().is_ok_and(|read: Order| read == *order))
    };
    holds(seed, cases, exact)?;
    holds(seed, cases, orders)?;
    rejection("a spelling that loses a sign", holds(seed, cases, lossy))?;
    Ok(Evidence::tested(format!("{cases} optimizers and orders are read back exactly")))
}

/// Whether conjugating the momentum leaves every parameter's bits alone.
fn conjugates_agree(rule: &str, key: &str, step_size: Complex64, seed: u64, grads: &[i16]) -> bool {
    let mut random = Sequence::new(seed, 0);
    let momentum = Complex64::new(random.uniform(-1.0, 1.0), random.uniform(-1.0, 1.0));
    let path = |momentum| -> Result<Vec<f64>> {
        let spec = Spec::new(rule, &[("lr", step_size), (key, momentum)])?;
        let (mut optimizer, mut x) = (Optimizer::new(&spec, 1), [1.0]);
        grads.iter().map(|&g| optimizer.step(&mut x, &[g.into()]).map(|()| x[0])).collect()
    };
    matches!((path(momentum), path(momentum.conj())), (Ok(first), Ok(second)) if first == second)
}

pub(super) fn conjugation(options: &Options) -> Result<Evidence> {
    type Law = fn(u16, u64, Vec<i16>) -> bool;
    let (seed, cases) = (options.seed, options.cases(1000));
    let real: Law = |step, seed, grads| {
        let step_size = Complex64::from(f64::from(step) / 1000.0);
        conjugates_agree("complex-momentum", "beta", step_size, seed, &grads)
            && conjugates_agree("complex-adam", "beta1", step_size, seed, &grads)
    };
    let complex: Law = |step, seed, grads| {
        conjugates_agree("complex-momentum", "beta", Complex64::new(1.0, step.into()), seed, &grads)
    };
    holds(seed, cases, real)?;
    rejection("a complex step size", holds(seed, cases, complex))?;
    Ok(Evidence::tested(format!(
        "conjugating beta changes no bit under a real step, in {cases} cases"
    )))
}

/// Whether `parts` cover each index of `whole` once, in order.
fn tile(whole: Range<u64>, mut parts: impl Iterator<Item = Range<u64>>) -> bool {
    let follow =
        |next: u64, part: Range<u64>| (part.start == next && part.end >= next).then_some(part.end);
    parts.try_fold(whole.start, follow) == Some(whole.end)
}

/// Whether chunks cover a range of up to 1,000 of them, anywhere in 64 bits, once cut by `cut`.
fn chunks_cover(cut: fn(u64) -> u64, start: u64, len: u64, size: u64, shift: u8) -> bool {
    let size = (size >> (shift % 64)).max(1);
    let whole = start..start.saturating_add(len % size.saturating_mul(1000));
    let parts = || chunks(cut(whole.start)..cut(whole.end), size);
    tile(whole.clone(), parts())
        && parts().all(|part| (1..=size).contains(&(part.end - part.start)))
}

pub(super) fn partitions(options: &Options) -> Result<Evidence> {
    type Law = fn(u64, u64, u64, u8) -> bool;
    let (seed, cases) = (options.seed, options.cases(2000));
    let whole: Law = |start, len, size, shift| chunks_cover(|index| index, start, len, size, shift);
    let narrow: Law =
        |start, len, size, shift| chunks_cover(|index| index % (1 << 32), start, len, size, shift);
    let shards: fn(u64, u8, bool) -> bool = |total, count, from_zero| {
        let (count, first) = (u32::from(count).max(1), u32::from(!from_zero));
        let shards: Vec<Shard> =
            (first..first + count).flat_map(|i| format!("{i}/{count}").parse()).collect();
        let mut parts: Vec<_> = shards.iter().map(|shard| shard.range(total)).collect();
        parts.sort_by_key(|part| (part.start, part.end));
        tile(0..total, parts.into_iter())
            && shards.iter().filter(|shard| shard.owns(total as usize)).count() == 1
    };
    let grids: fn(u32, u16) -> bool = |groups, limit| {
        let ([columns, rows], limit) = (fold(groups, limit.into()), u32::from(limit).max(1));
        let spare = (u64::from(columns) * u64::from(rows)).checked_sub(groups.into());
        columns <= limit && spare.is_some_and(|spare| spare < rows.into())
    };
    holds(seed, cases, whole)?;
    holds(seed, cases, shards)?;
    holds(seed, cases, grids)?;
    rejection("indices held in 32 bits", holds(seed, cases, narrow))?;
    Ok(Evidence::tested(format!(
        "chunks, shards and dispatch grids cover each index once, in {cases} cases"
    )))
}
