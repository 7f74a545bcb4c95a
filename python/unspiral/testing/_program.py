"""Calls the `unspiral` program."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from .._binary import find_binary
from ._errors import BadInput, ProgramError
from ._run import Array

_VERDICTS = {0: "pass", 1: "fail", 3: "inconclusive"}


def probe(steps: int, elements: int, seed: int | None) -> tuple[Array, Array]:
    """The probe's gradients [steps, elements] and its starting parameters [elements]."""
    with tempfile.TemporaryDirectory(prefix="unspiral-") as folder:
        path = Path(folder, "probe.npz")
        options = [f"--out={path}", f"--steps={steps}", f"--elements={elements}"]
        done = _call("probe", *options, *([] if seed is None else [f"--seed={seed}"]))
        if done.returncode != 0 or not path.is_file():
            raise _unexpected(done)
        with np.load(path) as arrays:
            return arrays["grads"], arrays["start"]


def check(trace: Path, spec: str) -> dict[str, Any]:
    """The report on a trace. Its verdict counts only where the exit code says the same."""
    done = _call("check", str(trace), f"--optimizer={spec}", "--json")
    try:
        report = json.loads(done.stdout)
    except json.JSONDecodeError:
        raise _unexpected(done) from None
    expected = _VERDICTS.get(done.returncode)
    if expected is None or not isinstance(report, dict) or report.get("verdict") != expected:
        raise _unexpected(done)
    return report


def _call(*arguments: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [find_binary(), *arguments], capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode == 2:
        raise BadInput(done.stderr.strip())
    return done


def _unexpected(done: subprocess.CompletedProcess[str]) -> ProgramError:
    return ProgramError(
        f"`{done.args[0]} {done.args[1]}` exited with {done.returncode} and no usable answer:\n"
        f"{done.stdout}{done.stderr}"
    )
