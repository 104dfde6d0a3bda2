"""Filters that run along lines."""

from __future__ import annotations

import numpy as np

from inktween.arrays import Array, Floats, Mask
from inktween.lifetimes import Runs
from inktween.lines import Lines


def is_inner(lines: Lines) -> Mask:
    """(P,) whether a point is not an end of its line."""
    return lines.continues & ~lines.opens


def neighbours(lines: Lines, values: Array, reach: int, step: int = 1) -> Array:
    """(2 * reach / step + 1, P, ...) the values around each point; a line's ends repeat."""
    index = np.arange(len(values)) + np.arange(-reach, reach + 1, step)[:, None]
    np.maximum(index, lines.spans[0], out=index)
    np.minimum(index, lines.spans[1], out=index)
    return values.take(index, axis=0)


def run_shares(runs: Runs, mask: Mask) -> Floats:
    """(P,) the share of the points in each point's run that are marked."""
    return (np.bincount(runs.owners, mask) / np.diff(runs.offsets))[runs.owners]


def relaxed(lines: Lines, rounds: int, pace: Floats | float = 1.0) -> Lines:
    """The lines with their jitter evened out, at a pace in 0..1 for each point. Ends stay put."""
    axes: Floats = lines.points.T.copy()
    pull = (is_inner(lines) * pace / 4)[1:-1].astype(axes.dtype)
    for _ in range(rounds):
        steps = axes[:, 1:] - axes[:, :-1]
        axes[:, 1:-1] += pull * (steps[:, 1:] - steps[:, :-1])
    return Lines(axes.T.copy(), lines.offsets)
