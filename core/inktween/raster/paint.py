"""Painting Grease Pencil strokes as Blender does: round pens and flat fills, in linear light."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Ints
from inktween.drawing import Drawing
from inktween.keys import Key, is_filled
from inktween.lines import lengths, read_at
from inktween.plane import Plane
from inktween.raster.along import is_inner
from inktween.raster.pixels import centres_of, resized
from inktween.raster.placement import Placement, Shape, Window
from inktween.raster.sparse import complex_of, headings_of, in_strips, strongest
from inktween.thinning import needed_points

CORE = 0.25  # The middle of a pen, as a share of its width; at least a pixel.
FILL_SAMPLES = 16_000_000  # A fill's edge is smoothed from up to 4 x 4 a pixel, within this.


class Marks(NamedTuple):
    """What a drawing's lines leave on pixels. Several of the N marks may be on one pixel."""

    pixels: Ints  # (N,) flat indices
    cover: Floats  # (N,) how much of the pixel the pen covers, whatever its opacity
    core: Floats  # (N,) how much of it the middle of the pen covers
    places: Floats  # (N,) the fractional index of the spot on the lines that left each

    def revised(self, entries: Ints, pixels: Ints, cover: Floats, shape: Shape) -> Marks:
        """These marks with another cover, then new ones that each take after one of the entries."""
        count = len(self.cover)
        models, added = entries[count:], cover[count:]
        steps = centres_of(pixels[count:], shape[1]) - centres_of(self.pixels[models], shape[1])
        # A half-erased mark has lost its core. New ink is all core, unless it only widens a line.
        kept, new = cover[:count] > self.cover / 2, (added > 0.5) & (lengths(steps) > 2)
        core = np.concatenate([self.core * kept, added * new])
        return Marks(pixels, cover, core, self.places[entries])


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
        # Crowded points would only paint the same pixels again and again.
        shapes = 2 * np.column_stack([lines.points, radii])[None]
        needed = needed_points(shapes, ~is_inner(lines), len(radii))
        kept = np.flatnonzero(needed & (np.bincount(lines.owners, radii) > 0)[lines.owners])
        # A segment runs to the next point of its line; a lone point is one of no length.
        onward = lines.continues[kept]
        drawn = np.flatnonzero(onward | ~np.roll(onward, 1))
        first, last = kept[drawn], kept[drawn + onward[drawn]]
        points, radii = complex_of(lines.points), radii.astype(np.float32)
        start, (heading, length) = points[first], headings_of(points[last] - points[first])
        reach, parts = np.maximum(radii[first], radii[last]) + 0.5, []
        strips = start - reach * heading, heading, length + 2 * reach, reach
        for segment, pixels, centres in in_strips(*strips, shape):
            local = (centres - start[segment]) * heading.conj()[segment]
            foot = np.minimum(np.maximum(local.real, 0), length[segment])
            distance, share = np.abs(local - foot), foot / np.maximum(length, 1e-6)[segment]
            radius = radii[first][segment] + share * (radii[last] - radii[first])[segment]
            inked = np.flatnonzero((distance < radius + 0.49) & (radius > 1e-3))
            distance, radius = distance[inked], radius[inked]
            cover = _cover(distance, radius)
            core = _cover(distance, np.clip(0.5, CORE * radius, radius))
            places = first[segment[inked]] + share[inked] * (last - first)[segment[inked]]
            parts.append((pixels[inked], cover, core, places))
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
        between_fills = np.split(order, owners[order].searchsorted(list(fills)))
        pixels = canvas.reshape(-1, 4)
        for stroke, some in zip([None, *fills], between_fills, strict=True):
            if stroke is not None:
                window, cover = _inside([outlines[index] for index in fills[stroke]], shape)
                window.of(canvas)[:] = _over(window.of(canvas), paints[stroke], cover)
            for coat in _coats(marks.pixels[some], owners[some], marks.cover[some]):
                own = some[coat]
                at, colors = marks.pixels[own], read_at(self.colors, marks.places[own])
                pixels[at] = _over(pixels.take(at, axis=0), colors, marks.cover[own])
        return canvas


def _coats(pixels: Ints, strokes: Ints, cover: Floats) -> Iterator[Ints]:
    """Each pixel's lowest mark, then its next, and so on. Only a stroke's strongest there counts.

    The marks are given in the order of their strokes.
    """
    # Sorting numbers is far quicker than sorting by them.
    both = np.sort(pixels << 32 | np.arange(len(pixels)))
    pixels, order = both >> 32, both & 0xFFFFFFFF
    changes = np.diff(pixels, prepend=-1) | np.diff(strokes[order], prepend=-1)
    best = strongest(np.cumsum(changes != 0), cover[order])
    steps = np.diff(pixels[best], prepend=-1, append=-1)
    coat = np.flatnonzero(steps[:-1])
    while len(coat):
        yield order[best[coat]]
        coat = coat[steps[coat + 1] == 0] + 1


def _cover(distance: Floats, radius: Floats) -> Floats:
    """The share of a pixel, at a distance from a line, that lies within its radius."""
    return np.maximum(np.minimum(distance + 0.5, radius) - np.maximum(distance - 0.5, -radius), 0)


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
