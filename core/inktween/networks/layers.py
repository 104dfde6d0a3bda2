"""Layers that the refine network and SAIN share.

None has a bias, so blank paper stays exactly blank and the edge of a crop looks like more paper.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

SLOPE = 0.1


def linear_conv(
    inputs: int, outputs: int, size: int = 3, gain: float = 1.0, **kw: Any
) -> nn.Conv2d:
    """A convolution that keeps the variance, times `gain`; a gain of 0 starts it at nothing."""
    layer = nn.Conv2d(inputs, outputs, size, padding=(size - 1) // 2, bias=False, **kw)
    nn.init.normal_(layer.weight, std=gain / (inputs * size**2) ** 0.5)
    return layer


def conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    layer = linear_conv(inputs, outputs, size, 2**0.5, stride=stride)
    return nn.Sequential(layer, nn.LeakyReLU(SLOPE))


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(conv(width, width), linear_conv(width, width, gain=0.2))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


class Up(nn.Module):
    """One step of a decoder: coarse features join the skip connection at twice their size."""

    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__()
        self.narrow, self.mix = linear_conv(coarse, fine, 1, 0.5), conv(fine, fine)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        return self.mix(skip + functional.interpolate(self.narrow(coarse), scale_factor=2.0))


class Redraw(nn.Module):
    """Adds to a frame, from features at half its size: new ink, and shares of guiding pictures.

    It starts by adding nothing. Taking ink from the guides keeps the keys' own line quality.
    """

    def __init__(self, width: int, guides: int) -> None:
        super().__init__()
        self.head = linear_conv(width, 4 * (guides + 1), gain=0.0)

    def forward(self, features: Tensor, frame: Tensor, guides: Tensor) -> Tensor:
        """(B, 1, H, W) ink, not yet limited to 0..1."""
        shares = functional.pixel_shuffle(self.head(features), 2).float()
        return frame + shares[:, :1] + torch.sum(shares[:, 1:] * guides, dim=1, keepdim=True)
