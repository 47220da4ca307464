"""Run a dynsys command and print as JSON its seconds in imports, in Matplotlib and in other code.

The stack is sampled, because a tracing profiler would slow down Python code but not compiled code.
"""

import contextlib
import io
import json
import signal
import time
from collections import defaultdict
from types import FrameType

from dynsys_cli.__main__ import main

_SAMPLING_INTERVAL = 0.002
_PROJECT_PACKAGES = ("continuation", "dynsys", "dynsys_cli", "figures")


def classify_stack(frame: FrameType | None) -> str:
    """Return the category of `frame`; a library counts toward its nearest caller in Matplotlib or this project."""
    nearest_package = None
    while frame is not None:
        if frame.f_code.co_filename.startswith("<frozen importlib._bootstrap"):
            return "imports"
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if nearest_package is None and package in ("matplotlib", *_PROJECT_PACKAGES):
            nearest_package = package
        frame = frame.f_back
    return "matplotlib" if nearest_package == "matplotlib" else "other"


def profile_command() -> dict[str, float]:
    """Run the command given by `sys.argv` and return its seconds by category."""
    seconds: dict[str, float] = defaultdict(float)
    last_time = time.perf_counter()

    def record_sample(signal_number: int, frame: FrameType | None) -> None:
        """Add the time since the previous sample to the category of `frame`."""
        # Signal handlers are deferred until compiled code returns, so samples are weighted by the elapsed time.
        nonlocal last_time
        previous_time, last_time = last_time, time.perf_counter()
        seconds[classify_stack(frame)] += last_time - previous_time
        signal.setitimer(signal.ITIMER_REAL, _SAMPLING_INTERVAL)

    signal.signal(signal.SIGALRM, record_sample)
    signal.setitimer(signal.ITIMER_REAL, _SAMPLING_INTERVAL)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            main()
    except SystemExit as exit_request:
        if exit_request.code:
            raise
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
    return seconds


if __name__ == "__main__":
    print(json.dumps(profile_command()))
