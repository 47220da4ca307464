"""Progress logging for long computations."""

import logging
import time

logger = logging.getLogger(__name__)

_LOG_INTERVAL_SECONDS = 2.0


class ProgressLogger:
    """A logger of the percentage completed, at most once per `_LOG_INTERVAL_SECONDS`."""

    def __init__(self, title: str, total_count: int) -> None:
        self._title, self._total_count, self._completed_count = title, total_count, 0
        self._last_log_time = time.monotonic()

    def add_completed(self, count: int) -> None:
        """Record `count` more completed items, and log the percentage if the interval has elapsed."""
        self._completed_count += count
        if time.monotonic() - self._last_log_time > _LOG_INTERVAL_SECONDS:
            self._last_log_time = time.monotonic()
            logger.info("%s: %d%%", self._title, 100 * self._completed_count // self._total_count)
