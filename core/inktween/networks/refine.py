"""The motion refine module of TPS-Inbetween (Zhu, Shang and Ren, AAAI 2025)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from inktween.networks.base import Network
from inktween.networks.flow import Flow
from inktween.networks.refining import COLUMNS
from inktween.networks.unet import UNet

# The paper's widths, with the UNet's last scale filled out to its 14 M parameters.
PAPER: dict[str, Any] = {
    "flow_widths": (240, 150, 90),
    "flow_depth": 4,
    "flow_zoom": 1.0,
    "context_widths": (16, 32, 64, 128),
    "unet_widths": (32, 64, 128, 272),
    "unet_depth": 3,
}


class Refine(Network):
    """Two halves that run apart: `flow` once for a gap, and `unet` once for each raster frame."""

    def __init__(
        self,
        flow_widths: Sequence[int] = (96, 48, 32),
        flow_depth: int = 2,
        context_widths: Sequence[int] = (4, 8, 8, 16),
        unet_widths: Sequence[int] = (16, 32, 48, 64),
        unet_depth: int = 1,
        flow_zoom: float = 0.35,
    ) -> None:
        """`flow_zoom` is the size at which callers show the page to `flow`."""
        super().__init__(
            flow_widths=flow_widths,
            flow_depth=flow_depth,
            context_widths=context_widths,
            unet_widths=unet_widths,
            unet_depth=unet_depth,
            flow_zoom=flow_zoom,
        )
        self.flow = Flow(flow_widths, flow_depth)
        self.unet = UNet(unet_widths, context_widths, unet_depth)

    def forward(
        self,
        points: Tensor,
        canvas: Tensor,
        planes: Tensor,
        elapsed: Tensor,
        keys: Tensor,
        sources: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Both halves, so that they make one ONNX file. A caller gives the idle one tiny inputs."""
        return self.flow(points, canvas), self.unet(planes, elapsed, keys, sources)

    def example(self) -> list[tuple[Tensor, tuple[int, ...]]]:
        return [
            (torch.rand(1, 50, sum(COLUMNS)) * 40, (1,)),
            (torch.zeros(1, 1, 3, 5), (2, 3)),
            (torch.rand(2, 3, 64, 96), (0, 2, 3)),
            (torch.rand(2), (0,)),
            (torch.rand(2, 2, 80, 112), (0, 2, 3)),
            (torch.rand(2, 4, 32, 48) * 2 - 1, (0, 2, 3)),
        ]
