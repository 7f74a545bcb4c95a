"""Holds our Inception to PyTorch's with the published weights, which both sides download.

    cargo build --release --bin unspiral --example inception
    python benches/inception.py [--images FOLDER] [--count 1000] [--built target/release]

It compares the logits of COUNT images, and then the Inception Score and FID that `train` reports
for a short run on them. FOLDER holds PNG or JPEG files of one size; without it, the images are
random patches of colour. It needs timm, scipy and pillow, and exits with 1 on a difference.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from PIL import Image
from scipy.linalg import svdvals
from scipy.special import rel_entr, softmax
from torch.nn import functional as F

Array = NDArray[np.float64]
# An estimate of each side's f32 rounding, as a share of the largest logit: the longest path has
# 50 sums of up to 4,032 terms, whose roundings add in squares.
ROUNDING = 50 * 4032**0.5 * 2.0**-24


def images(folder: Path | None, count: int) -> NDArray[np.uint8]:
    random = np.random.default_rng(0)
    if folder is None:
        patches = torch.from_numpy(random.uniform(0, 255, (count, 3, 5, 5)))
        return F.interpolate(patches, (32, 32), mode="bilinear").numpy().astype(np.uint8)
    paths = sorted(p for p in folder.rglob("*") if p.suffix.lower() in (".png", ".jpg", ".jpeg"))
    chosen = (paths[i] for i in random.choice(len(paths), count, replace=False))
    return np.stack([np.asarray(Image.open(p).convert("RGB")).transpose(2, 0, 1) for p in chosen])


@torch.inference_mode()
def look(samples: NDArray[np.float32]) -> tuple[Array, Array]:
    """The pooled features and the logits."""
    model: Any = timm.create_model("hf-hub:timm/inception_v3.tv_in1k", pretrained=True).eval()
    model, features, started = model.to(memory_format=torch.channels_last), [], time.perf_counter()
    for batch in torch.split(torch.from_numpy(samples), 12):
        large = F.interpolate(batch, (299, 299), mode="bilinear", align_corners=False)
        large = large.contiguous(memory_format=torch.channels_last)
        features.append(model.forward_features(large).mean((2, 3)))
    print(f"PyTorch: {len(samples) / (time.perf_counter() - started):.1f} images a second")
    pooled = torch.cat(features)
    return pooled.double().numpy(), model.fc(pooled).double().numpy()


def inception_score(logits: Array) -> float:
    parts = np.split(softmax(logits, axis=1), 10)
    return float(np.mean([np.exp(rel_entr(p, p.mean(0)).sum(1).mean()) for p in parts]))


def fid(first: Array, second: Array) -> tuple[float, float]:
    """The distance, and the sum of the mean squares from which it is a difference."""
    one, other = ((own - own.mean(0)) / (len(own) - 1) ** 0.5 for own in (first, second))
    means = ((first.mean(0) - second.mean(0)) ** 2).sum()
    distance = means + (one**2).sum() + (other**2).sum() - 2 * svdvals(one @ other.T).sum()
    return float(distance), float(sum((own**2).sum(1).mean() for own in (first, second)))


def agrees(what: str, difference: float, allowed: float) -> bool:
    print(f"{what}: off by {difference:.1e}, of {allowed:.1e} allowed")
    return difference <= allowed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path)
    parser.add_argument("--count", type=int, default=1000, help="a multiple of 10, from 20")
    parser.add_argument("--built", type=Path, default=Path("target/release"))
    arguments = parser.parse_args()
    real = images(arguments.images, arguments.count)

    with tempfile.TemporaryDirectory() as folder:
        data, out, run = (f"{folder}/{name}" for name in ("data.npy", "logits.npy", "run"))
        np.save(data, real)
        subprocess.run([arguments.built / "examples/inception", data, out], check=True)
        features, logits = look((real.astype(np.float32) - 127.5) / 127.5)
        found = np.load(out)
        options = f"--steps 200 --device cpu --inception --inception-samples {len(real)} --json"
        train = [arguments.built / "unspiral", "train", data, "--out", run, *options.split()]
        row = json.loads(subprocess.check_output(train))["runs"][0]
        generated, generated_logits = look(np.load(f"{run}/samples.npy")[0, : len(real)])

    largest, same = np.abs(logits).max(), (found.argmax(1) == logits.argmax(1)).sum()
    print(f"The largest logit is {largest:.1f}; {same} of {len(real)} likeliest classes agree.")
    score, (distance, squares) = inception_score(generated_logits), fid(generated, features)
    ours = row["unofficial_inception_score"], row["unofficial_fid"]
    allowed = 2 * ROUNDING * largest
    verdicts = [
        agrees("logits", np.abs(found - logits).max(), allowed),
        not agrees("control, the wrong images", np.abs(found[::-1] - logits).max(), allowed),
        # The score's logarithm is a mean of differences of logits, and FID is of second degree.
        agrees(f"Inception Score {score:.5f}", abs(ours[0] - score), 2 * allowed * score),
        agrees(f"FID {distance:.4f}", abs(ours[1] - distance), 4 * ROUNDING * squares),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
