"""The scaling of bytes and actions follows what an environment declares and returns."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict

import rlcourse as rl
from rlcourse.envs.adapter import Task
from rlcourse.lessons.common.quick_agents import make_quick_ppo
from rlcourse.nets.observations import convert_observations
from rlcourse.replay.mixed import make_storage
from tests.compare import assert_close
from tests.results.saved_envs import SAVED_ENVS, RandomBytesEnv, make_byte_space


def get_network_input(env):
    return convert_observations(Task(env, rl.Runs(1)).make_envs(50).obs)


class TargetActionEnv(gym.Env):
    """One-step episodes whose reward is highest at the action `target`."""

    observation_space = Box(0, 1, (1,))

    def __init__(self, low, high, target):
        self.action_space, self.target = Box(low, high, (1,)), target

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(1, np.float32), {}

    def step(self, action):
        assert action in self.action_space
        return np.ones(1, np.float32), -abs(float(action[0]) - self.target), True, False, {}


@pytest.mark.parametrize(("maximum", "expected"), [(255, 1), (10, 10)])
@pytest.mark.parametrize("shape", [(20,), (5, 5, 3)])
def test_bytes_are_scaled_equally_in_box_and_dict(shape, maximum, expected):
    space = make_byte_space(*shape)
    unnested_input = get_network_input(partial(RandomBytesEnv, space, maximum))
    assert_close(get_network_input(partial(RandomBytesEnv, Dict(a=space), maximum)), unnested_input)
    assert unnested_input.max() == expected


def test_each_byte_leaf_has_its_own_divisor():
    def make_env():
        env = RandomBytesEnv(make_byte_space(20), 10)
        space = Dict(codes=env.observation_space, pixels=env.observation_space)
        return gym.wrappers.TransformObservation(
            env, lambda obs: {"codes": obs, "pixels": 25 * obs}, space
        )

    obs = get_network_input(make_env)
    assert_close([obs[..., :20].max(), obs[..., 20:].max()], [10, 250 / 255])


def test_category_codes_round_trip_through_uint8_storage():
    task = Task(SAVED_ENVS["codes"], rl.Runs(1))
    step = task.make_envs(3).step(np.zeros((1, 3, 1), np.float32))
    storage = make_storage(task, 10, 3)
    assert np.array_equal(storage.batch(storage.add(step)[None], 0.9).obs, step.obs)
    assert storage.columns["obs pixels"].dtype == np.uint8


def test_bright_pixel_in_category_code_image_raises():
    envs = Task(SAVED_ENVS["codes"], rl.Runs(1)).make_envs(1)
    envs.vector_env.envs[0].unwrapped.maximum = 255
    with pytest.raises(ValueError, match=r"category codes.*TransformObservation"):
        envs.step(np.zeros((1, 1, 1), np.float32))


def test_single_run_receives_the_encoded_observations():
    observations = []

    def loop(env, steps):
        observations.append(env.reset()[0])
        yield (lambda obs: 0.0), {}

    rl.train(rl.SingleRun(loop), SAVED_ENVS["codes"], steps=1, seeds=1)
    assert observations[0].max() == 10


@pytest.mark.parametrize(
    ("low", "high", "target"), [(10, np.inf, 12), (-np.inf, -10, -12), (-1000, np.inf, 1)]
)
def test_ppo_learns_half_bounded_action(low, high, target):
    env = partial(TargetActionEnv, low, high, target)
    agent = make_quick_ppo(hidden=(8,), n_envs=8, rollout=8, lr=0.01)
    assert rl.train(agent, env, steps=2_000, seeds=3).evaluate(1).min() > -0.25


def test_single_run_action_space_has_the_declared_bounds():
    spaces = []

    def loop(env, steps):
        spaces.append(env.action_space)
        yield (lambda obs: 1.0), {}

    result = rl.train(
        rl.SingleRun(loop), partial(TargetActionEnv, 10, np.inf, 12), steps=1, seeds=1
    )
    assert spaces == [Box(-1, np.inf, (1,))]
    assert result.evaluate(1) == 0


def test_dataset_units_do_not_depend_on_the_encoding():
    result = rl.train(make_quick_ppo(n_envs=1), SAVED_ENVS["dict"], steps=1, seeds=1)
    obs = rl.record(result, 50).obs  # an image divided by 255, then an unscaled vector
    assert_close([obs[:, :25].max(), obs[:, 25:].max()], [40 / 255, 40])
