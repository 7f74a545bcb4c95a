"""The DCGAN of `unspiral train --model dcgan` at 28 x 28, in PyTorch.

Run alone, it trains on Fashion-MNIST, for samples to compare:

    python -m benches.peers.dcgan /usr/share/datasets/fashion-mnist samples.npy
"""

import gzip
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import softplus

from .timing import Peers, Timed
from .torch_tools import DEVICE, ON_GPU, allow_tf32, graphed, steps_a_second

BATCH, NOISE = 64, 64


def adam(network: nn.Module, lr: float, beta1: float) -> torch.optim.Adam:
    optimizer = torch.optim.Adam(network.parameters(), lr=lr, fused=True, capturable=ON_GPU)
    # The constructor refuses a negative beta1, which the step itself takes.
    optimizer.param_groups[0]["betas"] = (beta1, 0.999)
    return optimizer


def descend(optimizer: torch.optim.Adam, loss: torch.Tensor) -> None:
    optimizer.zero_grad()
    torch.autograd.backward(loss, inputs=optimizer.param_groups[0]["params"])
    optimizer.step()


class Dcgan:
    def __init__(self, data: torch.Tensor, width: int, layout: torch.memory_format) -> None:
        self.data = data.to(DEVICE)
        self.generator = nn.Sequential(
            nn.Linear(NOISE, 2 * width * 7 * 7),
            nn.ReLU(inplace=True),
            nn.Unflatten(1, (2 * width, 7, 7)),
            nn.ConvTranspose2d(2 * width, width, 4, 2, 1),
            nn.ReLU(inplace=True),
            nn.ConvTranspose2d(width, 1, 4, 2, 1),
            nn.Tanh(),
        )
        self.discriminator = nn.Sequential(
            nn.Conv2d(1, width, 4, 2, 1),
            nn.LeakyReLU(0.2, inplace=True),
            nn.Conv2d(width, 2 * width, 4, 2, 1),
            nn.LeakyReLU(0.2, inplace=True),
            nn.Flatten(),
            nn.Linear(2 * width * 7 * 7, 1),
        )
        for network in (self.generator, self.discriminator):
            network.to(DEVICE, memory_format=layout)  # type: ignore[call-overload]
        self.optimizers = adam(self.discriminator, 1e-3, -0.5), adam(self.generator, 1e-3, 0.5)

    def sample(self, count: int) -> torch.Tensor:
        images: torch.Tensor = self.generator(torch.randn(count, NOISE, device=DEVICE))
        return images

    def step(self) -> None:
        real = self.data[torch.randint(len(self.data), (BATCH,), device=DEVICE)]
        generated = self.sample(BATCH)
        logits = self.discriminator(torch.cat([real, generated.detach()]))
        loss = softplus(-logits[:BATCH]).mean() + softplus(logits[BATCH:]).mean()
        descend(self.optimizers[0], loss)
        descend(self.optimizers[1], softplus(-self.discriminator(generated)).mean())


def dcgan(width: int) -> Peers:
    allow_tf32(False)
    data = 2 * torch.rand(1000, 1, 28, 28) - 1
    for name, layout in (("", torch.contiguous_format), (", channels last", torch.channels_last)):
        step = Dcgan(data, width, layout).step
        yield Timed(f"PyTorch eager{name}", steps_a_second(step))
        if ON_GPU:
            yield Timed(f"PyTorch CUDA graph{name}", steps_a_second(graphed(step)))


def main(folder: str, out: str) -> None:
    torch.manual_seed(0)
    pixels = gzip.decompress((Path(folder) / "train-images-idx3-ubyte.gz").read_bytes())
    data = torch.tensor(np.frombuffer(pixels, np.uint8, offset=16)).reshape(-1, 1, 28, 28)
    gan = Dcgan(data / 127.5 - 1, 32, torch.contiguous_format)
    for _ in range(3000):
        gan.step()
    np.save(out, gan.sample(2500).detach().cpu().numpy())


if __name__ == "__main__":
    main(*sys.argv[1:])
