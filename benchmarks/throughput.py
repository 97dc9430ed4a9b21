"""Throughput on a Python environment against a compiled one, and on 64 seeds against 8."""

from collections.abc import Iterator
from functools import partial

import gymnasium as gym

import rlcourse as rl
from benchmarks.timing import measure_min_seconds, print_table
from benchmarks.training import WORKLOADS


def measure_rows() -> Iterator[list[str]]:
    env, steps, agent, _ = WORKLOADS["PPO"]
    train = partial(rl.train, agent, steps=steps, cores=1)
    compiled, python = measure_min_seconds(
        [partial(train, env), partial(train, partial(gym.make, env))]
    )
    yield ["PPO on Gymnasium's CartPole, against the compiled one", f"{compiled / python:.2f}×"]

    train = partial(rl.train, rl.MuZero(), env, steps=2_000, cores=1)
    few, many = measure_min_seconds([partial(train, seeds=count) for count in (8, 64)], 1)
    yield ["MuZero on 64 seeds, against 8", f"{8 * few / many:.2f}×"]


def main() -> None:
    print_table(["Work, on one core", "Relative throughput"], measure_rows())
