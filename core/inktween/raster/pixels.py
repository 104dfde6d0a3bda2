"""Sampling and searching pixel grids. Pixel centres lie at whole (x, y)."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.lines import ranges

BATCH = 250_000  # Pixels examined at once around lines; this bounds the memory.
_ROW = 4096  # OpenCV samples only grids with sides under 32,767, so point lists are folded.


def sample(image: Array, x: Floats, y: Floats, method: int = cv2.INTER_LINEAR) -> Array:
    """The image's values at points, with zero beyond its edges."""
    grid = np.zeros((2, (x.size // _ROW + 1) * _ROW), np.float32)
    grid[0, : x.size], grid[1, : x.size] = x.ravel(), y.ravel()
    values = cv2.remap(image, grid[0].reshape(-1, _ROW), grid[1].reshape(-1, _ROW), method)
    return values.reshape(grid.shape[1], -1)[: x.size].reshape(x.shape + image.shape[2:])


def look_up(image: Array, points: Floats) -> Array:
    """The values of the pixels nearest to (N, 2) points."""
    x, y = np.clip(np.rint(points), 0, np.array(image.shape[1::-1]) - 1).astype(np.intp).T
    return image[y, x]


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
    return np.stack(np.divmod(index, width)[::-1], axis=-1).astype(float)


def around_segments(
    starts: Floats, ends: Floats, radii: Floats, shape: tuple[int, ...]
) -> Iterator[tuple[Ints, Ints, Ints]]:
    """In batches, the pixels in the box around each of N thick segments: segment, x and y."""
    limit = np.array(shape[1::-1])
    low = np.clip(np.ceil(np.minimum(starts, ends) - radii[:, None]), 0, limit).astype(np.intp)
    high = np.clip(np.floor(np.maximum(starts, ends) + radii[:, None]) + 1, 0, limit)
    widths, heights = (high.astype(np.intp) - low).T
    batches = np.cumsum(widths * heights) // BATCH
    for batch in np.split(np.arange(len(radii)), np.flatnonzero(np.diff(batches)) + 1):
        rows = np.repeat(batch, heights[batch])
        y = np.repeat(ranges(low[batch, 1], heights[batch]), widths[rows])
        yield np.repeat(rows, widths[rows]), ranges(low[rows, 0], widths[rows]), y


def strongest(pixels: Ints, ink: Floats, size: int) -> Ints:
    """For each distinct pixel of an image of `size` pixels, the entry with the most ink."""
    ranks = ((ink * 2**20).astype(np.int64) << 32) + np.arange(len(ink))
    best = np.empty(size, np.int64)  # Only the pages near lines are ever touched.
    best[pixels] = 0
    np.maximum.at(best, pixels, ranks)
    return np.flatnonzero(best[pixels] == ranks)


def scattered(pixels: Ints, ink: Floats, shape: tuple[int, ...]) -> Floats:
    """(H, W) float32: the most ink that any entry puts on each pixel."""
    image = np.zeros(shape, np.float32)
    np.maximum.at(image.reshape(-1), pixels, ink.astype(np.float32, copy=False))
    return image


def nearest_entries(pixels: Ints, ink: Floats, shape: tuple[int, ...], wanted: Ints) -> Ints:
    """For each wanted pixel, the strongest entry on the nearest pixel that has one."""
    entries = np.full(shape, -1, np.int32)
    winners = strongest(pixels, ink, entries.size)
    entries.flat[pixels[winners]] = winners
    return entries.flat[nearest(entries >= 0).flat[wanted]]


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
