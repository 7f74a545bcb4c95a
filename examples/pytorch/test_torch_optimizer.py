"""A right and a wrong PyTorch optimizer. Run with `pytest examples/pytorch`."""

from functools import partial

import pytest
import torch
from torch.optim.optimizer import ParamsT

from unspiral.testing import CheckFailed, assert_optimizer


def test_adam_is_adam() -> None:
    assert_optimizer(lambda params: torch.optim.Adam(params, lr=1e-3), "adam:lr=0.001")


class OneComplexBuffer(torch.optim.Optimizer):
    """Complex momentum as one would first write it. It is right until training is resumed."""

    def __init__(self, params: ParamsT, lr: float, beta: complex) -> None:
        super().__init__(params, {"lr": lr, "beta": beta})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for param in group["params"]:
                state = self.state[param]
                # The fault: load_state_dict casts this buffer to the parameter's real type.
                state["m"] = group["beta"] * state.get("m", 0) - param.grad
                param.add_(state["m"].real, alpha=group["lr"])


@pytest.mark.filterwarnings("ignore:Casting complex values", "ignore:Optimizer.load_state_dict")
def test_a_complex_buffer_does_not_survive_a_checkpoint() -> None:
    factory = partial(OneComplexBuffer, lr=0.01, beta=0.8 + 0.3j)
    spec = "complex-momentum:lr=0.01,beta=0.8+0.3i"
    assert_optimizer(factory, spec, reload=False)

    # Call it outside `raises` to see the message.
    with pytest.raises(CheckFailed) as failure:
        assert_optimizer(factory, spec)
    assert failure.value.diagnosis == "imaginary-reset"
