"""Automatic choice of bounds for states that have none."""

from collections.abc import Callable

import numpy as np

from continuation.arclength.termination_reason import TerminationReason
from continuation.jit.arrays import Floats
from dynsys.model import Model
from dynsys.numeric.state_arrays import NamedBox
from dynsys.results.diagram import Diagram

_MAX_ROUNDS = 3  # of widening, each of which triples the width


def choose_missing_bounds(model: Model, ranges: NamedBox, start: Floats | None = None) -> tuple[Model, tuple[str, ...]]:
    """Return `model` with bounds for all free states, and the names of the states whose bounds were chosen.

    The new bounds enclose the equilibria found in successively wider boxes around `start`, which is a vector of
    the free states and defaults to their initial values.
    """
    bounds, states = model.bounds, model.system.states
    if len(bounds) == len(model.states) or all(state in bounds for state in states):
        return model, ()
    from continuation.equilibria import automatic_bounds

    if start is None:
        start = np.array([model.initial[state] for state in states])
    is_unbounded = np.array([state not in bounds for state in states])
    unbounded = tuple(state for state in states if state not in bounds)

    def apply_box(box: Floats) -> Model:
        """Return `model` with the rows of `box` as the bounds of the states that have none."""
        return model.with_bounds(**dict(zip(unbounded, box[is_unbounded].tolist(), strict=True)))

    problem = apply_box(automatic_bounds.build_initial_box(start)).problem(ranges)
    return apply_box(automatic_bounds.choose_box(problem, start, is_unbounded)), unbounded


def widen_bounds(initial: Diagram, compute_diagram: Callable[[Model], Diagram]) -> Diagram:
    """Recompute the diagram with wider automatic bounds while branches leave them, and return the best one.

    The best has the most special points; ties are broken by completeness, then by the fewest exits.
    """

    def count_exits(diagram: Diagram) -> int:
        """Return the number of branch endpoints that lie on the bounds."""
        return sum(branch.ends.count(TerminationReason.BOUNDS) for branch in diagram.branches)

    def score_diagram(diagram: Diagram) -> tuple[int, bool, int]:
        """Return a sort key in which periodic copies of a special point, at one parameter value, count once."""
        resolution = 1e-9 * (diagram.range[1] - diagram.range[0])
        values = {
            (point.type, round(point.parameters[diagram.parameter] / resolution)) for point in diagram.special_points
        }
        return len(values), diagram.complete, -count_exits(diagram)

    best = latest = initial
    for _ in range(_MAX_ROUNDS if initial.unbounded else 0):
        if not count_exits(latest) or (best is not latest and best.special_points and not latest.complete):
            break
        bounds = {state: latest.model.bounds[state] for state in initial.unbounded}
        wider = {state: (2 * low - high, 2 * high - low) for state, (low, high) in bounds.items()}
        latest = compute_diagram(latest.model.with_bounds(**wider))
        best = max(best, latest, key=score_diagram)
    return best
