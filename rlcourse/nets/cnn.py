"""Convolutions for the images in an observation. Its other features pass through unchanged."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from rlcourse.envs.images import Image
from rlcourse.limits import check_memory_limit
from rlcourse.nets.initialization import RELU_GAIN, sample_orthogonal_weights
from rlcourse.nets.observations import convert_observations
from rlcourse.runs import Runs
from rlcourse.settings import Convolutions

# Each layer is (filters, kernel size, stride).
MINATAR = ((16, 3, 1),)  # Young and Tian, 2019
A3C = ((16, 8, 4), (32, 4, 2))  # Mnih et al., 2016
LARGE_IMAGE_SIZE = 36  # pixels per side
CHUNK_VALUES = 2**20  # per convolution call on a CPU, so that its input stays in the cache


def compute_layer_shapes(image: Image, conv: Convolutions | None) -> list[tuple[int, int, int]]:
    """Return (channels, height, width) of the image, and then of each layer's output."""
    leading, height, width, trailing = image.shape
    shapes = [(leading * trailing, height, width)]
    for filters, kernel, stride in get_conv_layers(image, conv):
        if kernel > min(height, width):
            raise ValueError(
                f"conv: a kernel of {kernel} does not fit the {height} × {width} image that "
                "reaches it. Use smaller kernels or strides."
            )
        height, width = (height - kernel) // stride + 1, (width - kernel) // stride + 1
        shapes.append((filters, height, width))
    return shapes


def get_conv_layers(image: Image, conv: Convolutions | None) -> Convolutions:
    if conv is not None:
        return conv
    return A3C if is_large_image(image) else MINATAR


def is_large_image(image: Image) -> bool:
    return min(image.shape[1:3]) >= LARGE_IMAGE_SIZE


def count_cnn_activations(images: Sequence[Image], conv: Convolutions | None) -> int:
    """Count the activations that the convolutions produce for one observation."""
    return sum(c * h * w for image in images for c, h, w in compute_layer_shapes(image, conv)[1:])


class Convolution(nn.Module):
    """The filters of every run, with orthogonal initial weights and zero biases."""

    def __init__(self, runs: Runs, channels: int, filters: int, kernel: int, stride: int) -> None:
        super().__init__()
        n_in, self.stride = channels * kernel**2, stride
        check_memory_limit(
            32 * len(runs) * n_in * filters,
            f"{filters:,} filters of {n_in:,} weights for {len(runs)} seeds",
            "Use fewer seeds or a smaller `conv`.",
        )
        weight = RELU_GAIN * sample_orthogonal_weights(runs, filters, n_in)
        self.weight = nn.Parameter(weight.unflatten(-1, (channels, kernel, kernel)))
        self.bias = nn.Parameter(weight.new_zeros(len(runs), filters))

    def forward(self, images: Tensor, run: int) -> Tensor:
        """Convolve `images` (samples, channels, height, width) with the filters of `run`."""
        return conv2d(images, self.weight[run], self.bias[run], self.stride).relu_()


class CNNEncoder(nn.Module):
    """Maps a flattened image (runs, samples, pixels) to features (runs, samples, `size`)."""

    def __init__(self, runs: Runs, image: Image, conv: Convolutions | None) -> None:
        super().__init__()
        self.image, shapes = image, compute_layer_shapes(image, conv)
        self.layers = nn.ModuleList(
            Convolution(runs, shape[0], *layer)
            for shape, layer in zip(shapes, get_conv_layers(image, conv), strict=False)
        )
        filters, height, width = shapes[-1]
        self.size = filters * height * width

    def forward(self, x: Tensor) -> Tensor:
        chunk_size = max(1, CHUNK_VALUES // x.shape[-1] if x.is_cpu else x.shape[1])
        chunks = [
            self._encode_samples(chunk, run)
            for run, samples in enumerate(x)
            for chunk in samples.split(chunk_size)
        ]
        return torch.cat(chunks).view(*x.shape[:2], self.size)

    def _encode_samples(self, samples: Tensor, run: int) -> Tensor:
        # The channels-last memory format is the faster one, and bytes are faster to reorder.
        frames = samples.unflatten(-1, self.image.shape).unbind(1)
        images = convert_observations(torch.cat(frames, dim=-1)).movedim(-1, 1)
        for layer in self.layers:
            images = layer(images, run)
        return images.movedim(1, -1).flatten(1)


class CombinedExtractor(nn.Module):
    """Maps (runs, ..., n_in) to (runs, ..., `size`), replacing each image by its features."""

    def __init__(
        self, runs: Runs, n_in: int, images: Sequence[Image], conv: Convolutions | None
    ) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(CNNEncoder(runs, image, conv) for image in images)
        self.image_columns = [image.columns for image in images]
        pixel_count = sum(columns.stop - columns.start for columns in self.image_columns)
        self.size = n_in - pixel_count + sum(encoder.size for encoder in self.encoders)  # type: ignore[misc]

    def forward(self, x: Tensor) -> Tensor:
        samples = x.reshape(len(next(self.parameters())), -1, x.shape[-1])
        parts, end = [], 0
        for columns, encoder in zip(self.image_columns, self.encoders, strict=True):
            parts += [samples[..., end : columns.start], encoder(samples[..., columns])]
            end = columns.stop
        parts.append(samples[..., end:])
        parts = [convert_observations(part) for part in parts if part.shape[-1]]
        features = torch.cat(parts, dim=-1) if len(parts) > 1 else parts[0]
        return features.view(*x.shape[:-1], -1)
