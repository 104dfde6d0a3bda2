"""Raster and traced frames for a gap between Grease Pencil keys.

Both start from the gap's own stroke inbetweens, so pins, layers, fills and colours all count. A
finishing network then corrects the lines.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Ints
from inktween.drawing import Drawing
from inktween.keys import is_filled
from inktween.lines import PAGE, offsets_of, owners_of
from inktween.networks import finishing
from inktween.options import Options
from inktween.plane import Plane
from inktween.raster.finishing import WIDEST, Revision, drawn_in_batches
from inktween.raster.paint import Marks, Strokes
from inktween.raster.placement import Placement, Shape
from inktween.raster.retrace import retraced
from inktween.raster.ribbon import Ribbon
from inktween.raster.sparse import nearest_entries, scattered
from inktween.raster.warp import MovingInk
from inktween.strokes import StrokeGap
from inktween.threads import in_parallel

Result = TypeVar("Result")

FARTHEST = 16.0  # Pixels of the study from a centre line, within which ink is part of it.
LONGEST_SIDE = 8192  # A picture that would be larger is given fewer pixels to the unit.
FINEST = 6.0  # Pixels. Lines are traced at a size where most are at least this wide,
MOST_ZOOM = 3.0  # but from no more than this many times the page.

Frames = Sequence[Sequence[Drawing]]  # for each time, for each layer


@dataclass(frozen=True)
class Raster:
    rgba: Array  # (H, W, 4) uint8 sRGB with straight alpha, top row first
    corners: Floats  # (4, 3) of its outer edge, anticlockwise from the bottom left

    def png(self) -> bytes:
        return cv2.imencode(".png", cv2.cvtColor(self.rgba, cv2.COLOR_RGBA2BGRA))[1].tobytes()


@dataclass(frozen=True)
class _Layer:
    """One layer of a frame, and what a network did to its lines."""

    strokes: Strokes
    revision: tuple[Revision, Placement] | None = None  # with the way from the page to its study

    def on_grid(self, zoom: float) -> tuple[Marks, Placement, Shape]:
        """Its marks on a grid that just holds them, and the way there from the page."""
        strokes = self.strokes
        zoom = min(zoom, LONGEST_SIDE / max(np.ptp(strokes.corners, axis=0).max(), 1))
        onto, shape = Placement.covering(strokes.corners, zoom, 2 + 4 * zoom)
        marks = strokes.marks(onto, shape)
        if self.revision:
            revision, to_study = self.revision
            fixed = is_filled(strokes.key.drawing)[strokes.owners(marks)]  # Outlines keep to fills.
            entries, pixels, cover = revision.applied(
                marks.pixels, marks.cover, fixed, shape, onto.inverse.then(to_study)
            )
            marks = marks.revised(entries, pixels, cover, shape)
        return marks, onto, shape


def raster_frames(
    gap: StrokeGap, times: Sequence[float], frames: Frames, options: Options, pixels_per_unit: float
) -> Iterator[list[Raster | None]]:
    """For the `frames` that the gap has at `times`, each layer's picture; None if it is empty."""
    zoom = pixels_per_unit / gap.plane.scale

    def picture(layer: _Layer) -> Raster | None:
        return _raster(layer, gap.plane, zoom) if len(layer.strokes.radii) else None

    return _each_layer(picture, gap, _keys(gap), times, frames, options, zoom)


def traced_frames(
    gap: StrokeGap, times: Sequence[float], frames: Frames, options: Options
) -> Iterator[list[Drawing]]:
    """For the `frames` that the gap has at `times`, each layer as centre lines of its picture."""
    keys = _keys(gap)
    zoom = float(np.clip(FINEST / _usual_width(keys[0] + keys[1]), 1, MOST_ZOOM))

    def tracing(layer: _Layer) -> Drawing:
        if not layer.strokes.radii.any():
            return layer.strokes.key.drawing
        return retraced(layer.strokes, *layer.on_grid(zoom), gap.plane)

    return _each_layer(tracing, gap, keys, times, frames, options, zoom)


def _keys(gap: StrokeGap) -> list[list[Strokes]]:
    return [[Strokes.of(drawing, gap.plane) for drawing in gap.at(t)] for t in (0, 1)]


def _usual_width(layers: Sequence[Strokes]) -> float:
    radii = np.concatenate([strokes.radii for strokes in layers])
    return 2 * float(np.median(radii[radii > 0])) if radii.any() else FINEST


