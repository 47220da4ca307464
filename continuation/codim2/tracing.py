"""Continuation of two-parameter curves from their seeds, and classification of the special points on them."""

from typing import NamedTuple

import numpy as np

from continuation.arclength.curve_protocol import NO_EVENT
from continuation.arclength.curve_tracer import CurvePath, CurveTracer
from continuation.arclength.step_control import CLOSED, JOINED, LEFT_BOX
from continuation.arclength.termination_reason import TerminationReason
from continuation.branches.branch import SAME_POINT_TOLERANCE
from continuation.codim2 import curve, systems
from continuation.codim2.curve import BAUTIN_TEST, FREQUENCY, HOPF_TEST, STABILITY_SIGN, TANGENT_P, TANGENT_Q, ZERO_TEST
from continuation.codim2.multiple_branch_curve import MultipleBranchCurve
from continuation.codim2.systems import DefiningSystem
from continuation.equilibria import singular_points
from continuation.equilibria.special_points import BRANCH_POINT, FOLD, HOPF, LocatedPoint
from continuation.interval import boxes
from continuation.jit.arrays import Booleans, Floats
from continuation.linalg.stability import CODIM2_AXIS_TOLERANCE, find_hopf_frequencies
from continuation.problem.problem import Problem

CUSP, BOGDANOV_TAKENS, BAUTIN = "cusp", "bogdanov_takens", "bautin"
ZERO_HOPF, DOUBLE_HOPF = "zero_hopf", "double_hopf"

CUSP_TOLERANCE = 1e-6  # upper bound on the parameter components of the tangent at a cusp

_PERTURBATION_SIZE = 1e-9  # scaled: above the error of the tracer's points, and far below its step size
_CRITICAL_COUNTS = {FOLD: 1, BRANCH_POINT: 1, HOPF: 2}  # eigenvalues on the imaginary axis, by curve type
_POINT_TYPES = {
    (FOLD, TANGENT_P): CUSP,
    (FOLD, TANGENT_Q): CUSP,
    (FOLD, ZERO_TEST): BOGDANOV_TAKENS,
    (FOLD, HOPF_TEST): ZERO_HOPF,
    (HOPF, ZERO_TEST): ZERO_HOPF,
    (HOPF, HOPF_TEST): DOUBLE_HOPF,
    (HOPF, BAUTIN_TEST): BAUTIN,
}


class TracedCurve(NamedTuple):
    """A two-parameter curve; each row of `positions` holds the unscaled states and both parameters."""

    type: str
    positions: Floats
    is_stable: Booleans  # whether all noncritical eigenvalues are stable
    frequencies: Floats
    first_lyapunov: Floats  # 0 where it is undefined
    termination_reasons: tuple[str, str]

    def select_rows(self, rows: slice | Booleans, reasons: tuple[str, str]) -> "TracedCurve":
        """Return the curve restricted to `rows`, with the termination reasons `reasons`."""
        curve_type, positions, is_stable, frequencies, lyapunov, _ = self
        return TracedCurve(curve_type, positions[rows], is_stable[rows], frequencies[rows], lyapunov[rows], reasons)


class CurveTraceResult(NamedTuple):
    """The curves and special points traced from one set of seeds."""

    curves: list[TracedCurve]
    special_points: list[LocatedPoint]
    is_valid: bool  # whether every curve terminated regularly, without failing or joining another


def compute_hopf_frequencies(problem: Problem, points: Floats) -> list[list[float]]:
    """Return for each of `points` the frequencies of its eigenvalue pairs on the imaginary axis."""
    spectra = problem.backend.compute_spectra(points[..., None])
    return [find_hopf_frequencies(eigenvalues, CODIM2_AXIS_TOLERANCE) for eigenvalues in spectra]


def trace_fold_curves(problem: Problem, seeds: Floats, max_step: float) -> CurveTraceResult:
    """Trace the fold curves through `seeds`."""
    if not len(seeds):
        return CurveTraceResult([], [], True)
    return trace_system(problem, FOLD, systems.build_fold_system(problem, seeds), max_step)


