"""Initial guesses for families of cycles: at a Hopf point, on another family, or from a simulated orbit."""

import math
from typing import NamedTuple

import numpy as np

from continuation.cycles.collocation import equations
from continuation.cycles.collocation.mesh import differentiate_orbit
from continuation.cycles.collocation.orbit import Orbit, resample_widths
from continuation.cycles.collocation.scheme import GAUSS_NODES, NODE_COUNT
from continuation.cycles.cycle_curve import COLLAPSE_TOLERANCE
from continuation.cycles.cycle_tracer import MAX_INTERVALS, CycleProblem, CycleTracer
from continuation.cycles.records import CycleRecords
from continuation.equilibria.special_points import LocatedPoint
from continuation.expression import evaluation
from continuation.expression.program import Program
from continuation.jit.arrays import Floats, copy_vector, normalize_vector
from continuation.jit.decorators import jit_allocating_kernel, jit_kernel
from continuation.jit.simd import LANE_COUNT, pad_to_lanes
from continuation.problem import lyapunov
from continuation.problem.problem import Problem

_UNIFORM_WIDTHS = np.full(2 * LANE_COUNT, 0.5 / LANE_COUNT)
_NODE_TIMES = (np.arange(len(_UNIFORM_WIDTHS)) + GAUSS_NODES[:, None]) / len(_UNIFORM_WIDTHS)
_FIRST_HARMONIC = math.sqrt(2.0) * np.exp(2j * np.pi * _NODE_TIMES)
_HOPF_OFFSETS = tuple(COLLAPSE_TOLERANCE * 0.1**k for k in range(4))
_BRANCH_SWITCH_OFFSET = 5e-3  # distance of the first cycle from the bifurcation, relative to the amplitude
_MAX_GUESS_CORRECTION = 0.05  # scaled: the largest distance from a guess to its cycle


class InitialGuess(NamedTuple):
    """A bifurcation point, and the direction in which a family of cycles leaves it."""

    origin: CycleRecords  # one cycle
    direction: Orbit  # of length 1
    offsets: tuple[float, ...]  # distances from the origin at which to try the first cycle, in order


def build_hopf_cycle(problem: Problem, point: LocatedPoint) -> CycleRecords:
    """Return the Hopf point `point` as a cycle of zero amplitude."""
    assert point.frequency is not None
    (eigenvalues,) = problem.backend.compute_spectra(point.position[None, :, None])
    for critical in (1j * point.frequency, -1j * point.frequency):
        distances = [abs(value - critical) for value in eigenvalues]
        del eigenvalues[distances.index(min(distances))]
    period, center = math.tau / point.frequency, point.position / problem.scale
    *states, parameter = center.tolist()
    nodes = np.empty((NODE_COUNT, len(states), len(_UNIFORM_WIDTHS)))
    nodes[:] = center[:-1, None]
    orbit = Orbit(_UNIFORM_WIDTHS, nodes, math.log(period), parameter)
    return CycleRecords.from_orbit(orbit, [0.0, *(period * value for value in eigenvalues)], 3 * states)


def build_hopf_guess(problem: Problem, point: LocatedPoint) -> InitialGuess:
    """Return the initial guess for the family that emanates from the Hopf point `point`."""
    assert point.frequency is not None
    mode = np.zeros((NODE_COUNT, len(problem.scale) - 1, len(_UNIFORM_WIDTHS)))
    _fill_hopf_mode(problem.program, point.position, problem.scale, point.frequency, mode)
    return InitialGuess(build_hopf_cycle(problem, point), Orbit(_UNIFORM_WIDTHS, mode, 0.0, 0.0), _HOPF_OFFSETS)


@jit_allocating_kernel
def _fill_hopf_mode(program: Program, point: Floats, scale: Floats, frequency: float, mode: Floats) -> None:
    """Write the unit-length oscillation Re(q exp(2 pi i t)) on the uniform mesh into `mode`.

    q is the scaled eigenvector for i `frequency` at `point`. If it is not found, `mode` is left unchanged.
    """
    n, values = program.equation_count, evaluation.allocate_slots(program)
    copy_vector(point, values)
    evaluation.evaluate_with_jacobian(program, values)
    q = np.empty(2 * n)
    if lyapunov.find_eigenvector(lyapunov.allocate_shifted_systems(program, values), frequency, q):
        for a in range(n):
            q[a], q[n + a] = q[a] / scale[a], q[n + a] / scale[a]
        normalize_vector(q)
        for node in range(NODE_COUNT):
            for a in range(n):
                for i in range(len(_UNIFORM_WIDTHS)):
                    mode[node, a, i] = q[a] * _FIRST_HARMONIC[node, i].real - q[n + a] * _FIRST_HARMONIC[node, i].imag


@jit_kernel
def _solve_linearized(
    system: equations.CollocationSystem, position: Floats, border: Floats, residual: Floats, right_side: Floats
) -> None:
    """Linearize at `position` and overwrite `right_side`, which may be `residual` itself, with the solution."""
    equations.prepare_workspace(system)
    differentiate_orbit(system.mesh, position, system.phase_direction)
    normalize_vector(system.phase_direction)
    equations.linearize_system(system, position, border, residual)
    equations.solve_bordered(system, right_side)


def build_switching_guess(cycle_problem: CycleProblem, origin: CycleRecords, tangent: Orbit) -> InitialGuess:
    """Return a guess that leaves the branch point `origin` orthogonally to the known family's `tangent`."""
    orbit = origin.get_orbit(0)
    capacity = len(orbit.widths)
    system = cycle_problem.allocate_curve(orbit, capacity).system
    position, border = orbit.to_vector(capacity), tangent.to_vector(capacity)
    # The system is nearly singular here, so the solution for a generic right-hand side is its null vector.
    null_vector = np.sin(1.0 + np.arange(len(position)) ** 2.0)
    _solve_linearized(system, position, border / np.linalg.norm(border), position.copy(), null_vector)
    direction = Orbit.from_vector(null_vector / np.linalg.norm(null_vector), orbit.widths)
    offsets = _BRANCH_SWITCH_OFFSET * orbit.amplitude, 0.1 * _BRANCH_SWITCH_OFFSET * orbit.amplitude
    return InitialGuess(origin, direction, offsets)


def correct_orbit(cycle_problem: CycleProblem, guess: Orbit) -> CycleRecords | None:
    """Return the cycle near `guess` at the same parameter value, or None if the corrector fails."""
    direction = guess.get_parameter_direction(1.0)
    return CycleTracer(cycle_problem, guess, direction, _MAX_GUESS_CORRECTION, 0.0).correct_first_cycle()


def interpolate_orbit(problem: Problem, times: Floats, states: Floats, parameter: float) -> Orbit:
    """Interpolate the unscaled `states` over one period, on a mesh with the density of the solver's `times`."""
    from scipy.interpolate import CubicSpline

    period = float(times[-1] - times[0])
    fractions, scaled = (times - times[0]) / period, states / problem.scale[:-1]
    is_distinct = np.append(np.diff(fractions) > 1e-3 * np.append(0.0, np.diff(fractions)[:-1]), True)
    fractions, scaled = fractions[is_distinct], scaled[is_distinct]  # nearly equal times make a spline amplify noise
    interval_count = min(pad_to_lanes(len(times) / 4), MAX_INTERVALS // 2)
    spline, scaled_parameter = CubicSpline(fractions, scaled), parameter / float(problem.scale[-1])
    return Orbit.from_function(spline, resample_widths(fractions, interval_count), math.log(period), scaled_parameter)
