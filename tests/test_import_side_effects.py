"""Importing the packages changes no process-wide state."""

import subprocess
import sys

import pytest

SCRIPT = """
import copyreg, csv, gc, importlib, logging, os, pkgutil, signal, sys, warnings

# The dependencies come first, so that their own side effects do not count.
import contourpy, matplotlib.figure, matplotlib.widgets, networkx, numba, numpy, pandas, shapely, sympy, typer
import scipy.integrate, scipy.optimize, scipy.sparse.linalg, scipy.stats
from numba.core import event

def record_state():
    return {
        "copyreg": set(copyreg.dispatch_table),
        "csv": csv.field_size_limit(),
        "environment": dict(os.environ),
        "gc": (gc.isenabled(), gc.get_threshold()),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "matplotlib": repr(dict.items(matplotlib.rcParams)),
        "numba": {kind: len(listeners) for kind, listeners in event._registered.items() if listeners},
        "numpy": (numpy.geterr(), numpy.get_printoptions()),
        "recursion": sys.getrecursionlimit(),
        "signal": signal.getsignal(signal.SIGINT),
        "warnings": list(warnings.filters),
    }

before = record_state()
for package in map(importlib.import_module, ["continuation", "dynsys", "figures"]):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        try:
            importlib.import_module(module.name)
        except ModuleNotFoundError as error:
            assert error.name in ("onnx", "onnxruntime", "torch"), error  # of the text extra
print([key for key, value in record_state().items() if value != before[key]])
"""


@pytest.mark.slow
def test_importing_every_module_changes_no_global_state():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).strip() == "[]"
