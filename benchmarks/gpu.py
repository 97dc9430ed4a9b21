"""Training on a CUDA device: Atari beside Stable-Baselines3, and many seeds beside the CPU and JAX.

A speed is the extra steps of a long run over a short one, divided by its extra seconds. That leaves
out the start of emulators and processes, and JAX's compilation, for every program alike.
"""

import os
from collections.abc import Callable

import numpy as np
import torch
from stable_baselines3.common.vec_env import SubprocVecEnv

import rlcourse as rl
from benchmarks.images import AtariExtractor, make_sb3_pong_envs, make_sb3_ppo
from benchmarks.timing import format_ratio, measure_speed, print_table
from benchmarks.training import WORKLOADS
from rlcourse.lessons.l17_pixels_and_robots.recorded import ATARI_PPO

CORE_COUNT, SEED_COUNT = os.cpu_count() or 1, 1024


def make_train_function(agent: rl.Agent, env: str, **options: object) -> Callable[[int], object]:
    return lambda steps: rl.train(agent, env, steps=steps, cores=CORE_COUNT, **options)


def print_speeds(work: str, speeds: dict[str, float]) -> None:
    """Print each speed, and the ratio of the first to it."""
    first_speed = next(iter(speeds.values()))
    rows = (
        [name, f"{speed:,.0f}", format_ratio(first_speed / speed)] for name, speed in speeds.items()
    )
    print_table([work, "Steps/s", "Speedup of the first row"], rows)


def compare_atari() -> None:
    train = make_train_function(ATARI_PPO, "Atari/Pong-v5", seeds=1, device="cuda")
    speeds = {"rlcourse, GPU": measure_speed(train, 2_048, 22_528)}
    model = make_sb3_ppo(ATARI_PPO, make_sb3_pong_envs(SubprocVecEnv), AtariExtractor, "cuda")
    speeds["Stable-Baselines3, GPU"] = measure_speed(model.learn, 2_048, 22_528)
    model.env.close()
    print_speeds("PPO on Pong, one seed", speeds)


def compare_many_seeds() -> None:
    from benchmarks import jax_ppo  # JAX reserves most of the GPU's memory on first use

    env, _, agent, _ = WORKLOADS["PPO"]
    trainers = {
        f"rlcourse, {name}": make_train_function(agent, env, seeds=SEED_COUNT, device=device)
        for name, device in {"GPU": "cuda", "CPU": "cpu"}.items()
    }
    budgets = 4_096, 12_288
    programs = {steps: jax_ppo.make_train_function(steps) for steps in budgets}
    trainers["JAX, GPU"] = lambda steps: programs[steps](np.arange(SEED_COUNT)).block_until_ready()
    speeds = {name: SEED_COUNT * measure_speed(train, *budgets) for name, train in trainers.items()}
    print_speeds(f"PPO on CartPole, {SEED_COUNT:,} seeds", speeds)


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    compare_atari()
    compare_many_seeds()
