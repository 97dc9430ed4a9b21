"""`cores=` selects processes and threads without changing results."""

import functools
import logging
import multiprocessing
import os
import subprocess
import sys
import time
import warnings
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
import pytest
import torch
from gymnasium.envs.classic_control import MountainCarEnv

import rlcourse as rl
from rlcourse.agents.common.devices import use_threads
from rlcourse.envs.classic_control import cartpole
from rlcourse.lessons.common.quick_agents import make_quick_dqn, make_quick_ppo
from rlcourse.nets.optimizers import Optimizer
from rlcourse.parallel import warm_workers
from rlcourse.parallel.cores import get_core_count
from rlcourse.training import streaming
from rlcourse.training.cache import get_training
from rlcourse.training.distributed import distribute_trainings
from rlcourse.training.streaming import WORKERS
from rlcourse.widgets.experiment import Status
from tests.compare import assert_close

TIMEOUT_SECONDS = 120
# The tests of one worker share it, because it takes seconds to start.
uses_worker = pytest.mark.usefixtures("idle_worker")


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(autouse=True)
def set_two_cores(monkeypatch):
    monkeypatch.delenv("RLCOURSE_CORES")
    monkeypatch.setattr("loky.cpu_count", lambda: 2)


@pytest.fixture(scope="module", autouse=True)
def kill_workers():
    yield
    WORKERS.kill_workers()


@pytest.fixture
def idle_worker():
    WORKERS.start_workers(1)
    wait_until(lambda: all(worker.is_idle for worker in WORKERS.workers))
    return WORKERS.get_idle_worker()


def make_agent(on_update=lambda: None, **overrides):
    """Return a DQN whose curve "process" is the id of the process that trained it."""

    def get_pid(*_):
        on_update()
        return {"process": os.getpid()}

    return make_quick_dqn(warmup=64, replay=rl.Uniform(watch=get_pid), **overrides)


def compare_with(agent, env="CartPole-v1", **options):
    """Return the result of `agent` as the second method, which a worker may take."""
    methods = {"first": make_agent(lr=0.1), "second": agent}
    return rl.compare(methods, env, **{"steps": 640, "seeds": 2} | options)["second"]


def get_pids(result):
    return set(result.curve("process")[:, -1].astype(int).tolist())


def assert_same_training(result, expected):
    assert result.complete and result.seeds == expected.seeds
    for name in expected.curves.keys() - {"process"}:
        assert np.array_equal(result.curve(name), expected.curve(name), equal_nan=True)
    assert all(np.array_equal(result.weights[k], v) for k, v in expected.weights.items())
    assert_close(result.evaluate(2), expected.evaluate(2))


def start_in_worker(agent, steps=10**8):
    training = get_training(agent, "CartPole-v1", steps, 2, None, offer=False)
    distribute_trainings([training], 2, keep_first_shard=False)
    assert training.uses_workers
    return training


def test_method_trains_in_worker_by_default_with_identical_curves(idle_worker, monkeypatch):
    spec = replace(gym.spec("CartPole-v1"), id="Short-v0", max_episode_steps=9)
    monkeypatch.setitem(gym.registry, spec.id, spec)  # not registered in workers
    serial, parallel = (compare_with(make_agent(), spec.id, cores=n) for n in (1, None))
    assert (get_pids(serial), get_pids(parallel)) == ({os.getpid()}, {idle_worker.process.pid})
    assert_same_training(parallel, serial)


def test_groups_of_seeds_are_spread_with_identical_curves(idle_worker):
    serial, parallel = (
        rl.train(make_agent(), "CartPole-v1", steps=640, seeds=50, cores=n) for n in (1, None)
    )
    assert get_pids(parallel) == {os.getpid(), idle_worker.process.pid}
    assert_same_training(parallel, serial)


@uses_worker
def test_worker_returns_the_policy_of_a_users_loop():
    def train_loop(env, steps):
        pid = os.getpid()
        for _ in range(steps):
            env.reset()
            env.step(0)
            yield (lambda obs: 1), {"process": pid}

    result = compare_with(rl.SingleRun(train_loop), steps=20)
    assert os.getpid() not in get_pids(result)
    assert result.get_policy().predict(np.zeros(4, np.float32)) == 1


