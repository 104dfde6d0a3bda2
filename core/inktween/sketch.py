"""Lines as pixels. What is computed from these cannot depend on the order of drawing."""

from __future__ import annotations

import cv2
import numpy as np

from inktween.arrays import Floats, Ints
from inktween.lines import Lines


def line_pixels(lines: Lines) -> Ints:
    """(N, 2) the (x, y) of every pixel that the lines run through, in reading order."""
    return pixels_of(lines.subdivided(0.75)[0].points)


def pixels_of(points: Floats) -> Ints:
    pixels = np.rint(points).astype(np.intp)
    return pixels.take(one_per_cell(pixels, 1), axis=0)


def one_per_cell(points: Floats | Ints, size: float) -> Ints:
    """Indices of the first point in each occupied square of a grid, in reading order."""
    x, y = (((axis - axis.min(initial=2**30)) / size).astype(np.int64) for axis in points.T)
    return np.unique(y << 32 | x, return_index=True)[1]


def spread_out(points: Floats | Ints, count: int) -> Ints:
    """Indices of `count` points, each the farthest from those before it."""
    pool = one_per_cell(points, max(1.0, np.sqrt(len(points) / count) * 0.7))
    x, y = (points[pool] - points[pool[0]]).T
    # The product of one's row and another's column is their squared distance.
    rows = np.column_stack([x * x + y * y, np.ones(len(x)), -2 * x, -2 * y]).astype(np.float32)
    columns = np.array([rows[:, 1], rows[:, 0], x, y], np.float32)
    nearest, chosen = np.full(len(pool), np.inf, np.float32), [0]
    for _ in range(count - 1):
        chosen.append(int(np.minimum(nearest, rows[chosen[-1]].dot(columns), out=nearest).argmax()))
    return pool[chosen]


def rasterize(lines: Lines, shape: tuple[int, int], width: float = 2.0) -> Floats:
    """(H, W) float32 ink in 0..1: anti-aliased lines of an even width."""
    ink = np.zeros(shape, np.float32)
    if not len(lines.points):
        return ink
    points = lines.subdivided(0.5)[0].points.astype(np.float32)
    reach = int(np.ceil(width / 2 + 0.5))
    around = np.arange(1 - reach, reach + 1)
    x, y = (np.floor(axis).astype(np.intp)[:, None] + around for axis in points.T)
    dx, dy = x - points[:, :1], y - points[:, 1:]
    cover = width / 2 + 0.5 - np.hypot(dx[:, None, :], dy[:, :, None])
    inside = ((x >= 0) & (x < shape[1]))[:, None, :] & ((y >= 0) & (y < shape[0]))[:, :, None]
    inked = inside & (cover > 0)
    cells = (y[:, :, None] * shape[1] + x[:, None, :])[inked]
    np.maximum.at(ink.reshape(-1), cells, np.minimum(cover[inked], 1).astype(np.float32))
    return ink


def distance_map(points: Floats | Ints, shape: tuple[int, int]) -> Floats:
    """(H, W) each pixel's distance to the nearest of the points."""
    paper = np.ones(shape, np.uint8)
    x, y = np.clip(np.rint(points), 0, np.array(shape[::-1]) - 1).astype(np.intp).T
    paper[y, x] = 0
    return np.asarray(cv2.distanceTransform(paper, cv2.DIST_L2, 5), np.float32)
