"""Tested hyperparameters and budgets for common tasks. docs/benchmarks.md has their scores."""

from typing import NamedTuple

from rlcourse.agents.a2c import A2C
from rlcourse.agents.common.agent import Agent
from rlcourse.agents.dqn import DQN
from rlcourse.agents.muzero import MuZero
from rlcourse.agents.ppo import PPO
from rlcourse.agents.sac import SAC
from rlcourse.replay.uniform import Uniform


class Preset(NamedTuple):
    """An agent, and the `steps` with which it was tested."""

    agent: Agent
    steps: int


# A linear Q-function of a one-hot state is a table. It starts near 0, above the value of wandering.
TAXI_DQN = DQN(
    hidden=(), lr=0.03, gamma=0.95, n_step=1, n_envs=32, train_every=32, batch_size=256,
    explore_steps=20_000,
)  # fmt: skip
CARTPOLE_PPO = PPO(
    hidden=(32, 32), lr=3e-3, n_envs=8, rollout=128, epochs=4, batch_size=256, lam=0.95,
    entropy_weight=0.0, normalize_obs=False, normalize_reward=False,
)  # fmt: skip
MOUNTAIN_CAR_PPO = PPO(
    lr=1e-3, anneal=False, lam=0.98, n_envs=16, rollout=16, epochs=4, entropy_weight=0.0
)
CARTPOLE_DQN = DQN(
    lr=2e-3, n_step=5, n_envs=32, train_every=32, batch_size=64, target_every=128,
    explore_steps=19_000, replay=Uniform(capacity=20_000),
)  # fmt: skip
CARTPOLE_MUZERO = MuZero(
    gamma=0.99, n_step=50, hidden=(64,), support=12, simulations=8, unroll=3, batch_size=64,
    temperatures=(1.0, 0.5, 0.25, 0.25),
)  # fmt: skip

PRESETS: dict[str, dict[str, Preset]] = {
    "PPO": {
        "CartPole-v1": Preset(CARTPOLE_PPO, 100_000),
        "Acrobot-v1": Preset(PPO(), 50_000),
        "MountainCar-v0": Preset(MOUNTAIN_CAR_PPO, 160_000),
        "Pendulum-v1": Preset(PPO(), 50_000),
        "InvertedPendulum-v5": Preset(PPO(), 40_000),
    },
    "A2C": {
        "CartPole-v1": Preset(A2C(), 20_000),
        "Acrobot-v1": Preset(A2C(), 20_000),
        "InvertedPendulum-v5": Preset(A2C(), 20_000),
    },
    "DQN": {
        "CartPole-v1": Preset(CARTPOLE_DQN, 100_000),
        "FrozenLake-v1": Preset(DQN(), 30_000),
        "Taxi-v4": Preset(TAXI_DQN, 100_000),
    },
    "SAC": {"Pendulum-v1": Preset(SAC(), 4_000)},
    "MuZero": {"CartPole-v1": Preset(CARTPOLE_MUZERO, 100_000)},
}


def get_preset(agent_name: str, env_id: str) -> Preset:
    """Return `(agent, steps)` for `rl.train`, as in `get_preset("PPO", "Pendulum-v1")`."""
    if not (isinstance(agent_name, str) and isinstance(env_id, str)):
        raise TypeError(
            'expected two names, such as get_preset("PPO", "Pendulum-v1"); '
            f"got {agent_name!r} and {env_id!r}"
        )
    if preset := PRESETS.get(agent_name, {}).get(env_id):
        return preset
    available = "".join(f"\n  {name}: {', '.join(presets)}" for name, presets in PRESETS.items())
    raise ValueError(f"there is no preset for {agent_name!r} on {env_id!r}. There are:{available}")
