"""Benchmark whole commands with a cold and with a warm kernel cache."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import BenchmarkRow, build_timer, check_result, measure_best_times

COMMAND = ["-m", "dynsys_cli", "diagram", "social-feedback", "--vary", "gamma=0.25:6", "--json"]
BASELINE = [str(Path(__file__).with_name("baseline.py"))]
HELP = ["-m", "dynsys_cli", "--help"]
HELP_BASELINE = ["-c", "import typer, rich.console"]
COLD_RUN_COUNT = 2
PAPER_RUN_COUNT = 3


def run_benchmarks() -> list[BenchmarkRow]:
    """Time `dynsys diagram` on its first and later runs, then `dynsys --help` and `dynsys paper`."""
    with tempfile.TemporaryDirectory() as directory:
        cache_directories = [Path(directory, str(index)) for index in range(COLD_RUN_COUNT)]
        check_result(float(_run_python(BASELINE, cache_directories[0] / "baseline")) == 42, "42 from the baseline")
        baseline_timer = build_timer(partial(_run_python, BASELINE, cache_directories[0] / "baseline"))

        cold_times, cold_baseline_times = [], []
        for cache_directory in cache_directories:
            cold_times.append(build_timer(partial(_run_python, COMMAND, cache_directory / "dynsys"))())
            cold_baseline_times += measure_best_times(baseline_timer, pass_count=3, repeat_count=1)

        run_command = partial(_run_python, COMMAND, cache_directories[0] / "dynsys")
        diagram = json.loads(run_command())
        types = [point["type"] for point in diagram["special_points"]]
        check_result(diagram["complete"] and types == ["fold"] * 3, "three folds, proven")
        warm_seconds, warm_baseline_seconds = measure_best_times(
            build_timer(run_command), baseline_timer, repeat_count=1
        )
        other_rows = [
            _benchmark_help(cache_directories[0] / "dynsys"),
            _benchmark_paper(cache_directories[0] / "dynsys", Path(directory, "paper")),
        ]
    baseline = "SymPy, Numba, one cached call"
    return [
        BenchmarkRow("dynsys diagram --json, warm", warm_seconds, baseline, warm_baseline_seconds, 1.5),
        BenchmarkRow("dynsys diagram --json, first run", min(cold_times), baseline, min(cold_baseline_times), 30),
        *other_rows,
    ]


def _benchmark_help(cache_directory: Path) -> BenchmarkRow:
    """Time `dynsys --help` against importing Typer and Rich's console."""
    check_result("diagram" in _run_python(HELP, cache_directory), "the commands in the help")
    timers = (build_timer(partial(_run_python, arguments, cache_directory)) for arguments in (HELP, HELP_BASELINE))
    seconds, baseline_seconds = measure_best_times(*timers, repeat_count=2)
    return BenchmarkRow("dynsys --help", seconds, "importing Typer and Rich's console", baseline_seconds, 2)


def _benchmark_paper(cache_directory: Path, output_directory: Path) -> BenchmarkRow:
    """Measure the fraction of the time of `dynsys paper` that is spent outside imports and Matplotlib."""
    arguments = ["-m", "benchmarks.attribution", "paper", "--out", str(output_directory)]
    _run_python(arguments, cache_directory)  # compiles the kernels that the diagram did not need
    check_result((output_directory / "index.html").exists(), "the paper's page")
    profiles = [json.loads(_run_python(arguments, cache_directory)) for _ in range(PAPER_RUN_COUNT)]
    seconds = min(profiles, key=lambda profile: sum(profile.values()))
    task = "dynsys paper, warm, outside imports and Matplotlib"
    return BenchmarkRow(task, seconds["other"], "the whole command", sum(seconds.values()), 1 / 4)


def _run_python(arguments: list[str], cache_directory: Path) -> str:
    """Run Python with `arguments` and Numba's cache in `cache_directory`, and return its standard output."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache_directory)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    process = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    check_result(process.returncode == 0, f"exit status 0, but stderr was: {process.stderr}")
    return process.stdout
