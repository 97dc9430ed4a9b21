"""A training whose groups of seeds can move to worker processes.

A group that moves restarts in the worker, and its local loop is suspended. Training is
deterministic, so the local loop can continue if the worker abandons it.
"""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rlcourse.parallel.serialization import SerializationError
from rlcourse.parallel.warm_workers import Worker
from rlcourse.training.content_hash import ContentHasher
from rlcourse.training.grouping import GroupedTraining
from rlcourse.training.job import Job, JobKey, compute_key_without_rollout, matches_key
from rlcourse.training.snapshot import Snapshot
from rlcourse.training.streaming import WORKERS, RemoteTraining, get_caller_context
from rlcourse.training.trainer import TRAINING_LOCK, Training
from rlcourse.training.transfer import WorkerMismatchError

MAX_MOVE_FRACTION = 0.3  # a shard with more progress would lose too much by restarting
STARTUP_SECONDS = 0.25  # a shard that has trained for less can always be restarted in a worker
# User code that calls these expects to reach the handlers, figures or display of its own process.
STATEFUL_MODULES = ("logging", "matplotlib.pyplot", "IPython", "ipywidgets", "mlflow", "wandb")


@dataclass(eq=False)
class Shard:
    """The groups of one training that share a process."""

    groups: list[Training]  # a training with one group is that group itself
    remote: RemoteTraining | None = None
    remote_snapshot: Snapshot | None = None  # the latest, even if the worker has abandoned it

    @property
    def is_local(self) -> bool:
        """Whether it has work left for this process."""
        return self.remote is None and any(group.running for group in self.groups)

    @property
    def local_fraction(self) -> float:
        return sum(group.loop_fraction for group in self.groups) / len(self.groups)

    @property
    def local_seconds(self) -> float:
        return sum(group.seconds for group in self.groups)

    def get_leading_snapshot(self) -> Snapshot | None:
        """Return the worker's snapshot, unless the local groups have at least its progress."""
        snapshot = self.remote_snapshot
        if snapshot and (snapshot.loop_ended or snapshot.fraction > self.local_fraction):
            return snapshot
        return None


class DistributedTraining(GroupedTraining):
    """`advance` trains its local shards, and `poll_workers` receives the progress of the others."""

    def __init__(self, job: Job, key: JobKey | None) -> None:
        self.shards: list[Shard] = []
        super().__init__(job, key)
        self.can_move = job.device == "cpu" and job.agent.repeatable

    @property
    def uses_workers(self) -> bool:
        return any(shard.remote for shard in self.shards)

    @property
    def has_local_work(self) -> bool:
        return self.running and (not self.shards or any(shard.is_local for shard in self.shards))

    def get_local_shards(self, core_count: int) -> list[Shard]:
        """Return the shards that train in this process. The first call fixes their number."""
        if not self.shards:
            groups = self.groups or [weakref.proxy(self)]  # a cycle would delay freeing it
            parts = np.array_split(range(len(groups)), min(len(groups), core_count))
            self.shards = [Shard([groups[index] for index in part]) for part in parts]
        return [shard for shard in self.shards if shard.is_local]

    def move_shard(self, shard: Shard, worker: Worker, process_count: int) -> None:
        """Start `shard` in `worker`, or clear `can_move` if the job cannot be copied exactly."""
        job, env_ids = self.job, [self.task.spec.id] if self.task.spec else []
        key = self.key or compute_key_without_rollout(job, env_ids)
        self.can_move = False
        if not isinstance(key, JobKey) or self.dependencies.has_side_effects:
            return
        # A cell may have changed its code since it was created.
        if not matches_key(job, key) or _uses_stateful_module(job, key):
            return
        seed_groups = [group.task.runs.seeds for group in shard.groups]
        try:
            context = get_caller_context(self.task, process_count)
            shard.remote = RemoteTraining(job, key, seed_groups, worker, context)
        except SerializationError, WorkerMismatchError, OSError:
            return
        self.can_move = True

    def poll_workers(self) -> None:
        """Receive the workers' progress, without training."""
        if self.running and self.uses_workers:
            self.advance(0)

    def stop(self) -> None:
        with TRAINING_LOCK:
            for shard in self.shards if self.running else []:
                if shard.remote:
                    shard.remote.cancel()
            super().stop()

    def _run_slice(self, seconds: float) -> None:
        if not (self.running and any(s.remote or s.remote_snapshot for s in self.shards)):
            return super()._run_slice(seconds)
        local_groups = [group for s in self.shards if s.is_local for group in s.groups]
        is_training = bool(seconds and local_groups)
        if is_training and self.groups:
            self._advance_slowest_group(local_groups, seconds)
        elif is_training:
            super()._run_slice(seconds)
        has_new_snapshot = [self._receive_snapshot(shard) for shard in self.shards]
        if self.running and (is_training or any(has_new_snapshot)):
            snapshots = self._collect_snapshots()
            self.seconds = max((part.seconds for part in snapshots), default=self.seconds)
            self._load_snapshots(snapshots)

    def _receive_snapshot(self, shard: Shard) -> bool:
        """Update `shard` from its worker. Return whether it has a new snapshot."""
        if not (remote := shard.remote):
            return False
        remote.receive_snapshot()
        self.dependencies.merge(remote.dependencies)
        if remote.is_abandoned:
            shard.remote, self.can_move = None, False
        is_new = remote.snapshot is not shard.remote_snapshot
        shard.remote_snapshot = remote.snapshot
        return is_new

    def _collect_snapshots(self) -> list[Snapshot]:
        if not self.shards:
            return super()._collect_snapshots()
        snapshots = []
        for shard in self.shards:
            if snapshot := shard.get_leading_snapshot():
                snapshots.append(snapshot)
            elif self.groups:
                snapshots += [group.get_snapshot() for group in shard.groups]
        return snapshots


def _uses_stateful_module(job: Job, key: JobKey) -> bool:
    hasher = ContentHasher()
    hasher.compute_hash([job, key.specs])
    return any(name.startswith(STATEFUL_MODULES) for name in hasher.strings)


def distribute_trainings(
    trainings: Sequence[DistributedTraining], core_count: int, *, keep_first_shard: bool
) -> None:
    """Move shards to idle workers, and start more workers if that leaves some waiting.

    With `keep_first_shard`, this process is one of the `core_count` processes that train.
    """
    if core_count == 1:
        return
    with TRAINING_LOCK:
        shards = [
            (training, shard)
            for training in trainings
            if training.running
            for shard in training.get_local_shards(core_count)
        ]
        worker_limit = core_count - keep_first_shard
        waiting_count = 0
        for training, shard in shards[keep_first_shard:]:
            # Moving the last local shard frees this process, but gains no speed.
            is_last = sum(other.is_local for _, other in shards) == 1
            is_early = shard.local_seconds < STARTUP_SECONDS or (
                shard.local_fraction < MAX_MOVE_FRACTION and not is_last
            )
            if not (training.can_move and is_early):
                continue
            if WORKERS.busy_count < worker_limit and (worker := WORKERS.get_idle_worker()):
                training.move_shard(shard, worker, core_count)
            else:
                waiting_count += 1
        if waiting_count:
            WORKERS.start_workers(min(WORKERS.busy_count + waiting_count, worker_limit))
