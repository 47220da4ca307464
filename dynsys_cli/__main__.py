"""The process entry point: startup, Ctrl-C handling and exit."""

import gc
import os
import signal
import sys
from pathlib import Path
from types import FrameType
from typing import NoReturn

EXIT_INTERRUPTED = 128 + signal.SIGINT


def main() -> None:
    """Run the command line, and exit with `EXIT_INTERRUPTED` on Ctrl-C."""
    # Importing SymPy and Numba creates many objects and little garbage. Collecting as often as
    # usual, and once more at exit, would take longer than most analyses.
    gc.set_threshold(1_000_000)
    signal.signal(signal.SIGINT, _handle_interrupt)
    try:
        from dynsys_cli.commands import app

        app(prog_name="dynsys")
    except Exception as error:
        _exit_if_interrupted(error)
        raise
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    finally:
        gc.freeze()


def _handle_interrupt(signal_number: int, frame: FrameType | None) -> NoReturn:
    """Raise `KeyboardInterrupt`, and exit if it is raised where it cannot propagate."""
    # The compiler calls back into Python from C, where an exception is printed and then dropped.
    sys.unraisablehook = lambda unraisable: _exit_if_interrupted(unraisable.exc_value)
    raise KeyboardInterrupt


def _exit_if_interrupted(error: BaseException | None) -> None:
    """Exit immediately if `error` is or wraps a `KeyboardInterrupt`, as errors from extension modules may."""
    while error is not None:
        if isinstance(error, KeyboardInterrupt):
            os._exit(EXIT_INTERRUPTED)
        error = error.__cause__ or error.__context__


if __name__ == "__main__":
    # `python -m` searches the working directory first, where a user's `figures` would shadow this project's.
    if not sys.flags.safe_path and Path(sys.path[0]) != Path(__file__).parents[1]:
        del sys.path[0]
    main()
