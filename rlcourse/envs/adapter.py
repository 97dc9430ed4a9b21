"""Gymnasium on the run axis. Agents receive only real transitions, never a reset step."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cached_property
from typing import NamedTuple, Protocol

import gymnasium as gym
import numpy as np

from rlcourse.envs.action_masks import find_masked_actions
from rlcourse.envs.atari import AtariVectorEnv
from rlcourse.envs.classic_control.acrobot import AcrobotVectorEnv
from rlcourse.envs.classic_control.cartpole import CartPoleVectorEnv
from rlcourse.envs.classic_control.compiled import CompiledVectorEnv
from rlcourse.envs.classic_control.pendulum import PendulumVectorEnv
from rlcourse.envs.encoding import infer_encoding
from rlcourse.envs.extras import is_standard_atari
from rlcourse.envs.factory import EncodedEnv
from rlcourse.envs.factory import Env as Env
from rlcourse.envs.factory import make_env as make_env
from rlcourse.envs.rendering import RenderedEnv
from rlcourse.envs.seeding import SeedingRepair, find_seeding_repair
from rlcourse.envs.shared_state import detect_shared_state
from rlcourse.envs.spaces import Spaces, count_features
from rlcourse.envs.validation import (
    get_stack_size,
    is_trusted,
    list_layers,
    protect_frame_buffers,
    reject_running_normalizers,
)
from rlcourse.envs.vector import RESTART_UNSUPPORTED, SyncVectorEnv, VectorEnv
from rlcourse.limits import MAX_ENVIRONMENTS
from rlcourse.runs import Runs

COMPILED_ENVS: dict[str, type[CompiledVectorEnv]] = {
    "CartPole-v1": CartPoleVectorEnv,
    "Pendulum-v1": PendulumVectorEnv,
    "Acrobot-v1": AcrobotVectorEnv,
}


class Transition(NamedTuple):
    """One step of every environment. Each array starts with the axes (runs, envs).

    `next_obs` is the observation that the action led to, even if the episode then ended.
    """

    obs: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    next_obs: np.ndarray
    terminated: np.ndarray  # `next_obs` is a terminal state, whose value is 0
    truncated: np.ndarray  # the episode was cut short, so the value of `next_obs` still counts


class Episode(NamedTuple):
    """A finished episode: its run, that run's step count at its end, and its return."""

    run: int
    step: int
    total: float
    env_index: int | None = None  # among the run's instances
    env_count: int = 1  # instances per run


class HasSteps(Protocol):
    @property
    def steps(self) -> int: ...


class Task:
    """An agent's access to an environment: its spaces, the runs, and new instances."""

    saved_attributes = ("runs",)

    def __init__(self, env: Env, runs: Runs) -> None:
        self.runs = runs
        self.episodes: list[Episode] = []
        self.between_iterations: Callable[[HasSteps], None] = lambda learner: None
        self.rejects_masked_actions = False  # True for the task that an agent trains on
        self._instances: dict[int, gym.Env] = {}
        self._open_envs: list[VectorEnv | gym.Env] = []
        self._source = env.source if isinstance(env, EncodedEnv) else env
        with closing(make_env(self._source)) as sample:
            count_features(sample.observation_space)
            reject_running_normalizers(sample)
            self.spec, self.time_limit = sample.spec, None
            if sample.has_wrapper_attr("_max_episode_steps"):  # a TimeLimit, registered or not
                self.time_limit = sample.get_wrapper_attr("_max_episode_steps")
            self.env_classes = [type(layer) for layer in list_layers(sample)]
            self.stack_size = get_stack_size(sample)
            self._is_trusted = is_trusted(sample)
            self.seeding = SeedingRepair() if self._is_trusted else find_seeding_repair(sample)
            if isinstance(env, EncodedEnv):
                encoding = env.encoding
            else:
                encoding = infer_encoding(self.seeding.wrap_env(sample))
            self.spaces = Spaces(sample.observation_space, sample.action_space, encoding)
        # Tasks made from this one reuse its byte divisors, and ignore masks if it does.
        is_encoded = encoding.byte_divisors or encoding.action_mask == "ignored"
        self.env = EncodedEnv(self._source, encoding) if is_encoded else env

    @cached_property
    def shares_state(self) -> bool:
        """Whether all instances drive one simulator, so that only one can be used at a time."""
        if self._is_trusted:
            return False
        with closing(self._make_instance()) as env, closing(self._make_instance()) as other_env:
            return detect_shared_state(env, other_env)

    def require_independent_instances(self, count: int) -> None:
        """Raise ValueError if `count` instances cannot be stepped side by side."""
        if count > 1 and self.shares_state:
            raise ValueError(
                f"This needs {count:,} instances of the environment, but they have shared state: "
                "stepping one changes what another returns. Create the simulator in __init__, not "
                "in a module or class variable, or use seeds=1 and n_envs=1."
            )

    def _make_instance(self) -> gym.Env:
        env = make_env(self._source)
        if id(env.unwrapped) in self._instances:
            raise ValueError("the env function must make a new environment each time it is called")
        self._instances[id(env.unwrapped)] = env
        return self.seeding.wrap_env(env)

    def make_env(self, render: bool = False) -> gym.Env:
        """Create one Gymnasium environment, which is closed with the task."""
        env = self._make_instance()
        self._open_envs.append(env)
        if not render:
            return env
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            raise ValueError(
                "This environment cannot be watched: it needs a render() method that returns an "
                "image, and 'rgb_array' in metadata['render_modes']."
            )
        if isinstance(self._source, str):
            with suppress(TypeError):  # its constructor has no `render_mode` parameter
                env = self.seeding.wrap_env(gym.make(self._source, render_mode="rgb_array"))
                self._open_envs.append(env)
                protect_frame_buffers(env)
        return RenderedEnv(env)

    def make_envs(self, n_envs: int, *, for_evaluation: bool = False) -> Envs:
        """Create `n_envs` instances per run. Their finished episodes are added to `episodes`.

        Unless they are `for_evaluation`, an Atari game's instances are `AtariTrainingEnvs`.
        """
        if len(self.runs) * n_envs > MAX_ENVIRONMENTS:
            raise ValueError(
                f"{len(self.runs)} seeds with {n_envs:,} environments each is more than the limit "
                f"of {MAX_ENVIRONMENTS:,} environments in all"
            )
        self.require_independent_instances(len(self.runs) * n_envs)
        runs, spec = self.runs.stream(f"environments {len(self._open_envs)}"), self.spec
        compiled = COMPILED_ENVS.get(self.env) if isinstance(self.env, str) else None
        vector_env: VectorEnv
        if compiled and spec and compiled.matches_spec(spec):
            vector_env = compiled(runs, n_envs, spec.max_episode_steps or 2**62)
        elif isinstance(self._source, str) and spec and is_standard_atari(gym.spec(spec.id)):
            vector_env = AtariVectorEnv(spec.kwargs["raw"], runs, n_envs)
        else:
            vector_env = SyncVectorEnv(self._make_instance, self.spaces, runs, n_envs)
        self._open_envs.append(vector_env)
        if isinstance(vector_env, AtariVectorEnv) and not for_evaluation:
            return AtariTrainingEnvs(vector_env, self, n_envs)
        return Envs(vector_env, self, n_envs)

    def iterate_training(self, learner: HasSteps, steps: int) -> Iterator[float]:
        """Yield the completed fraction of `steps`, until `learner.steps` reaches it.

        A checkpoint is loaded into `learner` before the first iteration, and saved between two.
        """
        self.between_iterations(learner)
        while learner.steps < steps:
            yield learner.steps / steps
            self.between_iterations(learner)

    def close(self) -> None:
        self._instances.clear()
        while self._open_envs:
            self._open_envs.pop().close()


