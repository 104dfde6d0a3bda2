"""What every source of training data produces: a mesh, and where its vertices are over time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from inktween.arrays import Floats, Ints
from inktween.lines import lengths, offsets_of
from scipy import sparse
from scipy.sparse.csgraph import connected_components

NO_TRIANGLES, NO_WIRES = np.empty((0, 3), np.intp), np.empty((0, 2), np.intp)


def _components(edges: Ints, count: int) -> Ints:
    links = sparse.coo_matrix((np.ones(len(edges)), edges.T), (count, count))
    return connected_components(links, directed=False)[1]


@dataclass(frozen=True)
class Surface:
    """Triangles, which hide what is behind them, and their edges."""

    triangles: Ints  # (T, 3)
    edges: Ints  # (E, 2) those that are drawn wherever they are a contour
    faces: Ints  # (E, 2) the triangles beside each edge; the same one twice on a border
    pieces: Ints  # (T,) lines are drawn where different pieces cut through each other

    @classmethod
    def solid(cls, triangles: Ints) -> Surface:
        count = triangles.max() + 1
        sides = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2).astype(np.int64), axis=1)
        order = np.argsort(sides[:, 0] * count + sides[:, 1], kind="stable")
        first = np.flatnonzero(np.diff(sides[order], axis=0, prepend=-1).any(axis=1))
        last = np.append(first[1:], len(order)) - 1
        edges = sides[order[first]]
        pieces = _components(edges, count)[triangles[:, 0]]
        faces = np.column_stack([order[first], order[last]]) // 3
        return cls(triangles.astype(np.intp), edges, faces, pieces.astype(np.intp))

    @classmethod
    def paper(cls, triangles: Ints) -> Surface:
        """Cut-outs that hide lines and draw none of their own."""
        return cls(triangles, NO_WIRES, NO_WIRES, np.zeros(len(triangles), np.intp))

    def creases(self, vertices: Floats, angle: float) -> Ints:
        """(N, 2) the borders, and the edges that fold by more than `angle`."""
        a, b, c = vertices[self.triangles.T]
        normals = np.cross(b - a, c - a)
        normals /= lengths(normals)[:, None] + 1e-20
        fold = (normals[self.faces[:, 0]] * normals[self.faces[:, 1]]).sum(axis=1)
        return self.edges[(fold < np.cos(angle)) | (self.faces[:, 0] == self.faces[:, 1])]


@dataclass(frozen=True)
class Shot:
    """`at(t)` gives (V, 3) vertices between the keys at 0 and 1: right, down and away."""

    surface: Surface
    wires: Ints  # (W, 2) vertex pairs that are always lines
    at: Callable[[float], Floats]

    @cached_property
    def rest(self) -> Floats:
        return self.at(0.0)

    @cached_property
    def curves(self) -> Ints:
        """(V,) a number that the vertices of one run of wires share; 0 for the others."""
        labels = _components(self.wires, len(self.rest))
        return np.where(np.bincount(labels)[labels] > 1, labels + 1, 0)

    @classmethod
    def join(cls, shots: Sequence[Shot]) -> Shot:
        surfaces = [shot.surface for shot in shots]
        starts = offsets_of([len(shot.rest) for shot in shots])
        faces = offsets_of([len(surface.triangles) for surface in surfaces])

        def stacked(arrays: list[Ints], offsets: Ints) -> Ints:
            return np.concatenate([array + offsets[i] for i, array in enumerate(arrays)])

        surface = Surface(
            stacked([s.triangles for s in surfaces], starts),
            stacked([s.edges for s in surfaces], starts),
            stacked([s.faces for s in surfaces], faces),
            stacked([s.pieces for s in surfaces], starts),
        )
        wires = stacked([shot.wires for shot in shots], starts)
        return cls(surface, wires, lambda t: np.concatenate([shot.at(t) for shot in shots]))


def chain(indices: Ints) -> Ints:
    """(N - 1, 2) wires from each vertex to the next."""
    return np.column_stack([indices[:-1], indices[1:]])


def sheet(rows: int, columns: int, *, wrapped: bool) -> Ints:
    """The triangles of a grid of vertices, stored row by row."""
    grid = np.arange(rows * columns).reshape(rows, columns)
    grid = np.hstack([grid, grid[:, :1]]) if wrapped else grid
    a, b, c, d = (g.ravel() for g in (grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]))
    return np.concatenate([np.column_stack([a, b, c]), np.column_stack([a, c, d])])


def waves(rng: np.random.Generator, wavelength: float, outputs: int) -> Callable[[Floats], Floats]:
    """A smooth random function of (N, 3) points, with (N, outputs) values of about unit size."""
    count = 6
    frequencies = (rng.normal(size=(3, count)) * 2 * np.pi / wavelength / np.sqrt(2)).astype("f4")
    phases = rng.uniform(0, 2 * np.pi, count).astype("f4")
    mix = (rng.normal(size=(count, outputs)) * np.sqrt(2 / count)).astype("f4")
    return lambda points: np.sin(points.astype("f4") @ frequencies + phases) @ mix
