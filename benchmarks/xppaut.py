"""Compare the trajectories of dynsys and XPPAUT on every example of Debian's xppaut package.

    python -m benchmarks.xppaut [FILE.ode ...]

Each file that loads is integrated from its initial condition and from a perturbed one, because many
examples start at an equilibrium. The exit status is 1 if any trajectory differs.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

import dynsys
from continuation.jit.arrays import Floats

EXAMPLES_DIRECTORY = Path("/usr/share/doc/xppaut")
DURATIONS = (2.0, 0.5, 0.1)  # the shorter durations are for solutions that blow up
OUTPUT_COUNT = 20
TOLERANCE = 1e-4  # relative to the largest magnitude that each quantity reaches
MIN_SCALE = 1e-6  # a quantity that stays below this is compared on this scale

# XPPAUT 6.11's fconv crashes or passes zeros to its function. The same model is shipped with conv.
SUBSTITUTE_FILES = {"amari2.ode": "amari.ode"}

_IGNORED_LINE = re.compile(r"\s*(set\s|only\s|@)", re.IGNORECASE)
_DONE_LINE = re.compile(r"\s*d(one)?\s*", re.IGNORECASE)


ReferenceMethod = Callable[[Callable[[str], Floats | None], float], Floats | None]


def _integrate_dormand_prince(run: Callable[[str], Floats | None], duration: float) -> Floats | None:
    """Integrate over `duration` with XPPAUT's Dormand-Prince 8(3) method at tight tolerances."""
    return run(f"meth=83dp,tol=1e-11,atol=1e-13,total={duration},dt={duration / OUTPUT_COUNT}")


def _integrate_euler(run: Callable[[str], Floats | None], duration: float) -> Floats | None:
    """Integrate with Euler's method at two step sizes and extrapolate its first-order error to step 0.

    This handles an initial condition on a discontinuity, which the stages of other methods straddle.
    """
    coarse, fine = (
        run(f"meth=euler,total={duration},dt={duration / OUTPUT_COUNT / step_count},nout={step_count}")
        for step_count in (2500, 5000)
    )
    return None if coarse is None or fine is None else 2 * fine - coarse


def run_xppaut(path: Path, initial_state: Mapping[str, float], options: str) -> Floats | None:
    """Return XPPAUT's rows of time, states and auxiliary quantities under `options`, or None if it fails."""
    lines = []
    for line in path.read_text("latin-1").replace("\\\n", "").splitlines():
        if _DONE_LINE.fullmatch(line):
            break
        lines += [] if _IGNORED_LINE.match(line) else [line]
    lines += [f"init {name}={value!r}" for name, value in initial_state.items()]
    lines += [f"@ {options},bound=1e30", "done"]
    with tempfile.TemporaryDirectory() as directory:
        for table in path.parent.glob("*.tab"):
            shutil.copy(table, directory)
        Path(directory, "model.ode").write_text("\n".join(lines) + "\n", "latin-1")
        command = ["xppaut", "model.ode", "-silent"]
        try:
            subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
            rows = np.loadtxt(Path(directory, "output.dat"), ndmin=2)
        except (subprocess.TimeoutExpired, OSError):
            return None
    return rows if len(rows) > OUTPUT_COUNT else None


def measure_difference(
    model: dynsys.Model, path: Path, initial_state: Mapping[str, float], method: ReferenceMethod
) -> float | None:
    """Return the largest relative difference between the trajectories, or None if XPPAUT gives no trajectory."""
    for duration in DURATIONS:
        expected = method(
            lambda options: run_xppaut(path, initial_state, f"{options},t0={model.initial_time!r}"),
            duration,
        )
        if expected is not None:
            break
    else:
        return None
    result = dynsys.simulate(model, initial_state, duration)
    if result.reason:
        return np.inf
    # XPPAUT's first row is written before its sums over arrays are computed.
    times = model.initial_time + np.linspace(0, duration, OUTPUT_COUNT + 1)[1:]
    columns = [*result.state.values(), *result.auxiliary.values()]
    actual = np.transpose([np.interp(times, result.time, column) for column in columns])
    expected = expected[1 : OUTPUT_COUNT + 1, 1:]
    scale = np.maximum(np.abs(expected).max(axis=0), MIN_SCALE)
    return float(np.nan_to_num(np.abs(actual - expected) / scale, nan=np.inf).max())


def compare_file(path: Path) -> tuple[str, str]:
    """Simulate the file `path` with both programs and return the outcome and its detail."""
    try:
        model = dynsys.load(path)
    except dynsys.InputError as error:
        return "rejected", str(error).removeprefix(f"{path}: ")
    shifts = np.random.default_rng(0).uniform(0.01, 0.05, len(model.states)).tolist()
    perturbed_state = {name: x + shift for (name, x), shift in zip(model.initial.items(), shifts, strict=True)}
    max_difference, note = 0.0, ""
    reference_path = path.with_name(SUBSTITUTE_FILES.get(path.name, path.name))
    for initial_state in ({}, perturbed_state):
        difference = measure_difference(model, reference_path, initial_state, _integrate_dormand_prince)
        if difference is None:
            return "loaded, but XPPAUT gives no trajectory", ""
        if (
            difference > TOLERANCE
            and (euler_difference := measure_difference(model, reference_path, initial_state, _integrate_euler))
            is not None
        ):
            difference, note = euler_difference, " with XPPAUT's Euler method only"
        max_difference = max(max_difference, difference)
    note += f", and its run of {reference_path.name}" if reference_path != path else ""
    return f"agrees{note}" if max_difference <= TOLERANCE else "DIFFERS", f"{max_difference:.1e}"


def main(files: list[str]) -> int:
    """Compare `files`, by default all of XPPAUT's examples, and return the exit status."""
    paths = [Path(file) for file in files] or sorted(EXAMPLES_DIRECTORY.rglob("*.ode"))
    if not (shutil.which("xppaut") and paths):
        raise SystemExit("This needs XPPAUT and its examples: apt-get install xppaut")
    counts: Counter[str] = Counter()
    for path in paths:
        outcome, detail = compare_file(path)
        counts[outcome] += 1
        print(f"{path.parent.name}/{path.name}: {outcome}: {detail}", flush=True)
    print(f"\n{len(paths)} files, {len(paths) - counts['rejected']} loaded")
    for outcome, count in counts.most_common():
        print(f"{count:5} {outcome}")
    return 1 if counts["DIFFERS"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
