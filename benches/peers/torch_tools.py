"""PyTorch's device, its clock, and CUDA graphs."""

from collections.abc import Callable

import torch

from .timing import calls_a_second

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
ON_GPU = DEVICE.type == "cuda"


def steps_a_second(step: Callable[[], object], batch: int = 20) -> float:
    def work() -> None:
        for _ in range(batch):
            step()
        if ON_GPU:
            torch.cuda.synchronize()

    return batch * calls_a_second(work)


def graphed(step: Callable[[], object]) -> Callable[[], object]:
    """`step` as a CUDA graph. Capturing needs a warm-up on a stream of its own."""
    side = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def allow_tf32(allowed: bool) -> None:
    """By default convolutions may use TF32, which has 10 bits, and matrix products may not."""
    torch.backends.cudnn.allow_tf32 = allowed
    torch.backends.cudnn.benchmark = True
