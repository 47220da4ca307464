"""The compiled branch-and-prune loop, which excludes, verifies or splits one box at a time."""

import math

from continuation.expression.program import Program
from continuation.interval import enclosure
from continuation.interval.arithmetic import fast_max, fast_min
from continuation.interval.enclosure import copy_box, get_interval
from continuation.interval.hc4 import contract_box
from continuation.jit.arrays import EPSILON, TINY, Floats
from continuation.jit.decorators import jit_allocating_kernel, jit_helper
from continuation.roots import isolation
from continuation.roots.isolation import UNDECIDED, UNIQUE_ROOT, PruneWorkspace, get_width
from continuation.roots.krawczyk import KrawczykWorkspace

# Indices of the three lists of boxes, which share one array.
PENDING_LIST = 0  # a stack
UNDECIDED_LIST = 1  # undecided, and too small to split
ROOT_LIST = 2  # each encloses one root tightly

SearchCounts = tuple[int, int, int, int]  # the three list lengths, and the number of boxes that may still be processed

_SPLIT_FRACTION = 0.4873  # off center, since roots often lie at round numbers
_MAX_RETRY_RATIO = 0.5  # a box that shrank to this fraction of its size is contracted again, not split


@jit_allocating_kernel
def prune_boxes(
    program: Program, lists: Floats, scale: Floats, fixed_index: int, min_width: float, counts: SearchCounts
) -> SearchCounts:
    """Process pending boxes until none is left, a list is full, or the box budget in `counts` is used up.

    `lists` has the shape (3, capacity, dimension, 2) and is updated in place. Return the new counts.
    The unknown `fixed_index`, unless it is -1, has a single value in each box. An axis narrower than
    `min_width * scale` is not split.
    """
    workspace = isolation.allocate_workspace(program, fixed_index)
    return _process_stack(program, workspace, lists, scale, min_width, counts)


@jit_helper
def _process_stack(
    program: Program, workspace: PruneWorkspace, lists: Floats, scale: Floats, min_width: float, counts: SearchCounts
) -> SearchCounts:
    """Run the loop of `prune_boxes` in a preallocated `workspace`, without reference counting."""
    pending_count, undecided_count, root_count, budget = counts
    ranges, center_ranges = workspace.krawczyk.ranges, workspace.krawczyk.center_ranges
    box, stack, dimension = workspace.box, lists[PENDING_LIST], len(scale)
    if enclosure.load_constants(program, center_ranges) == enclosure.NOWHERE_DEFINED:
        budget = 0  # undefined for all values of the unknowns: the boxes stay undecided
    first_varying = len(ranges) - len(program.code) + program.setup_end
    copy_box(center_ranges, ranges, first_varying)

    while pending_count and budget and max(pending_count, undecided_count, root_count) < len(stack):
        pending_count, budget = pending_count - 1, budget - 1
        copy_box(stack[pending_count], ranges, dimension)
        size_before = _sum_scaled_widths(ranges, scale)
        may_have_root = contract_box(program, ranges, workspace.is_narrowed)
        copy_box(ranges, box, dimension)
        copy_box(center_ranges, ranges, first_varying)  # contraction narrows constants too
        if not may_have_root:
            continue

        status = isolation.classify_box(program, workspace, scale)
        if status == UNIQUE_ROOT:
            status = isolation.match_known_roots(lists[ROOT_LIST], root_count, workspace.test_box, workspace.image)
        if status == UNIQUE_ROOT:
            isolation.tighten_enclosure(program, workspace, scale)
            copy_box(workspace.image, lists[ROOT_LIST][root_count], dimension)
            root_count += 1
        if status != UNDECIDED:
            continue

        axis = _choose_split_axis(workspace.krawczyk, box, scale, min_width, workspace.newton.correction)
        if axis < 0:
            copy_box(box, lists[UNDECIDED_LIST][undecided_count], dimension)
            undecided_count += 1
            continue
        copy_box(box, stack[pending_count], dimension)
        pending_count += 1
        if _sum_scaled_widths(box, scale) > _MAX_RETRY_RATIO * size_before:
            copy_box(box, stack[pending_count], dimension)
            split_point = box[axis, 0] + _SPLIT_FRACTION * get_width(box, axis)
            stack[pending_count - 1, axis, 0] = stack[pending_count, axis, 1] = split_point
            pending_count += 1
    return pending_count, undecided_count, root_count, budget


@jit_helper
def _sum_scaled_widths(box: Floats, scale: Floats) -> float:
    """Return the sum of the widths of `box`, each divided by its entry of `scale`."""
    total = 0.0
    for j in range(len(scale)):
        total += get_width(box, j) / scale[j]
    return total


@jit_helper
def _choose_split_axis(
    workspace: KrawczykWorkspace, box: Floats, scale: Floats, min_width: float, scores: Floats
) -> int:
    """Return the axis along which to split `box`, or -1 if all axes are too narrow.

    It is the axis that contributes most to the variation of the equations, |Jacobian| * width, by the Jacobian that
    the last Krawczyk step left in `workspace`. `scores` is scratch space.
    """
    size, axes = len(workspace.free_indices), workspace.free_indices
    weight = 0.1 / fast_max(_sum_scaled_widths(box, scale), TINY)  # so that every axis is eventually split
    for j in range(size):
        scores[j] = weight * get_width(box, axes[j]) / scale[axes[j]]
    for i in range(size if math.isfinite(workspace.radii[0, 0]) else 0):
        total = 0.0
        for j in range(size):
            derivative = fast_min(abs(workspace.centers[i, j]) + workspace.radii[i, j], 1e150)  # avoids overflow
            workspace.inverse_row[j] = derivative * get_width(box, axes[j])
            total += workspace.inverse_row[j]
        for j in range(size):
            scores[j] += workspace.inverse_row[j] / fast_max(total, TINY)
    best_axis, best_score = -1, -1.0
    for j in range(size):
        low, high = get_interval(box, axes[j])
        is_splittable = high - low > fast_max(min_width * scale[axes[j]], 16.0 * EPSILON * abs(low))
        if is_splittable and scores[j] > best_score:
            best_axis, best_score = axes[j], scores[j]
    return best_axis
