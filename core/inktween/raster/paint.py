"""Painting Grease Pencil strokes as Blender does: lines and flat fills, in linear light."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Ints
from inktween.drawing import Drawing
from inktween.keys import Key, is_filled
from inktween.lines import bounds_of, read_at
from inktween.plane import Plane
from inktween.raster.marks import Marks, Sweeps
from inktween.raster.pixels import resized
from inktween.raster.placement import Placement, Shape, Window
from inktween.raster.sparse import strongest

FILL_SAMPLES = 16_000_000  # A fill's edge is smoothed from up to 4 x 4 a pixel, within this.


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
        shows = key.lines.per_line(colors[:, 3]) > 0
        return cls(key, radii * shows[key.lines.owners], colors)

    @cached_property
    def corners(self) -> Floats:
        """(2, 2) opposite corners of all that is painted, or (0, 2) for an empty drawing."""
        points, radii = self.key.lines.points, self.radii[:, None]
        return (
            bounds_of(np.concatenate([points - radii, points + radii])) if len(points) else points
        )

    @property
    def has_bare_lines(self) -> bool:
        """Whether any line shows that is no fill's outline."""
        return bool(self.radii[~is_filled(self.key.drawing)[self.key.lines.owners]].any())

    def sweeps(self, onto: Placement) -> Sweeps:
        """The pen's path on a grid that `onto` takes the page to."""
        return Sweeps.of(onto.lines(self.key.lines), self.radii * onto.zoom)

    def owners(self, marks: Marks) -> Ints:
        """(N,) the stroke of each mark."""
        return self.key.lines.owners[np.rint(marks.places).astype(np.intp)]

    def painted(self, marks: Marks, onto: Placement, shape: Shape) -> Floats:
        """(4, H, W) premultiplied linear RGBA: each stroke's fill, then its marks, bottom first."""
        drawing, canvas = self.key.drawing, np.zeros((4, *shape), np.float32)
        tints = drawing.stroke_attributes.get("fill_color", np.zeros((drawing.stroke_count, 4)))
        paints = _tinted(drawing.fill_colors, tints, drawing.stroke_values("fill_opacity"))
        outlines, fills = onto.lines(self.key.lines).split(), _fills(drawing)
        owners = self.owners(marks)
        order = np.argsort(owners, kind="stable")
        between_fills = np.split(order, owners[order].searchsorted(list(fills)))
        for stroke, some in zip([None, *fills], between_fills, strict=True):
            if stroke is not None:
                window, cover = _inside([outlines[index] for index in fills[stroke]], shape)
                cover *= paints[stroke, 3]
                for channel, value in zip(canvas, [*paints[stroke, :3], 1], strict=True):
                    _over(window.of(channel), value, cover)
            for coat in _coats(marks.pixels[some], owners[some], marks.cover[some]):
                own = some[coat]
                at, (*color, opacity) = marks.pixels[own], read_at(self.colors, marks.places[own]).T
                alpha = marks.cover[own] * opacity
                for channel, value in zip(canvas.reshape(4, -1), [*color, 1], strict=True):
                    channel[at] = _over(channel.take(at), value, alpha)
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
    bounds = bounds_of(np.concatenate(outlines))
    window = Window.around(bounds, 1, shape)
    zoom = int(np.clip(np.sqrt(FILL_SAMPLES / np.prod(bounds[1] - bounds[0] + 3)), 2, 4))
    samples = np.zeros(np.multiply(window.shape, zoom), np.uint8)
    finer = Placement.resizing(window, samples.shape)
    polygons = [np.rint(finer.points(outline) * 16).astype(np.int32) for outline in outlines]
    cv2.fillPoly(samples, polygons, [255], cv2.LINE_8, 4)
    return window, resized(samples, window.shape) * np.float32(1 / 255)


def _over(behind: Floats, color: Floats | float, alpha: Floats) -> Floats:
    """One channel, changed in place."""
    behind += alpha * (color - behind)
    return behind
