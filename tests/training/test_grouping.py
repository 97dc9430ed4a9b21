"""A training in groups of seeds has the result of one batch, up to rounding."""

from functools import partial

import numpy as np
import psutil
import pytest
import torch

import rlcourse as rl
from rlcourse.lessons.common.quick_agents import make_quick_dqn, make_quick_ppo
from rlcourse.training.grouping import GroupedTraining
from rlcourse.training.job import Job
from tests.agents.test_every_agent import VARIANTS, get_env_id
from tests.compare import assert_close

SEEDS = 0, 1, 2


def train_groups(job, seed_groups):
    training = GroupedTraining(job, None, seed_groups)
    while training.running:
        training.advance()
    return training.result


def get_group_sizes(agent, env, steps, seed_count, **options):
    training = GroupedTraining(Job(agent, env, steps, tuple(range(seed_count)), **options), None)
    training.stop()
    return [len(group.task.runs) for group in training.groups] or [seed_count]


@pytest.mark.parametrize("agent", VARIANTS.values(), ids=VARIANTS)
def test_groups_match_one_batch(agent):
    job = Job(agent, get_env_id(agent), 64, SEEDS)
    expected, result = train_groups(job, [SEEDS]), train_groups(job, [SEEDS[:2], SEEDS[2:]])
    assert (result.seeds, result.complete) == (SEEDS, True)
    assert result.curves.keys() == expected.curves.keys()
    assert np.array_equal(result.steps, expected.steps)
    for name, weights in result.policy.state_dict().items():
        assert_close(weights, expected.weights[name], 0.005)
    assert_close(result.evaluate(1, max_steps=5), expected.evaluate(1, max_steps=5), 0.05)


def test_diverged_run_scores_the_worst_return_of_all_groups():
    def compute_loss(td_error):  # it fails in the group that has one seed
        return td_error**2 * (torch.nan if len(td_error) == 1 else 1)

    job = Job(make_quick_dqn(warmup=320, loss=compute_loss), "CartPole-v1", 3_200, SEEDS)
    result = train_groups(job, [SEEDS[:2], SEEDS[2:]])
    assert result.diverged.tolist() == [False, False, True]
    assert result.curve()[2, -1] == result.worst_return <= np.nanmin(result.curve())


def test_stopped_training_has_the_progress_of_each_group():
    training = GroupedTraining(Job(rl.A2C(), "CartPole-v1", 10**7, SEEDS), None, [(0, 1), (2,)])
    training.advance()
    assert (training.result.steps_taken > 0).tolist() == [True, True, False]
    training.advance()
    training.stop()
    assert (training.result.steps_taken > 0).all() and not training.result.complete
    assert training.result.evaluate(1).shape == (3, 1)


def test_group_sizes_depend_on_the_job():
    get_sizes = partial(get_group_sizes, make_quick_ppo())
    assert get_sizes("CartPole-v1", 10**6, 8) == [8]
    assert get_sizes("CartPole-v1", 100, 50) == [17, 17, 16]
    assert get_sizes("CartPole-v1", 100, 1024) == [64] * 16
    assert get_sizes("MountainCar-v0", 100, 8) == [8]
    assert get_sizes("MountainCar-v0", 10**6, 8) == [4, 4]
    assert get_sizes("CartPole-v1", 100, 50, measure=lambda policy: {}) == [50]


def test_users_agent_is_not_split():
    class UserAgent(rl.PPO):
        pass

    assert get_group_sizes(UserAgent(), "CartPole-v1", 100, 50) == [50]


def test_groups_share_the_memory_limit(monkeypatch):
    memory = psutil.virtual_memory()._replace(total=200_000_000)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    agent = make_quick_dqn(replay=rl.Uniform(capacity=100_000))  # 5.4 MB for each seed
    assert rl.train(agent, "CartPole-v1", steps=32, seeds=16).complete
    with pytest.raises(MemoryError, match="shared among 2 trainings"):
        rl.train(agent, "CartPole-v1", steps=32, seeds=32)
