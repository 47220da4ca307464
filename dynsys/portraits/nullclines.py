"""Nullclines: the curves in a phase plane on which the rate of one state is zero."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import cast

import contourpy
import numpy as np

from continuation.jit.arrays import Booleans, Floats
from dynsys.numeric.polyline import split_polyline
from dynsys.numeric.state_space import ReducedStateSpace

RateFunction = Callable[[Floats], Floats]  # from points of shape (..., 2) to one rate of shape (...)

GRID_SIZE = 400
BLOCK_SIZE = 10  # nodes per axis in a block, whose sign one interval evaluation may prove
SECANT_STEPS, BISECTION_STEPS = 8, 42  # the bisections reduce a cell to 6e-16 of the width
GRID_INSET = 1e-9  # relative to the width; keeps the grid off a zero or a pole that lies along an edge
ZERO_TOLERANCE = 1e-6  # a rate this small, relative to the rates one cell away, counts as zero
CONVERGENCE_TOLERANCE = 1e-12  # refinement stops at this relative rate


def compute_nullcline(space: ReducedStateSpace, state_index: int) -> list[Floats]:
    """Return the curves on which the rate of state `state_index` changes sign, or vanishes along the bounds.

    Each curve is an array of rows (x, y).
    """

    def evaluate_rate(points: Floats) -> Floats:
        return space.evaluate_rates(points)[..., state_index]

    x, y = np.linspace(space.low + GRID_INSET * space.width, space.high - GRID_INSET * space.width, GRID_SIZE).T
    return [
        *_find_boundary_zeros(evaluate_rate, space.low, space.high),
        *_trace_zero_contours(evaluate_rate, x, y, _compute_signs(space, state_index, x, y)),
    ]


def _compute_signs(space: ReducedStateSpace, state_index: int, x: Floats, y: Floats) -> Floats:
    """Return a (len(y), len(x)) array with 1 where the rate is positive, NaN where it is undefined, and else -1."""
    x_intervals, y_intervals = (nodes.reshape(-1, BLOCK_SIZE)[:, [0, -1]] for nodes in (x, y))
    boxes = np.stack(np.broadcast_arrays(x_intervals[None], y_intervals[:, None]), axis=2)
    block_signs = space.verify_signs(state_index, boxes.reshape(-1, 2, 2)).reshape(boxes.shape[:2])
    signs = block_signs.repeat(BLOCK_SIZE, axis=1).repeat(BLOCK_SIZE, axis=0)
    j, i = np.divmod(np.flatnonzero(signs == 0), GRID_SIZE)
    values = space.evaluate_rates(np.column_stack([x[i], y[j]]))[:, state_index]
    signs[j, i] = np.where(np.isfinite(values), np.where(values > 0, 1, -1), np.nan)
    return signs


def _trace_zero_contours(evaluate_rate: RateFunction, x: Floats, y: Floats, signs: Floats) -> Iterator[Floats]:
    """Yield the contours between opposite `signs` on the grid, with each vertex refined to a zero of the rate."""
    # Contouring signs alone puts each vertex midway between two nodes, which bracket the zero.
    undefined = np.isnan(signs)
    z = np.ma.array(signs, mask=undefined) if undefined.any() else signs  # a mask is slow
    contours = contourpy.contour_generator(x, y, z, line_type="ChunkCombinedOffset", corner_mask=False)
    (vertices,), (offsets,) = cast(tuple[list[Floats], list[Floats]], contours.lines(0.0))
    if vertices is None:
        return
    half_cell_indices = np.rint(2 * (vertices - [x[0], y[0]]) / [x[1] - x[0], y[1] - y[0]]).astype(int)
    (i, j), (k, m) = (half_cell_indices // 2).T, (-(-half_cell_indices // 2)).T
    points, is_zero = _refine_zeros(evaluate_rate, np.column_stack([x[i], y[j]]), np.column_stack([x[k], y[m]]))
    for start, stop in pairwise(offsets.tolist()):
        yield from split_polyline(points[start:stop], is_zero[start:stop])


def _refine_zeros(evaluate_rate: RateFunction, first: Floats, second: Floats) -> tuple[Floats, Booleans]:
    """Locate the sign change between each row of `first` and of `second`, by regula falsi and then bisection.

    Return the points, and a mask of those that are zeros rather than poles or discontinuities.
    """
    brackets = np.stack([first, second])
    values = evaluate_rate(brackets)
    rate_scale, points, active = np.abs(values).max(axis=0), first.copy(), np.arange(len(first))
    for step in range(SECANT_STEPS + BISECTION_STEPS):
        (a, b), (rate_a, rate_b) = brackets[:, active], values[:, active]
        with np.errstate(all="ignore"):
            fraction = np.nan_to_num(rate_a / (rate_a - rate_b), nan=0.5) if step < SECANT_STEPS else 0.5
        points[active] = a + np.reshape(fraction, (-1, 1)) * (b - a)
        new_rates = evaluate_rate(points[active])
        endpoint = ((new_rates > 0) != (rate_a > 0)).astype(int)
        brackets[endpoint, active], values[endpoint, active] = points[active], new_rates
        if not len(active := active[~(np.abs(new_rates) <= CONVERGENCE_TOLERANCE * rate_scale[active])]):
            break
    return points, np.abs(evaluate_rate(points)) <= ZERO_TOLERANCE * rate_scale


def _find_boundary_zeros(evaluate_rate: RateFunction, low: Floats, high: Floats) -> Iterator[Floats]:
    """Yield the parts of the four edges of the box from `low` to `high` on which the rate vanishes."""
    for axis in (0, 1):
        for bound, opposite in ((low[axis], high[axis]), (high[axis], low[axis])):
            edge, inside = np.linspace(low, high, GRID_SIZE), np.linspace(low, high, GRID_SIZE)
            edge[:, axis], inside[:, axis] = bound, bound + (opposite - bound) / GRID_SIZE
            rate_scale = np.nan_to_num(np.abs(evaluate_rate(inside)), posinf=0.0)
            if rate_scale.any():  # a rate that is identically zero has no nullcline
                yield from split_polyline(edge, np.abs(evaluate_rate(edge)) <= ZERO_TOLERANCE * rate_scale)
