"""Parallel execution of independent tasks on threads, a caller's executor or a Dask cluster."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import numba

from dynsys.support.errors import ArgumentName, InputError
from dynsys.support.optional_dependencies import import_optional
from dynsys.support.progress import ProgressLogger
from dynsys.support.validation import validate_integer

logger = logging.getLogger(__name__)

Task = TypeVar("Task")
TaskResult = TypeVar("TaskResult")

_CONNECT_TIMEOUT_SECONDS = 10


def run_tasks(
    function: Callable[[Task, threading.Event | None], TaskResult],
    tasks: Sequence[Task],
    title: str,
    workers: int | None,
    executor: Executor | None = None,
    cluster: str | None = None,
) -> list[TaskResult]:
    """Return `function(task, stop_event)` for each of `tasks`, in order, and log progress under `title`.

    The tasks run on `workers` threads (by default, one per core), on `executor`, or on the Dask scheduler at the
    address `cluster`. `function` should return early once `stop_event` is set, which happens after an error or an
    interrupt. `stop_event` is None on an `executor` or a `cluster`.
    """
    if sum(choice is not None for choice in (executor, workers, cluster)) > 1:
        raise InputError(
            "Pass only one of `executor`, ", ArgumentName("workers"), " and ", ArgumentName("cluster"), "."
        )
    with ExitStack() as stack:
        stop_event = None
        if cluster is not None:
            executor = stack.enter_context(_connect_to_dask(cluster))
        elif executor is None:
            # The kernels release the GIL, so threads run in parallel without copying their inputs.
            core_count = numba.config.NUMBA_DEFAULT_NUM_THREADS  # respects CPU affinity
            thread_count = core_count if workers is None else validate_integer(workers, "workers", 1)
            executor, stop_event = stack.enter_context(ThreadPoolExecutor(thread_count)), threading.Event()
            stack.callback(stop_event.set)
        elif not isinstance(executor, Executor):
            raise InputError(f"`executor` must be a concurrent.futures.Executor, not {executor!r}.")
        futures = []
        for task in tasks:
            futures.append(executor.submit(function, task, stop_event))
            stack.callback(futures[-1].cancel)
        progress = ProgressLogger(title, len(tasks))
        for future in as_completed(futures):
            future.result()  # raises the first error without waiting for the other tasks
            progress.add_completed(1)
        return [future.result() for future in futures]


@contextmanager
def _connect_to_dask(address: str) -> Iterator[Executor]:
    """Yield an executor for the Dask scheduler at `address`, and disconnect afterward."""
    dask = import_optional("distributed", "A Dask cluster", "cluster")
    if not isinstance(address, str) or not address.strip():
        raise InputError(ArgumentName("cluster"), f" must be the address of a Dask scheduler, not {address!r}.")
    try:
        client = dask.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at '{address}': {error}") from None
    with client:
        if not client.nthreads():
            logger.warning("The cluster has no workers yet. Waiting for one.")
        yield client.get_executor(pure=False)
