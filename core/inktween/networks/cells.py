"""The squares of a frame in which a finishing network has something to decide."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from inktween.arrays import Floats, Mask
from inktween.raster.pixels import rows_and_columns
from inktween.raster.placement import Box

CELL = 16  # pixels
# Inputs lie on a grid of the picture: a network draws a little differently when that is shifted.
GRID = {"refine": 16, "sain": 64}
# Two pictures differ in a cell if they do by so much ink, in more than so many of its pixels.
DISPUTE = 0.7, 12
DEPARTURE = 0.5, 2


def disputed(near: Floats, far: Floats) -> Mask:
    """For each cell, whether the warped keys disagree in it."""
    return _differing(near, far, *DISPUTE)


def departed(frame: Floats, near: Floats) -> Mask:
    """For each cell, whether the frame is other than the nearer key's lines, whole."""
    return _differing(frame, near, *DEPARTURE)


def holding(points: Floats, shape: tuple[int, ...]) -> Mask:
    """For each cell of a grid of `shape`, whether one of the points is in it."""
    cells = np.zeros(shape, bool)
    x, y = (points // CELL).clip(0, np.subtract(shape[::-1], 1)).astype(np.intp).T
    cells[y, x] = True
    return cells


def _differing(first: Floats, second: Floats, ink: float, pixels: int) -> Mask:
    rows, columns = (-(-side // CELL) for side in first.shape)
    y, x = rows_and_columns(np.flatnonzero(cv2.absdiff(first, second) > ink), first.shape[1])
    counts = np.bincount(y // CELL * columns + x // CELL, minlength=rows * columns)
    return counts.reshape(rows, columns) > pixels


def areas(cells: Mask, model: str) -> Iterator[tuple[Box, Mask]]:
    """Boxes on a model's grid that hold the cells with one more to spare, and the cells of each."""
    grid = GRID[model]
    grown = cv2.dilate(cells.view(np.uint8), np.ones((3, 3), np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(grown)
    for label, (x, y, width, height, _) in enumerate((CELL * stats[1:]).tolist(), 1):
        left, top = x // grid * grid, y // grid * grid
        right, bottom = -(-(x + width) // grid) * grid, -(-(y + height) // grid) * grid
        yield (left, top, right - left, bottom - top), labels == label
