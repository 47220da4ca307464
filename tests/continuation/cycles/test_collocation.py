"""Collocation of periodic orbits and its linear algebra, against closed forms and NumPy."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from continuation.cycles import initial_guesses
from continuation.cycles.collocation import condensation, tiles
from continuation.cycles.collocation.orbit import Orbit
from continuation.cycles.collocation.scheme import DEGREE, GAUSS_TABLEAU
from continuation.cycles.cycle_tracer import CycleProblem
from continuation.cycles.floquet import product_eigenvalues
from continuation.expression.evaluation import linearize_outputs
from continuation.jit.decorators import jit_kernel
from dynsys import Model

# On the unit circle angle' = p - cos(angle), so the period is 2 pi / sqrt(p^2 - 1).
NONUNIFORM_OSCILLATOR = Model(
    {"x": "(1 - x^2 - y^2)*x - (p - x)*y", "y": "(1 - x^2 - y^2)*y + (p - x)*x"},
    {"p": 3},
    {"x": (-0.5, 0.5), "y": (-0.5, 0.5)},
)


def evaluate_exact_orbit(times, p=3.0):
    half_phase = np.pi * times
    angle = 2 * np.arctan2(math.sqrt(p - 1) * np.sin(half_phase), math.sqrt(p + 1) * np.cos(half_phase))
    return np.column_stack([np.cos(angle), np.sin(angle)])


def compute_uniform_mesh_errors(interval_count):
    """Return the error of the log period and the maximum error of the radius, after four Newton steps."""
    period = 2 * math.pi / math.sqrt(8)
    guess = Orbit.from_function(
        evaluate_exact_orbit, np.full(interval_count, 1 / interval_count), math.log(period), 3.0
    )
    system = (
        CycleProblem.from_problem(NONUNIFORM_OSCILLATOR.problem({"p": (2.5, 3.5)}))
        .allocate_curve(guess, interval_count)
        .system
    )
    position, bordering_vector = (
        guess.to_vector(interval_count),
        guess.get_parameter_direction(1.0).to_vector(interval_count),
    )
    correction = np.empty_like(position)
    for _ in range(4):
        initial_guesses._solve_linearized(system, position, bordering_vector, correction, correction)
        position -= correction
    orbit = Orbit.from_vector(position, guess.widths)
    radii = np.hypot(*orbit.evaluate_at(orbit.get_sample_times()).T)
    return abs(orbit.log_period - math.log(period)), np.abs(radii - 1).max()


def test_collocation_converges_at_the_theoretical_orders():
    mesh_point_order, interior_order = np.log2(
        np.divide(compute_uniform_mesh_errors(16), compute_uniform_mesh_errors(32))
    )
    assert mesh_point_order == pytest.approx(2 * DEGREE, abs=0.3)
    assert interior_order == pytest.approx(DEGREE + 1, abs=0.3)


@pytest.mark.parametrize("tolerance", [1e-4, 1e-6, 1e-8])
def test_adapted_mesh_meets_tolerance_without_excess_refinement(tolerance):
    cycle_problem = CycleProblem.from_problem(NONUNIFORM_OSCILLATOR.problem({"p": (0.5, 1.5)}))
    cycle_problem = cycle_problem._replace(mesh_tolerance=tolerance)
    period = 2 * math.pi / math.sqrt(1.1**2 - 1)
    guess = Orbit.from_function(lambda t: evaluate_exact_orbit(t, 1.1), np.full(32, 1 / 32), math.log(period), 1.1)
    orbit = initial_guesses.correct_orbit(cycle_problem, guess).get_orbit(0)
    error = np.abs(np.hypot(*orbit.evaluate_at(orbit.get_sample_times()).T) - 1).max() / 2
    assert tolerance / 100 < error < tolerance


@jit_kernel
def eliminate_with_fill_in(matrix, nonzero_pattern):
    tiles.mark_fill_in(nonzero_pattern)
    tiles.eliminate_tiles(matrix, nonzero_pattern)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.integers(1, 7), st.sampled_from([0.1, 3.0, 1e5]))
def test_tile_elimination_matches_numpy_on_sparse_stiff_systems(seed, n, rate):
    rng = np.random.default_rng(seed)
    coupling_mask = (rng.random((n, n)) < 0.4) | np.eye(n, dtype=bool)
    jacobians = rate * coupling_mask * rng.normal(size=(8, 1, n, n)) * rng.uniform(1, 2, (8, 4, 1, 1))
    coefficients = np.kron(np.eye(n), GAUSS_TABLEAU[1:5, 1:]) - np.einsum(
        "lkab,km->lakbm", jacobians, np.eye(4)
    ).reshape(8, 4 * n, 4 * n)
    right_hand_sides = rng.normal(size=(8, 4 * n, 2))
    augmented = np.concatenate([coefficients, right_hand_sides], axis=2).reshape(8, n, 4, -1)
    matrix = augmented.transpose(1, 3, 2, 0).reshape(n, -1, 32).copy()
    eliminate_with_fill_in(matrix, np.column_stack([coupling_mask.repeat(4, axis=1), np.ones((n, 2), bool)]))
    actual = matrix[:, 4 * n :].reshape(n, 2, 4, 8).transpose(3, 0, 2, 1).reshape(right_hand_sides.shape)
    expected = np.linalg.solve(coefficients, right_hand_sides)
    assert actual == pytest.approx(expected, abs=1e-9 * np.abs(expected).max())


@jit_kernel
def compute_log_eigenvalues(workspace, log_moduli, angles):
    return product_eigenvalues.compute_log_eigenvalues(workspace, len(workspace.triangular_factors), log_moduli, angles)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1))
def test_product_eigenvalues_are_accurate_beyond_the_float_range(seed):
    rng, factor_count = np.random.default_rng(seed), 400
    bases = np.linalg.qr(rng.normal(size=(factor_count, 4, 4)))[0]
    growth_rates, angle = np.array([2.5, 0.001, 0.001, -3.0]), rng.uniform(0.1, 3.0) / factor_count
    block_triangular = np.diag(np.exp(growth_rates))
    block_triangular[1:3, 1:3] @= [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    block_triangular[0, 1:] = rng.normal(size=3)
    workspace, log_moduli, angles = product_eigenvalues.allocate_workspace(4, factor_count), np.empty(4), np.empty(4)
    factors = np.roll(bases, -1, axis=0) @ block_triangular @ bases.transpose(0, 2, 1)
    workspace.factors[:] = factors.transpose(1, 2, 0)
    assert compute_log_eigenvalues(workspace, log_moduli, angles)
    assert log_moduli == pytest.approx(factor_count * growth_rates, abs=1e-8)
    assert np.abs(angles) == pytest.approx([0, factor_count * angle, factor_count * angle, 0], abs=1e-8)


@jit_kernel
def evaluate_simd_nodes(workspace):
    condensation.prepare_workspace(workspace)
    condensation.evaluate_at_nodes(workspace, 0, 0.0, len(workspace.program.code))


@pytest.mark.parametrize(
    "formula",
    ["exp(x)", "tanh(x)", "sinh(x)", "1/(1 + exp(-x))", "x/(exp(x) - 1)", "x^7", "sin(x)/x^2"],
)
@pytest.mark.parametrize("scale", [1e-9, 1e-2, 1.0, 90.0, 700.0])
def test_simd_evaluation_matches_scalar_evaluation(formula, scale):
    program = Model({"x": f"p + {formula}"}, {"p": 0}, {"x": (0, 1)}).problem({"p": (0, 1)}).program
    workspace, points = condensation.allocate_workspace(program, np.ones(2)), scale * np.linspace(-1, 0.9, 32)
    workspace.node_states[0, :32] = points
    evaluate_simd_nodes(workspace)
    values, jacobians = linearize_outputs(program, np.column_stack([points, 0 * points]))
    assert workspace.values[program.outputs[0]] == pytest.approx(values[:, 0], rel=1e-14, abs=0)
    assert workspace.values[program.jacobian[0, 0]] == pytest.approx(jacobians[:, 0, 0], rel=1e-11)
