"""Compile and run AUTO-07p executables."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers.fortran import generate_auto_source
from dynsys.model import Model

INSTALLATION_HINT = (
    "They need AUTO-07p and gfortran. On Debian or Ubuntu, run\n"
    "  sudo apt-get install --no-install-recommends auto-07p gfortran\n"
    "or set AUTO_DIR to a built copy of AUTO-07p."
)
CONSTANTS = {
    "IPS": 1,
    "IRS": 0,
    "ICP": [1],
    "ILP": 1,
    "ISP": 2,
    "JAC": 1,
    "IID": 0,
    "MXBF": 0,
    "EPSL": 1e-10,
    "EPSU": 1e-10,
    "EPSS": 1e-8,
    "NPR": 100_000,
}


def _find_object_files() -> list[Path]:
    """Return the paths of AUTO's object files under AUTO_DIR, or under Debian's directory."""
    return sorted(Path(os.environ.get("AUTO_DIR", "/usr/lib/auto-07p"), "lib").glob("*.o"))


def is_installed() -> bool:
    """Return whether AUTO-07p and gfortran are available."""
    return bool(_find_object_files() and shutil.which("gfortran"))


class AutoResult(NamedTuple):
    """Store the time and the output of one AUTO run."""

    seconds: float  # measured inside the process
    point_count: int
    labeled_points: list[tuple[str, int, float]]  # type, label and parameter value

    @property
    def fold_values(self) -> list[float]:
        """Return the parameter values at the folds."""
        return [value for point_type, _, value in self.labeled_points if point_type == "LP"]

    @property
    def final_value(self) -> float:
        """Return the parameter value at the last labeled point."""
        return self.labeled_points[-1][2]


class AutoBranchTracer:
    """Continue the equilibria of one model in one parameter with AUTO."""

    def __init__(self, model: Model, parameter: str, parameter_range: tuple[float, float], directory: Path) -> None:
        """Compile `model` in the new directory `directory`."""
        self.model, self.parameter_range, self.directory = model, parameter_range, directory
        self.parameter = parameter
        build_executable(generate_auto_source(model, parameter), directory)

    def trace_branch(
        self,
        state: Mapping[str, float],
        backward: bool = False,
        max_step: float = 0.02,
        max_points: int = 99_999,
    ) -> AutoResult:
        """Continue from `state` at one end of the parameter range until the branch reaches either end."""
        low, high = self.parameter_range
        constants = CONSTANTS | {
            "NDIM": len(state),
            "DS": max_step / (-2 if backward else 2),
            "DSMAX": max_step,
            "NMX": max_points,
            "U": {i: state[name] for i, name in enumerate(self.model.states, 1)},
            "PAR": {1: high if backward else low},
            "UZSTOP": {1: [low, high]},
        }
        return run_executable(constants, self.directory)


def build_executable(source: str, directory: Path) -> None:
    """Create `directory`, compile the Fortran `source` there, and discard AUTO's output to fort.7 and fort.9."""
    directory.mkdir()
    (directory / "model.f90").write_text(source)
    command = ["gfortran", "-O2", "-fopenmp", "model.f90", *map(str, _find_object_files())]
    subprocess.run([*command, "-o", "auto"], cwd=directory, check=True)
    for output_name in ("fort.7", "fort.9"):
        (directory / output_name).symlink_to(os.devnull)


def run_executable(constants: Mapping[str, object], directory: Path) -> AutoResult:
    """Run the executable in `directory` with `constants` and parse its output."""
    (directory / "fort.2").write_text("".join(f"{k}={v}\n" for k, v in constants.items()))
    process = subprocess.run(["./auto"], cwd=directory, check=True, capture_output=True, text=True)
    # The columns of a labeled point are branch, point, type, label, parameter, ...
    rows = [line.split() for line in process.stdout.splitlines()]
    labeled_rows = [row for row in rows if len(row) > 4 and row[0].isdigit()]
    labeled_points = [(row[2], int(row[3]), float(row[4])) for row in labeled_rows]
    return AutoResult(float(process.stderr.split()[-1]), int(labeled_rows[-1][1]), labeled_points)
