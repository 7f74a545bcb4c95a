"""`record` saves what happened, and harms no file."""

import json
import subprocess
from pathlib import Path

import numpy as np
import optax
import pytest
import torch

from unspiral import find_binary
from unspiral.testing import record


def momentum(params: np.ndarray, grads: np.ndarray, state: dict) -> np.ndarray:
    state["m"] = 0.5 * state.get("m", 0) + grads
    return params - state.get("lr", 0.01) * state["m"]


def nesterov(params: list[torch.Tensor]) -> torch.optim.Optimizer:
    """This path of PyTorch's writes to the caller's gradients."""
    return torch.optim.SGD(params, lr=0.01, momentum=0.5, nesterov=True, foreach=True)


def answer(*arguments: object) -> dict:
    done = subprocess.run([find_binary(), *arguments, "--json"], capture_output=True, check=True)
    return json.loads(done.stdout)


@pytest.mark.parametrize("factory", [momentum, nesterov, optax.sgd(0.01)])
def test_a_trace_holds_the_probe_as_it_was_handed_in(factory: object, tmp_path: Path) -> None:
    subprocess.run([find_binary(), "probe", "--out", tmp_path / "probe.npz"], check=True)
    probe, trace = np.load(tmp_path / "probe.npz"), np.load(record(factory, tmp_path / "t.npz"))
    assert sorted(trace) == ["grads", "params"]
    assert trace["grads"].tobytes() == probe["grads"].tobytes()
    assert trace["params"][0].tobytes() == probe["start"].tobytes()
    assert (trace["params"].shape, trace["params"].dtype) == ((41, 331), np.float32)


def test_options_reach_the_file(tmp_path: Path) -> None:
    schedule = [0.01 / (t + 1) for t in range(30)]
    path = record(momentum, tmp_path / "t.npz", schedule=schedule, dtype="float64", steps=30)
    trace = np.load(path)
    assert trace["lr"].tolist() == schedule
    assert (trace["params"].shape, trace["params"].dtype) == ((31, 331), np.float64)
    assert answer("check", path, "--optimizer", "momentum:lr=1,beta=0.5")["verdict"] == "pass"


def test_traces_from_two_libraries_can_be_identified_and_compared(tmp_path: Path) -> None:
    old = record(torch.optim.Adam, tmp_path / "old.npz")
    new = record(optax.adam(1e-3), tmp_path / "new.npz")
    assert answer("identify", old)["optimizer"] == "adam:lr=0.001"
    assert answer("diff", old, new)["verdict"] == "same"


def test_torch_gets_awkward_tensors_with_the_gradients_autograd_would_give(tmp_path: Path) -> None:
    built = []

    def factory(params: list[torch.Tensor]) -> torch.optim.Optimizer:
        built.append(params)
        return torch.optim.SGD(params)

    record(factory, tmp_path / "t.npz", device="cpu")
    assert len(built) == 2
    for params in built:
        assert [param.numel() for param in params] == [77, 1, 91, 75, 87, 0]
        assert sum(not param.is_contiguous() for param in params) == 1
        for param in params:
            given, param.grad = param.grad.stride(), None
            (param * torch.ones(param.shape)).sum().backward()
            assert given == param.grad.stride()


def test_a_file_is_replaced_only_on_request(tmp_path: Path) -> None:
    path = tmp_path / "t.npz"
    path.write_text("mine")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        record(momentum, path)
    assert path.read_text() == "mine"
    record(momentum, path, overwrite=True)
    assert "params" in np.load(path)
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_that_appears_meanwhile_is_kept(tmp_path: Path) -> None:
    path = tmp_path / "t.npz"

    def step(params: np.ndarray, grads: np.ndarray, state: dict) -> np.ndarray:
        path.write_text("mine")
        return params

    with pytest.raises(FileExistsError):
        record(step, path)
    assert path.read_text() == "mine"


def test_a_failed_write_leaves_the_old_file(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    def full(file: object, **arrays: object) -> None:
        file.write(b"half")
        raise OSError("no space")

    path = tmp_path / "t.npz"
    path.write_text("mine")
    monkeypatch.setattr(np, "savez", full)
    with pytest.raises(OSError, match="no space"):
        record(momentum, path, overwrite=True)
    assert path.read_text() == "mine"
    assert list(tmp_path.iterdir()) == [path]


def test_a_bad_path_is_named(tmp_path: Path) -> None:
    with pytest.raises(ValueError, match="ending in .npz"):
        record(momentum, tmp_path / "t.safetensors")
    with pytest.raises(FileNotFoundError, match="missing does not exist"):
        record(momentum, tmp_path / "missing" / "t.npz")
