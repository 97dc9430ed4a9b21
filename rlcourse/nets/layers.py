"""Layers whose weights have a run axis, so that each run is a separate network."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import TypedDict, cast

import torch
from torch import Tensor, nn

from rlcourse.envs.images import Image
from rlcourse.limits import check_memory_limit
from rlcourse.nets.cnn import CombinedExtractor
from rlcourse.nets.features_extractor import FeaturesExtractor
from rlcourse.nets.initialization import RELU_GAIN, sample_orthogonal_weights
from rlcourse.nets.observations import convert_observations
from rlcourse.runs import Runs
from rlcourse.settings import Convolutions

MINUS_ONE = torch.tensor(-1.0, dtype=torch.float32)


def tanh(x: Tensor) -> Tensor:
    """tanh x = 2 σ(2x) − 1. On some processors this is several times faster than torch.tanh."""
    return torch.add(MINUS_ONE, (x + x).sigmoid_(), alpha=2)


ACTIVATIONS = {"relu": torch.relu_, "tanh": tanh}


class Linear(nn.Module):
    """y = xW + b for x of shape (runs, ..., n_in), initialized as `nn.Linear` times `gain`.

    With `orthogonal`, W starts as an orthogonal matrix times `gain`, and b at 0.
    """

    def __init__(
        self, runs: Runs, n_in: int, n_out: int, gain: float = 1.0, *, orthogonal: bool = False
    ) -> None:
        super().__init__()
        check_memory_limit(  # weights, their copies, gradients and optimizer state
            32 * len(runs) * n_in * n_out,
            f"A {n_in:,} × {n_out:,} layer for {len(runs)} seeds",
            "Use fewer seeds or a smaller `hidden`.",
        )
        if orthogonal:
            weight = gain * sample_orthogonal_weights(runs, n_in, n_out)
            bias = weight.new_zeros(len(runs), 1, n_out)
        else:
            values = torch.as_tensor(2 * runs.uniform(n_in + 1, n_out) - 1).float()
            weight, bias = (values * gain / n_in**0.5).split([n_in, 1], dim=1)
        self.weight, self.bias = nn.Parameter(weight.clone()), nn.Parameter(bias.clone())

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight
        samples = flatten_batch(x, weight)
        if weight.shape[2] == 1 and samples.requires_grad:  # its backward pass is the faster one
            output = (samples * weight.mT).sum(dim=-1, keepdim=True) + self.bias
        else:
            output = torch.baddbmm(self.bias, samples, weight)
        return unflatten_batch(output, x)


def flatten_batch(x: Tensor, weight: Tensor) -> Tensor:
    """Reshape `x` (runs, ..., n_in) to (runs, samples, n_in), for the runs of `weight`."""
    run_count = weight.shape[0]
    if x.ndim == 3 and x.shape[0] == run_count:
        return x
    # Asynchronous workers pass (runs, workers, ...) to a network with runs × workers copies.
    if run_count not in (x.shape[0], x.shape[:-1][:2].numel()):
        raise ValueError(
            f"expected an input of shape ({run_count} runs, ..., {weight.shape[1]}); "
            f"got {tuple(x.shape)}"
        )
    return x.reshape(run_count, -1, x.shape[-1])


def unflatten_batch(output: Tensor, x: Tensor) -> Tensor:
    """Give `output` (runs, samples, n_out) the leading axes of `x`."""
    if x.ndim == 3 and x.shape[0] == output.shape[0]:
        return output
    return output.reshape(*x.shape[:-1], output.shape[2])


class InputOptions(TypedDict, total=False):
    """The keyword arguments that give an `MLP` its convolutions, or a user's module."""

    images: Sequence[Image]
    conv: Convolutions | None
    make_extractor: Callable[[Runs, int], FeaturesExtractor] | None


class MLP(nn.Module):
    """Linear layers of the given sizes with an activation between them.

    `gain` scales the last layer's initial weights. Any `images` in the input first pass through
    the convolutions `conv`, unless `make_extractor` creates other first layers. After either, all
    weights start orthogonal.
    """

    def __init__(
        self,
        runs: Runs,
        sizes: Sequence[int],
        activation: str = "relu",
        gain: float = 1.0,
        *,
        images: Sequence[Image] = (),
        conv: Convolutions | None = None,
        make_extractor: Callable[[Runs, int], FeaturesExtractor] | None = None,
    ) -> None:
        super().__init__()
        self.extractor: CombinedExtractor | FeaturesExtractor | None = None
        if make_extractor:
            self.extractor = make_extractor(runs, sizes[0])
        elif images and conv != ():
            self.extractor = CombinedExtractor(runs, sizes[0], images, conv)
        *hidden, last = pairwise([self.extractor.size if self.extractor else sizes[0], *sizes[1:]])
        make_layer = partial(Linear, runs, orthogonal=self.extractor is not None)
        hidden_gain = RELU_GAIN if self.extractor else 1.0
        self.layers = nn.ModuleList(
            [*(make_layer(*shape, hidden_gain) for shape in hidden), make_layer(*last, gain)]
        )
        self.activation = ACTIVATIONS[activation]

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = self.layers
        return unflatten_batch(last.forward(self._apply_layers(hidden, x)), x)

    def extract_features(self, x: Tensor) -> Tensor:
        """Return the input of the last layer."""
        return unflatten_batch(self._apply_layers(list(self.layers)[:-1], x), x)

    def _apply_layers(self, layers: list[nn.Module], x: Tensor) -> Tensor:
        if not isinstance(self.extractor, CombinedExtractor):  # it converts in small chunks
            x = convert_observations(x)
        if self.extractor:
            x = self.extractor(x)
        if x.ndim != 3:  # reshaping once is faster than in every layer
            x = flatten_batch(x, cast(Linear, self.layers[0]).weight)
        for layer in layers:
            x = self.activation(layer.forward(x))
        return x
