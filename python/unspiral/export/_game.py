"""The ways in which losses and parameters may be given."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence, ValuesView
from typing import Any

import numpy as np

from ._field import Field

Losses = Callable[..., Sequence[Any]] | Sequence[Any]
_NO_GRAPH = "in JAX, a loss must be a function of every player's parameters"


def zero_sum(value: Any) -> Losses:  # noqa: ANN401
    """The losses of two players, of whom the first minimises `value` and the second maximises it.

    `value` is given as any loss is.
    """
    if not callable(value):
        return value, -value

    def losses(*players: object) -> tuple[Any, Any]:
        found = _call(value, list(players))
        return found, -found

    return losses


def field(losses: Losses, params: Sequence[Any]) -> Field:
    if not isinstance(params, list | tuple) or not params:
        raise TypeError("params must be a list with one entry for each player")
    players = [_listed(own) for own in params]

    def evaluate(players: list[Any]) -> list[Any]:
        found = _call(losses, players)
        if not isinstance(found, list | tuple):
            raise TypeError("there must be a list of losses; for one value, use zero_sum(value)")
        if len(found) != len(players):
            raise ValueError(f"there are {len(found)} losses for {len(players)} players")
        if not (callable(losses) or all(map(callable, found)) or _is_torch(players)):
            raise TypeError(_NO_GRAPH)
        values = [_call(loss, players) for loss in found]
        for number, value in enumerate(values, 1):
            if any(axis != 1 for axis in np.shape(value)):
                shape = tuple(np.shape(value))
                raise ValueError(f"player {number}'s loss has shape {shape}; expected one number")
        return values

    # Imported here, so that a user needs only the library that the game is written in.
    if _is_torch(players):
        from . import _torch

        found = _torch.field(evaluate, players)
    else:
        from . import _jax

        found = _jax.field(evaluate, players)
    if not (np.isfinite(found.point).all() and np.isfinite(found.gradient).all()):
        raise ValueError("the parameters or their gradients are not finite at this point")
    return found


def _call(loss: Any, players: list[Any]) -> Any:  # noqa: ANN401
    """The value of `loss`, which is one already, takes every player's parameters, or takes none."""
    if not callable(loss):
        return loss
    kinds = inspect.signature(loss).parameters.values()
    takes_players = any(
        own.kind is own.VAR_POSITIONAL or own.default is own.empty and own.kind < own.KEYWORD_ONLY
        for own in kinds
    )
    if not takes_players and not _is_torch(players):
        raise TypeError(_NO_GRAPH)
    return loss(*players) if takes_players else loss()


def _listed(own: object) -> object:
    """`own`, with what can be read only once, such as `module.parameters()`, made a list."""
    is_spent_by_reading = hasattr(own, "__next__") or isinstance(own, ValuesView)
    return list(own) if is_spent_by_reading and isinstance(own, Iterable) else own


def _is_torch(tree: object) -> bool:
    torch = sys.modules.get("torch")
    if isinstance(tree, Mapping | list | tuple):
        return any(map(_is_torch, tree.values() if isinstance(tree, Mapping) else tree))
    return torch is not None and isinstance(tree, torch.Tensor | torch.nn.Module)
