"""Median greedy return with our defaults and with those of Stable-Baselines3, at equal steps.

Every evaluation is saved in data/defaults.csv when it finishes, and only missing ones are run.
Delete rows, or the file, to measure them again.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from statistics import median

import gymnasium as gym
import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import rlcourse as rl
from benchmarks.defaults_suite import (
    SUITE,
    SuiteTask,
    classify_outcome,
    get_episode_count,
    make_env,
)
from benchmarks.recorded_returns import get_recorded_returns
from benchmarks.timing import format_return, print_table
from rlcourse.envs.random_rollout import iterate_random_episode

OUR_SEED_COUNT, PEER_SEED_COUNT, RANDOM_SEED_COUNT = 5, 3, 10
EVALUATION_SEED, EVALUATION_ENV_COUNT = 1_000, 10


def measure_agent(agent: rl.Agent, env_id: str, steps: int) -> list[float]:
    """Train `agent`, and return each seed's mean greedy return."""
    env = partial(make_env, env_id) if env_id.startswith("MiniGrid") else env_id
    result = rl.train(agent, env, steps=steps, seeds=OUR_SEED_COUNT)
    return list(result.evaluate(get_episode_count(env_id)).mean(axis=1))


def measure_rlcourse(task: SuiteTask) -> list[float]:
    return measure_agent(getattr(rl, task.agent)(), task.env_id, task.steps)


def measure_sb3(task: SuiteTask) -> Iterator[float]:
    def make_flat_env() -> gym.Env:  # Stable-Baselines3 does not accept Blackjack's Tuple space
        env = make_env(task.env_id)
        is_tuple = isinstance(env.observation_space, gym.spaces.Tuple)
        return gym.wrappers.FlattenObservation(env) if is_tuple else env

    for seed in range(PEER_SEED_COUNT):
        model = getattr(sb3, task.agent)("MlpPolicy", make_flat_env(), seed=seed, device="cpu")
        model.learn(task.steps)
        envs = make_vec_env(make_flat_env, EVALUATION_ENV_COUNT, seed=EVALUATION_SEED * (seed + 1))
        yield float(np.mean(evaluate_policy(model, envs, get_episode_count(task.env_id))[0]))


def measure_random(task: SuiteTask) -> Iterator[float]:
    env, episode_count = make_env(task.env_id), get_episode_count(task.env_id)
    for seeds in np.arange(RANDOM_SEED_COUNT * episode_count).reshape(-1, episode_count).tolist():
        steps = (step for seed in seeds for step in [*iterate_random_episode(env, seed)][1:])
        yield sum(float(reward) for _, reward, *_ in steps) / episode_count


MEASUREMENTS = {"rlcourse": measure_rlcourse, "sb3": measure_sb3, "random": measure_random}


def get_returns(library: str, task: SuiteTask) -> list[float]:
    """Return the recorded evaluations of `library` on `task`, measuring them if there are none."""
    if library == "random":  # independent of the agent and the budget
        task = SuiteTask("", task.env_id, 0)
    key = {"library": library, "agent": task.agent, "env": task.env_id, "steps": str(task.steps)}
    return get_recorded_returns("defaults", key, partial(MEASUREMENTS[library], task))


def measure_rows(outcomes: Counter[str]) -> Iterator[list[str]]:
    for task in SUITE:
        ours, peer, random = (get_returns(library, task) for library in MEASUREMENTS)
        outcome = classify_outcome(ours, peer, random)
        outcomes[outcome] += 1
        split = "held out" if task.is_held_out else "tuning"
        medians = [format_return(median(returns)) for returns in (random, ours, peer)]
        yield [task.agent, task.env_id, split, f"{task.steps:,}", *medians, outcome]


def main() -> None:
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)  # it only costs SB3 time
    outcomes: Counter[str] = Counter()
    header = ["Agent", "Environment", "Split", "Steps", "Random", "Ours", "SB3", "Ours is"]
    print_table(header, measure_rows(outcomes))
    print(f"\nOf {len(SUITE)}: " + ", ".join(f"{count} {name}" for name, count in outcomes.items()))
