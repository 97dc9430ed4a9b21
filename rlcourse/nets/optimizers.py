"""Optimizers that update each run independently."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from rlcourse.runs import Runs


def flatten_parameters(parameters: Iterable[nn.Parameter]) -> Tensor:
    """Move the parameters into one (runs, weights) tensor, of which they become views.

    Copying a network, clipping a gradient or taking a step is then one operation on one tensor.
    """
    parameters = list(parameters)
    flat = torch.cat([p.detach().flatten(1) for p in parameters], dim=1)
    _bind_views(parameters, flat)
    return flat


def copy_with_weights[Net: nn.Module](net: Net, flat: Tensor) -> Net:
    """Return a copy of `net` that takes no gradients, and whose weights are views of `flat`."""
    clone = copy.deepcopy(net).requires_grad_(False)
    _bind_views(list(clone.parameters()), flat)
    return clone


def _bind_views(parameters: list[nn.Parameter], flat: Tensor) -> None:
    segments = flat.split([p[0].numel() for p in parameters], dim=1)
    for parameter, segment in zip(parameters, segments, strict=True):
        parameter.data = segment.view(len(flat), *parameter.shape[1:])


def compute_flat_gradient(
    loss: Tensor,
    parameters: list[nn.Parameter],
    *,
    retain_graph: bool | None = None,
    create_graph: bool = False,
) -> Tensor:
    """Return the gradient of each run's `loss` (runs,), as one (runs, weights) tensor.

    No run's loss depends on another's weights, so differentiating the sum gives each its own.
    """
    parts = torch.autograd.grad(
        loss.sum(),
        parameters,
        materialize_grads=True,
        retain_graph=retain_graph,
        create_graph=create_graph,
    )
    return torch.cat([part.flatten(1) for part in parts], dim=1)


def mark_diverged(runs: Runs, values: Tensor) -> Tensor:
    """Mark each run whose `values` (runs, ...) are not all finite. Return all diverged runs."""
    runs.diverged |= ~values.isfinite().reshape(len(runs), -1).all(dim=1).numpy(force=True)
    return torch.as_tensor(runs.diverged)


def clip_gradient(gradient: Tensor, runs: Runs, max_norm: float | None) -> None:
    """Clip the norm of each vector in `gradient` (runs, ..., weights) to `max_norm`, in place.

    A run whose gradient is not finite is marked as diverged, and from then on gets zeros.
    """
    norm = torch.linalg.vector_norm(gradient, dim=-1, keepdim=True)
    peak_norm = norm.max().item()
    if not math.isfinite(peak_norm):
        mark_diverged(runs, norm)
    if max_norm is not None and not peak_norm <= max_norm:
        gradient /= norm.div_(max_norm).clamp_(min=1)
    if runs.diverged.any():
        gradient[torch.as_tensor(runs.diverged)] = 0


def rmsprop(
    weights: Tensor,
    mean_square: Tensor,
    gradient: Tensor,
    lr: float,
    decay: float,
    eps: float = 1e-10,
) -> None:
    """g ← αg + (1 − α)Δ², then θ ← θ − ηΔ / √(g + ε), both in place. Δ is the gradient."""
    mean_square.mul_(decay).addcmul_(gradient, gradient, value=1 - decay)
    weights.addcmul_(gradient, (mean_square + eps).rsqrt_(), value=-lr)


def get_rmsprop_decay(updates: int) -> float:
    """Return RMSProp's α: 0.99, but lower at first, to correct the zero initialization of g."""
    return min(0.99, updates / (updates + 1))


@dataclass(eq=False)
class Optimizer(ABC):
    """Base class of optimizers: clips gradients per run, and freezes diverged runs."""

    net: nn.Module
    runs: Runs
    lr: float
    max_grad_norm: float | None = None

    def __post_init__(self) -> None:
        self.parameters = list(self.net.parameters())
        self.weights = flatten_parameters(self.parameters)
        self.mean_square = torch.zeros_like(self.weights)  # of the gradient

    def minimize(self, loss: Tensor) -> None:
        """Take one gradient descent step on `loss` (runs,)."""
        self.step(compute_flat_gradient(loss, self.parameters))

    def step(self, gradient: Tensor) -> None:
        """Take one step along a (runs, weights) gradient, which may be altered."""
        clip_gradient(gradient, self.runs, self.max_grad_norm)
        if self.runs.diverged.any():
            self._reset_momentum(torch.as_tensor(self.runs.diverged))
        self._apply_gradient(gradient)

    @abstractmethod
    def _apply_gradient(self, gradient: Tensor) -> None:
        """Update `weights` in place with the clipped `gradient`."""

    def _reset_momentum(self, diverged: Tensor) -> None:  # noqa: B027
        """Zero the momentum of the runs marked in `diverged`, so that their weights stay fixed."""


class RMSProp(Optimizer):
    """Divides each weight's gradient by its running root mean square."""

    updates = 0

    def _apply_gradient(self, gradient: Tensor) -> None:
        rmsprop(self.weights, self.mean_square, gradient, self.lr, get_rmsprop_decay(self.updates))
        self.updates += 1


@dataclass(eq=False)
class Adam(Optimizer):
    """PyTorch's fused Adam. It is elementwise, so it cannot mix runs."""

    eps: float = 1e-8

    def __post_init__(self) -> None:
        super().__post_init__()
        self.mean = torch.zeros_like(self.weights)
        self.count = torch.zeros((), dtype=torch.float32)

    def _apply_gradient(self, gradient: Tensor) -> None:
        self.count.add_(1)
        torch._fused_adam_(  # the kernel of `torch.optim.Adam`, whose wrapper takes as long again
            [self.weights], [gradient], [self.mean], [self.mean_square], [], [self.count],
            lr=self.lr, beta1=0.9, beta2=0.999, eps=self.eps,
            weight_decay=0.0, amsgrad=False, maximize=False,
        )  # fmt: skip

    def _reset_momentum(self, diverged: Tensor) -> None:
        self.mean[diverged] = 0
