"""Observation and reward normalization for A2C, TRPO and PPO."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from gymnasium.spaces import Box
from torch import Tensor

from rlcourse.agents.common.agent import Progress
from rlcourse.agents.common.rollout import Rollout, RolloutAgent, RolloutLearner
from rlcourse.envs.adapter import Task
from rlcourse.envs.leaves import is_byte_space, iterate_leaves
from rlcourse.envs.spaces import Spaces
from rlcourse.nets.actor_critic import ActorCritic
from rlcourse.nets.normalizers import RewardScaler
from rlcourse.nets.observations import convert_observations
from rlcourse.nets.optimizers import Optimizer
from rlcourse.runs import Runs
from rlcourse.settings import hparam


def needs_normalization(spaces: Spaces) -> bool:
    """Whether the observations have no image, and a `Box` that is neither bytes nor in [0, 1].

    Pixels and one-hot features are already scaled, and standardizing would amplify the rare ones.
    """
    return not spaces.images and any(
        (space.low < 0).any() or (space.high > 1).any()
        for _, space, _ in iterate_leaves(spaces.observation)
        if isinstance(space, Box) and not is_byte_space(space)
    )


@dataclass(frozen=True, kw_only=True)
class NormalizingAgent(RolloutAgent[ActorCritic]):
    """Base class of the actor-critics that can normalize their observations and rewards."""

    normalize_obs: bool | None = hparam(
        False,
        "whether to standardize observations by running statistics; None: yes, except for images, "
        "discrete or byte observations, those in [0, 1], and the input of a `features_extractor`",
    )
    normalize_reward: bool = hparam(
        False, "whether to train on rewards divided by the return's standard deviation"
    )

    def make_actor_critic(self, spaces: Spaces, runs: Runs, **options: Any) -> ActorCritic:
        normalize_obs = self.normalize_obs
        if normalize_obs is None:
            normalize_obs = not self.features_extractor and needs_normalization(spaces)
        return super().make_actor_critic(spaces, runs, normalize_obs=normalize_obs, **options)


class NormalizingLearner(RolloutLearner):
    """Adds the reward scaler to the training state. The policy holds the observation normalizer."""

    policy: ActorCritic

    def __init__(
        self, agent: NormalizingAgent, policy: ActorCritic, task: Task, optimizer: Optimizer
    ) -> None:
        super().__init__(policy, task, agent.n_envs, optimizer)
        self.agent = agent
        self.reward_scaler = RewardScaler(len(task.runs), agent.n_envs, agent.gamma)

    def collect_rollout(self, budget: int) -> Generator[Progress, None, Rollout]:
        """Collect the next rollout, and scale its rewards if `normalize_reward` is set."""
        rollout = yield from self.collector.collect_rollout(self.agent.rollout, budget)
        if self.agent.normalize_reward:
            return rollout._replace(reward=self.reward_scaler(rollout.reward, rollout.ended))
        return rollout

    def update_obs_normalizer(self, obs: Tensor) -> None:
        """Add `obs` to the running statistics, if the policy normalizes its observations."""
        if self.policy.moments is not None:
            self.policy.moments.update(convert_observations(obs[..., : self.policy.n_features]))
