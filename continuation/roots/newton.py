"""The damped Newton method in floating point. Its roots are not verified."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from continuation.expression import evaluation
from continuation.expression.program import Program
from continuation.jit.arrays import EPSILON, Floats, Integers, copy_vector
from continuation.jit.decorators import jit_allocating_helper, jit_allocating_kernel, jit_helper
from continuation.linalg.lu import factorize_lu, solve_lu

_MAX_STEP_SIZE = 0.25  # scaled
_MAX_OPERATIONS_PER_CALL = 1e5  # per iteration, over all guesses of one kernel call


class NewtonWorkspace(NamedTuple):
    """Preallocated arrays for `run_iteration`."""

    values: Floats  # the slots, which begin with the iterate
    free_indices: Integers  # the unknowns that are solved for; any other is fixed
    lu_factors: Floats
    pivots: Integers
    correction: Floats


@jit_allocating_helper
def allocate_workspace(program: Program, fixed_index: int) -> NewtonWorkspace:
    """Return a workspace with the constants loaded. The unknown `fixed_index`, unless it is -1, is fixed."""
    size, values = len(program.jacobian), evaluation.allocate_slots(program)
    free_indices = np.empty(size, np.int64)
    for j in range(size):
        free_indices[j] = j + 1 if 0 <= fixed_index <= j else j
    return NewtonWorkspace(values, free_indices, np.empty((size, size)), np.empty(size, np.int64), np.empty(size))


@jit_helper
def run_iteration(
    program: Program, workspace: NewtonWorkspace, scale: Floats, tolerance: float, max_iterations: int
) -> bool:
    """Apply Newton's method to the iterate in `workspace.values`, in place; return whether it converged.

    It has converged once the 1-norm of a step divided by `scale`, less the rounding error, is below `tolerance`.
    """
    values, free_indices, correction = workspace.values, workspace.free_indices, workspace.correction
    for _ in range(max_iterations):
        evaluation.evaluate_with_jacobian(program, values)
        is_exact = True
        for i in range(len(free_indices)):
            correction[i] = values[program.outputs[i]]
            is_exact &= correction[i] == 0.0
            for j in range(len(free_indices)):
                workspace.lu_factors[i, j] = values[program.jacobian[i, free_indices[j]]]
        if is_exact or factorize_lu(workspace.lu_factors, workspace.pivots) == 0.0:
            return is_exact
        solve_lu(workspace.lu_factors, workspace.pivots, correction)
        step_norm, excess = 0.0, 0.0
        for j in range(len(free_indices)):
            step_norm += abs(correction[j]) / scale[free_indices[j]]
            excess += (abs(correction[j]) - 16.0 * EPSILON * abs(values[free_indices[j]])) / scale[free_indices[j]]
        if not math.isfinite(step_norm):
            return False
        damping = _MAX_STEP_SIZE / step_norm if step_norm > _MAX_STEP_SIZE else 1.0
        for j in range(len(free_indices)):
            values[free_indices[j]] -= damping * correction[j]
        if excess < tolerance:
            return True
    return False


@jit_allocating_kernel
def _refine_in_place(program: Program, points: Floats, scale: Floats, fixed_index: int) -> None:
    """Overwrite each row of `points` with the root that Newton's method reaches from it, or with NaN."""
    workspace = allocate_workspace(program, fixed_index)
    for k in range(len(points)):
        copy_vector(points[k], workspace.values)
        has_converged = run_iteration(program, workspace, scale, 1e-11, 100)
        for j in range(len(scale)):
            points[k, j] = workspace.values[j] if has_converged else math.nan


def refine_roots(program: Program, guesses: ArrayLike, scale: Floats, fixed_index: int = -1) -> Floats:
    """Return the root reached from each row of `guesses`, or a row of NaN. The unknown `fixed_index` is fixed."""
    points = np.array(guesses, np.float64, order="C")
    chunk_size = int(_MAX_OPERATIONS_PER_CALL / (len(program.code) + len(scale) ** 3 / 3)) + 1
    for start in range(0, len(points), chunk_size):
        _refine_in_place(program, points[start : start + chunk_size], scale, fixed_index)
    return points
