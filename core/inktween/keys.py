"""A key's strokes laid on the page."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from inktween.arrays import Floats, Ints, Mask
from inktween.curves import Curve, find_curves, polylines
from inktween.drawing import Drawing
from inktween.lines import Lines, offsets_of, owners_of, ranges
from inktween.plane import Plane


@dataclass(frozen=True)
class Key:
    drawing: Drawing  # polylines only
    curves: dict[int, Curve]  # what some of them were drawn as
    lines: Lines  # one for each stroke
    sources: Ints  # (P,) the drawing's point that each of the lines' points is

    @classmethod
    def of(cls, drawing: Drawing, plane: Plane) -> Key:
        curves = find_curves(drawing)
        drawing = polylines(drawing, curves)
        counts = np.diff(drawing.offsets)
        closed = counts + drawing.stroke_values("cyclic").astype(bool)
        offsets = offsets_of(closed)
        owners = owners_of(offsets)
        sources = drawing.offsets[owners] + ranges(0 * closed, closed) % counts[owners]
        return cls(
            drawing, curves, Lines(plane.to_page(drawing.positions[sources]), offsets), sources
        )

    @property
    def marks(self) -> Floats:
        """(P,) the pen's pressure, which a sculpted copy keeps."""
        pressure = self.drawing.point_values("radius") * (1 + self.drawing.point_values("opacity"))
        return pressure[self.sources].astype(float)


def is_filled(drawing: Drawing) -> Mask:
    """(S,) the strokes whose fill shows."""
    return drawing.fill_colors[:, 3] * drawing.stroke_values("fill_opacity") > 0


def is_flat_fill(drawing: Drawing) -> Mask:
    """(S,) the fills that have no outline."""
    return is_filled(drawing) & (drawing.line_colors[:, 3] == 0)
