"""Root isolation: the proof that a box contains no root, or exactly one."""

import math
from typing import NamedTuple

import numpy as np

from continuation.expression.program import Program
from continuation.interval.arithmetic import fast_max, intersect
from continuation.interval.enclosure import copy_box, get_interval
from continuation.jit.arrays import EPSILON, Booleans, Floats, Integers
from continuation.jit.decorators import jit_allocating_helper, jit_helper
from continuation.roots import krawczyk, newton
from continuation.roots.krawczyk import KrawczykWorkspace, get_midpoint
from continuation.roots.newton import NewtonWorkspace

NO_ROOT, UNIQUE_ROOT, UNDECIDED = 0, 1, 2

_INFLATION_FACTOR = 1 / 64  # so that a root on a face of the box can be verified
_MAX_CONTRACTION_NORM = 0.99  # with a norm of I - Y g'(X) below 1, X holds at most one root
_INITIAL_RADIUS = 1e-13  # scaled, of the box in which a root is shown to exist
_MAX_ROOT_WIDTH = 1e-7  # scaled; a wider enclosure does not count as a verified root
_RELATIVE_ROOT_WIDTH, _ABSOLUTE_ROOT_WIDTH = 1e-11, 1e-14  # unscaled; a wider enclosure is tightened


class PruneWorkspace(NamedTuple):
    """Preallocated arrays for processing one box."""

    newton: NewtonWorkspace
    krawczyk: KrawczykWorkspace
    box: Floats
    test_box: Floats  # `box`, slightly inflated
    small_box: Floats  # around the Newton iterate
    image: Floats  # of `test_box` or `small_box` under the Krawczyk operator
    is_narrowed: Booleans  # for `contract_box`


@jit_allocating_helper
def allocate_workspace(program: Program, fixed_index: int) -> PruneWorkspace:
    """Return a workspace for `program`, in which the unknown `fixed_index`, unless it is -1, is not solved for."""
    solver, boxes = newton.allocate_workspace(program, fixed_index), np.empty((4, program.jacobian.shape[1], 2))
    flags = np.empty(len(solver.values), np.bool_)
    return PruneWorkspace(solver, krawczyk.allocate_workspace(solver), boxes[0], boxes[1], boxes[2], boxes[3], flags)


@jit_helper
def get_width(box: Floats, axis: int) -> float:
    """Return the width of `box` along `axis`."""
    return float(box[axis, 1] - box[axis, 0])


@jit_helper
def classify_box(program: Program, workspace: PruneWorkspace, scale: Floats) -> int:
    """Shrink `workspace.box` by the Krawczyk operator, and return NO_ROOT, UNIQUE_ROOT or UNDECIDED.

    After UNIQUE_ROOT, `workspace.image` encloses the root tightly. `workspace.test_box` then contains no other root,
    and covers every root that the box can contain.
    """
    box, test_box, image, small_box = workspace.box, workspace.test_box, workspace.image, workspace.small_box
    axes = workspace.newton.free_indices
    copy_box(box, test_box, len(box))
    for j in axes:
        margin = _INFLATION_FACTOR * get_width(box, j) + _compute_min_radius(box[j, 0], scale[j])
        test_box[j, 0], test_box[j, 1] = box[j, 0] - margin, box[j, 1] + margin
    norm = krawczyk.apply_operator(program, workspace.krawczyk, test_box, image, scale)
    if norm == math.inf:
        return UNDECIDED
    if not _intersect_box(box, image):
        return NO_ROOT
    if norm > _MAX_CONTRACTION_NORM and not _is_in_interior(image, test_box, axes):
        return UNDECIDED

    for j in range(len(box)):
        workspace.newton.values[j] = get_midpoint(image, j)
    newton.run_iteration(program, workspace.newton, scale, 1e-8, 8)  # convergence is checked by the proof below
    if not _verify_root(program, workspace, scale):
        return UNDECIDED
    if not _is_in_interior(image, test_box, axes):
        if not _is_in_interior(box, small_box, axes):
            return UNDECIDED
        copy_box(small_box, test_box, len(box))
    return UNIQUE_ROOT if _intersect_box(box, image) else NO_ROOT


@jit_helper
def _intersect_box(box: Floats, other: Floats) -> bool:
    """Intersect `box` with `other` in place; return False if the result is empty."""
    for j in range(len(box)):
        box[j, 0], box[j, 1] = intersect(get_interval(box, j), get_interval(other, j))
        if box[j, 0] > box[j, 1]:
            return False
    return True


