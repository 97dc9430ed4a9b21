"""Attentive experience replay (Sun, Zhou and Li, 2020): replay states like the current one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from rlcourse.equations.relevance import cosine_similarity
from rlcourse.nets.observations import convert_observations
from rlcourse.replay.sampler import Context, Draw, Replay, Sampler
from rlcourse.replay.storage import Storage
from rlcourse.runs import Runs
from rlcourse.settings import Positive, Range, hparam


@dataclass(frozen=True, kw_only=True)
class Attentive(Replay):
    """Sample λ · batch_size candidates uniformly, and keep the most similar to a current state."""

    lam: Annotated[float, Range(1, 100)] = hparam(2.5, "the initial oversampling factor λ")
    anneal_over: Positive | None = hparam(
        2 / 3, "the fraction of training over which λ decays to 1; None: constant λ"
    )
    embedding: bool = hparam(False, "whether to compare hidden features, not observations")
    similarity: Callable[..., Tensor] = hparam(
        cosine_similarity, "scores candidates against a state"
    )

    def get_oversampling_factor(self, progress: float) -> float:
        """Return λ after the fraction `progress` of training."""
        remaining = max(0.0, 1 - progress / self.anneal_over) if self.anneal_over else 1.0
        return 1 + (self.lam - 1) * remaining

    def build(self, storage: Storage, runs: Runs) -> Sampler:
        return AttentiveSampler(self, storage, runs)


class AttentiveSampler(Sampler):
    def __init__(self, settings: Attentive, storage: Storage, runs: Runs) -> None:
        super().__init__(storage, runs)
        self.settings = settings

    @torch.no_grad()
    def sample(self, batch_size: int, context: Context) -> Draw:
        settings, lam = self.settings, self.settings.get_oversampling_factor(context.progress)
        encode = context.embed if settings.embedding else convert_observations
        if context.obs is None or encode is None:
            raise ValueError(
                "Attentive replay needs the current observations, which this agent lacks"
            )
        indices = self.runs.integers(len(self.storage), math.ceil(lam * batch_size))
        candidates = encode(torch.as_tensor(self.storage.read("obs", indices)))
        current = encode(torch.as_tensor(context.obs))

        # With several environments, a candidate's similarity is the maximum over them.
        per_env = candidates.unsqueeze(1).expand(-1, current.shape[1], -1, -1)
        similarity = settings.similarity(per_env, current).amax(dim=1)
        top = similarity.topk(batch_size, dim=1).indices.sort(dim=1).values
        top_similarity = similarity.gather(1, top)
        self.diagnostics |= {
            "lambda": lam,
            "similarity": top_similarity,
            "candidate_similarity": similarity,
        }
        return Draw(np.take_along_axis(indices, top.numpy(force=True), axis=1))