def trace_hopf_curves(problem: Problem, seeds: Floats, double_zeros: Floats, max_step: float) -> CurveTraceResult:
    """Trace the Hopf curves through the `seeds` with imaginary eigenvalues and the Bogdanov-Takens `double_zeros`."""
    per_seed = compute_hopf_frequencies(problem, seeds)
    points = np.concatenate([seeds.repeat([len(values) for values in per_seed], axis=0), double_zeros])
    if not len(points):
        return CurveTraceResult([], [], True)
    frequencies = np.array([w for values in per_seed for w in values] + [0.0] * len(double_zeros))
    return trace_system(problem, HOPF, systems.build_hopf_system(problem, points, frequencies), max_step)


def trace_branch_point_curve(problem: Problem, seed: Floats, max_step: float) -> CurveTraceResult:
    """Trace the curve of simple or multiple branch points through `seed`."""
    equation_scales = singular_points.compute_equation_scales(problem, seed)
    null_space = singular_points.compute_left_null_space(problem, seed, equation_scales)
    if len(null_space) == 1:
        system = systems.build_branch_system(problem, seed, equation_scales, null_space[0])
        return trace_system(problem, BRANCH_POINT, system, max_step)
    system = DefiningSystem(problem.program, problem.box, seed[None], has_sign_symmetry=False)
    workspace = MultipleBranchCurve(problem, equation_scales, len(null_space))
    return _trace_from_seeds(problem, BRANCH_POINT, system, workspace, max_step)


def trace_system(problem: Problem, curve_type: str, system: DefiningSystem, max_step: float) -> CurveTraceResult:
    """Trace the curves of the defining system `system`, of type `curve_type`, from its seed points."""
    scale, critical_count = boxes.get_widths(system.box), _CRITICAL_COUNTS.get(curve_type, 0)
    multilinear = problem.backend.multilinear_program if curve_type == HOPF else problem.program
    workspace = curve.allocate_curve(system.program, scale, critical_count, system.squared_frequency_scale, multilinear)
    return _trace_from_seeds(problem, curve_type, system, workspace, max_step)


def _trace_from_seeds(
    problem: Problem, curve_type: str, system: DefiningSystem, workspace: object, max_step: float
) -> CurveTraceResult:
    """Trace the curves from each seed point of `system` that no earlier curve has passed through.

    `workspace` implements the curve protocol for `system`.
    """
    _, box, seed_points, has_sign_symmetry, _ = system
    scale = boxes.get_widths(box)
    tracer = CurveTracer(workspace, curve.TEST_COUNT, box / scale[:, None], seed_points / scale, max_step)
    seed_count = len(seed_points) // 2 if has_sign_symmetry else len(seed_points)
    curves: list[TracedCurve] = []
    points, is_valid = [], True
    for index in range(seed_count):
        aliases = range(index, len(seed_points), seed_count)  # a closed curve may return with -v for v
        if any(map(tracer.has_visited, aliases)) or _is_on_traced_curve(problem, curves, seed_points[index]):
            continue
        path = tracer.trace_curve(index, aliases)
        if path is None:
            is_valid = False
            continue
        if len(path.events) > 1:
            curves.append(_convert_path(problem, curve_type, path, scale))
            points += _collect_special_points(problem, path, curves[-1]) if curve_type != BRANCH_POINT else []
            is_valid &= not {TerminationReason.FAILED, TerminationReason.JOINED} & set(curves[-1].termination_reasons)
    return CurveTraceResult(curves, points, is_valid)


def _is_on_traced_curve(problem: Problem, curves: list[TracedCurve], seed: Floats) -> bool:
    """Return whether `seed` lies on one of `curves`, for a seed too inexact for the tracer to mark as visited.

    A point with several imaginary pairs must lie on as many Hopf curves.
    """
    seed = seed[: len(problem.scale)]
    is_near = [problem.compute_distances(traced.positions, seed).min() < 1e-7 for traced in curves]
    if any(is_near) and curves[0].type == HOPF:
        return sum(is_near) >= len(compute_hopf_frequencies(problem, seed[None])[0])
    return any(is_near)


