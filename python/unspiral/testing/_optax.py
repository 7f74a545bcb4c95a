"""Replays the probe through an optax transformation."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from . import _layout
from ._errors import refusals
from ._run import Array, Run

_Tree = Any  # nested containers of arrays


def replay(transformation: optax.GradientTransformation, run: Run) -> Iterator[Array]:
    """The parameters after each step."""
    if jax.dtypes.canonicalize_dtype(run.start.dtype) != run.start.dtype:
        raise ValueError("JAX would round float64 to float32; turn on jax_enable_x64 first")
    params = [jnp.asarray(part) for part in _layout.split(run.start)]
    with refusals():
        state = transformation.init(params)

    # Compiled, as in training: state that hides in a Python variable stops advancing there.
    @jax.jit
    def step(params: _Tree, grads: _Tree, state: _Tree) -> tuple[_Tree, _Tree]:
        updates, state = transformation.update(grads, state, params)
        return optax.apply_updates(params, updates), state

    for grads in run.grads:
        params, state = step(params, [jnp.asarray(part) for part in _layout.split(grads)], state)
        yield _layout.join(np.asarray(param) for param in params)
