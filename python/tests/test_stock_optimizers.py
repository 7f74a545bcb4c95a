"""Right optimizers raise no false alarm."""

from functools import partial
from typing import Any

import jax
import optax
import pytest
import torch
from torch.optim import SGD, Adam, AdamW, RMSprop

from unspiral.testing import CheckFailed, assert_optimizer

TORCH = {
    "sgd:lr=0.01": partial(SGD, lr=0.01),
    "sgd:lr=0.01,weight_decay=0.1": partial(SGD, lr=0.01, weight_decay=0.1),
    "momentum:lr=0.01,beta=0.9": partial(SGD, lr=0.01, momentum=0.9),
    "momentum:lr=0.01,beta=0.9,dampening=0.5": partial(SGD, lr=0.01, momentum=0.9, dampening=0.5),
    "momentum:lr=0.01,beta=0.5,nesterov=true": partial(SGD, lr=0.01, momentum=0.5, nesterov=True),
    "momentum:lr=0.01,beta=0.9,nesterov=true,weight_decay=0.1,variant=maximize": partial(
        SGD, lr=0.01, momentum=0.9, nesterov=True, weight_decay=0.1, maximize=True
    ),
    "adam:lr=0.001": Adam,
    "adam:lr=0.0002,beta1=0,beta2=0.99": partial(Adam, lr=2e-4, betas=(0.0, 0.99)),
    "adam:lr=0.001,amsgrad=true": partial(Adam, amsgrad=True),
    "adam:lr=0.001,weight_decay=0.1": partial(Adam, weight_decay=0.1),
    "adam:lr=0.001,variant=maximize": partial(Adam, maximize=True),
    "adamw:lr=0.001,weight_decay=0.01": AdamW,
    "rmsprop:lr=0.01": RMSprop,
    "rmsprop:lr=0.01,variant=maximize": partial(RMSprop, maximize=True),
}
PATHS = [
    (spec, path)
    for spec in TORCH
    for path in ("loop", "foreach", "fused")
    if not (path == "fused" and spec.startswith("rmsprop"))  # PyTorch has none.
]

OPTAX = {
    "sgd:lr=0.01": optax.sgd(0.01),
    "momentum:lr=0.01,beta=-0.5": optax.sgd(0.01, momentum=-0.5),
    "momentum:lr=0.01,beta=0.9,nesterov=true": optax.sgd(0.01, momentum=0.9, nesterov=True),
    "adam:lr=0.001": optax.adam(1e-3),
    "adam:lr=0.001,nesterov=true": optax.nadam(1e-3),
    "adamw:lr=0.001,weight_decay=0.0001": optax.adamw(1e-3),
    "rmsprop:lr=0.01,beta2=0.9": optax.rmsprop(0.01, eps_in_sqrt=False),
    "rmsprop:lr=0.01,beta2=0.9,variant=eps-inside-sqrt": optax.rmsprop(0.01),
    "adam:lr=0.001,amsgrad=true,variant=max-after-correction": optax.amsgrad(1e-3),
    "optimistic:lr=0.01": optax.optimistic_gradient_descent(0.01),
    "optimistic-adam:lr=0.001,nesterov=true": optax.optimistic_adam_v2(1e-3),
}


@pytest.mark.parametrize(("spec", "path"), PATHS)
def test_torch_passes(spec: str, path: str) -> None:
    options: dict[str, Any] = {"foreach": False} if path == "loop" else {path: True}
    assert_optimizer(partial(TORCH[spec], **options), spec)


@pytest.mark.parametrize("spec", OPTAX)
def test_optax_passes(spec: str) -> None:
    assert_optimizer(OPTAX[spec], spec)


def test_a_class_and_callables_without_arguments_are_factories() -> None:
    class Forwarding(Adam):
        def __init__(self, *args: object, **kwargs: object) -> None:
            super().__init__(*args, **kwargs)

    for factory in (Adam, Forwarding, lambda: optax.adam(1e-3), partial(optax.adam, 1e-3)):
        assert_optimizer(factory, "adam:lr=0.001")


def test_float64_passes() -> None:
    assert_optimizer(Adam, "adam:lr=0.001", dtype="float64")
    with jax.enable_x64():
        assert_optimizer(optax.adam(1e-3), "adam:lr=0.001", dtype="float64")


def test_a_schedule_passes_only_where_it_is_declared() -> None:
    schedule = optax.linear_schedule(1e-3, 1e-4, 40)
    assert_optimizer(Adam, "adam:lr=0.001", schedule=schedule)
    assert_optimizer(lambda p: Adam(p, lr=torch.tensor(1.0)), "adam:lr=0.001", schedule=schedule)
    assert_optimizer(optax.adam(schedule), "adam:lr=0.001", schedule=schedule)
    with pytest.raises(CheckFailed):
        assert_optimizer(optax.adam(schedule), "adam:lr=0.001")
    with pytest.raises(CheckFailed):
        assert_optimizer(optax.adam(1e-3), "adam:lr=0.001", schedule=schedule)


def test_a_longer_and_wider_probe_passes() -> None:
    assert_optimizer(partial(Adam, fused=True), "adam:lr=0.001", steps=101, elements=4099, seed=7)
