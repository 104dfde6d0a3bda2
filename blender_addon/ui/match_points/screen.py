"""A viewport's pixels: projecting into them, snapping in them, and where the chart lies."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from bpy.types import Context
from inktween.arrays import Floats
from inktween.lines import as_complex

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


class Segments:
    """(N, 2, 3) segments as a screen shows them, to be searched at each move of the mouse."""

    def __init__(self, screen: Screen, segments: Floats) -> None:
        pixels = as_complex(screen.to_pixels(segments.reshape(-1, 3))).reshape(-1, 2)
        seen = np.flatnonzero(np.isfinite(pixels[:, 0] + pixels[:, 1]))
        self._segments, self._scale = segments.take(seen, axis=0), screen.scale
        self._starts, self._steps = pixels[seen, 0], pixels[seen, 1] - pixels[seen, 0]
        self._inverses = self._steps.conj() / (np.abs(self._steps) ** 2 + 1e-12)

    def nearest(self, mouse: Floats) -> tuple[float, Floats]:
        """The distance in interface pixels to the closest, and the place on it."""
        if not len(self._segments):
            return np.inf, np.full(3, np.nan)
        arms = complex(*mouse) - self._starts
        shares = (arms * self._inverses).real.clip(0, 1)
        distances = np.abs(arms - shares * self._steps)
        best = distances.argmin()
        first, last = self._segments[best]
        return distances[best] / self._scale, first + shares[best] * (last - first)
