"""The leading eigenvalues of a Jacobian that is too large to form."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _dense, _game
from ._field import Field, Vector
from ._point import examine
from ._results import Spectrum

Complex = NDArray[np.complex128]
MOST = 1000


def leading_eigenvalues(
    losses: _game.Losses,
    params: Sequence[Any],
    count: int = 20,
    *,
    restarts: int = 100,
    seed: int = 0,
) -> Spectrum:
    """The `count` eigenvalues of largest modulus, by restarted Arnoldi iteration. It needs scipy.

    `losses` and `params` are as for `jacobian`. A conjugate pair is never split, so there may be
    one more. If `restarts` run out, it warns and returns those that have converged, or raises
    `RuntimeError` if none has. `seed` sets the starting vector.
    """
    if not 1 <= count <= MOST:
        raise ValueError(f"count is {count}; expected 1 to {MOST}")
    field = _game.field(losses, params)
    stationarity, stationary = examine(field)
    # A basis of twice the count, and at least 20, is what ARPACK advises; a wider one separates
    # close moduli in fewer products.
    width = max(2 * count + 1, 40)
    if field.size <= width:
        values, vectors = np.linalg.eig(_dense.matrix(field).T.astype(np.float64))
    else:
        values, vectors = _arpack(field, count, width, restarts, seed)

    # The Jacobian is real, so one of each pair stands for both. ARPACK may return either alone.
    alone = ~np.isin(values.conj(), values)
    kept = np.flatnonzero((values.imag >= 0) | alone)
    eigenvalues: list[complex] = []
    residuals: list[float] = []
    for index in kept[np.argsort(-np.abs(values[kept]), kind="stable")]:
        if len(eigenvalues) >= count:
            break
        value = complex(values[index].real, abs(values[index].imag))
        pair = [value, value.conjugate()] if value.imag else [value]
        eigenvalues += pair
        residuals += [_residual(field, values[index], vectors[:, index])] * len(pair)
    return Spectrum(
        eigenvalues=np.array(eigenvalues, np.complex128),
        residuals=np.array(residuals),
        players=field.players,
        rounding=field.epsilon,
        stationarity=stationarity,
        stationary=stationary,
    )


def _arpack(
    field: Field, count: int, width: int, restarts: int, seed: int
) -> tuple[Complex, Complex]:
    """Eigenvalues and left eigenvectors: the transpose has the same spectrum."""
    from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigs

    start = np.random.default_rng(seed).standard_normal(field.size)
    scale = np.linalg.norm(_times(field, start)) / np.linalg.norm(start)
    if not scale:
        return np.zeros(count, np.complex128), np.eye(field.size, count, dtype=np.complex128)
    # ARPACK's test of convergence has an absolute floor, so it is given a matrix of unit scale.
    shape = (field.size, field.size)
    operator = LinearOperator(shape, lambda v: _times(field, v) / scale, dtype=np.float64)
    # A product is a long sum of rounded terms, so the last quarter of the digits is not asked for.
    tolerance = field.epsilon**0.75
    try:
        values, vectors = eigs(
            operator, count, v0=start, ncv=width, maxiter=restarts, tol=tolerance
        )
    except ArpackNoConvergence as stopped:
        values, vectors = stopped.eigenvalues, stopped.eigenvectors
        message = f"{len(values)} of {count} eigenvalues converged in {restarts} restarts"
        if not len(values):
            raise RuntimeError(f"{message}; raise restarts or count") from stopped
        warnings.warn(f"{message}, and larger ones may be missing; raise restarts", stacklevel=3)
    return values * scale, vectors


def _times(field: Field, vector: Vector) -> Vector:
    return field.times(np.ascontiguousarray(vector).reshape(1, -1)).ravel()


def _residual(field: Field, value: complex, vector: Complex) -> float:
    """|v J - value v| for the unit vector v, from fresh products and not ARPACK's own estimate."""
    image = _times(field, vector.real) + (1j * _times(field, vector.imag) if value.imag else 0)
    return float(np.linalg.norm(image - value * vector) / np.linalg.norm(vector))
