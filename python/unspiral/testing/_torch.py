"""Replays the probe through a PyTorch optimizer."""

import io
from collections.abc import Callable, Iterator

import torch

from . import _layout
from ._errors import refusals
from ._run import Array, Run

_Factory = Callable[[list[torch.nn.Parameter]], object]


def replay(factory: _Factory, run: Run) -> Iterator[Array]:
    """The parameters after each step."""
    params = _parameters(run.start, run.device)
    optimizer = _build(factory, params)
    row = run.start
    for t, grads in enumerate(run.grads):
        if t == run.reload_after:
            # New tensors too, as after a restart: state hung on a parameter is not saved.
            params = _parameters(row, run.device)
            optimizer = _reloaded(optimizer, _build(factory, params))
        if run.lr is not None:
            _set_lr(optimizer, run.lr[t])
        for param, grad in zip(params, _layout.split(grads), strict=True):
            # Autograd gives a gradient its parameter's strides, and fused optimizers rely on that.
            # The tensor is reused, as under `zero_grad(set_to_none=False)`, which shows up an
            # optimizer that keeps a gradient without copying it.
            if param.grad is None:
                param.grad = torch.empty_like(param)
            param.grad.copy_(torch.from_numpy(grad))
        optimizer.step()
        row = _layout.join(param.detach().cpu().numpy() for param in params)
        yield row


def _parameters(row: Array, device: str | None) -> list[torch.nn.Parameter]:
    tensors = [torch.tensor(part, device=device) for part in _layout.split(row)]
    tensors[_layout.TRANSPOSED] = tensors[_layout.TRANSPOSED].t().contiguous().t()
    return [torch.nn.Parameter(tensor) for tensor in tensors]


def _build(factory: _Factory, params: list[torch.nn.Parameter]) -> torch.optim.Optimizer:
    with refusals():
        optimizer = factory(list(params))
    if not isinstance(optimizer, torch.optim.Optimizer):
        raise TypeError(
            f"given parameters, the factory returned {type(optimizer).__name__}; "
            "expected a torch.optim.Optimizer"
        )
    return optimizer


def _reloaded(old: torch.optim.Optimizer, new: torch.optim.Optimizer) -> torch.optim.Optimizer:
    saved = io.BytesIO()
    torch.save(old.state_dict(), saved)
    saved.seek(0)
    # The bytes are our own, and an optimizer may rightly keep objects of any class.
    new.load_state_dict(torch.load(saved, weights_only=False))
    return new


def _set_lr(optimizer: torch.optim.Optimizer, lr: float) -> None:
    for group in optimizer.param_groups:
        if isinstance(group["lr"], torch.Tensor):
            group["lr"].fill_(lr)
        else:
            group["lr"] = lr
