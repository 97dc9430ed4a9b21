"""Q-networks with several outputs per action: logits of atoms, quantiles or ensemble members."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Unpack

import numpy as np
import torch
from torch import Tensor

from rlcourse.equations.values import dueling_q
from rlcourse.nets.layers import InputOptions
from rlcourse.nets.masks import mask_action_values, split_action_mask
from rlcourse.nets.observations import convert_observations
from rlcourse.nets.q_network import QNetwork
from rlcourse.runs import Runs


def gather_action_outputs(outputs: Tensor, action: Tensor) -> Tensor:
    """Return the row of `outputs` (..., actions, outputs) at the index `action` (...)."""
    return outputs.take_along_dim(action[..., None, None], dim=-2).squeeze(-2)


class MultiOutputQNetwork(QNetwork):
    """Has `n_outputs` outputs per action, and their mean is the action's value."""

    def __init__(
        self,
        runs: Runs,
        sizes: Sequence[int],
        n_outputs: int,
        activation: str = "relu",
        dueling: bool = False,
        **options: Unpack[InputOptions],
    ) -> None:
        output_size = (sizes[-1] + dueling) * n_outputs
        super().__init__(runs, [*sizes[:-1], output_size], activation, **options)
        self.n_actions, self.n_outputs, self.dueling = sizes[-1], n_outputs, dueling

    def forward(self, obs: np.ndarray | Tensor) -> Tensor:
        return self.apply_mask(self.compute_q(self.compute_outputs(obs)), obs)

    def compute_outputs(self, obs: np.ndarray | Tensor) -> Tensor:
        """Return (runs, ..., actions, outputs). A dueling head combines each output separately."""
        features = convert_observations(obs[..., : self.n_features])
        outputs = self.mlp(features).unflatten(-1, (-1, self.n_outputs))
        if self.dueling:
            return dueling_q(value=outputs[..., 0, :], advantage=outputs[..., 1:, :].mT).mT
        return outputs

    def compute_q(self, outputs: Tensor) -> Tensor:
        """Reduce `outputs` (..., actions, outputs) to action values (..., actions)."""
        return outputs.mean(dim=-1)

    def apply_mask(self, q: Tensor, obs: np.ndarray | Tensor) -> Tensor:
        """Lower the entries of `q` (..., actions) that an action mask in `obs` excludes."""
        return mask_action_values(q, split_action_mask(obs, self.n_features)[1])


class CategoricalQNetwork(MultiOutputQNetwork):
    """Its outputs are the logits of a distribution over the returns in `support`."""

    support: Tensor

    def __init__(
        self,
        runs: Runs,
        sizes: Sequence[int],
        support: Tensor,
        activation: str = "relu",
        dueling: bool = False,
        **options: Unpack[InputOptions],
    ) -> None:
        super().__init__(runs, sizes, len(support), activation, dueling, **options)
        self.register_buffer("support", support, persistent=False)

    def compute_q(self, outputs: Tensor) -> Tensor:
        return (outputs.softmax(dim=-1) * self.support).sum(dim=-1)


class EnsembleQNetwork(MultiOutputQNetwork):
    """Its outputs are the members Q_k = f_k + `prior_scale` · p_k, where p is random and frozen."""

    def __init__(
        self,
        runs: Runs,
        sizes: Sequence[int],
        n_members: int,
        prior_scale: float,
        activation: str = "relu",
        dueling: bool = False,
        **options: Unpack[InputOptions],
    ) -> None:
        super().__init__(runs, sizes, n_members, activation, dueling, **options)
        self.prior = MultiOutputQNetwork(runs, sizes, n_members, activation, **options)
        self.prior_scale = prior_scale
        self.members: Tensor | None = None  # set inside `select_members`

    def compute_outputs(self, obs: np.ndarray | Tensor) -> Tensor:
        with torch.no_grad():
            prior = self.prior.compute_outputs(obs)
        return super().compute_outputs(obs) + self.prior_scale * prior

    def compute_q(self, outputs: Tensor) -> Tensor:
        if self.members is None:
            return outputs.mean(dim=-1)
        return gather_action_outputs(outputs.mT, self.members)

    @contextmanager
    def select_members(self, members: np.ndarray) -> Iterator[None]:
        """Inside this context, Q is that of `members` (runs, envs) and not the ensemble's mean."""
        self.members = torch.as_tensor(members)
        try:
            yield
        finally:
            self.members = None

    def compute_member_q(self, obs: np.ndarray | Tensor) -> Tensor:
        """Return each member's action values, of shape (runs, ..., members, actions)."""
        return self.apply_mask(self.compute_outputs(obs).mT, obs[..., None, :])