@jit_helper
def _compute_min_radius(value: float, scale: float) -> float:
    """Return the smallest radius of a test interval around `value` that rounding errors allow."""
    return _INITIAL_RADIUS * scale + 64.0 * EPSILON * abs(value)


@jit_helper
def _verify_root(program: Program, workspace: PruneWorkspace, scale: Floats) -> bool:
    """Return whether a root is proven to exist near the Newton iterate, by epsilon-inflation.

    On success, the Krawczyk operator maps `workspace.small_box` to `workspace.image`, which lies in its interior.
    """
    small_box, image, axes = workspace.small_box, workspace.image, workspace.newton.free_indices
    for j in range(len(small_box)):
        small_box[j, 0] = small_box[j, 1] = image[j, 0] = image[j, 1] = workspace.newton.values[j]
    for attempt in range(4):
        for j in axes:
            center = get_midpoint(image, j)
            radius = fast_max(2.0 * get_width(image, j), _compute_min_radius(center, scale[j]))
            small_box[j, 0], small_box[j, 1] = center - radius, center + radius
        if not krawczyk.apply_operator(program, workspace.krawczyk, small_box, image, scale) < 1e3:
            return False  # far from a contraction
        # The margin lets `match_known_roots` recognize another enclosure of this root.
        has_margin = True
        for j in axes:
            has_margin &= 3.0 * get_width(image, j) < get_width(small_box, j)
            if get_width(image, j) > _MAX_ROOT_WIDTH * scale[j]:
                return False
        if _is_in_interior(image, small_box, axes) and (has_margin or attempt > 0):
            return True
    return False


@jit_helper
def tighten_enclosure(program: Program, workspace: PruneWorkspace, scale: Floats) -> None:
    """Shrink the root enclosure `workspace.image` if it has few correct digits, as under very wide bounds.

    `workspace.test_box` and `workspace.small_box` are overwritten.
    """
    root, image, small_box = workspace.image, workspace.test_box, workspace.small_box
    values, axes = workspace.newton.values, workspace.newton.free_indices
    is_loose = False
    for j in range(len(root)):
        values[j] = get_midpoint(root, j)
        is_loose |= get_width(root, j) > _RELATIVE_ROOT_WIDTH * abs(root[j, 0]) + _ABSOLUTE_ROOT_WIDTH
    if not is_loose:
        return
    newton.run_iteration(program, workspace.newton, scale, 0.0, 12)
    copy_box(root, small_box, len(root))
    for j in axes:
        radius = 1e-13 * abs(values[j]) + 1e-7 * get_width(root, j)  # up to 7 more digits, and at most 13 in all
        small_box[j, 0], small_box[j, 1] = values[j] - radius, values[j] + radius
    is_contraction = krawczyk.apply_operator(program, workspace.krawczyk, small_box, image, scale) < 1.0
    if is_contraction and _is_in_interior(image, small_box, axes) and _is_in_interior(image, root, axes):
        copy_box(image, root, len(root))


@jit_helper
def _is_in_interior(inner: Floats, outer: Floats, axes: Integers) -> bool:
    """Return whether the box `inner` lies strictly inside `outer` along all `axes`."""
    is_inside = True
    for j in axes:
        is_inside &= outer[j, 0] < inner[j, 0] and inner[j, 1] < outer[j, 1]
    return is_inside


@jit_helper
def match_known_roots(known_roots: Floats, count: int, uniqueness_box: Floats, root: Floats) -> int:
    """Compare the enclosure `root`, the only root in `uniqueness_box`, with the first `count` of `known_roots`.

    Return UNIQUE_ROOT if it is new, NO_ROOT if it is already listed, and UNDECIDED if neither is proven.
    """
    for k in range(count - 1, -1, -1):
        overlaps, is_same = True, True
        for j in range(len(root)):
            overlaps = known_roots[k, j, 0] <= root[j, 1] and root[j, 0] <= known_roots[k, j, 1]
            if not overlaps:
                break
            is_same &= uniqueness_box[j, 0] <= known_roots[k, j, 0] and known_roots[k, j, 1] <= uniqueness_box[j, 1]
        if overlaps:
            return NO_ROOT if is_same else UNDECIDED
    return UNIQUE_ROOT
