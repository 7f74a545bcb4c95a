"""The optax transformations are their rules, and compose as optax's own do."""

import cmath
import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from unspiral.optax import complex_adam, complex_momentum, negative_momentum
from unspiral.testing import assert_optimizer

TURNED = cmath.rect(0.8, math.pi / 8)
PLAIN = {
    "momentum:lr=0.01,beta=-0.5": partial(negative_momentum, beta=-0.5),
    "complex-momentum:lr=0.01,beta=0.8@pi/8": partial(complex_momentum, beta=TURNED),
    "complex-adam:lr=0.01,beta1=0.8@pi/8": partial(complex_adam, beta1=TURNED),
}
RULES = {spec: rule(0.01) for spec, rule in PLAIN.items()} | {
    "momentum:lr=0.01,beta=-0.5,dampening=0.25,nesterov=true,weight_decay=0.1": negative_momentum(
        0.01, -0.5, dampening=0.25, nesterov=True, weight_decay=0.1
    ),
    "complex-momentum:lr=0.01+0.02i,beta=0.9i": complex_momentum(0.01 + 0.02j, 0.9j),
    "complex-adam:lr=0.001,beta1=-0.5,beta2=0,eps=1e-6": complex_adam(1e-3, -0.5, 0, 1e-6),
}


@pytest.mark.parametrize("spec", RULES)
def test_each_is_its_rule(spec: str) -> None:
    assert_optimizer(RULES[spec], spec)


@pytest.mark.parametrize("spec", PLAIN)
def test_each_is_its_rule_in_float64(spec: str) -> None:
    with jax.enable_x64():
        assert_optimizer(RULES[spec], spec, dtype="float64")


@pytest.mark.parametrize("spec", PLAIN)
def test_each_follows_a_schedule(spec: str) -> None:
    schedule = optax.piecewise_constant_schedule(0.01, {1: 0.5, 25: 0.25})
    assert_optimizer(PLAIN[spec](schedule), spec, schedule=schedule)


@pytest.mark.parametrize("spec", PLAIN)
def test_each_takes_injected_keys_in_a_chain(spec: str) -> None:
    injected = optax.inject_hyperparams(PLAIN[spec].func)(lr=0.01, **PLAIN[spec].keywords)
    assert_optimizer(optax.chain(optax.identity(), injected), spec)


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16])
@pytest.mark.parametrize(
    ("transformation", "end"),
    [
        (negative_momentum(1, np.float64(-0.5)), -2.25),
        (complex_momentum(lambda count: jnp.ones([]), 0.5 + 0.5j), -4.0),
        (complex_adam(1, np.complex128(0.5 + 0.5j), eps=0), -4.0),
    ],
)
def test_three_steps_worked_by_hand_under_scan(
    transformation: optax.GradientTransformation, end: float, dtype: type
) -> None:
    def step(carry: tuple, grads: dict) -> tuple:
        updates, state = transformation.update(grads, carry[1])
        return (optax.apply_updates(carry[0], updates), state), None

    # With x64 on, a stray f64 would change the type of the carry, which scan refuses.
    with jax.enable_x64():
        params = {"w": jnp.zeros([], dtype)}
        start = params, transformation.init(params)
        (params, _), _ = jax.lax.scan(step, start, {"w": jnp.ones(3, dtype)})
    assert params["w"].dtype == dtype
    # Three steps of about ten f32 roundings each.
    assert float(params["w"]) == pytest.approx(end, rel=30 * 2**-24)


@pytest.mark.parametrize(
    ("key", "value"), [("lr", -1), ("lr", 1j), ("beta1", math.nan), ("beta2", 1), ("eps", -1)]
)
def test_a_bad_key_is_named(key: str, value: complex) -> None:
    with pytest.raises(ValueError, match=key):
        complex_adam(**{"lr": 1e-3, "beta1": TURNED, key: value})


def test_weight_decay_without_parameters_is_refused() -> None:
    transformation = negative_momentum(0.01, -0.5, weight_decay=0.1)
    with pytest.raises(ValueError, match="needs the parameters"):
        transformation.update(jnp.ones(1), transformation.init(jnp.ones(1)))


def test_complex_parameters_are_refused() -> None:
    with pytest.raises(ValueError, match="real parameters"):
        complex_adam(1e-3, TURNED).init(jnp.ones(1, jnp.complex64))