def _each_layer(
    make: Callable[[_Layer], Result],
    gap: StrokeGap,
    keys: Sequence[Sequence[Strokes]],
    times: Sequence[float],
    frames: Frames,
    options: Options,
    zoom: float,
) -> Iterator[list[Result]]:
    """For each frame, what `make` makes of its layers once the model's network has seen them."""
    painted = [[Strokes.of(drawing, gap.plane) for drawing in frame] for frame in frames]
    study = None
    if options.model != "none" and all(any(own.radii.any() for own in key) for key in keys):
        study = _Study(gap, keys, painted, options)

    def draw(batch: Sequence[tuple[float, list[Strokes]]]) -> list[list[Result]]:
        revised = study.revised(batch) if study else [list(map(_Layer, own)) for _, own in batch]
        return [list(map(make, layers)) for layers in revised]

    timed, pixels = list(zip(times, painted, strict=True)), 2 * (PAGE * zoom) ** 2
    yield from drawn_in_batches(draw, timed, pixels, options if study else None)


class _Study:
    """The lines of all layers as one ink, at the size that the networks take."""

    def __init__(
        self,
        gap: StrokeGap,
        keys: Sequence[Sequence[Strokes]],
        frames: Sequence[Sequence[Strokes]],
        options: Options,
    ) -> None:
        corners = np.concatenate([own.corners for layers in (*keys, *frames) for own in layers])
        zoom = min(1, WIDEST / _usual_width(keys[0]), 2 * PAGE / np.ptp(corners, axis=0).max())
        self._onto, self._shape = Placement.covering(corners, zoom, FARTHEST)
        motion, self._options = self._onto.motion(gap.motion), options

        def ribbon(side: int) -> Ribbon:
            ink = scattered(*self._entries(keys[side])[:2], self._shape)
            return Ribbon.of(ink, motion.tracks[side].lines, FARTHEST)

        self._ink = MovingInk.of(in_parallel(ribbon, (0, 1)), motion)

    def revised(self, batch: Sequence[tuple[float, list[Strokes]]]) -> list[list[_Layer]]:
        """The layers of frames at their times. A change goes to the layer of the nearest line."""
        times, frames = zip(*batch, strict=True)
        entries = list(map(self._entries, frames))
        plain = [scattered(pixels, cover, self._shape) for pixels, cover, _ in entries]
        aligned = list(map(self._ink.aligned, times, plain))
        results = finishing.finish(aligned, times, self._ink.motion, self._options)
        revisions = map(Revision.of, plain, results)
        return list(map(self._shared_out, frames, revisions, entries))

    def _entries(self, layers: Sequence[Strokes]) -> tuple[Ints, Floats, Ints]:
        """The pixel, cover and layer of every mark."""
        marks = [strokes.marks(self._onto, self._shape) for strokes in layers]
        pixels, cover, *_ = map(np.concatenate, zip(*marks, strict=True))
        return pixels, cover, owners_of(offsets_of([len(own.pixels) for own in marks]))

    def _shared_out(
        self, layers: Sequence[Strokes], revision: Revision, entries: tuple[Ints, Floats, Ints]
    ) -> list[_Layer]:
        pixels, cover, owners = entries
        if len(layers) == 1 or not len(pixels):
            return [_Layer(strokes, (revision, self._onto)) for strokes in layers]
        owners = owners[nearest_entries(pixels, cover, self._shape[1], revision.redrawn)]
        parts = [
            replace(revision, redrawn=revision.redrawn[owners == n]) for n in range(len(layers))
        ]
        return [_Layer(own, (part, self._onto)) for own, part in zip(layers, parts, strict=True)]


def _raster(layer: _Layer, plane: Plane, zoom: float) -> Raster:
    marks, onto, shape = layer.on_grid(zoom)
    canvas = layer.strokes.painted(marks, onto, shape)
    right, bottom = shape[1] - 0.5, shape[0] - 0.5
    edge = np.array([(-0.5, bottom), (right, bottom), (right, -0.5), (-0.5, -0.5)])
    depth = np.median(plane.depth(layer.strokes.key.drawing.positions))
    return Raster(_srgb(canvas), plane.to_space(onto.inverse.points(edge)) + depth * plane.axes[2])


def _srgb(canvas: Floats) -> Array:
    """Premultiplied linear RGBA as a picture."""
    seen = np.flatnonzero(canvas[..., 3] > 0.5 / 255)
    pixels = canvas.reshape(-1, 4).take(seen, axis=0)
    linear = np.clip(pixels[:, :3] / pixels[:, 3:], 0, 1)
    pixels[:, :3] = np.where(
        linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055
    )
    picture = np.zeros(canvas.shape, np.uint8)
    picture.reshape(-1, 4)[seen] = np.rint(255 * pixels)
    return picture
