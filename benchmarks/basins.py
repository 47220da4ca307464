"""Benchmark basins of attraction against a loop over SciPy's solve_ivp."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
from scipy.integrate import solve_ivp

import dynsys
from benchmarks.timing import BenchmarkRow, build_timer, check_result, measure_best_times
from continuation.jit.arrays import Floats, Integers

RESOLUTION, TIMED_COUNT, CHECKED_COUNT = 500, 300, 2000
DURATION = 40  # about 16 return times


def run_benchmarks() -> list[BenchmarkRow]:
    """Time the basins of the social feedback model, extrapolating SciPy's time from a sample of the grid."""
    model = dynsys.load("social-feedback")
    compute_basins = partial(dynsys.basins, model, resolution=RESOLUTION, workers=1)
    result = compute_basins()
    stable_states = np.array([list(basin.destination.state.values()) for basin in result.basins])
    i, j = np.random.default_rng(0).integers(RESOLUTION, size=(2, CHECKED_COUNT))
    initial_states, basin_indices = np.column_stack([result.grid[0][i], result.grid[1][j]]), result.cells[j, i]
    classify = partial(classify_with_scipy, model.parameters, stable_states)
    agreement_fraction = (classify(initial_states, rtol=1e-10, atol=1e-12) == basin_indices).mean()
    check_result(agreement_fraction >= 0.999, "the basins of solve_ivp at tight tolerance")
    # SciPy is timed at its loose default tolerances, which are faster, and on a sample of the grid.
    run_baseline = partial(classify, initial_states[:TIMED_COUNT], rtol=1e-3, atol=1e-6)
    check_result(
        (run_baseline() == basin_indices[:TIMED_COUNT]).mean() > 0.98, "nearly the same basins at SciPy's defaults"
    )
    seconds, sample_seconds = measure_best_times(
        build_timer(compute_basins), build_timer(run_baseline), pass_count=3, repeat_count=1
    )
    task = f"basins on a {RESOLUTION} x {RESOLUTION} grid"
    return [BenchmarkRow(task, seconds, "a loop over solve_ivp", sample_seconds * RESOLUTION**2 / TIMED_COUNT, 1 / 100)]


def classify_with_scipy(
    parameters: Mapping[str, float], stable_states: Floats, initial_states: Floats, rtol: float, atol: float
) -> Integers:
    """Integrate the hard-coded social feedback model; return the index of the stable state nearest each final state."""
    gamma, delta, beta, c = (parameters[name] for name in ("gamma", "delta", "beta", "c"))

    def evaluate_rhs(time: float, q: Floats) -> list[float]:
        """Return the right-hand side at the state `q`."""
        q1, q2 = q.tolist()
        p1, p2 = 1 / (1 + math.exp(-beta * q1)), 1 / (1 + math.exp(-beta * q2))
        return [(gamma * p1 - p2) / (gamma + 1) - c - q1, (delta * p2 - p1) / (delta + 1) - c - q2]

    final_states = [solve_ivp(evaluate_rhs, (0, DURATION), q, rtol=rtol, atol=atol).y[:, -1] for q in initial_states]
    return np.asarray(np.linalg.norm(np.array(final_states)[:, None] - stable_states, axis=-1).argmin(axis=1))
