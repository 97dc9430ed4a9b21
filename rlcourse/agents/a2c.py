"""Advantage actor-critic: one synchronous update on the rollouts of several environments."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from rlcourse.agents.common.agent import Loop, Progress, get_learning_rate
from rlcourse.agents.common.normalization import NormalizingAgent, NormalizingLearner
from rlcourse.agents.common.rollout import Rollout, RolloutAgent
from rlcourse.envs.adapter import Task
from rlcourse.envs.spaces import Spaces
from rlcourse.equations.objectives import policy_gradient, with_entropy_bonus
from rlcourse.equations.returns import gae
from rlcourse.equations.shapes import assert_equal_shape
from rlcourse.nets.actor_critic import ActorCritic
from rlcourse.nets.optimizers import RMSProp
from rlcourse.runs import Runs
from rlcourse.settings import Count, Fraction, NonNegative, Positive, Width, Widths, hparam


@dataclass(frozen=True, kw_only=True)
class AdvantageActorCritic(RolloutAgent[ActorCritic]):
    """The network and the loss that A2C and A3C share."""

    supports_action_masks: ClassVar[bool] = True
    supports_multi_discrete: ClassVar[bool] = True

    lr: NonNegative = 8e-3
    anneal: bool = hparam(True, "whether `lr` decays linearly to 0 over training")
    lam: Fraction = hparam(1.0, "GAE's λ; 1 gives plain n-step returns")
    shared: bool = hparam(False, "whether the actor and the critic share their hidden layers")
    lstm: Width | None = hparam(None, "the size of an LSTM after a shared trunk; None: no LSTM")
    entropy_weight: NonNegative = hparam(0.05, "β, the entropy coefficient")
    value_weight: NonNegative = hparam(0.5, "the value loss coefficient")
    max_grad_norm: Positive | None = hparam(None, "the gradient norm limit; None: no clipping")
    advantage: Callable[..., Tensor] = hparam(gae, "the advantage estimator")
    objective: Callable[..., Tensor] = hparam(policy_gradient, "computes the actor's objective")
    bonus: Callable[..., Tensor] = hparam(with_entropy_bonus, "adds the entropy bonus")

    def make_policy(self, spaces: Spaces, runs: Runs) -> ActorCritic:
        return self.make_actor_critic(spaces, runs, shared=self.shared, lstm=self.lstm)

    def compute_losses(
        self, net: ActorCritic, rollout: Rollout
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the loss of each step (runs, envs, time), and metrics."""
        distribution, value, states = net.unroll(rollout.obs, rollout.hidden_state, rollout.ended)
        with torch.no_grad():
            next_value = net.compute_value(rollout.next_obs, states)
            advantage = self.advantage(
                rollout.reward, value.detach(), next_value, *rollout.endings, self.gamma, self.lam
            )
            assert_equal_shape(advantage=advantage, value=value)
            target = value + advantage

        entropy = distribution.entropy()
        objective = self.objective(distribution.log_prob(rollout.action), advantage)
        objective = self.bonus(objective, entropy, self.entropy_weight)
        assert_equal_shape(objective=objective, value=value)
        losses = self.value_weight * (target - value) ** 2 - objective
        return losses, {"entropy": entropy, "value": value, "advantage": advantage}


@dataclass(frozen=True, kw_only=True)
class A2C(AdvantageActorCritic, NormalizingAgent):
    """A policy gradient whose returns bootstrap from a critic after `rollout` steps."""

    lr: NonNegative = 2e-3
    hidden: Widths = (64, 64)
    n_envs: Count = 4
    rollout: Count = 4
    entropy_weight: NonNegative = 0.02
    max_grad_norm: Positive | None = 0.5
    normalize_obs: bool | None = None
    normalize_reward: bool = True

    def learn(self, policy: ActorCritic, task: Task, steps: int) -> Loop:
        optimizer = RMSProp(policy, task.runs, self.lr, self.max_grad_norm)
        learner = NormalizingLearner(self, policy, task, optimizer)

        for progress in task.iterate_training(learner, steps):
            optimizer.lr = get_learning_rate(self, progress)
            rollout = yield from learner.collect_rollout(steps)
            losses, metrics = self.compute_losses(policy, rollout)
            optimizer.minimize(losses.mean(dim=(1, 2)))
            learner.update_obs_normalizer(rollout.obs)
            yield Progress(learner.steps, metrics)
