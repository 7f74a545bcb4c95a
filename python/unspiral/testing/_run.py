"""What a recorder is asked to replay."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Run:
    """The arrays are the record of what was handed in, so an optimizer gets only copies."""

    grads: Array
    start: Array
    lr: list[float] | None
    reload: bool
    device: str | None

    @property
    def reload_after(self) -> int | None:
        """The number of steps after which a PyTorch optimizer is saved and loaded."""
        return len(self.grads) // 2 if self.reload else None
