"""Automatic bounds for the states that have none, from searches at growing radii around the initial state."""

import itertools
import math

import numpy as np

from continuation.equilibria import deflation
from continuation.interval import boxes
from continuation.jit.arrays import Booleans, Floats
from continuation.problem import smooth_pieces
from continuation.problem.bifurcation_conditions import MAX_VERIFIED_STATES
from continuation.problem.problem import Problem
from continuation.roots.root_search import RootSearch

_SEARCH_RADII = (2.0, 20.0, 200.0, 2e3, 2e4, 2e6)  # relative to the magnitude of the initial state
_UNVERIFIED_RADIUS_COUNT = 3  # this many radii are searched even if the searches do not finish
_PARAMETER_FRACTIONS = {0: (), 1: (0.0, 0.1173, 0.3061, 0.4537, 0.6971, 0.8819, 1.0), 2: (0.0, 0.4537, 1.0)}
_BUDGET_FACTOR = 0.02
_PADDING_FRACTION = 0.5  # of the extent of the points found


def build_initial_box(initial_state: Floats) -> Floats:
    """Return the box of the smallest search radius around `initial_state`."""
    return boxes.from_centers(initial_state, _SEARCH_RADII[0] * _compute_state_scales(initial_state))


def _compute_state_scales(initial_state: Floats) -> Floats:
    """Return the magnitude of each entry of `initial_state`, with 1 in place of 0."""
    return np.where(initial_state == 0, 1.0, np.abs(initial_state))


def choose_box(problem: Problem, initial_state: Floats, is_unbounded: Booleans) -> Floats:
    """Return a box for the states that contains `initial_state` and the equilibria and folds that were found.

    Only the rows `is_unbounded` differ from `problem.box`. The search radius stops growing when a search does not
    finish, or when the number of equilibria grows in proportion to it, as it does for periodic equations.
    """
    size, scales = len(initial_state), _compute_state_scales(initial_state)
    states, searched_box, counts = np.empty((0, size)), problem.box[:size], [0, 0]
    for level, factor in enumerate(_SEARCH_RADII):
        box, radii = problem.box.copy(), factor * np.maximum(scales, 1.0 if level > 2 else 0)
        box[:size][is_unbounded] = boxes.from_centers(initial_state, radii)[is_unbounded]
        points, is_complete = _sample_equilibria(problem.replace_box(box))
        if len(points) > 4 * max(counts[-1], 1) and counts[-1] > 2 * counts[-2] and level > 1:
            break
        if is_complete or not len(states) or level < _UNVERIFIED_RADIUS_COUNT:
            states, searched_box = np.concatenate([states, points]), box[:size]
        counts.append(len(points))
        if not is_complete and level + 1 >= _UNVERIFIED_RADIUS_COUNT:
            break
    if not len(states):
        return searched_box
    low, high = np.minimum(states.min(axis=0), initial_state), np.maximum(states.max(axis=0), initial_state)
    extent = np.maximum(high - low, 0.2 * np.maximum(np.abs(low), np.abs(high)))
    extent = np.where(extent > 1e-11 * scales, extent, scales)  # the extent is 0 if all values of a state are 0
    fitted_box = _round_box_outward(boxes.inflate_boxes(np.column_stack([low, high]), _PADDING_FRACTION * extent))
    return np.where(is_unbounded[:, None], fitted_box, problem.box[:size])


def _sample_equilibria(problem: Problem) -> tuple[Floats, bool]:
    """Return the states of the folds and of equilibria at a few parameter values, and whether the search finished."""
    state_count = len(problem.field.states)
    ranges = problem.box[state_count:]
    fractions = list(itertools.product(_PARAMETER_FRACTIONS[len(ranges)], repeat=len(ranges)))
    samples = ranges[:, 0] + np.array(fractions) * boxes.get_widths(ranges)
    pieces = smooth_pieces.find_smooth_pieces(problem) if state_count <= 2 * MAX_VERIFIED_STATES else None
    states, is_complete = [np.empty((0, state_count))], pieces is not None
    for piece in pieces or ():
        for values in samples:
            fixed = piece.fix_parameters(values)
            search = RootSearch(fixed.program, fixed.scale, _BUDGET_FACTOR)
            undecided = search.search_boxes(fixed.box[None], 1e-9)
            roots = np.concatenate([search.roots, _select_small_clusters(fixed, undecided, search)])
            states.append(boxes.get_centers(roots[fixed.is_possibly_feasible(roots)]))
            is_complete &= not search.is_exhausted
        if len(ranges) == 1 and state_count <= MAX_VERIFIED_STATES and is_complete:
            search = RootSearch(piece.bind_program(piece.field.fold_program), piece.scale, _BUDGET_FACTOR)
            search.search_boxes(piece.box[None], 1e-7)
            states.append(boxes.get_centers(search.roots[piece.is_possibly_feasible(search.roots), :-1]))
    if not is_complete:
        for values in samples[:: problem.backend.effort.probe_stride]:
            states.append(deflation.find_unverified_roots(problem.fix_parameters(values), None, _BUDGET_FACTOR))
    return np.concatenate(states), is_complete


def _select_small_clusters(problem: Problem, undecided: Floats, search: RootSearch) -> Floats:
    """Return the small clusters of `undecided` boxes, which may be singular equilibria, if `search` finished."""
    if search.is_exhausted:
        return undecided[:0]
    clusters = boxes.cluster_boxes(undecided, 1e-6 * problem.scale, 20)
    return clusters[(boxes.get_widths(clusters) < 1e-5 * problem.scale).all(axis=1)]


def _round_box_outward(box: Floats) -> Floats:
    """Return `box` with each bound rounded outward to the second significant digit of its width."""
    rounded = []
    for low, high in box.tolist():
        digits = 1 - math.floor(math.log10(high - low))
        unit = 10.0**-digits
        rounded.append([round(math.floor(low / unit) * unit, digits), round(math.ceil(high / unit) * unit, digits)])
    return np.array(rounded)
