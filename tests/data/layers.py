"""Writes layers.safetensors: PyTorch's outputs and gradients, in f64, for the networks of
src/suite/gan/cases.rs. Both sides compute their inputs from the same counter-based numbers.

    python tests/data/layers.py
"""

import json
import math
import struct
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

EXAMPLES, CLASSES, WIDTH = 5, 3, 3
LABELS = torch.arange(EXAMPLES) % CLASSES
Pair = int | tuple[int, int]


def numbers(key: int, start: int, count: int) -> Tensor:
    """SplitMix64's outputs, as multiples of 2^-23 in [-1, 1)."""

    def mix(index: int) -> int:
        z = (key + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    bits = [mix(index) >> 40 for index in range(start, start + count)]
    return torch.tensor(bits, dtype=torch.float64) / 2**23 - 1


def channels_last(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1).flatten(1) if x.dim() == 4 else x


def image(x: Tensor, height: int, width: int) -> Tensor:
    return x.reshape(EXAMPLES, height, width, -1).permute(0, 3, 1, 2)


class Layers:
    """PyTorch's layers, on parameters that are taken in the order and layout of the Rust ones."""

    def __init__(self) -> None:
        self.params: list[Tensor] = []
        self.spectral = False
        self.vectors = 0

    def take(self, rows: int, columns: int) -> Tensor:
        values = numbers(0, sum(param.numel() for param in self.params), rows * columns)
        values /= 2 ** math.ceil(math.log2(rows) / 2)
        self.params.append(values.reshape(rows, columns).requires_grad_())
        return self.params[-1]

    def weights(self, rows: int, columns: int) -> Tensor:
        matrix = self.take(rows, columns)
        if not self.spectral:
            return matrix
        holder = nn.Linear(rows, columns, dtype=torch.float64)
        norm = nn.utils.parametrizations.spectral_norm(holder).get_submodule(
            "parametrizations.weight.0"
        )
        # PyTorch's power step starts from the other singular vector.
        vector = numbers(1, self.vectors, columns)
        self.vectors += columns
        norm.get_buffer("_v").copy_(F.normalize(matrix.detach() @ vector, dim=0))
        normalised: Tensor = norm(matrix.T).T
        return normalised

    def dense(self, x: Tensor, outputs: int) -> Tensor:
        x = channels_last(x)
        return F.linear(x, self.weights(x.shape[1], outputs).T, self.take(1, outputs)[0])

    def filters(self, size: Pair, large: int, small: int) -> Tensor:
        high, wide = (size, size) if isinstance(size, int) else size
        matrix = self.weights(high * wide * large, small)
        return matrix.reshape(high, wide, large, small).permute(3, 2, 0, 1)

    def conv(
        self, x: Tensor, outputs: int, size: Pair = 3, stride: Pair = 1, padding: Pair = 1
    ) -> Tensor:
        filters = self.filters(size, x.shape[1], outputs)
        return F.conv2d(x, filters, self.take(1, outputs)[0], stride, padding)

    def transposed(
        self, x: Tensor, outputs: int, size: Pair, stride: Pair, padding: Pair, extra: Pair
    ) -> Tensor:
        filters = self.filters(size, outputs, x.shape[1])
        return F.conv_transpose2d(x, filters, self.take(1, outputs)[0], stride, padding, extra)

    def norm(self, x: Tensor) -> Tensor:
        gains, biases = (self.take(1, x.shape[1])[0] for _ in range(2))
        return F.batch_norm(x, None, None, gains, biases, training=True)

    def conditional_norm(self, x: Tensor) -> Tensor:
        gains, biases = (F.embedding(LABELS, self.take(CLASSES, x.shape[1])) for _ in range(2))
        normal = F.batch_norm(x, None, None, training=True)
        return normal * gains[..., None, None] + biases[..., None, None]

    def projection(self, x: Tensor) -> Tensor:
        x = channels_last(x)
        return (F.embedding(LABELS, self.weights(CLASSES, x.shape[1])) * x).sum(1, keepdim=True)


def upsample(x: Tensor, height: int, width: int) -> Tensor:
    doubled: Tensor = F.interpolate(x, scale_factor=2, mode="nearest")
    return doubled[..., height % 2 :, width % 2 :]


def halve(x: Tensor) -> Tensor:
    return F.avg_pool2d(x, 2, padding=(x.shape[2] % 2, x.shape[3] % 2))


def spectral(net: Layers, x: Tensor) -> Tensor:
    net.spectral = True
    return net.dense(net.conv(x, 4), 3)


def dcgan_discriminator(net: Layers, x: Tensor) -> Tensor:
    for channels in (WIDTH, 2 * WIDTH):
        x = F.leaky_relu(net.conv(x, channels, 4, 2, 1), 0.2)
    return net.dense(x, 1)


def dcgan_generator(net: Layers, x: Tensor) -> Tensor:
    x = image(net.dense(x, 7 * 2 * 2 * WIDTH), 7, 2)
    x = net.transposed(x.relu(), WIDTH, 4, 2, 1, (1, 0))
    return net.transposed(x.relu(), 3, 4, 2, 1, (0, 1)).tanh()


def residual_discriminator(net: Layers, x: Tensor, is_big: bool) -> Tensor:
    net.spectral = is_big
    for block in range(4):
        main = net.conv(net.conv(x.relu() if block else x, WIDTH).relu(), WIDTH)
        x = halve(main) + net.conv(halve(x), WIDTH, 1, 1, 0) if block < 2 else main + x
    if not is_big:
        return net.dense(x.relu().mean((2, 3)), 1)
    x = x.relu().sum((2, 3))
    return net.dense(x, 1) + net.projection(x)


def residual_generator(net: Layers, x: Tensor, is_big: bool) -> Tensor:
    def activate(x: Tensor) -> Tensor:
        return (net.conditional_norm(x) if is_big else x).relu()

    net.spectral = is_big
    x = image(net.dense(x, 4 * 2 * WIDTH), 4, 2)
    for size in ((8, 3), (15, 5), (30, 9)):
        main = net.conv(activate(net.conv(upsample(activate(x), *size), WIDTH)), WIDTH)
        x = main + net.conv(upsample(x, *size), WIDTH, 1, 1, 0)
    return net.conv((net.norm(x) if is_big else x).relu(), 3).tanh()


Network = Callable[[Layers, Tensor], Tensor]
LAYERS: dict[str, Network] = {
    "dense": lambda net, x: net.dense(x, 5),
    "convolution": lambda net, x: net.conv(x, 5),
    "strided": lambda net, x: net.conv(x, 2, 4, 2, 1),
    "oblong": lambda net, x: net.conv(x, 6, (2, 5), (3, 1), (0, 2)),
    "transposed": lambda net, x: net.transposed(x, 2, 4, 2, 1, (1, 0)),
    "transposed-oblong": lambda net, x: net.transposed(x, 1, (2, 5), (3, 1), (0, 2), (1, 0)),
    "relu": lambda net, x: net.dense(
        F.leaky_relu(net.conv(F.leaky_relu(x, 0.2).tanh(), 2), 0.1), 2
    ),
    "upsample": lambda _, x: upsample(x, 13, 12),
    "sum-pool": lambda _, x: F.avg_pool2d(x, (2, 5), (3, 1), (0, 2), divisor_override=1),
    "average-pool": lambda _, x: F.avg_pool2d(x, 3, 1, 1),
    "max-pool": lambda _, x: F.max_pool2d(x, 3, 2, 1),
    "batch-norm": Layers.norm,
    "conditional-batch-norm": Layers.conditional_norm,
    "embedding": Layers.projection,
    "spectral-norm": spectral,
    "residual": lambda net, x: net.conv(x.relu(), 3) + x,
}
# Each network, with the height, width and channels of its input.
CASES: dict[str, tuple[Network, tuple[int, int, int]]] = {
    **{name: (network, (7, 6, 3)) for name, network in LAYERS.items()},
    "dcgan-discriminator": (dcgan_discriminator, (30, 9, 3)),
    "dcgan-generator": (dcgan_generator, (1, 1, 64)),
    "resnet-discriminator": (lambda net, x: residual_discriminator(net, x, False), (30, 9, 3)),
    "resnet-generator": (lambda net, x: residual_generator(net, x, False), (1, 1, 128)),
    "biggan-discriminator": (lambda net, x: residual_discriminator(net, x, True), (30, 9, 3)),
    "biggan-generator": (lambda net, x: residual_generator(net, x, True), (1, 1, 128)),
}


def main() -> None:
    header: dict[str, object] = {"__metadata__": {"torch": torch.__version__}}
    data = b""
    for name, (network, shape) in CASES.items():
        net, x = Layers(), numbers(2, 0, EXAMPLES * math.prod(shape)).requires_grad_()
        output = channels_last(network(net, image(x, *shape[:2]))).flatten()
        slopes, *grads = torch.autograd.grad(output, [x, *net.params], numbers(3, 0, len(output)))
        params = [value for grad in grads for value in grad.flatten().tolist()]
        parts = {"output": output.tolist(), "input": slopes.tolist(), "params": params}
        for part, values in parts.items():
            place = [len(data), len(data) + 8 * len(values)]
            header[f"{name}.{part}"] = {
                "dtype": "F64",
                "shape": [len(values)],
                "data_offsets": place,
            }
            data += struct.pack(f"<{len(values)}d", *values)
    text = json.dumps(header).encode()
    Path(__file__).with_suffix(".safetensors").write_bytes(
        struct.pack("<Q", len(text)) + text + data
    )


if __name__ == "__main__":
    main()
