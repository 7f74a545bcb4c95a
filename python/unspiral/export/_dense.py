"""The whole Jacobian."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _game
from ._field import Field
from ._point import examine
from ._results import Jacobian

# The largest matrix that the program reads.
LARGEST = 4096
# Rows for each backward pass, whose memory grows in proportion.
_BATCH = 32


def jacobian(losses: _game.Losses, params: Sequence[Any]) -> Jacobian:
    """The Jacobian of the joint gradient, where each player minimises its own loss.

    `params` has an entry for each player: in PyTorch a module, a tensor, or lists and dicts of
    them; in JAX a pytree. `losses` has a loss for each player, or is one function that returns them
    all. A function takes every player's entry of `params`. In PyTorch it may take nothing, and a
    loss may be a tensor that still has its graph.

    Warns with `NotStationaryWarning` if the point is not stationary. Raises `ValueError` if the
    game has over 4,096 parameters or is not finite there.
    """
    field = _game.field(losses, params)
    if field.size > LARGEST:
        raise ValueError(
            f"the game has {field.size} parameters, past the limit of {LARGEST} for a whole "
            "Jacobian; use leading_eigenvalues"
        )
    stationarity, stationary = examine(field)
    return Jacobian(
        matrix=matrix(field),
        players=field.players,
        rounding=field.epsilon,
        stationarity=stationarity,
        stationary=stationary,
    )


def matrix(field: Field) -> NDArray[np.floating[Any]]:
    size, batch = field.size, min(field.size, _BATCH)
    found = np.empty((size, size), field.dtype)
    for top in range(0, size, batch):
        # The last batch is padded, so that JAX compiles for one shape only.
        found[top : top + batch] = field.times(np.eye(batch, size, top))[: size - top]
    return found
