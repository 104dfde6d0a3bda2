"""A few of a key's points, on which to work out whatever changes slowly along its lines."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from inktween.arrays import Floats, Ints
from inktween.graph import LineGraph
from inktween.lines import Lines, as_complex, as_points, read_at

STEP = 7.0  # Nodes are about this far apart on a line.


@dataclass(frozen=True)
class Coarse:
    fine: Lines
    nodes: Ints  # (N,) of the fine points; every line's ends are among them
    places: Floats  # (P,) each fine point's fractional index in the nodes
    graph: LineGraph  # of the nodes

    @classmethod
    def of(cls, graph: LineGraph) -> Coarse:
        fine = graph.lines
        first, last = fine.travelled[fine.ends.reshape(2, -1)]
        rates = np.ceil((last - first) / STEP) / (last - first + 1e-3)
        stretches = ((fine.travelled - first[fine.owners]) * rates[fine.owners]).astype(np.intp)
        chosen = np.diff(stretches, prepend=0) != 0
        chosen[fine.ends] = True
        nodes = np.flatnonzero(chosen)
        places, starts = np.cumsum(chosen) - 1.0, fine.travelled[nodes]
        before = places[~chosen].astype(np.intp)
        places[~chosen] += (fine.travelled[~chosen] - starts[before]) / np.diff(starts)[before]
        lines = Lines(fine.points[nodes], np.searchsorted(nodes, fine.offsets))
        joins = np.rint(places[graph.edges[graph.is_join]]).astype(np.intp)
        return cls(fine, nodes, places, LineGraph.of(lines, joins))

    def parted(self, shifts: Floats) -> LineGraph:
        """The graph without the joins that the fine points' `shifts` pull apart."""
        return self.graph.parted(shifts[self.nodes])

    def between(self, values: Floats) -> Floats:
        """(P, ...) the nodes' values at every fine point."""
        return read_at(values, self.places)

    def posed(self, poses: Floats) -> Floats:
        """(K, P, 2) the fine points in the nodes' `poses`. Detail between two turns with them."""
        nodes, moved = as_complex(self.graph.lines.points), as_complex(poses).T
        before, after = (np.diff(z, axis=0, append=z[-1:]) for z in (nodes[:, None], moved))
        turns = (after * before.conj() + 1e-2) / (np.abs(before) ** 2 + 1e-2)
        turns /= np.maximum(np.abs(turns) / 2, 1)
        detail = as_complex(self.fine.points) - self.between(nodes)
        turned = detail[:, None] * turns.take(self.places.astype(np.intp), axis=0)
        return as_points((self.between(moved) + turned).T)
