"""Array types, and vector loops that compile much faster than the equivalent NumPy expressions."""

import math

import numpy as np
from numpy.typing import NDArray

from continuation.jit.decorators import jit_loop, jit_reduction

Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]
Integers = NDArray[np.int64]
Slots = NDArray[np.uint32]
Booleans = NDArray[np.bool_]

EPSILON = 2.0**-52
TINY = 1e-300  # a lower bound on divisors and step sizes, above the subnormal numbers
GENERIC_OFFSET = 1.618  # the vector of 1 / (j + this) is unlikely to be orthogonal to one that a model defines


@jit_loop
def copy_vector(source: Floats, target: Floats) -> None:
    """Copy `source` into the first `len(source)` entries of `target`."""
    for i in range(len(source)):
        target[i] = source[i]


@jit_reduction
def dot(a: Floats, b: Floats) -> float:
    """Return the dot product of `a` and `b`."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@jit_reduction
def compute_squared_distance(a: Floats, b: Floats) -> float:
    """Return the squared Euclidean distance between `a` and `b`."""
    total = 0.0
    for i in range(len(a)):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total


@jit_loop
def add_scaled(factor: float, source: Floats, target: Floats) -> None:
    """Add `factor * source` to `target`, in place."""
    for i in range(len(source)):
        target[i] += factor * source[i]


@jit_loop
def set_last_unit_vector(vector: Floats) -> None:
    """Overwrite `vector` with (0, ..., 0, 1)."""
    for i in range(len(vector)):
        vector[i] = 1.0 if i == len(vector) - 1 else 0.0


@jit_loop
def normalize_vector(vector: Floats) -> float:
    """Scale `vector` in place to unit length, and return its previous Euclidean norm."""
    norm = math.sqrt(dot(vector, vector))
    for i in range(len(vector)):
        vector[i] /= norm
    return norm
