"""A causal transformer that reads returns-to-go, states and actions, and predicts the actions."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, one_hot

from rlcourse.envs.spaces import Spaces
from rlcourse.equations.sequences import causal_attention, interleave
from rlcourse.nets.heads import POLICY_OUTPUT_GAIN, Categorical, CategoricalHead
from rlcourse.nets.layers import MLP, Linear, tanh
from rlcourse.nets.masks import compute_log_probs, split_action_mask
from rlcourse.nets.normalizers import RunningMeanStd
from rlcourse.nets.observations import convert_observations
from rlcourse.nets.policy import NotExportableError, Policy
from rlcourse.runs import Runs

Attention = Callable[[Tensor, Tensor, Tensor], Tensor]
Dropout = Callable[[Tensor], Tensor]
Window = Sequence[Tensor]  # returns-to-go, observations, actions and time steps
STATE_POSITIONS = slice(1, None, 3)  # the positions of the state tokens
N_FREQUENCIES = 8  # of the sinusoidal time encoding, from 1 to 0.001 radians per step


def apply_layer_norm(x: Tensor) -> Tensor:
    """Apply layer normalization, without gain or bias because a linear layer always follows."""
    return layer_norm(x, x.shape[-1:])


def identity(x: Tensor) -> Tensor:
    return x


class Block(nn.Module):
    """A pre-norm transformer block: causal self-attention, then a position-wise MLP."""

    def __init__(
        self, runs: Runs, width: int, heads: int, hidden: Sequence[int], activation: str
    ) -> None:
        super().__init__()
        self.heads = heads
        self.query_key_value = Linear(runs, width, 3 * width)
        self.output_projection = Linear(runs, width, width)
        self.mlp = MLP(runs, [width, *hidden, width], activation)

    def forward(
        self, x: Tensor, attention: Attention, dropout: Dropout, positions: slice
    ) -> Tensor:
        """Return the block's output for `positions` of `x` (..., tokens, width)."""
        per_head = self.query_key_value(apply_layer_norm(x)).unflatten(-1, (3, self.heads, -1))
        query, key, value = per_head.transpose(-4, -2).unbind(-3)  # (..., heads, tokens, d)
        attended = attention(query, key, value).transpose(-3, -2).flatten(-2)
        x = x[..., positions, :] + dropout(self.output_projection(attended[..., positions, :]))
        return x + dropout(self.mlp(apply_layer_norm(x)))


