"""Raster and traced frames for a gap between Grease Pencil keys.

Both start from the gap's own stroke inbetweens, so pins, layers, fills and colours all count. A
finishing network then corrects the lines.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Ints
from inktween.drawing import Drawing
from inktween.keys import is_filled
from inktween.lines import PAGE
from inktween.options import Options
from inktween.plane import Plane
from inktween.raster.finishing import WIDEST, finished_frames, redrawn, with_finish
from inktween.raster.paint import Marks, Strokes
from inktween.raster.pixels import nearest, nearest_entries, scattered
from inktween.raster.placement import Placement, Shape
from inktween.raster.retrace import retraced
from inktween.raster.ribbon import TRACE, Ribbon
from inktween.raster.warp import FARTHEST, Aligned, MovingInk
from inktween.strokes import StrokeGap

LONGEST_SIDE = 8192  # A picture that would be larger is given fewer pixels to the unit.
FINEST = 4.0  # Pixels. Lines are traced at a size where most are at least this wide,
MOST_ZOOM = 3.0  # but from no more than this many times the page.

Frames = Sequence[Sequence[Drawing]]  # for each time, for each layer


@dataclass(frozen=True)
class Raster:
    rgba: Array  # (H, W, 4) uint8 sRGB with straight alpha, top row first
    corners: Floats  # (4, 3) of its outer edge, anticlockwise from the bottom left

    def png(self) -> bytes:
        return cv2.imencode(".png", cv2.cvtColor(self.rgba, cv2.COLOR_RGBA2BGRA))[1].tobytes()


@dataclass(frozen=True)
class _Finish:
    """What a network made of all the layers' lines."""

    to_study: Placement  # from the page
    ink: Floats
    changed: Floats
    layers: Ints  # for each pixel, the layer that has the nearest line


def raster_frames(
    gap: StrokeGap, times: Sequence[float], frames: Frames, options: Options, pixels_per_unit: float
) -> Iterator[list[Raster | None]]:
    """For the `frames` that the gap has at `times`, each layer's picture; None if it is empty."""
    zoom = pixels_per_unit / gap.plane.scale
    for layers, finish in _finished(gap, times, frames, options):
        yield [
            _raster(strokes, layer, finish, gap.plane, zoom) if len(strokes.radii) else None
            for layer, strokes in enumerate(layers)
        ]


def traced_frames(
    gap: StrokeGap, times: Sequence[float], frames: Frames, options: Options
) -> Iterator[list[Drawing]]:
    """For the `frames` that the gap has at `times`, each layer as centre lines of its picture."""
    zoom = float(np.clip(FINEST / _usual_width(_keys(gap)[0]), 1, MOST_ZOOM))
    for layers, finish in _finished(gap, times, frames, options):
        drawings = []
        for layer, strokes in enumerate(layers):
            if not strokes.radii.any():
                drawings.append(strokes.key.drawing)
                continue
            onto, shape = _grid(strokes, zoom)
            marks = _marks(strokes, layer, finish, onto, shape)
            drawings.append(retraced(strokes, marks, onto, shape, gap.plane))
        yield drawings


def _keys(gap: StrokeGap) -> list[list[Strokes]]:
    return [[Strokes.of(drawing, gap.plane) for drawing in gap.at(t)] for t in (0, 1)]


def _usual_width(layers: Sequence[Strokes]) -> float:
    radii = np.concatenate([strokes.radii for strokes in layers])
    return 2 * float(np.median(radii[radii > 0])) if radii.any() else FINEST


def _grid(strokes: Strokes, zoom: float) -> tuple[Placement, Shape]:
    zoom = min(zoom, LONGEST_SIDE / max(np.ptp(strokes.corners, axis=0).max(), 1))
    return Placement.covering(strokes.corners, zoom, 2 + 4 * zoom)


