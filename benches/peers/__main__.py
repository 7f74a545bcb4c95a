"""Times `unspiral bench` and its peers in turn, and prints the ratios as a Markdown table.

python -m benches.peers --binary target/release/unspiral --device cpu --threads 1
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable

from .timing import Peers, Tree

# Bytes that a step reads and writes for each element.
TRAFFIC = {"complex-adam": 36, "adam": 28}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="unspiral", help="a release build")
    parser.add_argument("--device", choices=["cpu", "gpu", "software"], default="cpu")
    parser.add_argument("--threads", type=int, help="confine both sides to this many cores")
    parser.add_argument("--only", help="as for `unspiral bench`")
    parser.add_argument("--quick", action="store_true", help="small sizes")
    return parser.parse_args()


def confine(arguments: argparse.Namespace) -> None:
    """Starts again on fewer cores, since numpy sizes its pool of threads as it is imported."""
    cores = sorted(os.sched_getaffinity(0))
    if arguments.threads and arguments.threads < len(cores):
        os.sched_setaffinity(0, cores[-arguments.threads :])
        os.execv(sys.executable, sys.orig_argv)
    if arguments.device != "gpu":
        os.environ.update(JAX_PLATFORMS="cpu", CUDA_VISIBLE_DEVICES="")
    # JAX would take three quarters of the card from the others.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def peers(needs_gpu: bool) -> dict[str, Callable[[int], Peers]]:
    import jax
    import torch

    from . import biggan, dcgan, games, optimizers, ring, torch_tools

    if needs_gpu and not (torch_tools.ON_GPU and jax.default_backend() == "gpu"):
        sys.exit("PyTorch or JAX sees no GPU; install their CUDA builds")
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    print(f"JAX {jax.__version__} on {jax.devices()[0]}, PyTorch {torch.__version__}")
    return {
        "complex-adam": optimizers.complex_adam,
        "adam": optimizers.adam,
        "bound": optimizers.bound,
        "eigenvalues": games.eigenvalues,
        "analyze": games.analyze,
        "tune": games.tune,
        "map": games.radius_map,
        "ring": ring.ring,
        "dcgan": dcgan.dcgan,
        "biggan": biggan.biggan,
    }


def ours(arguments: argparse.Namespace) -> Tree:
    command = [arguments.binary, "bench", "--json", "--device", arguments.device]
    command += ["--quick"] * arguments.quick + ["--only", arguments.only] * bool(arguments.only)
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main() -> None:
    arguments = parse()
    confine(arguments)
    table, report = peers(arguments.device == "gpu"), ours(arguments)
    device, rows = report["device"], report["measurements"]
    print(f"unspiral on {device['name']} ({device['kind']}), {report['threads']} threads\n")
    print("| Work | Size | unspiral, a second | Best peer | Ratio | Also |")
    print("| --- | --- | --- | --- | --- | --- |")
    copied = next((row["rate"] for row in rows if row["work"] == "copy"), None)
    for row in rows:
        work, rate = row["work"], row["rate"]
        timed = list(table[work](row["size"])) if work in table else []
        best = max((t for t in timed if t.is_comparable), key=lambda t: t.rate, default=None)
        also = [f"{rate / other.rate:.2g}x {other.name}" for other in timed if other is not best]
        if copied and work in TRAFFIC:
            also.append(f"{rate * TRAFFIC[work] / copied:.0%} of the copy bandwidth")
        if best and best.result is not None:
            also.append(f"our radius less the peer's: {row['result'] - best.result:.0e}")
        against = f"{best.rate:.3g}, {best.name} | {rate / best.rate:.2f}" if best else "none |"
        cells = f"{work} | {row['size']} | {rate:.3g} {row['unit']} | {against}"
        print(f"| {cells} | {'; '.join(also)} |", flush=True)


main()
