"""A Q-network with one output per action, and its greedy and ε-greedy policies."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import torch
from torch import Tensor

from rlcourse.equations.values import dueling_q
from rlcourse.nets.layers import MLP, InputOptions
from rlcourse.nets.masks import mask_action_values, sample_allowed_actions, split_action_mask
from rlcourse.nets.policy import Policy
from rlcourse.runs import Runs


class QNetwork(Policy):
    """Maps observations (runs, ..., features) to action values (runs, ..., actions).

    If an action mask follows the features, a masked action has a lower value than all others.
    """

    def __init__(
        self,
        runs: Runs,
        sizes: Sequence[int],
        activation: str = "relu",
        dueling: bool = False,
        **options: Unpack[InputOptions],
    ) -> None:
        super().__init__()
        self.n_features, self.n_actions, self.dueling = sizes[0], sizes[-1], dueling
        self.mlp = MLP(runs, [*sizes[:-1], self.n_actions + dueling], activation, **options)

    def forward(self, obs: np.ndarray | Tensor) -> Tensor:
        features, mask = split_action_mask(obs, self.n_features, self.n_actions)
        q = self.mlp(features)
        if self.dueling:
            q = dueling_q(value=q[..., 0], advantage=q[..., 1:])
        return mask_action_values(q, mask)

    def embed(self, obs: Tensor) -> Tensor:
        """Return the activations of the last hidden layer."""
        return self.mlp.extract_features(obs[..., : self.n_features])

    def greedy(self, obs: np.ndarray) -> np.ndarray:
        """Return the action with the highest value."""
        with torch.no_grad():
            return self(obs).numpy(force=True).argmax(axis=-1)

    def select_epsilon_greedy(
        self, obs: np.ndarray, epsilon: float | np.ndarray, rng: Runs
    ) -> np.ndarray:
        """Return a random action with probability `epsilon`, and otherwise the greedy one."""
        is_random = rng.uniform(*obs.shape[1:-1]) < epsilon
        random_action = sample_allowed_actions(obs, self.n_features, self.n_actions, rng)
        return np.where(is_random, random_action, self.greedy(obs))

    def compute_greedy_action(self, obs: Tensor) -> Tensor:
        return self(obs).argmax(dim=-1)

    def act(
        self, obs: np.ndarray, last_reward: np.ndarray, hidden_state: None, rng: Runs | None = None
    ) -> tuple[np.ndarray, None]:
        # Exploration belongs to the training loop: the policy that Q defines is the greedy one.
        return self.greedy(obs), None
