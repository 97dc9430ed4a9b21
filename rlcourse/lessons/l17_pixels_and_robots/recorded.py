"""The recorded runs: their training arguments, and the reader of their data files."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import rlcourse as rl
from rlcourse.bundled import DATA, read_table
from rlcourse.lessons.common.quick_agents import make_quick_dqn, make_quick_ppo

POINT_COUNT = 50
MINATAR_DQN_PATH = DATA / "minatar_dqn_0.npz"  # the first seed of "minatar_dqn", with weights
PONG_PPO_PATH = DATA / "pong_ppo_annealed_0.npz"


class Plan(NamedTuple):
    """The arguments of one `rl.train` call."""

    agent: rl.Agent
    env: str
    steps: int
    seeds: int
    episode_count: int = 30  # of the evaluation
    initial_plan: str | None = None  # the plan whose result is its `initial_result`


ATARI_PPO = make_quick_ppo(
    hidden=(256,), activation="relu", shared=True, normalize_obs=False, normalize_reward=False,
    lr=5e-4, n_envs=16, rollout=64, epochs=3, batch_size=256,
    entropy_weight=0.01, value_weight=0.25,
)  # fmt: skip
PLANS = {
    "minatar_ppo": Plan(
        make_quick_ppo(
            hidden=(128,), activation="relu", shared=True,
            lr=3e-3, lam=0.9, n_envs=32, rollout=32, epochs=3, entropy_weight=0.04,
        ),
        "MinAtar/Breakout-v0", steps=1_000_000, seeds=3,
    ),
    "minatar_dqn": Plan(
        make_quick_dqn(
            hidden=(128,), lr=1e-3, n_step=1, batch_size=128, train_every=32,
            replay=rl.Uniform(capacity=100_000), warmup=5_000, target_every=1_000,
            epsilon=0.1, explore_steps=100_000,
        ),
        "MinAtar/Breakout-v0", steps=1_000_000, seeds=3,
    ),
    "atari_ppo": Plan(ATARI_PPO, "Atari/Breakout-v5", steps=250_000, seeds=1),
    "pong_ppo": Plan(
        replace(ATARI_PPO, anneal=False), "Atari/Pong-v5", steps=2_000_000, seeds=1,
        episode_count=10,
    ),
    "pong_ppo_annealed": Plan(
        replace(ATARI_PPO, lr=3e-4), "Atari/Pong-v5", steps=1_200_000, seeds=1,
        episode_count=10, initial_plan="pong_ppo",
    ),
    "mujoco_ppo": Plan(
        make_quick_ppo(normalize_obs=True, normalize_reward=True),
        "InvertedPendulum-v5", steps=80_000, seeds=8,
    ),
}  # fmt: skip


class Recording(NamedTuple):
    """The results of a `Plan`. Every array but `steps` has a row for each seed."""

    steps: np.ndarray  # (points,)
    returns: np.ndarray  # (seeds, points): of training episodes, exploration included
    seconds: np.ndarray  # of CPU, spent on training
    final_return: np.ndarray  # the trained policy's mean return in evaluation
    random_return: np.ndarray  # that of uniformly random actions

    @property
    def late_return(self) -> np.ndarray:
        """The mean return in the last tenth of training."""
        return self.returns[:, self.steps > 0.9 * self.steps[-1]].mean(axis=1)


def get_recording_path(name: str, directory: Path = DATA) -> Path:
    return directory / f"{name}.csv"


def read_recording(name: str, directory: Path = DATA) -> Recording:
    rows = read_table(get_recording_path(name, directory))
    steps = [column for column in rows[0] if column.isdigit()]
    return Recording(
        np.array(steps, int),
        np.array([[row[step] for step in steps] for row in rows], float),
        *(np.array([row[key] for row in rows], float) for key in ("seconds", "final", "random")),
    )