def _convert_path(problem: Problem, curve_type: str, path: CurvePath, scale: Floats) -> TracedCurve:
    """Convert the tracer's scaled `path` to an unscaled curve without the auxiliary unknowns."""
    unknown_count, tests = len(problem.scale), path.test_values
    scaled = path.positions[:, :unknown_count]
    positions = scaled * scale[:unknown_count]
    is_closed = min(path.stop_codes) < LEFT_BOX and np.abs(scaled[0] - scaled[-1]).max() < SAME_POINT_TOLERANCE
    if path.stop_codes == (JOINED, JOINED) and is_closed:  # the loop was traced once in each direction
        loop_end = int(np.abs(scaled[1:-1] - scaled[0]).max(axis=1).argmin()) + 2
        positions, tests = positions[:loop_end], tests[:loop_end]
    first, last = (_classify_termination(problem, curve_type, stop_code, is_closed) for stop_code in path.stop_codes)
    factor = tests[:, ZERO_TEST]
    lyapunov = np.divide(tests[:, BAUTIN_TEST], factor, out=np.zeros(len(tests)), where=factor != 0)
    is_stable = tests[:, STABILITY_SIGN] > 0
    return TracedCurve(curve_type, positions, is_stable, tests[:, FREQUENCY], lyapunov, (first, last))


def _classify_termination(problem: Problem, curve_type: str, stop_code: int, is_closed: bool) -> TerminationReason:
    """Return the termination reason for the tracer's `stop_code`; `is_closed` is whether the endpoints coincide."""
    if is_closed and stop_code in (CLOSED, JOINED):
        return TerminationReason.CLOSED
    axis, state_count = stop_code - LEFT_BOX, len(problem.field.states)
    if axis < 0:
        return TerminationReason.JOINED if stop_code == JOINED else TerminationReason.FAILED
    if axis < state_count + 2:
        return TerminationReason.BOUNDS if axis < state_count else TerminationReason.RANGE
    return TerminationReason.BOGDANOV_TAKENS if curve_type == HOPF else TerminationReason.FAILED


def _collect_special_points(problem: Problem, path: CurvePath, traced: TracedCurve) -> list[LocatedPoint]:
    """Return the codimension-two points at the endpoints of `traced` and at the events of its `path`."""
    points = [
        LocatedPoint(BOGDANOV_TAKENS, traced.positions[-k])
        for k in (0, 1)
        if traced.termination_reasons[k] == TerminationReason.BOGDANOV_TAKENS
    ]
    for row in (path.events[: len(traced.is_stable)] != NO_EVENT).nonzero()[0].tolist():
        point_type, position = _POINT_TYPES[traced.type, int(path.events[row])], traced.positions[row]
        if point_type == CUSP and max(abs(path.test_values[row, k]) for k in (TANGENT_P, TANGENT_Q)) > CUSP_TOLERANCE:
            continue  # a sharp turn, not a cusp
        if point_type == BAUTIN and not _is_lyapunov_zero(problem, path, traced, row):
            continue
        if point := build_special_point(problem, point_type, position):
            points.append(point)
    return points


def _is_lyapunov_zero(problem: Problem, path: CurvePath, traced: TracedCurve, row: int) -> bool:
    """Return whether the first Lyapunov coefficient has a zero at `row`, rather than a pole or only noise."""
    rows = range(max(row - 1, 0), min(row + 2, len(traced.is_stable)))
    values = path.test_values[:, BAUTIN_TEST]
    neighbor = max(rows, key=lambda k: abs(values[k]))
    if abs(values[row]) > 1e-3 * abs(values[neighbor]):
        return False
    perturbation = _PERTURBATION_SIZE * problem.scale * systems.get_generic_vector(len(problem.scale))
    position = traced.positions[neighbor] + perturbation
    perturbed = problem.backend.compute_first_lyapunov(position, traced.frequencies[neighbor])
    return bool(abs(perturbed - traced.first_lyapunov[neighbor]) < 0.1 * abs(perturbed))


def build_special_point(problem: Problem, point_type: str, position: Floats) -> LocatedPoint | None:
    """Return the special point at `position`, or None if it lacks the imaginary pairs that `point_type` requires.

    That happens at a neutral saddle, whose pair is real.
    """
    pair_count = {ZERO_HOPF: 1, BAUTIN: 1, DOUBLE_HOPF: 2}.get(point_type, 0)
    if not pair_count:
        return LocatedPoint(point_type, position)
    (frequencies,) = compute_hopf_frequencies(problem, position[None])
    return LocatedPoint(point_type, position, 1, frequencies[-1]) if len(frequencies) >= pair_count else None