def _finished(
    gap: StrokeGap, times: Sequence[float], frames: Frames, options: Options
) -> Iterator[tuple[list[Strokes], _Finish | None]]:
    """Each frame's layers, and what the model's network does to their lines."""
    painted = [[Strokes.of(drawing, gap.plane) for drawing in frame] for frame in frames]
    keys = [] if options.model == "none" else _keys(gap)
    if not keys or not all(any(strokes.radii.any() for strokes in key) for key in keys):
        yield from ((layers, None) for layers in painted)
        return
    corners = np.concatenate([strokes.corners for layers in keys + painted for strokes in layers])
    zoom = min(1, WIDEST / _usual_width(keys[0]), 2 * PAGE / np.ptp(corners, axis=0).max())
    onto, shape = Placement.covering(corners, zoom, FARTHEST)
    motion = onto.motion(gap.motion)

    def inks(layers: Sequence[Strokes]) -> Floats:
        """(L, H, W) each layer's lines."""
        marks = [strokes.marks(onto, shape) for strokes in layers]
        return np.stack([scattered(own.pixels, own.cover, shape) for own in marks])

    ribbons = [
        Ribbon.of(inks(key).max(axis=0), tracks.lines, FARTHEST)
        for key, tracks in zip(keys, motion.tracks, strict=True)
    ]
    moving = MovingInk.of(ribbons, motion)

    def aligned(t: float, layers: Sequence[Strokes]) -> tuple[float, Aligned]:
        return t, replace(moving.aligned(t), frame=inks(layers).max(axis=0))

    results = finished_frames(map(aligned, times, painted), motion, options)
    for layers, (plain, finished) in zip(painted, results, strict=True):
        owners = np.zeros(shape, np.intp)
        if len(layers) > 1 and plain.any():
            owners = inks(layers).argmax(axis=0).take(nearest(plain > 0))
        yield layers, _Finish(onto, finished, redrawn(plain, finished), owners)


def _marks(
    strokes: Strokes, layer: int, finish: _Finish | None, onto: Placement, shape: Shape
) -> Marks:
    """A layer's marks, weakened where the network erased and added to where it drew."""
    marks = strokes.marks(onto, shape)
    if finish is None or not len(marks.pixels):
        return marks
    before = scattered(marks.pixels, marks.cover, shape)
    changed = finish.changed * (finish.layers == layer)
    after = with_finish(before, changed, finish.ink, onto.inverse.then(finish.to_study))
    added = np.flatnonzero(after > before + TRACE)
    sources = nearest_entries(marks.pixels, marks.cover, shape, added)
    bare = ~is_filled(strokes.key.drawing)[strokes.owners(marks)]  # An outline stays on its fill.
    added, sources = added[bare[sources]], sources[bare[sources]]
    cover = np.where(bare, np.minimum(marks.cover, after.flat[marks.pixels]), marks.cover)
    return Marks(
        np.concatenate([marks.pixels, added]),
        np.concatenate([cover, after.flat[added]]),
        np.concatenate([marks.places, marks.places[sources]]),
    )


def _raster(
    strokes: Strokes, layer: int, finish: _Finish | None, plane: Plane, zoom: float
) -> Raster:
    onto, shape = _grid(strokes, zoom)
    canvas = strokes.painted(_marks(strokes, layer, finish, onto, shape), onto, shape)
    right, bottom = shape[1] - 0.5, shape[0] - 0.5
    edge = np.array([(-0.5, bottom), (right, bottom), (right, -0.5), (-0.5, -0.5)])
    depth = np.median(plane.depth(strokes.key.drawing.positions))
    return Raster(_srgb(canvas), plane.to_space(onto.inverse.points(edge)) + depth * plane.axes[2])


def _srgb(canvas: Floats) -> Array:
    """Premultiplied linear RGBA as a picture."""
    seen = canvas[..., 3] > 0.5 / 255
    pixels = canvas[seen]
    linear = np.clip(pixels[:, :3] / pixels[:, 3:], 0, 1)
    pixels[:, :3] = np.where(
        linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055
    )
    picture = np.zeros(canvas.shape, np.uint8)
    picture[seen] = np.rint(255 * pixels)
    return picture
