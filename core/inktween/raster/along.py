"""Filters that run along lines."""

from __future__ import annotations

import numpy as np

from inktween.arrays import Array, Floats
from inktween.lines import Lines


def neighbours(lines: Lines, values: Array, reach: int) -> Array:
    """(2 * reach + 1, P, ...) the values around each point; a line's ends repeat."""
    index = np.arange(len(values)) + np.arange(-reach, reach + 1)[:, None]
    first, stop = lines.offsets[lines.owners], lines.offsets[lines.owners + 1]
    return values[np.clip(index, first, stop - 1)]


def relaxed(lines: Lines, rounds: int, pace: Floats | float = 1.0) -> Lines:
    """The lines with their jitter evened out, at a pace in 0..1 for each point. Ends stay put."""
    points: Floats = lines.points.copy()
    inner = np.flatnonzero(lines.continues & np.roll(lines.continues, 1))
    pull = np.broadcast_to(pace, len(points))[inner, None] / 4
    for _ in range(rounds):
        points[inner] += pull * (points[inner - 1] - 2 * points[inner] + points[inner + 1])
    return Lines(points, lines.offsets)
