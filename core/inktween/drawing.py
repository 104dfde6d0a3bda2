"""One layer's strokes on one frame, as plain arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from inktween.arrays import Array, Floats, Ints
from inktween.lines import offsets_of, ranges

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
HANDLES = ("handle_left", "handle_right")  # Point attributes that are positions.


def with_defaults(attributes: Mapping[str, Array], like: Mapping[str, Array], count: int) -> dict:
    """The attributes, and a default for each further one that `like` has."""
    missing = {
        name: np.full((count, *values.shape[1:]), DEFAULTS.get(name, 0), values.dtype)
        for name, values in like.items()
        if name not in attributes
    }
    return {**attributes, **missing}


def _joined(tables: Sequence[Mapping[str, Array]], counts: Sequence[int]) -> dict[str, Array]:
    every = {name: values for table in tables for name, values in table.items()}
    full = [with_defaults(table, every, count) for table, count in zip(tables, counts, strict=True)]
    return {name: np.concatenate([table[name] for table in full]) for name in every}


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

    def take(self, strokes: Ints) -> Drawing:
        """These strokes, in this order."""
        counts = np.diff(self.offsets)[strokes]
        points = ranges(self.offsets[strokes], counts)
        return Drawing(
            self.positions[points],
            offsets_of(counts),
            {name: values[points] for name, values in self.point_attributes.items()},
            {name: values[strokes] for name, values in self.stroke_attributes.items()},
            self.line_colors[strokes],
            self.fill_colors[strokes],
        )

    @classmethod
    def join(cls, parts: Sequence[Drawing]) -> Drawing:
        """All the parts' strokes, with every attribute that any of them has."""
        return cls(
            np.concatenate([part.positions for part in parts]),
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            _joined([p.point_attributes for p in parts], [len(p.positions) for p in parts]),
            _joined([p.stroke_attributes for p in parts], [p.stroke_count for p in parts]),
            np.concatenate([part.line_colors for part in parts]),
            np.concatenate([part.fill_colors for part in parts]),
        )
