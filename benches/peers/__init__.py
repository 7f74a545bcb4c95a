"""The work of `unspiral bench` in JAX, PyTorch and numpy."""
