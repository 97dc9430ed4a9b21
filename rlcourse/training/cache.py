"""Reuse of trainings: in memory between panels and other calls, and on disk between kernels.

A result is reused only if its key is equal (job.py), the files and environment variables that it
read are unchanged (dependencies.py), and training it had no side effect that reuse would skip.
"""

import functools
import os
import weakref
from contextlib import suppress
from pathlib import Path

from rlcourse.agents.common.agent import Agent
from rlcourse.agents.common.devices import Device
from rlcourse.envs.adapter import Env
from rlcourse.runs import Seeds, get_seed_list
from rlcourse.settings import validate_value
from rlcourse.training.content_hash import compute_content_hash
from rlcourse.training.distributed import DistributedTraining
from rlcourse.training.guard import TrainingRequiredError, check_training_allowed, forbid_training
from rlcourse.training.job import Job, JobKey, compute_keys
from rlcourse.training.result_store import ResultStore
from rlcourse.training.tracking import TrainingRecord
from rlcourse.training.trainer import TRAINING_LOCK, Budget, Measure
from rlcourse.training.warm_start import WarmStart

__all__ = ["TrainingRequiredError", "enable_disk_cache", "forbid_training", "get_training"]

MAX_CACHE_BYTES = 1_000_000_000

# The trainings of live panels by key digest, for as long as a panel references them.
SHARED_TRAININGS = weakref.WeakValueDictionary[str, DistributedTraining]()
_disk_cache: ResultStore | None = None


def enable_disk_cache(directory: Path) -> None:
    """Store complete repeatable results under `directory`, and reuse them in any process."""
    global _disk_cache
    _disk_cache = ResultStore(Path(directory).expanduser().absolute() / "trainings")


def disable_disk_cache() -> None:
    """Stop reading and writing the disk cache. Its files are kept."""
    global _disk_cache
    _disk_cache = None


def get_training(
    agent: Agent,
    env: Env,
    steps: int,
    seeds: Seeds,
    measure: Measure | None,
    offer: bool,
    device: Device = "cpu",
    threads: int = 1,
    warm_start: WarmStart | None = None,
) -> DistributedTraining:
    """Return a panel's training with an equal key, a complete one from disk, or a new one.

    With `offer`, later calls can reuse the training for as long as the caller references it.
    A non-repeatable agent's complete training is reused only without `offer`.
    """
    steps = validate_value("steps", steps, Budget)
    job = Job(agent, env, steps, get_seed_list(seeds), measure, str(device), threads, warm_start)
    with TRAINING_LOCK:
        key = get_key(job) if offer or SHARED_TRAININGS or _disk_cache else None
        training = SHARED_TRAININGS.get(key.digest) if key else None
        if not (
            training
            and training.is_reusable()
            and (training.running or agent.repeatable or not offer)
        ):
            training = _create_training(job, key)
        if not training.loop_ended:
            check_training_allowed(agent)
        if offer:
            training.is_shared = True
            if key:
                SHARED_TRAININGS[key.digest] = training
        return training


def get_key(job: Job) -> JobKey | None:
    (key,) = compute_keys([job])
    return key if isinstance(key, JobKey) else None


def load_cached_record(job: Job, key: JobKey) -> TrainingRecord | None:
    """Return the disk cache's record for `key`, and mark it as recently used."""
    record = _disk_cache.load(job, key.digest) if _disk_cache else None
    if _disk_cache and record:
        path = _disk_cache.get_path(job, key.digest, record.dependencies)
        with suppress(OSError):
            os.utime(path)
            os.utime(path.with_suffix(".json"))
    return record


def save_cached_record(job: Job, key: JobKey, record: TrainingRecord) -> None:
    """Store `record` if the disk cache is enabled. A failed write does not fail the training."""
    dependencies = record.dependencies
    is_reusable = job.agent.repeatable and not dependencies.has_side_effects
    if _disk_cache and is_reusable and not dependencies.has_unknown_inputs:
        # The disk may be read-only or full, or another process may have evicted a file.
        with suppress(OSError, ValueError):
            _disk_cache.directory.mkdir(parents=True, exist_ok=True)
            _disk_cache.save(job, key.digest, record)
            _disk_cache.evict_entries(MAX_CACHE_BYTES)


def _create_training(job: Job, key: JobKey | None) -> DistributedTraining:
    training = DistributedTraining(job, key)
    if key and training.groups:  # a sweep trains the same job in one batch, with other rounding
        key = key._replace(digest=compute_content_hash([key.digest, "grouped"]))
    if key and _disk_cache:
        if record := load_cached_record(job, key):
            training.adopt_record(record)
            training.is_reused = True
        else:
            training.on_complete = functools.partial(save_cached_record, job, key)
    return training
