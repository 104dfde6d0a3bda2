"""A gap between two pictures that stand in space."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from inktween.arrays import Array, Floats
from inktween.errors import InktweenError
from inktween.fields import carry
from inktween.jobs import Picture
from inktween.options import Options
from inktween.pins import Pins
from inktween.plane import Plane
from inktween.raster.files import Source, converted
from inktween.raster.frames import Raster
from inktween.raster.gap import ImageGap


def _pixel_plane(corners: Floats, width: int) -> Plane:
    """The plane whose page is a picture's pixels."""
    right, down = corners[1] - corners[0], corners[0] - corners[3]
    axes = np.array([right, down, np.cross(right, down)])
    sizes = np.linalg.norm(axes, axis=1, keepdims=True)
    if not sizes.all():
        raise InktweenError("an image key has no area")
    axes, scale = axes / sizes, width / sizes[0, 0]
    return Plane(corners[3] + (axes[0] + axes[1]) / 2 / scale, axes, float(scale))


def _rgba(picture: Picture) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "an image key")
        path.write_bytes(picture.data)
        return converted(Source(path).read()[0], color=True, alpha=True, deep=False)


class PictureGap:
    """Has a StrokeGap's `plane`, `motion`, `confidence` and `carry`."""

    def __init__(self, pictures: Sequence[Picture], pins: Pins | None, options: Options) -> None:
        first, last = map(_rgba, pictures)
        self._corners = [picture.corners for picture in pictures]
        pixels = _pixel_plane(self._corners[0], first.shape[1])
        self._gap = ImageGap(first, last, pins and pins.mapped(pixels.to_page), options)
        to_page = self._gap.to_page
        origin = pixels.to_space(to_page.inverse.points(np.zeros(2)))
        self.plane = Plane(origin, pixels.axes, float(pixels.scale * to_page.zoom))
        self.motion, self.confidence = self._gap.motion, self._gap.confidence

    def carry(self, points: Floats, start: float, end: float) -> Floats:
        return self.plane.to_space(carry(self.motion, self.plane.to_page(points), start, end))

    def pictures(self, times: Sequence[float]) -> Iterator[Picture]:
        """Pictures cannot overshoot their keys."""
        times = np.clip(times, 0, 1).tolist()
        for t, rgba in zip(times, self._gap.frames(times), strict=True):
            corners = (1 - t) * self._corners[0] + t * self._corners[1]
            yield Picture(Raster(rgba, corners).png(), corners)
