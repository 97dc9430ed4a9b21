"""Sweeps in real processes: on other executors, killed, interrupted and resumed."""

import importlib
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import CancelledError, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
import pytest

import rlcourse as rl
from rlcourse.envs.probes import ConstantReward
from rlcourse.training.job import Job
from rlcourse.training.remote import RemoteJob
from rlcourse.training.transfer import WorkerMismatchError
from tests.training.stubs import Scripted, wait_until

CELL = """
import functools, os, time
from pathlib import Path
import gymnasium as gym, numpy as np, torch, rlcourse as rl

REWARD = 1.0

@functools.cache
def get_reward(action):
    return REWARD if action else 0 * get_reward(1)

class Coin(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(2)
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}
    def step(self, action):
        return 1, get_reward(int(action)) + self.np_random.random(), True, False, {}

gym.register("Coin-v0", Coin)

class ConstantNetwork(torch.nn.Module):
    def forward(self, obs):
        return int(REWARD)

def make_agent(kind):
    def loop(env, steps):
        if kind == "crash":
            os._exit(1)
        if kind.startswith("blocked") and Path("block").exists():
            Path(f"{os.getpid()}.pid").touch()
            time.sleep(600)
        net = ConstantNetwork()
        while True:
            env.reset()
            env.step(0)
            yield (lambda obs: net(obs)), {}
    return rl.DQN(warmup=8, hidden=(4,)) if kind == "DQN" else rl.SingleRun(loop)
"""
# It has no `if __name__ == "__main__"`.
SCRIPT = f"""{CELL}
import json, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
settings = {{"kind": ["DQN", "quick", "blocked 1", "blocked 2"]}}
sweep = rl.sweep(make_agent, "Coin-v0", settings, steps=40, seeds=2)
print(json.dumps([[trial.reused, trial.result.complete] for trial in sweep]))
"""


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    yield
    gym.registry.pop("Coin-v0", None)


def run_cell():
    exec(CELL, cell := {"__name__": "__main__"})
    return cell


@contextmanager
def make_dask_executor():
    from distributed import Client, LocalCluster

    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client.get_executor()


def make_spawn_executor():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


@pytest.mark.slow
@pytest.mark.parametrize("make_executor", [make_dask_executor, make_spawn_executor])
def test_custom_executor_returns_identical_results_with_policies(make_executor, monkeypatch):
    with make_executor() as executor:
        executor.submit(int).result()  # start the worker before the cell runs
        monkeypatch.setenv("RLCOURSE_SEED", "987")
        cell = run_cell()
        settings = {"kind": ["DQN", "SingleRun"]}
        sweep = rl.sweep(
            cell["make_agent"], "Coin-v0", settings, steps=40, seeds=2, executor=executor
        )
        assert executor.submit(os.getenv, "RLCOURSE_SEED").result() != "987"
    for trial in sweep:
        expected = rl.train(trial.agent, "Coin-v0", steps=40, seeds=2)
        np.testing.assert_array_equal(trial.result.curve(), expected.curve())
        np.testing.assert_array_equal(trial.result.evaluate(), expected.evaluate())
        assert rl.load(trial.path).seed_offset == 987
    cell["REWARD"] = 0.0
    assert cell["ConstantNetwork"]()(None) == 0, (
        "the worker's copy of the class has replaced the cell's"
    )


@pytest.mark.slow
def test_worker_crash_and_pickling_error_affect_one_trial_each():
    cell, lock = run_cell(), threading.Lock()

    def make_agent(kind):
        return rl.DQN(target=lambda *args: lock) if kind == "locked" else cell["make_agent"](kind)

    settings = {"kind": ["before", "crash", "locked", "after"]}
    with pytest.warns(UserWarning, match="cannot resume|2 of 4 trials failed"):
        sweep = rl.sweep(make_agent, "Coin-v0", settings, steps=4, seeds=1)
    assert [trial.path.exists() for trial in sweep] == [True, False, False, True]
    assert "cannot be copied" in str(sweep[2].error)


@pytest.mark.slow
def test_worker_runs_the_in_memory_version_of_a_module(tmp_path, monkeypatch):
    Path("my_env.py").write_text(CELL.replace('"Coin-v0", Coin', '"Coin-v0", "my_env:Coin"'))
    monkeypatch.syspath_prepend(tmp_path)
    import my_env

    Path("my_env.py").unlink()
    sweep = rl.sweep(
        my_env.make_agent, lambda: gym.make("Coin-v0"), {"kind": ["a"]}, steps=4, seeds=1
    )
    assert sweep.best.result.evaluate(1) > 1
    del sys.modules["my_env"]


def test_cancelled_thread_stops_training():
    Scripted.started_levels.clear()
    with ThreadPoolExecutor(1) as executor:
        remote = RemoteJob(Job(Scripted(), ConstantReward, 10**12, (0,)), None, executor)
        wait_until(lambda: Scripted.started_levels)
        remote.cancel()
        with pytest.raises(CancelledError):
            remote.get_record()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_killed_sweep_leaves_no_process_and_resumes(signal_number):
    Path("script.py").write_text(SCRIPT)
    Path("block").touch()
    command, descendants = [sys.executable, "script.py"], []
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as script:
        try:
            wait_until(lambda: list(Path().glob("*.pid")))
            descendants = script.children(recursive=True)
            assert int(next(Path().glob("*.pid")).stem) in [child.pid for child in descendants]
            script.send_signal(signal_number)
            wait_until(lambda: not any(map(is_alive, [script, *descendants])))
        finally:
            for process in filter(is_alive, [script, *descendants]):
                process.kill()
        assert ("The same call resumes" in script.stderr.read()) == (signal_number == signal.SIGINT)
    assert len(list(Path("rlcourse-sweeps").glob("*.npz"))) == 2
    if signal_number == signal.SIGKILL:
        Path("block").unlink()
        assert json.loads(subprocess.check_output(command)) == [[1, 1], [1, 1], [0, 1], [0, 1]]


@pytest.mark.slow
def test_worker_with_different_code_is_not_used(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    Path("reward_module.py").write_text("REWARD = 1.0")
    importlib.import_module("reward_module").REWARD = 2.0  # a worker would import 1.0
    cell = run_cell()
    source = "def get_reward(action):\n import reward_module\n return reward_module.REWARD"
    exec(source, cell)
    agent, options = cell["make_agent"]("DQN"), {"steps": 40, "seeds": 1}
    try:
        methods = {"local": agent, "remote": replace(agent, lr=0.1)}
        results = list(rl.compare(methods, "Coin-v0", cores=2, **options).values())
        results.append(rl.sweep(agent, "Coin-v0", {"lr": [0.2]}, **options)[0].result)
        assert all(np.nanmin(result.curve()) >= 2 for result in results)
        with make_spawn_executor() as executor, pytest.raises(WorkerMismatchError):
            rl.sweep(agent, "Coin-v0", {"lr": [0.3]}, executor=executor, **options)
    finally:
        del sys.modules["reward_module"]
