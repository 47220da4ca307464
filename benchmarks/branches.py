"""Benchmark branches and bifurcation diagrams against AUTO-07p."""

import itertools
import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import dynsys
from benchmarks.models import (
    CLASSIC_MODELS,
    GAMMA_RANGE,
    build_multigroup_model,
    find_equilibria_with_scipy,
    find_nearest_equilibrium,
)
from benchmarks.peers.auto import AutoBranchTracer
from benchmarks.timing import BenchmarkRow, build_timer, check_result, match_point_count, measure_best_times
from dynsys.model import Model
from dynsys.results.diagram import Diagram

RANGES = {"gamma": GAMMA_RANGE}
LOW, HIGH = GAMMA_RANGE
_POINT_TYPES = {"LP": "fold", "HB": "hopf", "BP": "branch"}


def run_benchmarks() -> list[BenchmarkRow]:
    """Time branches and diagrams of the social feedback models, and a branch of each classic model."""
    model = dynsys.load("social-feedback")
    initial_state = _find_states_with_scipy(model, LOW)[0]
    multigroup_model = build_multigroup_model(8)
    trajectory = dynsys.simulate(
        multigroup_model.with_parameters(gamma=LOW), dict.fromkeys(multigroup_model.states, 0.5)
    )
    with tempfile.TemporaryDirectory() as directory:
        auto = AutoBranchTracer(model, "gamma", GAMMA_RANGE, Path(directory, "two"))
        return [
            _benchmark_branch(auto, initial_state)._replace(target=1 / 5),
            *_benchmark_diagrams(auto, initial_state),
            _benchmark_branch(auto, initial_state, auto_step=0.002),
            _benchmark_branch(
                AutoBranchTracer(multigroup_model, "gamma", GAMMA_RANGE, Path(directory, "eight")), trajectory.at(-1)
            ),
            *(_benchmark_classic_model(name, Path(directory, name)) for name in CLASSIC_MODELS),
        ]


def _benchmark_classic_model(name: str, directory: Path) -> BenchmarkRow:
    """Time the branch of the classic model `name`, compiling AUTO in `directory`."""
    parameter, parameter_range, approximate_state, backward = CLASSIC_MODELS[name]
    model = dynsys.load(name)
    initial_state = find_nearest_equilibrium(
        model.with_parameters(**{parameter: parameter_range[backward]}), approximate_state
    )
    row = _benchmark_branch(
        AutoBranchTracer(model, parameter, parameter_range, directory), initial_state, backward=backward
    )
    return row._replace(task=f"{name}: {row.task}", target=1 / 2)


def _benchmark_branch(
    auto: AutoBranchTracer, initial_state: Mapping[str, float], auto_step: float = 0.02, backward: bool = False
) -> BenchmarkRow:
    """Time `trace_branch` from `initial_state` with at least as many points as AUTO computes."""
    auto_result = auto.trace_branch(initial_state, backward, auto_step)
    check_result(
        any(np.isclose(auto_result.final_value, auto.parameter_range, rtol=1e-6)),
        "AUTO's branch to reach an end of the parameter range",
    )

    model, ranges = (
        auto.model.with_parameters(**{auto.parameter: auto.parameter_range[backward]}),
        {auto.parameter: auto.parameter_range},
    )
    trace, point_count = match_point_count(
        partial(dynsys.trace_branch, model, ranges, initial_state),
        lambda diagram: len(diagram.branches[0].stable),
        auto_result.point_count,
    )
    expected_points = [
        (_POINT_TYPES[point_type], value)
        for point_type, _, value in auto_result.labeled_points
        if point_type in _POINT_TYPES
    ]
    check_result(
        _has_special_points(trace(), expected_points),
        f"the same special points from trace_branch and AUTO on {model.name}",
    )

    auto_seconds, seconds = _measure_with_auto(auto, initial_state, auto_step, trace, backward=backward)
    task = f"trace_branch, {len(initial_state)} states, {point_count} points"
    return BenchmarkRow(task, seconds, f"AUTO, {auto_result.point_count} points", auto_seconds)


