"""Deep Q-learning (Mnih et al., 2015), with n-step returns and the Double and Dueling variants."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from rlcourse.agents.common.agent import linear_schedule
from rlcourse.agents.common.off_policy import OffPolicyAgent, OffPolicyLearner, UpdateResult
from rlcourse.envs.spaces import Spaces
from rlcourse.equations.shapes import assert_equal_shape, gather_action_values
from rlcourse.equations.values import double_q_target, q_target, squared_error, weighted_mean
from rlcourse.nets.optimizers import Adam, copy_with_weights
from rlcourse.nets.q_network import QNetwork
from rlcourse.replay.buffer import ReplayBuffer, ReplaySample
from rlcourse.runs import Runs
from rlcourse.settings import Count, Fraction, NonNegative, Positive, Steps, hparam


@dataclass(frozen=True, kw_only=True)
class DQN(OffPolicyAgent[QNetwork]):
    """Learns action values from a replay buffer. Periods count one run's environment steps."""

    supports_action_masks: ClassVar[bool] = True

    lr: NonNegative = 1e-3
    n_envs: Count = 16
    n_step: Count = 3
    batch_size: Count = 128
    train_every: Count = 16
    target_every: Count | None = hparam(256, "steps between target updates; None: no delay")
    epsilon: Fraction = hparam(0.05, "the final exploration rate")
    explore_steps: Steps = hparam(5_000, "steps over which ε decays linearly from 1 to `epsilon`")
    max_grad_norm: Positive | None = hparam(None, "the gradient norm limit; None: no clipping")
    double: bool = hparam(False, "whether to use Double DQN's target")
    dueling: bool = hparam(False, "whether to use a dueling head")
    target: Callable[..., Tensor] = hparam(q_target, "computes the TD target")
    double_target: Callable[..., Tensor] = hparam(double_q_target, "replaces `target` if `double`")
    loss: Callable[..., Tensor] = hparam(squared_error, "computes the loss of each TD error")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.double and self.target is not q_target:
            raise ValueError("DQN: with double=True, pass your function as double_target=")
        if not self.double and self.double_target is not double_q_target:
            raise ValueError("DQN: double_target is used only with double=True")

    def make_policy(self, spaces: Spaces, runs: Runs) -> QNetwork:
        self.require_discrete(spaces)
        self.check_batch_memory(spaces, len(runs))
        sizes = [spaces.n_features, *self.hidden, spaces.n_actions]
        return QNetwork(
            runs, sizes, self.activation, self.dueling, **self.get_input_options(spaces)
        )

    def make_learner(self, policy: QNetwork, runs: Runs, buffer: ReplayBuffer) -> QLearner:
        return QLearner(self, policy, runs, buffer)


class QLearner(OffPolicyLearner[DQN, QNetwork]):
    """DQN's training state. `policy` is the online network Q, and `target_network` is Q⁻."""

    def __init__(self, agent: DQN, policy: QNetwork, runs: Runs, buffer: ReplayBuffer) -> None:
        super().__init__(agent, policy, runs, buffer)
        self.optimizer = Adam(policy, runs, agent.lr, agent.max_grad_norm)
        self.target_weights = self.optimizer.weights.clone()
        self.target_network = copy_with_weights(policy, self.target_weights)
        self.epsilon, self.target_period = 1.0, 0

    def select_action(self, obs: np.ndarray, step: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        self.epsilon = linear_schedule(1.0, self.agent.epsilon, step, self.agent.explore_steps)
        return self.policy.select_epsilon_greedy(obs, self.epsilon, self.runs), {}

    def update_target_network(self, step: int) -> None:
        """Copy Q into Q⁻ if a new period of `target_every` steps has begun by `step`."""
        period = step // (self.agent.target_every or 1)
        if period != self.target_period:
            self.target_weights.copy_(self.optimizer.weights)
            self.target_period = period

    def update(self, sample: ReplaySample) -> UpdateResult:
        """Take one gradient step on the TD errors of a sampled batch."""
        agent, q_network, batch = self.agent, self.policy, sample.batch
        next_q = self.target_network(batch.next_obs)
        if agent.double:
            with torch.no_grad():
                next_q_online = q_network(batch.next_obs)
            target = agent.double_target(batch.reward, batch.discount, next_q, next_q_online)
        else:
            target = agent.target(batch.reward, batch.discount, next_q)
        q = gather_action_values(q_network(batch.obs), batch.action)
        assert_equal_shape(target=target, q=q)
        td_error = target - q

        losses = agent.loss(td_error)
        assert_equal_shape(losses=losses, td_error=td_error)
        weights = sample.weights
        loss = losses.mean(dim=-1) if weights is None else weighted_mean(losses, weights)
        self.optimizer.minimize(loss)
        return UpdateResult(target, td_error, {"epsilon": self.epsilon, "q": q})
