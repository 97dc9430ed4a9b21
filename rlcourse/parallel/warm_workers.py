"""Worker processes that stay alive between calls, and stream the items of a generator function."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import psutil
from loky.backend import get_context

from rlcourse.parallel.watchdog import start_watchdog
from rlcourse.parallel.worker_pool import BYTES_PER_WORKER, SINGLE_THREAD_VARIABLES

IDLE_TIMEOUT_SECONDS = 600  # an idle worker then exits, to release its memory
CANCEL_TIMEOUT_SECONDS = 2.0  # a cancelled call that runs for longer is killed
RESERVED_BYTES = 1_000_000_000  # of free memory, which workers leave to other programs
MAX_FAILED_START_COUNT = 8  # after these, training stays in the calling process
CANCEL_REQUEST, END_OF_CALL = None, b""

# It yields a message for the caller, or None. A call can be cancelled at each yield.
StreamFunction = Callable[..., Generator[bytes | None]]


@dataclass
class Call:
    """The state of one call. An exception or a crash in the worker ends it without a message."""

    latest_message: bytes | None = None
    has_ended: bool = False


class Worker:
    """A process that runs one call at a time. Its first call is `warm_up`."""

    def __init__(self, warm_up: StreamFunction) -> None:
        context = get_context("loky")  # unlike "spawn", it does not run the caller's script again
        self._pipe, worker_pipe = context.Pipe()
        self.process = context.Process(
            target=_serve_calls,
            args=(worker_pipe, os.getpid()),
            daemon=True,
            env=SINGLE_THREAD_VARIABLES,
        )
        with _block_interrupts():
            self.process.start()
        worker_pipe.close()
        self.is_alive = True
        self.warm_up_call = self.submit(warm_up)
        threading.Thread(target=self._receive_messages, name="worker reader", daemon=True).start()

    @property
    def is_idle(self) -> bool:
        return self.is_alive and self._call.has_ended

    def submit(self, function: StreamFunction, *arguments: object) -> Call:
        """Start `function(*arguments)` in this worker, which must be idle."""
        self._call = call = Call()
        try:
            self._pipe.send((function, arguments))
        except OSError:  # it has just exited
            call.has_ended = True
        except BaseException:  # an interrupt left half a request in the pipe
            self.kill()
            raise
        return call

    def cancel(self, call: Call) -> None:
        """Ask the worker to end `call`, and kill it if it does not. This does not block."""
        if call.has_ended:
            return
        with suppress(OSError):
            self._pipe.send(CANCEL_REQUEST)
        timer = threading.Timer(CANCEL_TIMEOUT_SECONDS, self._kill_if_running, [call])
        timer.daemon = True
        timer.start()

    def kill(self) -> None:
        self.is_alive = False
        with suppress(psutil.NoSuchProcess):
            psutil.Process(self.process.pid).kill()

    def _kill_if_running(self, call: Call) -> None:
        if not call.has_ended:
            self.kill()

    def _receive_messages(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                if (message := self._pipe.recv_bytes()) == END_OF_CALL:
                    self._call.has_ended = True
                else:
                    self._call.latest_message = message
        self.is_alive, self._call.has_ended = False, True
        self.process.join()


class WorkerSet:
    """Starts workers on demand. The caller serializes its calls."""

    def __init__(self, warm_up: StreamFunction) -> None:
        self._warm_up = warm_up
        self._workers: list[Worker] = []
        self._failed_start_count = 0
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._workers.clear)

    @property
    def workers(self) -> list[Worker]:
        """The workers that have not exited."""
        return [worker for worker in self._workers if worker.is_alive]

    @property
    def busy_count(self) -> int:
        """The number of workers that are warm and running a call."""
        return sum(worker.warm_up_call.has_ended and not worker.is_idle for worker in self.workers)

    def start_workers(self, count: int) -> None:
        """Start workers until there are `count`, or until free memory is low. Does not block."""
        exited = [worker for worker in self._workers if not worker.is_alive]
        self._failed_start_count += sum(not worker.warm_up_call.latest_message for worker in exited)
        self._workers[:] = [worker for worker in self._workers if worker not in exited]
        if self._failed_start_count >= MAX_FAILED_START_COUNT or len(self._workers) >= count:
            return
        free_bytes = psutil.virtual_memory().available - RESERVED_BYTES
        starting_count = sum(not worker.warm_up_call.has_ended for worker in self._workers)
        memory_limit = free_bytes // BYTES_PER_WORKER - starting_count
        try:
            for _ in range(min(count - len(self._workers), memory_limit)):
                self._workers.append(Worker(self._warm_up))
        except OSError, AssertionError:  # the process limit, or a daemonic process
            self._failed_start_count += 1

    def get_idle_worker(self) -> Worker | None:
        return next((worker for worker in self._workers if worker.is_idle), None)

    def kill_workers(self) -> None:
        while self._workers:
            self._workers.pop().kill()


@contextmanager
def _block_interrupts() -> Iterator[None]:
    """A new process inherits this signal mask, so an interrupt cannot end it during its imports."""
    if sys.platform == "win32":
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _serve_calls(pipe: Connection[Any, Any], parent_pid: int) -> None:
    start_watchdog(parent_pid)
    with suppress(EOFError, OSError):  # the parent has exited
        while pipe.poll(IDLE_TIMEOUT_SECONDS):
            if (request := pipe.recv()) is not CANCEL_REQUEST:  # a late one has no call to cancel
                _run_call(pipe, *request)
                os.chdir(sys.prefix)  # Windows cannot delete a process's working directory
                pipe.send_bytes(END_OF_CALL)


def _run_call(
    pipe: Connection[Any, Any], function: StreamFunction, arguments: tuple[object, ...]
) -> None:
    with suppress(BaseException), closing(function(*arguments)) as messages:
        for message in messages:
            if message:
                pipe.send_bytes(message)
            if pipe.poll():
                return
