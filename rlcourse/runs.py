"""The run axis: the seeds of one configuration, batched along axis 0 of every array."""

import copy
import math
import zlib
from collections.abc import Iterable
from itertools import islice
from typing import Annotated

import numpy as np

from rlcourse.limits import MAX_SEEDS
from rlcourse.settings import Range, read_integer_variable, validate_value

Seeds = int | Iterable[int]
# SeedSequence splits a larger number into several words, and two seeds could then collide.
Seed = Annotated[int, Range(0, 2**32 - 1)]
SeedCount = Annotated[int, Range(1, MAX_SEEDS)]
BUFFER_SIZE = 4096


def get_seed_offset() -> int:
    """Return RLCOURSE_SEED (default 0), which is mixed into the seed of every run."""
    return read_integer_variable("RLCOURSE_SEED", Seed) or 0


def get_seed_list(seeds: Seeds) -> tuple[int, ...]:
    """Return the validated seeds. `seeds` is a count or an iterable of seeds."""
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        return tuple(range(validate_value("seeds", seeds, SeedCount)))
    seed_list = [validate_value("a seed", seed, Seed) for seed in islice(seeds, MAX_SEEDS + 1)]
    if not 1 <= len(seed_list) <= MAX_SEEDS:
        actual = "more" if seed_list else "0"
        raise ValueError(
            f"the number of seeds must be an integer from 1 to {MAX_SEEDS:,}; got {actual}"
        )
    if len(set(seed_list)) < len(seed_list):
        raise ValueError(f"seeds must differ, or one run would count twice; got {seed_list}")
    return tuple(seed_list)


class Runs:
    """One random generator and one divergence flag per run.

    Every sample has shape (runs, *shape), and a run's numbers depend on its own seed alone.
    """

    def __init__(self, seeds: Seeds, offset: int | None = None) -> None:
        self.seeds = get_seed_list(seeds)
        self.offset = get_seed_offset() if offset is None else offset
        self.diverged = np.zeros(len(self.seeds), dtype=bool)
        self._seed_generators(key=())

    def _seed_generators(self, key: tuple[int, ...]) -> None:
        self._key = key
        self.generators = [
            np.random.default_rng(np.random.SeedSequence([self.offset, seed], spawn_key=key))
            for seed in self.seeds
        ]
        self._buffers = {name: np.empty((len(self), 0)) for name in ("random", "standard_normal")}

    def __len__(self) -> int:
        return len(self.seeds)

    def stream(self, name: str) -> Runs:
        """Return the same runs, with an independent random stream keyed by `name`."""
        clone = copy.copy(self)
        clone._seed_generators(key=(*self._key, zlib.crc32(name.encode())))
        return clone

    def uniform(self, *shape: int) -> np.ndarray:
        """Sample uniformly from [0, 1)."""
        return self._sample("random", shape)

    def normal(self, *shape: int) -> np.ndarray:
        """Sample from the standard normal distribution."""
        return self._sample("standard_normal", shape)

    def integers(self, high: int, *shape: int) -> np.ndarray:
        """Sample integers uniformly from 0 to `high` − 1."""
        return (self.uniform(*shape) * high).astype(np.int64)

    def permutation(self, n: int) -> np.ndarray:
        """Sample a permutation of the integers 0 to `n` − 1."""
        return self.uniform(n).argsort(axis=-1)

    def _sample(self, method: str, shape: tuple[int, ...]) -> np.ndarray:
        # One call per generator is slow, so sample a buffer at a time and return slices of it.
        count, buffer = math.prod(shape), self._buffers[method]
        if buffer.shape[1] < count:
            buffer = np.stack(
                [getattr(rng, method)(max(count, BUFFER_SIZE)) for rng in self.generators]
            )
        self._buffers[method] = buffer[:, count:]
        return buffer[:, :count].reshape(len(buffer), *shape)
