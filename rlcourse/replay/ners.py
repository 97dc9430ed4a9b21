"""The neural experience replay sampler (Oh et al., 2021): PER with a learned priority."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlcourse.equations.replay_rewards import score_loss
from rlcourse.nets.layers import MLP
from rlcourse.nets.observations import convert_observations
from rlcourse.nets.optimizers import Adam
from rlcourse.replay.learned import Learned, LearnedSampler, ReplayReward
from rlcourse.replay.prioritized import TreeSampler, Weighted
from rlcourse.replay.sampler import Sampler, validate_td_errors
from rlcourse.replay.storage import Batch, Storage
from rlcourse.runs import Runs
from rlcourse.settings import Fraction, hparam

MIN_SCORE = 1e-6  # keeps every priority positive


@dataclass(frozen=True, kw_only=True)
class NERS(Learned, Weighted):
    """Sample in proportion to σ^α, where a network computes the score σ from a whole batch."""

    alpha: Fraction = 0.5
    global_net: bool = hparam(True, "False: score each transition on its own")
    loss: Callable[..., Tensor] = hparam(score_loss, "the network's loss per transition")

    def build(self, storage: Storage, runs: Runs) -> Sampler:
        return NERSSampler(self, storage, runs)


def append_batch_mean(local: Tensor, shared: Tensor) -> Tensor:
    """Each transition's `local` vector, followed by the mean of `shared` over its batch.

    local, shared: (..., batch, size). Returns (..., batch, 2 · size).
    """
    return torch.cat([local, shared.mean(dim=-2, keepdim=True).expand_as(local)], dim=-1)


class Scorer(nn.Module):
    """logit σ_i = f_s([f_l(x_i), mean_j f_g(x_j)]), for x of shape (runs, ..., batch, features)."""

    def __init__(self, runs: Runs, n_features: int, hidden: Sequence[int], pooled: bool) -> None:
        super().__init__()
        sizes = [n_features, *(hidden or [n_features])]
        self.local, self.pooled = MLP(runs, sizes), MLP(runs, sizes) if pooled else None
        self.score = MLP(runs, [sizes[-1] * (1 + pooled), sizes[-1], 1])

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.local(x)
        if self.pooled is not None:
            hidden = append_batch_mean(hidden, self.pooled(x))
        return self.score(hidden.relu())[..., 0]


class NERSSampler(TreeSampler, LearnedSampler):
    settings: NERS

    def __init__(self, settings: NERS, storage: Storage, runs: Runs) -> None:
        super().__init__(settings, storage, runs)
        self.replay_reward = ReplayReward(settings, storage)
        self.net: Scorer | None = None  # created once the feature size is known
        self._replayed: list[Tensor] = []  # the features of each batch since `reinforce`

    def _create_network(self, n_features: int, weight_rng: Runs) -> Scorer:
        settings, self.n_features = self.settings, n_features
        self.net = Scorer(weight_rng, n_features, settings.hidden, settings.global_net)
        self.optimizer = Adam(self.net, self.runs, settings.lr)
        return self.net

    def create_lazy_attributes(self, state: dict[str, Any]) -> None:
        """Create the network before `state` is loaded into it."""
        if "n_features" in state:
            self._create_network(state["n_features"], self.runs.stream("overwritten"))

    def on_targets_computed(self, batch: Batch, target: Tensor) -> None:
        self._latest = batch, target

    def scored(self, indices: np.ndarray, td_error: Tensor) -> None:
        (batch, target), settings = self._latest, self.settings
        errors = torch.as_tensor(validate_td_errors(indices, td_error))
        age = torch.as_tensor(self.age(indices) / len(self.storage))
        obs, next_obs = map(convert_observations, (batch.obs, batch.next_obs))
        parts = obs, batch.action, batch.reward, next_obs, age, errors, target
        columns = [part.reshape(*indices.shape, -1).float() for part in parts]
        features = torch.cat(columns, dim=-1).detach().asinh().nan_to_num(0, 0, 0)
        if self.net is None:
            self.net = self._create_network(features.shape[-1], self.runs)

        with torch.no_grad():
            score = self.net(features).sigmoid().nan_to_num(1).clamp(min=MIN_SCORE)
        self.set_priorities(indices, score.double().numpy(force=True) ** settings.alpha)
        self._replayed.append(features)
        self.diagnostics["score"] = score

    def reinforce(self, replay_reward: Tensor) -> None:
        """Update the network on a sample of the transitions replayed since the last call."""
        if self.net is None or not self._replayed:
            return
        replayed, self._replayed = torch.cat(self._replayed, dim=1), []
        subset = torch.as_tensor(self.runs.integers(replayed.shape[1], self.settings.train_size))
        logits = self.net(replayed.take_along_dim(subset[..., None], dim=1))
        self.optimizer.minimize(self.settings.loss(logits, replay_reward).mean(dim=1))
