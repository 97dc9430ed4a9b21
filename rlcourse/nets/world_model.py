"""Dreamer's world model: an encoder, an RSSM, a decoder, and reward and continuation heads."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot

from rlcourse.envs.spaces import Spaces
from rlcourse.nets.layers import MLP, InputOptions
from rlcourse.nets.masks import split_action_mask
from rlcourse.nets.normalizers import RunningMeanStd
from rlcourse.nets.observations import convert_observations
from rlcourse.nets.rssm import RSSM, PosteriorSequence
from rlcourse.runs import Runs

CONTINUE_BIAS = 4.0  # added to the logit, so an untrained model predicts continuation


class WorldModel(nn.Module):
    """Inputs and outputs are in the environment's units, and are standardized internally.

    Pixels are only scaled to [0, 1], because a rarely active pixel has almost no variance.
    """

    def __init__(
        self,
        runs: Runs,
        spaces: Spaces,
        hidden_size: int,
        latent_size: int,
        hidden: Sequence[int],
        activation: str,
        **options: Unpack[InputOptions],
    ) -> None:
        super().__init__()
        self.discrete, self.n_actions = spaces.discrete, spaces.n_actions
        self.pixel_columns = [image.columns for image in spaces.images]
        size, n_features = hidden_size + latent_size, spaces.n_features
        self.encoder = MLP(runs, [n_features, *hidden[:1], hidden_size], activation, **options)
        self.rssm = RSSM(runs, hidden_size, latent_size, spaces.n_actions, hidden[:1], activation)
        self.decoder = MLP(runs, [size, *hidden, n_features], activation)
        self.reward_head = MLP(runs, [size, *hidden, 1], activation)
        self.continue_head = MLP(runs, [size, *hidden[:1], 1], activation)
        self.n_features, mask_sizes = n_features, [size, *hidden[:1], spaces.mask_size]
        self.mask_head = MLP(runs, mask_sizes, activation) if spaces.mask_size else None
        self.obs_moments = RunningMeanStd(len(runs), n_features)
        self.reward_moments = RunningMeanStd(len(runs), 1)

    def update_normalizers(self, obs: np.ndarray, reward: np.ndarray) -> None:
        """Update the running statistics of observations and rewards."""
        self.reward_moments.update(torch.as_tensor(reward).unsqueeze(-1))
        self.obs_moments.update(convert_observations(obs[..., : self.n_features]))
        for columns in self.pixel_columns:
            self.obs_moments.mean[..., columns], self.obs_moments.variance[..., columns] = 0, 1

    def encode(self, obs: np.ndarray | Tensor) -> Tensor:
        return self.encoder(self.obs_moments(convert_observations(obs[..., : self.n_features])))

    def encode_action(self, action: np.ndarray | Tensor) -> Tensor:
        """Convert `action` to the model's input: a discrete action becomes one-hot."""
        action = torch.as_tensor(action)
        return (one_hot(action, self.n_actions) if self.discrete else action).float()

    def observe(
        self, obs: Tensor, action: Tensor, next_obs: Tensor, ended: Tensor, rng: Runs | None
    ) -> PosteriorSequence:
        """Return the posterior states along real steps (runs, batch, time, ...)."""
        embedding, next_embedding = self.encode(obs), self.encode(next_obs)
        return self.rssm.observe(embedding, self.encode_action(action), next_embedding, ended, rng)

    def decode(self, state: Tensor) -> Tensor:
        """Reconstruct the observation from `state`."""
        return _denormalize(self.decoder(state), self.obs_moments)

    def predict_reward(self, state: Tensor) -> Tensor:
        """Predict the reward of the step that led to `state`."""
        return _denormalize(self.reward_head(state), self.reward_moments).squeeze(-1)

    def predict_continuation(self, state: Tensor) -> Tensor:
        """Predict the probability that the episode continues from `state`."""
        return self._predict_continue_logit(state).sigmoid()

    def predict_action_mask(self, state: Tensor) -> Tensor | None:
        """Predict the allowed actions in `state`, at least one. None if there are no masks."""
        if self.mask_head is None:
            return None
        output = self.mask_head(state.detach())
        return output >= output.amax(dim=-1, keepdim=True).clamp(max=0.5)

    def compute_errors(
        self, state: Tensor, obs: Tensor, reward: Tensor, terminated: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the observation and reward squared errors, and the continuation cross-entropy."""
        # `reward_moments` would clip a rare, large reward, so only divide by the std.
        reward_error = (self.predict_reward(state) - reward) / _get_std(self.reward_moments)
        continues = (~terminated).float()
        continue_loss = binary_cross_entropy_with_logits(
            self._predict_continue_logit(state), continues, reduction="none"
        )
        return self.compute_obs_error(state, obs), reward_error.square(), continue_loss

    def compute_obs_error(self, state: Tensor, obs: Tensor) -> Tensor:
        features, mask = split_action_mask(convert_observations(obs), self.n_features)
        error = self.decoder(state) - self.obs_moments(features)
        if self.mask_head is not None and mask is not None:
            error = torch.cat([error, self.mask_head(state) - mask.float()], dim=-1)
        return error.square().sum(dim=-1)

    def get_reward_rms(self) -> Tensor:
        """Return each run's root mean square reward, as (runs, 1, 1)."""
        return self.reward_moments.mean.hypot(_get_std(self.reward_moments))

    def _predict_continue_logit(self, state: Tensor) -> Tensor:
        return self.continue_head(state).squeeze(-1) + CONTINUE_BIAS


def _get_std(moments: RunningMeanStd) -> Tensor:
    return (moments.variance + 1e-8).sqrt()


def _denormalize(normalized: Tensor, moments: RunningMeanStd) -> Tensor:
    flat = normalized.reshape(len(normalized), -1, normalized.shape[-1])
    return moments.mean.addcmul(flat, _get_std(moments)).view(normalized.shape)
