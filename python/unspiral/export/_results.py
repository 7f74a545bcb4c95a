"""What an export gives, and its file. `docs/files.md` describes the format."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._files import destination, save

VERSION = 1


@dataclass(frozen=True, eq=False, kw_only=True)
class _Export:
    players: tuple[int, ...]
    rounding: float
    stationarity: float
    stationary: bool

    def _arrays(self) -> dict[str, Any]:
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Saves it at `path`, which ends in `.npz`.

        The file appears whole or not at all. Raises `FileExistsError` unless `overwrite` is set.
        """
        path = destination(path, "export", overwrite)
        common = {
            "players": self.players,
            "rounding": self.rounding,
            "stationarity": self.stationarity,
            "stationary": self.stationary,
            "unspiral_version": VERSION,
        }
        save(self._arrays() | common, path, overwrite)
        return path


@dataclass(frozen=True, eq=False, kw_only=True)
class Jacobian(_Export):
    """The Jacobian of a game's joint gradient.

    `matrix[i, j]` is the derivative by parameter j of parameter i's gradient. `players` are the
    players' sizes, and `rounding` is the epsilon of the coarsest type in the game. `stationarity`
    is a lower bound on the distance to an equilibrium of the linearised game, over the parameters'
    norm; `stationary` is whether it is at most the square root of `rounding`.
    """

    matrix: NDArray[np.floating[Any]]

    def _arrays(self) -> dict[str, Any]:
        return {"jacobian": self.matrix}


@dataclass(frozen=True, eq=False, kw_only=True)
class Spectrum(_Export):
    """A Jacobian's leading `eigenvalues`, by falling modulus. Other fields are as in `Jacobian`.

    Each is an exact eigenvalue of a matrix that is within its entry of `residuals` of the Jacobian,
    in the 2-norm and up to rounding.
    """

    eigenvalues: NDArray[np.complex128]
    residuals: NDArray[np.float64]

    @property
    def partial(self) -> bool:
        """Whether the Jacobian has other eigenvalues too."""
        return len(self.eigenvalues) < sum(self.players)

    def _arrays(self) -> dict[str, Any]:
        return {
            "eigenvalues": self.eigenvalues,
            "residuals": self.residuals,
            "partial": self.partial,
        }
