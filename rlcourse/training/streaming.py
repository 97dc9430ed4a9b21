"""Runs a training in a warm worker, which streams snapshots to the caller.

A worker abandons a training that prints, writes a file, changes a variable of the caller, or
raises. The caller then trains it itself, so that each of those happens where it is expected.
"""

import io
import os
import sys
import time
from collections.abc import Generator
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch

from rlcourse.agents.dqn import DQN
from rlcourse.envs.adapter import Task
from rlcourse.limits import share_memory_limit
from rlcourse.parallel.serialization import (
    deserialize_response,
    forget_deserialized_classes,
    serialize_response,
)
from rlcourse.parallel.warm_workers import Worker, WorkerSet
from rlcourse.training.dependencies import Dependencies, forbid_side_effects
from rlcourse.training.grouping import GroupedTraining, SeedGroups, is_builtin_network_agent
from rlcourse.training.job import Job, JobKey, compute_keys
from rlcourse.training.namespace_hash import compute_namespace_digests
from rlcourse.training.snapshot import Snapshot
from rlcourse.training.tracking import hash_global_random_state
from rlcourse.training.transfer import pack_job, unpack_job

MIN_SNAPSHOT_SECONDS = 0.1  # between two snapshots
MAX_SNAPSHOT_TIME_FRACTION = 0.03


class CallerContext(NamedTuple):
    """The process state that may have changed since the worker started."""

    directory: Path
    import_paths: list[str]
    variables: dict[str, str]
    default_dtype: torch.dtype
    module_digests: dict[str, str]  # of the libraries that define the environment
    process_count: int  # the processes that share the memory limit


def get_caller_context(task: Task, process_count: int) -> CallerContext:
    digests, dtype = compute_namespace_digests(task.env_classes), torch.get_default_dtype()
    return CallerContext(Path.cwd(), sys.path, dict(os.environ), dtype, digests, process_count)


class RemoteTraining:
    """The latest `snapshot` of the `seed_groups` of `job`, which train in `worker`."""

    def __init__(
        self, job: Job, key: JobKey, seed_groups: SeedGroups, worker: Worker, context: CallerContext
    ) -> None:
        seeds = tuple(seed for group in seed_groups for seed in group)
        payload, self._classes = pack_job(replace(job, seeds=seeds, threads=1), key)
        self._worker = worker
        self._call = worker.submit(_stream_training, payload, seed_groups, context)
        self._message: bytes | None = None
        self.snapshot: Snapshot | None = None
        self.dependencies = Dependencies()
        self.is_abandoned = False

    def receive_snapshot(self) -> None:
        """Update `snapshot`, `dependencies` and `is_abandoned`. This does not block."""
        has_ended, message = self._call.has_ended, self._call.latest_message  # in this order
        try:
            if message and message is not self._message:
                self._message = message
                self.snapshot, self.dependencies = deserialize_response(message, self._classes)
        except Exception:  # a user's policy cannot be unpickled here
            has_ended = True
            self.cancel()
        self.is_abandoned = has_ended and not (self.snapshot and self.snapshot.loop_ended)

    def cancel(self) -> None:
        self._worker.cancel(self._call)


def _stream_training(
    payload: bytes, seed_groups: SeedGroups, context: CallerContext
) -> Generator[bytes | None]:
    os.chdir(context.directory)
    sys.path[:] = context.import_paths
    os.environ.clear()
    os.environ.update(context.variables)
    torch.set_default_dtype(context.default_dtype)
    forget_deserialized_classes()
    with (
        redirect_stdout(output := io.StringIO()),
        redirect_stderr(output),
        forbid_side_effects(),
        unpack_job(payload, check_runtime=True) as (job, key, classes),
        share_memory_limit(context.process_count),
    ):
        random_state = hash_global_random_state()
        training = GroupedTraining(job, key, seed_groups)
        digests = compute_namespace_digests(training.task.env_classes)
        is_patched = any(context.module_digests.get(k, v) != v for k, v in digests.items())
        if is_patched or hash_global_random_state() != random_state:
            return
        setup_output_length = output.tell()  # the caller has printed the same
        next_snapshot_time = 0.0
        try:
            while training.running:
                training.advance()
                if output.tell() > setup_output_length or training.dependencies.has_side_effects:
                    return
                message, start_time = None, time.perf_counter()
                if training.loop_ended or start_time > next_snapshot_time:
                    message = _serialize_snapshot(training, classes)
                    interval = (time.perf_counter() - start_time) / MAX_SNAPSHOT_TIME_FRACTION
                    next_snapshot_time = start_time + max(interval, MIN_SNAPSHOT_SECONDS)
                yield message
        finally:
            training.stop()


def _serialize_snapshot(training: GroupedTraining, classes: list[type]) -> bytes:
    snapshot = training.get_snapshot()
    policy = None if is_builtin_network_agent(training.agent) else snapshot.result.policy
    result = replace(snapshot.result, policy=policy, env=None)
    return serialize_response((snapshot._replace(result=result), training.dependencies), classes)


def _warm_up_worker() -> Generator[bytes]:
    """Train briefly, so that the imports and the compiled functions are loaded."""
    job = Job(DQN(warmup=0), "CartPole-v1", steps=32, seeds=(0,), offset=0)
    compute_keys([job])
    GroupedTraining(job, None).advance()
    yield b"ready"


WORKERS = WorkerSet(_warm_up_worker)
