"""What a user should know about the point before trusting its Jacobian."""

import math
import warnings
from itertools import permutations

import numpy as np

from ._field import Field, Vector


class NotStationaryWarning(UserWarning):
    """The joint gradient is not zero, so the Jacobian need not be that of an equilibrium."""


def examine(field: Field) -> tuple[float, bool]:
    """The point's stationarity and whether it counts as stationary, with any warnings."""
    _warn_of_cut_graphs(field)
    # At the origin the parameters give no unit of length, so it is 1.
    length = float(np.linalg.norm(field.point)) or 1.0
    stationarity = max(_distance(field, block) for block in field.blocks) / length
    # A loss is flat to second order there, so rounding it by eps hides a move of sqrt(eps).
    limit = math.sqrt(field.epsilon)
    if not stationarity <= limit:
        warnings.warn(
            f"the point is not stationary: in the linearised game, an equilibrium is at least "
            f"{stationarity:.1e} of the parameters' norm away, where rounding explains "
            f"{limit:.1e}; export from a later checkpoint, or read the result as local",
            NotStationaryWarning,
            stacklevel=3,
        )
    return stationarity, stationarity <= limit


def _distance(field: Field, block: slice) -> float:
    """A lower bound on any move d that makes a player's linearised gradient g + J d vanish.

    For the unit vector u along g, |g| = -u J d <= |u J| |d|. Scaling the loss changes nothing.
    """
    norm = float(np.linalg.norm(field.gradient[block]))
    if norm == 0:
        return 0.0
    slope = float(np.linalg.norm(_row(field, block, field.gradient[block] / norm)))
    return norm / slope if slope else math.inf


def _warn_of_cut_graphs(field: Field) -> None:
    """A training loop detaches the generator's samples, which drops a block of the Jacobian."""
    random = np.random.default_rng(0)
    rows = [
        _row(field, block, random.standard_normal(size))
        for block, size in zip(field.blocks, field.players, strict=True)
    ]
    for (i, own), (j, other) in permutations(enumerate(field.blocks), 2):
        if rows[j][own].any() and not rows[i][other].any():
            warnings.warn(
                f"player {i + 1}'s gradient does not depend on player {j + 1}, though the reverse "
                f"holds; if its loss uses detach() or stop_gradient, remove that for the export",
                stacklevel=4,
            )


def _row(field: Field, block: slice, weights: Vector) -> Vector:
    """The sum of one player's rows of the Jacobian, with these weights."""
    rows = np.zeros((1, field.size))
    rows[0, block] = weights
    return field.times(rows).ravel()
