"""An executor over local worker processes that never outlive the caller."""

import os
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import Any

import loky
import psutil

import rlcourse.limits
from rlcourse.parallel.cores import get_core_limit
from rlcourse.parallel.watchdog import start_watchdog

BYTES_PER_WORKER = 500_000_000  # PyTorch, and a replay buffer of the size that lessons use
SINGLE_THREAD_VARIABLES = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def get_worker_count() -> int:
    """Return the number of usable CPU cores, limited by the available memory."""
    return max(1, min(get_core_limit(), psutil.virtual_memory().available // BYTES_PER_WORKER))


class WorkerPool(Executor):
    """Runs each call in an idle process, or in a new one.

    The caller limits concurrency to `process_count`, by which each worker divides its memory
    limit. A crashed process breaks its loky executor, so each process has its own executor.
    """

    def __init__(self, process_count: int = 1) -> None:
        self._process_count = process_count
        self._last_futures: dict[loky.ProcessPoolExecutor, Future[Any] | None] = {}

    def submit[T](self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        for executor, last_future in list(self._last_futures.items()):
            if last_future and last_future.done():
                try:
                    future = executor.submit(function, *args, **kwargs)
                    break
                except BrokenExecutor:
                    del self._last_futures[executor]
                    executor.shutdown(kill_workers=True)
        else:
            executor = loky.ProcessPoolExecutor(
                max_workers=1,
                initializer=_initialize_worker,
                initargs=(os.getpid(), self._process_count),
                env=SINGLE_THREAD_VARIABLES,
            )
            self._last_futures[executor] = None  # `shutdown` must find it if `submit` raises
            future = executor.submit(function, *args, **kwargs)
        self._last_futures[executor] = future
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Kill every worker process, including those that are running a call."""
        while self._last_futures:
            self._last_futures.popitem()[0].shutdown(kill_workers=True)


def _initialize_worker(parent_pid: int, process_count: int) -> None:
    rlcourse.limits.training_count = process_count
    start_watchdog(parent_pid)