@uses_worker
def test_changed_variable_is_changed_in_the_caller():
    calls = []
    result = compare_with(make_agent(lambda: calls.append(1)))
    assert get_pids(result) == {os.getpid()} and len(calls) == (640 - 64) // 32


@uses_worker
def test_file_is_written_once(tmp_path):
    def append_line():
        with (tmp_path / "log.txt").open("a") as file:
            file.write("update\n")

    compare_with(make_agent(append_line))
    assert (tmp_path / "log.txt").read_text().count("\n") == (640 - 64) // 32


@uses_worker
def test_output_and_warnings_reach_the_caller(capsys):
    compare_with(make_agent(lambda: print("update")))
    assert capsys.readouterr().out.count("update") == (640 - 64) // 32
    with pytest.warns(UserWarning, match="injected"):
        compare_with(make_agent(lambda: warnings.warn("injected", stacklevel=1)))


@uses_worker
def test_log_records_reach_the_caller(caplog):
    logger = logging.getLogger("learner")
    with caplog.at_level(logging.INFO):
        compare_with(make_agent(lambda: logger.info("update")))
    assert caplog.messages.count("update") == (640 - 64) // 32


@uses_worker
def test_error_is_raised_in_the_caller_and_other_result_is_kept():
    with pytest.raises(ZeroDivisionError) as raised:
        compare_with(make_agent(lambda: 1 / 0))
    assert raised.traceback[-1].path == Path(__file__)
    assert rl.last_result()["first"].complete


@uses_worker
@pytest.mark.parametrize(
    ("owner", "name", "replacement"),
    [
        (cartpole, "MAX_POSITION", 0.1),
        (Optimizer, "step", lambda self, gradient: None),
        (Optimizer, "step", functools.partialmethod(Optimizer._reset_momentum)),
        (Optimizer, "step", Optimizer._reset_momentum),
        (MountainCarEnv, "_height", lambda self, position: position),
    ],
)
def test_patched_library_stays_in_the_caller(owner, name, replacement, monkeypatch):
    monkeypatch.setattr(owner, name, replacement)
    agent = make_agent(lambda: rl.DQN)  # user code that references the package
    assert get_pids(compare_with(agent, "MountainCar-v0")) == {os.getpid()}


def test_worker_forgets_a_deleted_class_attribute(idle_worker):
    class Base:
        scale = 1

    class Options(Base):
        scale = 2

    def measure(policy):
        return {"scale": Options.scale}

    for expected_scale in 2, 1:
        wait_until(lambda: idle_worker.is_idle)
        result = compare_with(make_agent(), measure=measure)
        assert get_pids(result) == {idle_worker.process.pid}
        assert result.curve("scale")[0, -1] == expected_scale
        if expected_scale == 2:
            del Options.scale


@uses_worker
def test_policy_from_the_global_generator_stays_in_the_caller():
    class GlobalDQN(rl.DQN):
        def make_policy(self, spaces, runs):
            torch.rand(1)
            return super().make_policy(spaces, runs)

    agent = GlobalDQN(warmup=64, replay=make_agent().replay)
    assert get_pids(compare_with(agent)) == {os.getpid()}


@uses_worker
def test_environment_takes_no_extra_steps():
    steps = []

    def make_env():
        return gym.wrappers.TransformReward(gym.make("CartPole-v1"), lambda r: steps.append(r) or r)

    step_counts = []
    for cores in 1, None:
        steps.clear()
        compare_with(make_agent(), make_env, cores=cores)
        step_counts.append(len(steps))
    assert step_counts[0] == step_counts[1]


