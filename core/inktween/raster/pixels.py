"""Sampling and searching pixel grids. Pixel centres lie at whole (x, y)."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask

BODY = 0.37  # More ink than this is the body of a line, which connects its pixels.
_ROW = 512  # OpenCV samples only grids with sides under 32,767, so point lists are folded.
_NO_MAP: Any = None  # OpenCV 5 reads an empty array in its place as a map.


def sample(image: Array, points: Array, method: int = cv2.INTER_LINEAR) -> Array:
    """The image's values at points (..., 2), with zero beyond its edges."""
    count = points.size // 2
    grid = np.zeros((count // _ROW + 1, _ROW, 2), np.float32)
    grid.reshape(-1)[: points.size] = points.reshape(-1)
    values = cv2.remap(image, grid, _NO_MAP, method).reshape(grid.size // 2, -1)
    return values[:count].reshape(points.shape[:-1] + image.shape[2:])


def look_up(image: Array, points: Floats) -> Array:
    """The values of the pixels nearest to (N, 2) points."""
    x, y = (np.rint(points[:, i]).clip(0, image.shape[1 - i] - 1).astype(np.intp) for i in (0, 1))
    return image[y, x]


def listed(image: Array, index: Ints) -> Array:
    """(N, C) the pixels of an (H, W, C) image with these flat indices."""
    return image.reshape(-1, image.shape[2]).take(index, axis=0)


def nearest(mask: Mask) -> Ints:
    """(H, W) for each pixel, the flat index of the nearest pixel of `mask`, which has one."""
    _, labels = cv2.distanceTransformWithLabels(
        (~mask).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    labels -= 1
    return np.flatnonzero(mask).astype(np.int32)[labels]


def components(mask: Mask, connectivity: int = 8) -> tuple[int, Array]:
    """One more than the number of connected pieces, and each pixel's, counted from 1."""
    return cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)


def blurred(image: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def pixel_list(mask: Mask) -> tuple[Ints, Floats]:
    """The flat indices (N,) and the (x, y) centres (N, 2) of a mask's pixels."""
    index = np.flatnonzero(mask)
    return index, centres_of(index, mask.shape[1])


def centres_of(index: Ints, width: int) -> Floats:
    """(N, 2) the centres of the pixels with these flat indices."""
    return np.stack(rows_and_columns(index, width)[::-1], axis=-1, dtype=float)


def rows_and_columns(index: Ints, width: int) -> tuple[Ints, Ints]:
    """Of flat indices. `np.divmod` takes several times as long."""
    rows = index // width
    return rows, index - rows * width


def border_of(image: Array) -> Array:
    """The values of the outermost pixels."""
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def difference(first: Array, last: Array) -> Array:
    """(H, W) the most that any channel of two stored pictures differs by."""
    return reduce(cv2.max, cv2.split(cv2.absdiff(first, last)))


def has_alpha(pixels: Array) -> bool:
    """Pixels have their channels last: grey, grey and alpha, RGB or RGBA."""
    return pixels.shape[-1] % 2 == 0


def premultiplied(stored: Array) -> Floats:
    """Stored pixels (..., C) as float32 in 0..1, with colour multiplied by alpha."""
    pixels = np.multiply(stored, np.float32(1 / np.iinfo(stored.dtype).max), dtype=np.float32)
    for channel in range(pixels.shape[-1] - 1) if has_alpha(pixels) else ():
        pixels[..., channel] *= pixels[..., -1]
    return pixels


def store(pixels: Floats, behind: Array) -> Array:
    """Premultiplied pixels in the form of `behind`, whose colour they keep where invisible."""
    full = np.iinfo(behind.dtype).max
    pixels = np.clip(pixels, 0, 1)
    if has_alpha(pixels):
        alpha = pixels[..., -1]
        unseen, gain = alpha < 0.5 / full, 1 / np.maximum(alpha, 0.5 / full)
        for channel in range(pixels.shape[-1] - 1):
            seen = np.minimum(pixels[..., channel] * gain, 1)
            pixels[..., channel] = np.where(unseen, behind[..., channel] / np.float32(full), seen)
    return (pixels * full + 0.5).astype(behind.dtype)


def resized(image: Array, shape: tuple[int, ...]) -> Array:
    """The image with another height and width, averaged when it shrinks."""
    if image.shape[:2] == shape[:2]:
        return image
    if image.dtype == bool:
        return resized(image * np.uint8(255), shape) > 127
    method = cv2.INTER_AREA if shape[0] < image.shape[0] else cv2.INTER_LINEAR
    result = cv2.resize(image, (shape[1], shape[0]), interpolation=method)
    return result.reshape(shape[:2] + image.shape[2:])


def shrunk(shape: tuple[int, ...], longest: float) -> tuple[int, int]:
    """A height and width in proportion to `shape`, neither above `longest`."""
    zoom = min(1, longest / max(shape[:2]))
    return max(1, round(shape[0] * zoom)), max(1, round(shape[1] * zoom))


def dilated(image: Array, radius: float) -> Array:
    """The maximum over a disc, approximated by an octagon, which is far quicker."""
    return _swept(cv2.dilate, image, radius)


def eroded(image: Array, radius: float) -> Array:
    return _swept(cv2.erode, image, radius)


def _swept(sweep: Callable[..., Array], image: Array, radius: float) -> Array:
    if image.dtype == bool:
        return _swept(sweep, image.view(np.uint8), radius).view(bool)
    square = round(0.41 * radius)
    image = sweep(image, np.ones((2 * square + 1, 2 * square + 1), np.uint8))
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return sweep(image, cross, iterations=round(radius) - square)
