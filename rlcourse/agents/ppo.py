"""Proximal policy optimisation (Schulman et al., 2017): many small steps on each rollout."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from rlcourse.agents.common.agent import Loop, Progress, get_learning_rate
from rlcourse.agents.common.on_policy import Batch, OnPolicyAgent, OnPolicyLearner
from rlcourse.envs.adapter import Task
from rlcourse.envs.spaces import Spaces
from rlcourse.equations.objectives import (
    adapt_kl_penalty,
    clipped_objective,
    standardize,
    with_entropy_bonus,
)
from rlcourse.equations.shapes import assert_equal_shape
from rlcourse.nets.actor_critic import ActorCritic
from rlcourse.nets.optimizers import Adam
from rlcourse.runs import Runs
from rlcourse.settings import Count, Fraction, NonNegative, Positive, Widths, hparam

DEFAULT_CLIP = 0.2  # also the threshold of the clip_fraction metric when clip=None
PENALTY_RANGE = 1e-4, 1e4  # bounds β, which halves or doubles per update and could overflow


@dataclass(frozen=True, kw_only=True)
class PPO(OnPolicyAgent):
    """Keeps the new policy near the old one with a clip, an adaptive KL penalty, both or neither.

    The paper's penalty variant is `PPO(clip=None, kl_target=0.01)`.
    """

    lr: NonNegative = 2e-3
    hidden: Widths = (64, 64)
    n_envs: Count = 4
    rollout: Count = 256
    lam: Fraction = 0.9
    normalize_obs: bool | None = None
    normalize_reward: bool = True
    anneal: bool = hparam(True, "whether `lr` decays linearly to 0 over training")
    shared: bool = hparam(False, "whether the actor and the critic share their hidden layers")
    epochs: Count = hparam(10, "passes over each rollout")
    batch_size: Count = hparam(128, "samples per gradient step")
    clip: Positive | None = hparam(DEFAULT_CLIP, "ε, the clip range; None: no clipping")
    kl_target: Positive | None = hparam(
        None, "the target of an adaptive KL penalty; None: disabled"
    )
    entropy_weight: NonNegative = hparam(0.01, "the entropy coefficient")
    value_weight: NonNegative = hparam(0.5, "the value loss coefficient")
    max_grad_norm: Positive | None = hparam(0.5, "the gradient norm limit; None: no clipping")
    recompute_advantages: bool = hparam(False, "whether every epoch recomputes the advantages")
    objective: Callable[..., Tensor] = hparam(clipped_objective, "computes the actor's objective")
    adapt: Callable[..., Tensor] = hparam(adapt_kl_penalty, "computes the next KL coefficient")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.clip is None and self.objective is not clipped_objective:
            raise ValueError("PPO: objective is the clipped one, so it is used only with a clip")
        if self.kl_target is None and self.adapt is not adapt_kl_penalty:
            raise ValueError("PPO: adapt is used only with a kl_target")

    def make_policy(self, spaces: Spaces, runs: Runs) -> ActorCritic:
        return self.make_actor_critic(spaces, runs, shared=self.shared)

    def learn(self, policy: ActorCritic, task: Task, steps: int) -> Loop:
        learner = PPOLearner(self, policy, task)

        for progress in task.iterate_training(learner, steps):
            learner.optimizer.lr = get_learning_rate(self, progress)
            rollout = yield from learner.collect_rollout(steps)
            batch = self.compute_advantages(policy, rollout)
            for epoch in range(self.epochs):
                if epoch and self.recompute_advantages:
                    latest = self.compute_advantages(policy, rollout)
                    batch = batch._replace(advantage=latest.advantage, target=latest.target)
                for minibatch in batch.make_minibatches(self.batch_size, learner.runs):
                    learner.optimizer.minimize(self.loss(policy, minibatch, learner.penalty))
                    yield Progress(learner.steps, {})
            yield Progress(learner.steps, learner.finish_update(batch))

    def loss(self, net: ActorCritic, batch: Batch, penalty: Tensor) -> Tensor:
        """Return each run's loss on one minibatch. `penalty` (runs,) is the KL coefficient."""
        new, value = net(batch.obs)
        ratio, advantage = batch.compute_ratio(new), standardize(batch.advantage)
        objective = self.objective(ratio, advantage, self.clip) if self.clip else ratio * advantage
        assert_equal_shape(objective=objective, ratio=ratio)
        if self.kl_target:
            objective = objective - penalty[:, None] * new.kl_from(batch.old)
        if self.entropy_weight:
            objective = with_entropy_bonus(objective, new.entropy(), self.entropy_weight)
        return (self.value_weight * (batch.target - value) ** 2 - objective).mean(dim=1)


class PPOLearner(OnPolicyLearner):
    """Adds the KL coefficient β, `penalty`, to the training state."""

    agent: PPO

    def __init__(self, agent: PPO, policy: ActorCritic, task: Task) -> None:
        optimizer = Adam(policy, task.runs, agent.lr, agent.max_grad_norm, eps=1e-5)
        super().__init__(agent, policy, task, optimizer)
        self.penalty = torch.ones(len(task.runs), dtype=torch.float32)

    def finish_update(self, batch: Batch) -> dict[str, Tensor]:
        """Also adapt β to the measured KL, if there is a `kl_target`."""
        agent, metrics = self.agent, super().finish_update(batch)
        metrics["clip_fraction"] = (metrics["ratio"] - 1).abs() > (agent.clip or DEFAULT_CLIP)
        if agent.kl_target:
            penalty = agent.adapt(self.penalty, metrics["kl"].mean(dim=1), agent.kl_target)
            metrics["kl_penalty"] = self.penalty = penalty.clamp(*PENALTY_RANGE)
        return metrics
