"""The resilience of each attractor to perturbations of the state and to changes of the parameters."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from continuation.arclength.termination_reason import TerminationReason
from dynsys.diagrams.bifurcation import bifurcation_diagram
from dynsys.equilibria.branches import ParameterRanges
from dynsys.model import Model
from dynsys.numeric.state_arrays import to_state_vector
from dynsys.resilience.attractor_classifier import AttractorClassifier
from dynsys.resilience.manifolds import trace_stable_manifolds
from dynsys.resilience.parameter_ranges import choose_default_range, extend_ranges
from dynsys.resilience.perturbations import find_critical_perturbation
from dynsys.resilience.pilot_runs import calibrate_classifier
from dynsys.resilience.return_times import compute_return_time, find_matching_cycle
from dynsys.resilience.stable_cycle_segments import trace_stable_cycle
from dynsys.resilience.stable_segments import SegmentEnd, StableSegments
from dynsys.resilience.sweeps import compute_hysteresis
from dynsys.resilience.tipping_points import build_tipping_point
from dynsys.results.diagram import Diagram
from dynsys.results.termination_messages import TIPPING_NOTES
from dynsys.results.tipping import Loss, Resilience, Tipping
from dynsys.results.trajectory import Trajectory
from dynsys.support.errors import ArgumentName, InputError
from dynsys.support.progress import ProgressLogger
from dynsys.support.read_only import FrozenDict

_EXPECTED_RUN_COUNT = 10_000  # about the number of trajectories in the search for a critical perturbation
_MAX_PARAMETERS = 40  # that are varied by default


def tipping(
    model: Model,
    ranges: ParameterRanges | None = None,
    start: Mapping[str, float] | None = None,
    *,
    max_steps: int | None = None,
) -> Tipping:
    """Compute the return time, critical perturbation and nearest tipping points of each attractor.

    The attractors are the stable equilibria, and the stable cycles that pilot runs reach.

    Parameters
    ----------
    model : Model
        The model. It may have at most 100 free states.
    ranges : mapping of str to (float, float), optional
        The parameters to vary, one at a time. Each range is extended to include the model's
        value. By default, each independent parameter is varied by up to a factor of ten, if there
        are at most 40. A single range is also swept up and down, which gives the hysteresis loop.
    start : mapping of str to float, optional
        The initial condition of the upward sweep. The default is the first stable equilibrium
        at the low end of the range.
    max_steps : int, optional
        The limit on integration steps for each perturbed state. By default, pilot runs set it.

    Returns
    -------
    Tipping
        The resilience measures of each attractor, and the sweeps if `ranges` has one entry.

    Raises
    ------
    InputError
        If `ranges`, `start` or `max_steps` is invalid, if `start` is given without exactly one
        range, or if the model has too many states.

    Examples
    --------
    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> lower, upper = dynsys.tipping(model).states
    >>> round(lower.return_time, 4), round(lower.push.distance, 4), round(lower.losses[0].value, 4)
    (0.5, 1.0, 0.3849)
    """
    sweep_range = ranges if ranges and len(ranges) == 1 else None
    if start is not None and not sweep_range:
        raise InputError(ArgumentName("start"), " is for the sweep, which needs the range of exactly one parameter.")
    classifier, notes = AttractorClassifier(model, max_steps), list[str]()
    if ranges:
        classifier.model.problem(ranges)  # validates `ranges`
    initial_state = None if start is None else to_state_vector(model, start, classifier.space.names)
    diagram, sweeps = compute_hysteresis(model, sweep_range, initial_state) if sweep_range else (None, ())
    calibrate_classifier(classifier, _EXPECTED_RUN_COUNT, register_cycles=True)
    cycle_indices = [index for index, kind in enumerate(classifier.kinds) if kind == "cycle"]
    has_attractors = classifier.stable_points or cycle_indices
    diagrams = list(_compute_diagrams(model, classifier.model, ranges, diagram, notes)) if has_attractors else []
    states = tuple(_measure_resilience(classifier, index, diagrams, notes) for index in classifier.stable_points)
    cycles = tuple(_measure_resilience(classifier, index, diagrams, notes) for index in cycle_indices)
    notes += [
        f"Tipping points in {segments.parameter} may have been missed. {segments.diagram.reason}"
        for segments in diagrams
        if not segments.diagram.complete
    ]
    searched_ranges = FrozenDict({segments.parameter: segments.diagram.range for segments in diagrams})
    boundaries, unique_notes = trace_stable_manifolds(classifier), tuple(dict.fromkeys(notes))
    return Tipping(classifier.equilibria, states, searched_ranges, boundaries, diagram, sweeps, unique_notes, cycles)


def _compute_diagrams(
    model: Model, bounded_model: Model, ranges: ParameterRanges | None, sweep_diagram: Diagram | None, notes: list[str]
) -> Iterator[StableSegments]:
    """Yield a diagram for each parameter to vary, and append to `notes` why any is skipped.

    `bounded_model` is `model` with automatic bounds filled in. `sweep_diagram` is reused if it has the required range.
    """
    extended = extend_ranges(model, ranges or {})
    names = list(extended) or [name for name in model.parameters if name not in model.ties]
    if not extended and len(names) > _MAX_PARAMETERS:
        notes.append(f"The model has more than {_MAX_PARAMETERS} parameters: give the ranges of those to vary.")
        return
    progress = ProgressLogger("Parameters", len(names))
    for name in names:
        try:
            limits = extended.get(name) or choose_default_range(bounded_model, name)
            if sweep_diagram and sweep_diagram.range == limits:
                yield StableSegments(sweep_diagram)
            else:
                yield StableSegments(bifurcation_diagram(model, {name: limits}))
        except InputError as error:
            if ranges:
                raise
            notes.append(f"{name} was not varied. {error}")
        progress.add_completed(1)


def _measure_resilience(
    classifier: AttractorClassifier, index: int, diagrams: Sequence[StableSegments], notes: list[str]
) -> Resilience:
    """Return the resilience of the attractor `classifier.limit_sets[index]`, and append any failures to `notes`."""
    _, label, equilibrium, orbit = classifier.limit_sets[index]
    nearest: list[Loss | None] = []
    if equilibrium:
        for segments in diagrams:
            trace = partial(segments.trace_equilibrium, classifier.stable_points[index], segments.current_value)
            nearest.append(_find_nearest_tipping(segments, trace, "state", notes))
        return_time = -1 / equilibrium.eigenvalues[0].real
    elif orbit:
        diagrams = list(_add_cycle_family(diagrams, orbit, notes))
        nearest = [_find_nearest_tipping(s, partial(trace_stable_cycle, s, orbit), "cycle", notes) for s in diagrams]
        return_time = compute_return_time(classifier.equilibria, orbit, diagrams)
    tipping_points = sorted(filter(None, nearest), key=lambda point: abs(point.relative_change(classifier.model)))
    perturbation = find_critical_perturbation(classifier, index)
    return Resilience(label, equilibrium, return_time, perturbation, tuple(tipping_points), orbit)


def _add_cycle_family(
    diagrams: Sequence[StableSegments], orbit: Trajectory, notes: list[str]
) -> Iterator[StableSegments]:
    """Yield each of `diagrams` with the family of `orbit` in it. On failure, append the reason to `notes` and stop."""
    from dynsys.cycles.families import trace_cycles  # deferred: loads the collocation kernels

    progress = ProgressLogger("Cycles", len(diagrams))
    for segments in diagrams:
        try:
            has_family = trace_stable_cycle(segments, orbit, 1) and find_matching_cycle(
                segments.diagram.cycles_at(segments.current_value), orbit
            )
            yield segments if has_family else StableSegments(trace_cycles(segments.diagram, orbit))
        except InputError as error:
            notes.append(f"A stable cycle was not continued. {error}")
            return  # the same cycle would fail for every parameter
        progress.add_completed(1)


def _find_nearest_tipping(
    segments: StableSegments, trace: Callable[[int], SegmentEnd | None], noun: str, notes: list[str]
) -> Loss | None:
    """Return the nearer of the tipping points that `trace(direction)` reaches in the two directions, or None.

    If tracing fails or leaves the bounds, append a sentence to `notes` that calls the attractor `noun`.
    """
    candidates = []
    for direction in (1, -1):
        end = trace(direction)
        if end and end.is_tipping_point:
            candidates.append((abs(end.value - segments.current_value), direction, end))
        elif note := TIPPING_NOTES.get(end.type if end else TerminationReason.FAILED):
            notes.append(note.format(noun=noun, parameter=segments.parameter, value=end and end.value))
    if not candidates:
        return None
    _, direction, end = min(candidates)  # the directions differ, so the ends are never compared
    return build_tipping_point(segments, end, direction)
