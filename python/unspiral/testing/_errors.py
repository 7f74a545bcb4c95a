"""The ways in which a check does not pass. Only `CheckFailed` is an `AssertionError`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any


class CheckFailed(AssertionError):
    """The optimizer is not the rule, or the trace could not show that it is.

    `report` is the JSON of `unspiral check`.
    """

    # Unpickling passes the message alone, and restores `report` afterwards.
    def __init__(self, message: str, report: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.report = dict(report or {})

    @property
    def verdict(self) -> str:
        """`fail` or `inconclusive`."""
        return str(self.report["verdict"])

    @property
    def diagnosis(self) -> str | None:
        """The variant, or the one key, that explains the whole trace."""
        diagnosis: str | None = self.report.get("diagnosis")
        return diagnosis


class BadInput(ValueError):
    """The program refused its input, such as a misspelt SPEC. Nothing was checked."""


class OptimizerRefused(Exception):
    """The optimizer could not be built from its arguments. Nothing was checked."""


class ProgramError(RuntimeError):
    """The program crashed, or gave an answer that is no verdict. Nothing was checked."""


@contextmanager
def refusals() -> Iterator[None]:
    """Surrounds the building of an optimizer, where an `assert` must not read as a wrong answer."""
    try:
        yield
    except (AssertionError, RuntimeError, TypeError, ValueError) as error:
        raise OptimizerRefused(
            f"the optimizer refused its arguments, so no step was checked: "
            f"{type(error).__name__}: {error}"
        ) from error
