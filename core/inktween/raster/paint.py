"""Painting Grease Pencil strokes as Blender does: round pens and flat fills, in linear light."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Ints
from inktween.drawing import Drawing
from inktween.keys import Key, is_filled
from inktween.lines import Lines, lengths, offsets_of, read_at
from inktween.plane import Plane
from inktween.raster.pixels import around_segments, resized, strongest
from inktween.raster.placement import Placement, Shape, Window
from inktween.thinning import needed_points

FILL_SAMPLES = (
    16_000_000  # A fill's edge is smoothed from up to 4 x 4 samples a pixel, within this.
)


@dataclass(frozen=True)
class Marks:
    """What a drawing's lines leave on pixels. Several of the N marks may be on one pixel."""

    pixels: Ints  # (N,) flat indices
    cover: Floats  # (N,) how much of the pixel the pen covers, whatever its opacity
    places: Floats  # (N,) the fractional index of the spot on the lines that left each


@dataclass(frozen=True)
class Strokes:
    """One layer's drawing on the page."""

    key: Key
    radii: Floats  # (P,) for each point of the key's lines, in page pixels; 0 where none is drawn
    colors: Floats  # (P, 4) linear RGBA

    @classmethod
    def of(cls, drawing: Drawing, plane: Plane) -> Strokes:
        key = Key.of(drawing, plane)
        drawing, sources = key.drawing, key.sources
        tints = drawing.point_attributes.get("vertex_color", np.zeros((len(drawing.positions), 4)))
        opacity = drawing.point_values("opacity")[sources]
        colors = _tinted(drawing.line_colors[key.lines.owners], tints[sources], opacity)
        radii = np.abs(drawing.point_values("radius"))[sources] * plane.scale
        return cls(key, radii * (key.lines.per_line(colors[:, 3]) > 0)[key.lines.owners], colors)

    @cached_property
    def corners(self) -> Floats:
        """(2P, 2) points whose bounds hold all that is painted."""
        points, radii = self.key.lines.points, self.radii[:, None]
        return np.concatenate([points - radii, points + radii])

    def marks(self, onto: Placement, shape: Shape) -> Marks:
        """The lines on a grid of `shape`, which `onto` takes the page to."""
        lines, radii = onto.lines(self.key.lines), self.radii * onto.zoom
        ends = ~(lines.continues & np.roll(lines.continues, 1))
        # Crowded points would only paint the same pixels again and again.
        needed = needed_points(2 * np.column_stack([lines.points, radii])[None], ends, len(ends))
        kept = np.flatnonzero(needed & np.isin(lines.owners, lines.owners[radii > 0]))
        counts = np.bincount(lines.owners[kept])
        lines = Lines(lines.points[kept], offsets_of(counts[counts > 0]))
        lines, places = lines.subdivided(8 + 2 * radii.max(initial=0))
        radii, places = read_at(radii[kept], places), read_at(1.0 * kept, places)

        starts = np.flatnonzero(lines.continues | ~np.roll(lines.continues, 1))
        stops = starts + lines.continues[starts]
        points, parts = lines.points, []
        reach = np.maximum(radii[starts], radii[stops]) + 0.5
        for segment, x, y in around_segments(points[starts], points[stops], reach, shape):
            first, last = starts[segment], stops[segment]
            chords, arms = points[last] - points[first], np.column_stack([x, y]) - points[first]
            share = np.clip(
                np.einsum("ni,ni->n", arms, chords) / (lengths(chords) ** 2 + 1e-12), 0, 1
            )
            distance = lengths(arms - share[:, None] * chords)
            radius = radii[first] + share * (radii[last] - radii[first])
            cover = np.minimum(distance + 0.5, radius) - np.maximum(distance - 0.5, -radius)
            place = places[first] + share * (places[last] - places[first])
            parts.append([part[cover > 0] for part in (y * shape[1] + x, cover, place)])
        return Marks(*map(np.concatenate, zip(*parts, strict=True)))

    def owners(self, marks: Marks) -> Ints:
        """(N,) the stroke of each mark."""
        return self.key.lines.owners[np.rint(marks.places).astype(np.intp)]

    def painted(self, marks: Marks, onto: Placement, shape: Shape) -> Floats:
        """(H, W, 4) premultiplied linear RGBA: each stroke's fill, then its marks, bottom first."""
        drawing, canvas = self.key.drawing, np.zeros((*shape, 4), np.float32)
        tints = drawing.stroke_attributes.get("fill_color", np.zeros((drawing.stroke_count, 4)))
        paints = _tinted(drawing.fill_colors, tints, drawing.stroke_values("fill_opacity"))
        outlines, fills = onto.lines(self.key.lines).split(), _fills(drawing)
        owners = self.owners(marks)
        order = np.argsort(owners, kind="stable")
        bounds = offsets_of(np.bincount(owners, minlength=drawing.stroke_count))
        pixels = canvas.reshape(-1, 4)
        for stroke in range(drawing.stroke_count):
            if stroke in fills:
                window, cover = _inside([outlines[index] for index in fills[stroke]], shape)
                window.of(canvas)[:] = _over(window.of(canvas), paints[stroke], cover)
            own = order[bounds[stroke] : bounds[stroke + 1]]
            own = own[strongest(marks.pixels[own], marks.cover[own], len(pixels))]
            at, colors = marks.pixels[own], read_at(self.colors, marks.places[own])
            pixels[at] = _over(pixels[at], colors, marks.cover[own])
        return canvas


def _tinted(materials: Floats, tints: Floats, opacity: Array) -> Floats:
    """(N, 4) material colours with their vertex colours mixed in."""
    mixed = materials[:, :3] + tints[:, 3:] * (tints[:, :3] - materials[:, :3])
    return np.column_stack([mixed, materials[:, 3] * np.clip(opacity, 0, 1)]).astype(np.float32)


def _fills(drawing: Drawing) -> dict[int, list[int]]:
    """The strokes of each fill, by its lowest. Those that share an id cut holes in each other."""
    groups, ids = defaultdict(list), drawing.stroke_values("fill_id")
    for stroke in np.flatnonzero(is_filled(drawing)).tolist():
        groups[ids[stroke], 0 if ids[stroke] else stroke].append(stroke)
    return {strokes[0]: strokes for strokes in groups.values()}


def _inside(outlines: list[Floats], shape: Shape) -> tuple[Window, Floats]:
    """How much of each pixel of a window the outlines enclose, by the even-odd rule."""
    window = Window.around(np.concatenate(outlines), 1, shape)
    zoom = int(np.clip(np.sqrt(FILL_SAMPLES / np.prod(window.shape)), 2, 4))
    samples = np.zeros(np.multiply(window.shape, zoom), np.uint8)
    finer = Placement.resizing(window, samples.shape)
    polygons = [np.rint(finer.points(outline) * 16).astype(np.int32) for outline in outlines]
    cv2.fillPoly(samples, polygons, [255], cv2.LINE_8, 4)
    return window, resized(samples, window.shape) * np.float32(1 / 255)


def _over(behind: Floats, color: Floats, cover: Floats) -> Floats:
    opaque = color.copy()
    opaque[..., 3] = 1
    return behind + (cover * color[..., 3])[..., None] * (opaque - behind)
