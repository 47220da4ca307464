"""Measure interleaved timings and format them as table rows."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")
Timer = Callable[[], float]  # runs the task once and returns the measured seconds


def build_timer(function: Callable[[], object]) -> Timer:
    """Return a timer that measures the wall-clock time of `function`."""

    def measure_seconds() -> float:
        """Call `function` once and return the elapsed seconds."""
        start_time = time.perf_counter()
        function()
        return time.perf_counter() - start_time

    return measure_seconds


def measure_best_times(*timers: Timer, pass_count: int = 10, repeat_count: int = 5) -> list[float]:
    """Return the minimum time of each timer, interleaving the timers to expose them to the same load."""
    passes = [[min(timer() for _ in range(repeat_count)) for timer in timers] for _ in range(pass_count)]
    return [min(times) for times in zip(*passes, strict=True)]


def check_result(condition: bool, expectation: str) -> None:
    """Exit unless `condition` holds, because the timing of an incorrect result is meaningless."""
    if not condition:
        raise SystemExit(f"Incorrect result in a benchmark. Expected: {expectation}.")


def match_point_count(
    trace: Callable[[float], Result], count_points: Callable[[Result], int], min_point_count: int
) -> tuple[Callable[[], Result], int]:
    """Bind `trace` to about the longest step that gives `min_point_count` points; also return the actual count."""
    max_step = 1.0
    while (point_count := count_points(trace(max_step))) < min_point_count:
        max_step *= min(0.98, 1.05 * point_count / min_point_count)
    return partial(trace, max_step), point_count


class BenchmarkRow(NamedTuple):
    """Store the times of dynsys and of a baseline for one task."""

    task: str
    seconds: float
    baseline: str
    baseline_seconds: float
    target: float | None = None  # the maximum acceptable value of seconds / baseline_seconds

    @property
    def is_target_met(self) -> bool:
        """Return whether the time ratio is at most `target`, or True if there is no target."""
        return self.target is None or self.seconds <= self.target * self.baseline_seconds

    def to_record(self) -> dict[str, str]:
        """Return the formatted table cells by column name."""
        cells = {
            "task": self.task,
            "ms": _format_milliseconds(self.seconds),
            "baseline": self.baseline,
            "baseline ms": _format_milliseconds(self.baseline_seconds),
            "ratio": _format_ratio(self.seconds / self.baseline_seconds),
        }
        if self.target:
            cells |= {"target": _format_ratio(self.target), "status": "met" if self.is_target_met else "MISSED"}
        return cells


def _format_milliseconds(seconds: float) -> str:
    """Format `seconds` in milliseconds, with three decimals below 100 ms."""
    return f"{seconds * 1e3:.{3 if seconds < 0.1 else 0}f}"


def _format_ratio(ratio: float) -> str:
    """Format a time ratio as a speedup or a slowdown."""
    return f"{1 / ratio:.3g}x as fast" if ratio < 1 else f"{ratio:.3g}x as long"
