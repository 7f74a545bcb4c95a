"""How the probe's columns are spread over tensors."""

import math
from collections.abc import Iterable

import numpy as np

from ._run import Array

# Odd sizes leave a tail after any vector width. The probe repeats its kinds of column within 70,
# so each of the larger tensors gets them all.
_LEADING: list[tuple[int, ...]] = [(7, 11), (), (13, 7), (3, 5, 5)]
TRANSPOSED = 2
ELEMENTS = 331


def shapes(elements: int) -> list[tuple[int, ...]]:
    # An empty last tensor has been known to cancel the update of the one before it.
    return [*_LEADING, (elements - sum(map(math.prod, _LEADING)),), (0,)]


def split(row: Array) -> list[Array]:
    """Copies of the parts of `row`, one for each tensor."""
    layout = shapes(len(row))
    parts = np.split(row, np.cumsum([math.prod(shape) for shape in layout[:-1]]))
    return [part.reshape(shape).copy() for part, shape in zip(parts, layout, strict=True)]


def join(parts: Iterable[Array]) -> Array:
    return np.concatenate([part.reshape(-1) for part in parts])


def locate(index: int, elements: int) -> tuple[int, str]:
    """The number of the tensor that holds column `index`, and the place in words."""
    offset = index
    for number, shape in enumerate(shapes(elements)):
        if offset < math.prod(shape):
            position = [int(i) for i in np.unravel_index(offset, shape)]
            return number, f"Index {index} is {position} of parameter {number}, of shape {shape}"
        offset -= math.prod(shape)
    raise IndexError(f"index {index} is past the {elements} elements of the probe")
