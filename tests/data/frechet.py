"""Writes frechet.json: sets of features, and SciPy's Frechet distance between each pair.

python tests/data/frechet.py
"""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import sqrtm

FEATURES = 12
Rows = NDArray[np.int64]
random = np.random.default_rng(0)


def rows(count: int) -> Rows:
    """Correlated whole numbers, which f32 holds exactly."""
    mixing = random.integers(-3, 4, (FEATURES, FEATURES))
    return random.integers(-9, 10, (count, FEATURES)) @ mixing + random.integers(-9, 10, FEATURES)


def distance(first: Rows, second: Rows) -> float:
    one, other = (np.cov(own, rowvar=False) for own in (first, second))
    means = np.sum((first.mean(axis=0) - second.mean(axis=0)) ** 2)
    return float(means + np.trace(one + other - 2 * sqrtm(one @ other).real))


def main() -> None:
    some, dead = rows(40), rows(30)
    dead[:, 0], dead[:, 3], dead[:, 7] = 0, 5, dead[:, 6]
    cases = {
        "full rank": (some, rows(57), False),
        "equal": (some, some, False),
        "far from the origin": (rows(40) + 10**6, rows(40) + 10**6, False),
        "fewer rows than features": (rows(5), some, True),
        "constant and repeated features": (dead, some, True),
        "one point": (np.repeat(rows(1), 20, axis=0), some, True),
    }
    lines = [
        json.dumps(
            {
                "name": name,
                "singular": singular,
                "distance": distance(first, second),
                "sets": [first.tolist(), second.tolist()],
            },
            separators=(",", ":"),
        )
        for name, (first, second, singular) in cases.items()
    ]
    Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
