"""Replays a probe through Adam in numpy, and saves the trace.

It does not import `unspiral`: a program in any language can do the same.
"""

import argparse

import numpy as np

LR, BETA1, BETA2, EPS = 1e-3, 0.9, 0.999, 1e-8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("probe", help="the file from `unspiral probe`")
    parser.add_argument("trace", help="the .npz file to write")
    parser.add_argument("--wrong", action="store_true", help="count the steps from 2")
    args = parser.parse_args()

    with np.load(args.probe) as probe:
        grads, x = probe["grads"], probe["start"]
    m, v, rows = np.zeros_like(x), np.zeros_like(x), [x]
    for t, g in enumerate(grads, start=2 if args.wrong else 1):
        m = BETA1 * m + (1 - BETA1) * g
        v = BETA2 * v + (1 - BETA2) * g * g
        x = x - LR * (m / (1 - BETA1**t)) / (np.sqrt(v / (1 - BETA2**t)) + EPS)
        rows.append(x)
    np.savez(args.trace, grads=grads, params=np.stack(rows))


if __name__ == "__main__":
    main()
