"""Raster and traced frames for a gap between Grease Pencil keys.

Both start from the gap's own stroke inbetweens, so pins, layers, fills and colours all count. A
finishing network then corrects the lines.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np

from inktween.arrays import Array, Floats
from inktween.drawing import Drawing
from inktween.lines import PAGE
from inktween.options import Options
from inktween.plane import Plane
from inktween.raster.finishing import drawn_in_batches
from inktween.raster.paint import Strokes
from inktween.raster.placement import Placement, Shape
from inktween.raster.retrace import retraced
from inktween.raster.study import MOVED, Layer, Study, usual_width
from inktween.strokes import StrokeGap

Result = TypeVar("Result")

FINEST, COARSEST = 6.0, 24.0  # Pixels. Lines are traced at a size where most are this wide,
MOST_ZOOM = 3.0  # but from no more than this many times the page.
BAND = 1_000_000  # About so many marks, or twice as many pixels, are painted at once.

Frames = Sequence[Sequence[Drawing]]  # for each time, for each layer

_LINEAR = np.linspace(0, 1, 2**16)
_ENCODED = np.where(_LINEAR < 0.0031308, 12.92 * _LINEAR, 1.055 * _LINEAR ** (1 / 2.4) - 0.055)
_SRGB = np.rint(255 * _ENCODED).astype(np.uint8)


@dataclass(frozen=True)
class Raster:
    rgba: Array  # (H, W, 4) uint8 sRGB with straight alpha, top row first
    corners: Floats  # (4, 3) of its outer edge, anticlockwise from the bottom left

    def png(self) -> bytes:
        return cv2.imencode(".png", cv2.cvtColor(self.rgba, cv2.COLOR_RGBA2BGRA))[1].tobytes()


def raster_frames(
    gap: StrokeGap, times: Sequence[float], frames: Frames, options: Options, pixels_per_unit: float
) -> Iterator[list[Raster | None]]:
    """For the `frames` that the gap has at `times`, each layer's picture; None if it is empty."""
    zoom = pixels_per_unit / gap.plane.scale

    def picture(layer: Layer) -> Raster | None:
        return _raster(layer, gap.plane, zoom) if len(layer.strokes.radii) else None

    return _each_layer(picture, gap, _keys(gap), times, frames, options, zoom)


def traced_frames(
    gap: StrokeGap, times: Sequence[float], frames: Frames, options: Options
) -> Iterator[list[Drawing]]:
    """For the `frames` that the gap has at `times`, each layer as centre lines of its picture."""
    keys = _keys(gap)
    usual = usual_width(keys[0] + keys[1])
    heaviest = 2 * max(strokes.radii.max(initial=1) for strokes in keys[0] + keys[1])
    zoom = min(max(FINEST / usual, 1), MOST_ZOOM, COARSEST / usual, PAGE / heaviest)

    def tracing(layer: Layer) -> Drawing:
        if not layer.strokes.radii.any():
            return layer.strokes.key.drawing
        grid = layer.grid(zoom)
        return retraced(layer.strokes, layer.marks(*grid), *grid, gap.plane)

    return _each_layer(tracing, gap, keys, times, frames, options, zoom)


def _keys(gap: StrokeGap) -> list[list[Strokes]]:
    return [[Strokes.of(drawing, gap.plane) for drawing in gap.at(t)] for t in (0, 1)]


def _each_layer(
    make: Callable[[Layer], Result],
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
        study = Study(gap, keys, painted, options)

    def draw(batch: Sequence[tuple[float, list[Strokes]]]) -> list[list[Result]]:
        revised = study.revised(batch) if study else [list(map(Layer, own)) for _, own in batch]
        return [list(map(make, layers)) for layers in revised]

    timed, pixels = list(zip(times, painted, strict=True)), 2 * (PAGE * zoom) ** 2
    yield from drawn_in_batches(draw, timed, pixels, options if study else None)


def _raster(layer: Layer, plane: Plane, zoom: float) -> Raster:
    onto, shape = layer.grid(zoom)
    right, bottom = shape[1] - 0.5, shape[0] - 0.5
    edge = np.array([(-0.5, bottom), (right, bottom), (right, -0.5), (-0.5, -0.5)])
    depth = np.median(plane.depth(layer.strokes.key.drawing.positions))
    corners = plane.to_space(onto.inverse.points(edge)) + depth * plane.axes[2]
    return Raster(_painted(layer, onto, shape), corners)


def _painted(layer: Layer, onto: Placement, shape: Shape) -> Array:
    """It is done in bands, since marks take memory for each time that the pen passes a pixel."""
    (height, width), strokes = shape, layer.strokes
    marks = 2 * (strokes.key.lines.masses @ strokes.radii) * onto.zoom**2
    overlap, picture = int(MOVED * onto.zoom), np.empty((height, width, 4), np.uint8)
    rows = max(int(height * BAND / max(marks, height * width / 2)), 4 * overlap, 16)
    for top in range(0, height, rows):
        above, below = max(top - overlap, 0), min(top + rows + overlap, height)
        band = Placement(onto.zoom, onto.shift - (0, above)), (below - above, width)
        canvas = strokes.painted(layer.marks(*band), *band)
        picture[top : top + rows] = _srgb(canvas[:, top - above :][:, :rows])
    return picture


def _srgb(canvas: Floats) -> Array:
    """Premultiplied linear RGBA (4, H, W) as a picture."""
    seen = np.flatnonzero(canvas[3] > 0.5 / 255)
    *colors, alpha = (channel.take(seen) for channel in canvas)
    gain = (len(_SRGB) - 1) / alpha
    stored = [_SRGB.take((color * gain + 0.5).astype(np.intp), mode="clip") for color in colors]
    pixels = np.stack([*stored, (255 * np.minimum(alpha, 1) + 0.5).astype(np.uint8)], axis=1)
    picture = np.zeros((*canvas.shape[1:], 4), np.uint8)
    picture.view(np.uint32).put(seen, pixels.view(np.uint32))
    return picture
