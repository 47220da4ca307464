"""Calibration of a classifier by a few long pilot runs, which shortens the main computation."""

import threading

import numpy as np

from continuation.integration.classification import UNDECIDED, estimate_step_cost
from continuation.jit.arrays import Floats
from dynsys.resilience.attractor_classifier import DEFAULT_STEPS, MIN_STEPS, AttractorClassifier, compute_decay_angle
from dynsys.resilience.poincare_sections import add_cycle_sections, add_verified_section, register_cycle

_PILOT_RUN_COUNT = 96
_MAX_CYCLES, _MAX_SECTIONS = 16, 4  # registered cycles; sections on other closed orbits
_MAX_FAILURES = 3  # to register a cycle, as around a center
_MIN_BATCH_STEPS, _MAX_BATCH_STEPS = 100, 10_000
_MAX_REGION_RADIUS = 0.3  # scaled by the bounds, like all lengths here
_WEAK_DAMPING_ANGLE = 20  # radians over which a focus decays to 1/e
_MAX_CONDITION_NUMBER = 1e6  # of the eigenvectors; beyond it, their ellipsoid is nearly degenerate
_TRIAL_POINT_COUNT = 16
_EXTRA_SECTIONS_THRESHOLD = 1000  # runs per state; with fewer, verifying the sections costs more than it saves
_OPERATION_BUDGET = 2e10  # for all runs that do not converge, unless each would get fewer than MIN_STEPS


def calibrate_classifier(
    classifier: AttractorClassifier, run_count: int, stop: threading.Event | None = None, register_cycles: bool = False
) -> None:
    """Prepare `classifier` in place for `run_count` trajectories.

    Enlarge the trapping regions of weakly damped foci, add Poincaré sections on the cycles that pilot runs reach, and
    set the step limits. If some pilot runs do not converge, as in chaos, the limit becomes ten times the step count of
    the slowest that did, within _OPERATION_BUDGET. With `register_cycles`, each stable cycle becomes a limit set.
    """
    for index, limit_set in enumerate(classifier.limit_sets):
        if (point := limit_set.equilibrium) and point.stable and compute_decay_angle(point) > _WEAK_DAMPING_ANGLE:
            _enlarge_trapping_region(classifier, index, stop)
    if not classifier.has_explicit_max_steps:
        classifier.max_steps = min(classifier.max_steps, DEFAULT_STEPS)
    states = classifier.space.sample_points(_PILOT_RUN_COUNT, seed=1)
    codes, _, step_counts = classifier.run_batch_pass(states, _MIN_BATCH_STEPS, stop)
    is_decided = codes != UNDECIDED
    is_batchable = is_decided.copy()  # a batch pass can detect the outcome
    failure_count = section_count = undecided_count = 0
    for k in np.flatnonzero(~is_decided).tolist():
        if undecided_count == _PILOT_RUN_COUNT // 4 or (stop and stop.is_set()):
            break
        (index,), (final_state,), (step_counts[k],) = classifier.classify_initial_states(states[k : k + 1])
        kind = classifier.kinds[index]
        is_decided[k], is_batchable[k] = kind != "undecided", kind in ("equilibrium", "escapes")
        undecided_count += not is_decided[k]
        if kind != "oscillates" or classifier.reaches_section(final_state):
            continue
        if register_cycles and failure_count < _MAX_FAILURES and classifier.kinds.count("cycle") < _MAX_CYCLES:
            failure_count += not register_cycle(classifier, final_state)
        elif section_count < _MAX_SECTIONS:
            section_count += add_verified_section(classifier, final_state, index)
    if undecided_count and not classifier.has_explicit_max_steps:
        expected_undecided = run_count * undecided_count / (undecided_count + is_decided.sum())
        budget_steps = int(_OPERATION_BUDGET / expected_undecided / estimate_step_cost(classifier.ode_system))
        step_limit = min(10 * int(step_counts[is_decided].max(initial=0)), budget_steps)
        classifier.max_steps = min(classifier.max_steps, max(step_limit, MIN_STEPS))
    if run_count > _EXTRA_SECTIONS_THRESHOLD * len(classifier.space.names):
        add_cycle_sections(classifier)
    if is_batchable.any():
        _set_batch_steps(classifier, states[is_batchable], int(step_counts[is_batchable].max()), stop)


def _set_batch_steps(
    classifier: AttractorClassifier, states: Floats, max_step_count: int, stop: threading.Event | None
) -> None:
    """Enable the SIMD pass if it decides enough of `states`, which it does not for stiff equations.

    `max_step_count` is the largest number of steps that a pilot run from `states` took.
    """
    codes, _, step_counts = classifier.run_batch_pass(states, min(2 * max_step_count + 1, _MAX_BATCH_STEPS), stop)
    decided_counts = step_counts[codes != UNDECIDED]
    if len(decided_counts) > _PILOT_RUN_COUNT // 3:
        classifier.batch_steps = max(2 * int(decided_counts.max()), _MIN_BATCH_STEPS)


def _enlarge_trapping_region(classifier: AttractorClassifier, index: int, stop: threading.Event | None) -> None:
    """Add a larger trapping ellipsoid around the focus `classifier.limit_sets[index]`.

    A ball in eigenvector coordinates is doubled while all trial points on it converge to the focus, and then halved.
    """
    center = classifier.stable_points[index]
    jacobian = classifier.compute_jacobian(center)
    if not np.isfinite(jacobian).all():
        return
    eigenvectors = np.linalg.eig(jacobian).eigenvectors
    if np.linalg.cond(eigenvectors) > _MAX_CONDITION_NUMBER:
        return
    inverse = np.linalg.inv(eigenvectors)
    shape = np.linalg.cholesky((inverse.conj().T @ inverse).real).T
    shape *= np.linalg.norm(np.linalg.inv(shape), 2)  # the longest semi-axis becomes 1
    offsets = np.random.default_rng(0).normal(size=(_TRIAL_POINT_COUNT + 2 * len(center), len(center)))
    offsets = np.linalg.solve(shape, (offsets / np.linalg.norm(offsets, axis=1, keepdims=True)).T).T
    radius = classifier.get_trapping_radius(index)
    while (radius := 2 * radius) < _MAX_REGION_RADIUS and not (stop and stop.is_set()):
        trial_points = classifier.make_trial_points(center, radius * offsets)
        if any(classifier.find_limit_set_index(point) != index for point in trial_points):
            break
        classifier.set_outer_region(index, shape / (radius / 2))
