"""Two measures of how familiar an observation is: hashed visit counts, and distillation error."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rlcourse.equations.exploration import distillation_error
from rlcourse.limits import check_memory_limit
from rlcourse.nets.layers import MLP
from rlcourse.nets.normalizers import RunningMeanStd
from rlcourse.nets.observations import convert_observations
from rlcourse.runs import Runs


class HashCounter(nn.Module):
    """Counts the visits N(s, a), with each observation s hashed by SimHash (Tang et al., 2017).

    Each bit of the hash is the sign of a random projection of s. Observations of similar direction
    therefore tend to share a count, whatever their magnitudes.
    """

    hyperplanes: Tensor
    counts: Tensor

    def __init__(self, runs: Runs, n_features: int, n_actions: int, n_bits: int) -> None:
        super().__init__()
        shape = len(runs), 2**n_bits, n_actions
        check_memory_limit(
            4 * len(runs) * 2**n_bits * n_actions,
            f"A table of {2**n_bits:,} × {n_actions:,} counts for {len(runs)} seeds",
            "Use fewer seeds or fewer `hash_bits`.",
        )
        self.register_buffer("counts", torch.zeros(shape, dtype=torch.int32))
        hyperplanes = torch.as_tensor(runs.normal(n_features, n_bits), dtype=torch.float32)
        self.register_buffer("hyperplanes", hyperplanes)

    def compute_indices(self, obs: np.ndarray | Tensor) -> tuple[Tensor, Tensor]:
        """Return the run and hash indices of `obs` (runs, batch, features) in `counts`."""
        bits = convert_observations(obs) @ self.hyperplanes > 0
        hashes = (bits * 2 ** torch.arange(bits.shape[-1])).sum(dim=-1)
        return torch.arange(len(hashes)).unsqueeze(-1), hashes

    def add_visits(self, obs: np.ndarray | Tensor, action: np.ndarray) -> None:
        """Increment the count of each pair of `obs` and `action` (runs, batch)."""
        indices = (*self.compute_indices(obs), torch.as_tensor(action))
        self.counts.index_put_(indices, self.counts.new_ones(()), accumulate=True)

    def forward(self, obs: np.ndarray | Tensor) -> Tensor:
        """Return N(s, ·), of shape (runs, batch, actions)."""
        return self.counts[self.compute_indices(obs)].float()


class RandomDistillation(nn.Module):
    """A frozen random network, and a predictor of its output. Both take whitened observations."""

    def __init__(
        self, runs: Runs, sizes: Sequence[int], error: Callable[..., Tensor] = distillation_error
    ) -> None:
        super().__init__()
        self.error = error
        self.normalizer = RunningMeanStd(len(runs), sizes[0])
        self.target = MLP(runs, sizes).requires_grad_(False)
        self.predictor = MLP(runs, sizes)

    def forward(self, obs: np.ndarray | Tensor) -> Tensor:
        """Return the prediction error (runs, batch) for `obs` (runs, batch, features)."""
        whitened = self.normalizer(convert_observations(obs))
        return self.error(self.predictor(whitened), self.target(whitened))
