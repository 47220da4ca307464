"""The first Lyapunov coefficient of a Hopf point, by Kuznetsov's formula.

    Re <p, C(q, q, q*) - 2 B(q, A^-1 B(q, q*)) + B(q*, (2iw - A)^-1 B(q, q))> / 2w

Here A q = iw q with |q| = 1, and p is the adjoint eigenvector with <p, q> = 1. B and C are the second and third
derivatives of f. A complex vector is stored as its real part followed by its imaginary part.
"""

import math
from collections.abc import Sequence
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from continuation.expression import evaluation
from continuation.expression.derivatives import differentiate_along
from continuation.expression.graph import Node
from continuation.expression.program import Program, assemble_program
from continuation.jit.arrays import GENERIC_OFFSET, Floats, Integers, copy_vector, dot, normalize_vector
from continuation.jit.decorators import jit_allocating_helper, jit_allocating_kernel, jit_helper, register_overload
from continuation.linalg.lu import factorize_lu, solve_lu

_ZERO_TOLERANCE = 1e-11  # a real part below this fraction of the modulus is rounding error
_RELATIVE_SHIFT = 1e-7  # relative to the frequency: keeps A - iw nonsingular, with an error of its square


def build_multilinear_program(
    unknowns: Sequence[Node], parameters: Sequence[Node], equations: Sequence[Node]
) -> Program:
    """Build the program of B(q, q*), B(q, q) and C(q, q, q*) - 2 B(q, g) - B(q*, r).

    Its inputs are `unknowns`, followed by the complex vectors q, g and r.
    """
    size, graph = len(equations), unknowns[0].graph
    vectors = [graph.add_inputs(size) for _ in range(6)]
    a, b, g, _, h, k = vectors  # q = a + ib and r = h + ik; g is real

    def derive_along(nodes: Sequence[Node], direction: Sequence[Node]) -> list[Node]:
        return differentiate_along(nodes, unknowns[:size], direction)

    def sum_weighted(*terms: tuple[int, Sequence[Node]]) -> list[Node]:
        return [graph.sum_terms(weight * nodes[i] for weight, nodes in terms) for i in range(size)]

    by_a, by_b = derive_along(equations, a), derive_along(equations, b)
    aa, ab, bb = derive_along(by_a, a), derive_along(by_a, b), derive_along(by_b, b)
    mean, zeros = sum_weighted((1, aa), (1, bb)), sum_weighted()
    quadratic = mean + zeros + sum_weighted((1, aa), (-1, bb)) + sum_weighted((2, ab))
    real = (
        (1, derive_along(mean, a)),
        (-1, derive_along(by_a, sum_weighted((2, g), (1, h)))),
        (-1, derive_along(by_b, k)),
    )
    imaginary = (
        (1, derive_along(mean, b)),
        (-1, derive_along(by_b, sum_weighted((2, g), (-1, h)))),
        (-1, derive_along(by_a, k)),
    )
    inputs = [*unknowns, *(node for vector in vectors for node in vector)]
    cubic = sum_weighted(*real) + sum_weighted(*imaginary)
    return assemble_program(inputs, parameters, quadratic, cubic, differentiate=False)


@singledispatch
def factorize_shifted(systems: Any, index: int, real_part: float, frequency: float) -> bool:
    """Store the factors of A - (`real_part` + i `frequency`) I at `index` (0 to 2); return False if it is singular."""
    raise NotImplementedError


@singledispatch
def solve_shifted(systems: Any, index: int, vector: Floats) -> None:
    """Overwrite the complex `vector` with the solution of the shifted system stored at `index`."""
    raise NotImplementedError


@jit_helper
def find_eigenvector(systems: Any, frequency: float, q: Floats) -> bool:
    """Write the unit eigenvector for i `frequency` into `q`, by inverse iteration, and return whether it succeeded.

    The factors of A - iw remain in `systems` at index 0.
    """
    if not factorize_shifted(systems, 0, _RELATIVE_SHIFT * frequency, frequency):
        return False
    for j in range(len(q)):
        q[j] = 1.0 / (j + GENERIC_OFFSET)  # a generic initial vector
    for _ in range(2):
        solve_shifted(systems, 0, q)
        normalize_vector(q)
    return True


