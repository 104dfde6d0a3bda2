"""The multi-stream U-Transformer of SAIN, the Sketch-Aware Interpolation Network (ACM MM 2024)."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from inktween.networks.base import Network
from inktween.networks.guidance import KINDS, PLANE_KINDS
from inktween.networks.layers import Redraw, Residual, Up, conv, linear_conv

WINDOW = 8
HEAD = 16  # channels


def _to_windows(x: Tensor, shift: int) -> Tensor:
    """(B, C, H, W) to (B, rows, columns, WINDOW ** 2, C), each token of unit size or blank."""
    x = functional.pad(x, (shift,) * 4) if shift else x
    x = x.unflatten(3, (-1, WINDOW)).unflatten(2, (-1, WINDOW)).permute(0, 2, 4, 3, 5, 1)
    return functional.rms_norm(x.flatten(3, 4), x.shape[-1:], eps=0.01)


class Block(nn.Module):
    """Convolution, then attention within windows: to itself (CSB) or to a `memory` (CCB)."""

    def __init__(self, inputs: int, width: int, shifted: bool) -> None:
        super().__init__()
        self.shift = WINDOW // 2 * shifted
        self.local = nn.Sequential(conv(inputs, width, 4, 2), Residual(width))
        self.query = nn.Linear(width, width, bias=False)
        self.key_value = nn.Linear(width, 2 * width, bias=False)
        self.out = linear_conv(width, width, 1, 0.1)

    def forward(self, x: Tensor, memory: Tensor | None = None) -> Tensor:
        x = self.local(x)
        own = _to_windows(x, self.shift)
        other = own if memory is None else _to_windows(memory, self.shift)
        query, key, value = (
            tokens.flatten(0, 2).unflatten(-1, (-1, HEAD)).transpose(1, 2)
            for tokens in (self.query(own), *self.key_value(other).chunk(2, dim=-1))
        )
        found = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2)
        found = found.reshape(*own.shape[:3], WINDOW, WINDOW, -1).permute(0, 5, 1, 3, 2, 4)
        found = found.flatten(4, 5).flatten(2, 3)
        if self.shift:
            found = found[..., self.shift : -self.shift, self.shift : -self.shift]
        return x + self.out(found)


class Stream(nn.Module):
    """A block at each scale, and a decoder back to half the frame's size."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        sizes = enumerate(pairwise([inputs, *widths]))
        self.blocks = nn.ModuleList(Block(a, b, shifted=i % 2 == 1) for i, (a, b) in sizes)
        self.up = nn.ModuleList(Up(a, b) for a, b in pairwise(widths[::-1]))

    def forward(self, x: Tensor, memories: Sequence[Tensor | None]) -> Tensor:
        skips = []
        for block, memory in zip(self.blocks, memories, strict=True):
            x = block(x, memory)
            skips.append(x)
        for up, skip in zip(self.up, skips[-2::-1], strict=True):
            x = up(x, skip)
        return x


class Sain(Network):
    def __init__(self, widths: Sequence[int] = (32, 48, 64)) -> None:
        super().__init__(widths=widths)
        self.trace = nn.ModuleList(conv(a, b, 4, 2) for a, b in pairwise([1, *widths]))
        self.together = Stream(len(PLANE_KINDS) + 2, widths)
        self.near, self.far = Stream(2, widths), Stream(2, widths)
        self.fuse = nn.Sequential(conv(3 * widths[0], widths[0]), Residual(widths[0]))
        self.redraw = Redraw(widths[0], 3)
        kinds = torch.tensor([KINDS.index(kind) for kind in PLANE_KINDS])
        self.kinds: Tensor
        self.register_buffer("kinds", kinds, persistent=False)

    def forward(self, planes: Tensor, elapsed: Tensor, given: Tensor) -> Tensor:
        """(B, 1, H, W) ink, from `guidance.Guidance`; sides are multiples of 64.

        `given` (B, 3) is 0 for each of KINDS that is withheld, else 1.
        """
        given = given[:, :, None, None]
        planes = planes * given[:, self.kinds]
        frame, near, far, trace, near_regions, far_regions = planes.split(1, dim=1)
        frame = frame + (1 - given[:, :1]) * near_regions
        memories = [trace]
        for scale in self.trace:
            memories.append(scale(memories[-1]))
        time = 4 * elapsed[:, None, None, None] - 1
        streams = [
            self.together(torch.cat([planes, frame, frame * time], 1), [None] * len(self.trace)),
            self.near(torch.cat([near, near_regions], 1), memories[1:]),
            self.far(torch.cat([far, far_regions], 1), memories[1:]),
        ]
        guides = torch.cat([frame, near, far], 1)
        return self.redraw(self.fuse(torch.cat(streams, 1)), frame, guides)

    def example(self) -> list[tuple[Tensor, tuple[int, ...]]]:
        return [
            (torch.rand(2, len(PLANE_KINDS), 128, 192), (0, 2, 3)),
            (torch.rand(2), (0,)),
            (torch.ones(2, len(KINDS)), (0,)),
        ]
