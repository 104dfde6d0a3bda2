"""One layer's strokes on one frame, as plain arrays."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from inktween.arrays import Array, Floats, Ints

# What Blender draws when an attribute is absent. Any attribute not listed here counts as zero.
DEFAULTS: Mapping[str, float] = {
    "radius": 0.01,
    "opacity": 1.0,
    "fill_opacity": 1.0,
    "aspect_ratio": 1.0,
    "u_scale": 1.0,
    "uv_scale": 1.0,
    "curve_type": 1,
    "resolution": 12,
    "nurbs_order": 4,
    "nurbs_weight": 1.0,
}


@dataclass(frozen=True)
class Drawing:
    """S strokes of P points, bottom stroke first. Attributes have Grease Pencil's names."""

    positions: Floats  # (P, 3)
    offsets: Ints  # (S + 1,) stroke boundaries
    point_attributes: Mapping[str, Array]  # each (P,) or (P, C); all but `position`
    stroke_attributes: Mapping[str, Array]  # each (S,) or (S, C)
    line_colors: Floats  # (S, 4) the material's linear RGBA; alpha 0 where no line is drawn
    fill_colors: Floats  # (S, 4) likewise for the fill

    @property
    def stroke_count(self) -> int:
        return len(self.offsets) - 1

    def point_values(self, name: str) -> Array:
        """A scalar point attribute, or its default."""
        default = np.full(len(self.positions), DEFAULTS.get(name, 0))
        return self.point_attributes.get(name, default)

    def stroke_values(self, name: str) -> Array:
        """A scalar stroke attribute, or its default."""
        return self.stroke_attributes.get(name, np.full(self.stroke_count, DEFAULTS.get(name, 0)))
