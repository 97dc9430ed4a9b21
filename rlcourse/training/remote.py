"""Run a job on an executor: in a thread, in another process, or on another computer."""

import os
import shutil
import threading
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rlcourse.parallel.serialization import (
    deserialize_response,
    serialize_response,
)
from rlcourse.training.checkpoints.file import CheckpointError
from rlcourse.training.checkpoints.trial import TrialCheckpoints, create_training
from rlcourse.training.dependencies import VARIABLE, compute_input_digest
from rlcourse.training.job import Job, JobKey
from rlcourse.training.tracking import TrainingRecord
from rlcourse.training.trainer import TRAINING_LOCK
from rlcourse.training.transfer import WorkerMismatchError, pack_job, unpack_job

if hasattr(os, "register_at_fork"):  # a process forked while a panel holds the lock would deadlock
    os.register_at_fork(
        before=TRAINING_LOCK.acquire,
        after_in_parent=TRAINING_LOCK.release,
        after_in_child=TRAINING_LOCK.release,
    )


class RemoteJob:
    """A job submitted to an executor. When `future` is done, `get_record` does not block."""

    def __init__(
        self,
        job: Job,
        key: JobKey | None,
        executor: Executor,
        checkpoints: TrialCheckpoints | None = None,
    ) -> None:
        self._cancelled = threading.Event()
        self.future: Future[Any]
        if isinstance(executor, ThreadPoolExecutor):
            self.future = executor.submit(_run_job, job, key, self._cancelled, checkpoints)
            return
        payload, self._classes = pack_job(job, key)
        self.future = executor.submit(_run_serialized_job, payload, checkpoints)

    def get_record(self) -> TrainingRecord:
        response = self.future.result()
        if isinstance(response, TrainingRecord):
            return response
        record: TrainingRecord = deserialize_response(response, self._classes)
        for name, digest in record.dependencies.inputs.items():
            # A job may rewrite its own files, and an input may exist on the worker only.
            is_stable = name.startswith(VARIABLE) or not record.dependencies.has_side_effects
            if is_stable and compute_input_digest(name) not in (None, digest):
                raise WorkerMismatchError(
                    f"The {name} differs between a worker and this process. Restart the workers, "
                    "or omit `executor`."
                )
        return record

    def cancel(self) -> None:
        self._cancelled.set()
        self.future.cancel()


def _run_job(
    job: Job, key: JobKey | None, cancelled: threading.Event, checkpoints: TrialCheckpoints | None
) -> TrainingRecord:
    try:
        with TRAINING_LOCK:
            training = create_training(job, key, checkpoints)
        while training.running:
            if cancelled.is_set():
                training.stop()
                raise CancelledError
            training.advance()
    except CheckpointError:  # the trial's checkpoint is damaged, so it starts again
        if not (checkpoints and checkpoints.directory.is_dir()):
            raise
        shutil.rmtree(checkpoints.directory)
        return _run_job(job, key, cancelled, checkpoints)
    return training.make_record()


def _run_serialized_job(payload: bytes, checkpoints: TrialCheckpoints | None) -> bytes:
    """Run a job in a worker process, and restore that process's global state afterwards."""
    with unpack_job(payload) as (job, key, classes):
        record = _run_job(job, key, threading.Event(), checkpoints)
    result = replace(record.result, env=None)
    with suppress(Exception):  # `restore_result` replaces a policy that cannot be pickled
        return serialize_response(replace(record, result=result), classes)
    return serialize_response(replace(record, result=replace(result, policy=None)), classes)
