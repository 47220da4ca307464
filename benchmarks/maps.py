"""Benchmark regime maps (two-parameter diagrams) against a SciPy grid, and their curves against AUTO-07p."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import dynsys
from benchmarks.models import CLASSIC_MODELS, find_equilibria_with_scipy, find_nearest_equilibrium
from benchmarks.peers import auto
from benchmarks.peers.fortran import generate_restartable_source
from benchmarks.timing import BenchmarkRow, build_timer, check_result, match_point_count, measure_best_times

MAP_RANGES = dict.fromkeys(("gamma", "delta"), (0.25, 5.0))
_GRID_POINT_COUNT, _SAMPLE_COUNT = 100 * 100, 100

# The model, the curve type, AUTO's code for that type, and the second parameter with its range.
CURVES = (
    ("social-feedback-cost", "fold", "LP", "delta", (0.25, 5.0)),
    ("cusp", "fold", "LP", "lam", (-1.0, 3.0)),
    ("lorenz84-extended", "fold", "LP", "T", (-0.15, 0.15)),
    ("morris-lecar", "hopf", "HB", "phi", (0.005, 1.0)),
    ("brusselator", "hopf", "HB", "a", (0.5, 2.0)),
    ("lorenz84-extended", "hopf", "HB", "T", (-0.15, 0.15)),
)


def run_benchmarks() -> list[BenchmarkRow]:
    """Time the regime map and, if AUTO is installed, each of CURVES."""
    with tempfile.TemporaryDirectory() as directory:
        curves = CURVES if auto.is_installed() else ()
        return [
            _benchmark_regime_map(),
            *(_benchmark_curve(Path(directory, str(k)), *curve) for k, curve in enumerate(curves)),
        ]


def _benchmark_regime_map() -> BenchmarkRow:
    """Time the social feedback model's regime map, extrapolating SciPy's time from a sample of parameter values."""
    model = dynsys.load("social-feedback")
    result = dynsys.regime_map(model, MAP_RANGES)
    points = np.random.default_rng(0).uniform(0.25, 5, (_SAMPLE_COUNT, 2)).tolist()
    samples = [dict(zip(MAP_RANGES, point, strict=True)) for point in points]

    def count_equilibria_with_scipy() -> list[int]:
        """Return the number of equilibria that SciPy finds at each sample."""
        return [len(find_equilibria_with_scipy({**model.parameters, **sample})) for sample in samples]

    counts = [result.region_at(**sample).count for sample in samples]
    check_result(
        result.complete and counts == count_equilibria_with_scipy(), "SciPy's equilibrium counts in the map's regions"
    )
    sample_seconds, seconds = measure_best_times(
        build_timer(count_equilibria_with_scipy),
        build_timer(lambda: dynsys.regime_map(model, MAP_RANGES)),
        pass_count=5,
        repeat_count=2,
    )
    return BenchmarkRow(
        "regime_map, social feedback",
        seconds,
        "SciPy, 100 x 100 points",
        sample_seconds * _GRID_POINT_COUNT / _SAMPLE_COUNT,
        1 / 100,
    )


def _benchmark_curve(
    directory: Path,
    name: str,
    curve_type: str,
    auto_type: str,
    second_parameter: str,
    second_range: tuple[float, float],
) -> BenchmarkRow:
    """Time the curve through the first point of type `curve_type` on the branch of the model `name`."""
    first_parameter, first_range, approximate_state, backward = CLASSIC_MODELS[name]
    model = dynsys.load(name).with_parameters(**{first_parameter: first_range[backward]})
    initial_state = find_nearest_equilibrium(model, approximate_state)
    auto.build_executable(generate_restartable_source(model, first_parameter, second_parameter), directory)
    common_constants = auto.CONSTANTS | {"NDIM": len(initial_state), "DSMAX": 0.02, "NMX": 99_999}
    branch_constants = common_constants | {"DS": -0.01 if backward else 0.01, "UZSTOP": {1: list(first_range)}}
    branch_constants |= {
        "U": dict(enumerate(initial_state.values(), 1)),
        "PAR": {1: first_range[backward], 2: model.parameters[second_parameter]},
    }
    label, value = next(
        (n, value)
        for point_type, n, value in auto.run_executable(branch_constants, directory).labeled_points
        if point_type == auto_type
    )
    (directory / "fort.8").rename(directory / "fort.3")
    curve_constants = common_constants | {
        "IRS": label,
        "ISW": 2,
        "ICP": [1, 2],
        "UZSTOP": {1: list(first_range), 2: list(second_range)},
    }

    def trace_with_auto(max_points: int = 99_999) -> list[auto.AutoResult]:
        """Continue the curve in both directions, with at most `max_points` points in each."""
        return [
            auto.run_executable(curve_constants | {"DS": step, "NMX": max_points}, directory) for step in (0.01, -0.01)
        ]

    ranges = {first_parameter: first_range, second_parameter: second_range}
    special_points = dynsys.trace_branch(model, {first_parameter: first_range}, initial_state).special_points
    point = min(
        (p for p in special_points if p.type == curve_type), key=lambda p: abs(p.parameters[first_parameter] - value)
    )
    auto_point_count = sum(result.point_count for result in trace_with_auto())
    trace, point_count = match_point_count(
        partial(dynsys.trace_curve, model, ranges, point),
        lambda result: len(result.curves[0].stable),
        auto_point_count,
    )
    endpoint_values = sorted(trace().curves[0].parameters[first_parameter][[0, -1]])
    check_result(
        np.allclose(endpoint_values, sorted(result.final_value for result in trace_with_auto()), rtol=1e-5),
        f"AUTO's endpoints of the {curve_type} curve of {name}",
    )
    total_seconds, overhead_seconds, seconds = measure_best_times(
        lambda: sum(result.seconds for result in trace_with_auto()),
        lambda: sum(result.seconds for result in trace_with_auto(2)),
        build_timer(trace),
        pass_count=5,
        repeat_count=3,
    )
    return BenchmarkRow(
        f"{name}: {curve_type} curve, {point_count} points",
        seconds,
        f"AUTO, {auto_point_count} points",
        total_seconds - overhead_seconds,
        1 / 3,
    )
