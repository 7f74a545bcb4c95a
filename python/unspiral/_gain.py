"""The effective step size of a momentum."""


def gain(beta: complex) -> float:
    """Re(1 / (1 - beta)): the factor by which momentum `beta` scales a steady gradient.

    Two momenta take equal steps when each `lr` is divided by its gain. Raises `ValueError` unless
    |beta| < 1, since otherwise the buffer never settles.
    """
    if not abs(beta) < 1:
        raise ValueError(f"beta is {beta!r}; it has a gain only if its modulus is below 1")
    return (1 / (1 - complex(beta))).real
