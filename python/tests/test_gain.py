"""`gain` is the factor on a steady gradient."""

import cmath
import math

import pytest
import torch

from unspiral import gain
from unspiral.torch import ComplexAdam


@pytest.mark.parametrize(("beta", "expected"), [(0, 1), (-0.5, 2 / 3), (0.5, 2), (0.5j, 0.8)])
def test_gains_worked_by_hand(beta: complex, expected: float) -> None:
    assert gain(beta) == pytest.approx(expected, rel=1e-15)


@pytest.mark.parametrize("beta", [1, -1, 2j, math.nan])
def test_a_buffer_that_never_settles_has_no_gain(beta: complex) -> None:
    with pytest.raises(ValueError, match="modulus"):
        gain(beta)


@pytest.mark.parametrize("beta1", [-0.5, cmath.rect(0.8, math.pi / 8)])
def test_at_equal_gain_complex_adam_steps_as_far_as_adam(beta1: complex) -> None:
    ours, theirs = (torch.zeros(1, dtype=torch.float64) for _ in range(2))
    optimizers = ComplexAdam([ours], 2e-4 / gain(beta1), beta1), torch.optim.Adam([theirs], 2e-4)
    for _ in range(150):
        for param, optimizer in zip((ours, theirs), optimizers, strict=True):
            param.zero_()
            param.grad = torch.full_like(param, 3.0)
            optimizer.step()
    # What is left of the start is 0.8^150, or 3e-15.
    assert ours.item() == pytest.approx(theirs.item(), rel=1e-12, abs=0)