def _benchmark_diagrams(auto: AutoBranchTracer, initial_state: Mapping[str, float]) -> list[BenchmarkRow]:
    """Time the diagrams of the paper's Figures 2 and 3 against one branch in AUTO."""
    model = auto.model
    symmetric_model = model.with_parameters(delta="gamma")
    new_beta_values = (model.parameters["beta"] + 1e-9 * k for k in itertools.count(1))

    def compute_figure_2() -> Diagram:
        """Compute the diagram in gamma at the default parameter values."""
        return dynsys.bifurcation_diagram(model, RANGES)

    def compute_figure_3() -> Diagram:
        """Compute the diagram of the symmetric model, in which delta equals gamma."""
        return dynsys.bifurcation_diagram(symmetric_model, RANGES)

    def compute_with_new_parameters() -> Diagram:
        """Compute Figure 2 at a value of beta that no earlier call has used."""
        return dynsys.bifurcation_diagram(model.with_parameters(beta=next(new_beta_values)), RANGES)

    # AUTO needs a second starting point, on the other branch, to find the last fold.
    second_branch = auto.trace_branch(_find_states_with_scipy(model, HIGH)[-1], backward=True)
    fold_values = auto.trace_branch(initial_state).fold_values + second_branch.fold_values
    for diagram in (compute_figure_2(), compute_with_new_parameters()):
        check_result(
            diagram.complete and _has_special_points(diagram, [("fold", value) for value in fold_values]),
            "AUTO's folds in Figure 2",
        )
    check_result(compute_figure_3().complete and _has_pitchfork(compute_figure_3()), "the pitchfork in Figure 3")

    tasks: dict[str, Callable[[], object]] = {
        "bifurcation_diagram, Figure 2": compute_figure_2,
        "Figure 2 with its regimes": lambda: compute_figure_2().regimes,
        "Figure 2 at new parameter values": compute_with_new_parameters,
        "bifurcation_diagram, Figure 3": compute_figure_3,
    }
    auto_seconds, *task_seconds = _measure_with_auto(auto, initial_state, 0.02, *tasks.values())
    first_row, *other_rows = (
        BenchmarkRow(task, seconds, "AUTO, one branch of Figure 2", auto_seconds)
        for task, seconds in zip(tasks, task_seconds, strict=True)
    )
    return [first_row._replace(target=1 / 2), *other_rows]


def _measure_with_auto(
    auto: AutoBranchTracer,
    initial_state: Mapping[str, float],
    auto_step: float,
    *tasks: Callable[[], object],
    backward: bool = False,
) -> list[float]:
    """Return AUTO's time for the branch, less the overhead of a two-point run, then the time of each task."""
    total_seconds, overhead_seconds, *task_seconds = measure_best_times(
        lambda: auto.trace_branch(initial_state, backward, max_step=auto_step).seconds,
        lambda: auto.trace_branch(initial_state, backward, max_step=auto_step, max_points=2).seconds,
        *map(build_timer, tasks),
    )
    return [total_seconds - overhead_seconds, *task_seconds]


def _find_states_with_scipy(model: Model, gamma: float) -> list[dict[str, float]]:
    """Return the sorted equilibrium states that SciPy finds at `gamma`."""
    roots = find_equilibria_with_scipy({**model.parameters, "gamma": gamma})
    return [dict(zip(model.states, root, strict=True)) for root in roots]


def _has_special_points(diagram: Diagram, expected_points: Sequence[tuple[str, float]]) -> bool:
    """Return whether the special points of `diagram` match `expected_points` to the six digits that AUTO prints."""
    actual_points = sorted((point.type, point.parameters[diagram.parameter]) for point in diagram.special_points)
    return len(actual_points) == len(expected_points) and all(
        actual[0] == expected[0] and math.isclose(actual[1], expected[1], rel_tol=1e-5)
        for actual, expected in zip(actual_points, sorted(expected_points), strict=True)
    )


def _has_pitchfork(diagram: Diagram) -> bool:
    """Return whether the only branch point satisfies beta p (1 - p) = 1, where p = logistic(beta Q)."""
    beta = diagram.model.parameters["beta"]
    q1_values = [point.state["Q1"] for point in diagram.special_points if point.type == "branch"]
    p = (1 + math.sqrt(1 - 4 / beta)) / 2
    return len(q1_values) == 1 and math.isclose(q1_values[0], math.log(p / (1 - p)) / beta)
