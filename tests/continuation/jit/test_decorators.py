"""The on-disk cache of compiled kernels."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import continuation

HELPER = """
from continuation.jit.decorators import jit_helper

@jit_helper
def get_factor():
    return {factor}
"""
KERNEL = """
from continuation.jit.decorators import jit_kernel
from continuation.linalg.example_helper import get_factor

@jit_kernel
def scale_value(value):
    return get_factor() * value
"""


@pytest.mark.slow
def test_editing_a_helper_in_another_subpackage_recompiles_the_kernel(tmp_path):
    package = tmp_path / "continuation"
    shutil.copytree(Path(continuation.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "codim2" / "example_kernel.py").write_text(KERNEL)

    def run_kernel(factor):
        (package / "linalg" / "example_helper.py").write_text(HELPER.format(factor=factor))
        code = "from continuation.codim2.example_kernel import scale_value; print(scale_value(7))"
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        process = subprocess.run(
            [sys.executable, "-B", "-c", code],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            check=True,
        )
        return int(process.stdout), "Compiling" in process.stderr

    assert [run_kernel(factor) for factor in (2, 2, 3)] == [(14, True), (14, False), (21, True)]
