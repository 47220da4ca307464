"""Tipping points, and the attractors that are reached after tipping."""

import copy
import math

import numpy as np

from continuation.jit.arrays import Floats
from dynsys.equilibria.search import find_equilibria
from dynsys.resilience.attractor_classifier import AttractorClassifier
from dynsys.resilience.stable_segments import COINCIDENCE_TOLERANCE, SegmentEnd, StableSegments, find_nearest_key
from dynsys.results.destination import Destination
from dynsys.results.diagram import Diagram
from dynsys.results.tipping import Loss

_PARAMETER_OFFSET = 1e-3  # beyond a tipping point, relative to the range
_PERTURBATION, _FOLD_PERTURBATION = 1e-4, 1e-8  # scaled by the bounds, like the two distances below
_MAX_CENTER_DISTANCE = 10  # from the center of the bounds
_MAX_MATCH_DISTANCE = 1e-3  # between an equilibrium and its interpolation on a branch
_MAX_STEPS = 1_000_000  # convergence is slow near a bifurcation
_INITIAL_STEPS = 20_000


def build_tipping_point(segments: StableSegments, end: SegmentEnd, direction: int) -> Loss:
    """Return the tipping point at `end`, with the limit sets that are reached just beyond it in `direction`."""
    point, value = end.path[-1, :-1], end.value
    next_value = step_past_value(segments.diagram, value, direction)
    limit_sets: tuple[Destination, ...] = ()
    if next_value != value:
        classifier = AttractorClassifier(segments.build_model(next_value))
        initial_states = perturb_state(classifier, point, _FOLD_PERTURBATION if end.is_fold else _PERTURBATION)
        reached = [integrate_to_limit_set(classifier, state)[0] for state in initial_states]
        limit_sets = tuple(
            _trace_back_equilibrium(segments, limit_set, next_value, value)
            for limit_set in classifier.limit_sets
            if any(limit_set is other for other in reached)
        )
    return Loss(segments.parameter, value, direction, str(end.type), segments.space.to_state(point), limit_sets)


def step_past_value(diagram: Diagram, value: float, direction: int) -> float:
    """Return a value just past `value` in `direction`, within the range and at most halfway to a special point."""
    low, high = diagram.range
    distances = [direction * (point.parameters[diagram.parameter] - value) for point in diagram.special_points]
    tolerance = COINCIDENCE_TOLERANCE * (high - low)
    max_step = min((distance / 2 for distance in distances if distance > tolerance), default=math.inf)
    return min(max(value + direction * min(max_step, _PARAMETER_OFFSET * (high - low)), low), high)


def integrate_to_limit_set(
    classifier: AttractorClassifier, state: Floats, max_steps: int | None = None
) -> tuple[Destination, Floats]:
    """Integrate from `state`, and return (limit set, final state).

    After _INITIAL_STEPS, an undecided trajectory gets up to `max_steps` more, unless it is far outside the bounds.
    """
    step_limit = max(classifier.max_steps, classifier.limit_step_count(_MAX_STEPS))
    classifier = copy.copy(classifier)  # the caller's step limit must not change
    for step_count in (_INITIAL_STEPS, max_steps or step_limit):
        classifier.max_steps = min(step_count, step_limit)
        (index,), (state,), _ = classifier.classify_initial_states(state[None])
        distances = np.abs(state - classifier.ode_system.center) / classifier.ode_system.width
        if classifier.kinds[index] != "undecided" or distances.max() > _MAX_CENTER_DISTANCE:
            break
    return classifier.limit_sets[index], state


def perturb_state(classifier: AttractorClassifier, point: Floats, size: float = _PERTURBATION) -> Floats:
    """Return two rows: `point` plus and minus an offset of the scaled `size`, reversed where it leaves the bounds.

    Without a perturbation, a trajectory would stay on an equilibrium that has become unstable.
    """
    space = classifier.space
    offset = size * space.width * np.random.default_rng(0).uniform(0.5, 1, len(point))
    states = np.array([point + offset, point - offset])
    return np.where((space.low <= states) & (states <= space.high), states, 2 * point - states)


def _trace_back_equilibrium(
    segments: StableSegments, limit_set: Destination, initial_value: float, tipping_value: float
) -> Destination:
    """Return `limit_set` with its equilibrium continued from the parameter `initial_value` back to `tipping_value`.

    It is returned unchanged if it is not an equilibrium, or if its stable branch does not extend past `tipping_value`.
    """
    space, direction = segments.space, 1 if tipping_value > initial_value else -1
    end = limit_set.equilibrium and segments.trace_equilibrium(
        space.to_point(limit_set.state), initial_value, direction
    )
    if not end or direction * (end.value - tipping_value) <= COINCIDENCE_TOLERANCE * np.ptp(segments.diagram.range):
        return limit_set
    estimate = [np.interp(direction * tipping_value, direction * end.path[:, -1], x) for x in end.path.T[:-1]]
    equilibria = find_equilibria(segments.build_model(tipping_value))
    distances = {p: np.abs((space.to_point(p.state) - estimate) / space.width).max() for p in equilibria if p.stable}
    return limit_set._replace(equilibrium=find_nearest_key(distances, _MAX_MATCH_DISTANCE) or limit_set.equilibrium)
