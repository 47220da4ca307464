"""Local Poincaré sections as trapping regions of cycles.

The cycles are simulated, so the collocation kernels need not be compiled.
"""

from collections.abc import Callable

import numpy as np

from continuation.expression.evaluation import evaluate_outputs
from continuation.integration.classification import classify_trajectories
from continuation.integration.trapping_regions import create_empty_regions
from continuation.jit.arrays import Floats
from dynsys.cycles.recurrence import simulate_period
from dynsys.resilience.attractor_classifier import AttractorClassifier

_TRIAL_RADII = 0.04 * 0.5 ** np.arange(7, -1, -1)  # increasing; scaled by the bounds
_SECTIONS_PER_CYCLE = 8
_MIN_TANGENT_NORM = 1e-3  # avoids dividing by 0 for an axis that is parallel to the flow


def register_cycle(classifier: AttractorClassifier, point: Floats) -> bool:
    """Add the cycle through `point` to `classifier` as a limit set if it attracts, and return whether it was added."""
    normal = _compute_normal(classifier, point)
    target = create_empty_regions(len(point)).add_section(point, normal, _compute_trial_radii(classifier, point)[0] / 4)

    def reaches_target(trial_point: Floats) -> bool:
        """Return whether the trajectory from `trial_point` crosses a section smaller than all trial radii."""
        outcomes = classify_trajectories(classifier.ode_system, target, trial_point[None], classifier.max_steps)
        return bool(outcomes.outcome_codes[0] == 0)

    radius = _find_section_radius(classifier, point, reaches_target)
    orbit = simulate_period(classifier.model, point) if radius else None
    if orbit:
        classifier.add_section(point, normal, radius, classifier.add_cycle(orbit))
    return orbit is not None


def add_verified_section(classifier: AttractorClassifier, point: Floats, index: int) -> bool:
    """Add a section at `point` for `classifier.limit_sets[index]`, and return whether it was added.

    It is added only if the trial points around `point` reach that limit set.
    """
    radius = _find_section_radius(classifier, point, lambda trial: classifier.find_limit_set_index(trial) == index)
    if radius:
        classifier.add_section(point, _compute_normal(classifier, point), radius, index)
    return bool(radius)


def add_cycle_sections(classifier: AttractorClassifier) -> None:
    """Add sections evenly spaced in time along each registered cycle, so that trajectories are classified sooner."""
    for index, limit_set in enumerate(classifier.limit_sets):
        if orbit := limit_set.orbit:
            times = np.linspace(orbit.time[0], orbit.time[-1], _SECTIONS_PER_CYCLE, endpoint=False)
            for row in orbit.time.searchsorted(times).tolist()[::-1]:
                add_verified_section(classifier, classifier.space.to_point(orbit.at(row)), index)


def _compute_normal(classifier: AttractorClassifier, point: Floats) -> Floats:
    """Return the normal of a section at `point`: the unit direction of the flow, scaled by the bounds."""
    velocity = evaluate_outputs(classifier.ode_system.program, point[None])[0] / classifier.ode_system.width
    return np.asarray(velocity / np.linalg.norm(velocity))


def _compute_trial_radii(classifier: AttractorClassifier, point: Floats) -> Floats:
    """Return the increasing radii to try for a section at `point`, which are reduced near an equilibrium."""
    return np.asarray(_TRIAL_RADII * min(1, 10 * classifier.compute_separation(point)))


def _find_section_radius(classifier: AttractorClassifier, point: Floats, converges: Callable[[Floats], bool]) -> float:
    """Return half the largest trial radius up to which all trial points around `point` satisfy `converges`, or 0."""
    normal, radius = _compute_normal(classifier, point), 0.0
    tangents = np.eye(len(point)) - np.outer(normal, normal)
    tangents /= np.abs(tangents).max(axis=1, keepdims=True).clip(_MIN_TANGENT_NORM)
    for candidate in _compute_trial_radii(classifier, point).tolist():
        if not all(map(converges, classifier.make_trial_points(point, candidate * np.vstack([tangents, -tangents])))):
            break
        radius = candidate / 2
    return radius
