"""A viewport's pixels: projecting into them, snapping in them, and where the chart lies."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from bpy.types import Context
from inktween.arrays import Floats
from inktween.lines import lengths

from ...shots.camera import Projection

CHART_WIDTH, CHART_HEIGHT, CHART_LIFT = 420, 64, 14  # interface pixels


@dataclass(frozen=True)
class Screen(Projection):
    scale: float  # pixels for each of the interface's
    chart_start: Floats  # (2,) the first key's place on the spacing chart
    chart_width: float

    @classmethod
    def of(cls, context: Context, to_world: Floats) -> Screen:
        region, scale = context.region, context.preferences.system.ui_scale
        left, right, bottom = 0, region.width, 0
        for other in context.area.regions:  # These lie over the viewport.
            if other.type == "TOOLS":
                left = max(left, other.x + other.width - region.x)
            elif other.type == "UI" and other.width > 1:
                right = min(right, other.x - region.x)
            elif other.type.startswith("ASSET_SHELF") and other.height > 1:
                bottom = max(bottom, other.y + other.height - region.y)
        width = max(min(CHART_WIDTH * scale, (right - left) * 0.8), 1)
        start = ((left + right - width) / 2, bottom + (CHART_LIFT + CHART_HEIGHT / 2) * scale)
        matrix = np.array(context.region_data.perspective_matrix) @ to_world
        return cls(matrix, (region.width, region.height), scale, np.array(start), width)

    def on_chart(self, shares: Floats) -> Floats:
        return self.chart_start + np.multiply.outer(shares, (self.chart_width, 0))

    def nearest(self, segments: Floats, mouse: Floats) -> tuple[float, Floats]:
        """The distance in interface pixels to the closest of (N, 2, 3) segments, and the place."""
        if not len(segments):
            return np.inf, np.full(3, np.nan)
        start, end = self.to_pixels(segments).swapaxes(0, 1)
        along = end - start
        shares = (((mouse - start) * along).sum(axis=1) / (lengths(along) ** 2 + 1e-12)).clip(0, 1)
        distances = np.nan_to_num(lengths(start + shares[:, None] * along - mouse), nan=np.inf)
        best = distances.argmin()
        first, last = segments[best]
        return distances[best] / self.scale, first + shares[best] * (last - first)
