"""Hypothesis settings, process settings and fixtures shared by all tests."""

import gc
import os

import pytest
from hypothesis import HealthCheck, settings

# Examples are deterministic. There is no deadline, because the first example may compile the kernels.
settings.register_profile("repeatable", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("repeatable")

# With a worker on each core, additional threads only contend for the cores. NumPy reads this variable on import.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")

# The libraries hold millions of objects, which the garbage collector would otherwise traverse repeatedly.
gc.set_threshold(100_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="module")
def low_resolution_figures():
    """Save bitmaps at 100 dpi, a ninth of the pixels, for tests that do not inspect them."""
    from matplotlib.figure import Figure

    original_savefig = Figure.savefig
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Figure, "savefig", lambda *args, **options: original_savefig(*args, **options | {"dpi": 100}))
        yield
