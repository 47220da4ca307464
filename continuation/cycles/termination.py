"""Identification of the limit of a family of cycles: a Hopf point, a period doubling, or an infinite period."""

import math
import operator

import numpy as np

from continuation.arclength.termination_reason import TerminationReason
from continuation.cycles.collocation.mesh import LOG_PERIOD_WEIGHT
from continuation.cycles.cycle_curve import COLLAPSE_TOLERANCE
from continuation.cycles.events import RELATIVE_MIN_SPEED
from continuation.cycles.family import FamilyTermination
from continuation.cycles.records import CycleRecords
from continuation.cycles.step_state import INFINITE_PERIOD_SPEED
from continuation.equilibria.special_points import FOLD, HOPF, LocatedPoint
from continuation.jit.arrays import Floats
from continuation.problem.problem import Problem
from continuation.roots import newton

_SADDLE_TOLERANCE, _FOLD_TOLERANCE = 1e-3, 1e-2  # distances from the orbit, relative to its amplitude
_FOLD_PARAMETER_TOLERANCE = 1e-5  # scaled: between the last cycle and the fold of a SNIC
_MAX_SNAKING_DRIFT = 1e-6  # scaled: between the parameters of corresponding folds


def find_enclosed_hopf_point(problem: Problem, points: list[LocatedPoint], cycle: CycleRecords) -> LocatedPoint | None:
    """Return the Hopf point in `points` to which the small `cycle` is shrinking, or None."""
    log_period, parameter = cycle.summary_columns[0, :2].tolist()
    center = np.append(cycle.orbit_extrema_and_mean[0, 2 * cycle.state_count :], parameter)

    def compute_distance(point: LocatedPoint) -> float:
        if point.type != HOPF or not point.frequency:
            return math.inf
        period_distance = abs(LOG_PERIOD_WEIGHT * math.log(math.tau / point.frequency) - log_period)
        return float(np.abs(point.position / problem.scale - center).max() + period_distance)

    distances = list(map(compute_distance, points))
    distance = min(distances, default=math.inf)
    return points[distances.index(distance)] if distance < 3.0 * COLLAPSE_TOLERANCE else None


def compute_doubling_distance(cycle: CycleRecords, base_cycle: CycleRecords) -> float:
    """Return the distance between the invariants of `cycle` and those of `base_cycle` traversed twice."""
    difference = (cycle.orbit_invariants - base_cycle.orbit_invariants)[0]
    difference[0] -= LOG_PERIOD_WEIGHT * math.log(2.0)
    difference[2:] *= 0.1  # the extrema differ at first order in the distance from the bifurcation
    return float(np.abs(difference).max())


def classify_infinite_period(
    problem: Problem, special_points: list[LocatedPoint], cycle: CycleRecords
) -> FamilyTermination | None:
    """Return an INFINITE_PERIOD termination if the slowest point of `cycle` is at an equilibrium, else None.

    The limit type is "fold" for a SNIC, "saddle" for a homoclinic or heteroclinic orbit, and None if the equilibrium
    is unidentified.
    """
    scale, amplitude = problem.scale.tolist(), cycle.get_amplitude(0)
    scaled = [*cycle.state_summaries[0, -1].tolist(), cycle.parameters.item()]
    slowest = list(map(operator.mul, scaled, scale))

    def compute_offsets(position: Floats) -> list[float]:
        return [abs(a - b) / s for a, b, s in zip(position.tolist(), slowest, scale, strict=True)]

    for point in special_points:
        if point.type == FOLD:
            offsets = compute_offsets(point.position)
            if offsets[-1] < _FOLD_PARAMETER_TOLERANCE and max(offsets) < _FOLD_TOLERANCE * amplitude:
                return FamilyTermination(TerminationReason.INFINITE_PERIOD, FOLD, point.position)
    (equilibrium,) = newton.refine_roots(problem.program, [slowest], problem.scale, cycle.state_count)
    if max(compute_offsets(equilibrium)) < _SADDLE_TOLERANCE * amplitude:
        # A stiff orbit may pass very close to a saddle outside the region where its linearization holds.
        spectrum, nearby = problem.backend.compute_spectra(np.array([equilibrium, slowest])[..., None])
        is_linear = all(min(abs(x - y) for y in nearby) <= 0.02 * abs(x) for x in spectrum)
        if is_linear and min(x.real for x in spectrum) < 0.0 < max(x.real for x in spectrum):
            return FamilyTermination(TerminationReason.INFINITE_PERIOD, "saddle", equilibrium)
    is_stationary = cycle.get_test_values(RELATIVE_MIN_SPEED)[0] < INFINITE_PERIOD_SPEED
    return FamilyTermination(TerminationReason.INFINITE_PERIOD) if is_stationary else None


def is_snaking(folds: list[tuple[float, float]]) -> bool:
    """Return whether the last `folds`, as (parameter, period), repeat in parameter with a constant period increment.

    The orbit then gains one loop around a saddle cycle at each repetition, and the family never ends.
    """
    for fold_count in (2, 4):  # folds per additional loop
        if len(folds) >= 3 * fold_count:
            parameters, periods = np.reshape(folds[-3 * fold_count :], (3, fold_count, 2)).transpose(2, 0, 1)
            drift, increments = np.ptp(parameters, axis=0).max(), np.diff(periods, axis=0)
            is_steady = drift < min(_MAX_SNAKING_DRIFT, 1e-2 * np.ptp(parameters[-1]))
            if is_steady and np.ptp(increments) < 1e-2 * increments.min():
                return True
    return False
