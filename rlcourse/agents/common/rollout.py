"""Rollout collection for the agents that train on data from their current policy."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlcourse.agents.common.agent import Progress
from rlcourse.agents.common.network_agent import NetworkAgent, check_update_memory
from rlcourse.envs.adapter import Envs, Task, Transition
from rlcourse.envs.spaces import Spaces
from rlcourse.nets.actor_critic import ActorCritic
from rlcourse.nets.optimizers import Optimizer
from rlcourse.nets.policy import Policy
from rlcourse.replay.storage import Storage
from rlcourse.runs import Runs
from rlcourse.settings import Activation, Count, Fraction, hparam
from rlcourse.state import Learner

STEPS_PER_REPORT = 16


class Rollout(NamedTuple):
    """Consecutive steps, which may span episodes. Tensors start with (runs, envs, time)."""

    obs: Tensor
    action: Tensor
    reward: Tensor
    next_obs: Tensor
    terminated: Tensor
    truncated: Tensor
    hidden_state: Tensor | None = None  # of a recurrent policy, before the first step

    @property
    def endings(self) -> tuple[Tensor, Tensor]:
        return self.terminated, self.truncated

    @property
    def ended(self) -> Tensor:
        return self.terminated | self.truncated


class Collector:
    """Steps `envs` with `policy`. Episodes and hidden states continue across rollouts."""

    saved_attributes = ("policy", "envs", "rng")  # the others belong to the current episodes

    def __init__(self, policy: Policy, envs: Envs, rng: Runs) -> None:
        self.policy, self.envs, self.rng = policy, envs, rng
        self.last_reward = np.zeros(envs.shape, np.float32)
        self.hidden_state: Tensor | None = None
        self._initial_hidden_state: Tensor | None = None
        self._transitions: list[Transition] = []

    def collect_steps(self, length: int) -> Collector:
        """Take `length` more steps in every environment."""
        for _ in range(length):
            action, state = self.policy.act(
                self.envs.obs, self.last_reward, self.hidden_state, self.rng
            )
            transition = self.envs.step(action)
            continues = ~(transition.terminated | transition.truncated)
            self.last_reward = transition.reward * continues
            if state is not None:
                self.hidden_state = state * torch.as_tensor(continues[..., None])
            self._transitions.append(transition)
        return self

    def get_rollout(self) -> Rollout:
        """Return the steps collected since the previous call."""
        columns = [np.stack(column, axis=2) for column in zip(*self._transitions, strict=True)]
        rollout = Rollout._make([*map(torch.as_tensor, columns), self._initial_hidden_state])
        self._transitions, self._initial_hidden_state = [], self.hidden_state
        return rollout

    def collect_rollout(self, length: int, budget: int) -> Generator[Progress, None, Rollout]:
        """Collect `length` steps and return them, yielding progress so that training can stop.

        The last rollout is extended to the end of `budget`, so that no update has a tiny batch.
        """
        remaining = math.ceil((budget - self.envs.steps) / self.envs.n_envs)
        length = remaining if remaining < 2 * length else length
        while length > STEPS_PER_REPORT:
            self.collect_steps(STEPS_PER_REPORT)
            length -= STEPS_PER_REPORT
            yield Progress(self.envs.steps, {})
        return self.collect_steps(length).get_rollout()


@dataclass(frozen=True, kw_only=True)
class RolloutAgent[PolicyT: Policy = Any](NetworkAgent[PolicyT]):
    """Base class of the agents that update after `rollout` steps in each of `n_envs` instances."""

    activation: Activation = "tanh"
    gamma: Fraction = hparam(0.99, "the discount factor")
    n_envs: Count = hparam(8, "environments per run")
    rollout: Count = hparam(32, "steps in each environment per update")

    def make_actor_critic(self, spaces: Spaces, runs: Runs, **options: Any) -> ActorCritic:
        """Create an `ActorCritic` with `options`, if the activations of a rollout fit in memory."""
        check_rollout_memory(self, spaces, len(runs), extra=8 * (options.get("lstm") or 0))
        options |= self.get_input_options(spaces)
        return ActorCritic(runs, spaces, self.hidden, self.activation, **options)


class RolloutLearner(Learner):
    """The mutable training state: policy, optimizer, generators, environments and step count."""

    def __init__(self, policy: Policy, task: Task, n_envs: int, optimizer: Optimizer) -> None:
        self.policy, self.optimizer, self.runs = policy, optimizer, task.runs
        self.collector = Collector(policy, task.make_envs(n_envs), task.runs)

    @property
    def steps(self) -> int:
        """The environment steps that each run has taken."""
        return self.collector.envs.steps


def check_rollout_memory(agent: RolloutAgent, spaces: Spaces, n_runs: int, extra: int = 0) -> None:
    """Raise MemoryError if a rollout's activations, plus `extra` per step, do not fit."""
    n_activations = agent.n_envs * agent.rollout * (agent.count_activations(spaces) + extra + 16)
    check_update_memory(n_runs, n_activations, "`n_envs` or `rollout`", bytes_per_activation=32)


def compute_next_values(net: ActorCritic, rollout: Rollout, value: Tensor) -> Tensor:
    """Return V(s') of each step, given its V(s) in `value`. After a termination it is arbitrary.

    Within an episode, s' is the next step's s, so the critic need not evaluate it again.
    """
    last_value = net.compute_value(rollout.next_obs[:, :, -1:])
    next_value = torch.cat([value[..., 1:], last_value], dim=-1)
    if rollout.truncated.any():
        return next_value.where(~rollout.truncated, net.compute_value(rollout.next_obs))
    return next_value


def read_rollout(storage: Storage, indices: np.ndarray) -> Rollout:
    """Return the stored segments at `indices` (runs, segments, time), which may span episodes."""
    return Rollout(*(torch.as_tensor(storage.read(name, indices)) for name in Transition._fields))


def gather_samples(tensor: Tensor, index: Tensor) -> Tensor:
    """Select each run's samples at `index` (runs, batch) from `tensor` (runs, samples, ...)."""
    run_start = tensor.shape[1] * torch.arange(len(index)).unsqueeze(1)
    selected = tensor.contiguous().flatten(0, 1).index_select(0, (run_start + index).flatten())
    return selected.unflatten(0, index.shape)
