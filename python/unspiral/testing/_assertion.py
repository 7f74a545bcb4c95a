"""The assertion for test suites."""

import tempfile
from pathlib import Path

from numpy.typing import DTypeLike

from .._files import save
from . import _layout, _program, _record
from ._errors import CheckFailed
from ._factory import Factory, Kind, resolve
from ._run import Run


def assert_optimizer(
    factory: Factory,
    spec: str,
    *,
    schedule: _record.Schedule | None = None,
    dtype: DTypeLike = "float32",
    steps: int = _record.STEPS,
    elements: int = _layout.ELEMENTS,
    seed: int | None = None,
    reload: bool = True,
    device: str | None = None,
) -> None:
    """Asserts that an optimizer is the rule `spec`, such as `"adam:lr=0.001"`.

    `factory` and the options are those of `record`.

    Raises `CheckFailed`, an `AssertionError`, if the check fails or is inconclusive; `BadInput`
    if `spec` is wrong; and `OptimizerRefused` if the optimizer cannot be built.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line.
    kind, optimizer = resolve(factory)
    run = _record.plan(schedule, dtype, steps, elements, seed, reload, device)
    with tempfile.TemporaryDirectory(prefix="unspiral-") as folder:
        path = Path(folder, "trace.npz")
        save(_record.trace(kind, optimizer, run), path, overwrite=False)
        report = _program.check(path, spec)
    if report["verdict"] != "pass":
        notes = _notes(kind, run, report.get("first_step"), report.get("index"))
        raise CheckFailed("\n".join([report["explanation"], *notes]), report)


def _notes(kind: Kind, run: Run, first_step: int | None, index: int | None) -> list[str]:
    """What the recorder knows about the place of a failure, and the trace does not hold."""
    if kind == "numpy" or first_step is None or index is None:
        return []
    number, place = _layout.locate(index, len(run.start))
    transposed = kind == "torch" and number == _layout.TRANSPOSED
    notes = [f"{place}, which is transposed in memory." if transposed else f"{place}."]
    if kind == "torch" and run.reload_after is not None and first_step > run.reload_after:
        notes.append(
            f"After step {run.reload_after} the state was saved, and loaded into a new optimizer "
            "with load_state_dict. If reload=False passes, that is where the fault lies."
        )
    return notes
