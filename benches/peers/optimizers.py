"""Optimizer steps, and the check of one."""

from functools import partial

import jax
import jax.numpy as jnp
import torch

from .timing import BETA1, BETA2, EPS, Peers, Timed, Tree, calls_a_second
from .torch_tools import DEVICE, ON_GPU, steps_a_second


def jax_complex_adam(
    lr: float, beta1: complex, t: Tree, g: Tree, x: Tree, m: Tree, v: Tree
) -> Tree:
    m, v = beta1 * m - g, BETA2 * v + (1 - BETA2) * g * g
    return x + lr * m.real / (jnp.sqrt(v / (1 - BETA2**t)) + EPS), m, v


def torch_complex_adam(correction: Tree, g: Tree, x: Tree, re: Tree, im: Tree, v: Tree) -> None:
    """In place and on real parts, which is faster than complex tensors and can be compiled."""
    turned = BETA1.real * re - BETA1.imag * im - g
    im.mul_(BETA1.real).add_(re, alpha=BETA1.imag)
    re.copy_(turned)
    v.mul_(BETA2).addcmul_(g, g, value=1 - BETA2)
    x.addcdiv_(re, (v / correction).sqrt_().add_(EPS), value=1e-3)


def gradients(length: int) -> torch.Tensor:
    return 2 * torch.rand(length, device=DEVICE) - 1


def complex_adam(length: int) -> Peers:
    update = jax.jit(partial(jax_complex_adam, 1e-3, BETA1), donate_argnums=(2, 3, 4))
    g = jax.random.uniform(jax.random.key(0), (length,), minval=-1)
    state = (jnp.zeros(length), jnp.zeros(length, jnp.complex64), jnp.zeros(length))
    batch = 20 if ON_GPU else max(1, 4_000_000 // length)

    def work() -> None:
        nonlocal state
        for t in range(batch):
            state = update(t + 1.0, g, *state)
        jax.block_until_ready(state)

    yield Timed("JAX jit", length * batch * calls_a_second(work))
    inputs = [torch.tensor(0.5, device=DEVICE), gradients(length)]
    inputs += [torch.zeros(length, device=DEVICE) for _ in range(4)]
    compiled = torch.compile(torch_complex_adam, dynamic=False)
    for name, step in (("PyTorch eager", torch_complex_adam), ("PyTorch compiled", compiled)):
        yield Timed(name, length * steps_a_second(partial(step, *inputs), batch))


def adam(length: int) -> Peers:
    x = torch.zeros(length, device=DEVICE)
    x.grad = gradients(length)
    yield Timed("PyTorch fused", length * steps_a_second(torch.optim.Adam([x], fused=True).step))


def bound(length: int) -> Peers:
    """The usual check: the step again in f64, and a fixed tolerance on each buffer."""
    g, before = gradients(length), [torch.zeros(length) for _ in range(4)]
    torch_complex_adam(1 - BETA2, g, *before)
    after = [buffer.clone() for buffer in before]
    torch_complex_adam(1 - BETA2**2, g, *after)

    def check() -> None:
        expected = [buffer.double() for buffer in before]
        torch_complex_adam(1 - BETA2**2, g.double(), *expected)
        for found, wanted in zip(after, expected, strict=True):
            torch.testing.assert_close(found, wanted.float())

    yield Timed("PyTorch assert_close", length * calls_a_second(check))
