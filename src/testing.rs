//! Assertions for your own optimizer, to call from a `#[test]`.
//!
//! ```
//! use unspiral::testing::assert_optimizer;
//!
//! assert_optimizer("momentum:lr=0.1,beta=-0.5", |len| {
//!     let mut buffer = vec![0.0_f32; len];
//!     move |params: &mut [f32], grads: &[f32]| {
//!         for ((x, g), m) in params.iter_mut().zip(grads).zip(&mut buffer) {
//!             *m = -0.5 * *m + g;
//!             *x -= 0.1 * *m;
//!         }
//!     }
//! });
//! ```
//!
//! Each assertion panics with the whole explanation. Each has a twin that returns it as an error.

use crate::dynamics::{Move, Order};
use crate::error::{Error, Result, ensure};
use crate::games::Game;
use crate::scalar::{Float, largest};
use crate::trace::{Declared, Probe, Trace, Verdict, check};

/// Lengths beside the probe's own: none, less than a vector, and either side of a vector, of a
/// workgroup and of common block sizes.
const LENGTHS: [usize; 15] = [0, 1, 3, 7, 8, 9, 63, 64, 65, 255, 256, 257, 1025, 4099, 16_387];
/// Play has converged once the residual stays below this share of its first value. f32 can reach it.
const CONVERGED: f64 = 1e-4;

/// Asserts that the optimizers which `new` makes for a length are `spec`, on the probe's gradients
/// and at boundary lengths. An optimizer is a closure that takes one step on `(params, grads)`.
///
/// # Panics
/// With the diagnosis, if [`check_optimizer`] gives an error.
#[track_caller]
pub fn assert_optimizer<T: Float, O: FnMut(&mut [T], &[T])>(
    spec: &str,
    new: impl FnMut(usize) -> O,
) {
    assert_optimizer_reloads(
        spec,
        new,
        |optimizer, params, grads| optimizer(params, grads),
        |same| same,
    );
}

/// As [`assert_optimizer`], for an optimizer of any type that `step` advances. Halfway through,
/// `reload` should save it and load that into a fresh one, as resuming from a checkpoint does.
///
/// # Panics
/// With the diagnosis, if [`check_optimizer`] gives an error.
#[track_caller]
pub fn assert_optimizer_reloads<T: Float, O>(
    spec: &str,
    new: impl FnMut(usize) -> O,
    step: impl FnMut(&mut O, &mut [T], &[T]),
    reload: impl FnMut(O) -> O,
) {
    if let Err(error) =
        spec.parse().and_then(|declared| check_optimizer(&declared, new, step, reload))
    {
        panic!("{error}");
    }
}

/// What [`assert_optimizer_reloads`] checks. `declared` may also be a rule of your own.
///
/// # Errors
/// [`Error::Rejected`] with the diagnosis, if a trace fails. [`Error::Undecided`] if the probe
/// cannot pin the optimizer down.
pub fn check_optimizer<T: Float, O>(
    declared: &Declared,
    mut new: impl FnMut(usize) -> O,
    mut step: impl FnMut(&mut O, &mut [T], &[T]),
    mut reload: impl FnMut(O) -> O,
) -> Result<()> {
    for len in std::iter::once(Probe::ELEMENTS).chain(LENGTHS) {
        let probe = Probe::new(if len > 1024 { 8 } else { Probe::STEPS }, len, 0)?;
        let [mut point, grads] = [probe.start, probe.grads]
            .map(|values| Vec::from_iter(values.into_iter().map(|x| T::constant(x.into()))));
        let (mut optimizer, mut params) = (new(len), point.clone());
        if len == 0 {
            step(&mut optimizer, &mut [], &[]);
            continue;
        }
        for (taken, row) in grads.chunks(len).enumerate() {
            if 2 * taken * len == grads.len() {
                optimizer = reload(optimizer);
            }
            step(&mut optimizer, &mut point, row);
            params.extend_from_slice(&point);
        }
        let finding = check(&Trace::from_rows(len, &grads, &params, None)?, declared)?;
        // A few elements may be too few to pin the step size, which the first length has done.
        if len == Probe::ELEMENTS || finding.verdict == Verdict::Fail {
            finding
                .require_pass()
                .map_err(|error| error.within(&format!("on {len} parameters")))?;
        }
    }
    Ok(())
}

