"""Obtain each trial's result: from the sweep's directory, the disk cache, or an executor."""

import shutil
from collections import deque
from collections.abc import Generator
from concurrent import futures
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from rlcourse.parallel.worker_pool import WorkerPool, get_worker_count
from rlcourse.results.result import Result
from rlcourse.sweeps.trials import Score, compute_scores
from rlcourse.training.cache import load_cached_record, save_cached_record
from rlcourse.training.checkpoints.trial import TrialCheckpoints
from rlcourse.training.dependencies import Dependencies
from rlcourse.training.guard import TrainingRequiredError, check_training_allowed, forbid_training
from rlcourse.training.job import Job, JobKey
from rlcourse.training.remote import RemoteJob
from rlcourse.training.result_store import ResultStore
from rlcourse.training.tracking import TrainingRecord, restore_result
from rlcourse.training.transfer import WorkerMismatchError

WAIT_SECONDS = 0.5  # Windows delivers an interrupt only between waits


class TrialJob(NamedTuple):
    job: Job
    key: JobKey | None
    digest: str  # the key's, or a random one if there is no key
    checkpoints: TrialCheckpoints


class Outcome(NamedTuple):
    path: Path
    result: Result | None = None
    error: BaseException | None = None


def load_outcome(trial_job: TrialJob, store: ResultStore, score: Score) -> Outcome | None:
    """Return the outcome of a saved trial, unless `score` needs a policy that was not saved."""
    job, key, digest, _ = trial_job
    if key is None:
        return None
    record = store.load(job, digest)
    if not record and (record := load_cached_record(job, key)):
        store.save(job, digest, record)
    if not record:
        return None
    result = restore_result(job, key, record)
    if not record.is_policy_restorable:
        try:
            with forbid_training():
                compute_scores(result, score)
        except TrainingRequiredError:
            return None
        except Exception:  # the caller scores it again, and reports the error on the trial
            pass
    return Outcome(store.get_path(job, digest, record.dependencies), result)


def train_jobs(
    trial_jobs: list[TrialJob], store: ResultStore, executor: futures.Executor | None
) -> dict[str, Outcome]:
    """Return outcomes by digest. This process saves them, because workers may share no disk."""
    if not trial_jobs:
        return {}
    check_training_allowed(trial_jobs[0].job.agent)
    outcomes = {}
    max_running = len(trial_jobs) if executor else min(get_worker_count(), len(trial_jobs))
    with (
        nullcontext(executor) if executor else WorkerPool(max_running) as pool,
        futures.ThreadPoolExecutor(1) as thread,
        closing(_run_jobs(trial_jobs, pool, max_running, None if executor else thread)) as finished,
        tqdm(total=len(trial_jobs), unit="trial", leave=False, disable=None) as progress_bar,
    ):
        for (job, key, digest, checkpoints), record in finished:
            if isinstance(record, BaseException):
                outcomes[digest] = Outcome(
                    store.get_path(job, digest, Dependencies()), error=record
                )
            else:
                store.save(job, digest, record)
                shutil.rmtree(checkpoints.directory, ignore_errors=True)
                if key:
                    save_cached_record(job, key, record)
                path = store.get_path(job, digest, record.dependencies)
                outcomes[digest] = Outcome(path, restore_result(job, key, record))
            progress_bar.update()
    return outcomes


def _run_jobs(
    trial_jobs: list[TrialJob],
    executor: futures.Executor,
    max_running: int,
    fallback: futures.Executor | None,
) -> Generator[tuple[TrialJob, TrainingRecord | BaseException]]:
    """Yield jobs as they finish. After a WorkerMismatchError, a job runs on `fallback` if given."""
    queue = deque((trial_job, executor) for trial_job in trial_jobs)
    running: dict[futures.Future[Any], tuple[TrialJob, RemoteJob]] = {}

    def handle_error(
        trial_job: TrialJob, error: BaseException
    ) -> Generator[tuple[TrialJob, BaseException]]:
        if fallback and isinstance(error, WorkerMismatchError):
            queue.appendleft((trial_job, fallback))
        else:
            yield trial_job, error

    try:
        while queue or running:
            while queue and len(running) < max_running:
                trial_job, target = queue.popleft()
                try:
                    remote = RemoteJob(trial_job.job, trial_job.key, target, trial_job.checkpoints)
                    running[remote.future] = trial_job, remote
                except Exception as error:
                    yield from handle_error(trial_job, error)
            for future in futures.wait(running, WAIT_SECONDS, futures.FIRST_COMPLETED).done:
                trial_job, remote = running.pop(future)
                try:
                    record = remote.get_record()
                except (Exception, SystemExit) as error:
                    yield from handle_error(trial_job, error)
                else:
                    yield trial_job, record
    finally:
        for _, remote in running.values():
            remote.cancel()
