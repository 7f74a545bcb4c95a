"""Whatever is not a pass raises, and says which kind of thing went wrong."""

import pickle
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import optax
import pytest
import torch

from unspiral import find_binary
from unspiral.testing import BadInput, CheckFailed, OptimizerRefused, ProgramError, assert_optimizer
from unspiral.torch import ComplexAdam


def sgd(params: np.ndarray, grads: np.ndarray, state: dict) -> np.ndarray:
    return params - 0.01 * grads


def test_an_inconclusive_check_is_an_assertion_error() -> None:
    with pytest.raises(AssertionError) as caught:
        assert_optimizer(lambda params, grads, state: params, "sgd:lr=0")
    assert caught.value.verdict == "inconclusive"
    assert str(caught.value) == caught.value.report["explanation"]
    assert pickle.loads(pickle.dumps(caught.value)).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("spec", "named"),
    [("adamm:lr=1", "adamm"), ("sgd:lr=1,beta9=1", "beta9"), ("sgd", "lr"), ("--help", "--help")],
)
def test_a_bad_spec_is_not_a_wrong_answer(spec: str, named: str) -> None:
    with pytest.raises(BadInput, match=named):
        assert_optimizer(sgd, spec)


def asserting() -> optax.GradientTransformation:
    raise AssertionError("beta must be positive")


@pytest.mark.parametrize(
    "factory",
    [
        partial(torch.optim.SGD, lr=0.01, momentum=-0.5),
        partial(torch.optim.SGD, lr=0.01, momentum=0.5j),
        asserting,
    ],
)
def test_a_refusal_is_not_a_wrong_answer(factory: object) -> None:
    with pytest.raises(OptimizerRefused, match="refused its arguments") as caught:
        assert_optimizer(factory, "momentum:lr=0.01,beta=-0.5")
    assert not isinstance(caught.value, AssertionError)
    assert str(caught.value.__cause__) in str(caught.value)


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (torch.optim.SGD([torch.zeros(1)]), "of type SGD"),
        (ComplexAdam, "needs the arguments params, lr, beta1"),
        (lambda params, grads: params, "needs the arguments params, grads"),
        (lambda params: None, "returned NoneType"),
        (lambda: None, "returned NoneType"),
        (lambda params, grads, state: None, "step 1 returned object"),
        (lambda params, grads, state: params[1:], "step 1 returned float32 of shape"),
        (lambda params, grads, state: params + 0j, "step 1 returned complex"),
    ],
)
def test_what_is_no_optimizer_is_a_type_error(factory: object, message: str) -> None:
    with pytest.raises(TypeError, match=message):
        assert_optimizer(factory, "sgd:lr=0.01")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": "float16"}, "dtype"),
        ({"dtype": "float64"}, "jax_enable_x64"),
        ({"elements": 10}, "elements"),
        ({"steps": 0}, "step"),
        ({"schedule": [0.01]}, "1 step sizes"),
        ({"schedule": lambda t: float("nan")}, "lr at step 1"),
        ({"device": "cpu"}, "only a PyTorch optimizer"),
    ],
)
def test_a_bad_option_is_named(options: dict, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        assert_optimizer(optax.sgd(0.01), "sgd:lr=0.01", **options)


@pytest.mark.parametrize(
    ("output", "code"),
    [
        ("", 0),
        ("[]", 0),
        ("{}", 0),
        ("{}", 101),
        ('{"verdict": "fail"}', 0),
        ('{"verdict": "pass"}', 1),
        ('{"verdict": "pass"}', 101),
    ],
)
def test_a_broken_program_is_never_a_pass(
    output: str, code: int, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    broken = tmp_path / "unspiral"
    broken.write_text(
        f'#!/bin/sh\n[ "$1" = probe ] && exec {shlex.quote(str(find_binary()))} "$@"\n'
        f"echo '{output}'\nexit {code}\n"
    )
    broken.chmod(0o755)
    monkeypatch.setenv("UNSPIRAL_BINARY", str(broken))
    with pytest.raises(ProgramError, match=f"check` exited with {code}"):
        assert_optimizer(sgd, "sgd:lr=0.01")


def test_only_a_verdict_is_an_assertion_error() -> None:
    kinds = (CheckFailed, BadInput, OptimizerRefused, ProgramError)
    assert [issubclass(kind, AssertionError) for kind in kinds] == [True, False, False, False]
