"""Run trainings to completion, in this process and on the other cores, with one progress bar."""

import time
from collections.abc import Sequence

from tqdm import tqdm

from rlcourse.training.distributed import DistributedTraining, distribute_trainings
from rlcourse.training.streaming import WORKERS
from rlcourse.training.tracking import TrackedTraining

SLICE_SECONDS = 0.1  # longer than a panel's, because nothing is drawn between slices
POLL_SECONDS = 0.005
MIN_PARALLEL_SECONDS = 2.0  # a shorter call would end before a new worker is warm
BAR_FORMAT = "{l_bar}{bar}| {elapsed} elapsed, {remaining} remaining"


def run_trainings(trainings: Sequence[TrackedTraining], core_count: int = 1) -> None:
    """Train `trainings` in order, while up to `core_count` − 1 workers take the later ones."""
    queue = [training for training in dict.fromkeys(trainings) if not training.loop_ended]
    distributed = [training for training in queue if isinstance(training, DistributedTraining)]
    is_parallel = bool(WORKERS.workers)
    start_time, start_progress = time.perf_counter(), _sum_progress(queue)
    # disable=None shows the bar on a terminal only, not in logs or notebooks.
    with tqdm(total=len(queue), bar_format=BAR_FORMAT, leave=False, disable=None) as progress_bar:
        try:
            while running := [training for training in queue if training.running]:
                if is_parallel:
                    distribute_trainings(distributed, core_count, keep_first_shard=True)
                _advance_first_local(running)
                for distributed_training in distributed:
                    distributed_training.poll_workers()
                _raise_first_error(queue)
                progress = _sum_progress(queue)
                progress_bar.update(progress - progress_bar.n)
                speed = (progress - start_progress) / (time.perf_counter() - start_time)
                is_parallel |= len(queue) - progress > MIN_PARALLEL_SECONDS * speed
            _raise_first_error(queue)
        except BaseException as error:
            first = next((training for training in queue if not training.loop_ended), None)
            for training in queue:
                if training is first or not training.is_shared:  # a panel continues the others
                    training.stop()
            error.add_note("rl.last_result() returns the partial result.")
            raise


def _sum_progress(trainings: list[TrackedTraining]) -> float:
    return sum(training.fraction for training in trainings)


def _advance_first_local(trainings: list[TrackedTraining]) -> None:
    for training in trainings:
        if not isinstance(training, DistributedTraining) or training.has_local_work:
            return training.advance(SLICE_SECONDS)
    time.sleep(POLL_SECONDS)


def _raise_first_error(trainings: list[TrackedTraining]) -> None:
    for training in trainings:
        if training.error:  # it failed in a panel's thread
            raise training.error
