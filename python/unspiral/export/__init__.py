"""Exports a game in PyTorch or JAX, for `unspiral analyze`, `tune`, `map` and `simulate`.

jacobian([loss_d, loss_g], [discriminator, generator]).save("game.npz")
"""

from ._arnoldi import leading_eigenvalues
from ._dense import jacobian
from ._game import zero_sum
from ._point import NotStationaryWarning
from ._results import Jacobian, Spectrum

__all__ = [
    "Jacobian",
    "NotStationaryWarning",
    "Spectrum",
    "jacobian",
    "leading_eigenvalues",
    "zero_sum",
]
