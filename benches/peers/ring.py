"""The ring GAN in JAX, as one compiled loop."""

import math
from functools import partial

import jax
import jax.numpy as jnp

from .optimizers import jax_complex_adam
from .timing import Peers, Timed, Tree, calls_a_second

BATCH, STEPS = 64, 200


def network(key: Tree, widths: list[int]) -> Tree:
    shapes = zip(jax.random.split(key, 4), widths, widths[1:], strict=False)
    return [(jax.random.normal(k, (a, b)) * (2 / a) ** 0.5, jnp.zeros(b)) for k, a, b in shapes]


def forward(layers: Tree, x: Tree) -> Tree:
    for weights, biases in layers[:-1]:
        x = jax.nn.relu(x @ weights + biases)
    return x @ layers[-1][0] + layers[-1][1]


def descend(beta1: float, t: Tree, grads: Tree, player: Tree) -> Tree:
    new = jax.tree.map(partial(jax_complex_adam, 0.0015, beta1, t), grads, *player)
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


def ring(runs: int) -> Peers:
    keys, run = jax.random.split(jax.random.key(0), runs), partial(ring_run, STEPS)
    together, alone = jax.jit(jax.vmap(run)), jax.jit(run)
    # Without this a GPU would multiply in TF32.
    with jax.default_matmul_precision("highest"):
        batched = calls_a_second(lambda: jax.block_until_ready(together(keys)))
        in_turn = calls_a_second(lambda: jax.block_until_ready(alone(keys[0])))
    yield Timed("JAX scan and vmap", runs * STEPS * batched)
    yield Timed("JAX scan, run by run", STEPS * in_turn)
