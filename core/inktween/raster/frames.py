"""Raster and traced frames for a gap between Grease Pencil keys.

Both start from the gap's own stroke inbetweens, so pins, layers, fills and colours all count. A
finishing network then corrects the lines.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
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
from inktween.raster.study import Layer, Study, usual_width
from inktween.strokes import StrokeGap

Result = TypeVar("Result")

FINEST, COARSEST = 6.0, 24.0  # Pixels. Lines are traced at a size where most are this wide,
MOST_ZOOM = 3.0  # but from no more than this many times the page.
CANVAS = 1_000_000  # The most pixels that are painted at once.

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
        bare = layer.strokes.has_bare_lines
        return retraced(layer, zoom, gap.plane) if bare else layer.strokes.key.drawing

    return _each_layer(tracing, gap, keys, times, frames, options, zoom)


def _keys(gap: StrokeGap) -> list[list[Strokes]]:
    return [_painted_layers(gap.plane, gap.at(t)) for t in (0, 1)]


def _painted_layers(plane: Plane, drawings: Sequence[Drawing]) -> list[Strokes]:
    return [Strokes.of(drawing, plane) for drawing in drawings]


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
    painted = partial(_painted_layers, gap.plane)
    study = None
    lined = all(any(own.radii.any() for own in key) for key in keys)
    if options.model != "none" and lined and any(own.has_bare_lines for own in chain(*keys)):
        study = Study(gap, keys, map(painted, frames), options)

    def draw(some: Sequence[tuple[float, Sequence[Drawing]]]) -> list[list[Result]]:
        batch = [(t, painted(frame)) for t, frame in some]
        revised = study.revised(batch) if study else [list(map(Layer, own)) for _, own in batch]
        return [list(map(make, layers)) for layers in revised]

    timed, pixels = list(zip(times, frames, strict=True)), 2 * (PAGE * zoom) ** 2
    yield from drawn_in_batches(draw, timed, pixels, options if study else None)


def _raster(layer: Layer, plane: Plane, zoom: float) -> Raster:
    onto, shape = layer.grid(zoom)
    right, bottom = shape[1] - 0.5, shape[0] - 0.5
    edge = np.array([(-0.5, bottom), (right, bottom), (right, -0.5), (-0.5, -0.5)])
    depth = np.median(plane.depth(layer.strokes.key.drawing.positions))
    corners = plane.to_space(onto.inverse.points(edge)) + depth * plane.axes[2]
    return Raster(_painted(layer, onto, shape), corners)


def _painted(layer: Layer, onto: Placement, shape: Shape) -> Array:
    picture = np.empty((*shape, 4), np.uint8)
    for rows, marks in layer.bands(onto, shape, CANVAS // shape[1]):
        band, size = Placement(onto.zoom, onto.shift - (0, rows.start)), rows.stop - rows.start
        picture[rows] = _srgb(layer.strokes.painted(marks, band, (size, shape[1])))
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
