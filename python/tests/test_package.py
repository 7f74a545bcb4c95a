"""The installed wheel works without PyTorch, JAX or an activated environment."""

import os
import subprocess
import sys
from importlib import metadata, resources
from pathlib import Path

import pytest

from unspiral import find_binary


def python(*arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    environment = {key: value for key, value in os.environ.items() if key != "UNSPIRAL_BINARY"}
    environment |= {"PATH": "", **variables}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )


def test_the_module_runs_its_own_program_without_path() -> None:
    done = python("-m", "unspiral", "--version")
    assert (done.returncode, done.stdout.split()) == (0, ["unspiral", metadata.version("unspiral")])


def test_the_module_passes_on_the_exit_code() -> None:
    done = python("-m", "unspiral", "check", "missing.npz", "--optimizer", "sgd:lr=1")
    assert done.returncode == 2
    assert "missing.npz" in done.stderr


def test_a_wrong_override_is_an_error_and_not_ignored(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    missing = str(tmp_path / "missing")
    assert python("-m", "unspiral", "--version", UNSPIRAL_BINARY=missing).returncode == 2
    monkeypatch.setenv("UNSPIRAL_BINARY", missing)
    with pytest.raises(FileNotFoundError, match="UNSPIRAL_BINARY"):
        find_binary()


def test_a_check_needs_neither_torch_nor_jax() -> None:
    done = python(
        "-c",
        "import sys; sys.modules.update(torch=None, jax=None, optax=None)\n"
        "from unspiral.testing import assert_optimizer\n"
        "assert_optimizer(lambda x, g, state: x - 0.01 * g, 'sgd:lr=0.01')",
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_the_package_is_typed_and_requires_only_numpy() -> None:
    assert resources.files("unspiral").joinpath("py.typed").is_file()
    required = [line for line in metadata.requires("unspiral") if "extra" not in line]
    assert len(required) == 1 and required[0].startswith("numpy")
