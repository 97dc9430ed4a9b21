"""Competitive experience replay (Liu et al., 2019): a second agent, B, drives A to explore."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

import numpy as np
from torch import Tensor

from rlcourse.agents.common.agent import Agent, Loop, Progress
from rlcourse.agents.common.off_policy import OffPolicyAgent, OffPolicyNetwork
from rlcourse.agents.dqn import DQN
from rlcourse.envs.adapter import Task
from rlcourse.envs.goals import get_columns, has_goals
from rlcourse.envs.spaces import Spaces
from rlcourse.equations.replay_rewards import competition
from rlcourse.nets.observations import convert_observations
from rlcourse.replay.buffer import ReplaySample
from rlcourse.replay.sampler import Metrics
from rlcourse.replay.uniform import Uniform
from rlcourse.runs import Runs
from rlcourse.settings import NonNegative, hparam
from rlcourse.state import Learner

DEFAULT_PLAYER = DQN(
    lr=2e-3, n_envs=32, n_step=1, batch_size=64, train_every=32, target_every=128,
    explore_steps=19_000, replay=Uniform(capacity=20_000),
)  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Competitive(Agent[OffPolicyNetwork]):
    """Trains two instances of `agent`. The steps of both count; returns and the policy are A's.

    The periods of `agent`, such as `warmup`, count each instance's own steps: half of the total.
    With start="interact", B starts each episode from a state in A's replay buffer. The environment
    must then restore the state of `obs` on `reset(options={"observation": obs})`.
    """

    agent: OffPolicyAgent = hparam(DEFAULT_PLAYER, "the DQN or SAC that A and B both use")
    radius: NonNegative = hparam(0.1, "the distance threshold for achieved goals or observations")
    start: Literal["independent", "interact"] = hparam(
        "independent", "B's initial states: from `reset`, or from A's replay buffer"
    )
    rewards: Callable[..., tuple[Tensor, Tensor]] = hparam(
        competition, "computes A's penalty and B's bonus"
    )

    def __post_init__(self) -> None:
        if not isinstance(self.agent, OffPolicyAgent):
            raise ValueError(
                f"Competitive alters replayed rewards, so its agent must be a DQN or SAC; "
                f"got {type(self.agent).__name__}"
            )
        super().__post_init__()
        if self.agent.n_step != 1:
            raise ValueError(
                "Competitive changes the reward of single steps, so its agent needs n_step=1; "
                f"got {self.agent.n_step}"
            )

    def build_policy(self, spaces: Spaces, runs: Runs) -> OffPolicyNetwork:
        return self.agent.build_policy(spaces, runs)

    def make_policy(self, spaces: Spaces, runs: Runs) -> OffPolicyNetwork:
        return self.agent.make_policy(spaces, runs)

    def learn(self, policy: OffPolicyNetwork, task: Task, steps: int) -> Loop:
        task.require_independent_instances(2)
        with closing(Task(task.env, task.runs.stream("rival"))) as rival_task:
            learner = CompetitiveLearner(self, policy, task, rival_task)
            for _ in task.iterate_training(learner, steps):
                learner.collect_step()
                yield Progress(learner.steps, {})
                while 2 * learner.a.next_update <= learner.steps:
                    yield Progress(learner.steps, learner.train_step(learner.steps / steps))


class CompetitiveLearner(Learner):
    """The training state: the learners `a` and `b`, each with its environments and buffer."""

    def __init__(
        self, settings: Competitive, policy: OffPolicyNetwork, task: Task, rival_task: Task
    ) -> None:
        agent, space = settings.agent, task.spaces.observation
        self.settings, self.task, self.rival_task = settings, task, rival_task
        self.state_columns = (
            get_columns(space, "achieved_goal")
            if has_goals(space)
            else slice(task.spaces.n_features)
        )
        self.envs_a = task.make_envs(agent.n_envs)
        self.a = agent.make_learner(policy, task.runs, agent.make_buffer(task))
        rival_policy = agent.make_policy(task.spaces, rival_task.runs.stream("weights"))
        self.envs_b = rival_task.make_envs(agent.n_envs)
        self.b = agent.make_learner(rival_policy, rival_task.runs, agent.make_buffer(rival_task))
        if settings.start == "interact":
            self.envs_b.restart_from(self.sample_start_observation)

    @property
    def steps(self) -> int:
        """The environment steps of both agents together."""
        return 2 * self.envs_a.steps

    def collect_step(self) -> None:
        """Step both agents. Only A's episodes are reported, at the combined step count."""
        self.a.collect_step(self.envs_a)
        self.b.collect_step(self.envs_b)
        self.task.episodes[:] = [e._replace(step=self.steps) for e in self.task.episodes]
        self.rival_task.episodes.clear()

    def train_step(self, progress: float) -> Metrics:
        """Sample a batch for each agent, adjust their rewards, and update both agents."""
        sample_a = self.a.sample_batch(progress, self.envs_a.obs)
        sample_b = self.b.sample_batch(progress, self.envs_b.obs)
        states = [
            convert_observations(s.batch.next_obs)[..., self.state_columns]
            for s in (sample_a, sample_b)
        ]
        penalty, bonus = self.settings.rewards(*states, self.settings.radius)
        metrics_a = self.a.train_step(add_reward(sample_a, penalty))
        metrics_b = self.b.train_step(add_reward(sample_b, bonus))
        rival_metrics = {f"rival_{name}": value for name, value in metrics_b.items()}
        return metrics_a | rival_metrics | {"caught": -penalty, "rival_bonus": bonus}

    def sample_start_observation(self, run: int) -> np.ndarray:
        """Sample one observation of `run` from A's replay buffer."""
        storage, rng = self.a.buffer.storage, self.rival_task.runs
        index = rng.generators[run].integers(len(storage))
        return storage.read("obs", np.full((len(rng), 1), index))[run, 0]


def add_reward(sample: ReplaySample, extra: Tensor) -> ReplaySample:
    """Return a copy of `sample` with `extra` added to its rewards. The buffer is unchanged."""
    return sample._replace(batch=sample.batch._replace(reward=sample.batch.reward + extra))
