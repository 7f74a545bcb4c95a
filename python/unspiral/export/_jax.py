"""The joint gradient in JAX."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from ._field import Evaluate, Field, Vector


def field(evaluate: Evaluate, players: list[Any]) -> Field:
    trees = [_real(number, own) for number, own in enumerate(players, 1)]
    point, unravel = ravel_pytree(trees)
    dtypes = [leaf.dtype for leaf in jax.tree.leaves(trees)]

    def joint(flat: jax.Array) -> jax.Array:
        # One evaluation serves every player, so that all see the same random numbers.
        losses, back = jax.vjp(evaluate, unravel(flat))
        losses = [jnp.asarray(loss) for loss in losses]
        dtypes.extend(loss.dtype for loss in losses if jnp.issubdtype(loss.dtype, jnp.floating))
        own = [
            back([jnp.full_like(loss, i == j) for j, loss in enumerate(losses)])[0][i]
            for i in range(len(trees))
        ]
        return ravel_pytree(own)[0]

    # On an accelerator, the default would round a product's factors to 10 bits.
    with jax.default_matmul_precision("highest"):
        try:
            gradient, pullback = jax.vjp(jax.jit(joint), point)
        except jax.errors.ConcretizationTypeError:
            # A loss that branches on its values can only be run an operation at a time.
            gradient, pullback = jax.vjp(joint, point)

    def pull(rows: Vector) -> Vector:
        return np.asarray(_pull(pullback, jnp.asarray(rows, gradient.dtype)), np.float64)

    return Field(
        players=tuple(sum(leaf.size for leaf in jax.tree.leaves(tree)) for tree in trees),
        point=np.asarray(point, np.float64),
        gradient=np.asarray(gradient, np.float64),
        # An npz file cannot hold bf16, and f32 holds every value of it.
        dtype=np.dtype(np.float32 if gradient.dtype == jnp.bfloat16 else gradient.dtype),
        epsilon=max(float(jnp.spacing(jnp.ones((), dtype))) for dtype in set(dtypes)),
        pull=pull,
    )


@jax.jit
def _pull(pullback: Callable[[jax.Array], tuple[jax.Array]], rows: jax.Array) -> jax.Array:
    return jax.vmap(pullback)(rows)[0]


def _real(number: int, tree: object) -> object:
    arrays = jax.tree.map(jnp.asarray, tree)
    leaves = jax.tree.leaves(arrays)
    for leaf in leaves:
        if not jnp.issubdtype(leaf.dtype, jnp.floating):
            raise TypeError(f"player {number} has {leaf.dtype} parameters; expected real floats")
    if not any(leaf.size for leaf in leaves):
        raise ValueError(f"player {number} has no parameters")
    return arrays
