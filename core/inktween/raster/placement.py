"""The pixel grids that a gap is worked on, and the way from one to another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Mask
from inktween.lines import PAGE, Lines, as_points, bounds_of
from inktween.motion import Motion
from inktween.plane import FILLED

Shape = tuple[int, int]  # height, width
Box = tuple[int, int, int, int]  # left, top, width, height
Boxes = Sequence[Box]

SMALLEST = 40  # A drawing of fewer pixels is not enlarged to fill the page.


@dataclass(frozen=True)
class Window:
    """A rectangle of whole pixels; `right` and `bottom` lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, points: Array, margin: float, shape: tuple[int, ...]) -> Window:
        """The pixels of an image of `shape` near the points' bounds; at least one."""

        def span(least: float, most: float, limit: int) -> tuple[int, int]:
            low = min(max(floor(least - margin), 0), limit - 1)
            return low, min(max(ceil(most + margin), low) + 1, limit)

        (left, right), (top, bottom) = map(span, *bounds_of(points).tolist(), shape[1::-1])
        return cls(left, top, right, bottom)

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> Window:
        return cls(0, 0, shape[1], shape[0])

    @property
    def corners(self) -> Floats:
        """(2, 2) the centres of its first and last pixels."""
        return np.array([(self.left, self.top), (self.right - 1, self.bottom - 1)], float)

    @property
    def origin(self) -> Floats:
        return self.corners[0]

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    def of(self, image: Array) -> Array:
        return image[self.top : self.bottom, self.left : self.right]

    def within(self, outer: Window) -> Window:
        """This window in the pixels of another."""
        x, y = outer.left, outer.top
        return Window(self.left - x, self.top - y, self.right - x, self.bottom - y)

    def placed(self, image: Array, shape: tuple[int, ...]) -> Array:
        """An empty image of `shape` with `image` in this window."""
        larger = np.zeros(shape, image.dtype)
        self.of(larger)[:] = image
        return larger


@dataclass(frozen=True)
class Placement:
    """Takes points to another grid: `points * zoom + shift`."""

    zoom: Floats | float
    shift: Floats

    @classmethod
    def onto_page(cls, points: Floats) -> Placement:
        if not len(points):
            return cls(1.0, np.zeros(2))
        low, high = bounds_of(points)
        zoom = FILLED * PAGE / max((high - low).max(), SMALLEST)
        return cls(zoom, PAGE / 2 - (low + high) / 2 * zoom)

    @classmethod
    def covering(cls, points: Floats, zoom: float, margin: float) -> tuple[Placement, Shape]:
        """Onto the smallest grid that holds the points, zoomed, with a margin of its pixels.

        It is shifted by whole pixels only, so that lines which hold still do not shimmer.
        """
        low = np.floor(points.min(axis=0) * zoom - margin)
        width, height = np.ceil(points.max(axis=0) * zoom + margin) + 1 - low
        return cls(zoom, -low), (int(height), int(width))

    @classmethod
    def resizing(cls, window: Window, shape: tuple[int, ...]) -> Placement:
        """From an image to its `window`, resized to `shape`."""
        zoom = np.divide(shape[1::-1], window.shape[::-1])
        return cls(zoom, (0.5 - window.origin) * zoom - 0.5)

    @property
    def inverse(self) -> Placement:
        return Placement(1 / self.zoom, -self.shift / self.zoom)

    def then(self, other: Placement) -> Placement:
        return Placement(self.zoom * other.zoom, other.points(self.shift))

    def points(self, points: Floats) -> Floats:
        moved = points * self.zoom
        for axis in (0, 1):  # NumPy is slow across short rows.
            moved[..., axis] += self.shift[axis]
        return moved

    def lines(self, lines: Lines) -> Lines:
        return Lines(self.points(lines.points), lines.offsets)

    def motion(self, motion: Motion, kind: type = float) -> Motion:
        return motion.mapped(lambda points: self.points(points).astype(kind, copy=False))


def reaching(centres: Floats, radii: Floats, boxes: Boxes | None) -> Mask:
    """(N,) whether each disc may touch a pixel of any of the boxes. None stands for everywhere."""
    (x, y), touches = centres.T, np.full(len(centres), boxes is None)
    for left, top, width, height in boxes or ():
        across = np.abs(x - (left + width / 2)) < radii + (width / 2 + 2)
        touches |= across & (np.abs(y - (top + height / 2)) < radii + (height / 2 + 2))
    return touches


def turned(
    image: Floats,
    turn: complex,
    shift: complex,
    shape: tuple[int, ...],
    method: int = cv2.INTER_LINEAR,
) -> tuple[Window, Array]:
    """The part of a frame that an image covers once each pixel z is at `z * turn + shift`."""
    height, width = image.shape[:2]
    corners = shift + turn * np.array([0, width, 1j * height, width + 1j * height])
    window = Window.around(as_points(corners), 1, shape)
    x, y = shift.real - window.left, shift.imag - window.top
    matrix = np.array([[turn.real, -turn.imag, x], [turn.imag, turn.real, y]])
    # OpenCV moves at most four channels at once.
    planes = np.atleast_3d(image).transpose(2, 0, 1)
    moved = [cv2.warpAffine(plane, matrix, window.shape[::-1], flags=method) for plane in planes]
    return window, np.dstack(moved) if image.ndim == 3 else moved[0]
