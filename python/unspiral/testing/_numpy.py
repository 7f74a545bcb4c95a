"""Replays the probe through a function `step(params, grads, state) -> params`."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._run import Array, Run


def replay(step: Callable[[Array, Array, dict[str, Any]], object], run: Run) -> Iterator[Array]:
    """The parameters after each step."""
    row = run.start
    state: dict[str, Any] = {}
    for t, grads in enumerate(run.grads):
        if run.lr is not None:
            state["lr"] = run.lr[t]
        new = np.asarray(step(row.copy(), grads.copy(), state))
        if new.shape != row.shape or new.dtype.kind != "f":
            raise TypeError(
                f"step {t + 1} returned {new.dtype} of shape {new.shape}; "
                f"expected the new parameters, real and of shape {row.shape}"
            )
        row = new.astype(row.dtype)
        yield row
