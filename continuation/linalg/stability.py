"""The stability criterion for equilibria, and every tolerance that classifies an eigenvalue.

All tolerances are relative, so that no classification depends on the unit of time.
"""

from collections.abc import Iterable

# An eigenvalue is on the imaginary axis if |real part| <= tolerance * modulus. The tolerance
# depends on the accuracy of the point at which the Jacobian is evaluated.
#
# A given equilibrium is accurate to rounding error. For a cycle, this bounds log |multiplier|.
IMAGINARY_AXIS_TOLERANCE = 1e-9
# A solution of a two-parameter defining system has the error of Newton's method.
CODIM2_AXIS_TOLERANCE = 1e-7
# A Hopf candidate on a branch has the error of event location, and may be a multiple root.
HOPF_AXIS_TOLERANCE = 1e-5

# An eigenvalue is real if |imaginary part| <= this * modulus: rounding splits a double real
# eigenvalue by about the square root of the machine epsilon.
REAL_AXIS_TOLERANCE = 1e-7
# An eigenvalue vanishes at a singular point if its modulus is at most this fraction of its modulus
# at a nearby point. The other eigenvalues give no scale, since rates may differ by any factor.
ZERO_EIGENVALUE_RATIO = 1e-4
# The rounding error of a computed eigenvalue, relative to the spectral radius.
EIGENVALUE_ROUNDING_ERROR = 1e-14


def is_stable(eigenvalues: Iterable[complex]) -> bool:
    """Return whether all `eigenvalues` lie left of the imaginary axis, beyond the tolerance."""
    return all(value.real < -IMAGINARY_AXIS_TOLERANCE * abs(value) for value in eigenvalues)


def count_unstable(eigenvalues: Iterable[complex]) -> int:
    """Return the unstable dimension: the number of `eigenvalues` right of the imaginary axis."""
    return sum(value.real > IMAGINARY_AXIS_TOLERANCE * abs(value) for value in eigenvalues)


def is_hyperbolic(eigenvalues: Iterable[complex]) -> bool:
    """Return whether none of the `eigenvalues` lies on the imaginary axis."""
    return all(abs(value.real) > IMAGINARY_AXIS_TOLERANCE * abs(value) for value in eigenvalues)


def find_hopf_frequencies(eigenvalues: Iterable[complex], tolerance: float) -> list[float]:
    """Return, in ascending order, each w > 0 for which i w is an eigenvalue within `tolerance`."""
    return sorted(value.imag for value in eigenvalues if abs(value.real) < tolerance * value.imag)
