"""Tells the forms of an optimizer apart, without importing PyTorch or JAX."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Literal, Protocol

from ._errors import refusals


class Transformation(Protocol):
    """The shape of an `optax.GradientTransformation`."""

    @property
    def init(self) -> Callable[..., object]: ...

    @property
    def update(self) -> Callable[..., object]: ...


Factory = Transformation | Callable[..., object]
Kind = Literal["torch", "optax", "numpy"]

_FORMS = (
    "expected a callable from a list of parameters to a PyTorch optimizer, an optax "
    "transformation, a callable without arguments that returns one, or step(params, grads, state)"
)


def resolve(factory: Factory) -> tuple[Kind, Any]:
    """The library that `factory` belongs to, and what its recorder takes."""
    if _is_transformation(factory):
        return "optax", factory
    if not callable(factory):
        raise TypeError(f"the optimizer is of type {type(factory).__name__}; {_FORMS}")

    parameters = inspect.signature(factory).parameters.values()
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    required = [p.name for p in parameters if p.default is p.empty and p.kind not in variadic]
    forwards = any(p.kind is p.VAR_POSITIONAL for p in parameters)
    if len(required) == 1 or (not required and forwards):
        return "torch", factory
    if not required:
        with refusals():
            made = factory()
        if not _is_transformation(made):
            raise TypeError(f"the factory returned {type(made).__name__}; {_FORMS}")
        return "optax", made
    target = factory.func if isinstance(factory, functools.partial) else factory
    if len(required) == 3 and not inspect.isclass(target):
        return "numpy", factory
    raise TypeError(f"the factory needs the arguments {', '.join(required)}; {_FORMS}")


def _is_transformation(value: object) -> bool:
    return not inspect.isclass(value) and hasattr(value, "init") and hasattr(value, "update")
