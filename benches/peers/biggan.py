"""One iteration of `unspiral train --model biggan` on 32 x 32 colour images, in PyTorch."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import spectral_norm

from .dcgan import adam, descend
from .timing import Peers, Timed
from .torch_tools import DEVICE, ON_GPU, allow_tf32, steps_a_second

BATCH, NOISE, CLASSES = 50, 128, 10


def convolution(inputs: int, outputs: int, size: int) -> nn.Module:
    return spectral_norm(nn.Conv2d(inputs, outputs, size, padding=size // 2))


class ConditionalNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.table = (
            nn.BatchNorm2d(width, affine=False),
            nn.Embedding(CLASSES, 2 * width),
        )
        nn.init.normal_(self.table.weight, std=0.02)

    def forward(self, x: Tensor, labels: Tensor) -> Tensor:
        gain, bias = self.table(labels)[:, :, None, None].chunk(2, dim=1)
        return torch.addcmul(bias, self.norm(x), 1 + gain).relu_()


class Generator(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.start = spectral_norm(nn.Linear(NOISE, 16 * width))
        self.norms = nn.ModuleList(ConditionalNorm(width) for _ in range(6))
        self.layers = nn.ModuleList(convolution(width, width, size) for size in (3, 3, 1) * 3)
        self.end = nn.Sequential(
            nn.BatchNorm2d(width), nn.ReLU(inplace=True), convolution(width, 3, 3), nn.Tanh()
        )

    def forward(self, labels: Tensor) -> Tensor:
        x = self.start(torch.randn(BATCH, NOISE, device=DEVICE)).view(BATCH, 4, 4, -1)
        x = x.permute(0, 3, 1, 2)
        for block in range(3):
            first, second, shortcut = self.layers[3 * block : 3 * block + 3]
            h = functional.interpolate(self.norms[2 * block](x, labels), scale_factor=2)
            h = second(self.norms[2 * block + 1](first(h), labels))
            x = h + functional.interpolate(shortcut(x), scale_factor=2)
        images: Tensor = self.end(x)
        return images


class Block(nn.Module):
    def __init__(self, inputs: int, width: int, is_first: bool, halves: bool) -> None:
        super().__init__()
        pool = nn.AvgPool2d(2) if halves else nn.Identity()
        self.main = nn.Sequential(
            nn.Identity() if is_first else nn.ReLU(),
            convolution(inputs, width, 3),
            nn.ReLU(inplace=True),
            convolution(width, width, 3),
            pool,
        )
        self.shortcut = nn.Sequential(pool, convolution(inputs, width, 1)) if halves else pool

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(self.main(x), self.shortcut(x))


class Discriminator(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        blocks = (Block(width if i else 3, width, i == 0, i < 2) for i in range(4))
        self.blocks = nn.Sequential(*blocks, nn.ReLU())
        self.score = spectral_norm(nn.Linear(width, 1))
        self.table = spectral_norm(nn.Embedding(CLASSES, width))

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        features = self.blocks(images).sum((2, 3))
        return torch.add(self.score(features)[:, 0], (self.table(labels) * features).sum(1))


def biggan(width: int) -> Peers:
    generator, discriminator = Generator(width), Discriminator(width)
    for network in (generator, discriminator):
        network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    data = 2 * torch.rand(1000, 3, 32, 32, device=DEVICE) - 1
    # At beta1 = 0 this is complex Adam.
    first, second = adam(discriminator, 2e-4, 0), adam(generator, 2e-4, 0)
    weights = [parameter.detach() for parameter in generator.parameters()]
    averages = [weight.clone() for weight in weights]

    def draw(among: int) -> Tensor:
        return torch.randint(among, (BATCH,), device=DEVICE)

    def step() -> None:
        for _ in range(4):
            rows, labels = draw(len(data)), draw(CLASSES)
            with torch.no_grad():
                images = torch.cat([data[rows], generator(labels)])
            logits = discriminator(images, torch.cat([rows % CLASSES, labels]))
            descend(first, (1 - logits[:BATCH]).relu().mean() + (1 + logits[BATCH:]).relu().mean())
        labels = draw(CLASSES)
        descend(second, -discriminator(generator(labels), labels).mean())
        torch._foreach_lerp_(averages, weights, 1e-4)

    allow_tf32(False)
    yield Timed("PyTorch f32", steps_a_second(step, 1))
    if ON_GPU:
        allow_tf32(True)
        yield Timed("PyTorch TF32", steps_a_second(step, 1), is_comparable=False)