/// Asserts that play converges on `game` within `rounds` rounds. `new` makes the optimizer of a
/// player, from that player's number and its number of parameters.
///
/// ```
/// use unspiral::testing::assert_converges;
/// use unspiral::{Optimizer, Order, games::DiracGan};
///
/// assert_converges(&DiracGan, &Order::ALTERNATING, 2000, |_player, len| {
///     let mut optimizer = Optimizer::new(&"momentum:lr=1,beta=-0.5".parse().unwrap(), len);
///     move |params: &mut [f32], grads: &[f32]| optimizer.step(params, grads).unwrap()
/// });
/// ```
///
/// # Panics
/// With how far it got, if [`check_converges`] gives an error.
#[track_caller]
pub fn assert_converges<T: Float, O: FnMut(&mut [T], &[T])>(
    game: &dyn Game,
    order: &Order,
    rounds: usize,
    new: impl FnMut(usize, usize) -> O,
) {
    if let Err(error) = check_converges(game, order, rounds, new) {
        panic!("{error}");
    }
}

/// What [`assert_converges`] checks: from a fixed start with entries between 1/2 and 1, the game's
/// [residual](Game::residual) is below 1e-4 of its first value throughout the last tenth of play.
///
/// # Errors
/// [`Error::Rejected`] if it is not. [`Error::Input`] for extragradient play, which would have to
/// undo a closure's step, and for a start at which the residual is already zero.
pub fn check_converges<T: Float, O: FnMut(&mut [T], &[T])>(
    game: &dyn Game,
    order: &Order,
    rounds: usize,
    mut new: impl FnMut(usize, usize) -> O,
) -> Result<()> {
    let (sizes, mut random) = (game.players(), crate::random::Sequence::new(0, 0));
    let mut players: Vec<_> =
        sizes.iter().enumerate().map(|(player, &len)| new(player, len)).collect();
    let mut point: Vec<T> =
        (0..sizes.iter().sum()).map(|_| T::constant(random.uniform(0.5, 1.0))).collect();
    let widen = |values: &[T]| Vec::from_iter(values.iter().map(|&value| value.into()));
    let (first, moves) = (game.residual(&widen(&point)), order.moves(sizes.len())?);
    ensure!(
        first > 0.0 && rounds > 0,
        Input,
        "there is nothing to play; give some rounds, and a game with a gradient"
    );
    let (mut gradient, mut last) = (vec![0.0; point.len()], 0.0);
    for round in 0..rounds {
        for action in &moves {
            match *action {
                Move::Gradient(_) => game.gradient(&widen(&point), &mut gradient),
                Move::Update { player, .. } => {
                    let start: usize = sizes[..player].iter().sum();
                    let own = start..start + sizes[player];
                    players[player](
                        &mut point[own.clone()],
                        &Vec::from_iter(gradient[own].iter().map(|&g| T::constant(g))),
                    );
                }
                Move::Save | Move::Restore => {
                    return Err(Error::Input(
                        "a closure's step cannot be undone; use `Play` for extragradient".into(),
                    ));
                }
            }
        }
        if round >= rounds - rounds.div_ceil(10) {
            last = largest([last, game.residual(&widen(&point)) / first]);
        }
    }
    ensure!(
        last <= CONVERGED,
        Rejected,
        "{order} play has not converged: late in {rounds} rounds the residual is {last:.1e} times its first value, not below {CONVERGED:e}"
    );
    Ok(())
}
