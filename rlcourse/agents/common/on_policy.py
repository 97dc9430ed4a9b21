"""The base of TRPO and PPO: a rollout with its advantages and the policy that collected it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from rlcourse.agents.common.normalization import NormalizingAgent, NormalizingLearner
from rlcourse.agents.common.rollout import Rollout, compute_next_values, gather_samples
from rlcourse.equations.returns import gae
from rlcourse.equations.shapes import assert_equal_shape
from rlcourse.nets.actor_critic import ActorCritic
from rlcourse.nets.heads import Distribution
from rlcourse.runs import Runs
from rlcourse.settings import Count, Fraction, hparam


class Batch(NamedTuple):
    """A flattened rollout with its advantages. Tensors start with (runs, samples)."""

    obs: Tensor
    action: Tensor
    advantage: Tensor
    target: Tensor  # for the critic
    old_log_prob: Tensor
    old: Distribution  # π_old

    def select_samples(self, index: Tensor) -> Batch:
        """Return the samples at `index` (runs, batch)."""
        old = type(self.old)(*(gather_samples(part, index) for part in self.old))
        return Batch._make([*(gather_samples(column, index) for column in self[:-1]), old])

    def make_minibatches(self, size: int, rng: Runs) -> list[Batch]:
        """Shuffle the samples, and split them into minibatches of about `size`."""
        count = self.action.shape[1]
        *columns, old = self.select_samples(torch.as_tensor(rng.permutation(count)))
        split = partial(torch.tensor_split, sections=max(1, round(count / size)), dim=1)
        distributions = map(type(old), *map(split, old), strict=True)
        return list(map(Batch, *map(split, columns), distributions, strict=True))

    def compute_ratio(self, new: Distribution) -> Tensor:
        """Return ρ = π(a | s) / π_old(a | s), where π is `new`."""
        return (new.log_prob(self.action) - self.old_log_prob).exp()


@dataclass(frozen=True, kw_only=True)
class OnPolicyAgent(NormalizingAgent):
    """Base class of the agents that maximize the surrogate objective ρ · A."""

    supports_action_masks: ClassVar[bool] = True
    supports_multi_discrete: ClassVar[bool] = True

    lam: Fraction = hparam(0.95, "GAE's λ")
    rollout: Count = 128
    advantage: Callable[..., Tensor] = hparam(gae, "the advantage estimator")

    @torch.no_grad()
    def compute_advantages(self, net: ActorCritic, rollout: Rollout) -> Batch:
        """Return `rollout` as a batch, with its advantages, value targets and π_old."""
        obs, action = rollout.obs.flatten(1, 2), rollout.action.flatten(1, 2)
        old, value = net(obs)
        step_value = value.view_as(rollout.reward)
        values = step_value, compute_next_values(net, rollout, step_value)
        advantage = self.advantage(rollout.reward, *values, *rollout.endings, self.gamma, self.lam)
        assert_equal_shape(advantage=advantage, reward=rollout.reward)
        advantage = advantage.flatten(1)
        return Batch(obs, action, advantage, value + advantage, old.log_prob(action), old)


class OnPolicyLearner(NormalizingLearner):
    """The training state of TRPO and PPO."""

    @torch.no_grad()
    def finish_update(self, batch: Batch) -> dict[str, Tensor]:
        """Update the observation normalizer, and return metrics of the update on `batch`."""
        metrics = compute_update_metrics(self.policy, batch)
        self.update_obs_normalizer(batch.obs)  # any earlier, ρ would differ from 1 before a step
        return metrics


def compute_update_metrics(net: ActorCritic, batch: Batch) -> dict[str, Tensor]:
    """Compare the policy of `net` with π_old on `batch`."""
    new = net.compute_distribution(batch.obs)
    return {
        "ratio": batch.compute_ratio(new),
        "kl": new.kl_from(batch.old),
        "entropy": new.entropy(),
        "value": batch.target - batch.advantage,
    }
