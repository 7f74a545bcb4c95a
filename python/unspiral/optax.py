"""Negative momentum, complex momentum and complex Adam for optax.

Negative momentum is from Gidel et al., arXiv 1807.04740, and the complex rules are from Lorraine
et al., arXiv 2102.08431. Steps count from t = 1, and state starts at zero. A schedule is called
with t - 1, as everywhere in optax.

A complex buffer is kept as two real trees, which any checkpoint format can hold. State is f32 or
wider, since in bf16 a running mean with beta2 = 0.999 does not decay.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from . import _keys
from ._gain import gain

__all__ = [
    "ComplexAdamState",
    "ComplexMomentumState",
    "MomentumState",
    "complex_adam",
    "complex_momentum",
    "gain",
    "negative_momentum",
]

Tree = Any  # nested containers of arrays
Real = float | jax.Array
Complex = complex | jax.Array
Schedule = Callable[[jax.Array], jax.typing.ArrayLike]
_Range = Callable[[str, complex], complex]


class MomentumState(NamedTuple):
    step: jax.Array
    m: Tree


class ComplexMomentumState(NamedTuple):
    step: jax.Array
    m_re: Tree
    m_im: Tree


class ComplexAdamState(NamedTuple):
    step: jax.Array
    m_re: Tree
    m_im: Tree
    v: Tree


def negative_momentum(
    lr: Real | Schedule,
    beta: Real,
    dampening: Real = 0.0,
    nesterov: bool = False,
    weight_decay: Real = 0.0,
) -> optax.GradientTransformation:
    """The rule `momentum`, with a `beta` of either sign.

        g += weight_decay x
        m = beta m + (1 - dampening) g, but m = g at t = 1
        x -= lr m, or lr (g + beta m) with nesterov

    With weight decay, `update` needs the parameters.
    """
    schedule = _schedule(lr, _keys.non_negative)
    momentum = _checked("beta", beta, _keys.real)
    share = 1 - _checked("dampening", dampening, _keys.real)
    decay = _checked("weight_decay", weight_decay, _keys.non_negative)

    def init(params: Tree) -> MomentumState:
        return MomentumState(jnp.zeros([], jnp.int32), _zeros(params))

    def update(
        updates: Tree, state: MomentumState, params: Tree = None
    ) -> tuple[Tree, MomentumState]:
        grads = _cast(updates, state.m)
        if isinstance(decay, jax.Array) or decay:
            if params is None:
                raise ValueError("weight_decay needs the parameters: update(grads, state, params)")
            grads = jax.tree.map(lambda g, x: g + decay * x.astype(g.dtype), grads, params)
        buffer = jax.tree.map(
            lambda m, g: jnp.where(state.step == 0, g, momentum * m + share * g), state.m, grads
        )
        step_size = schedule(state.step)
        moves = jax.tree.map(
            lambda m, g: -step_size * (g + momentum * m if nesterov else m), buffer, grads
        )
        new = MomentumState(optax.safe_increment(state.step), buffer)
        return _cast(moves, updates), _cast(new, state)

    return optax.GradientTransformation(init, update)


def complex_momentum(lr: Complex | Schedule, beta: Complex) -> optax.GradientTransformation:
    """The rule `complex-momentum`, in which `lr` and `beta` may both be complex.

    m = beta m - g; x += Re(lr m)
    """
    schedule = _schedule(lr, _keys.number)
    momentum = _checked("beta", beta, _keys.number)

    def init(params: Tree) -> ComplexMomentumState:
        return ComplexMomentumState(jnp.zeros([], jnp.int32), _zeros(params), _zeros(params))

    def update(
        updates: Tree, state: ComplexMomentumState, params: Tree = None
    ) -> tuple[Tree, ComplexMomentumState]:
        real, imaginary = _advance(momentum, state.m_re, state.m_im, updates)
        step_size = schedule(state.step)
        moves = jax.tree.map(
            lambda re, im: step_size.real * re - step_size.imag * im, real, imaginary
        )
        new = ComplexMomentumState(optax.safe_increment(state.step), real, imaginary)
        return _cast(moves, updates), _cast(new, state)

    return optax.GradientTransformation(init, update)


def complex_adam(
    lr: Real | Schedule, beta1: Complex, beta2: Real = 0.999, eps: Real = 1e-8
) -> optax.GradientTransformation:
    """The rule `complex-adam`, in which `beta1` may be negative or complex.

        m = beta1 m - g; v = beta2 v + (1 - beta2) g²
        x += lr Re(m) / (sqrt(v / (1 - beta2^t)) + eps)

    There is no factor 1 - beta1. To step as far as Adam does, divide `lr` by `gain(beta1)`.
    """
    schedule = _schedule(lr, _keys.non_negative)
    momentum = _checked("beta1", beta1, _keys.number)
    decay = _checked("beta2", beta2, _keys.decay)
    floor = _checked("eps", eps, _keys.non_negative)
    log_decay: Real
    if isinstance(decay, jax.Array):
        log_decay = jnp.log(decay)
    else:
        log_decay = math.log(decay.real) if decay else -math.inf

    def init(params: Tree) -> ComplexAdamState:
        count = jnp.zeros([], jnp.int32)
        return ComplexAdamState(count, _zeros(params), _zeros(params), _zeros(params))

    def update(
        updates: Tree, state: ComplexAdamState, params: Tree = None
    ) -> tuple[Tree, ComplexAdamState]:
        grads = _cast(updates, state.v)
        real, imaginary = _advance(momentum, state.m_re, state.m_im, grads)
        squares = jax.tree.map(lambda v, g: decay * v + (1 - decay) * g * g, state.v, grads)
        step_size, t = schedule(state.step), jnp.asarray(optax.safe_increment(state.step))

        def move(re: jax.Array, v: jax.Array) -> jax.Array:
            # 1 - beta2^t, taken directly in f32, keeps only five digits at beta2 = 0.999.
            correction = -jnp.expm1(t.astype(v.dtype) * log_decay)
            return step_size * (re / (jnp.sqrt(v) / jnp.sqrt(correction) + floor))

        moves = jax.tree.map(move, real, squares)
        return _cast(moves, updates), _cast(ComplexAdamState(t, real, imaginary, squares), state)

    return optax.GradientTransformation(init, update)


def _advance(beta: Complex, real: Tree, imaginary: Tree, grads: Tree) -> tuple[Tree, Tree]:
    """The real and the imaginary part of beta m - g."""
    return (
        jax.tree.map(lambda re, im, g: beta.real * re - beta.imag * im - g, real, imaginary, grads),
        jax.tree.map(lambda re, im: beta.real * im + beta.imag * re, real, imaginary),
    )


def _checked(key: str, value: Complex, check: _Range) -> Complex:
    # An array may be traced, as under `optax.inject_hyperparams`, and then has no value to check.
    return value if isinstance(value, jax.Array) else check(key, value)


def _schedule(lr: Complex | Schedule, check: _Range) -> Callable[[jax.Array], Complex]:
    if callable(lr):
        return lambda count: jnp.asarray(lr(count))
    constant = _checked("lr", lr, check)
    return lambda _: constant


def _zeros(params: Tree) -> Tree:
    if any(jnp.iscomplexobj(leaf) for leaf in jax.tree.leaves(params)):
        raise ValueError("a parameter is complex; these rules need real parameters")
    return jax.tree.map(
        lambda x: jnp.zeros_like(x, jnp.promote_types(jnp.result_type(x), jnp.float32)), params
    )


def _cast(tree: Tree, like: Tree) -> Tree:
    """`lax.scan` needs the types of its carry to stay as they began."""
    return jax.tree.map(lambda x, other: jnp.asarray(x, jnp.result_type(other)), tree, like)
