"""The arguments of a training, and the key that identifies its result."""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from gymnasium.envs.registration import EnvSpec, load_env_creator

from rlcourse.agents.common.agent import Agent
from rlcourse.envs.action_masks import sample_allowed_action
from rlcourse.envs.adapter import Env, make_env
from rlcourse.envs.seeding import SeededEnv
from rlcourse.parallel.serialization import MemoizedFunction
from rlcourse.parallel.user_code import is_user_import
from rlcourse.runs import get_seed_offset
from rlcourse.training.content_hash import (
    GLOBAL_GENERATORS,
    ContentHasher,
    ContentHashError,
    compute_content_hash,
    get_library_id,
)
from rlcourse.training.dependencies import Dependencies, record_dependencies
from rlcourse.training.package_hash import (
    check_package_unmodified,
    compute_package_hash,
    find_monkeypatches,
)
from rlcourse.training.trainer import TRAINING_LOCK, Measure, get_versions
from rlcourse.training.warm_start import WarmStart

ROLLOUT_STEPS = 16
GENERATOR_TYPES = random.Random, np.random.RandomState, np.random.BitGenerator, torch.Generator


@dataclass(frozen=True, eq=False)
class Job:
    """The arguments of one training, and the global settings that affect it."""

    agent: Agent
    env: Env
    steps: int
    seeds: tuple[int, ...]
    measure: Measure | None = None
    device: str = "cpu"
    threads: int = 1
    warm_start: WarmStart | None = None
    offset: int = field(default_factory=get_seed_offset)


class JobKey(NamedTuple):
    """A result is reusable if its `digest` is equal and its dependencies are current."""

    digest: str  # of `code_digest` and `runtime_digest`
    code_digest: str  # from `compute_code_digest`
    runtime_digest: str  # of the library versions and a seeded rollout; "" without a rollout
    specs: dict[str, EnvSpec]  # the registered environments that the job uses
    dependencies: Dependencies  # those known before training


class _Rollout(NamedTuple):
    digest: str
    env_ids: list[str]
    dependencies: Dependencies


def compute_keys(jobs: Sequence[Job]) -> list[JobKey | ContentHashError]:
    """Return the key of each of `jobs`, which share one `env`, or the reason why it has none."""
    with TRAINING_LOCK:  # no other training may mutate the objects that are hashed
        try:
            check_package_unmodified()
            # The rollout goes first, so that lazily initialized globals are always initialized.
            rollout = _run_rollout(jobs[0].env)
        except ContentHashError as error:
            return [error] * len(jobs)
        return [_compute_key(job, rollout) for job in jobs]


def compute_key_without_rollout(job: Job, env_ids: list[str]) -> JobKey | ContentHashError:
    """Return a key that runs no user code. It can check a worker, but cannot identify a result."""
    key = _compute_key(job, _Rollout("", env_ids, Dependencies()))
    return key._replace(runtime_digest="") if isinstance(key, JobKey) else key


def compute_code_digest(job: Job, env_ids: Iterable[str]) -> str:
    """Hash the code and values that `job` references, and the registrations of `env_ids`."""
    specs = get_env_specs(env_ids)
    entry_points = [spec.entry_point for spec in specs.values()]
    libraries = [
        get_library_id(path.partition(":")[0]) for path in entry_points if isinstance(path, str)
    ]
    return compute_content_hash(
        [job, specs, libraries, compute_package_hash(), find_monkeypatches()]
    )


def matches_key(job: Job, key: JobKey) -> bool:
    """Return whether the code and values of `job` are still those that `key` was computed from."""
    try:
        return compute_code_digest(job, key.specs) == key.code_digest
    except ContentHashError:
        return False


def get_env_specs(env_ids: Iterable[str]) -> dict[str, EnvSpec]:
    """Return the specs of the registered `env_ids`, with entry points in user code resolved."""
    specs = {env_id: gym.registry[env_id] for env_id in sorted(gym.registry.keys() & env_ids)}
    for env_id, spec in specs.items():
        if isinstance(spec.entry_point, str) and is_user_import(spec.entry_point.partition(":")[0]):
            creator: Any = load_env_creator(spec.entry_point)
            specs[env_id] = replace(spec, entry_point=creator)
    return specs


def get_env_ids(env: gym.Env) -> list[str]:
    """Return the id from which `env` was made, if there is one."""
    return [env.unwrapped.spec.id] if env.unwrapped.spec else []


def _compute_key(job: Job, rollout: _Rollout) -> JobKey | ContentHashError:
    try:
        hasher = ContentHasher()
        hasher.compute_hash(job)
        specs = get_env_specs([*rollout.env_ids, *hasher.strings])
        hasher.compute_hash(specs)
        code_digest = compute_code_digest(job, specs)
    except Exception as error:  # resolving an entry point imports user code
        return ContentHashError(error)
    dependencies = replace(
        rollout.dependencies, inputs=dict(rollout.dependencies.inputs), inferred_inputs={}
    )
    dependencies.add_referenced_paths(hasher.strings)
    for value in hasher.objects:
        is_memoized = type(value) is MemoizedFunction and value.cache_info().currsize
        if is_memoized and (code := getattr(value.__wrapped__, "__code__", None)):
            dependencies.add_memoized_inputs(code)
    runtime = compute_content_hash([get_versions(), str(torch.get_default_dtype()), rollout.digest])
    digest = compute_content_hash([code_digest, runtime])
    return JobKey(digest, code_digest, runtime, specs, dependencies)


def _run_rollout(env: Env) -> _Rollout:
    """Hash a short seeded rollout, which reveals state that the code's references do not."""
    hasher, dependencies = ContentHasher(), Dependencies()
    hasher.compute_hash(env)
    try:
        hasher.compute_hash(get_env_specs(hasher.strings))
        generators = [value for value in hasher.objects if isinstance(value, GENERATOR_TYPES)]
        with (
            preserve_random_state(generators),
            record_dependencies(dependencies),
            closing(SeededEnv(make_env(env), isolate=True)) as instance,
        ):
            spaces = instance.observation_space, instance.action_space
            for space in spaces:
                space.seed(0)
            obs, info = instance.reset(seed=0)
            digests = [compute_content_hash([spaces, obs])]
            for _ in range(ROLLOUT_STEPS):
                action = sample_allowed_action(instance.action_space, info)
                *transition, info = instance.step(action)
                digests.append(compute_content_hash(transition))
                if any(transition[2:]):  # terminated or truncated
                    obs, info = instance.reset()
                    digests.append(compute_content_hash(obs))
            return _Rollout(compute_content_hash(digests), get_env_ids(instance), dependencies)
    except ContentHashError:
        raise
    except Exception as error:  # training reports the same error with more context
        raise ContentHashError(f"a rollout in `env` raised {error!r}") from error


def get_random_state(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    return (
        generator.state if isinstance(generator, np.random.BitGenerator) else generator.get_state()
    )


@contextmanager
def preserve_random_state(generators: Sequence[Any] = ()) -> Iterator[None]:
    """Restore `generators` and the global generators of `random`, NumPy and PyTorch on exit."""
    states = [
        (generator, get_random_state(generator)) for generator in [*GLOBAL_GENERATORS, *generators]
    ]
    try:
        yield
    finally:
        for generator, state in states:
            if isinstance(generator, random.Random):
                generator.setstate(state)
            elif isinstance(generator, np.random.BitGenerator):
                generator.state = state
            else:
                generator.set_state(state)
