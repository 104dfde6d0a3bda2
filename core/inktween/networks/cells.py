"""The squares of a frame in which a finishing network has something to decide."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Mask
from inktween.raster.placement import Box

CELL = 16  # pixels
# Inputs lie on a grid of the picture: a network draws a little differently when that is shifted.
GRID = {"refine": 16, "sain": 64}
# Two pictures differ in a cell if they do by so much ink, in more than so many of its pixels.
DISPUTE = 0.7, 12
ADDITION = 0.5, 2
FEWEST = 5  # Patches of fewer cells would double the UNet's time, and add a fifth to its gain.


def disputed(near: Floats, far: Floats) -> Mask:
    """For each cell, whether the warped keys disagree in it."""
    return _marked(cv2.absdiff(near, far), *DISPUTE)


def added(frame: Floats, near: Floats) -> Mask:
    """For each cell, whether the frame has lines in it that are not the nearer key's."""
    return _marked(frame - near, *ADDITION)


def _marked(difference: Array, ink: float, pixels: int) -> Mask:
    rows, columns = (-(-side // CELL) for side in difference.shape)
    y, x = np.divmod(np.flatnonzero(difference > ink), difference.shape[1])
    counts = np.bincount(y // CELL * columns + x // CELL, minlength=rows * columns)
    return counts.reshape(rows, columns) > pixels


def in_patches(cells: Mask) -> Mask:
    """The cells whose area, as `areas` makes them, has at least FEWEST."""
    labels = _grouped(cells)[0]
    return cells & (np.bincount(labels.ravel(), cells.ravel()) >= FEWEST)[labels]


def _grouped(cells: Mask) -> tuple[Array, Array]:
    """The labels and boxes of the cells' patches, with one more cell around each."""
    grown = cv2.dilate(cells.view(np.uint8), np.ones((3, 3), np.uint8))
    return cv2.connectedComponentsWithStats(grown)[1:3]


def areas(cells: Mask, model: str) -> Iterator[tuple[Box, Mask]]:
    """Boxes on a model's grid that hold the cells with one more to spare, and the cells of each."""
    grid, (labels, stats) = GRID[model], _grouped(cells)
    for label, (x, y, width, height, _) in enumerate((CELL * stats[1:]).tolist(), 1):
        left, top = x // grid * grid, y // grid * grid
        right, bottom = -(-(x + width) // grid) * grid, -(-(y + height) // grid) * grid
        yield (left, top, right - left, bottom - top), labels == label
