"""Flat colour, carried on a mesh of triangles that hangs between a key's lines."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import Delaunay

from inktween.arrays import Floats, Ints, Mask
from inktween.fields import carried_knots
from inktween.lines import Lines, lengths, shifted
from inktween.motion import Tracks, knot_weights
from inktween.raster.paper import tone_of
from inktween.raster.pixels import look_up
from inktween.raster.placement import Placement, Window
from inktween.raster.sparse import topmost_triangles
from inktween.sketch import one_per_cell

NODE_SPACING = 5.0  # Page pixels between the nodes on lines.
RIM_NODES = 12  # Along each side of the window.


@dataclass(frozen=True)
class Pose:
    """A mesh at one time. A source's x, then y, is a * x + b * y + c, between two bounds."""

    owners: Ints  # (H, W) each pixel's triangle, numbered from 1
    table: Floats  # (2, 5, T + 1) their maps

    def drawn(
        self, flats: Floats, rows: slice = slice(None), method: int = cv2.INTER_LINEAR
    ) -> Floats:
        """These rows of the moved flats."""
        owners = self.owners[rows]
        y, x = (np.arange(side, dtype=np.float32) for side in self.owners.shape)
        source_x, source_y = (
            np.clip(a * x + b * y[rows, None] + c, low, high)
            for a, b, c, low, high in (axis.take(owners, axis=1) for axis in self.table)
        )
        strip = cv2.remap(flats, source_x, source_y, method, borderMode=cv2.BORDER_REPLICATE)
        strip = np.asarray(strip, np.float32).reshape(*owners.shape, -1)
        strip[owners == 0] = 0
        return strip


@dataclass(frozen=True)
class Mesh:
    nodes: Floats  # (N, 2) in the pixels of the key's flats
    knots: Floats  # (K, N, 2) their paths, in the picture's pixels
    triangles: Ints  # (T, 3)
    filled: Mask  # (T,) whether a triangle has colour in it, or bare paper
    folded: Mask  # (T,) whether it is inside a shape that shuts to a line

    @classmethod
    def of(
        cls,
        flats: Floats,
        window: Window,
        shape: tuple[int, ...],
        tracks: Tracks,
        side: int,
        to_page: Placement,
    ) -> Mesh:
        """The mesh of key `side`, whose flats fill a window of a picture of `shape`."""
        points = tracks.lines.points
        chosen = one_per_cell(points, NODE_SPACING)
        knots = to_page.inverse.points(tracks.knots[:, chosen])
        # Colour that runs off the picture is continued, as it may move into view.
        beyond = np.ptp(knots, axis=0).max(initial=0)
        low = window.origin - 1 - beyond * (window.origin == 0)
        high = np.array([window.right, window.bottom])
        high = high + beyond * (high == shape[1::-1])
        corners = np.array([low, (high[0], low[1]), high, (low[0], high[1]), low])
        rim = Lines.of([corners]).subdivided((high - low).max() / RIM_NODES)[0].points[:-1]
        rim_knots = to_page.inverse.points(carried_knots(tracks, side, to_page.points(rim)))
        knots = np.concatenate([knots, rim_knots], axis=1)
        nodes = knots[-side] - window.origin
        triangles = Delaunay(nodes).simplices
        filled = tone_of(look_up(flats, nodes[triangles].mean(axis=1))) > 0.05
        in_fold = np.append(tracks.folded[chosen], np.zeros(len(rim), bool))
        return cls(nodes, knots, triangles, filled, in_fold[triangles].all(axis=1))

    def at(self, t: float) -> Floats:
        """(N, 2) the nodes' places in the picture."""
        return np.einsum("k,knd->nd", knot_weights(t), self.knots)

    def chosen(self, kept: Mask) -> Mesh:
        """With only these triangles."""
        return Mesh(
            self.nodes, self.knots, self.triangles[kept], self.filled[kept], self.folded[kept]
        )

    def posed(self, moved: Floats, shape: tuple[int, int]) -> Pose:
        """With its nodes at these places of a grid."""
        before, after = (p.take(self.triangles.T, axis=0) for p in (self.nodes, moved))  # (3, T, 2)
        (x1, y1), (x2, y2) = (after[1:] - after[0]).swapaxes(1, 2)
        areas = x1 * y2 - x2 * y1  # All are positive in the key.
        # Where the mesh folds, colour covers paper, and what keeps its shape covers what does not.
        sides = [lengths(p - shifted(p, 1)) + 1 for p in (before, after)]
        strain = np.abs(np.log(sides[1] / sides[0])).max(axis=0)
        sliver = np.abs(areas) < sides[1].max(axis=0)  # It would leave a dotted seam on the others.
        order = np.lexsort((-strain, areas > 0, self.filled & (areas > 0), ~sliver))
        flat = np.abs(areas) <= 1e-3
        order = order[~flat[order]]

        first, second = (before[1:] - before[0]).swapaxes(1, 2) / np.where(flat, 1, areas)
        a, b = first * y2 - second * y1, second * x1 - first * x2
        c = before[0].T - a * after[0, :, 0] - b * after[0, :, 1]
        # A sliver's map runs wild in the pixels that it only grazes, so each is kept to its source.
        maps = np.stack([a, b, c, before.min(axis=0).T - 1, before.max(axis=0).T + 1], axis=1)
        table = np.zeros((2, 5, len(order) + 1), np.float32)
        table[..., 1:] = maps.take(order, axis=2)
        return Pose(topmost_triangles(after.take(order, axis=1), shape), table)
