"""A key's lines as one graph, along which motion is smoothed and corrections spread."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.sparse.linalg import splu
from scipy.spatial.distance import cdist

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.lines import Lines, as_complex, as_points, owners_of
from inktween.search import Tree

TOUCH = 2.2  # An end this close to another line's point is joined to it.
JOIN_SLACK = 5.0  # A join whose sides part by much more is an overlap, not a joint.
SHORTEST = 0.1  # Edges count as at least this long; joins as exactly this long.
MOST_ROUTED = 64  # More places than this lie so close that straight distances serve.

Smoother = Callable[[Floats], Floats]


def find_joins(lines: Lines) -> Ints:
    """(J, 2) each line end, and the nearest point of every line that it touches."""
    ends = np.unique(lines.ends)
    if not len(ends):
        return np.empty((0, 2), np.intp)
    distance, near = Tree(lines.points).several(lines.points[ends], 8)
    row, column = np.nonzero(distance < TOUCH)
    end, host = ends[row], near[row, column]
    elsewhere = (lines.owners[end] != lines.owners[host]) | (
        np.abs(lines.travelled[end] - lines.travelled[host]) > 2 * TOUCH
    )
    end, host = end[elsewhere], host[elsewhere]
    nearest = np.unique(end * len(lines.offsets) + lines.owners[host], return_index=True)[1]
    return np.column_stack([end, host])[nearest]


def chains_of(opposite: list[int], onward: list[int]) -> list[list[int]]:
    """The runs of lines that meet end to end, each as the ends at which it enters its lines.

    For each end, `opposite` is the other end of its line, and `onward` the one it meets, or -1.
    """
    chains, unused = [], set(range(len(onward)))
    for end in sorted(range(len(onward)), key=lambda end: onward[end] != -1):  # Loops come last.
        chain = []
        while end in unused:
            unused -= {end, opposite[end]}
            chain.append(end)
            end = onward[opposite[end]]
        if chain:
            chains.append(chain)
    return chains


@dataclass(frozen=True)
class LineGraph:
    lines: Lines
    edges: Ints  # (E, 2) steps along the lines, then joins
    stiffness: Floats  # (E,)
    is_join: Mask  # (E,)

    @classmethod
    def of(cls, lines: Lines, joins: Ints | None = None) -> LineGraph:
        starts = np.flatnonzero(lines.continues)
        joins = find_joins(lines) if joins is None else joins
        edges = np.concatenate([np.column_stack([starts, starts + 1]), joins])
        spans = np.concatenate([lines.steps[starts], np.zeros(len(joins))])
        is_join = np.arange(len(edges)) >= len(starts)
        return cls(lines, edges, 1 / np.maximum(spans, SHORTEST), is_join)

    def across(self, values: Array) -> Array:
        """(..., E) how point values (..., P) change over each edge."""
        return values.take(self.edges[:, 1], axis=-1) - values.take(self.edges[:, 0], axis=-1)

    def _gathered(self, values: Array, at_start: float) -> Floats:
        """(P, 2 * K) the sums at each point of complex edge values (K, E), by stiffness."""
        count = len(self.edges)
        shares = np.outer(self.stiffness, (at_start, 1)).ravel()
        columns = shares, self.edges.ravel(), np.arange(0, 2 * count + 1, 2)
        ends = sparse.csc_matrix(columns, (len(self.lines.points), count))
        return ends @ as_points(values.T).reshape(count, 2 * len(values))

    @cached_property
    def _springs(self) -> sparse.csc_matrix:
        """(P, P) the forces from moving points that hang on the edges, with a full diagonal."""
        count, ends, twice = len(self.lines.points), self.edges.ravel(), self.stiffness.repeat(2)
        every, diagonal = np.arange(count), np.bincount(ends, twice, count)
        cells = np.append(ends, every), np.append(self.edges[:, ::-1], every)
        return sparse.csc_matrix((np.append(-twice, diagonal), cells), (count, count))

    @cached_property
    def pieces(self) -> Ints:
        """(P,) a number that connected points share."""
        return connected_components(self._springs, directed=False)[1]

    def _solver(self, anchors: Floats) -> Smoother:
        system = copy(self._springs)
        system.data = system.data.copy()
        system.data[system.indices == owners_of(system.indptr)] += anchors
        # Lines fill in so little that SuperLU's blocks of columns would double its time.
        settings = {"relax": 1, "panel_size": 1, "options": {"SymmetricMode": True}}
        return splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, **settings).solve

    def parted(self, shifts: Floats) -> LineGraph:
        """This graph without the joins that `shifts` (P, 2) pull apart."""
        kept = ~self.is_join | (np.abs(self.across(as_complex(shifts))) < JOIN_SLACK)
        if kept.all():
            return self
        return replace(
            self, edges=self.edges[kept], stiffness=self.stiffness[kept], is_join=self.is_join[kept]
        )

    def smoother(self, reach: float, weights: Floats | float = 1.0) -> Smoother:
        """Blurs (P, C) values over about `reach` pixels of line, trusting each by its weight."""
        anchors = self.lines.masses * weights / reach**2
        solve = self._solver(anchors)
        return lambda values: solve(anchors[:, None] * values)

    def similarity(self, poses: Array, reach: float, weights: Floats | float = 1.0) -> Array:
        """(K, E) how the lines around each edge turn and scale, in complex `poses` (K, P)."""
        edges, masses = (
            self.across(np.vstack([poses, as_complex(self.lines.points)])),
            self.lines.masses,
        )
        sums = self._gathered(edges * edges[-1].conj(), 1) / masses[:, None]
        blurred = as_complex(self.smoother(reach, weights)(sums).reshape(len(masses), -1, 2))
        around = np.add(*blurred.take(self.edges.T, axis=0)).T
        return (around[:-1] + 1e-9) / (around[-1].real + 1e-9)

    def reshaped(self, poses: Array, edges: Array, reach: Floats) -> Floats:
        """(K, P, 2) the complex `poses`, moved so that their edges come near `edges` (K, E).

        A point gives way to the edges within its `reach`, and beyond that it stays in place.
        """
        forces = self._gathered(edges - self.across(poses), -1)
        moves = self._solver(self.lines.masses / reach**2)(forces)
        return as_points(poses) + moves.reshape(len(forces), -1, 2).swapaxes(0, 1)

    def distances(self, places: Floats) -> Floats:
        """(P, N) how far each point is from each place, along the lines; gaps cost more."""
        points, count = self.lines.points, len(self.lines.points)
        direct = cdist(points, places)
        direct -= direct.min(axis=0)
        if not 0 < len(places) <= MOST_ROUTED:
            return direct
        gap, near = Tree(points).several(points, 8)
        owners, travelled = self.lines.owners, self.lines.travelled
        by_line = np.abs(travelled[near] - travelled[:, None])
        by_line[owners[near] != owners[:, None]] = np.inf
        by_hop = 3 * gap
        row, column = np.nonzero((gap < 12) & (by_hop < by_line))
        along = sparse.csr_matrix((1 / self.stiffness, self.edges.T), (count, count))
        along = along.maximum(along.T)
        hops = sparse.csr_matrix((by_hop[row, column], (row, near[row, column])), along.shape)
        network = along + hops - hops.multiply(along.astype(bool))
        # Extra nodes stand for the places. They reach the lines around them cheaply, others dearly.
        nowhere = sparse.csr_matrix((count, len(places)))
        blocks = [[network, nowhere], [sparse.csr_matrix(4 * direct.T + 1e-6), None]]
        return dijkstra(sparse.bmat(blocks, "csr"), indices=count + np.arange(len(places))).T[
            :count
        ]
