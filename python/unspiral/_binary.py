"""Finds the `unspiral` program."""

import os
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

_NAME = "unspiral.exe" if sys.platform == "win32" else "unspiral"


def find_binary() -> Path:
    """The program named by `UNSPIRAL_BINARY`, or else the one installed with this package.

    PATH is not searched: it misses an environment that is not activated, and may hold another
    version. Raises `FileNotFoundError` if there is no such program.
    """
    if override := os.environ.get("UNSPIRAL_BINARY"):
        if not Path(override).is_file():
            raise FileNotFoundError(
                f"UNSPIRAL_BINARY is {override!r}, which is not a file; "
                "set it to the path of the unspiral program, or unset it"
            )
        return Path(override).absolute()
    for candidate in _installed():
        if candidate.is_file():
            return candidate.resolve()
    raise FileNotFoundError(
        "the unspiral program was not installed with this package; "
        "install the wheel, or set UNSPIRAL_BINARY to the program's path"
    )


def _installed() -> Iterator[Path]:
    # `pip install --target` moves the program here after it has written the list of files.
    yield Path(__file__).parent.parent / "bin" / _NAME
    try:
        files = metadata.files("unspiral") or []
    except metadata.PackageNotFoundError:
        return
    yield from (Path(file.locate()) for file in files if file.name == _NAME)
