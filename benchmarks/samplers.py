"""The time of a PER update, and the training overhead of each replay method."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch

import rlcourse as rl
from benchmarks.timing import format_ratio, measure_min_seconds, print_table
from rlcourse.envs.adapter import Transition
from rlcourse.lessons.common.quick_agents import make_quick_dqn, make_quick_sac
from rlcourse.replay.sampler import Context
from rlcourse.replay.storage import Storage

ITERATIONS = 300
HAS_TIANSHOU = find_spec("tianshou") is not None  # optional: it requires an older pandas
REPLAY_METHODS = [
    "Prioritized", "Ranked", "Greedy", "Attentive", "Forgetful", "ERO", "NERS", "Dynamic",
    "Hindsight",
]  # fmt: skip


def make_rlcourse_job(seeds: int, capacity: int, batch_size: int) -> partial[None]:
    storage = Storage(seeds, capacity, n_envs=capacity)
    zeros = np.zeros((seeds, capacity), np.float32)
    sampler = rl.Prioritized(capacity=capacity).build(storage, rl.Runs(seeds))
    obs, all_false = np.ones((seeds, capacity, 4), np.float32), zeros > 0
    sampler.store(Transition(obs, zeros.astype(int), zeros, obs, all_false, all_false))

    def sample_and_update(errors: torch.Tensor) -> None:
        for td_error in errors:
            indices, _ = sampler.sample(batch_size, Context())
            sampler.batch(indices, 0.99, 1)
            sampler.scored(indices, td_error)

    return partial(sample_and_update, torch.rand(ITERATIONS, seeds, batch_size))


def make_tianshou_job(capacity: int, batch_size: int) -> partial[None]:
    from tianshou.data import Batch, PrioritizedReplayBuffer

    buffer = PrioritizedReplayBuffer(capacity, alpha=0.6, beta=0.4)
    zeros, obs = np.zeros(capacity), np.ones((capacity, 4), np.float32)
    flags = dict.fromkeys(["terminated", "truncated", "done"], zeros > 0)
    buffer.set_batch(Batch(obs=obs, obs_next=obs, act=zeros, rew=zeros, **flags))
    buffer._size = capacity  # adding a million transitions one by one would take minutes
    buffer.init_weight(np.arange(capacity))

    def sample_and_update(errors: np.ndarray) -> None:
        for td_error in errors:
            _, indices = buffer.sample(batch_size)
            buffer.update_weight(indices, td_error)

    return partial(sample_and_update, torch.rand(ITERATIONS, batch_size).numpy())


def measure_updates() -> Iterator[list[str]]:
    for power, batch_size in (14, 32), (14, 256), (20, 32), (20, 256):
        jobs = [make_rlcourse_job(seeds, 2**power, batch_size) for seeds in (8, 1)]
        if HAS_TIANSHOU:
            jobs.append(make_tianshou_job(2**power, batch_size))
        seconds = measure_min_seconds(jobs, repeats=5)
        seconds[0] /= 8  # per seed
        row = [f"2^{power}", str(batch_size), *(f"{1e6 * s / ITERATIONS:.0f}" for s in seconds)]
        yield row + [format_ratio(seconds[-1] / seconds[0])] * HAS_TIANSHOU


def measure_overheads() -> Iterator[list[str]]:
    dqn, sac = make_quick_dqn(n_step=1, n_envs=8, train_every=8, warmup=200), make_quick_sac()
    agents: dict[str, rl.Agent] = {"Uniform": dqn}
    for name in REPLAY_METHODS:
        agents[name] = replace(dqn, replay=getattr(rl, name)())
    agents["Competitive"] = rl.Competitive(agent=dqn)
    jobs = [partial(rl.train, agent, rl.BitFlipping, steps=4_000) for agent in agents.values()]
    seconds = measure_min_seconds(jobs, repeats=2)
    for name, method_seconds in list(zip(agents, seconds, strict=True))[1:]:
        yield [name, "DQN, bit flipping", f"{method_seconds / seconds[0]:.2f}×"]

    sac_agents = sac, replace(sac, remember_forget=rl.RememberForget())
    sac_seconds, refer_seconds = measure_min_seconds(
        [partial(rl.train, a, "Pendulum-v1", steps=2_000) for a in sac_agents], 2
    )
    yield ["RememberForget", "SAC, Pendulum", f"{refer_seconds / sac_seconds:.2f}×"]


def main() -> None:
    torch.set_num_threads(1)
    header = ["Capacity", "Batch", "Per seed of 8, µs", "1 seed, µs"]
    header += ["Tianshou, µs", "Speedup per seed of 8"] * HAS_TIANSHOU
    print_table(header, measure_updates())
    print_table(["Method", "Workload", "Time relative to uniform replay"], measure_overheads())
