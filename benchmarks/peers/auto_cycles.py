"""Continue a family of cycles with AUTO-07p."""

import os
import resource
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.peers.auto import CONSTANTS, build_executable
from benchmarks.peers.fortran import generate_auto_source
from continuation.jit.arrays import Floats
from continuation.roots.newton import refine_roots
from dynsys.model import Model
from dynsys.results.branch import SpecialPoint

# AUTO's usual tolerances, which are looser than those for equilibria, with Floquet multipliers at every cycle.
_CYCLE_CONSTANTS = CONSTANTS | {"IPS": 2, "ICP": [1, 11], "NCOL": 4, "IAD": 3, "IADS": 1, "DSMIN": 1e-9}
_CYCLE_CONSTANTS |= {"EPSL": 1e-7, "EPSU": 1e-7, "EPSS": 1e-5, "THL": {11: 0.0}, "ITNW": 7, "NWTN": 3}
_TIGHT_TOLERANCES = {"EPSL": 1e-10, "EPSU": 1e-10, "EPSS": 1e-9}  # to measure only the discretization error
FOLD_CODE, USER_POINT_CODE = 5, -4  # AUTO's point type codes


class AutoSettings(NamedTuple):
    """Store the mesh size and the step limits of an AUTO run."""

    interval_count: int
    max_step: float
    max_points: int


class AutoCycleTracer:
    """Continue the family of cycles that starts at one Hopf point with AUTO."""

    def __init__(self, model: Model, parameter_range: tuple[float, float], hopf: SpecialPoint, directory: Path) -> None:
        """Compile `model` in `directory` and save AUTO's restart data at `hopf`."""
        ((parameter, value),) = hopf.parameters.items()
        self.model, self.directory = model, directory
        build_executable(generate_auto_source(model, parameter), directory)
        step = 1e-4 * (parameter_range[1] - parameter_range[0])
        initial_value, state = value - 4.5 * step, list(hopf.state.values())
        problem = model.problem({parameter: parameter_range})
        (initial_point,) = refine_roots(
            problem.program, [[*state, initial_value]], problem.scale, fixed_index=len(state)
        )
        hopf_constants: dict[str, object] = {
            "U": dict(enumerate(initial_point[:-1].tolist(), 1)),
            "PAR": {1: initial_value},
        }
        hopf_constants |= {"DS": step, "DSMAX": step}
        lines = self._run_executable(CONSTANTS | hopf_constants | {"NMX": 30000, "STOP": ["HB1"]}).stdout.splitlines()
        self._hopf_label = next(int(line.split()[3]) for line in lines if " HB " in line)
        (directory / "fort.8").rename(directory / "fort.3")

    def _run_executable(self, constants: Mapping[str, object]) -> subprocess.CompletedProcess[str]:
        """Run AUTO with `constants` and return the completed process."""
        entries = {"NDIM": len(self.model.states), **constants}
        (self.directory / "fort.2").write_text("".join(f"{k}={v}\n" for k, v in entries.items()))
        return subprocess.run(["./auto"], cwd=self.directory, check=True, capture_output=True, text=True)

    def _build_constants(self, settings: AutoSettings) -> dict[str, object]:
        """Return AUTO's constants for a restart at the Hopf point with `settings`."""
        return _CYCLE_CONSTANTS | {
            "IRS": self._hopf_label,
            "NTST": settings.interval_count,
            "DS": settings.max_step / 10,
            "DSMAX": settings.max_step,
            "NMX": settings.max_points,
        }

    def measure_cpu_seconds(self, settings: AutoSettings) -> float:
        """Return the processor time of a run that writes no orbits or diagnostics."""
        self._redirect_output("fort.8", None)
        usage_before = resource.getrusage(resource.RUSAGE_CHILDREN)
        self._run_executable(self._build_constants(settings))
        usage_after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage_after.ru_utime + usage_after.ru_stime - usage_before.ru_utime - usage_before.ru_stime

    def compute_points(self, settings: AutoSettings, parameter_values: Sequence[float] = ()) -> Floats:
        """Return rows of type code, parameter and period, including the cycles at `parameter_values`."""
        self._redirect_output("fort.7", "points")
        self._run_executable(
            self._build_constants(settings)
            | ({"UZR": {1: list(parameter_values)}} | _TIGHT_TOLERANCES if parameter_values else {})
        )
        self._redirect_output("fort.7", None)
        rows = [line.split() for line in (self.directory / "points").read_text().splitlines()]
        data_rows = [row for row in rows if row and row[0] != "0"]
        return np.array([[float(row[2]), float(row[4]), float(row[-1])] for row in data_rows])

    def _redirect_output(self, unit_file: str, target_name: str | None) -> None:
        """Link AUTO's output file `unit_file` to `target_name`, or to the null device if that is None."""
        (self.directory / unit_file).unlink(missing_ok=True)
        (self.directory / unit_file).symlink_to(target_name or os.devnull)
