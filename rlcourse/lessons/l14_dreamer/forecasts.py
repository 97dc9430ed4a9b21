"""Open-loop forecasts: the model filters a few steps, and then receives only the actions."""

from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import torch

from rlcourse.agents.common.rollout import Collector, Rollout
from rlcourse.envs.adapter import Task
from rlcourse.nets.latent_actor_critic import LatentActorCritic
from rlcourse.nets.observations import convert_observations
from rlcourse.nets.policy import Policy
from rlcourse.nets.rssm import stack_time_steps
from rlcourse.nets.world_model import WorldModel
from rlcourse.results.result import Result
from rlcourse.results.scores import Scores
from rlcourse.runs import Runs

OBSERVED_STEPS, FORECAST_STEPS, EPISODE_COUNT = 5, 30, 32
REPEAT_LAST, AVERAGE = "repeat the last observation", "always the average"


class RandomPolicy(Policy):
    """Samples uniform actions, so that every model is evaluated on the same episodes."""

    def act(
        self, obs: np.ndarray, last_reward: np.ndarray, hidden_state: Any, rng: Runs | None = None
    ) -> tuple[np.ndarray, Any]:
        assert rng is not None
        return (2 * rng.uniform(obs.shape[1], 1) - 1).astype(np.float32), None


@torch.no_grad()
def predict_open_loop(
    model: WorldModel, real: Rollout, observed_steps: int, rng: Runs | None
) -> np.ndarray:
    """Return each step's decoded observation: filtered for `observed_steps`, then imagined."""
    observed = (
        x[:, :, :observed_steps] for x in (real.obs, real.action, real.next_obs, real.ended)
    )
    obs, action, next_obs, ended = observed
    states = list(model.observe(obs, action, next_obs, ended, rng).after.unbind(2))
    for action in model.encode_action(real.action[:, :, observed_steps:]).unbind(2):
        states.append(model.rssm.imagine(states[-1], action, rng))
    return model.decode(stack_time_steps(states)).numpy(force=True)


class Forecast(NamedTuple):
    """Held-out observations (seeds, episodes, OBSERVED_STEPS + FORECAST_STEPS, features)."""

    real: np.ndarray
    mean_prediction: np.ndarray  # with every z at its mean
    sampled_predictions: list[np.ndarray]  # with every z sampled, as in training

    def get_predictions(self) -> dict[str, np.ndarray]:
        """Return the model's prediction and those of two naive baselines, by label."""
        last, average = self.real[:, :, [OBSERVED_STEPS - 1]], self.real.mean((1, 2), keepdims=True)
        return {"Dreamer": self.mean_prediction, REPEAT_LAST: last, AVERAGE: average}

    def compute_error(self, prediction: np.ndarray) -> np.ndarray:
        """Return the RMSE (seeds, FORECAST_STEPS), in standard deviations of each feature."""
        scaled_error = (prediction - self.real) / self.real.std(axis=(1, 2), keepdims=True)
        return np.sqrt(np.square(scaled_error[:, :, OBSERVED_STEPS:]).mean(axis=(1, 3)))


def make_forecast(result: Result, use_actor: bool = False, sample_count: int = 0) -> Forecast:
    """Forecast new pendulum episodes, with random actions unless `use_actor` is set."""
    policy = result.policy
    if not isinstance(policy, LatentActorCritic) or result.env is None:
        raise TypeError(f"expected the result of training Dreamer; got {result!r}")
    runs = Runs(result.seeds, result.seed_offset).stream("forecasts")
    with closing(Task(result.env, runs)) as task:
        collector = Collector(
            policy if use_actor else RandomPolicy(), task.make_envs(EPISODE_COUNT), runs
        )
        real = collector.collect_steps(OBSERVED_STEPS + FORECAST_STEPS).get_rollout()
    mean_prediction, *sampled_predictions = (
        predict_open_loop(policy.model, real, OBSERVED_STEPS, sample_rng)
        for sample_rng in [None, *[runs] * sample_count]
    )
    return Forecast(
        convert_observations(real.next_obs).numpy(force=True), mean_prediction, sampled_predictions
    )


def compute_forecast_errors(result: Result, ahead: int) -> Scores:
    """Return each seed's mean error over the first `ahead` steps, and those of the baselines."""
    if not 1 <= ahead <= FORECAST_STEPS:
        raise ValueError(f"ahead must be from 1 to {FORECAST_STEPS}; got {ahead}")
    forecast = make_forecast(result)
    errors = {
        name: forecast.compute_error(prediction)[:, :ahead].mean(1)
        for name, prediction in forecast.get_predictions().items()
    }
    return Scores(f"forecast error, 1 to {ahead} steps ahead (standard deviations)", errors)
