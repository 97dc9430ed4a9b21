"""`train` and `compare`: run experiments to completion, and keep partial results on interrupt."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

from rlcourse.agents.common.agent import Agent
from rlcourse.agents.common.devices import Device
from rlcourse.envs.adapter import Env
from rlcourse.parallel.cores import get_core_count
from rlcourse.results.comparison import Comparison
from rlcourse.results.result import Result
from rlcourse.runs import Seeds, get_seed_list
from rlcourse.settings import NonNegative, validate_value
from rlcourse.training.cache import get_training
from rlcourse.training.callbacks import Callback, CallbackTraining
from rlcourse.training.checkpoints.resumable import ResumableTraining
from rlcourse.training.distributed import DistributedTraining
from rlcourse.training.execution import run_trainings
from rlcourse.training.guard import check_training_allowed
from rlcourse.training.job import Job
from rlcourse.training.trainer import TRAINING_LOCK, Measure
from rlcourse.training.warm_start import make_warm_start

_last_result: Result | Comparison | None = None


def train(
    agent: Agent,
    env: Env,
    *,
    steps: int,
    seeds: Seeds = 8,
    measure: Measure | None = None,
    device: Device = "cpu",
    cores: int | None = None,
    checkpoint_directory: str | os.PathLike[str] | None = None,
    checkpoint_seconds: float | None = None,
    force_resume: bool = False,
    callback: Callback | None = None,
    initial_result: Result | None = None,
) -> Result:
    """Train `agent` for `steps` steps on each seed, or reuse a result known to be identical.

    `env` is a Gymnasium id or a function that makes an environment. `seeds` is a count or a list.
    `measure(policy)`, if given, is called up to 100 times and returns extra diagnostics by name.
    `device`, such as "cuda", is where the networks train. The result's policy is on the CPU.
    `cores` limits the cores over which the groups of seeds of a large training are spread. If the
    seeds are one group, a given `cores` is the number of PyTorch threads.
    `checkpoint_directory` gets a checkpoint every `checkpoint_seconds` (default 60) and at the
    end. The same call resumes from it, and a call with more `steps` continues it.
    `force_resume` resumes it even if your code, the environment or `initial_result` has changed.
    `callback(step, metrics)` gets each point of the curves, as one value per seed by name. If it
    returns False, training stops.
    `initial_result` is an earlier result whose weights the training starts from.
    """
    global _last_result
    seeds, core_count = get_seed_list(seeds), get_core_count(cores)
    threads = 1 if cores is None else core_count
    warm_start = None if initial_result is None else make_warm_start(initial_result, seeds)
    interval = validate_value("checkpoint_seconds", checkpoint_seconds, NonNegative | None)
    force_resume = validate_value("force_resume", force_resume, bool)
    if checkpoint_directory is None and (force_resume or interval is not None):
        name = "force_resume" if force_resume else "checkpoint_seconds"
        raise ValueError(f"{name} needs a checkpoint_directory")
    if checkpoint_directory is not None or callback is not None:
        job = Job(agent, env, steps, seeds, measure, str(device), threads, warm_start)
        return _train_without_cache(job, callback, checkpoint_directory, interval, force_resume)

    training = get_training(agent, env, steps, seeds, measure, False, device, threads, warm_start)
    if training.is_shared and not agent.repeatable:  # each call must draw a new sample
        check_training_allowed(agent)
        training = DistributedTraining(training.job, None)
    trainings = {"": training}
    try:
        _complete_trainings(trainings, core_count)
    finally:
        result = _last_result = trainings[""].result
    return result


def _train_without_cache(
    job: Job,
    callback: Callback | None,
    directory: str | os.PathLike[str] | None,
    interval_seconds: float | None,
    force_resume: bool,
) -> Result:
    """A reused result would neither call `callback` nor leave a checkpoint in `directory`."""
    global _last_result
    training: CallbackTraining
    signals: AbstractContextManager[None] = nullcontext()
    with TRAINING_LOCK:
        if directory is None:
            check_training_allowed(job.agent)
            training = CallbackTraining(job, None, callback)
        else:
            training = ResumableTraining(
                job, None, callback, directory, interval_seconds, force_resume
            )
            signals = training.signals
    try:
        with signals:
            run_trainings([training])
    finally:
        training.stop()
        result = _last_result = training.result
    return result


def compare(
    arms: Mapping[str, Agent],
    env: Env,
    *,
    steps: int,
    seeds: Seeds = 8,
    measure: Measure | None = None,
    device: Device = "cpu",
    cores: int | None = None,
) -> Comparison:
    """Train each named agent in `arms` on the same seeds, or reuse results known to be identical.

    The methods are spread over `cores`, by default all, with the same curves as on one core.
    """
    global _last_result
    seeds, core_count = get_seed_list(seeds), get_core_count(cores)
    trainings = {
        name: get_training(agent, env, steps, seeds, measure, False, device)
        for name, agent in validate_methods(arms).items()
    }
    try:
        _complete_trainings(trainings, core_count)
    finally:
        results = {name: training.result for name, training in trainings.items()}
        comparison = _last_result = Comparison(results)
    return comparison


def last_result() -> Result | Comparison:
    """Return the result of the latest `train` or `compare`, even if it was interrupted."""
    if _last_result is None:
        raise LookupError("nothing has been trained yet")
    return _last_result


def validate_methods(methods: Mapping[str, Agent]) -> Mapping[str, Agent]:
    if not (
        isinstance(methods, Mapping) and methods and all(isinstance(name, str) for name in methods)
    ):
        raise TypeError(f'expected named agents, such as {{"DQN": rl.DQN()}}; got {methods!r}')
    return methods


def _complete_trainings(trainings: dict[str, DistributedTraining], core_count: int) -> None:
    run_trainings(list(trainings.values()), core_count)
    for name, training in trainings.items():
        if not training.loop_ended:  # the panel that shares it has stopped it
            trainings[name] = DistributedTraining(training.job, training.key)
            trainings[name].on_complete = training.on_complete
            run_trainings([trainings[name]], core_count)
