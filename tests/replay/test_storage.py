import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rlcourse.envs.adapter import Task, Transition
from rlcourse.nets.observations import convert_observations
from rlcourse.replay.storage import Storage
from rlcourse.runs import Runs


def make_transition(time, reward=0.0, terminated=False, truncated=False, shape=(1, 1)):
    """A transition from the observation `time` to `time` + 1."""
    obs = np.full(shape, time, np.float32)[..., None]
    flags = (np.full(shape, flag, bool) for flag in (terminated, truncated))
    reward = np.full(shape, reward, np.float32)
    return Transition(obs, np.zeros(shape, np.int64), reward, obs + 1, *flags)


class CounterEnv(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 9, (1,)), gym.spaces.Discrete(2)

    def __init__(self, length):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.time += 1
        return np.full(1, self.time, np.float32), 1.0, self.time == self.length, False, {}


@pytest.mark.parametrize("earlier_count", [0, 4, 5, 11], ids=lambda n: f"after {n} other steps")
@pytest.mark.parametrize(
    ("end_flags", "discounts"),
    [
        ({"truncated": True}, [0.25, 0.5]),
        ({"terminated": True}, [0, 0]),
        ({"terminated": True, "truncated": True}, [0, 0]),
    ],
)
def test_n_step_return_stops_at_episode_end(earlier_count, end_flags, discounts):
    storage = Storage(1, capacity=6)
    for _ in range(earlier_count):
        storage.add(make_transition(-9, reward=7))
    indices = np.hstack(
        [storage.add(make_transition(0, 1)), storage.add(make_transition(1, 2, **end_flags))]
    )
    storage.add(make_transition(50, 100))
    storage.add(make_transition(51, 100))
    batch = storage.batch(indices[None], gamma=0.5, n_step=3)
    assert batch.reward.tolist() == [[2, 2]]
    assert batch.discount.tolist() == [discounts]
    assert batch.next_obs.tolist() == [[[2], [2]]]


def test_n_step_return_stops_at_write_position():
    storage = Storage(1, capacity=3)
    for time, reward in enumerate([0, 100, 1, 2]):
        storage.add(make_transition(time, reward))
    batch = storage.batch(np.array([[1, 2, 0]]), gamma=0.5, n_step=3)
    assert batch.reward.tolist() == [[101, 2, 2]]
    assert batch.discount.tolist() == [[0.125, 0.25, 0.5]]


@given(st.integers(1, 3), st.integers(0, 9), st.integers(1, 15), st.integers(1, 5), st.integers(0))
def test_batch_matches_reference_implementation(n_envs, extra_capacity, length, n_step, seed):
    rng, gamma = np.random.default_rng(seed), 0.9
    shape = (length, 2, n_envs)
    ids = 10 * np.arange(np.prod(shape)).reshape(shape)
    reward = rng.normal(size=shape)
    terminated, truncated = rng.random((2, *shape)) < 0.2
    storage, stored = Storage(2, n_envs + extra_capacity, n_envs), {}
    for t in range(length):
        indices = storage.add(
            make_transition(ids[t], reward[t], terminated[t], truncated[t], shape[1:])
        )
        stored |= {index: (t, env) for env, index in enumerate(indices.tolist())}
    assert sorted(stored) == list(range(len(storage)))

    indices = np.tile(np.arange(len(storage)), (2, 1))
    batch = storage.batch(indices, gamma, n_step)
    for run, index in np.ndindex(indices.shape):
        (start, env), total, discount = stored[index], 0.0, 1.0
        for t in range(start, min(start + n_step, length)):
            total += discount * reward[t, run, env]
            discount *= gamma * (not terminated[t, run, env])
            if terminated[t, run, env] or truncated[t, run, env]:
                break
        actual = [part[run, index].item() for part in batch]
        expected = [ids[start, run, env], 0, total, ids[t, run, env] + 1, discount]
        assert actual == pytest.approx(expected, abs=1e-5)
        assert storage.age(indices)[run, index] == (length - start) * n_envs - 1 - env


def test_autoreset_stores_every_transition_once():
    envs = Task(lambda: CounterEnv(3), Runs(1)).make_envs(2)
    envs.vector_env.envs[1].unwrapped.length = 4
    storage = Storage(1, 24, n_envs=2)
    for _ in range(12):
        storage.add(envs.step(np.zeros((1, 2), np.int64)))
    obs, episode = storage.columns["obs"].ravel(), storage.columns["episode"].ravel()
    assert obs[0::2].tolist() == [0, 1, 2] * 4
    assert obs[1::2].tolist() == [0, 1, 2, 3] * 3
    assert (storage.columns["next_obs"].ravel() == obs + 1).all()
    assert sorted(np.unique(episode, return_counts=True)[1]) == [3, 3, 3, 3, 4, 4, 4]


def test_pixels_are_stored_as_uint8():
    storage, frame = Storage(1, 10_000), np.full((1, 1, 84 * 84), 255, np.uint8)
    for _ in range(10_000):
        storage.add(make_transition(0)._replace(obs=frame, next_obs=frame))
    assert storage.columns["obs"].nbytes == storage.columns["next_obs"].nbytes == 10_000 * 84 * 84
    batch = storage.batch(np.array([[9_999]]), gamma=0.9)
    assert batch.obs.dtype == torch.uint8
    assert convert_observations(batch.obs).unique().tolist() == [1.0]


def test_add_copies_values_and_extra_columns():
    storage, transition = Storage(2, 4), make_transition(3, shape=(2, 1))
    storage.add(transition, mu=np.array([[[0.1, 0.9]], [[0.5, 0.5]]]))
    transition.obs[:] = -1
    first = np.zeros((2, 1), np.int64)
    storage.batch(first, gamma=0.9).obs.zero_()
    assert storage.read("obs", first).ravel().tolist() == [3, 3]
    assert storage.read("mu", first).tolist() == [[[0.1, 0.9]], [[0.5, 0.5]]]


@pytest.mark.parametrize(
    ("indices", "error"),
    [
        ([[0], [1]], IndexError),
        ([[0], [-1]], IndexError),
        ([0, 0], ValueError),
        ([[0, 0]], ValueError),
        ([[0, 0]] * 4, ValueError),
    ],
)
def test_invalid_indices_raise(indices, error):
    storage = Storage(2, 4)
    storage.add(make_transition(0, shape=(2, 1)))
    with pytest.raises(error, match=r"ind(ex|ices)"):
        storage.batch(np.array(indices), gamma=0.9)


def test_invalid_capacity_raises_before_allocation():
    with pytest.raises(ValueError, match="at least n_envs"):
        Storage(1, 3, n_envs=4)
    with pytest.raises(MemoryError, match="smaller `capacity`"):
        Storage(1, 10**14).add(make_transition(0))
