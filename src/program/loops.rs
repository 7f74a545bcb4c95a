//! A rule run over slices. Each loop is compiled for several instruction sets and chosen at run
//! time. Rust never fuses or reorders, so all of them give the same bits.
//!
//! Callers give slices of one length, `K` coefficients and `N` buffers of state.

use super::Rule;
use crate::scalar::{Bounded, Float, Scalar};
use multiversion::multiversion;
use std::array::from_fn;

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn apply<R: Rule<K, N>, const K: usize, const N: usize, T: Float>(
    coefficients: &[f64],
    params: &mut [T],
    grads: &[T],
    state: &mut [&mut [T]],
) {
    let len = params.len();
    let (coefficients, grads) = (from_fn(|k| T::constant(coefficients[k])), &grads[..len]);
    let mut buffers = state.iter_mut();
    let state: [&mut [T]; N] = from_fn(|_| &mut buffers.next().expect("N buffers")[..len]);
    for i in 0..len {
        let (x, new) = R::update(coefficients, params[i], grads[i], from_fn(|n| state[n][i]));
        params[i] = x;
        for n in 0..N {
            state[n][i] = new[n];
        }
    }
}

/// `before` and `after` hold the parameters, the gradients and then the state.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn measure<R: Rule<K, N>, const K: usize, const N: usize>(
    coefficients: &[f64],
    before: &[&[f32]],
    after: &[&[f32]],
    shares: &mut [f64],
) {
    let len = shares.len();
    let coefficients = from_fn(|k| Bounded::constant(coefficients[k]));
    let (params, grads, moved) = (&before[0][..len], &before[1][..len], &after[0][..len]);
    let state: [&[f32]; N] = from_fn(|n| &before[2 + n][..len]);
    let found: [&[f32]; N] = from_fn(|n| &after[2 + n][..len]);
    for i in 0..len {
        let mut held = [Bounded::exact(0.0); N];
        for n in 0..N {
            held[n] = Bounded::exact(state[n][i]);
        }
        let (x, g) = (Bounded::exact(params[i]), Bounded::exact(grads[i]));
        let (x, new) = R::update(coefficients, x, g, held);
        let mut share = x.share(moved[i]);
        for n in 0..N {
            share = Scalar::max(share, new[n].share(found[n][i]));
        }
        shares[i] = share;
    }
}
