"""The papers' losses for frames of ink, (B, 1, H, W) and 1 on lines."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

TYPICAL_INK = 0.04  # of a crop; dividing by it makes each loss a share of the drawing
REACH = 12  # pixels: the distance transform levels off beyond this
FAINT = 0.1  # Less ink than this does not count: the paper's 1 - eta.

Perceptual = Callable[[Tensor, Tensor], Tensor]


class Limited(torch.autograd.Function):
    """Limits ink to 0..1, but passes on any gradient that leads back into that range."""

    @staticmethod
    def forward(ctx: Any, ink: Tensor) -> Tensor:
        limited = ink.clamp(0, 1)
        ctx.save_for_backward(ink - limited)
        return limited

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return gradient * (gradient * ctx.saved_tensors[0] >= 0)


@cache
def _falloff(size: int, device: torch.device) -> Tensor:
    index = torch.arange(size, device=device)
    apart = (index[:, None] - index).abs()
    return torch.exp(-apart / 2) * (apart <= 2 * REACH)


def soft_distance(ink: Tensor) -> Tensor:
    """A differentiable city-block distance to the lines, by convolution as in Pham and others."""
    down, across = (_falloff(size, ink.device) for size in ink.shape[-2:])
    return -2 * torch.log(down @ ink.square() @ across / 8 + torch.e ** (-REACH / 2))


@cache
def _line_filters(device: torch.device) -> Tensor:
    """(8, 1, 7, 7) second derivatives of a Gaussian, which answer to lines of eight directions."""
    steps, angles = torch.arange(-3.0, 4), torch.arange(8)[:, None, None] * torch.pi / 8
    across = steps * angles.cos() + steps[:, None] * angles.sin()
    filters = (1 - across**2 / 1.4) * torch.exp(-(steps**2 + steps[:, None] ** 2) / 3.5)
    filters = filters - filters.mean((1, 2), keepdim=True)
    return (2 * filters / filters.abs().sum((1, 2), keepdim=True))[:, None].to(device)


def line_features(ink: Tensor, target: Tensor) -> Tensor:
    """In place of LPIPS: how much line of each direction lies about each place, at three scales."""
    both, total = torch.cat([ink, target]), ink.new_zeros(())
    for _ in range(3):
        answers = functional.conv2d(both, _line_filters(ink.device), padding=3).relu()
        ours, true = functional.avg_pool2d(answers, 4).chunk(2)
        total = total + functional.l1_loss(ours, true)
        both = functional.avg_pool2d(both, 2)
    return total / TYPICAL_INK


def frame_losses(
    drawn: Tensor, target: Tensor, weight: Tensor, perceptual: Perceptual = line_features
) -> dict[str, Tensor]:
    """SAIN's L1 and perceptual losses, and TPS-Inbetween's, which keep lines whole and crisp."""

    def excess(ours: Tensor, true: Tensor, over: int) -> Tensor:
        return functional.avg_pool2d(ours - true, over) / TYPICAL_INK

    with torch.autocast(drawn.device.type, enabled=False):
        ink = torch.lerp(target, Limited.apply(drawn.float()), weight)
        counts = (ink - FAINT).relu(), (target - FAINT).relu()
        greys = torch.minimum(ink, 1 - ink), torch.minimum(target, 1 - target)
        return {
            "l1": 0.7 * functional.l1_loss(ink, target) / TYPICAL_INK,
            "perceptual": 0.5 * perceptual(ink, target),
            "distance": 0.3 * functional.l1_loss(soft_distance(ink), soft_distance(target)),
            "count": 0.5 * excess(*counts, 64).abs().mean(),
            "binary": 0.7 * excess(*greys, 16).relu().mean(),
        }
