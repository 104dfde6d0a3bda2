"""Thinning a mask to one pixel, and reading the result as branches between nodes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import depth_first_order

from inktween.arrays import Floats, Ints, Mask
from inktween.lines import offsets_of, owners_of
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


class Paths(NamedTuple):
    """S walks over a skeleton. A ring repeats its start, and a dot is one pixel."""

    visits: Ints  # (V,) the pixels of one walk after another
    offsets: Ints  # (S + 1,)

    @property
    def counts(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def tips(self) -> Ints:
        """(S, 2) each walk's first and last visit."""
        return np.column_stack([self.offsets[:-1], self.offsets[1:] - 1])


def thin(mask: Mask) -> tuple[Floats, Paths]:
    """The skeleton's pixels (N, 2), and its branches, which run between ends or junctions."""
    grid, width = np.pad(mask, 1).ravel(), mask.shape[1] + 2
    # Views of the grid that have, in the place of each pixel, itself and its eight neighbours.
    steps = 0, -width, 1 - width, 1, width + 1, width, width - 1, -1, -width - 1
    own, *beside = (grid[width + 1 + step :] for step in steps)
    pixels, before = np.flatnonzero(own), -1
    while len(pixels) != before:
        before = len(pixels)
        for removable in _REMOVABLE:
            linked = np.array([view.take(pixels) for view in beside])
            going = removable.take((linked * _BITS[:, None]).sum(0, np.uint8))
            own[pixels[going]] = False
            pixels = pixels[~going]

    sides = linked[::2]
    linked[1::2] &= ~(sides | np.roll(sides, -1, axis=0))  # No short cuts across a corner.
    # The pixels with a link one way lead, in order, to those with a link the opposite way.
    links = list(map(np.flatnonzero, linked))
    starts, ends = np.concatenate(links), np.concatenate(links[4:] + links[:4])
    others = ends[np.argsort(starts, kind="stable")]
    return centres_of(pixels, width), _branches(np.bincount(starts, minlength=len(pixels)), others)


def _branches(degrees: Ints, others: Ints) -> Paths:
    """Walk a graph in which node i is linked to its `degrees[i]` entries of `others`."""
    bounds = offsets_of(degrees)
    nodes, plain = owners_of(bounds), degrees == 2
    leaves, enters = ~plain.take(nodes), plain.take(others)
    inward, across = leaves & enters, leaves & ~enters & (nodes < others)
    links, within = bounds[:-1][plain], np.where(enters & ~leaves, others, nodes)
    tops = nodes[links[np.minimum(others[links], others[links + 1]) > nodes[links]]]
    # A run of plain nodes is entered from an end or a junction, or else is a ring, which has a top.
    runs = _runs(bounds, within, np.concatenate([others[inward], tops]))
    walked = np.flatnonzero(runs.counts)
    heads, (first, last) = nodes[inward], runs.tips[walked].T
    is_ring = walked >= len(heads)
    heads = np.concatenate([heads, tops])[walked]
    previous, link = np.where(last > first, runs.visits[last - 1], heads), bounds[runs.visits[last]]
    tails = others[link] + others[link + 1] - previous

    places = np.concatenate([last + 1, first[~is_ring]])
    visits = np.insert(runs.visits, places, np.concatenate([tails, heads[~is_ring]]))
    dots, pairs = np.flatnonzero(degrees == 0), np.column_stack([nodes[across], others[across]])
    counts = np.repeat([1, 2], [len(dots), len(pairs)]), last - first + 3 - is_ring
    return Paths(np.concatenate([dots, pairs.ravel(), visits]), offsets_of(np.concatenate(counts)))


def _runs(bounds: Ints, others: Ints, firsts: Ints) -> Paths:
    """For each of `firsts`, the nodes that it leads to, less those that an earlier one led to."""
    count = len(bounds) - 1
    # One search does it: extra nodes form a spine, which leads to each of the firsts in turn.
    spine = np.column_stack([firsts, count + 1 + np.arange(len(firsts))]).ravel()
    bounds = np.concatenate([bounds, bounds[-1] + offsets_of([2] * len(firsts) + [0])[1:]])
    entries = np.ones(bounds[-1]), np.concatenate([others, spine]), bounds
    graph = sparse.csr_matrix(entries, (len(bounds) - 1,) * 2)
    order = depth_first_order(graph, count, return_predecessors=False).astype(np.intp)
    extra = order >= count
    return Paths(order[~extra], np.flatnonzero(extra) - np.arange(len(firsts) + 1))
