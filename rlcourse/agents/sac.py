"""Soft actor-critic (Haarnoja et al., 2018): continuous actions, replay, and entropy as reward."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rlcourse.agents.common.off_policy import OffPolicyAgent, OffPolicyLearner, UpdateResult
from rlcourse.agents.remember_forget import (
    RememberForget,
    RememberForgetRules,
    get_behaviour_columns,
)
from rlcourse.envs.spaces import Spaces
from rlcourse.equations.shapes import assert_equal_shape
from rlcourse.equations.soft import soft_objective, soft_target, temperature_loss
from rlcourse.equations.values import squared_error, weighted_mean
from rlcourse.nets.optimizers import Adam, copy_with_weights
from rlcourse.nets.soft_actor_critic import SoftActorCritic, sample_squashed_action
from rlcourse.replay.buffer import ReplayBuffer, ReplaySample
from rlcourse.replay.sampler import Metrics
from rlcourse.runs import Runs
from rlcourse.settings import Count, Finite, Fraction, NonNegative, Steps, hparam


@dataclass(frozen=True, kw_only=True)
class SAC(OffPolicyAgent[SoftActorCritic]):
    """The critics estimate the entropy-regularized return, and the actor maximizes it."""

    lr: NonNegative = hparam(4e-3, "the learning rate of all networks and the temperature")
    warmup: Steps = 200
    batch_size: Count = 128
    tau: Fraction = hparam(0.02, "the Polyak averaging coefficient of the target critics")
    critics: Count = hparam(2, "the number of critics; the target uses their minimum")
    temperature: NonNegative = hparam(1.0, "α, or its initial value if it is learned")
    learn_temperature: bool = hparam(True, "whether α adapts to reach `target_entropy`")
    target_entropy: Finite = hparam(-1.0, "H*, the target entropy per action dimension")
    remember_forget: RememberForget | None = hparam(None, "ReF-ER's options; None: disabled")
    target: Callable[..., Tensor] = hparam(soft_target, "computes the critics' TD target")
    objective: Callable[..., Tensor] = hparam(soft_objective, "computes the actor's objective")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_step != 1:
            raise ValueError(
                "SAC: n_step must be 1, because replayed rewards lack the entropy that each step "
                f"in between would earn; got {self.n_step}"
            )
        if self.learn_temperature and not self.temperature:
            raise ValueError("SAC: a learned temperature must start above 0")
        if self.remember_forget and not self.replay.replays_unmodified_data:
            raise ValueError(
                "SAC: remember_forget compares π with the policy that chose each action, but "
                f"{type(self.replay).__name__} replays data for which that policy is not known"
            )

    def make_policy(self, spaces: Spaces, runs: Runs) -> SoftActorCritic:
        self.require_bounded(spaces)
        self.check_batch_memory(spaces, len(runs), self.critics)
        return SoftActorCritic(
            runs, spaces.n_features, spaces.n_actions, self.hidden, self.activation,
            self.critics, self.temperature, **self.get_input_options(spaces),
        )  # fmt: skip

    def make_learner(
        self, policy: SoftActorCritic, runs: Runs, buffer: ReplayBuffer
    ) -> SoftLearner:
        return SoftLearner(self, policy, runs, buffer)


class SoftLearner(OffPolicyLearner[SAC, SoftActorCritic]):
    """SAC's training state. `detached_critics` shares Q's weights, but they get no gradient."""

    def __init__(
        self, agent: SAC, policy: SoftActorCritic, runs: Runs, buffer: ReplayBuffer
    ) -> None:
        super().__init__(agent, policy, runs, buffer)
        self.optimizer = Adam(policy, runs, agent.lr)
        self.target_weights = self.optimizer.weights.clone()
        self.target_critics = copy_with_weights(policy, self.target_weights).critics
        self.detached_critics = copy_with_weights(policy, self.optimizer.weights).critics
        self.remember_forget = agent.remember_forget and RememberForgetRules(
            agent.remember_forget, len(runs)
        )

    def select_action(self, obs: np.ndarray, step: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        with torch.no_grad():
            mu = self.policy.compute_gaussian(obs)
        u = mu.select_action(self.runs)
        return np.tanh(u), get_behaviour_columns(mu, u) if self.remember_forget else {}

    def update_target_network(self, step: int) -> None:
        """Polyak averaging: Q⁻ ← (1 − τ) Q⁻ + τ Q."""
        self.target_weights.lerp_(self.optimizer.weights, self.agent.tau)

    def update(self, sample: ReplaySample) -> UpdateResult:
        """Take one gradient step for the critics, the actor and the temperature on one batch."""
        agent, policy, batch = self.agent, self.policy, sample.batch
        alpha = policy.log_alpha.detach().exp()

        with torch.no_grad():
            next_action, next_log_prob = sample_squashed_action(
                policy.compute_gaussian(batch.next_obs), self.runs
            )
            next_q = self.target_critics(batch.next_obs, next_action)
            target = agent.target(batch.reward, batch.discount, next_q, next_log_prob, alpha)
        assert_equal_shape(target=target, reward=batch.reward)
        q = policy.critics(batch.obs, batch.action)
        td_errors = target.unsqueeze(-1) - q
        critic_loss = squared_error(td_errors).mean(dim=-1)

        pi = policy.compute_gaussian(batch.obs)
        action, log_prob = sample_squashed_action(pi, self.runs)
        actor_loss = -agent.objective(self.detached_critics(batch.obs, action), log_prob, alpha)
        assert_equal_shape(actor_loss=actor_loss, critic_loss=critic_loss)

        metrics: Metrics = {"q": q, "entropy": -log_prob, "temperature": alpha[:, 0]}
        if self.remember_forget:
            actor_loss, critic_loss = self.remember_forget.apply(
                self.buffer.storage, sample.indices, pi, actor_loss, critic_loss
            )
            metrics |= self.remember_forget.metrics
        losses = critic_loss + actor_loss
        if agent.learn_temperature:
            target_entropy = agent.target_entropy * action.shape[-1]
            losses = losses + temperature_loss(policy.log_alpha, log_prob, target_entropy)
        weights = sample.weights
        loss = losses.mean(dim=-1) if weights is None else weighted_mean(losses, weights)
        self.optimizer.minimize(loss)
        return UpdateResult(target, td_errors.mean(dim=-1), metrics)
