"""The Krawczyk operator K = m - Y g(m) + (I - Y g'(X)) (X - m), for a box X with center m.

Y is the inverse of the midpoint of g'(X). Every root of g in X lies in K. If K lies in the interior of X, then X
contains exactly one root, and that root is regular.
"""

import math
from typing import NamedTuple

import numpy as np

from continuation.expression.program import Program
from continuation.interval import enclosure
from continuation.interval.arithmetic import UNDERFLOW_MARGIN, fast_max, round_outward
from continuation.interval.enclosure import SMOOTH
from continuation.jit.arrays import EPSILON, Floats, Integers
from continuation.jit.decorators import jit_allocating_helper, jit_helper
from continuation.linalg.lu import factorize_lu, solve_lu
from continuation.roots.newton import NewtonWorkspace


class KrawczykWorkspace(NamedTuple):
    """Preallocated arrays for `apply_operator`."""

    ranges: Floats  # the slots over the box
    center_ranges: Floats  # the slots at its center
    free_indices: Integers  # the unknowns that are solved for; any other is fixed
    centers: Floats  # of the interval matrix [g'(X), g(m)]
    radii: Floats  # of the same matrix; radii[0, 0] is NaN if g is not smooth on X
    lu_factors: Floats  # of the transposed midpoint of g'(X)
    pivots: Integers
    inverse_row: Floats  # one row of Y


@jit_allocating_helper
def allocate_workspace(newton: NewtonWorkspace) -> KrawczykWorkspace:
    """Return a workspace for the system of `newton`, sharing its LU factors and pivots."""
    size, slot_count = len(newton.free_indices), len(newton.values)
    return KrawczykWorkspace(
        np.empty((slot_count, 2)),
        np.empty((slot_count, 2)),
        newton.free_indices,
        np.empty((size, size + 1)),
        np.empty((size, size + 1)),
        newton.lu_factors,
        newton.pivots,
        np.empty(size),
    )


@jit_helper
def get_midpoint(box: Floats, axis: int) -> float:
    """Return the midpoint of `box` along `axis`, without overflow."""
    return float(0.5 * box[axis, 0] + 0.5 * box[axis, 1])


@jit_helper
def _to_center_radius(box: Floats, row: int) -> tuple[float, float]:
    """Return the center of the interval `box[row]`, and a radius that is rounded upward."""
    center = get_midpoint(box, row)
    return center, fast_max(box[row, 1] - center, center - box[row, 0]) * (1.0 + 2.0 * EPSILON)


@jit_helper
def apply_operator(program: Program, workspace: KrawczykWorkspace, box: Floats, image: Floats, scale: Floats) -> float:
    """Write K(`box`) to `image`, and return the scaled maximum norm of I - Y g'(X); below 1, K contracts.

    Return infinity, leaving `image` invalid, if g is not smooth on `box` or Y does not exist.
    """
    size, axes = len(workspace.free_indices), workspace.free_indices
    enclosure.copy_box(box, workspace.ranges, len(box))
    enclosure.copy_box(box, image, len(box))
    if enclosure.run_instructions(program, workspace.ranges, program.setup_end, len(program.code)) != SMOOTH:
        workspace.radii[0, 0] = math.nan
        return math.inf
    for i in range(size):
        for j in range(size):
            center, radius = _to_center_radius(workspace.ranges, program.jacobian[i, axes[j]])
            workspace.centers[i, j], workspace.radii[i, j], workspace.lu_factors[j, i] = center, radius, center
    if factorize_lu(workspace.lu_factors, workspace.pivots) == 0.0:
        return math.inf

    for j in range(len(box)):
        workspace.center_ranges[j, 0] = workspace.center_ranges[j, 1] = get_midpoint(box, j)
    if enclosure.run_instructions(program, workspace.center_ranges, program.setup_end, program.outputs_end) != SMOOTH:
        return math.inf
    for i in range(size):
        residual = _to_center_radius(workspace.center_ranges, program.outputs[i])
        workspace.centers[i, size], workspace.radii[i, size] = residual

    norm = 0.0
    for i in range(size):
        for j in range(size):
            workspace.inverse_row[j] = 1.0 if i == j else 0.0
        solve_lu(workspace.lu_factors, workspace.pivots, workspace.inverse_row)
        newton_step, k_radius = _enclose_dot_product(workspace, size)
        row_norm = 0.0
        for j in range(size):
            center, radius = _enclose_dot_product(workspace, j)
            entry = abs((1.0 if i == j else 0.0) - center) + radius
            k_radius += entry * _to_center_radius(box, axes[j])[1]
            row_norm += entry * scale[axes[j]]
        if not math.isfinite(newton_step + k_radius):
            return math.inf
        k_center = workspace.center_ranges[axes[i], 0] - newton_step
        k_radius = k_radius * (1.0 + (size + 4) * EPSILON) + abs(k_center) * EPSILON
        image[axes[i], 0], image[axes[i], 1] = round_outward(k_center - k_radius, k_center + k_radius, 1.0)
        norm = fast_max(norm, row_norm / scale[axes[i]])
    return norm


@jit_helper
def _enclose_dot_product(workspace: KrawczykWorkspace, column: int) -> tuple[float, float]:
    """Return the center and radius of the product of `inverse_row` with one `column` of [g'(X), g(m)].

    The n roundings of a dot product y . a have a total error below n eps sum |y a|.
    """
    rounding = (len(workspace.inverse_row) + 2) * EPSILON
    center, radius = 0.0, 0.0
    for k in range(len(workspace.inverse_row)):
        term = workspace.inverse_row[k] * workspace.centers[k, column]
        center += term
        radius += abs(workspace.inverse_row[k]) * workspace.radii[k, column] + rounding * abs(term)
    return center, radius * (1.0 + rounding) + UNDERFLOW_MARGIN
