"""The conversion of stored observations to a network's input."""

import numpy as np
import torch
from torch import Tensor


def convert_observations(obs: np.ndarray | Tensor) -> Tensor:
    """Convert observations to a float tensor. uint8 pixels are divided by 255."""
    tensor = torch.as_tensor(obs) if isinstance(obs, np.ndarray) else obs
    if tensor.is_floating_point():
        return tensor
    return tensor.float().div_(255) if tensor.dtype == torch.uint8 else tensor.float()
