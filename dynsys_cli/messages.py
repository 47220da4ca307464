"""Output to standard error: progress messages and input errors."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from dynsys.support.errors import InputError

EXIT_BAD_INPUT = 2
_MIN_INTERVAL_SECONDS = 1.5
LOGGER_NAMES = ("continuation", "dynsys", "figures")
# Python names whose flag has another name, or belongs to other commands.
_COMMON_FLAGS = {"ranges": "--vary", "save": "--save"}


class _RateLimitFilter(logging.Filter):
    """A log filter that drops progress messages within `_MIN_INTERVAL_SECONDS` of its creation or last message."""

    def __init__(self) -> None:
        super().__init__()
        self._last_time = time.monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        """Return whether to emit `record`. Warnings and errors always pass."""
        if record.levelno <= logging.INFO and time.monotonic() - self._last_time < _MIN_INTERVAL_SECONDS:
            return False
        self._last_time = time.monotonic()
        return True


def _get_flags(context: typer.Context) -> dict[str, str]:
    """Map Python argument names to the flags of the running command."""
    flags = dict(_COMMON_FLAGS)
    for parameter in context.command.params:
        if (flag := parameter.opts[0]).startswith("--"):
            flags[str(parameter.name)] = flags[flag[2:].replace("-", "_")] = flag
    return flags


@contextmanager
def report_to_stderr(context: typer.Context) -> Iterator[None]:
    """Log the library's progress to stderr, and convert an `InputError` to a message and `EXIT_BAD_INPUT`."""
    handler = logging.StreamHandler(sys.stderr)
    handler.addFilter(_RateLimitFilter())
    levels = {logger: logger.level for logger in map(logging.getLogger, LOGGER_NAMES)}
    for logger in levels:
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
    try:
        yield
    except InputError as error:
        print(f"Error: {error.format_message(_get_flags(context))}", file=sys.stderr)
        raise typer.Exit(EXIT_BAD_INPUT) from None
    finally:
        for logger, level in levels.items():
            logger.removeHandler(handler)
            logger.setLevel(level)