def test_worker_reads_the_callers_current_directory(idle_worker, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("input.txt").write_text("1")
    result = compare_with(make_agent(lambda: Path("input.txt").read_text()))
    assert get_pids(result) == {idle_worker.process.pid}


def test_stop_keeps_streamed_progress_and_frees_the_worker(idle_worker):
    training = start_in_worker(make_agent())
    wait_until(lambda: training.poll_workers() or training.result.steps_taken.min() > 1_000)
    training.stop()
    assert not (training.running or training.result.complete)
    assert training.result.evaluate(1).shape == (2, 1)
    wait_until(lambda: idle_worker.is_idle)


def test_panel_trains_in_worker_and_compare_reuses_it(idle_worker):
    methods = {"only": make_agent()}
    panel = rl.live(methods, "CartPole-v1", steps=640, seeds=2)
    try:
        result = panel.wait()["only"]
        assert panel.experiment.status is Status.FINISHED
        assert get_pids(result) == {idle_worker.process.pid}
        assert rl.compare(methods, "CartPole-v1", steps=640, seeds=2)["only"] is result
    finally:
        panel.close()


@pytest.mark.slow
def test_training_continues_in_the_caller_after_its_worker_dies(idle_worker):
    expected = rl.train(make_agent(), "CartPole-v1", steps=30_000, seeds=2)
    training = start_in_worker(make_agent(), steps=30_000)
    wait_until(lambda: training.poll_workers() or training.fraction > 0)
    idle_worker.kill()
    fractions = [training.fraction]
    while training.running:
        training.advance()
        fractions.append(training.fraction)
    assert fractions == sorted(fractions)
    assert_same_training(training.result, expected)


@pytest.mark.slow
def test_stop_kills_a_worker_that_hangs(idle_worker):
    training = start_in_worker(make_agent(lambda: time.sleep(3600)))
    training.stop()
    wait_until(lambda: not idle_worker.is_alive)


@pytest.mark.slow
def test_unguarded_script_starts_workers_that_die_with_it(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import time\n"
        "from rlcourse.training.streaming import WORKERS\n"
        "WORKERS.start_workers(1)\n"
        "while not WORKERS.get_idle_worker():\n"
        "    time.sleep(0.01)\n"
        "print(WORKERS.workers[0].process.pid, flush=True)\n"
        "time.sleep(3600)\n"
    )
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as caller:
        worker = psutil.Process(int(caller.stdout.readline()))
        caller.kill()
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_no_worker_starts_without_free_memory(monkeypatch):
    memory = psutil.virtual_memory()._replace(available=warm_workers.RESERVED_BYTES)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    workers = warm_workers.WorkerSet(streaming._warm_up_worker)
    workers.start_workers(2)
    assert workers.workers == []


def test_core_count(monkeypatch):
    assert [get_core_count(cores) for cores in (None, 1, 64)] == [2, 1, 2]
    with monkeypatch.context() as patch:
        patch.setattr(multiprocessing.current_process(), "name", "Process-1")
        assert [get_core_count(cores) for cores in (None, 2)] == [1, 2]
    monkeypatch.setenv("RLCOURSE_CORES", "1")
    assert [get_core_count(cores) for cores in (None, 2)] == [1, 1]
    monkeypatch.setenv("RLCOURSE_CORES", "all")
    with pytest.raises(ValueError, match="RLCOURSE_CORES must be an integer"):
        get_core_count()


def test_train_limits_threads_to_available_cores():
    def get_threads(policy):
        return {"threads": torch.get_num_threads()}

    for cores, expected_threads in (None, 1), (1, 1), (64, 2):
        result = rl.train(
            make_quick_ppo(), "CartPole-v1", steps=64, cores=cores, measure=get_threads
        )
        assert np.nanmax(result.curve("threads")) == expected_threads
    with pytest.raises(ValueError, match="cores must be an integer"):
        rl.train(make_quick_ppo(), "CartPole-v1", steps=64, cores=0)


def test_evaluate_uses_one_thread_and_restores_thread_count(monkeypatch):
    result, observed = rl.train(make_quick_ppo(), "CartPole-v1", steps=8, seeds=1), set()
    act = result.policy.act
    monkeypatch.setattr(
        result.policy, "act", lambda *a: observed.add(torch.get_num_threads()) or act(*a)
    )
    with use_threads(2):
        result.evaluate(1)
        assert (observed, torch.get_num_threads()) == ({1}, 2)
