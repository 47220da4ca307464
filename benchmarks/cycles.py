"""Benchmark families of cycles against AUTO-07p at equal accuracy."""

import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import dynsys
from benchmarks.peers.auto_cycles import FOLD_CODE, USER_POINT_CODE, AutoCycleTracer, AutoSettings
from benchmarks.timing import BenchmarkRow, build_timer, check_result, measure_best_times
from continuation.cycles import initial_guesses
from continuation.cycles.cycle_tracer import CycleProblem
from continuation.jit.arrays import Floats
from dynsys.results.cycles import CycleFamily

FAMILIES = {  # each from its first Hopf point
    "ab": ("D", 0.0, 0.2),
    "abc": ("D", 0.0, 0.4),
    "pp2": ("q", 0.0, 1.0),
    "lorenz": ("rho", 0.0, 30.0),
    "tor": ("nu", -0.9, -0.4),
    "brusselator": ("b", 1.0, 4.0),
    "fitzhugh-nagumo": ("Iext", 0.0, 2.0),
    "morris-lecar": ("Iext", 0.0, 300.0),
    "hodgkin-huxley": ("Iext", 0.0, 200.0),
    "lorenz84-extended": ("F", 1.0, 3.0),
}
_INTERVAL_COUNTS = (8, 10, 12, 14, 17, 20, 24, 28, 34, 40, 48, 57, 68, 80, 96, 115, 140)
_REFERENCE_INTERVAL_COUNT = 300
_OUTPUT_PRECISION = 1e-9  # the precision of AUTO's output
_SAMPLE_COUNT = 12


def run_benchmarks(names: list[str] | None = None) -> list[BenchmarkRow]:
    """Time the families of the models `names`, by default all, and the scaling with the mesh size."""
    with tempfile.TemporaryDirectory() as directory:
        rows = [row for name in names or FAMILIES for row in _benchmark_family(name, Path(directory, name))]
    return [*rows, _benchmark_mesh_scaling()]


def _benchmark_family(name: str, directory: Path) -> list[BenchmarkRow]:
    """Time the family from the first Hopf point of the model `name`, in total and per cycle."""
    parameter, low, high = FAMILIES[name]
    diagram = dynsys.bifurcation_diagram(dynsys.load(name), {parameter: (low, high)})
    hopf = next(point for point in diagram.special_points if point.type == "hopf")
    trace = partial(dynsys.trace_cycles, diagram, hopf)
    (family,) = trace().cycles
    auto = AutoCycleTracer(diagram.model, (low, high), hopf, directory)
    matcher = _AccuracyMatcher(auto, family, high - low)
    settings, errors = matcher.find_matching_settings()

    # The time of a two-cycle run, which includes process startup, is subtracted from AUTO's time.
    total_seconds, overhead_seconds, seconds = measure_best_times(
        lambda: auto.measure_cpu_seconds(settings),
        lambda: auto.measure_cpu_seconds(settings._replace(max_points=2)),
        partial(timeit.timeit, trace, timer=time.process_time, number=1),
        repeat_count=2,
    )
    auto_seconds, cycle_count = total_seconds - overhead_seconds, settings.max_points
    baseline = f"AUTO, {cycle_count} cycles, {settings.interval_count} intervals, error {errors[1]:.0e}"
    return [
        BenchmarkRow(f"{name}: {len(family)} cycles, error {errors[0]:.0e}", seconds, baseline, auto_seconds, 1 / 2),
        BenchmarkRow(f"{name}: one cycle", seconds / len(family), "AUTO", auto_seconds / (cycle_count - 2), 1 / 2),
    ]


