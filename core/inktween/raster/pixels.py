"""Sampling and searching pixel grids. Pixel centres lie at whole (x, y)."""

from __future__ import annotations

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask

_ROW = 4096  # OpenCV samples only grids with sides under 32,767, so point lists are folded.


def sample(image: Array, x: Floats, y: Floats, method: int = cv2.INTER_LINEAR) -> Array:
    """The image's values at points, with zero beyond its edges."""
    grid = np.zeros((2, (x.size // _ROW + 1) * _ROW), np.float32)
    grid[0, : x.size], grid[1, : x.size] = x.ravel(), y.ravel()
    values = cv2.remap(image, grid[0].reshape(-1, _ROW), grid[1].reshape(-1, _ROW), method)
    return values.reshape(grid.shape[1], -1)[: x.size].reshape(x.shape + image.shape[2:])


def nearest(mask: Mask) -> Ints:
    """(H, W) for each pixel, the flat index of the nearest pixel of `mask`, which has one."""
    _, labels = cv2.distanceTransformWithLabels(
        (~mask).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    labels -= 1
    return np.flatnonzero(mask).astype(np.int32)[labels]


def pixel_list(mask: Mask) -> tuple[Ints, Floats]:
    """The flat indices (N,) and the (x, y) centres (N, 2) of a mask's pixels."""
    index = np.flatnonzero(mask)
    return index, centres_of(index, mask.shape[1])


def centres_of(index: Ints, width: int) -> Floats:
    """(N, 2) the centres of the pixels with these flat indices."""
    return np.stack(np.divmod(index, width)[::-1], axis=-1).astype(float)