class Transformer(Policy):
    """Conditions on the best return in its dataset, unless `target` is set."""

    best_return: Tensor
    frequencies: Tensor

    def __init__(self, runs: Runs, spaces: Spaces, settings: Any) -> None:
        super().__init__()
        width, activation = settings.width, settings.activation
        self.spaces, self.context = spaces, settings.context
        self.use_returns = self.uses_reward = settings.use_returns
        self.target: float | np.ndarray | None = None
        self.register_buffer("best_return", torch.zeros(len(runs), 1, dtype=torch.float32))
        frequencies = torch.logspace(0, -3, N_FREQUENCIES, dtype=torch.float32)
        self.register_buffer("frequencies", frequencies, persistent=False)
        self.return_normalizer = RunningMeanStd(len(runs), 1)
        self.obs_normalizer = RunningMeanStd(len(runs), spaces.n_features)

        self.embed_time = Linear(runs, 2 * N_FREQUENCIES, width)
        self.embed_return = Linear(runs, 1, width)
        self.embed_state = MLP(
            runs, [spaces.n_features, width], activation, **settings.get_input_options(spaces)
        )
        self.embed_action = Linear(runs, spaces.n_actions, width)
        self.blocks = nn.ModuleList(
            Block(runs, width, settings.heads, settings.hidden, activation)
            for _ in range(settings.layers)
        )
        sizes = [width, spaces.n_actions]
        self.head = (
            CategoricalHead(runs, sizes, activation)
            if spaces.discrete
            else MLP(runs, sizes, activation, gain=POLICY_OUTPUT_GAIN)
        )

    def fit_normalizers(self, to_go: Tensor, obs: Tensor, best_return: float) -> None:
        """Fit the normalizers to the returns (steps,) and observations (steps, features)."""
        n_runs = len(self.best_return)
        self.best_return.fill_(best_return)
        self.return_normalizer.update(to_go[:, None].expand(n_runs, -1, -1))
        if not self.spaces.images:  # a convolution needs all its pixels on one scale
            self.obs_normalizer.update(convert_observations(obs).expand(n_runs, -1, -1))

    def embed_tokens(self, to_go: Tensor, obs: Tensor, action: Tensor, time: Tensor) -> Tensor:
        """Embed each step of (runs, batch, time) as three tokens, with a time embedding."""
        to_go = self.return_normalizer(to_go.unsqueeze(-1)) * self.use_returns
        obs = convert_observations(obs)
        if not self.spaces.images:
            obs = self.obs_normalizer(obs)
        if self.spaces.discrete:
            action = one_hot(action, self.spaces.n_actions).float()
        angles = time.unsqueeze(-1) * self.frequencies
        time_embedding = self.embed_time(torch.cat([angles.sin(), angles.cos()], dim=-1))
        return interleave(
            self.embed_return(to_go) + time_embedding,
            self.embed_state(obs) + time_embedding,
            self.embed_action(action) + time_embedding,
        )

    def forward(
        self,
        window: Window,
        attention: Attention = causal_attention,
        dropout: Dropout = identity,
    ) -> Categorical | Tensor:
        """Predict the action at each step of `window` from that step's state token."""
        x = dropout(self.embed_tokens(*window))
        *inner, last = self.blocks
        for block in inner:
            x = block(x, attention, dropout, positions=slice(None))
        predicted = self.head(
            apply_layer_norm(last(x, attention, dropout, positions=STATE_POSITIONS))
        )
        return tanh(predicted) if not self.spaces.discrete and self.spaces.bounded else predicted

    def condition_on_return(self, target_return: float | np.ndarray) -> Transformer:
        """Return a copy that shares the weights. An array gives one target per environment."""
        conditioned = copy.copy(self)
        conditioned.target = target_return
        return conditioned

    @torch.no_grad()
    def act(
        self,
        obs: np.ndarray,
        last_reward: np.ndarray,
        hidden_state: Window | None,
        rng: Runs | None = None,
    ) -> tuple[np.ndarray, Window]:
        """Append `obs` to the context window `hidden_state`, and predict the next action."""
        if hidden_state is None:
            target = self.best_return if self.target is None else torch.as_tensor(self.target)
            to_go = target.float().expand(last_reward.shape)
            time = torch.zeros_like(to_go)
        else:
            to_go, _, _, time = (part[:, :, -1] for part in hidden_state)
            to_go, time = to_go - torch.as_tensor(last_reward), time + 1
        features, mask = split_action_mask(obs, self.spaces.n_features)
        window = self._extend_window(hidden_state, to_go, features, time)
        predicted = self(window)
        if isinstance(predicted, Categorical):
            log_probs = predicted.log_probs[:, :, -1]
            pi = Categorical(log_probs if mask is None else compute_log_probs(log_probs, mask))
            action = pi.select_action(rng)
        else:
            action = predicted[:, :, -1].numpy(force=True)
        window[2][:, :, -1] = torch.as_tensor(action)
        return action, window

    def compute_greedy_action(self, obs: Tensor) -> Tensor:
        raise NotExportableError("its transformer reads the earlier steps of the episode")

    def _extend_window(
        self, window: Window | None, to_go: Tensor, obs: Tensor, time: Tensor
    ) -> Window:
        """Append a step and keep the last `context`. The causal mask hides its dummy action."""
        shape = time.shape if self.spaces.discrete else (*time.shape, self.spaces.n_actions)
        dtype = torch.int64 if self.spaces.discrete else torch.float32
        step = [part.unsqueeze(2) for part in (to_go, obs, torch.zeros(shape, dtype=dtype), time)]
        return [
            torch.cat([*earlier, new], dim=2)[:, :, -self.context :]
            for *earlier, new in zip(*([window] if window else []), step, strict=True)
        ]
