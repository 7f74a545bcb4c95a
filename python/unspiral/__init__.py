"""Checks that an optimizer is the rule it claims to be, and ships optimizers for games.

`unspiral.testing` records an optimizer and has the `unspiral` program judge it. `unspiral.export`
saves a game's Jacobian for it to analyse. `unspiral.torch` and `unspiral.optax` hold the
optimizers, and only they need those libraries to be imported.
"""

from ._binary import find_binary
from ._gain import gain

__all__ = ["find_binary", "gain"]
