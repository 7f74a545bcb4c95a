"""Wrong optimizers are caught, above all those that only the recorder's layout can show."""

from collections.abc import Callable
from functools import partial

import optax
import pytest
import torch
from torch import Tensor

from unspiral.testing import CheckFailed, assert_optimizer
from unspiral.torch import ComplexAdam

Update = Callable[[Tensor, Tensor, dict], None]


class Custom(torch.optim.Optimizer):
    """Applies `update(param, grad, state)` to each tensor."""

    def __init__(self, params: list[Tensor], update: Update) -> None:
        super().__init__(params, {})
        self.update = update

    @torch.no_grad()
    def step(self) -> None:
        for param in self.param_groups[0]["params"]:
            self.update(param, param.grad, self.state[param])


def failure(factory: object, spec: str, **options: object) -> CheckFailed:
    with pytest.raises(CheckFailed) as caught:
        assert_optimizer(factory, spec, **options)
    assert caught.value.verdict == "fail"
    assert caught.value.report["explanation"] in str(caught.value)
    return caught.value


@pytest.mark.parametrize(
    ("factory", "diagnosis"),
    [
        (partial(torch.optim.Adam, lr=1.001e-3), "lr"),
        (partial(torch.optim.Adam, betas=(0.9, 0.99)), "beta2"),
        (partial(torch.optim.Adam, maximize=True), "maximize"),
        (optax.adam(1.001e-3), "lr"),
        (optax.adam(1e-3, mu_dtype="bfloat16"), "low-precision-state"),
    ],
)
def test_a_changed_adam_is_diagnosed(factory: object, diagnosis: str) -> None:
    assert failure(factory, "adam:lr=0.001").diagnosis == diagnosis


@pytest.mark.filterwarnings("ignore:Casting complex values", "ignore:Optimizer.load_state_dict")
def test_an_imaginary_part_lost_on_load_is_caught() -> None:
    def update(param: Tensor, grad: Tensor, state: dict) -> None:
        state["m"] = (0.8 + 0.3j) * state.get("m", 0) - grad
        param.add_(state["m"].real, alpha=0.01)

    factory, spec = partial(Custom, update=update), "complex-momentum:lr=0.01,beta=0.8+0.3i"
    assert_optimizer(factory, spec, reload=False)
    caught = failure(factory, spec)
    assert (caught.diagnosis, caught.report["first_step"]) == ("imaginary-reset", 21)
    assert "After step 20" in str(caught)


def test_state_that_is_not_loaded_is_caught() -> None:
    class Forgetful(ComplexAdam):
        def load_state_dict(self, state_dict: dict) -> None:
            pass

    factory, spec = partial(Forgetful, lr=1e-3, beta1=0.5j), "complex-adam:lr=0.001,beta1=0.5i"
    assert_optimizer(factory, spec, reload=False)
    assert failure(factory, spec).diagnosis == "state-reset"


def test_state_hung_on_a_parameter_is_caught() -> None:
    def update(param: Tensor, grad: Tensor, state: dict) -> None:
        param.buffer = 0.9 * getattr(param, "buffer", 0) + grad
        param.sub_(param.buffer, alpha=0.01)

    factory, spec = partial(Custom, update=update), "momentum:lr=0.01,beta=0.9"
    assert_optimizer(factory, spec, reload=False)
    assert failure(factory, spec).diagnosis == "state-reset"


def test_an_update_lost_in_a_copy_of_a_transposed_tensor_is_caught() -> None:
    def update(param: Tensor, grad: Tensor, state: dict) -> None:
        param.reshape(-1).sub_(grad.reshape(-1), alpha=0.01)

    assert "transposed" in str(failure(partial(Custom, update=update), "sgd:lr=0.01"))


@pytest.mark.parametrize("width", [2, 4, 8, 64])
def test_a_skipped_tail_is_caught(width: int) -> None:
    def update(param: Tensor, grad: Tensor, state: dict) -> None:
        whole = torch.arange(param.numel()) < param.numel() // width * width
        param.sub_(grad * whole.reshape(param.shape), alpha=0.01)

    assert failure(partial(Custom, update=update), "sgd:lr=0.01").diagnosis == "tail-skipped"


@pytest.mark.parametrize("skipped", range(5))
def test_any_one_tensor_left_out_is_caught(skipped: int) -> None:
    def factory(params: list[Tensor]) -> torch.optim.Optimizer:
        del params[skipped]
        return torch.optim.SGD(params, lr=0.01)

    assert f"of parameter {skipped}," in str(failure(factory, "sgd:lr=0.01"))


def test_a_counter_shared_between_tensors_is_caught() -> None:
    class Shared(torch.optim.Optimizer):
        def __init__(self, params: list[Tensor], per_tensor: bool) -> None:
            super().__init__(params, {"t": 0, "per_tensor": per_tensor})

        @torch.no_grad()
        def step(self) -> None:
            group = self.param_groups[0]
            for number, param in enumerate(group["params"]):
                group["t"] += group["per_tensor"] or number == 0
                state = self.state[param]
                state["v"] = 0.999 * state.get("v", 0) + 0.001 * param.grad**2
                root = (state["v"] / (1 - 0.999 ** group["t"])).sqrt()
                param.sub_(param.grad / (root + 1e-8), alpha=1e-3)

    spec = "adam:lr=0.001,beta1=0"
    assert_optimizer(partial(Shared, per_tensor=False), spec)
    assert failure(partial(Shared, per_tensor=True), spec).report["first_step"] == 1


def test_a_gradient_kept_without_a_copy_is_caught() -> None:
    def update(keep: Callable, param: Tensor, grad: Tensor, state: dict) -> None:
        param.sub_(2 * grad - state.get("previous", grad), alpha=0.01)
        state["previous"] = keep(grad)

    spec = "optimistic:lr=0.01"
    assert_optimizer(partial(Custom, update=partial(update, torch.clone)), spec)
    caught = failure(partial(Custom, update=partial(update, torch.detach)), spec)
    assert caught.report["first_step"] == 2


def test_an_optimizer_cannot_rewrite_the_recorded_gradients() -> None:
    def update(param: Tensor, grad: Tensor, state: dict) -> None:
        param.sub_(grad.mul_(2), alpha=0.01)

    def step(params: object, grads: object, state: dict) -> object:
        grads *= 2
        params -= 0.01 * grads
        return params

    assert failure(partial(Custom, update=update), "sgd:lr=0.01").diagnosis == "lr"
    assert failure(step, "sgd:lr=0.01").diagnosis == "lr"


def test_a_nan_is_caught() -> None:
    assert failure(lambda x, g, state: x * float("nan"), "sgd:lr=0.01").report["first_step"] == 1
