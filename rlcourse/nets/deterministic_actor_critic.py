"""The networks of DDPG and TD3: a deterministic actor, and critics of state and action."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import torch
from torch import Tensor

from rlcourse.nets.heads import POLICY_OUTPUT_GAIN
from rlcourse.nets.layers import MLP, InputOptions
from rlcourse.nets.observations import convert_observations
from rlcourse.nets.policy import Policy
from rlcourse.nets.soft_actor_critic import Critics
from rlcourse.runs import Runs


class DeterministicActor(MLP):
    """Maps observations to actions μ(s) in [−1, 1]."""

    def forward(self, x: np.ndarray | Tensor) -> Tensor:
        return super().forward(convert_observations(x)).tanh()


class DeterministicActorCritic(Policy):
    """Acts with a = μ(s). Exploration noise belongs to the training loop."""

    def __init__(
        self,
        runs: Runs,
        n_features: int,
        n_actions: int,
        hidden: Sequence[int],
        activation: str,
        n_critics: int,
        **options: Unpack[InputOptions],
    ) -> None:
        super().__init__()
        self.actor = DeterministicActor(
            runs, [n_features, *hidden, n_actions], activation, POLICY_OUTPUT_GAIN, **options
        )
        sizes = [n_features + n_actions, *hidden, 1]
        self.critics = Critics(MLP(runs, sizes, activation, **options) for _ in range(n_critics))

    def embed(self, obs: Tensor) -> Tensor:
        """Return the activations of the actor's last hidden layer."""
        return self.actor.extract_features(convert_observations(obs))

    def act(
        self, obs: np.ndarray, last_reward: np.ndarray, hidden_state: None, rng: Runs | None = None
    ) -> tuple[np.ndarray, None]:
        with torch.no_grad():
            return self.actor(obs).numpy(force=True), None

    def compute_greedy_action(self, obs: Tensor) -> Tensor:
        return self.actor(obs)