class _AccuracyMatcher:
    """Find settings with which AUTO computes a family as accurately as dynsys.

    Errors are distances in the coordinates (parameter / `range_width`, log period).
    """

    def __init__(self, auto: AutoCycleTracer, family: CycleFamily, range_width: float) -> None:
        """Select the cycles of `family` at which the log periods are compared."""
        self.auto, self.range_width = auto, range_width
        (values,) = family.parameters.values()
        self.curve = np.column_stack([values / range_width, np.log(family.period)])
        self.ends_at_hopf = family.ends_at[1] == "hopf"
        self.folds = self.curve[[k for k, point_type in family.special.items() if point_type == "cycle_fold"]]
        # Sample only cycles that the parameter value determines well enough to request the same cycles from AUTO.
        differences = np.abs(self.curve[2:] - self.curve[:-2])
        is_monotonic = np.diff(values)[1:] * np.diff(values)[:-1] > 0
        candidate_indices = 1 + (is_monotonic & (differences[:, 0] > 1e-3 * differences[:, 1])).nonzero()[0]
        candidate_indices = np.setdiff1d(candidate_indices[2:-2], list(family.special))
        self.sample_indices = candidate_indices[np.linspace(0, len(candidate_indices) - 1, _SAMPLE_COUNT).astype(int)]
        chords = self.curve[self.sample_indices + 1] - self.curve[self.sample_indices - 1]
        self.normal_factors = np.abs(chords[:, 0]) / np.hypot(*chords.T)
        self.sample_values = values[self.sample_indices].tolist()

    def find_matching_settings(self) -> tuple[AutoSettings, tuple[float, float]]:
        """Return AUTO's coarsest equally accurate settings with about as many steps, and the errors (dynsys, AUTO)."""
        initial_settings = self._find_initial_settings()
        reference = self._compute_log_periods(initial_settings._replace(interval_count=_REFERENCE_INTERVAL_COUNT))
        dynsys_error = self._compute_error(self.curve[self.sample_indices, 1], reference)
        check_result(dynsys_error < 1e-6, "the periods that AUTO finds on a fine mesh")
        for interval_count in _INTERVAL_COUNTS:
            auto_error = self._compute_error(
                self._compute_log_periods(initial_settings._replace(interval_count=interval_count)), reference
            )
            if auto_error <= max(dynsys_error, _OUTPUT_PRECISION):
                for step in (initial_settings.max_step * 0.85**k for k in range(8)):
                    if settings := self._find_covering_settings(interval_count, step):
                        return settings, (dynsys_error, auto_error)
        raise SystemExit("AUTO did not reach the same accuracy on any mesh.")

    def _find_initial_settings(self) -> AutoSettings:
        """Return the settings with the longest step at which AUTO covers the family in no fewer cycles than dynsys."""
        for step in (0.1 * self.range_width + 2.0) * 0.85 ** np.arange(80):
            settings = self._find_covering_settings(60, float(step))
            if settings and settings.max_points >= len(self.curve):
                return settings
        raise SystemExit("AUTO did not continue the family to its end at any step size.")

    def _to_coordinates(self, points: Floats) -> Floats:
        """Convert AUTO's `points` to rows of scaled parameter and log period."""
        return np.column_stack([points[:, 1] / self.range_width, np.log(points[:, 2])])

    def _find_covering_settings(self, interval_count: int, step: float) -> AutoSettings | None:
        """Return settings with just enough points to reach the family's end, or None if AUTO misses it or a fold."""
        points = self.auto.compute_points(AutoSettings(interval_count, step, 4 * len(self.curve)))
        coordinates = self._to_coordinates(points)
        final_direction = self.curve[-1] - self.curve[-4]
        offsets = coordinates - self.curve[-1]
        is_near = np.abs(offsets).max(axis=1) < (0.02 if self.ends_at_hopf else 0.5)
        progress = offsets @ final_direction  # reverses at a Hopf point
        has_reached_end = is_near[:-1] & (np.diff(progress) < 0) if self.ends_at_hopf else is_near & (progress >= 0)
        has_reached_end[:8] = False
        if not has_reached_end.any():
            return None
        cycle_count = int(has_reached_end.argmax()) + 1
        auto_folds = coordinates[:cycle_count][points[:cycle_count, 0] == FOLD_CODE, 0]
        required_folds = self.folds[:3, 0]  # AUTO's steps do not resolve later folds, near a homoclinic orbit
        if any(np.abs(auto_folds - fold).min(initial=1.0) > 1e-5 for fold in required_folds):
            return None
        return AutoSettings(interval_count, step, cycle_count)

    def _compute_log_periods(self, settings: AutoSettings) -> Floats:
        """Return AUTO's log period at each sample, or NaN if it is missed, which short steps make rare."""
        short_step_settings = AutoSettings(settings.interval_count, settings.max_step / 4, 5 * settings.max_points)
        points = self.auto.compute_points(short_step_settings, sorted(set(self.sample_values)))
        coordinates = self._to_coordinates(points[points[:, 0] == USER_POINT_CODE])
        log_periods = np.full(_SAMPLE_COUNT, np.nan)
        for k, sample in enumerate(self.curve[self.sample_indices]):
            matches = coordinates[(np.abs(coordinates - sample) < [1e-8, 1e-3]).all(axis=1)]
            log_periods[k] = matches[0, 1] if len(matches) else np.nan
        return log_periods

    def _compute_error(self, log_periods: Floats, reference: Floats) -> float:
        """Return the largest error normal to the curve, or infinity if over a quarter of the samples are missing."""
        errors = np.abs(log_periods - reference) * self.normal_factors
        return float(np.nanmax(errors)) if np.isnan(errors).sum() <= _SAMPLE_COUNT // 4 else np.inf


def _benchmark_mesh_scaling() -> BenchmarkRow:
    """Time one Lorenz cycle with its multipliers, per mesh interval, on a fine mesh and on a much finer one."""
    diagram = dynsys.bifurcation_diagram(dynsys.load("lorenz"), {"rho": (20.0, 30.0)})
    hopf = next(point for point in diagram.special_points if point.type == "hopf")
    cycle = dynsys.trace_cycles(diagram, hopf).cycles[0][-1]
    problem = diagram.model.problem({"rho": (20.0, 30.0)})
    guess = initial_guesses.interpolate_orbit(problem, cycle.time, np.column_stack([*cycle.state.values()]), 20.0)
    timers, interval_counts = [], []
    for tolerance in (1e-10, 1e-14):
        cycle_problem = CycleProblem.from_problem(problem)._replace(mesh_tolerance=tolerance)
        corrected = initial_guesses.correct_orbit(cycle_problem, guess)
        assert corrected is not None
        interval_counts.append(len(corrected.get_orbit(0).widths))
        timers.append(build_timer(partial(initial_guesses.correct_orbit, cycle_problem, corrected.get_orbit(0))))
    coarse_seconds, fine_seconds = measure_best_times(*timers)
    task, baseline = (f"one cycle, per interval of a mesh of {count}" for count in interval_counts[::-1])
    return BenchmarkRow(task, fine_seconds / interval_counts[1], baseline, coarse_seconds / interval_counts[0], 1.25)


if __name__ == "__main__":
    from dynsys.results.base import build_table
    from dynsys_cli.tables import print_tables

    print_tables([build_table("Cycles", [row.to_record() for row in run_benchmarks(sys.argv[1:])])])
