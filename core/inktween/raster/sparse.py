"""Ink as a list of entries, each on one pixel. Lines cover little of a frame, so this is quick."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise, starmap

import numpy as np

from inktween.arrays import Array, Floats, Ints
from inktween.lines import as_complex, ranges
from inktween.raster.pixels import centres_of, rows_and_columns
from inktween.search import Tree

BATCH = 60_000  # Pixels examined at once; few enough to stay in the processor's cache.
SQUARE = 8


def complex_of(points: Array) -> Array:
    """`as_complex`, in single precision."""
    return as_complex(points.astype(np.float32, copy=False))


def headings_of(steps: Array) -> tuple[Array, Floats]:
    """The directions and lengths of complex steps. A step of no length points right."""
    length = np.abs(steps)
    return np.where(length > 1e-6, steps / np.maximum(length, 1e-6), np.complex64(1)), length


def in_strips(
    starts: Array, headings: Array, lengths: Floats, radii: Floats, shape: tuple[int, ...]
) -> Iterator[tuple[Ints, Ints, Array]]:
    """In batches, the pixels of N rectangles: each one's rectangle, flat index and x + iy.

    A rectangle runs from its start along its heading, both complex, and `radii` to either side.
    """
    starts, lengths = starts - 0.01 * headings, lengths + 0.02  # Rounding must open no seams.
    cos, sin = (np.where(np.abs(own) < 1e-5, 1e-5, own) for own in (headings.real, headings.imag))
    middles = starts.imag + lengths / 2 * sin
    halves = lengths / 2 * np.abs(sin) + radii * np.abs(cos)
    tops, heights = _whole(middles - halves, middles + halves, shape[0])
    for some in _batches((lengths + 1) * (2 * radii + 1)):
        strip = np.arange(some.start, some.stop).repeat(heights[some])
        y = ranges(tops[some], heights[some])
        start, c, s, half = starts[strip], cos[strip], sin[strip], lengths[strip] / 2
        down = y.astype(np.float32) - start.imag
        # Each row is cut by the rectangle's ends, and by its sides.
        along, across = start.real + (half - down * s) / c, start.real + down * c / s
        long, wide = half / np.abs(c), radii[strip] / np.abs(s)
        lefts, widths = _whole(
            np.maximum(along - long, across - wide),
            np.minimum(along + long, across + wide),
            shape[1],
        )
        row = np.repeat(np.arange(len(y)), widths)
        x, y = ranges(lefts, widths), y[row]
        centres = np.empty(len(row), np.complex64)
        centres.real, centres.imag = x, y
        yield strip[row], y * shape[1] + x, centres


def topmost_triangles(corners: Floats, shape: tuple[int, ...]) -> Ints:
    """(H, W) the last triangle of `corners` (3, T, 2) on each pixel, from 1; 0 where none is."""
    by_height = np.argsort(corners[..., 1], axis=0)
    top, middle, bottom = np.take_along_axis(as_complex(corners), by_height, axis=0)
    tops, heights = _whole(top.imag, bottom.imag, shape[0])
    owner, y = np.repeat(np.arange(len(top)), heights), ranges(tops, heights)

    def crossing(start: Array, end: Array) -> Floats:
        """Two triangles get the very same number for an edge that they share, so no seam opens."""
        step = end - start
        return start.real + (y - start.imag) / np.maximum(step.imag, 1e-12) * step.real

    top, middle, bottom = top[owner], middle[owner], bottom[owner]
    upper = y < middle.imag
    long = crossing(top, bottom)
    short = crossing(np.where(upper, top, middle), np.where(upper, middle, bottom))
    lefts, widths = _whole(np.minimum(long, short), np.maximum(long, short), shape[1])
    image, starts = np.zeros(shape, np.int32), y * shape[1] + lefts
    for rows in _batches(widths):
        image.put(ranges(starts[rows], widths[rows]), (owner[rows] + 1).repeat(widths[rows]))
    return image


def _batches(sizes: Array) -> Iterator[slice]:
    """Runs of items that have about BATCH pixels together."""
    totals = sizes.cumsum()
    ends = np.unique(totals.searchsorted(np.arange(BATCH, totals.max(initial=0), BATCH)))
    return starmap(slice, pairwise([0, *ends, len(sizes)]))


def _whole(low: Floats, high: Floats, limit: int) -> tuple[Ints, Ints]:
    """The first and the count of the whole numbers from `low` to `high`, in `range(limit)`."""
    first = np.ceil(np.minimum(np.maximum(low, 0), limit))
    count = np.floor(np.minimum(high, limit - 1)) + 1 - first
    return first.astype(np.intp), np.maximum(count, 0).astype(np.intp)


def scattered(pixels: Ints, ink: Floats, shape: tuple[int, ...], kind: type = np.float32) -> Array:
    """An image with the most ink that any entry puts on each pixel."""
    image: Array = np.zeros(shape, kind)
    np.maximum.at(image.reshape(-1), pixels, ink.astype(kind, copy=False))
    return image


def strongest(pixels: Ints, ink: Floats) -> Ints:
    """For each distinct pixel, the entry with the most ink."""
    ink, pixels = ink.astype(np.float32, copy=False), pixels - pixels.min(initial=2**31)
    best = np.empty(pixels.max(initial=0) + 1, np.float32)  # Only pages near lines are touched.
    best[pixels] = ink
    np.maximum.at(best, pixels, ink)
    tied = np.flatnonzero(best[pixels] == ink)
    last, pixels = best.view(np.int32), pixels[tied]
    last[pixels] = tied
    return tied[last[pixels] == tied]


def entries_around(pixels: Ints, width: int, wanted: Ints) -> Ints:
    """The entries in the squares around the wanted pixels; all, if there are none."""
    across = width // SQUARE + 2

    def squares(index: Ints) -> Ints:
        y, x = rows_and_columns(index.astype(np.int32), width)
        return (y // SQUARE + 1) * across + x // SQUARE + 1

    around = squares(wanted) + np.add.outer([-across, 0, across], [-1, 0, 1]).reshape(-1, 1)
    near = np.zeros(around.max(initial=0) + 2, bool)
    near[around] = True
    found = np.flatnonzero(near.take(squares(pixels), mode="clip"))
    return found if len(found) else np.arange(len(pixels))


def nearest_entries(pixels: Ints, ink: Floats, width: int, wanted: Ints) -> Ints:
    """For each wanted pixel, the strongest entry on the nearest pixel that has one."""
    if not len(wanted):
        return wanted
    best = entries_around(pixels, width, wanted)
    best = best[strongest(pixels[best], ink[best])]
    return best[Tree(centres_of(pixels[best], width)).nearest(centres_of(wanted, width))[1]]
