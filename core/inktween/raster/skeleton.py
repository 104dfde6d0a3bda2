"""Thinning a mask to one pixel, and reading the result as branches between nodes."""

from __future__ import annotations

from itertools import chain

import numpy as np

from inktween.arrays import Floats, Ints, Mask
from inktween.lines import offsets_of
from inktween.raster.pixels import centres_of

_BITS = 1 << np.arange(8, dtype=np.uint8)


def _removable() -> Mask:
    """(2, 256) Guo and Hall's two passes, by the bits of eight neighbours clockwise from north."""
    ring = (np.arange(256)[:, None] & _BITS) > 0
    sides, corners = ring[:, ::2], ring[:, 1::2]
    onward = corners | np.roll(sides, -1, axis=1)
    crossings = (~sides & onward).sum(axis=1)
    crowd = np.minimum(onward.sum(axis=1), (sides | corners).sum(axis=1))
    north, north_east, east, south_east, south, south_west, west, north_west = ring.T
    sheltered = np.stack(
        [(south | south_west | ~north_west) & west, (north | north_east | ~south_east) & east]
    )
    return (crossings == 1) & (crowd >= 2) & (crowd <= 3) & ~sheltered


_REMOVABLE = _removable()


def thin(mask: Mask) -> tuple[Floats, list[list[int]]]:
    """The skeleton's pixels (N, 2), and its branches as lists of them.

    A branch runs between ends or junctions; a ring repeats its start, and a dot is one pixel.
    """
    grid = np.pad(mask, 1).ravel()
    width = mask.shape[1] + 2
    ring = np.array([-width, 1 - width, 1, width + 1, width, width - 1, -1, -width - 1])
    pixels = np.flatnonzero(grid)
    before = 0
    while len(pixels) != before:
        before = len(pixels)
        for removable in _REMOVABLE:
            codes = (grid.take(pixels + ring[:, None]) * _BITS[:, None]).sum(0, np.uint8)
            grid[pixels] = ~removable.take(codes)
            pixels = pixels[grid[pixels]]

    linked = grid[pixels[:, None] + ring]
    sides = linked[:, ::2]
    linked[:, 1::2] &= ~(sides | np.roll(sides, -1, axis=1))  # No short cuts across a corner.
    others = np.searchsorted(pixels, (pixels[:, None] + ring)[linked])
    return centres_of(pixels, width) - 1, _branches(linked.sum(axis=1), others)


def _branches(degrees: Ints, others: Ints) -> list[list[int]]:
    """Walk a graph in which node i is linked to its `degrees[i]` entries of `others`."""
    starts, nodes = offsets_of(degrees), np.repeat(np.arange(len(degrees)), degrees)
    # For each link, the one that leaves the node that it comes to, where there is no choice.
    leaving = starts[others] + (others[starts[others]] == nodes)
    onward, other = np.where(degrees[others] == 2, leaving, -1).tolist(), others.tolist()

    def walk(node: int, first: int) -> list[int]:
        branch, link = [node, other[first]], onward[first]
        while link != -1 and link != first:
            branch.append(other[link])
            link = onward[link]
        return branch

    branches = [[dot] for dot in np.flatnonzero(degrees == 0).tolist()]
    arrivals: set[tuple[int, int]] = set()
    links = np.flatnonzero(degrees[nodes] != 2)
    for node, link in zip(nodes[links].tolist(), links.tolist(), strict=True):
        if (node, other[link]) not in arrivals:
            branches.append(walk(node, link))
            arrivals.add((branches[-1][-1], branches[-1][-2]))
    in_ring = np.ones(len(degrees), bool)
    in_ring[np.fromiter(chain.from_iterable(branches), np.intp)] = False
    for node in np.flatnonzero(in_ring).tolist():
        if in_ring[node]:
            branches.append(walk(node, starts[node]))
            in_ring[branches[-1]] = False
    return branches
