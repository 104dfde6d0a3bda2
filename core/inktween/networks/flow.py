"""The refine network's three IFBlocks: residual flow and fusion for lines at the midpoint.

The paper warps pictures backward between blocks. Ours are lines, so each block draws the points
into its own grid, and the flow that it predicts moves them forward for the next.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from inktween.networks.layers import SLOPE, Residual, conv, linear_conv
from inktween.networks.refining import CELL, columns

FEATURES = 16  # of a point, as the blocks see it
DRAWN = 32  # channels that a point draws into a grid
MEMORY = 8  # channels that a block leaves with each point for the next
OUTPUTS = 8  # a flow for both keys, and for each key a further flow and a fusion value
HELD = 6.0  # Lines that travel less than this many pixels are corrected less, and held ones not.
LIFE = 0.6  # The most that a lifetime can change.


class IFBlock(nn.Module):
    """Works on a grid `zoom` times as fine as the canvas."""

    def __init__(self, width: int, depth: int, zoom: int) -> None:
        super().__init__()
        self.zoom = zoom
        self.describe = nn.Sequential(
            nn.Linear(FEATURES + MEMORY + 2, 2 * DRAWN),
            nn.LeakyReLU(SLOPE),
            nn.Linear(2 * DRAWN, DRAWN - 1),
        )
        self.trunk = nn.Sequential(conv(DRAWN, width), *(Residual(width) for _ in range(depth)))
        self.head = linear_conv(width, OUTPUTS + MEMORY, gain=0.0)
        nn.init.normal_(self.head.weight[OUTPUTS:], std=0.01)

    def forward(self, places: Tensor, features: Tensor, masses: Tensor, canvas: Tensor) -> Tensor:
        """(B, N, OUTPUTS + MEMORY) the predicted maps, read at `places` (B, N, 2)."""
        height, width = canvas.shape[2] * self.zoom, canvas.shape[3] * self.zoom
        x, y = (places * (self.zoom / CELL)).unbind(-1)
        column, row = x.floor().clamp(0, width - 1), y.floor().clamp(0, height - 1)
        within = torch.stack([x - column, y - row], dim=-1).clamp(0, 1) * 2 - 1
        marks = self.describe(torch.cat([features, within], dim=-1)).float()
        marks = functional.pad(marks, (1, 0), value=1.0) * masses * (self.zoom / CELL)
        cells = (row * width + column).long()[:, None].expand(-1, DRAWN, -1)
        grid = marks.new_zeros(marks.shape[0], DRAWN, height * width).scatter_add(
            2, cells, marks.mT
        )
        grid = (grid * (4 / (1 + grid[:, :1]))).unflatten(2, (height, width))
        maps = self.head(self.trunk(grid)).float()
        spots = torch.stack([x / width, y / height], dim=-1)[:, None] * 2 - 1
        return functional.grid_sample(maps, spots, align_corners=False)[:, :, 0].mT


class Flow(nn.Module):
    def __init__(self, widths: Sequence[int], depth: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(IFBlock(w, depth, 2**i) for i, w in enumerate(widths))

    def forward(self, points: Tensor, canvas: Tensor) -> Tensor:
        """(B, N, 3) each point's shift in pixels at the midpoint, and its change of lifetime.

        `points` are rows of `refining.point_rows`. `canvas` (B, 1, H, W) gives only the size of the
        drawing, in cells.
        """
        places, travel, bend, heading, slope, masses, side, shared, lifetimes = columns(points)
        drift = (travel * masses).sum(1, keepdim=True) / (masses.sum(1, keepdim=True) + 1e-6)
        (cos, sin), (dx, dy) = heading.split(1, dim=-1), slope.split(1, dim=-1)
        # Nothing here changes when a line is drawn the other way, or the whole drawing slides.
        strain = torch.cat([dx * cos + dy * sin, dy * cos - dx * sin], dim=-1)
        relative = (travel - drift) / 32
        speed = travel.square().sum(-1, keepdim=True).sqrt()
        fixed = torch.cat(
            [
                *(_squash(x) for x in (relative, bend / 4, 3 * strain)),
                cos * cos - sin * sin,
                2 * cos * sin,
                2 * side - 1,
                2 * shared - 1,
                (2 * side - 1) * (1 - shared),
                (4 * lifetimes - 2) * (1 - shared),
                (heading * _squash(relative)).sum(-1, keepdim=True).abs(),
            ],
            dim=-1,
        )
        result = torch.zeros_like(points[..., :3])
        memory = torch.zeros_like(points[..., :MEMORY])
        for level, block in enumerate(self.blocks):
            features = torch.cat([fixed, _squash(result), memory], dim=-1)
            read = block(places + result[..., :2].detach(), features, masses, canvas)
            common, first, last, memory = read.split([2, 3, 3, MEMORY], dim=-1)
            own = (first + side * (last - first)) * (1 - shared)  # Shared lines stay together.
            reach = CELL / 2**level
            shift = reach * torch.tanh((common + own[..., :2]) / 4)
            result = result + torch.cat([shift, own[..., 2:]], dim=-1)
        result = torch.cat([result[..., :2], LIFE * torch.tanh(result[..., 2:] / 2)], dim=-1)
        return result * (speed / HELD).clamp(max=1)


def _squash(x: Tensor) -> Tensor:
    return x / (1 + x.abs() / 3)
