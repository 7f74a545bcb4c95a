"""Records a trace, and saves it."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import DTypeLike

from .. import _keys
from .._files import destination, save
from . import _layout, _program
from ._factory import Factory, Kind, resolve
from ._run import Array, Run

Schedule = Callable[[int], Any] | Iterable[SupportsFloat]
STEPS = 40


def record(
    factory: Factory,
    path: str | os.PathLike[str],
    *,
    schedule: Schedule | None = None,
    dtype: DTypeLike = "float32",
    steps: int = STEPS,
    elements: int = _layout.ELEMENTS,
    seed: int | None = None,
    reload: bool = True,
    device: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Runs an optimizer on the probe, and saves the trace at `path`, which ends in `.npz`.

    `factory` is one of:

    - a callable from a list of parameters to a PyTorch optimizer, such as its class;
    - an optax transformation, or a callable without arguments that returns one;
    - a function `step(params, grads, state)` of numpy vectors that returns the new parameters.
      `state` is a dict that starts empty and is kept between steps.

    `schedule` is a step size for each step, or a function of the step counted from 0. It is saved
    as `lr`, and set in a PyTorch optimizer's groups or as `state["lr"]`. An optax transformation
    must be built with it.

    `reload` and `device` concern PyTorch. With `reload`, the state is saved halfway and loaded
    into a new optimizer.

    The file appears whole or not at all. Raises `FileExistsError` unless `overwrite` is set, and
    `OptimizerRefused` if the optimizer cannot be built.
    """
    path = destination(path, "trace", overwrite)
    kind, optimizer = resolve(factory)
    run = plan(schedule, dtype, steps, elements, seed, reload, device)
    save(trace(kind, optimizer, run), path, overwrite)
    return path


def plan(
    schedule: Schedule | None,
    dtype: DTypeLike,
    steps: int,
    elements: int,
    seed: int | None,
    reload: bool,
    device: str | None,
) -> Run:
    if dtype is None or np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype is {dtype!r}; expected 'float32' or 'float64'")
    if elements < _layout.ELEMENTS:
        raise ValueError(f"elements is {elements}; expected {_layout.ELEMENTS} or more")
    grads, start = _program.probe(steps, elements, seed)
    lr = None if schedule is None else _step_sizes(schedule, steps)
    return Run(grads.astype(dtype), start.astype(dtype), lr, reload, device)


def trace(kind: Kind, optimizer: Factory, run: Run) -> dict[str, Array]:
    if run.device is not None and kind != "torch":
        raise ValueError(f"device is {run.device!r}, but only a PyTorch optimizer takes one")
    rows = list(_recorder(kind)(optimizer, run))
    arrays = {"grads": run.grads, "params": np.stack([run.start, *rows])}
    if run.lr is not None:
        arrays["lr"] = np.array(run.lr, np.float64)
    return arrays


def _step_sizes(schedule: Schedule, steps: int) -> list[float]:
    values = [schedule(t) for t in range(steps)] if callable(schedule) else list(schedule)
    if len(values) != steps:
        raise ValueError(f"the schedule has {len(values)} step sizes; expected {steps}")
    return [_keys.non_negative(f"lr at step {t + 1}", float(lr)) for t, lr in enumerate(values)]


def _recorder(kind: Kind) -> Callable[[Any, Run], Iterator[Array]]:
    # Imported here, so that a user needs only the library that is being checked.
    if kind == "torch":
        from . import _torch

        return _torch.replay
    if kind == "optax":
        from . import _optax

        return _optax.replay
    from . import _numpy

    return _numpy.replay
