"""Behavior that requires a subprocess: imports, the compilation cache and signal handling."""

import json
import os
import signal
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "dynsys_cli"]
DIAGRAM_ARGUMENTS = ["diagram", "social-feedback", "--vary", "gamma=0.25:6", "--json"]


def run_cli(arguments, **environment_overrides):
    return subprocess.run(
        [*COMMAND, *arguments],
        env=os.environ | environment_overrides,
        capture_output=True,
        text=True,
        check=True,
    )


def list_imported_modules(arguments):
    """Return the imported module names; PYTHONVERBOSE also reports those that `importlib` loads."""
    lines = run_cli(arguments, PYTHONVERBOSE="1").stderr.splitlines()
    return {line.split("'")[1] for line in lines if line.startswith("import '")}


def test_help_imports_no_scientific_libraries():
    modules = list_imported_modules(["--help"])
    assert "typer" in modules
    assert modules.isdisjoint({"numpy", "sympy", "numba", "matplotlib", "pandas"})


def test_json_output_imports_no_table_or_plot_libraries():
    modules = list_imported_modules(DIAGRAM_ARGUMENTS)
    assert "numba" in modules
    assert modules.isdisjoint({"pandas", "matplotlib", "rich.console", "scipy.integrate"})


@pytest.mark.slow
def test_second_process_uses_compilation_cache_for_any_model(tmp_path):
    assert json.loads(run_cli(DIAGRAM_ARGUMENTS).stdout)["complete"]
    model_path = tmp_path / "cubic.toml"
    model_path.write_text('equations.x = "a + x - x^3"\nparameters.a = 0\nbounds.x = [-2, 2]\n')
    for arguments in (DIAGRAM_ARGUMENTS, ["diagram", str(model_path), "--vary", "a=-1:1"]):
        result = run_cli(arguments, NUMBA_DEBUG_CACHE="1")
        assert "data loaded" in result.stdout
        assert "data saved" not in result.stdout
        assert "Compiling" not in result.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_first_run_reports_compilation_and_sigint_exits_cleanly(tmp_path):
    with subprocess.Popen(
        [*COMMAND, *DIAGRAM_ARGUMENTS],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert any("Compiling" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
        assert process.stdout.read() == ""
    assert process.returncode == 130
