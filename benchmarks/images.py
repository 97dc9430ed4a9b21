"""PPO on MinAtar and Atari against Stable-Baselines3: equal networks and updates, on one core."""

from collections.abc import Iterator
from functools import partial

import gymnasium as gym
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecFrameStack
from torch import nn

import rlcourse as rl
from benchmarks.timing import format_ratio, measure_speed, print_table
from rlcourse.envs.factory import make_env
from rlcourse.lessons.l17_pixels_and_robots.recorded import ATARI_PPO, PLANS


class AtariExtractor(BaseFeaturesExtractor):
    """The trunk of `ATARI_PPO`, for Stable-Baselines3."""

    def __init__(self, observation_space: gym.Space) -> None:
        super().__init__(observation_space, 256)
        self.layers = nn.Sequential(
            nn.Conv2d(4, 16, 8, 4), nn.ReLU(), nn.Conv2d(16, 32, 4, 2), nn.ReLU(),
            nn.Flatten(), nn.Linear(32 * 9 * 9, 256), nn.ReLU(),
        )  # fmt: skip

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        return self.layers(obs)


class MinAtarExtractor(BaseFeaturesExtractor):
    """The trunk of the recorded MinAtar PPO, for Stable-Baselines3."""

    def __init__(self, observation_space: gym.Space) -> None:
        super().__init__(observation_space, 128)
        self.layers = nn.Sequential(
            nn.Conv2d(4, 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(16 * 8 * 8, 128), nn.ReLU()
        )

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        return self.layers(obs.movedim(-1, 1))


def make_sb3_ppo(agent: rl.Agent, envs: VecEnv, extractor: type, device: str = "cpu") -> sb3.PPO:
    """Create the equivalent of the PPO `agent`."""
    assert isinstance(agent, rl.PPO)
    return sb3.PPO(
        "CnnPolicy", envs, n_steps=agent.rollout, n_epochs=agent.epochs,
        batch_size=agent.batch_size, ent_coef=agent.entropy_weight, device=device,
        policy_kwargs={"features_extractor_class": extractor, "net_arch": []},
    )  # fmt: skip


def make_sb3_pong_envs(vec_env_class: type = DummyVecEnv) -> VecEnv:
    options = {"frameskip": 1}
    envs = make_atari_env(
        "ale_py:ALE/Pong-v5", ATARI_PPO.n_envs, env_kwargs=options, vec_env_cls=vec_env_class
    )
    return VecFrameStack(envs, 4)


def measure_row(
    agent: rl.Agent, env: str, seeds: int, model: sb3.PPO, long_steps: int
) -> list[str]:
    peer_speed = measure_speed(model.learn, 1_024, long_steps)
    speed = seeds * measure_speed(
        lambda steps: rl.train(agent, env, steps=steps, seeds=seeds, cores=1), 1_024, long_steps
    )
    speeds = f"{peer_speed:,.0f}", f"{speed:,.0f}"
    return [env, str(seeds), *speeds, format_ratio(speed / peer_speed)]


def measure_rows() -> Iterator[list[str]]:
    agent, env, *_ = PLANS["minatar_ppo"]
    assert isinstance(agent, rl.PPO)
    model = make_sb3_ppo(
        agent, make_vec_env(partial(make_env, env), agent.n_envs), MinAtarExtractor
    )
    yield measure_row(agent, env, 8, model, 7_168)
    model = make_sb3_ppo(ATARI_PPO, make_sb3_pong_envs(), AtariExtractor)
    yield measure_row(ATARI_PPO, "Atari/Pong-v5", 1, model, 4_096)


def main() -> None:
    torch.set_num_threads(1)
    header = ["Environment", "Our seeds", "SB3, steps/s", "rlcourse, steps/s", "Speedup"]
    print_table(header, measure_rows())
