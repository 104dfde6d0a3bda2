"""The refine network's context encoder and UNet, which finish a raster frame."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from inktween.networks.layers import Redraw, Residual, Up, conv


class Context(nn.Module):
    """Each key's features at four scales, warped to the frame's time."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.scales = nn.ModuleList(conv(a, b, 4, 2) for a, b in pairwise([1, *widths]))

    def forward(self, keys: Tensor, sources: Tensor) -> list[Tensor]:
        features = keys.flatten(0, 1)[:, None]
        sources = sources.unflatten(1, (2, 2)).flatten(0, 1)
        warped = []
        for index, scale in enumerate(self.scales):
            features = scale(features)
            sources = functional.avg_pool2d(sources, 2) if index else sources
            grid = sources.permute(0, 2, 3, 1)
            moved = functional.grid_sample(features.float(), grid, align_corners=False)
            warped.append(moved.unflatten(0, (keys.shape[0], 2)).flatten(1, 2))
        return warped


class UNet(nn.Module):
    def __init__(self, widths: Sequence[int], context: Sequence[int], depth: int) -> None:
        super().__init__()
        self.context = Context(context)
        self.down = nn.ModuleList(conv(a, b, 4, 2) for a, b in pairwise([4, *widths]))
        self.encode = nn.ModuleList(
            # Depth is cheap where the grid is coarse.
            nn.Sequential(
                conv(width + 2 * extra, width), *(Residual(width) for _ in range(min(i, depth)))
            )
            for i, (width, extra) in enumerate(zip(widths, context, strict=True))
        )
        self.up = nn.ModuleList(Up(a, b) for a, b in pairwise(widths[::-1]))
        self.redraw = Redraw(widths[0], 3)

    def forward(self, planes: Tensor, elapsed: Tensor, keys: Tensor, sources: Tensor) -> Tensor:
        """(B, 1, H, W) ink. `guidance.Guidance` describes the inputs; sides are multiples of 16."""
        frame = planes[:, :1]
        x = torch.cat([planes, frame * (4 * elapsed[:, None, None, None] - 1)], dim=1)
        skips = []
        for down, encode, extra in zip(
            self.down, self.encode, self.context(keys, sources), strict=True
        ):
            x = down(x)
            x = encode(torch.cat([x, extra.to(x.dtype)], dim=1))
            skips.append(x)
        for up, skip in zip(self.up, skips[-2::-1], strict=True):
            x = up(x, skip)
        return self.redraw(x, frame, planes)
