"""Copies a job to another process, which checks that it has the same code as the caller."""

import os
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import closing, contextmanager, suppress

import gymnasium as gym

from rlcourse.envs import extras
from rlcourse.envs.adapter import make_env
from rlcourse.parallel.serialization import deserialize, serialize
from rlcourse.training.content_hash import (
    ContentHasher,
    ContentHashError,
    compute_content_hash,
    get_import_path,
)
from rlcourse.training.job import (
    Job,
    JobKey,
    compute_code_digest,
    compute_keys,
    get_env_ids,
    get_env_specs,
)
from rlcourse.training.namespace_hash import compute_namespace_digests
from rlcourse.training.package_hash import (
    check_package_unmodified,
    compute_package_hash,
    find_monkeypatches,
)
from rlcourse.training.trainer import TRAINING_LOCK


class WorkerMismatchError(RuntimeError):
    """A worker process has different code or inputs than the caller."""


def pack_job(job: Job, key: JobKey | None) -> tuple[bytes, list[type]]:
    """Return a payload for `unpack_job`, and the classes that it contains by value."""
    try:
        check_package_unmodified()
    except ContentHashError as error:
        raise WorkerMismatchError(f"Workers would run different code: {error}.") from None
    if key:
        with TRAINING_LOCK:
            specs, import_digests = key.specs, _compute_import_digests(job, key)
    else:
        with closing(make_env(job.env)) as env:
            specs, import_digests = get_env_specs(get_env_ids(env)), {}
    return serialize((job, key, specs, import_digests))


@contextmanager
def unpack_job(
    payload: bytes, check_runtime: bool = False
) -> Iterator[tuple[Job, JobKey | None, list[type]]]:
    """Yield the job, its key and its classes, with the caller's environments registered.

    With `check_runtime`, the library versions and a seeded rollout must also match the caller's.
    """
    with TRAINING_LOCK:  # a worker's threads share os.environ and the Gymnasium registry
        (job, key, specs, import_digests), classes = deserialize(payload)
        for env_id in specs:
            with suppress(gym.error.Error):  # creating the environment reports a missing extra
                extras.register_extra(env_id)
        with (
            _override_items(os.environ, {"RLCOURSE_SEED": str(job.offset)}),
            _override_items(gym.registry, specs),
        ):
            if key:
                _check_imports(job, key, import_digests)
                if check_runtime and key.runtime_digest:
                    _check_runtime(job, key)
                # Pickling by value preserves behaviour, but not always the hash.
                key = key._replace(code_digest=compute_code_digest(job, key.specs))
            yield job, key, classes


def _check_runtime(job: Job, key: JobKey) -> None:
    (worker_key,) = compute_keys([job])
    if not isinstance(worker_key, JobKey) or worker_key.runtime_digest != key.runtime_digest:
        raise WorkerMismatchError("The libraries or the environment behave differently here.")


def _compute_import_digests(job: Job, key: JobKey) -> dict[str, str]:
    """Hash the package, and each importable definition that `job` references, by name."""
    hasher = ContentHasher()
    hasher.compute_hash([job, key.specs])
    digests = compute_namespace_digests()
    digests["The package rlcourse"] = compute_content_hash(
        [compute_package_hash(), find_monkeypatches()]
    )
    for value in hasher.objects:
        if (path := get_import_path(value)) and not path.startswith("__main__"):
            digests[path] = compute_content_hash(value)
    return digests


def _check_imports(job: Job, key: JobKey, expected_digests: dict[str, str]) -> None:
    """Raise if a definition that this worker imported differs from the caller's."""
    for path, digest in _compute_import_digests(job, key).items():
        if expected_digests.get(path, digest) != digest:
            raise WorkerMismatchError(
                f"{path} differs between a worker and this process: it was edited or modified "
                "after import, or its version differs. Restart Python and the workers with the "
                "same packages, or omit `executor`."
            )


@contextmanager
def _override_items[T](mapping: MutableMapping[str, T], items: Mapping[str, T]) -> Iterator[None]:
    previous_items = {name: mapping[name] for name in items if name in mapping}
    mapping.update(items)
    try:
        yield
    finally:
        for name in items:
            mapping.pop(name, None)
        mapping.update(previous_items)
