"""Noisy layers (Fortunato et al., 2018), whose weights have a learned standard deviation."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import torch
from torch import Tensor, nn

from rlcourse.equations.exploration import factorized_noise
from rlcourse.nets.layers import MLP, Linear
from rlcourse.runs import Runs


class NoisyLinear(nn.Module):
    """y = x(μ + σ ⊙ ε) + μ_b + σ_b ⊙ ε_b, where μ and μ_b are the parameters of `mean`.

    Inside `enable_noise`, each call draws one ε per run. Outside, ε is 0.
    """

    def __init__(self, mean: Linear, noise_scale: float) -> None:
        super().__init__()
        initial_sigma = noise_scale / mean.weight.shape[1] ** 0.5
        self.mean = mean
        self.weight_sigma = nn.Parameter(torch.full_like(mean.weight, initial_sigma))
        self.bias_sigma = nn.Parameter(torch.full_like(mean.bias, initial_sigma))
        self.rng: Runs | None = None

    @property
    def weight(self) -> Tensor:
        """μ, the mean weight."""
        return self.mean.weight

    def forward(self, x: Tensor) -> Tensor:
        if self.rng is None:
            return self.mean(x)
        n_runs, n_in, n_out = self.weight_sigma.shape
        samples = torch.as_tensor(self.rng.normal(n_in + n_out), dtype=torch.float32)
        # The bias is the weight of a constant input, whose noise factor is f(1) = 1.
        input_noise = nn.functional.pad(samples[:, :n_in], (0, 1), value=1.0)
        noise = factorized_noise(input_noise, samples[:, n_in:])
        weight = self.mean.weight + self.weight_sigma * noise[:, :-1]
        bias = self.mean.bias + self.bias_sigma * noise[:, -1:]
        return torch.baddbmm(bias, x.reshape(n_runs, -1, n_in), weight).view(*x.shape[:-1], -1)


def convert_to_noisy(mlp: MLP, noise_scale: float) -> None:
    """Replace each linear layer of `mlp` by a noisy layer with the same mean weights."""
    mlp.layers = nn.ModuleList(NoisyLinear(cast(Linear, mean), noise_scale) for mean in mlp.layers)


@contextmanager
def enable_noise(rng: Runs, *mlps: MLP) -> Iterator[None]:
    """Make the noisy layers of `mlps` draw their noise from `rng` inside this context."""
    layers = [cast(NoisyLinear, layer) for mlp in mlps for layer in mlp.layers]
    for layer in layers:
        layer.rng = rng
    try:
        yield
    finally:
        for layer in layers:
            layer.rng = None
