"""Times in JAX, PyTorch and numpy the work that `benches/speed.rs` times.

Each figure is the median of five, and leaves out compilation. JAX and PyTorch use a GPU if they
find one.
"""

from __future__ import annotations

import cmath
import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch

LENGTHS = (10_000, 1_000_000, 16_000_000)
BETA1 = cmath.rect(0.8, math.pi / 8)
BETA2, EPS, BATCH = 0.999, 1e-8, 64

Tree = Any  # nested tuples and lists of arrays


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(6):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def complex_adam(lr: float, beta1: complex, t: Tree, g: Tree, x: Tree, m: Tree, v: Tree) -> Tree:
    m, v = beta1 * m - g, BETA2 * v + (1 - BETA2) * g * g
    return x + lr * m.real / (jnp.sqrt(v / (1 - BETA2**t)) + EPS), m, v


def jax_rate(length: int, steps: int) -> float:
    update = jax.jit(partial(complex_adam, 1e-3, BETA1), donate_argnums=(2, 3, 4))
    g = jax.random.uniform(jax.random.key(0), (length,), minval=-1)
    state = (jnp.zeros(length), jnp.zeros(length, jnp.complex64), jnp.zeros(length))

    def work() -> None:
        nonlocal state
        for t in range(1, steps + 1):
            state = update(float(t), g, *state)
        jax.block_until_ready(state)

    return length * steps / seconds(work)


def torch_rate(length: int, steps: int) -> float:
    x = torch.zeros(length, device="cuda" if torch.cuda.is_available() else "cpu")
    x.grad = 2 * torch.rand_like(x) - 1
    optimizer = torch.optim.Adam([x], fused=True)

    def work() -> float:
        for _ in range(steps):
            optimizer.step()
        return float(x[0])

    return length * steps / seconds(work)


def network(key: Tree, widths: list[int]) -> Tree:
    shapes = zip(jax.random.split(key, 4), widths, widths[1:], strict=False)
    return [(jax.random.normal(k, (a, b)) * (2 / a) ** 0.5, jnp.zeros(b)) for k, a, b in shapes]


def forward(layers: Tree, x: Tree) -> Tree:
    for weights, biases in layers[:-1]:
        x = jax.nn.relu(x @ weights + biases)
    return x @ layers[-1][0] + layers[-1][1]


def descend(beta1: float, t: Tree, grads: Tree, player: Tree) -> Tree:
    new = jax.tree.map(partial(complex_adam, 0.0015, beta1, t), grads, *player)
    return jax.tree.transpose(jax.tree.structure(grads), jax.tree.structure((0, 0, 0)), new)


def ring_step(players: Tree, inputs: Tree) -> Tree:
    (critic, generator), (t, real, noise) = players, inputs
    fake, pull_back = jax.vjp(lambda layers: forward(layers, noise), generator[0])

    def critic_loss(layers: Tree) -> Tree:
        logits = forward(layers, jnp.concatenate([real, fake]))
        return (jax.nn.softplus(-logits[:BATCH]) + jax.nn.softplus(logits[BATCH:])).mean()

    critic = descend(-0.5, t, jax.grad(critic_loss)(critic[0]), critic)
    slope = jax.grad(lambda x: -jax.nn.softplus(forward(critic[0], x)).mean())(fake)
    return (critic, descend(0.5, t, pull_back(slope)[0], generator)), None


def ring_run(steps: int, key: Tree) -> Tree:
    """All noise is drawn before the loop, which is the faster way in JAX."""
    keys = jax.random.split(key, 5)
    layers = network(keys[0], [2, 32, 32, 32, 1]), network(keys[1], [4, 32, 32, 32, 2])
    players = tuple((own, *[jax.tree.map(jnp.zeros_like, own)] * 2) for own in layers)
    angle = jax.random.randint(keys[2], (steps, BATCH), 0, 8) * (math.pi / 4)
    real = 2 * jnp.stack([jnp.cos(angle), jnp.sin(angle)], -1)
    real += 0.05 * jax.random.normal(keys[3], real.shape)
    inputs = jnp.arange(1.0, steps + 1), real, jax.random.normal(keys[4], (steps, BATCH, 4))
    return jax.lax.scan(ring_step, players, inputs)[0]


def ring_seconds(runs: int, steps: int) -> float:
    """The better of running the seeds as one batch and one after another."""
    keys, run = jax.random.split(jax.random.key(0), runs), partial(ring_run, steps)
    together, alone = jax.jit(jax.vmap(run)), jax.jit(run)
    batched = seconds(lambda: jax.block_until_ready(together(keys)))
    in_turn = seconds(lambda: jax.block_until_ready([alone(key) for key in keys]))
    return min(batched, in_turn) / steps / runs


def eigenvalue_seconds(n: int, repeats: int) -> float:
    matrix = np.random.default_rng(0).uniform(-1, 1, (n, n))
    return seconds(lambda: [np.linalg.eigvals(matrix) for _ in range(repeats)]) / repeats


def main() -> None:
    print(f"JAX {jax.__version__} on {jax.devices()[0]}, PyTorch {torch.__version__}")
    for name, rate in (("JAX complex-adam", jax_rate), ("PyTorch fused adam", torch_rate)):
        for length in LENGTHS:
            millions = rate(length, 64_000_000 // length) / 1e6
            print(f"{name}, {length} elements: {millions:.0f} million a second")
    for runs in (1, 16, 100):
        micro = 1e6 * ring_seconds(runs, 500)
        print(f"JAX ring, {runs} runs: {micro:.1f} microseconds for a step of a run")
    for n, repeats in ((8, 2000), (64, 20), (500, 1)):
        print(f"numpy eigenvalues, {n} x {n}: {1e3 * eigenvalue_seconds(n, repeats):.3f} ms")


if __name__ == "__main__":
    main()
