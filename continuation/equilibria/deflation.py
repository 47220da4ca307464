"""Unverified search for equilibria by multistart Newton's method, with deflation of the known roots."""

import logging
import math
from typing import Any

import numpy as np

from continuation.arclength.corrector import compute_resolution
from continuation.arclength.curve_protocol import linearize_system, prepare_workspace, solve_bordered
from continuation.expression.evaluation import evaluate_outputs
from continuation.interval import boxes
from continuation.jit.arrays import Floats, add_scaled, compute_squared_distance, dot
from continuation.jit.decorators import get_python_function, jit_kernel
from continuation.problem.problem import Problem
from continuation.roots import newton

_DEFLATION_RADIUS = 0.1  # scaled: the r of the deflation factor
_MAX_STEP_SIZE = 0.5  # scaled
_MAX_ITERATIONS = 60
_MAX_GUESSES, _MIN_GUESSES, _MAX_ROOTS = 2000, 6, 2000
_OPERATION_BUDGET = 3e7  # operations per Newton iteration, summed over all guesses
_RELAXATION_STEPS = 150

_log = logging.getLogger(__name__)


@jit_kernel
def _run_deflated_newton(curve: Any, position: Floats, border: Floats, known_roots: Floats, step: Floats) -> bool:
    """Iterate the scaled `position` in place, orthogonally to `border`, and return whether it converged.

    This is Newton's method on f times the product of 1 + (r / d)^2, where d is the distance to each of `known_roots`.
    Deflation only rescales the undeflated step (Farrell et al.). `step` is scratch space.
    """
    prepare_workspace(curve)
    for _ in range(_MAX_ITERATIONS):
        if linearize_system(curve, position, border, step) == 0.0:
            return False
        solve_bordered(curve, step)
        length, divisor = math.sqrt(dot(step, step)), 1.0
        if not length < math.inf:
            return False
        for k in range(len(known_roots)):
            squared_distance = compute_squared_distance(position, known_roots[k])
            if squared_distance < 1e-14:  # the iterate has reached a known root
                return False
            projection = dot(position, step) - dot(known_roots[k], step)
            divisor -= 2.0 * projection / (squared_distance * (1.0 + squared_distance / _DEFLATION_RADIUS**2))
        limit = math.copysign(max(abs(divisor), length / _MAX_STEP_SIZE, 1e-9), divisor)
        add_scaled(-1.0 / limit, step, position)
        if length <= compute_resolution(position):
            return True
    return False


class _DeflatedSolver:
    """A deflated Newton solver for equilibria on a hyperplane, with either linear backend."""

    def __init__(self, problem: Problem) -> None:
        backend = problem.backend
        self.scale, self._curve = backend.curve_scale, backend.create_branch_curve()[0]
        is_compiled = backend.supports.compiled_newton
        self._run_newton = _run_deflated_newton if is_compiled else get_python_function(_run_deflated_newton)

    def find_root(self, guess: Floats, border: Floats, known_roots: Floats) -> Floats:
        """Return a new root on the hyperplane through `guess` with the normal `border`, or a row of NaN.

        `border` and `known_roots` are in units of `self.scale`. `guess` and the result are unscaled.
        """
        position = guess / self.scale
        has_converged = self._run_newton(self._curve, position, border, known_roots, np.empty(len(guess)))
        return position * (self.scale if has_converged else math.nan)


def project_points(problem: Problem, guesses: Floats, fixed_index: int) -> Floats:
    """Return the equilibrium reached from each of `guesses`, or a row of NaN, with the unknown `fixed_index` fixed."""
    if problem.backend.supports.compiled_newton:
        return newton.refine_roots(problem.program, guesses, problem.scale, fixed_index)
    solver, border = _DeflatedSolver(problem), np.eye(1, len(problem.scale), fixed_index)[0]
    return np.array([solver.find_root(guess, border, guesses[:0]) for guess in guesses])


def find_hyperplane_roots(problem: Problem, guess: Floats, border: Floats) -> Floats:
    """Return up to two equilibria on the hyperplane through `guess` with the scaled normal `border`."""
    solver, roots = _DeflatedSolver(problem), np.empty((0, len(guess)))
    while len(roots) < 2 and np.isfinite(point := solver.find_root(guess, border, roots / solver.scale)).all():
        roots = np.vstack([roots, point])
    return roots


def find_unverified_roots(problem: Problem, value: float | None = None, budget_factor: float = 1.0) -> Floats:
    """Return distinct equilibria in the box, as rows, without a proof that there are no others.

    `value` fixes the varied parameter, and is None if there is none. `budget_factor` scales the number of guesses.
    """
    if value is None:
        field, box = problem.field.dummy_parameter_field, np.vstack([problem.box, (-1.0, 1.0)])
        extended = Problem(field, problem.parameters, box, initial_guess=problem.initial_guess)
        return find_unverified_roots(extended, 0.0, budget_factor)[:, :-1]
    solver, size = _DeflatedSolver(problem), len(problem.scale)
    border, known_roots = np.eye(1, size, size - 1)[0], np.empty((0, size))
    guesses = _generate_guesses(problem, value, budget_factor)
    for index, guess in enumerate(guesses):
        if problem.backend.effort.logs_each_start:
            _log.info("Searching: initial guess %d of %d, %d roots found", index + 1, len(guesses), len(known_roots))
        for _ in range(3):  # after deflation, the same guess often leads to another root
            point = solver.find_root(guess, border, known_roots)
            if np.isfinite(point).all():
                known_roots = np.vstack([known_roots, point / solver.scale])
            if not boxes.contains_points(problem.search_box, point):
                break
        if len(known_roots) > _MAX_ROOTS:
            break
    points: Floats = known_roots * solver.scale
    return points[boxes.contains_points(problem.search_box, points)]


def _generate_guesses(problem: Problem, value: float, budget_factor: float) -> Floats:
    """Return initial guesses at the parameter `value`: the model's, some on the box's diagonal, and random ones.

    Every second guess is first advanced along the flow. In many dimensions nearly all equilibria are saddles, and the
    flow leads to the stable ones.
    """
    program, (low, high) = problem.bind_program(problem.field.rhs_program), problem.box.T
    cost = problem.backend.estimate_newton_cost()
    count = int(np.clip(budget_factor * _OPERATION_BUDGET / cost, _MIN_GUESSES, budget_factor * _MAX_GUESSES))
    fractions = np.random.default_rng(0).random((count, len(low)))
    fractions[:5] = np.array([[0.47], [0.23], [0.76], [0.02], [0.98]])
    guesses = low + fractions * (high - low)
    if problem.initial_guess is not None:
        guesses[0, :-1] = problem.initial_guess.clip(low[:-1], high[:-1])
    guesses[:, -1] = value
    relaxed, width = guesses[1::2], problem.scale[:-1]
    velocity = evaluate_outputs(program, relaxed)
    with np.errstate(all="ignore"):
        time_steps = 0.05 / np.abs(velocity / width).max(axis=1, keepdims=True)
        for _ in range(_RELAXATION_STEPS):  # Euler's method, with the step halved whenever the velocity reverses
            relaxed[:, :-1] = (relaxed[:, :-1] + np.nan_to_num(time_steps * velocity)).clip(low[:-1], high[:-1])
            previous, velocity = velocity, evaluate_outputs(program, relaxed)
            time_steps *= np.where((previous * velocity / width**2).sum(axis=1, keepdims=True) > 0, 1.2, 0.5)
    return np.asarray(guesses)
