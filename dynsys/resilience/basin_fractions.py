"""Basin fractions along a bifurcation diagram."""

import threading

import numpy as np

from continuation.jit.arrays import Floats, Integers
from dynsys.diagrams.bifurcation import bifurcation_diagram
from dynsys.equilibria.branches import ParameterRanges
from dynsys.model import Model
from dynsys.resilience.attractor_classifier import AttractorClassifier, check_classifier_limits
from dynsys.resilience.basins import check_sample_count
from dynsys.resilience.pilot_runs import calibrate_classifier
from dynsys.resilience.stable_segments import StableSegments
from dynsys.results.basin_shares import BasinShares
from dynsys.results.destination import make_unique_labels
from dynsys.results.diagram import Diagram
from dynsys.support.parallel import run_tasks
from dynsys.support.progress import ProgressLogger
from dynsys.support.read_only import make_read_only
from dynsys.support.validation import validate_integer

_MAX_POINTS = 10_000
_BIFURCATION_OFFSET = 1e-3  # distance of the extra values from a transition, relative to the range
_DUPLICATE_TOLERANCE = 1e-3  # values closer than this fraction of that distance are merged


def basin_shares(
    model: Model,
    ranges: ParameterRanges,
    *,
    points: int = 41,
    samples: int = 2000,
    seed: int = 0,
    max_steps: int | None = None,
    workers: int | None = None,
) -> BasinShares:
    """Estimate the basin fraction of each stable equilibrium as one parameter varies.

    Parameters
    ----------
    model : Model
        The model. It may have at most 100 free states.
    ranges : mapping of str to (float, float)
        The range of exactly one parameter.
    points : int, default 41
        The number of evenly spaced parameter values, from 2 to 10,000. A value is added on each
        side of each bifurcation and change of regime, where basin fractions can be discontinuous.
    samples : int, default 2000
        The number of random initial conditions at each value. All values use the same random numbers.
    seed : int, default 0
        The seed of the random initial conditions.
    max_steps : int, optional
        The limit on integration steps for each initial condition. By default, pilot runs set it.
    workers : int, optional
        The number of threads, by default one per core. The result does not depend on it.

    Returns
    -------
    BasinShares
        The diagram, and the basin fraction of each of its stable segments at each value. All
        cycles are counted together.

    Raises
    ------
    InputError
        If `ranges` is not a valid range of one parameter, if an integer argument is out of range,
        or if there are too many states or initial conditions.

    Examples
    --------
    Beyond the folds at a = -0.3849 and 0.3849, one equilibrium attracts all initial conditions.

    >>> import dynsys
    >>> model = dynsys.Model({"x": "a + x - x^3"}, {"a": 0}, {"x": (-2, 2)})
    >>> result = dynsys.basin_shares(model, {"a": (-1, 1)}, points=3, samples=100)
    >>> result.shares["state 1"][[0, -1]].tolist()
    [1.0, 0.0]
    """
    points, seed = validate_integer(points, "points", 2, _MAX_POINTS), validate_integer(seed, "seed", 0)
    check_sample_count(points * validate_integer(samples, "samples", 1), len(model.states))
    check_classifier_limits(model, max_steps)
    diagram = bifurcation_diagram(model, ranges, cycles=True)
    stable_segments, values = StableSegments(diagram), _choose_parameter_values(diagram, points)
    segments = stable_segments.segments

    progress, classifiers = ProgressLogger("Equilibria", len(values)), []
    for value in values.tolist():
        classifiers.append(AttractorClassifier(stable_segments.build_model(value), max_steps))
        progress.add_completed(1)

    def count_outcomes(classifier: AttractorClassifier, stop: threading.Event | None) -> Integers:
        """Return the row of `BasinShares.counts` at the parameter value of `classifier`."""
        calibrate_classifier(classifier, samples * len(values), stop)
        indices = classifier.classify_initial_states(classifier.space.sample_points(samples, seed), stop).outcome_codes
        value = classifier.model.parameters[diagram.parameter]
        columns = np.full(len(classifier.limit_sets), len(segments) + 1)
        columns[classifier.kinds.index("oscillates")] = len(segments)
        for k, point in enumerate(limit_set.equilibrium for limit_set in classifier.limit_sets):
            if point and (column := stable_segments.find_segment(classifier.get_coordinates(point), value)) is not None:
                columns[k] = column
        return np.bincount(columns[indices], minlength=len(segments) + 2)

    counts = np.array(run_tasks(count_outcomes, classifiers, "Basins", workers))
    make_read_only(counts, values)
    labels = make_unique_labels(model, [segment.indicators for segment in segments])
    return BasinShares(diagram, tuple(segments), tuple(labels), values, counts)


def _choose_parameter_values(diagram: Diagram, count: int) -> Floats:
    """Return `count` evenly spaced values and one on each side of each transition of `diagram`, sorted.

    Values at a transition are dropped, because trajectories converge arbitrarily slowly at a bifurcation.
    """
    low, high = diagram.range
    offset = _BIFURCATION_OFFSET * (high - low)
    transitions = np.array(
        [regime.low for regime in diagram.regimes[1:]]
        + [point.parameters[diagram.parameter] for point in diagram.special_points]
    )
    values = np.concatenate([np.linspace(low, high, count), transitions - offset, transitions + offset])
    is_regular = np.abs(values[:, None] - transitions).min(axis=1, initial=np.inf) > offset / 2
    values = np.sort(values[is_regular & (low <= values) & (values <= high)])
    return values[np.diff(values, prepend=-np.inf) > _DUPLICATE_TOLERANCE * offset]
