"""Quasi-static sweeps of one parameter, up and down its range."""

import numpy as np

from continuation.arclength.termination_reason import TerminationReason
from continuation.jit.arrays import Floats
from dynsys.cycles.recurrence import simulate_period
from dynsys.diagrams.bifurcation import bifurcation_diagram
from dynsys.equilibria.branches import ParameterRanges
from dynsys.model import Model
from dynsys.resilience.attractor_classifier import AttractorClassifier
from dynsys.resilience.poincare_sections import register_cycle
from dynsys.resilience.stable_cycle_segments import trace_stable_cycle
from dynsys.resilience.stable_segments import SegmentEnd, StableSegments
from dynsys.resilience.tipping_points import build_tipping_point, integrate_to_limit_set, perturb_state, step_past_value
from dynsys.results.destination import DIVERGENT_KINDS
from dynsys.results.diagram import Diagram
from dynsys.results.tipping import Leg, Loss, Sweep
from dynsys.results.trajectory import Trajectory
from dynsys.support.errors import InputError
from dynsys.support.progress import ProgressLogger
from dynsys.support.read_only import FrozenDict, make_read_only

_PARAMETER_STEP = 0.01  # relative to the range; used while the state is on no branch
_MAX_STEPS_PER_VALUE = 100_000
_MAX_FAMILY_SEARCHES = 3  # for the family of a cycle that the diagram lacks


def compute_hysteresis(
    model: Model, ranges: ParameterRanges, initial_state: Floats | None
) -> tuple[Diagram, tuple[Sweep, Sweep]]:
    """Return (diagram, (up, down)): a sweep up `ranges` from `initial_state`, and one down from its final state."""
    sweeper = _ParameterSweeper(model, ranges)
    up, final_state = sweeper.sweep_parameter(initial_state, 1)
    down, _ = sweeper.sweep_parameter(final_state, -1)
    return sweeper.segments.diagram, (up, down)


class _ParameterSweeper:
    """Sweeps along a diagram, which is recomputed when a sweep reaches a cycle that it lacks."""

    def __init__(self, model: Model, ranges: ParameterRanges) -> None:
        self._model, self._ranges = model, ranges
        self.segments = StableSegments(bifurcation_diagram(model, ranges, cycles=True))
        self._orbits: list[Trajectory] = []
        self._search_count = 0

    def sweep_parameter(self, initial_state: Floats | None, direction: int) -> tuple[Sweep, Floats | None]:
        """Sweep up (`direction` 1) or down (-1), along stable branches where possible and else by simulation.

        Return the sweep and its final state, which is None if the trajectory diverged. Without `initial_state`,
        the sweep begins at the first parameter value at which the trajectory does not diverge.
        """
        value, last_value = self.segments.diagram.range[::direction]
        step_size = _PARAMETER_STEP * abs(last_value - value)
        sweep_segments: list[Leg] = []
        tipping_points: list[Loss] = []
        progress, max_steps = ProgressLogger("Sweep", round(1 / _PARAMETER_STEP)), None
        classifier = AttractorClassifier(self.segments.build_model(value))
        point = _choose_initial_state(classifier) if initial_state is None else initial_state
        while True:
            (limit_set, point), end = integrate_to_limit_set(classifier, point, max_steps), None
            if limit_set.equilibrium:
                point = classifier.get_coordinates(limit_set.equilibrium)
                end = self.segments.trace_equilibrium(point, value, direction)
            elif limit_set.kind == "oscillates":
                end = self._trace_cycle(classifier, point, value, direction)
            if end and direction * (end.value - value) >= 0:
                sweep_segments.append(self._build_sweep_segment(end))
                if end.is_tipping_point:
                    tipping_points.append(build_tipping_point(self.segments, end, direction))
                point = end.path[-1, :-1]
                value = last_value if end.type == TerminationReason.RANGE else end.value
                next_value = step_past_value(self.segments.diagram, value, direction)
            else:
                next_value = last_value if abs(last_value - value) < step_size else value + direction * step_size
                progress.add_completed(1)
            has_diverged = limit_set.kind in DIVERGENT_KINDS
            if value == last_value or (has_diverged and (sweep_segments or initial_state is not None)):
                sweep = Sweep(direction, tuple(sweep_segments), tuple(tipping_points), value, limit_set)
                return sweep, None if has_diverged else point
            value, classifier = next_value, AttractorClassifier(self.segments.build_model(next_value))
            max_steps = None if end else _MAX_STEPS_PER_VALUE
            if has_diverged:  # only without `initial_state`, and before the first segment
                point = _choose_initial_state(classifier)
            elif not (end and end.is_fold):
                point = perturb_state(classifier, point)[0]

    def _trace_cycle(
        self, classifier: AttractorClassifier, point: Floats, value: float, direction: int
    ) -> SegmentEnd | None:
        """Trace the cycle through `point` from the parameter `value` in `direction`, or return None on failure.

        If the diagram lacks its family, recompute the diagram with it, at most _MAX_FAMILY_SEARCHES times in all.
        """
        can_search = self._search_count < _MAX_FAMILY_SEARCHES
        is_expected = any(r.cycles and r.low <= value <= r.high for r in self.segments.diagram.regimes)
        orbit = (can_search or is_expected) and simulate_period(classifier.model, point)
        if not orbit:
            return None
        if (end := trace_stable_cycle(self.segments, orbit, direction)) or not can_search:
            return end
        self._search_count += 1
        if not register_cycle(classifier, point):  # it does not attract, as around a center
            return None
        try:
            diagram = bifurcation_diagram(self._model, self._ranges, orbits=[*self._orbits, orbit])
        except InputError:  # the orbit crosses a switching manifold or the bounds
            return None
        self._orbits.append(orbit)
        self.segments = StableSegments(diagram)
        return trace_stable_cycle(self.segments, orbit, direction)

    def _build_sweep_segment(self, end: SegmentEnd) -> Leg:
        """Return the path of `end` as a sweep segment, with a read-only column for each state of the model."""
        columns = self.segments.space.to_columns(end.path[:, :-1])
        state = FrozenDict({name: make_read_only(np.array(column)) for name, column in columns.items()})
        return Leg(make_read_only(end.path[:, -1].copy()), state, end.envelope)


def _choose_initial_state(classifier: AttractorClassifier) -> Floats:
    """Return the first stable equilibrium, or a random point within the bounds if there is none."""
    points = list(classifier.stable_points.values())
    return points[0] if points else classifier.space.sample_points(1, seed=0)[0]
