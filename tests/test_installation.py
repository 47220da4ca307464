"""Declared dependencies, packaged files, and operation with a shadowing module or an unwritable cache."""

import ast
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ("continuation", "dynsys", "dynsys_cli", "figures")
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGE_FILES = [
    path
    for package in PACKAGES
    for path in (ROOT / package).rglob("[!.]*")
    if path.is_file() and "__pycache__" not in path.parts
]
SOURCE_FILES = [path for path in PACKAGE_FILES if path.suffix == ".py"]


def run_python(arguments, directory, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    process = subprocess.run(
        [sys.executable, *arguments], cwd=directory, env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process


def parse_distribution_names(requirements):
    return {re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-") for requirement in requirements}


def test_declared_dependencies_match_imports():
    modules = set()
    for node in (node for path in SOURCE_FILES for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            modules |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            modules.add(node.module.partition(".")[0])
    providers = packages_distributions()
    imported = [
        parse_distribution_names(providers.get(module, [module]))
        for module in modules - sys.stdlib_module_names - set(PACKAGES)
    ]
    project = PYPROJECT["project"]
    required = parse_distribution_names(project["dependencies"])
    extras = project["optional-dependencies"]
    optional = parse_distribution_names(
        requirement for extra in extras.keys() - {"bench", "dev", "docs"} for requirement in extras[extra]
    )
    assert [candidates for candidates in imported if candidates.isdisjoint(required | optional)] == []
    assert required <= set().union(*imported)


def test_every_package_file_is_distributed():
    assert all(path.with_name("__init__.py").exists() for path in SOURCE_FILES)
    data_files = set()
    for package, patterns in PYPROJECT["tool"]["setuptools"]["package-data"].items():
        package_directories = {path.parent for path in SOURCE_FILES}
        for directory in package_directories if package == "*" else [ROOT.joinpath(*package.split("."))]:
            data_files.update(*map(directory.glob, patterns))
    assert set(PACKAGE_FILES) - set(SOURCE_FILES) - data_files == set()


@pytest.mark.parametrize("user_file", ["figures/__init__.py", "figures.py", "figures/one.png"])
@pytest.mark.slow
def test_command_ignores_figures_module_in_working_directory(tmp_path, user_file):
    (tmp_path / user_file).parent.mkdir(exist_ok=True)
    (tmp_path / user_file).write_text("raise SystemExit('imported from the working directory')")
    run_python(["-m", "dynsys_cli", "simulate", "cusp", "--plot", "trajectory.svg"], tmp_path)
    assert (tmp_path / "trajectory.svg").exists()


def test_kernels_run_without_writable_cache_directory(tmp_path):
    blocking_file = tmp_path / "__pycache__"
    blocking_file.write_text("a regular file, so that even root cannot create a directory here")
    (tmp_path / "doubling.py").write_text(
        "from continuation.jit.decorators import jit_kernel\n"
        "@jit_kernel\ndef double(x): return 2 * x\nprint(double(21))"
    )
    cache_variables = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocking_file))
    process = run_python(["doubling.py"], tmp_path, **cache_variables)
    assert process.stdout == "42\n"
    assert "NUMBA_CACHE_DIR" in process.stderr and "only once" not in process.stderr
