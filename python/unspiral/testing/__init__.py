"""Records an optimizer on the probe, and has the `unspiral` program judge the trace.

def test_adam():
    assert_optimizer(lambda params: torch.optim.Adam(params, lr=1e-3), "adam:lr=0.001")
"""

from ._assertion import assert_optimizer
from ._errors import BadInput, CheckFailed, OptimizerRefused, ProgramError
from ._record import record

__all__ = [
    "BadInput",
    "CheckFailed",
    "OptimizerRefused",
    "ProgramError",
    "assert_optimizer",
    "record",
]
