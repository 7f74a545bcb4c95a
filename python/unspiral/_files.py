"""Saves arrays whole or not at all."""

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np


def destination(path: str | os.PathLike[str], what: str, overwrite: bool) -> Path:
    """`path`, if an `.npz` can be saved there. `what` names the contents in a message."""
    path = Path(path)
    if path.suffix != ".npz":
        raise ValueError(f"the {what}'s path is {str(path)!r}; expected a name ending in .npz")
    _refuse_to_replace(path, overwrite)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"the {what}'s folder {path.parent} does not exist")
    return path


def save(arrays: dict[str, Any], path: Path, overwrite: bool) -> None:
    # A folder rather than a temporary file, whose permissions would be the owner's alone.
    with tempfile.TemporaryDirectory(prefix=".unspiral-", dir=path.parent) as folder:
        whole = Path(folder, path.name)
        with whole.open("wb") as file:
            np.savez(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        if not overwrite:
            try:
                # Unlike a rename, a link never replaces a file that has appeared meanwhile.
                os.link(whole, path)
                return
            except OSError:
                # Either the name is taken, or the file system has no links.
                _refuse_to_replace(path, overwrite)
        os.replace(whole, path)


def _refuse_to_replace(path: Path, overwrite: bool) -> None:
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(f"{path} exists; pass overwrite=True to replace it")
