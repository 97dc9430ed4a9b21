"""SAC's networks: a squashed Gaussian actor, critics of state and action, and a temperature."""

import math
from collections.abc import Sequence
from typing import Unpack

import numpy as np
import torch
from torch import Tensor, nn

from rlcourse.equations.soft import squashed_log_prob
from rlcourse.nets.heads import POLICY_OUTPUT_GAIN, Gaussian
from rlcourse.nets.layers import MLP, InputOptions
from rlcourse.nets.observations import convert_observations
from rlcourse.nets.policy import Policy
from rlcourse.runs import Runs

LOG_STD_RANGE = -20, 2


class Critics(nn.ModuleList):
    """Independent estimates of Q(s, a), as (runs, ..., critics)."""

    def forward(self, obs: Tensor, action: Tensor) -> Tensor:
        inputs = torch.cat([convert_observations(obs), action], dim=-1)
        return torch.cat([critic(inputs) for critic in self], dim=-1)


class SoftActorCritic(Policy):
    """Acts with a = tanh u, where u is Gaussian with a state-dependent mean and variance."""

    def __init__(
        self,
        runs: Runs,
        n_features: int,
        n_actions: int,
        hidden: Sequence[int],
        activation: str,
        n_critics: int,
        temperature: float,
        **options: Unpack[InputOptions],
    ) -> None:
        super().__init__()
        self.actor = MLP(
            runs, [n_features, *hidden, 2 * n_actions], activation, POLICY_OUTPUT_GAIN, **options
        )
        sizes = [n_features + n_actions, *hidden, 1]
        self.critics = Critics(MLP(runs, sizes, activation, **options) for _ in range(n_critics))
        log_alpha = math.log(temperature) if temperature else -math.inf
        self.log_alpha = nn.Parameter(torch.full((len(runs), 1), log_alpha, dtype=torch.float32))

    def compute_gaussian(self, obs: np.ndarray | Tensor) -> Gaussian:
        """Return the distribution of the unsquashed action u."""
        mean, log_std = self.actor(convert_observations(obs)).chunk(2, dim=-1)
        return Gaussian(mean, log_std.clamp(*LOG_STD_RANGE))

    def embed(self, obs: Tensor) -> Tensor:
        """Return the activations of the actor's last hidden layer."""
        return self.actor.extract_features(convert_observations(obs))

    def act(
        self, obs: np.ndarray, last_reward: np.ndarray, hidden_state: None, rng: Runs | None = None
    ) -> tuple[np.ndarray, None]:
        with torch.no_grad():
            return np.tanh(self.compute_gaussian(obs).select_action(rng)), None

    def compute_greedy_action(self, obs: Tensor) -> Tensor:
        return self.compute_gaussian(obs).mean.tanh()


def sample_squashed_action(gaussian: Gaussian, rng: Runs) -> tuple[Tensor, Tensor]:
    """Sample a tanh-squashed action and its log-probability, both reparameterized."""
    u = gaussian.rsample(rng)
    return u.tanh(), squashed_log_prob(u, *gaussian)
