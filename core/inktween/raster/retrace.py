"""A layer's raster lines as strokes again: centre lines, with the width that the ink has."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from inktween.arrays import Array, Floats, Ints
from inktween.curves import POLY
from inktween.drawing import HANDLES, Drawing
from inktween.keys import is_filled
from inktween.lines import Lines, offsets_of
from inktween.plane import Plane
from inktween.raster.marks import CORE, Marks
from inktween.raster.paint import Strokes
from inktween.raster.pixels import dilated, rows_and_columns
from inktween.raster.placement import Shape, Window
from inktween.raster.sparse import scattered
from inktween.raster.study import Layer
from inktween.raster.trace import centre_lines, simplified, widths_across
from inktween.search import Tree

FAINTEST = 0.1  # Less ink, or less opacity, is not traced.
STEP = 4  # Pixels between the points at which a line is measured.


def retraced(layer: Layer, zoom: float, plane: Plane) -> Drawing:
    """The drawing with its bare lines traced from their marks. Fills and their outlines stay."""
    strokes, drawing, (onto, shape) = layer.strokes, layer.strokes.key.drawing, layer.grid(zoom)
    filled, owners = is_filled(drawing), strokes.key.lines.owners
    # Lines merge only with those of their material that lie between the same two fills.
    kinds = [np.cumsum(filled), drawing.stroke_values("material_index"), drawing.line_colors]
    kind = np.unique(np.column_stack(kinds), axis=0, return_inverse=True)[1].ravel()[owners]
    opacity = drawing.point_values("opacity")[strokes.key.sources]
    traceable = ~filled[owners] & (opacity >= FAINTEST * opacity.max())
    groups = np.where(traceable, kind, -1)
    fine, places = strokes.key.lines.subdivided(1.0)
    spots, points = onto.points(fine.points), np.rint(places).astype(np.intp)
    inked = defaultdict(list)
    for rows, marks in layer.bands(onto, shape, shape[0]):
        marked = groups[np.rint(marks.places).astype(np.intp)]
        for group in np.flatnonzero(np.bincount(marked + 1)[1:]):
            own = marks.chosen(np.flatnonzero(marked == group))
            inked[group].append(_Inked.of(own, rows.start, shape[1]))

    ranks: list[Ints] = [np.flatnonzero(filled)]
    parts = [drawing.take(ranks[0])]
    for group in sorted(inked):
        picture, drawn = _Picture.of(inked.pop(group), shape), groups[points] == group
        if not picture.core.any():
            continue
        lines = centre_lines(picture.core > dilated(picture.core, 1) // 2, picture.core, STEP)
        nearest = Tree(spots[drawn] - picture.origin).nearest(lines.points)[1]
        sources = points[drawn][nearest]
        widths = picture.widths(lines, 2 * strokes.radii[sources] * onto.zoom) / onto.zoom
        on_page = onto.inverse.lines(Lines(lines.points + picture.origin, lines.offsets))
        lines, kept = simplified(on_page, widths)
        radii = widths[kept] / (2 * plane.scale)
        part, rank = _as_strokes(strokes, lines, radii, sources[kept], plane)
        parts.append(part)
        ranks.append(rank)
    return Drawing.join(parts).take(np.argsort(np.concatenate(ranks), kind="stable"))


class _Inked(NamedTuple):
    """Marks in a quarter of the memory."""

    x: Array
    y: Array
    ink: Array
    core: Array

    @classmethod
    def of(cls, marks: Marks, top: int, width: int) -> _Inked:
        y, x = (own.astype(np.int16) for own in rows_and_columns(marks.pixels, width))
        layers = marks.cover, marks.core * (marks.core > FAINTEST)
        return cls(x, y + top, *((255 * own).astype(np.uint8) for own in layers))


class _Picture(NamedTuple):
    """Marks as uint8 images. Lines are traced on the core, where those that touch are still two."""

    origin: Floats
    ink: Array
    core: Array

    @classmethod
    def of(cls, parts: Sequence[_Inked], shape: Shape) -> _Picture:
        x, y, *layers = map(np.concatenate, zip(*parts, strict=True))
        window = Window.around(np.array([(x.min(), y.min()), (x.max(), y.max())]), 2, shape)
        pixels = (y - window.top).astype(np.intp) * window.shape[1] + (x - window.left)
        ink, core = (scattered(pixels, own, window.shape, np.uint8) for own in layers)
        return cls(window.origin, ink, core)

    def widths(self, lines: Lines, pens: Floats) -> Floats:
        """(P,) of its centre lines, where the pens that drew them were so wide."""
        widest = pens.max(initial=0)
        ink = widths_across(lines, self.ink, widest + 1) / 255
        core = widths_across(lines, self.core, CORE * widest + 1.5) / 255
        return np.minimum(ink, core + (1 - CORE) * pens)  # Touching lines share their ink.


def _as_strokes(
    strokes: Strokes, lines: Lines, radii: Floats, sources: Ints, plane: Plane
) -> tuple[Drawing, Ints]:
    """Page lines as a drawing, and the stroke that each takes its attributes from.

    `sources` (P,) are the nearest points of the strokes' own lines, which give all but the shape.
    """
    key, starts, ends = strokes.key, lines.offsets[:-1], lines.offsets[1:] - 1
    models = key.lines.owners[sources[(starts + ends) // 2]]
    closed = (ends > starts + 2) & (lines.points[starts] == lines.points[ends]).all(axis=1)
    kept = np.delete(np.arange(len(radii)), ends[closed])
    points = key.sources[sources[kept]]
    depths = plane.depth(key.drawing.positions[points])
    positions = plane.to_space(lines.points[kept]) + depths[:, None] * plane.axes[2]
    attributes: dict[str, Array] = {
        name: values[points]
        for name, values in key.drawing.point_attributes.items()
        if name not in HANDLES
    }
    inherited = {name: values[models] for name, values in key.drawing.stroke_attributes.items()}
    kinds = {"cyclic": closed, "curve_type": np.full(len(models), POLY, np.int8)}
    traced = Drawing(
        positions=positions.astype(np.float32),
        offsets=offsets_of(np.diff(lines.offsets) - closed),
        point_attributes={**attributes, "radius": radii[kept].astype(np.float32)},
        stroke_attributes=inherited | kinds,
        line_colors=key.drawing.line_colors[models],
        fill_colors=key.drawing.fill_colors[models],
    )
    return traced, models
