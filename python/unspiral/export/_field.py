"""The joint gradient at a point, in terms that are the same for PyTorch and JAX."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

# From the players' parameters, as they were given, to the list of their losses.
Evaluate = Callable[[list[Any]], list[Any]]


@dataclass(frozen=True)
class Field:
    """Each player's gradient of its own loss by its own parameters, one after another."""

    players: tuple[int, ...]
    point: Vector
    gradient: Vector
    # The type that holds the Jacobian, and the epsilon of the coarsest type that went into it.
    dtype: np.dtype[Any]
    epsilon: float
    # From a matrix U to U J, where J is the Jacobian. Reverse mode gives products from this side.
    pull: Callable[[Vector], Vector]

    @property
    def size(self) -> int:
        return sum(self.players)

    @property
    def blocks(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(accumulate(self.players, initial=0))]

    def times(self, rows: Vector) -> Vector:
        """`rows` times the Jacobian."""
        product = self.pull(rows)
        if not np.isfinite(product).all():
            raise ValueError(
                "the Jacobian is not finite at this point; look for a norm, root or logarithm "
                "at zero in the losses"
            )
        return product
