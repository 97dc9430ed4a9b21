"""MuZero's representation, dynamics and prediction networks over a learned latent state."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
import torch
from torch import Tensor, nn

from rlcourse.envs.spaces import Spaces
from rlcourse.equations.search import compress, decompress, min_max, two_hot
from rlcourse.nets.heads import POLICY_OUTPUT_GAIN
from rlcourse.nets.layers import MLP, InputOptions
from rlcourse.nets.observations import convert_observations
from rlcourse.runs import Runs


class LatentModel(nn.Module):
    """Tensors start with the axes (runs, ...). Rewards and values come as logits over `bins`."""

    bins: Tensor
    one_hot: Tensor

    def __init__(
        self,
        runs: Runs,
        spaces: Spaces,
        latent: int,
        hidden: Sequence[int],
        activation: str,
        support: int,
        **options: Unpack[InputOptions],
    ) -> None:
        super().__init__()
        self.latent, self.n_actions, self.n_bins = latent, spaces.n_actions, 2 * support + 1
        self.n_features = spaces.n_features
        bins = torch.arange(-support, support + 1, dtype=torch.float32)
        self.register_buffer("bins", bins, persistent=False)
        # Scale the one-hot action by √latent, so that its norm is comparable to the state's.
        one_hot = latent**0.5 * torch.eye(self.n_actions, dtype=torch.float32)
        self.register_buffer("one_hot", one_hot, persistent=False)
        sizes = [spaces.n_features, *hidden[:-1], latent]  # the state is h's last hidden layer
        self.h = MLP(runs, sizes, activation, **options)
        sizes = [latent + self.n_actions, *hidden, latent + self.n_bins]
        self.g = MLP(runs, sizes, activation, gain=0.1)
        self.f = MLP(
            runs, [latent, *hidden, self.n_actions + self.n_bins], activation, POLICY_OUTPUT_GAIN
        )

    def represent(self, obs: np.ndarray | Tensor) -> Tensor:
        """h: map an observation to a latent state."""
        return normalize_state(self.h(convert_observations(obs[..., : self.n_features])))

    def predict_transition(self, state: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """g: map a latent state and an action to the next latent state and reward logits."""
        output = self.g(torch.cat([state, self.one_hot[action]], dim=-1))
        residual, reward = output.split([self.latent, self.n_bins], dim=-1)
        return normalize_state(state + residual), reward  # an untrained g is nearly the identity

    def predict(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """f: map a latent state to policy logits and value logits."""
        policy, value = self.f(state).split([self.n_actions, self.n_bins], dim=-1)
        return policy, value

    def unroll(self, obs: np.ndarray | Tensor, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Encode `obs`, then apply the dynamics to K `actions` (runs, batch, K).

        Returns the logits of K + 1 policies, K + 1 values and K rewards, along axis 2.
        """
        states, rewards = [self.represent(obs)], []
        for action in actions.unbind(dim=-1):
            # Scale the gradient by 0.5, so that it does not accumulate over the unrolled steps.
            half_detached = states[-1].lerp(states[-1].detach(), 0.5)
            state, reward = self.predict_transition(half_detached, action)
            states.append(state)
            rewards.append(reward)
        return *self.predict(torch.stack(states, dim=2)), torch.stack(rewards, dim=2)

    def encode_two_hot(self, scalar: Tensor) -> Tensor:
        """Encode a reward or a return as a two-hot distribution over `bins`."""
        return two_hot(compress(scalar), self.bins)

    def decode_scalar(self, logits: Tensor) -> Tensor:
        """Decode logits over `bins` into a scalar reward or value."""
        return decompress(logits.softmax(dim=-1) @ self.bins)


def normalize_state(state: Tensor) -> Tensor:
    """Min-max normalize each state to [−1, 1], so that its scale is stable while unrolling."""
    low, high = state.amin(dim=-1, keepdim=True), state.amax(dim=-1, keepdim=True)
    return 2 * min_max(state, low, high) - 1
