"""Regenerate lesson 17's runs: `python -m scripts.record_pixels_and_robots minatar_ppo`."""

import argparse
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import rlcourse as rl
from rlcourse.bundled import DATA, write_table
from rlcourse.envs.adapter import Env, make_env
from rlcourse.lessons.l17_pixels_and_robots.recorded import (
    PLANS,
    POINT_COUNT,
    Plan,
    get_recording_path,
)

HEADER = """\
Recorded by this course. Remake it with: python -m scripts.record_pixels_and_robots {name}
{agent} on {env}, configured in rlcourse/lessons/l17_pixels_and_robots/recorded.py.
A numbered column is the mean return of training episodes in the interval that ends at that step.
`seconds` is the CPU time of training, on one core. `final` and `random` are mean returns over
{episode_count} episodes, of the trained policy (PPO samples, DQN is greedy) and a random one."""

Row = dict[str, str]


def evaluate_random_policy(env: Env, episode_count: int, seed: int) -> float:
    """Return the mean return of uniformly random actions."""
    total = 0.0
    with closing(make_env(env)) as instance:
        instance.reset(seed=seed)
        instance.action_space.seed(seed + 1)
        for _ in range(episode_count):
            ended = False
            while not ended:
                _, reward, terminated, truncated, _ = instance.step(instance.action_space.sample())
                total, ended = total + float(reward), terminated or truncated
            instance.reset()
    return total / episode_count


def train_seed(
    plan: Plan, seed: int, initial_result: rl.Result | None = None
) -> tuple[rl.Result, Row]:
    """Train one seed by itself, so that its CPU time can be measured."""
    # Evaluated first, so that the environment's imports are not timed.
    random_return = evaluate_random_policy(plan.env, plan.episode_count, seed)
    start = time.process_time()
    result = rl.train(
        plan.agent, plan.env, steps=plan.steps, seeds=[seed], initial_result=initial_result
    )
    seconds = time.process_time() - start
    final_return = result.evaluate(plan.episode_count, greedy=False).mean()
    steps = result.steps.reshape(POINT_COUNT, -1)[:, -1]
    returns = result.curve()[0].reshape(POINT_COUNT, -1).mean(axis=1)
    scores = {"seconds": seconds, "final": final_return, "random": random_return}
    scores |= dict(zip(map(str, steps), returns, strict=True))
    return result, {"seed": str(seed)} | {key: f"{value:.4g}" for key, value in scores.items()}


def write_recording(name: str, rows: Iterable[Row], directory: Path = DATA) -> None:
    agent, env, _, _, episode_count, initial_plan = PLANS[name]
    parts = f"{initial_plan} {name} --keep DIRECTORY" if initial_plan else name
    header = HEADER.format(
        name=parts, agent=type(agent).__name__, env=env, episode_count=episode_count
    )
    write_table(get_recording_path(name, directory), header, rows)


def record_plan(name: str, result_directory: Path | None = None) -> None:
    plan, rows = PLANS[name], []
    if plan.initial_plan and not result_directory:
        raise SystemExit(f"{name} needs --keep, with the results of {plan.initial_plan} in it")
    for seed in range(plan.seeds):
        initial_result = None
        if plan.initial_plan and result_directory:
            initial_result = rl.load(result_directory / f"{plan.initial_plan}_{seed}.npz")
        result, row = train_seed(plan, seed, initial_result)
        rows.append(row)
        write_recording(name, rows)
        if result_directory:
            result.save(result_directory / f"{name}_{seed}.npz")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PLANS)
    parser.add_argument("--keep", type=Path, help="a directory in which to save each seed's result")
    arguments = parser.parse_args()
    for name in arguments.parts:
        record_plan(name, arguments.keep)