class Envs:
    """(runs, envs) environments, with their current `obs` and the `steps` taken by each run."""

    saved_attributes = ("steps", "task")  # a resumed training starts new episodes

    def __init__(self, vector_env: VectorEnv, task: Task, n_envs: int) -> None:
        self.vector_env, self.task, self.n_envs = vector_env, task, n_envs
        self.shape = (len(task.runs), n_envs)
        self.obs = vector_env.reset().reshape(*self.shape, -1)
        self.steps = 0
        self._returns = np.zeros(len(task.runs) * n_envs)

    def restart_from(self, get_start_obs: Callable[[int], np.ndarray]) -> None:
        """Start each later episode of a run at the observation `get_start_obs(run)`."""
        if not isinstance(self.vector_env, SyncVectorEnv):
            raise ValueError(RESTART_UNSUPPORTED)
        self.vector_env.get_start_obs = lambda index: get_start_obs(index // self.n_envs)

    def step(self, action: np.ndarray) -> Transition:
        """Step every environment, with `action` of shape (runs, envs) or (runs, envs, size)."""
        shape, n_envs = self.shape, self.n_envs
        if self.task.spaces.mask_size and self.task.rejects_masked_actions:
            self._reject_masked_actions(action)
        if not self.task.spaces.action_counts:
            nonfinite = ~np.isfinite(action)
            self.task.runs.diverged |= nonfinite.reshape(len(nonfinite), -1).any(axis=1)
            action = np.where(nonfinite, 0, action)
        next_obs, reward, terminated, truncated, obs = self.vector_env.step(
            action.reshape(-1, *action.shape[2:])
        )
        self.steps += n_envs
        self._returns += reward
        for index in (terminated | truncated).nonzero()[0].tolist():
            run, env_index = divmod(index, n_envs)
            episode = Episode(run, self.steps, self._returns[index], env_index, n_envs)
            self.task.episodes.append(episode)
            self._returns[index] = 0
        previous_obs, self.obs = self.obs, obs.reshape(self.obs.shape)
        return Transition(
            previous_obs,
            action,
            reward.reshape(shape),
            next_obs.reshape(previous_obs.shape),
            terminated.reshape(shape),
            truncated.reshape(shape),
        )

    def _reject_masked_actions(self, action: np.ndarray) -> None:
        spaces = self.task.spaces
        is_masked = find_masked_actions(
            action, self.obs[..., spaces.n_features :], spaces.action_counts
        )
        if is_masked[~self.task.runs.diverged].any():
            raise ValueError(
                f'the agent chose the action {action[is_masked][0]}, which info["action_mask"] '
                f"forbids. The mask is in the last {spaces.mask_size} columns of each observation."
            )


class AtariTrainingEnvs(Envs):
    """Clips rewards to their sign, and reports a lost life as a termination, as DQN's paper does.

    The game continues, and the recorded episodes are whole games with unclipped rewards.
    """

    vector_env: AtariVectorEnv

    def step(self, action: np.ndarray) -> Transition:
        transition = super().step(action)
        terminated = transition.terminated | self.vector_env.lost_life.reshape(self.shape)
        return transition._replace(reward=np.sign(transition.reward), terminated=terminated)
