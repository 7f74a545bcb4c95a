"""Writes inception.json: the shapes of timm's Inception v3, and its first logits in f64 when its
weights and images are counter-based numbers, which tests/inception.rs computes too.

    python tests/data/inception.py
"""

import json
import math
from pathlib import Path

import numpy as np
import timm
import torch
from torch.nn import functional as F

IMAGES, LOGITS = 2, 100


def numbers(key: int, shape: list[int]) -> torch.Tensor:
    """SplitMix64's outputs, as multiples of 2^-23 in [-1, 1)."""
    z = np.arange(1, math.prod(shape) + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) + key
    z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
    return torch.from_numpy(((z ^ z >> 31) >> 40) / 2**23 - 1).reshape(shape)


def main() -> None:
    model = timm.create_model("inception_v3").double().eval()
    state = {name: own for name, own in model.state_dict().items() if own.dim() > 0}
    for key, (name, tensor) in enumerate(state.items()):
        shape = list(tensor.shape)
        scale = math.sqrt(6 / math.prod(shape[1:])) if len(shape) > 1 else 0.25
        centre = name.endswith(("bn.weight", "running_var"))
        tensor.copy_((centre + scale * numbers(key, shape)).float())
    cases = []
    for shape in ([3, 5, 7], [1, 6, 4]):
        images = numbers(1000, [IMAGES, *shape]).expand(-1, 3, -1, -1)
        with torch.no_grad():
            logits = model(F.interpolate(images, (299, 299), mode="bilinear", align_corners=False))
        cases.append({"shape": shape, "logits": logits[:, :LOGITS].tolist()})
    shapes = [[name, list(tensor.shape)] for name, tensor in state.items()]
    text = json.dumps({"tensors": shapes, "cases": cases}, separators=(",", ":"))
    Path(__file__).with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    main()
