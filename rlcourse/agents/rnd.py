"""DQN with the exploration bonus of random network distillation (Burda et al., 2019)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from rlcourse.agents.common.intrinsic_reward import IntrinsicRewardDQN, IntrinsicRewardLearner
from rlcourse.equations.exploration import distillation_error
from rlcourse.equations.shapes import assert_equal_shape
from rlcourse.nets.normalizers import RunningMeanStd
from rlcourse.nets.novelty import RandomDistillation
from rlcourse.nets.observations import convert_observations
from rlcourse.nets.optimizers import Adam
from rlcourse.nets.q_network import QNetwork
from rlcourse.replay.buffer import ReplayBuffer
from rlcourse.replay.storage import Batch
from rlcourse.runs import Runs
from rlcourse.settings import NonNegative, Width, hparam


@dataclass(frozen=True, kw_only=True)
class RND(IntrinsicRewardDQN):
    """Adds to the reward a predictor's error in imitating a frozen random network at s′."""

    embedding_size: Width = hparam(16, "outputs of the frozen network and of the predictor")
    predictor_lr: NonNegative = hparam(1e-3, "the predictor's learning rate")
    error: Callable[..., Tensor] = hparam(distillation_error, "computes the prediction error")

    def make_learner(self, policy: QNetwork, runs: Runs, buffer: ReplayBuffer) -> RNDLearner:
        return RNDLearner(self, policy, runs, buffer)


class RNDLearner(IntrinsicRewardLearner):
    """DQN's training state, the two networks of RND, and the statistics of their error."""

    agent: RND

    def __init__(self, agent: RND, policy: QNetwork, runs: Runs, buffer: ReplayBuffer) -> None:
        super().__init__(agent, policy, runs, buffer)
        sizes = [policy.n_features, *agent.hidden, agent.embedding_size]
        self.distillation = RandomDistillation(runs, sizes, agent.error)
        self.predictor_optimizer = Adam(self.distillation.predictor, runs, agent.predictor_lr)
        self.error_normalizer = RunningMeanStd(len(runs), 1)

    def select_action(self, obs: np.ndarray, step: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        features = convert_observations(obs[..., : self.policy.n_features])
        self.distillation.normalizer.update(features)
        return super().select_action(obs, step)

    def compute_bonus(self, batch: Batch) -> Tensor:
        """Return β times the normalized error, and train the predictor on the same batch."""
        error = self.distillation(batch.next_obs[..., : self.policy.n_features])
        assert_equal_shape(error=error, reward=batch.reward)
        self.predictor_optimizer.minimize(error.mean(dim=-1))
        error = error.detach().unsqueeze(-1)
        self.error_normalizer.update(error)
        return self.agent.bonus_scale * self.error_normalizer(error, center=False).squeeze(-1)
