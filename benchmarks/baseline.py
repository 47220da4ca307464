"""Import SymPy and Numba and call a cached kernel, the minimum startup cost of a program built on both."""

import numba
import sympy  # noqa: F401


def double_value(x: float) -> float:
    """Return twice `x`."""
    return 2 * x


print(numba.njit(cache=True)(double_value)(21.0))
