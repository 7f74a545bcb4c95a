"""Trains in PyTorch the DCGAN of `unspiral train FOLDER --model dcgan`, and times its steps.

python benches/dcgan.py /usr/share/datasets/fashion-mnist --steps 3000 --out samples.npy
"""

import argparse
import gzip
import statistics
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import softplus

BATCH, NOISE = 64, 64


def adam(network: nn.Module, beta1: float) -> torch.optim.Adam:
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-3, fused=True)
    # The constructor refuses a negative beta1, which the step itself takes.
    optimizer.param_groups[0]["betas"] = (beta1, 0.999)
    return optimizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train-images-idx3-ubyte.gz")
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--out", type=Path, help="an npy file for 2,500 samples")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(arguments.seed)

    pixels = gzip.decompress((arguments.folder / "train-images-idx3-ubyte.gz").read_bytes())
    data = torch.tensor(np.frombuffer(pixels, np.uint8, offset=16)).reshape(-1, 1, 28, 28)
    data = data / 127.5 - 1
    generator = nn.Sequential(
        nn.Linear(NOISE, 64 * 7 * 7),
        nn.ReLU(inplace=True),
        nn.Unflatten(1, (64, 7, 7)),
        nn.ConvTranspose2d(64, 32, 4, 2, 1),
        nn.ReLU(inplace=True),
        nn.ConvTranspose2d(32, 1, 4, 2, 1),
        nn.Tanh(),
    )
    discriminator = nn.Sequential(
        nn.Conv2d(1, 32, 4, 2, 1),
        nn.LeakyReLU(0.2, inplace=True),
        nn.Conv2d(32, 64, 4, 2, 1),
        nn.LeakyReLU(0.2, inplace=True),
        nn.Flatten(),
        nn.Linear(64 * 7 * 7, 1),
    )
    first, second = adam(discriminator, -0.5), adam(generator, 0.5)

    times = []
    for _ in range(arguments.steps):
        started = time.perf_counter()
        real, generated = data[torch.randint(len(data), (BATCH,))], generator(noise(BATCH))
        logits = discriminator(torch.cat([real, generated.detach()]))
        first.zero_grad()
        torch.autograd.backward(softplus(-logits[:BATCH]).mean() + softplus(logits[BATCH:]).mean())
        first.step()
        second.zero_grad()
        loss = softplus(-discriminator(generated)).mean()
        torch.autograd.backward(loss, inputs=list(generator.parameters()))
        second.step()
        times.append(time.perf_counter() - started)
    print(
        f"{sum(times):.1f} s in all; the median step takes {1e3 * statistics.median(times):.1f} ms"
    )
    if arguments.out:
        np.save(arguments.out, generator(noise(2500)).detach().numpy())


def noise(count: int) -> torch.Tensor:
    return torch.randn(count, NOISE)


if __name__ == "__main__":
    main()
