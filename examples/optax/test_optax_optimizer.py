"""A right and a wrong optax transformation. Run with `pytest examples/optax`."""

import optax
import pytest

from unspiral.testing import CheckFailed, assert_optimizer


def test_adam_is_adam() -> None:
    assert_optimizer(optax.adam(1e-3), "adam:lr=0.001")


def test_eps_under_the_root_is_not_adam() -> None:
    # The fault: under the root, 1e-8 acts like 1e-4. Gradients near 1 do not show it.
    wrong = optax.adam(1e-3, eps=0.0, eps_root=1e-8)

    # Call it outside `raises` to see the message.
    with pytest.raises(CheckFailed) as failure:
        assert_optimizer(wrong, "adam:lr=0.001")
    assert failure.value.diagnosis == "eps-inside-sqrt"

    # A departure that is meant can be declared.
    assert_optimizer(wrong, "adam:lr=0.001,variant=eps-inside-sqrt")
