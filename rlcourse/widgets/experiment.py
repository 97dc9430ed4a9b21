"""The state of a live panel: its status, its trainings and those of its previous configurations."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple

from rlcourse.agents.single_run import uses_global_random_state
from rlcourse.parallel.cores import get_core_count
from rlcourse.training.distributed import DistributedTraining, distribute_trainings
from rlcourse.training.trainer import Training
from rlcourse.widgets.output_log import OutputLog

HISTORY_LENGTH = 2
MIN_HISTORY_PROGRESS = 0.25  # an unfinished configuration with less progress is discarded
MIN_ESTIMATE_PROGRESS = 0.01


class Status(Enum):
    QUEUED = auto()
    RUNNING = auto()
    FINISHED = auto()
    STOPPED = auto()
    FAILED = auto()


class Configuration(NamedTuple):
    """The values of the controls, and the training of each method at those values."""

    values: dict[str, Any]
    trainings: dict[str, DistributedTraining]

    @property
    def progress(self) -> float:
        return sum(training.fraction for training in self.trainings.values()) / len(self.trainings)

    @property
    def is_finished(self) -> bool:
        return all(training.loop_ended for training in self.trainings.values())

    def exclude_shared_trainings(self, other: Configuration) -> Configuration:
        """Return this configuration without the trainings that it shares with `other`."""
        shared = other.trainings.values()
        return Configuration(
            self.values, {k: v for k, v in self.trainings.items() if v not in shared}
        )


class Experiment:
    """Has no widgets and no lock. Only the scheduler modifies it."""

    def __init__(
        self,
        create_configuration: Callable[[dict[str, Any]], Configuration],
        values: dict[str, Any],
    ):
        self._create_configuration = create_configuration
        self._core_count = get_core_count()
        self.output = OutputLog()
        # `initial` keeps its trainings in the cache, where the lesson's claims look them up.
        self.initial = self.current = create_configuration(values)
        self.history: list[Configuration] = []  # most recent first
        self.status = Status.RUNNING  # a new panel starts at the front of the queue
        self.error: BaseException | None = None
        self._startup_seconds: dict[Training, float] = {}

    @property
    def is_active(self) -> bool:
        return self.status in (Status.QUEUED, Status.RUNNING)

    @property
    def has_local_work(self) -> bool:
        """Whether a training is running in this process, and not in a worker."""
        return any(training.has_local_work for training in self.current.trainings.values())

    @property
    def uses_global_rng(self) -> bool:
        """Whether a time slice swaps the state of the process-wide random generators."""
        return any(
            training.has_local_work and uses_global_random_state(training.agent, training.task)
            for training in self.current.trainings.values()
        )

    def restart(self, values: dict[str, Any], keep_history: bool) -> None:
        """Evaluate the methods at `values`. A method that has not changed keeps its training."""
        self.output.clear()
        with self.output.capture():
            configuration = self._create_configuration(values)
        self.history = self._select_history(configuration) if keep_history else []
        self.current, self.status, self.error = configuration, Status.RUNNING, None
        self._startup_seconds = {
            training: self._startup_seconds.get(training, 0.0)
            for training in configuration.trainings.values()
        }

    def advance(self) -> None:
        """Submit trainings to idle workers, and run one time slice of the slowest of the others."""
        trainings = list(dict.fromkeys(self.current.trainings.values()))
        with self.output.capture():
            distribute_trainings(trainings, self._core_count, keep_first_shard=False)
            if not (local := [training for training in trainings if training.has_local_work]):
                return
            training = min(local, key=lambda training: training.fraction)
            training.advance()
        if training.fraction == 0:
            self._startup_seconds[training] = training.seconds

    def update_status(self, is_first_in_queue: bool) -> None:
        """Derive `status` from the trainings, which a cell can also advance. Raise their error."""
        trainings = self.current.trainings.values()
        for training in trainings:
            training.poll_workers()
            if isinstance(training.error, Exception):
                raise training.error
        if any(training.running for training in trainings):
            is_remote = any(training.running and training.uses_workers for training in trainings)
            self.status = Status.RUNNING if is_first_in_queue or is_remote else Status.QUEUED
        else:
            self.status = Status.FINISHED if self.current.is_finished else Status.STOPPED

    def get_elapsed_seconds(self) -> float:
        """Return the time spent training, excluding the startup before each first step."""
        return self._combine_seconds(self._get_training_seconds)

    def estimate_remaining_seconds(self) -> float | None:
        """Extrapolate each training's rate, or return None if one has too little progress."""
        trainings = self.current.trainings.values()
        if any(training.fraction <= MIN_ESTIMATE_PROGRESS for training in trainings):
            return None
        return self._combine_seconds(
            lambda training: self._get_training_seconds(training) * (1 / training.fraction - 1)
        )

    def _get_training_seconds(self, training: Training) -> float:
        return max(training.seconds - self._startup_seconds.get(training, 0.0), 0.0)

    def _combine_seconds(self, get_seconds: Callable[[Training], float]) -> float:
        """Local trainings are interleaved, so their times add. Workers run concurrently."""
        trainings = self.current.trainings.values()
        local = sum(get_seconds(training) for training in trainings if not training.uses_workers)
        return max([local, *map(get_seconds, trainings)])

    def _select_history(self, configuration: Configuration) -> list[Configuration]:
        """Keep finished configurations, and an unfinished one only while it is the most recent."""
        history: list[Configuration] = []
        for previous in self.current, *self.history:
            changed = previous.exclude_shared_trainings(configuration)
            if not changed.trainings or previous in history:
                continue
            is_visible = changed.progress >= MIN_HISTORY_PROGRESS
            if changed.is_finished or (
                is_visible and not history and previous.values != configuration.values
            ):
                history.append(previous)
        return history[:HISTORY_LENGTH]
