"""A training that records whether its result can be reused, and the restoration of results."""

import copy
import functools
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, fields, replace

from rlcourse.nets.policy import Policy
from rlcourse.results.description import describe_value
from rlcourse.results.restore import restore_policy
from rlcourse.results.result import Result
from rlcourse.runs import get_seed_offset
from rlcourse.training.content_hash import GLOBAL_GENERATORS, compute_content_hash
from rlcourse.training.dependencies import Dependencies, record_dependencies
from rlcourse.training.guard import check_training_allowed
from rlcourse.training.job import Job, JobKey, get_random_state, matches_key, preserve_random_state
from rlcourse.training.trainer import TIME_SLICE_SECONDS, TRAINING_LOCK, Training


@dataclass(frozen=True)
class TrainingRecord:
    """A complete result, with the facts that decide whether and how it can be reused."""

    result: Result
    dependencies: Dependencies
    seconds: float
    is_policy_restorable: bool  # `make_policy` and the weights reproduce the trained policy


class TrackedTraining(Training):
    """Trains `job`, and records its dependencies and side effects unless `key` is None."""

    def __init__(self, job: Job, key: JobKey | None) -> None:
        self.job, self.key = job, key
        self.dependencies = copy.deepcopy(key.dependencies) if key else Dependencies()
        self.is_reused = False  # True if the result was loaded from the disk cache
        self.on_complete: Callable[[TrainingRecord], object] | None = None
        self._next_check_time = 0.0
        self._result_hash: str | None = None
        with record_dependencies(self.dependencies if key else None):
            super().__init__(
                job.agent, job.env, job.steps, job.seeds, job.measure, job.device, job.threads
            )
        if job.warm_start:
            job.warm_start.apply(job.agent, self.policy, self.task)
            self.result = self._build_result()

    def advance(self, seconds: float = TIME_SLICE_SECONDS) -> None:
        with TRAINING_LOCK:
            if not (self.key and self.running):
                return self._run_slice(seconds)
            random_state = hash_global_random_state()
            with record_dependencies(self.dependencies):
                self._run_slice(seconds)
            self.dependencies.has_side_effects |= hash_global_random_state() != random_state
            if self.loop_ended or time.perf_counter() > self._next_check_time:
                self._check_code_digest(self.key)
            if self.loop_ended:
                self._result_hash = _compute_result_hash(self.result)
                if self.on_complete:
                    self.on_complete(self.make_record())

    def adopt_record(self, record: TrainingRecord) -> None:
        """Complete this training with a result from the disk cache or from a worker."""
        self.adopt(restore_result(self.job, self.key, record))
        self.dependencies, self.seconds = record.dependencies, record.seconds
        self._result_hash = _compute_result_hash(self.result)
        if self.on_complete:
            self.on_complete(record)

    def is_reusable(self) -> bool:
        """Return whether another call with an equal key may use this training."""
        if self.dependencies.has_side_effects or not self.dependencies.is_current():
            return False
        # A caller may have mutated the arrays or the policy of a complete result.
        return self.running or (
            self.loop_ended and self._result_hash == _compute_result_hash(self.result)
        )

    def make_record(self) -> TrainingRecord:
        try:
            restored_hash = compute_content_hash(_rebuild_policy(self.job, self.result).policy)
            is_restorable = restored_hash == compute_content_hash(self.result.policy)
        except Exception:  # unhashable, or its state_dict changed structure during training
            is_restorable = False
        return TrainingRecord(self.result, self.dependencies, self.seconds, is_restorable)

    def _run_slice(self, seconds: float) -> None:
        """Do the work of `advance`, which tracks it."""
        super().advance(seconds)

    def _check_code_digest(self, key: JobKey) -> None:
        """Detect that training, or a cell running beside it, changed a value that it references."""
        start_time = time.perf_counter()
        self.dependencies.has_side_effects |= not matches_key(self.job, key)
        # Spend at most 2% of the training time on these checks.
        self._next_check_time = start_time + max(1.0, 50 * (time.perf_counter() - start_time))


class DeferredPolicyResult(Result):
    """A reused result whose policy is not determined by its weights, such as a `SingleRun`'s."""

    train_policy: Callable[[], Policy | None]

    @functools.cached_property
    def policy(self) -> Policy | None:
        return self.train_policy()


def restore_result(job: Job, key: JobKey | None, record: TrainingRecord) -> Result:
    """Return `record.result` with the environment of `job` and a usable policy."""
    # Only this process can read the source text of a notebook's functions.
    environment = record.result.environment | (
        {} if isinstance(job.env, str) else describe_value(job.env)
    )
    result = replace(
        record.result, agent=describe_value(job.agent), environment=environment, env=job.env
    )
    if result.policy is not None:
        return result
    if record.is_policy_restorable:
        return _rebuild_policy(job, result)
    deferred = object.__new__(DeferredPolicyResult)
    vars(deferred).update(
        {
            field.name: getattr(result, field.name)
            for field in fields(result)
            if field.name != "policy"
        },
        train_policy=functools.partial(_retrain_policy, job, key, record.dependencies),
    )
    return deferred


def _rebuild_policy(job: Job, result: Result) -> Result:
    with TRAINING_LOCK, preserve_random_state():
        return restore_policy(result, job.agent, job.env)


def _retrain_policy(job: Job, key: JobKey | None, dependencies: Dependencies) -> Policy | None:
    check_training_allowed(job.agent)
    if key and not (
        job.offset == get_seed_offset() and matches_key(job, key) and dependencies.is_current()
    ):
        raise RuntimeError(
            "This result was reused without its policy, which cannot be retrained because its code "
            "or inputs have since changed. Repeat the call that returned the result."
        )
    training = TrackedTraining(job, None)
    while training.running:
        training.advance()
    return training.result.policy


def _compute_result_hash(result: Result) -> str:
    policy = vars(result).get("policy")  # does not trigger a deferred policy
    state = list(policy.state_dict().values()) if policy is not None else []
    arrays = [result.steps, result.curves, result.latest, result.diverged, result.weights]
    return compute_content_hash([arrays, state])


def hash_global_random_state() -> str | None:
    """Hash the global generators, except in a background thread: cells draw from them too."""
    if threading.current_thread() is not threading.main_thread():
        return None
    python_state, *array_states = map(get_random_state, GLOBAL_GENERATORS)
    return compute_content_hash([hash(python_state[1]), array_states])
