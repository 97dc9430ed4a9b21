"""The default, which is every core, against `cores=1`: with new workers, and with warm ones."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import gymnasium as gym

import rlcourse as rl
from benchmarks.timing import format_ratio, measure_min_seconds, print_table
from benchmarks.training import WORKLOADS
from rlcourse.training.streaming import WORKERS


def make_jobs() -> dict[str, Callable[..., object]]:
    env, _, ppo, _ = WORKLOADS["PPO"]
    compare = {
        name: partial(rl.compare, {"a": agent, "b": replace(agent, lr=agent.lr / 2)}, env)
        for name, (_, _, agent, _) in WORKLOADS.items()
    }
    return {
        "`compare`, 2 × PPO, 80,000 steps": partial(compare["PPO"], steps=80_000),
        "`compare`, 2 × DQN, 8,000 steps": partial(compare["DQN"], steps=8_000),
        "`train`, PPO on 64 seeds, 20,000 steps": partial(
            rl.train, ppo, env, steps=20_000, seeds=64
        ),
        "`train`, PPO on a Python environment, 100,000 steps": partial(
            rl.train, ppo, partial(gym.make, env), steps=100_000
        ),
    }


def measure_rows() -> Iterator[list[str]]:
    for name, job in make_jobs().items():
        WORKERS.kill_workers()
        serial, cold, warm = measure_min_seconds(
            [partial(job, cores=1), job, job], repeats=1, clock=time.perf_counter
        )
        yield [name, f"{serial:.1f}", format_ratio(serial / cold), format_ratio(serial / warm)]
    WORKERS.kill_workers()


def main() -> None:
    header = ["Call, 8 seeds unless stated", "One core, s", "Speedup, first call", "Later calls"]
    print_table(header, measure_rows())
