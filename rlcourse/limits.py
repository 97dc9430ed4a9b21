"""Size limits, which are checked before an allocation."""

from collections.abc import Iterator
from contextlib import contextmanager

import psutil

MAX_SEEDS = 1024
MAX_ENVIRONMENTS = 65_536  # over all seeds
training_count = 1  # the number of concurrent trainings, which share the memory limit


def check_memory_limit(n_bytes: int, description: str, remedy: str) -> None:
    """Raise MemoryError if `n_bytes` exceeds this training's share of half of the total RAM."""
    limit = psutil.virtual_memory().total // (2 * training_count)
    if n_bytes > limit:
        shared = f" shared among {training_count} trainings" if training_count > 1 else ""
        raise MemoryError(
            f"{description} would need about {n_bytes / 1e9:,.1f} GB; the limit is half of this "
            f"computer's memory{shared}, {limit / 1e9:,.1f} GB. {remedy}"
        )


@contextmanager
def share_memory_limit(count: int) -> Iterator[None]:
    """Divide the memory limit among `count` times as many trainings."""
    global training_count
    training_count *= count
    try:
        yield
    finally:
        training_count //= count