@jit_helper
def compute_first_lyapunov(
    multilinear: Program, values: Floats, systems: Any, vector: Floats, frequency: float
) -> float:
    """Return the first Lyapunov coefficient: negative if supercritical, and NaN if undefined.

    `values` holds the slots of `multilinear`, with the point and the constants loaded. `vector` is scratch space for
    one complex vector.
    """
    size = len(vector)
    offset = multilinear.jacobian.shape[1] - 3 * size
    q = values[offset : offset + size]
    if not (
        find_eigenvector(systems, frequency, q)
        and factorize_shifted(systems, 1, 0.0, 0.0)
        and factorize_shifted(systems, 2, 0.0, 2.0 * frequency)
    ):
        return math.nan

    evaluation.run_instructions(multilinear, values, multilinear.setup_end, multilinear.equations_end)
    for k in (1, 2):
        evaluation.gather_slots(values, multilinear.outputs[(k - 1) * size : k * size], vector)
        solve_shifted(systems, k, vector)
        copy_vector(vector, values[offset + k * size : offset + (k + 1) * size])
    evaluation.run_instructions(multilinear, values, multilinear.equations_end, multilinear.outputs_end)

    # With the shift this close to iw, (A - iw)^-2 maps v and <p, v> q to the same vector, so p is not needed.
    # Rounding makes that map linear only over the reals, so it is calibrated on both q and iq.
    evaluation.gather_slots(values, multilinear.outputs[2 * size :], vector)
    cubic = _project_resolvent(systems, q, vector)
    copy_vector(q, vector)
    real = _project_resolvent(systems, q, vector)
    for j in range(size):
        vector[j] = -q[j + size // 2] if j < size // 2 else q[j - size // 2]
    imaginary = _project_resolvent(systems, q, vector).conjugate()
    if abs((cubic * imaginary).imag) < _ZERO_TOLERANCE * abs(cubic * imaginary):
        return 0.0  # as at a center, where only the frequency depends on the amplitude
    return (cubic * imaginary).imag / (real * imaginary).imag / (2.0 * frequency)


@jit_helper
def _project_resolvent(systems: Any, q: Floats, vector: Floats) -> complex:
    """Return <q, (A - iw)^-2 `vector`>, overwriting `vector`."""
    for _ in range(2):
        solve_shifted(systems, 0, vector)
    half = len(q) // 2
    return complex(dot(q, vector), dot(q[:half], vector[half:]) - dot(q[half:], vector[:half]))


class DenseShiftedSystems(NamedTuple):
    """The LU factors of three complex shifts of a dense Jacobian A, each as a real matrix of twice the size."""

    program: Program  # A is the leading block of its Jacobian
    values: Floats  # the evaluated slots of `program`
    lu_factors: Floats
    pivots: Integers


@jit_allocating_helper
def allocate_shifted_systems(program: Program, values: Floats) -> DenseShiftedSystems:
    """Allocate the shifted systems for the Jacobian of `program`, which is read from the slots `values`."""
    size = 2 * program.equation_count
    return DenseShiftedSystems(program, values, np.empty((3, size, size)), np.empty((3, size), np.int64))


@register_overload(factorize_shifted, DenseShiftedSystems)
def _factorize_shifted(systems: DenseShiftedSystems, index: int, real_part: float, frequency: float) -> bool:
    """Store the dense factors of A - (`real_part` + i `frequency`) I at `index`; return False if it is singular."""
    matrix, size = systems.lu_factors[index], systems.program.equation_count
    for i in range(size):
        for j in range(size):
            entry = systems.values[systems.program.jacobian[i, j]] - (real_part if i == j else 0.0)
            matrix[i, j] = matrix[size + i, size + j] = entry
            matrix[i, size + j] = frequency if i == j else 0.0
            matrix[size + i, j] = -matrix[i, size + j]
    return factorize_lu(matrix, systems.pivots[index]) != 0.0


@register_overload(solve_shifted, DenseShiftedSystems)
def _solve_shifted(systems: DenseShiftedSystems, index: int, vector: Floats) -> None:
    """Overwrite `vector` with the solution of the dense shifted system stored at `index`."""
    solve_lu(systems.lu_factors[index], systems.pivots[index], vector)


@jit_allocating_kernel
def compute_dense_lyapunov(program: Program, multilinear: Program, point: Floats, frequency: float) -> float:
    """Return the first Lyapunov coefficient at the Hopf `point`, with the dense Jacobian of `program`."""
    values, multilinear_values = evaluation.allocate_slots(program), evaluation.allocate_slots(multilinear)
    copy_vector(point, values)
    copy_vector(point, multilinear_values)
    evaluation.evaluate_with_jacobian(program, values)
    vector, systems = np.empty(2 * program.equation_count), allocate_shifted_systems(program, values)
    return compute_first_lyapunov(multilinear, multilinear_values, systems, vector, frequency)
