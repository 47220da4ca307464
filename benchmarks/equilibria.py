"""Benchmark the search for all equilibria against SciPy."""

from functools import partial

import numpy as np

import dynsys
from benchmarks.models import build_multigroup_model, find_equilibria_with_scipy
from benchmarks.timing import BenchmarkRow, build_timer, check_result, measure_best_times


def run_benchmarks() -> list[BenchmarkRow]:
    """Time `find_equilibria` against multistart `fsolve`, and on models with 4 and 6 states."""
    model = dynsys.load("social-feedback")
    parameters = dict(model.parameters)
    result, roots = dynsys.find_equilibria(model), find_equilibria_with_scipy(parameters)
    states = [list(point.state.values()) for point in result]
    is_close = len(states) == len(roots) and np.allclose(states, roots, rtol=0, atol=1e-7)
    check_result(result.complete and is_close, "the same equilibria from dynsys and SciPy")

    larger_models = [build_multigroup_model(count) for count in (4, 6)]
    equilibrium_counts = []
    for equilibria in map(dynsys.find_equilibria, larger_models):
        # The vector field points inward on the whole boundary, so the indices of the equilibria sum to 1.
        index_sum = sum((-1) ** point.unstable_dimension for point in equilibria)
        check_result(equilibria.complete and index_sum == 1, "a complete set of equilibria with index 1")
        equilibrium_counts.append(len(equilibria))

    scipy_seconds, to_dict_seconds, search_seconds, *larger_seconds = measure_best_times(
        build_timer(lambda: find_equilibria_with_scipy(parameters)),
        build_timer(lambda: dynsys.find_equilibria(model).to_dict()),
        *(build_timer(partial(dynsys.find_equilibria, timed_model)) for timed_model in (model, *larger_models)),
    )
    return [
        BenchmarkRow("find_equilibria", search_seconds, "SciPy, 25 initial guesses", scipy_seconds, 1 / 30),
        BenchmarkRow("find_equilibria, to_dict()", to_dict_seconds, "SciPy, 25 initial guesses", scipy_seconds),
        *(
            BenchmarkRow(f"{count} equilibria, {len(larger_model.states)} states", seconds, "2 states", search_seconds)
            for larger_model, count, seconds in zip(larger_models, equilibrium_counts, larger_seconds, strict=True)
        ),
    ]
