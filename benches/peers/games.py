"""Eigenvalues, a radius, tuning and a map."""

import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import differential_evolution

from .timing import Peers, Timed, Tree, calls_a_second, noise


def jacobian(n: int) -> NDArray[np.float64]:
    matrix: NDArray[np.float64] = noise(n * n).reshape(n, n) * (1.5 / n**0.5) + np.eye(n)
    return matrix


def eigenvalues(n: int) -> Peers:
    matrix = jacobian(n)
    radius = np.abs(np.linalg.eigvals(matrix)).max()
    yield Timed("numpy eigvals", calls_a_second(lambda: np.linalg.eigvals(matrix)), radius)


def analyze(n: int) -> Peers:
    """Only the Jacobian's eigenvalues are timed. Theorem 3 then gives the radius."""
    matrix, lr, beta = jacobian(n), 0.3, -0.2
    b = 1 + beta - lr * np.linalg.eigvals(matrix)
    radius = max(np.abs(b + sign * np.sqrt(b * b - 4 * beta)).max() for sign in (1, -1)) / 2
    yield Timed("numpy eigvals", calls_a_second(lambda: np.linalg.eigvals(matrix)), radius)


def cubic(lr: Tree, beta: Tree, eigenvalue: Tree) -> Tree:
    """Complex momentum's z^3 + a z^2 + b z + c."""
    twice, square = 2 * beta.real, abs(beta) ** 2
    return eigenvalue * lr - 1 - twice, square + twice - eigenvalue * lr * beta.real, -square


def tune(n: int) -> Peers:
    matrix, found = jacobian(n), []

    def work() -> None:
        values = np.linalg.eigvals(matrix)
        values = values[values.imag >= 0]
        companions = np.zeros((len(values), 3, 3), complex)
        companions[:, 1, 0] = companions[:, 2, 1] = 1

        def radius(point: Tree) -> float:
            for k, term in enumerate(cubic(point[0], point[1] * np.exp(1j * point[2]), values)):
                companions[:, 0, k] = -term
            return float(np.abs(np.linalg.eigvals(companions)).max())

        found.append(differential_evolution(radius, [(0, 2), (0, 1), (0, np.pi)], seed=0).fun)

    yield Timed("scipy differential_evolution", calls_a_second(work), found[0])


def cardano(angles: Tree, moduli: Tree) -> Tree:
    a, b, c = cubic(0.1, moduli[:, None] * jnp.exp(1j * angles), 1j)
    p, q = b - a * a / 3, 2 * a * a * a / 27 - a * b / 3 + c
    radical = jnp.sqrt(q * q / 4 + p * p * p / 27)
    u = (jnp.where((radical * q.conj()).real < 0, radical, -radical) - q / 2) ** (1 / 3)
    v = -p / (3 * u)
    turns = np.exp(2j * np.pi * np.arange(3) / 3)
    first, second, third = (abs(u * turn + v * turn.conj() - a / 3) for turn in turns)
    return jnp.maximum(first, jnp.maximum(second, third))


def radius_map(side: int) -> Peers:
    with jax.enable_x64(True), tempfile.TemporaryDirectory() as folder:
        axes, radii = (jnp.linspace(0, np.pi, side), jnp.linspace(0, 1, side)), jax.jit(cardano)
        rate = calls_a_second(lambda: np.save(Path(folder) / "map.npy", radii(*axes)))
        least = float(radii(*axes).min())
    yield Timed("JAX jit, Cardano", side * side * rate, least)
