"""An agent's training loop, run in time slices so that it can be monitored and stopped."""

import functools
import platform
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from importlib.metadata import version
from typing import Annotated, Any

import numpy as np
import torch

from rlcourse.agents.common.agent import Agent, Progress
from rlcourse.agents.common.devices import Device, use_device, use_threads, validate_device
from rlcourse.envs.adapter import Env
from rlcourse.results.description import describe_value
from rlcourse.results.result import Result
from rlcourse.runs import Runs, Seeds
from rlcourse.settings import Range, validate_value
from rlcourse.training.metrics import Recorder
from rlcourse.training.snapshot import Snapshot

Measure = Callable[[Any], Mapping[str, Any]]
Budget = Annotated[int, Range(1, 10**12)]
TIME_SLICE_SECONDS = 0.04

# Only one time slice runs at a time, across all threads.
TRAINING_LOCK = threading.RLock()


@functools.cache
def get_versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("rlcourse", "torch", "gymnasium", "numpy")}
    return {"python": platform.python_version(), **packages}


@contextmanager
def use_training_mode(threads: int = 1) -> Iterator[None]:
    """Enable gradients, limit the thread count and flush denormal numbers, which are slow.

    These settings apply to the calling thread only, and are restored on exit.
    """
    # Once Linux's allocator has seen a block this large, it reuses the memory of freed tensors
    # instead of asking the system for new pages at every update.
    np.empty(30_000_000, np.uint8)
    was_flushing = sys.float_info.min / 2 == 0  # PyTorch has no getter for this flag
    torch.set_flush_denormal(True)
    try:
        with use_threads(threads), torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        torch.set_flush_denormal(was_flushing)


class Training:
    """Owns an agent's loop. `result` always holds everything learned so far."""

    def __init__(
        self,
        agent: Agent,
        env: Env,
        steps: int,
        seeds: Seeds,
        measure: Measure | None = None,
        device: Device = "cpu",
        threads: int = 1,
    ) -> None:
        if not isinstance(agent, Agent):
            raise TypeError(
                f"expected an agent, such as rl.DQN() or rl.SingleRun(my_loop); got {agent!r}"
            )
        if measure is not None and not callable(measure):
            raise TypeError(f"measure must be a function of the policy; got {measure!r}")
        self.agent, self.measure = agent, measure
        self.steps = validate_value("steps", steps, Budget)
        # A thread copies the latest thread count at its first use. Make that happen for the
        # caller before a background thread lowers the count.
        torch.get_num_threads()
        self.device, self.threads = validate_device(device, agent), threads
        self.task = task = agent.create_task(env, Runs(seeds))
        with torch.inference_mode(False), use_threads(threads):
            policy = agent.build_policy(task.spaces, task.runs.stream("weights"))
            self.policy = policy.to(self.device)
        self.running = True
        self.loop_ended = False  # True if the loop returned, without a stop or an error
        self.complete = False  # True if it also reached `steps` in every run that did not diverge
        self.error: BaseException | None = None
        self.seconds = 0.0
        self.is_shared = False  # True if a live panel displays this training
        self._loop = agent.learn(self.policy, task, self.steps)
        self._recorder = Recorder(len(task.runs), self.steps)
        self._diverged_at = np.full(len(task.runs), np.inf)
        self._measured_count = 0
        self._agent = describe_value(agent)
        self._environment = {
            **({"id": env} if isinstance(env, str) else describe_value(env)),
            **task.spaces.describe(),
        }
        self.result = self._build_result()

    @property
    def fraction(self) -> float:
        """The fraction of the step budget that is done."""
        return self.loop_fraction

    @property
    def loop_fraction(self) -> float:
        """The fraction that its own loop has done. A subclass may delegate to other loops."""
        steps_taken = np.minimum(self._recorder.steps_taken, self.steps)
        return 1.0 if self.loop_ended else float(steps_taken.mean()) / self.steps

    def get_snapshot(self) -> Snapshot:
        """Return the progress so far."""
        diverged_at = self._diverged_at.copy()
        return Snapshot(self.result, diverged_at, self.fraction, self.seconds, self.loop_ended)

    def adopt(self, result: Result) -> None:
        """Stop, and use `result`, which an identical training produced."""
        self.stop()
        self.result, self.loop_ended, self.complete = result, True, result.complete

    def advance(self, seconds: float = TIME_SLICE_SECONDS) -> None:
        """Train for about `seconds`. An error or an interrupt ends the training and is raised."""
        with TRAINING_LOCK, use_training_mode(self.threads), use_device(self.device):
            if not self.running:
                return
            start = time.perf_counter()
            try:
                for progress in self._loop:
                    self._record_progress(Progress(*progress))
                    if time.perf_counter() - start > seconds:
                        break
                else:
                    has_finished = self._recorder.steps_taken >= self.steps
                    self.complete = bool((has_finished | self.task.runs.diverged).all())
                    self.loop_ended = True
                    self.stop()
                self.seconds += time.perf_counter() - start
                self.result = self._build_result()
            except BaseException as error:
                self.error = error
                self.stop()
                raise

    def stop(self) -> None:
        """End the loop and free its memory, environments and processes. The result stays."""
        with TRAINING_LOCK:
            if not self.running:
                return
            try:
                # A loop suspended inside `torch.no_grad()` sets the grad mode as it is closed.
                with closing(self.task), torch.enable_grad():
                    self._loop.close()
            finally:
                self.policy.cpu()
                self.result = self._build_result()
                self.running = False

    def _record_progress(self, progress: Progress) -> None:
        recorder, task = self._recorder, self.task
        step, diagnostics, run = progress
        recorder.steps_taken[slice(None) if run is None else run] = step
        if task.episodes:
            recorder.add_episodes(task.episodes)
            task.episodes.clear()
        if diagnostics:
            recorder.add_diagnostics(step, diagnostics, run)
        if task.runs.diverged.any():
            newly_diverged = task.runs.diverged & np.isinf(self._diverged_at)
            self._diverged_at[newly_diverged] = min(step, self.steps)
        if self.measure:
            point_count = recorder.count_finished_points()
            if point_count > self._measured_count:
                self._measured_count = point_count
                with torch.no_grad():
                    measurements = self.measure(self.policy)
                recorder.add_diagnostics(int(recorder.grid[point_count - 1]), measurements)

    def _build_result(self) -> Result:
        recorder, runs = self._recorder, self.task.runs
        return Result(
            agent=self._agent,
            environment=self._environment,
            seeds=runs.seeds,
            seed_offset=runs.offset,
            versions=get_versions(),
            unit=self.agent.unit,
            complete=self.complete,
            worst_return=float(recorder.worst_return),
            steps=recorder.compute_steps(),
            curves=recorder.compute_curves(self._diverged_at, self.complete),
            latest=recorder.get_latest_samples(),
            diverged=runs.diverged.copy(),
            weights={
                name: tensor.numpy(force=True).copy()
                for name, tensor in self.policy.state_dict().items()
            },
            policy=self.policy,
            env=self.task.env,
            steps_taken=recorder.steps_taken.copy(),
        )
