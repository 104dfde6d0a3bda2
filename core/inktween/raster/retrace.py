"""A layer's raster lines as strokes again: centre lines, with the width that the ink has."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from inktween.arrays import Array, Floats, Ints
from inktween.curves import POLY
from inktween.drawing import HANDLES, Drawing
from inktween.keys import is_filled
from inktween.lines import Lines, offsets_of
from inktween.plane import Plane
from inktween.raster.paint import Marks, Strokes
from inktween.raster.pixels import centres_of, dilated
from inktween.raster.placement import Placement, Shape, Window
from inktween.raster.ribbon import Ribbon
from inktween.raster.sparse import scattered, strongest
from inktween.raster.trace import centre_lines, simplified

FAINTEST = 0.1  # Less ink, or less opacity, is not traced.


def retraced(
    strokes: Strokes, marks: Marks, onto: Placement, shape: Shape, plane: Plane
) -> Drawing:
    """The drawing with its bare lines traced from their marks. Fills and their outlines stay."""
    drawing = strokes.key.drawing
    filled, owners = is_filled(drawing), strokes.owners(marks)
    # Lines merge only with those of their material that lie between the same two fills.
    kinds = [np.cumsum(filled), drawing.stroke_values("material_index"), drawing.line_colors]
    groups = np.unique(np.column_stack(kinds), axis=0, return_inverse=True)[1].ravel()[owners]
    points = np.rint(marks.places).astype(np.intp)
    opacity = strokes.key.drawing.point_values("opacity")[strokes.key.sources[points]]
    groups[filled[owners] | (opacity < FAINTEST * opacity.max(initial=0))] = -1

    ranks: list[Ints] = [np.flatnonzero(filled)]
    parts = [drawing.take(ranks[0])]
    for group in np.unique(groups[groups >= 0]):
        own = np.flatnonzero(groups == group)
        own = own[strongest(marks.pixels[own], marks.cover[own])]
        centres, widest = centres_of(marks.pixels[own], shape[1]), strokes.radii[points[own]].max()
        lines, widths = _traced(
            centres, marks.cover[own], shape, widest * float(np.mean(onto.zoom))
        )
        if len(widths):
            sources = points[own][cKDTree(centres).query(lines.points)[1]]
            radii = widths / (2 * onto.zoom * plane.scale)
            part, rank = _as_strokes(strokes, onto.inverse.lines(lines), radii, sources, plane)
            parts.append(part)
            ranks.append(rank)
    return Drawing.join(parts).take(np.argsort(np.concatenate(ranks), kind="stable"))


def _traced(centres: Floats, cover: Floats, shape: Shape, radius: float) -> tuple[Lines, Floats]:
    """The centre lines and widths of ink on the given pixels, drawn with at most this radius."""
    window = Window.around(centres, 2, shape)
    x, y = (centres - window.origin).astype(np.intp).T
    ink = scattered(y * window.shape[1] + x, cover, window.shape)
    lines = centre_lines(ink > np.maximum(0.45 * dilated(ink, 2), FAINTEST), ink)
    lines, widths = simplified(lines, Ribbon.of(ink, lines, 3 * radius + 4).widths)
    return Lines(lines.points + window.origin, lines.offsets), widths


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
    model = key.drawing.take(models)
    kinds = {"cyclic": closed, "curve_type": np.full(len(models), POLY, np.int8)}
    traced = replace(
        model,
        positions=positions.astype(np.float32),
        offsets=offsets_of(np.diff(lines.offsets) - closed),
        point_attributes={**attributes, "radius": radii[kept].astype(np.float32)},
        stroke_attributes={**model.stroke_attributes, **kinds},
    )
    return traced, models
