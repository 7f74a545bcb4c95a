"""The ranges of the rules' keys, shared by the PyTorch and optax optimizers.

Each function returns a plain Python number. A numpy scalar would widen f32 arithmetic in JAX, and
`torch.load(weights_only=True)` refuses a checkpoint that holds one.
"""

import cmath


def number(key: str, value: complex) -> complex:
    """A finite number. A real one stays a float, which schedulers can compare."""
    value = complex(value)
    if not cmath.isfinite(value):
        raise ValueError(f"{key} is {value!r}; expected a finite number")
    return value if value.imag else value.real


def real(key: str, value: complex) -> float:
    value = number(key, value)
    if value.imag:
        raise ValueError(f"{key} is {value!r}; expected a real number")
    return value.real


def non_negative(key: str, value: complex) -> float:
    value = real(key, value)
    if value < 0:
        raise ValueError(f"{key} is {value!r}; expected zero or more")
    return value


def decay(key: str, value: complex) -> float:
    value = real(key, value)
    if not 0 <= value < 1:
        raise ValueError(f"{key} is {value!r}; expected a number from 0 to below 1")
    return value
