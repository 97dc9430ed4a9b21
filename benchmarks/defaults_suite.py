"""The tasks on which default hyperparameters are compared, and the rule that decides a row.

The defaults were chosen on the tuning tasks, with seeds from 100. A held-out environment was not
used to choose the defaults of the agent in its row.
"""

from statistics import median
from typing import NamedTuple

import gymnasium as gym

TOLERANCE = 0.05  # the fraction of the better side's gain over random play that counts as equal
# These have short episodes and noisy returns.
EPISODE_COUNTS = {"FrozenLake-v1": 200, "FrozenLake8x8-v1": 200, "Blackjack-v1": 2_000}
DEFAULT_EPISODE_COUNT = 20
HELD_OUT_ENV_IDS = {
    "FrozenLake8x8-v1",
    "HalfCheetah-v5",
    "MiniGrid-Empty-Random-6x6-v0",
    "Pusher-v5",
    "Walker2d-v5",
}
A2C_TUNING_ENV_IDS = {"MiniGrid-Empty-Random-6x6-v0", "Walker2d-v5"}  # held out for the others


class SuiteTask(NamedTuple):
    agent: str
    env_id: str
    steps: int

    @property
    def is_held_out(self) -> bool:
        is_tuning_task = self.agent == "A2C" and self.env_id in A2C_TUNING_ENV_IDS
        return self.env_id in HELD_OUT_ENV_IDS and not is_tuning_task


SUITE = [
    SuiteTask("PPO", "CartPole-v1", 16_000),
    SuiteTask("PPO", "Acrobot-v1", 50_000),
    SuiteTask("PPO", "Pendulum-v1", 50_000),
    SuiteTask("PPO", "FrozenLake-v1", 40_000),
    SuiteTask("PPO", "InvertedPendulum-v5", 40_000),
    SuiteTask("PPO", "Hopper-v5", 60_000),
    SuiteTask("PPO", "Blackjack-v1", 10_000),
    SuiteTask("PPO", "InvertedDoublePendulum-v5", 20_000),
    SuiteTask("PPO", "MiniGrid-Empty-Random-5x5-v0", 16_000),
    SuiteTask("PPO", "Walker2d-v5", 30_000),
    SuiteTask("PPO", "HalfCheetah-v5", 30_000),
    SuiteTask("PPO", "MiniGrid-Empty-Random-6x6-v0", 16_000),
    SuiteTask("A2C", "CartPole-v1", 20_000),
    SuiteTask("A2C", "Acrobot-v1", 20_000),
    SuiteTask("A2C", "InvertedPendulum-v5", 20_000),
    SuiteTask("A2C", "MiniGrid-Empty-5x5-v0", 10_000),
    SuiteTask("A2C", "Blackjack-v1", 10_000),
    SuiteTask("A2C", "InvertedDoublePendulum-v5", 15_000),
    SuiteTask("A2C", "Walker2d-v5", 15_000),
    SuiteTask("A2C", "MiniGrid-Empty-Random-6x6-v0", 10_000),
    SuiteTask("A2C", "HalfCheetah-v5", 15_000),
    SuiteTask("A2C", "Pusher-v5", 15_000),
    SuiteTask("DQN", "CartPole-v1", 30_000),
    SuiteTask("DQN", "Acrobot-v1", 30_000),
    SuiteTask("DQN", "FrozenLake-v1", 30_000),
    SuiteTask("DQN", "Blackjack-v1", 15_000),
    SuiteTask("DQN", "MiniGrid-Empty-Random-5x5-v0", 20_000),
    SuiteTask("DQN", "FrozenLake8x8-v1", 30_000),
    SuiteTask("DQN", "MiniGrid-Empty-Random-6x6-v0", 20_000),
    SuiteTask("SAC", "Pendulum-v1", 4_000),
    SuiteTask("SAC", "InvertedPendulum-v5", 3_000),
    SuiteTask("SAC", "InvertedDoublePendulum-v5", 3_000),
    SuiteTask("SAC", "Reacher-v5", 3_000),
    SuiteTask("SAC", "Walker2d-v5", 3_000),
    SuiteTask("SAC", "Pusher-v5", 3_000),
]


def make_env(env_id: str) -> gym.Env:
    """Create `env_id`. MiniGrid's image is flattened, so that both libraries use an MLP on it."""
    if not env_id.startswith("MiniGrid"):
        return gym.make(env_id)
    from minigrid.wrappers import ImgObsWrapper

    return gym.wrappers.FlattenObservation(ImgObsWrapper(gym.make(env_id)))


def get_episode_count(env_id: str) -> int:
    """Return the number of episodes in one evaluation."""
    return EPISODE_COUNTS.get(env_id, DEFAULT_EPISODE_COUNT)


def classify_outcome(ours: list[float], peer: list[float], random: list[float]) -> str:
    """Compare the medians of `ours` and `peer`, which hold one evaluation per seed.

    The outcome is "random level" if neither exceeds the best evaluation in `random`.
    """
    best, difference = max(median(ours), median(peer)), median(ours) - median(peer)
    if best <= max(random):
        return "random level"
    if abs(difference) <= TOLERANCE * (best - median(random)):
        return "equal"
    return "better" if difference > 0 else "worse"
