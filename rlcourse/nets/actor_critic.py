"""An actor network and a critic network, with or without a shared trunk."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Unpack

import numpy as np
import torch
from torch import Tensor, nn

from rlcourse.envs.spaces import Spaces
from rlcourse.nets.heads import (
    CategoricalHead,
    Distribution,
    Gaussian,
    GaussianHead,
    MultiCategoricalHead,
)
from rlcourse.nets.layers import MLP, InputOptions
from rlcourse.nets.lstm import LSTM
from rlcourse.nets.masks import split_action_mask
from rlcourse.nets.normalizers import RunningMeanStd
from rlcourse.nets.observations import convert_observations
from rlcourse.nets.policy import NotExportableError, Policy
from rlcourse.runs import Runs


class ActorCritic(Policy):
    """Maps observations (runs, ..., features) to an action distribution and a value.

    With `shared`, the hidden layers form a trunk, and actor and critic are one layer each on top.
    `lstm` cells, if any, come just before those two layers, so they imply a shared trunk.
    With `q_values`, the critic gives one value per action. If an action mask follows the features,
    a masked action has probability 0.
    """

    def __init__(
        self,
        runs: Runs,
        spaces: Spaces,
        hidden: Sequence[int],
        activation: str,
        *,
        shared: bool = False,
        lstm: int | None = None,
        normalize_obs: bool = False,
        q_values: bool = False,
        **options: Unpack[InputOptions],
    ) -> None:
        super().__init__()
        self.n_features, sizes = spaces.n_features, [spaces.n_features, *hidden]
        self.mask_size = sum(spaces.action_counts)  # if `obs` has a mask
        self.moments = RunningMeanStd(len(runs), spaces.n_features) if normalize_obs else None
        options.setdefault("images", spaces.images)
        self.extractor = None  # a user's module, if it is the whole trunk
        if (shared or lstm) and not hidden and (make_extractor := options.get("make_extractor")):
            self.extractor = make_extractor(runs, spaces.n_features)
            sizes = [self.extractor.size]
        self.trunk = (
            MLP(runs, sizes, activation, **options) if (shared or lstm) and hidden else None
        )
        self.lstm = LSTM(runs, sizes[-1], lstm) if lstm else None
        if shared or lstm:
            sizes = [lstm or sizes[-1]]
        if self.trunk or self.extractor or lstm:
            options = {}
        head: Callable[..., nn.Module] = CategoricalHead if spaces.discrete else GaussianHead
        if spaces.multi_discrete:
            head = partial(MultiCategoricalHead, counts=spaces.action_counts)
        self.actor = head(runs, [*sizes, spaces.n_actions], activation, **options)
        self.critic = MLP(
            runs, [*sizes, spaces.n_actions if q_values else 1], activation, **options
        )
        self.q_values = q_values

    def encode(self, obs: np.ndarray | Tensor) -> Tensor:
        """Normalize `obs` and apply the shared trunk, if there is one."""
        x, _ = split_action_mask(obs, self.n_features, self.mask_size)
        if self.moments is not None:
            x = self.moments(convert_observations(x))
        if self.extractor is not None:
            x = self.extractor(convert_observations(x))
        if self.trunk is not None:
            return self.trunk.activation(self.trunk(x))
        return x if self.lstm is None else convert_observations(x)  # an `MLP` accepts bytes

    def predict_distribution(self, features: Tensor, obs: np.ndarray | Tensor) -> Distribution:
        """Apply the actor to `features`, under the action mask of `obs`."""
        has_mask = obs.shape[-1] > self.n_features
        return self.actor(
            features, split_action_mask(obs, self.n_features)[1] if has_mask else None
        )

    def predict_values(self, features: Tensor) -> Tensor:
        """Apply the critic to `features`."""
        values = self.critic(features)
        return values if self.q_values else values.squeeze(-1)

    def forward(self, obs: np.ndarray | Tensor) -> tuple[Distribution, Tensor]:
        """Return the action distribution and value at `obs`. An LSTM starts from a zero state."""
        features, _ = self._extract_features(obs, None)
        return self.predict_distribution(features, obs), self.predict_values(features)

    def compute_distribution(self, obs: np.ndarray | Tensor) -> Distribution:
        return self.predict_distribution(self._extract_features(obs, None)[0], obs)

    def compute_value(self, obs: np.ndarray | Tensor, hidden_state: Tensor | None = None) -> Tensor:
        return self.predict_values(self._extract_features(obs, hidden_state)[0])

    def unroll(
        self, obs: Tensor, hidden_state: Tensor | None, ended: Tensor
    ) -> tuple[Distribution, Tensor, Tensor | None]:
        """Return distributions, values and hidden states along `obs` (runs, envs, time, ...)."""
        if self.lstm is None:
            distribution, value = self(obs)
            return distribution, value, None
        hidden_states = self.lstm.unroll(self.encode(obs), hidden_state, ended)
        features = self.lstm.get_output(hidden_states)
        return (
            self.predict_distribution(features, obs),
            self.predict_values(features),
            hidden_states,
        )

    def act(
        self,
        obs: np.ndarray,
        last_reward: np.ndarray,
        hidden_state: Tensor | None,
        rng: Runs | None = None,
    ) -> tuple[np.ndarray, Tensor | None]:
        with torch.no_grad():
            features, hidden_state = self._extract_features(obs, hidden_state)
            return self.predict_distribution(features, obs).select_action(rng), hidden_state

    def compute_greedy_action(self, obs: Tensor) -> Tensor:
        if self.lstm is not None:
            raise NotExportableError("its LSTM carries a hidden state from step to step")
        pi = self.compute_distribution(obs)
        return pi.mean if isinstance(pi, Gaussian) else pi.log_probs.argmax(dim=-1)

    def _extract_features(
        self, obs: np.ndarray | Tensor, hidden_state: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        features = self.encode(obs)
        if self.lstm is None:
            return features, None
        hidden_state = self.lstm(features, hidden_state)
        return self.lstm.get_output(hidden_state), hidden_state
