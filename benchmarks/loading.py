"""Benchmark the loading of large models, up to the program that evaluates them."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import dynsys
from benchmarks.timing import BenchmarkRow, build_timer, check_result, measure_best_times
from dynsys.numeric.right_hand_side import RightHandSide

SMALL_SIZE, LARGE_SIZE = 1_000, 10_000


def build_from_strings(size: int) -> dynsys.Model:
    """Build the Bratu model of `size` equations from strings."""
    u = ["0", *(f"u{i}" for i in range(1, size + 1)), "0"]
    equations = {u[i]: f"({u[i - 1]} - 2*{u[i]} + {u[i + 1]})/h^2 + lam*exp({u[i]})" for i in range(1, size + 1)}
    return dynsys.Model(equations, {"lam": 1, "h": 0.5}, dict.fromkeys(equations, (0, 10)))


def build_from_function(size: int) -> dynsys.Model:
    """Build the Bratu model of `size` equations from a Python function."""

    def evaluate_bratu(t: float, u: Any, lam: float = 1, h: float = 0.5) -> Any:
        """Return the right-hand side of the discretized Bratu problem."""
        return np.diff(np.concatenate([[0], u, [0]]), 2) / h**2 + lam * np.exp(u)

    return dynsys.Model.from_function(evaluate_bratu, size)


def build_from_ode_array(size: int) -> dynsys.Model:
    """Load the Bratu model of `size` equations from an .ode file that declares an array."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "bratu.ode")
        path.write_text(
            f"par lam=1,h=0.5\nnumber u0=0,u{size + 1}=0\nu[1..{size}]'=(u[j-1]-2*u[j]+u[j+1])/h^2+lam*exp(u[j])\n"
        )
        return dynsys.load(path)


def _load_and_check(build_model: Callable[[int], dynsys.Model], size: int) -> None:
    """Build a model of `size` equations and check its right-hand side at one state."""
    u = np.linspace(0, 1, size + 2)[:-1] ** 2
    expected = 4 * np.diff(np.append(u, 0), 2) + np.exp(u[1:])
    check_result(
        np.allclose(RightHandSide(build_model(size)).evaluate_rates(u[1:]), expected),
        "the right-hand side of Bratu's problem",
    )


def _benchmark_loading(source: str, build_model: Callable[[int], dynsys.Model]) -> BenchmarkRow:
    """Time `build_model` at LARGE_SIZE against SMALL_SIZE."""
    large_seconds, small_seconds = measure_best_times(
        build_timer(lambda: _load_and_check(build_model, LARGE_SIZE)),
        build_timer(lambda: _load_and_check(build_model, SMALL_SIZE)),
        pass_count=3,
        repeat_count=1,
    )
    return BenchmarkRow(
        f"load {LARGE_SIZE:,} equations from {source}", large_seconds, f"{SMALL_SIZE:,} equations", small_seconds, 15
    )


def run_benchmarks() -> list[BenchmarkRow]:
    """Time loading from each kind of source."""
    builders = {"strings": build_from_strings, "a function": build_from_function, "an .ode array": build_from_ode_array}
    return [_benchmark_loading(source, build_model) for source, build_model in builders.items()]
