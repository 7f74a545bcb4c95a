"""What every peer shares: the inputs and the clock of `unspiral bench`."""

import cmath
import math
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

BETA1 = cmath.rect(0.8, math.pi / 8)
BETA2, EPS = 0.999, 1e-8

Tree = Any  # an array, or nested tuples and lists of them


class Timed(NamedTuple):
    """One peer's way of doing the work."""

    name: str
    rate: float
    result: float | None = None
    is_comparable: bool = True  # false where it works at a lower precision


Peers = Iterator[Timed]


def calls_a_second(work: Callable[[], object]) -> float:
    """The median of up to five timings, after a call that compiles and warms up."""
    work()
    begun = time.perf_counter()
    rates: list[float] = []
    while len(rates) < 5 and time.perf_counter() - begun < 5:
        started, calls = time.perf_counter(), 0
        while time.perf_counter() - started < 0.2:
            work()
            calls += 1
        rates.append(calls / (time.perf_counter() - started))
    return sorted(rates)[len(rates) // 2]


def noise(count: int) -> NDArray[np.float64]:
    """SplitMix64's outputs as values from -1 to 1."""
    z = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        z = (z ^ (z >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray((z ^ (z >> np.uint64(31))) >> np.uint64(11), np.float64) / 2.0**52 - 1
