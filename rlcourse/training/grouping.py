"""Large trainings are split into groups of seeds, which can run on separate cores.

Rounding depends on which seeds share a batch. The groups therefore depend on the job alone, and
are the same on one core as on many.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from rlcourse.agents.common.agent import Agent
from rlcourse.agents.common.network_agent import NetworkAgent
from rlcourse.envs.adapter import COMPILED_ENVS, Task
from rlcourse.limits import MAX_ENVIRONMENTS, share_memory_limit
from rlcourse.nets.cnn import is_large_image
from rlcourse.nets.policy import Policy
from rlcourse.results.result import Result
from rlcourse.training.dependencies import record_dependencies
from rlcourse.training.job import Job, JobKey
from rlcourse.training.snapshot import Snapshot, concatenate_results
from rlcourse.training.tracking import TrackedTraining
from rlcourse.training.trainer import TRAINING_LOCK, Training

SeedGroups = Sequence[tuple[int, ...]]

# The smallest groups that keep most of the speed of one batch, by what dominates a step.
NETWORK_GROUP_SIZE = 16  # the overhead of small network calls, which a group's seeds share
PYTHON_ENV_GROUP_SIZE = 4  # environments that are stepped one by one
LARGE_IMAGE_GROUP_SIZE = 1  # convolutions, which are separate for each seed
MIN_PYTHON_ENV_STEPS = 100_000  # a shorter training uses NETWORK_GROUP_SIZE
MAX_GROUP_COUNT = 16


def is_builtin_network_agent(agent: Agent) -> bool:
    """Whether `agent` is known to treat its runs separately, and its weights define its policy."""
    return isinstance(agent, NetworkAgent) and type(agent).__module__.startswith("rlcourse.agents.")


def split_seeds(job: Job, task: Task) -> SeedGroups:
    """Return the groups of the seeds of `job`. There is one if user code requires one batch."""
    agent, seeds = job.agent, task.runs.seeds
    is_separable = is_builtin_network_agent(agent) and agent.unit == "environment steps"
    requires_single_batch = (
        job.measure or job.warm_start or getattr(agent, "features_extractor", None)
    )
    if not (is_separable and agent.repeatable and job.device == "cpu") or requires_single_batch:
        return [seeds]
    if len(seeds) * getattr(agent, "n_envs", 1) > MAX_ENVIRONMENTS:  # training refuses it
        return [seeds]
    is_compiled = isinstance(job.env, str) and job.env in COMPILED_ENVS
    if any(map(is_large_image, task.spaces.images)):
        size = LARGE_IMAGE_GROUP_SIZE
    elif job.steps >= MIN_PYTHON_ENV_STEPS and not is_compiled:
        size = PYTHON_ENV_GROUP_SIZE
    else:
        size = NETWORK_GROUP_SIZE
    count = min(max(len(seeds) // size, 1), MAX_GROUP_COUNT)
    return [tuple(group.tolist()) for group in np.array_split(seeds, count)]


class GroupedTraining(TrackedTraining):
    """Advances one training for each of `seed_groups` in turn. With one group it has none."""

    def __init__(self, job: Job, key: JobKey | None, seed_groups: SeedGroups = ()) -> None:
        self.groups: list[Training] = []
        self._snapshot_policy: Policy | None = None
        self._snapshots: list[Snapshot] = []  # empty while `result` is that of its own loop
        super().__init__(job, key)
        seed_groups = seed_groups or split_seeds(job, self.task)
        if len(seed_groups) > 1:
            with record_dependencies(self.dependencies if key else None):
                self.task.require_independent_instances(len(job.seeds))
                self.groups = [Training(job.agent, job.env, job.steps, g) for g in seed_groups]

    @property
    def fraction(self) -> float:
        if self.loop_ended or not self._snapshots:
            return super().fraction
        fractions = [snapshot.fraction for snapshot in self._snapshots]
        seed_counts = [len(snapshot.result.seeds) for snapshot in self._snapshots]
        return float(np.average(fractions, weights=seed_counts))

    def get_snapshot(self) -> Snapshot:
        snapshot = super().get_snapshot()
        if not self._snapshots:
            return snapshot
        return snapshot._replace(
            diverged_at=np.concatenate([part.diverged_at for part in self._snapshots])
        )

    def stop(self) -> None:
        with TRAINING_LOCK:
            if not self.running:
                return
            try:
                for group in self.groups:
                    group.stop()
                self._snapshots = self._collect_snapshots()
            finally:
                super().stop()

    def _run_slice(self, seconds: float) -> None:
        if not self.groups:
            return super()._run_slice(seconds)
        self._advance_slowest_group(self.groups, seconds)
        self.seconds = sum(group.seconds for group in self.groups)
        self._load_snapshots(self._collect_snapshots())

    def _collect_snapshots(self) -> list[Snapshot]:
        return [group.get_snapshot() for group in self.groups]

    def _advance_slowest_group(self, groups: list[Training], seconds: float) -> None:
        if running := [group for group in groups if group.running]:
            try:
                with share_memory_limit(len(self.groups)):
                    min(running, key=lambda group: group.fraction).advance(seconds)
            except BaseException as error:
                self.error = error
                self.stop()
                raise

    def _load_snapshots(self, snapshots: list[Snapshot]) -> None:
        """Make `snapshots` the progress of this training, and end it if they all have ended."""
        self._snapshots = snapshots
        if snapshots and all(snapshot.loop_ended for snapshot in snapshots):
            self.complete = all(snapshot.result.complete for snapshot in snapshots)
            self.loop_ended = True
            self.stop()
        else:
            self.result = self._build_result()

    def _build_result(self) -> Result:
        if not self._snapshots:
            return super()._build_result()
        result, *others = (snapshot.result for snapshot in self._snapshots)
        if others:
            result = concatenate_results(self._snapshots)
        policy = result.policy
        if policy is None:
            # The copy leaves the weights of this training's own loop intact.
            policy = self._snapshot_policy = self._snapshot_policy or copy.deepcopy(self.policy)
            policy.load_state_dict({k: torch.as_tensor(v) for k, v in result.weights.items()})
        return replace(
            result,
            agent=self._agent,
            environment=self._environment,
            policy=policy,
            env=self.task.env,
        )
