"""Hidden-line rendering that remembers where on the mesh each line point lies."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from inktween.arrays import Floats, Ints, Mask
from inktween.lines import PAGE, lengths, offsets_of, owners_of
from numba import njit

from training.data.mesh import Shot

DEPTH_SLACK = 1.5  # pixels


@dataclass(frozen=True)
class LinePoints:
    """Points of one frame's lines, hidden ones too."""

    corners: Ints  # (N, 3) vertices
    weights: Floats  # (N, 3) barycentric
    directions: Floats  # (N, 2) along the line; zero where it is not known
    visible: Mask
    sliding: Mask  # Contours and cuts slide over the surface; wires are fixed to it.

    def on(self, vertices: Floats) -> Floats:
        """(N, 3) these points on the mesh in any pose."""
        return _blend(vertices, self.corners, self.weights)

    def take(self, rows: Ints | Mask) -> LinePoints:
        return LinePoints(*(values[rows] for values in vars(self).values()))


@njit(fastmath=True)
def _blend(vertices: Floats, corners: Ints, weights: Floats) -> Floats:
    points = np.zeros((len(corners), 3))
    for row in range(len(corners)):
        for corner in range(3):
            for axis in range(3):
                points[row, axis] += weights[row, corner] * vertices[corners[row, corner], axis]
    return points


@njit(fastmath=True)
def _barycentric(vertices: Floats, triangle: Ints, x: int, y: int) -> tuple[float, float]:
    """The weights of the second and third corner at a pixel."""
    a, b, c = triangle[0], triangle[1], triangle[2]
    bx, by = vertices[b, 0] - vertices[a, 0], vertices[b, 1] - vertices[a, 1]
    cx, cy = vertices[c, 0] - vertices[a, 0], vertices[c, 1] - vertices[a, 1]
    px, py, scale = x - vertices[a, 0], y - vertices[a, 1], 1 / (bx * cy - by * cx + 1e-12)
    return (px * cy - py * cx) * scale, (bx * py - by * px) * scale


@njit(fastmath=True)
def _depth_buffer(vertices: Floats, triangles: Ints) -> tuple[Floats, Ints, Mask]:
    """Each pixel's nearest depth and triangle, and which triangles face the viewer."""
    depth, nearest = np.full((PAGE, PAGE), 1e6, np.float32), np.full((PAGE, PAGE), -1, np.int32)
    facing = np.empty(len(triangles), np.bool_)
    for face in range(len(triangles)):
        a, b, c = triangles[face, 0], triangles[face, 1], triangles[face, 2]
        ax, ay, az = vertices[a, 0], vertices[a, 1], vertices[a, 2]
        bx, by, bz = vertices[b, 0] - ax, vertices[b, 1] - ay, vertices[b, 2] - az
        cx, cy, cz = vertices[c, 0] - ax, vertices[c, 1] - ay, vertices[c, 2] - az
        area = bx * cy - by * cx
        facing[face] = area > 0
        if abs(area) < 1e-9:
            continue
        left, right = max(int(ax + min(0, bx, cx)) + 1, 0), min(int(ax + max(0, bx, cx)), PAGE - 1)
        top, bottom = max(int(ay + min(0, by, cy)) + 1, 0), min(int(ay + max(0, by, cy)), PAGE - 1)
        bx, by, cx, cy = bx / area, by / area, cx / area, cy / area
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                u, v = (x - ax) * cy - (y - ay) * cx, bx * (y - ay) - by * (x - ax)
                z = az + u * bz + v * cz
                if u >= 0 and v >= 0 and u + v <= 1 and z < depth[y, x]:
                    depth[y, x], nearest[y, x] = z, face
    return depth, nearest, facing


@njit(fastmath=True)
def _unhidden(depth: Floats, points: Floats, overshoot: int) -> Mask:
    """Whether nothing is in front of a point, at some pixel within `overshoot` of it."""
    visible = np.zeros(len(points), np.bool_)
    for row in range(len(points)):
        x, y = int(points[row, 0]), int(points[row, 1])
        for down in (-overshoot, 1 + overshoot):
            for across in (-overshoot, 1 + overshoot):
                behind = depth[min(max(y + down, 0), PAGE - 1), min(max(x + across, 0), PAGE - 1)]
                visible[row] |= behind > points[row, 2] - DEPTH_SLACK
    return visible


@njit(fastmath=True)
def _cuts(
    vertices: Floats, triangles: Ints, pieces: Ints, depth: Floats, nearest: Ints
) -> tuple[Ints, Floats]:
    """Points where two pieces pass through each other."""
    corners, weights, count = np.empty((20000, 3), np.intp), np.empty((20000, 3)), 0
    for y in range(PAGE - 1):
        for x in range(PAGE - 1):
            face = nearest[y, x]
            if face < 0 or count == len(corners):
                continue
            for down, across in ((0, 1), (1, 0)):
                other = nearest[y + down, x + across]
                step = abs(depth[y, x] - depth[y + down, x + across])
                if other >= 0 and pieces[other] != pieces[face] and step < 2 * DEPTH_SLACK:
                    u, v = _barycentric(vertices, triangles[face], x, y)
                    corners[count] = triangles[face]
                    weights[count, 0], weights[count, 1], weights[count, 2] = 1 - u - v, u, v
                    count += 1
                    break
    return corners[:count], weights[:count]


class View:
    """A shot whose `vertices` are in page pixels."""

    def __init__(self, shot: Shot, vertices: Floats) -> None:
        surface, self.vertices, self.wire_count = shot.surface, vertices, len(shot.wires)
        self.depth, nearest, facing = _depth_buffer(vertices, surface.triangles)
        contours = surface.edges[facing[surface.faces[:, 0]] != facing[surface.faces[:, 1]]]
        self.edges = np.concatenate([shot.wires, contours])
        self.cuts = _cuts(vertices, surface.triangles, surface.pieces, self.depth, nearest)

    def lines(self, spacing: float, overshoot: int) -> LinePoints:
        """Points `spacing` apart. Lines run on for `overshoot` pixels behind what hides them."""
        spans = self.vertices[self.edges[:, 1], :2] - self.vertices[self.edges[:, 0], :2]
        sizes = lengths(spans) + 1e-6
        counts = np.ceil(np.minimum(sizes, PAGE) / spacing).astype(np.intp)
        offsets = offsets_of(counts)
        edge = owners_of(offsets)
        share = (np.arange(len(edge)) - offsets[edge] + 0.5) / counts[edge]
        corners = self.edges[:, [0, 1, 1]][edge]
        weights = np.column_stack([1 - share, share, 0 * share])
        visible = _unhidden(self.depth, _blend(self.vertices, corners, weights), overshoot)
        cut = np.ones(len(self.cuts[0]), bool)
        return LinePoints(
            np.concatenate([corners, self.cuts[0]]),
            np.concatenate([weights, self.cuts[1]]),
            np.concatenate([(spans / sizes[:, None])[edge], np.zeros((len(cut), 2))]),
            np.concatenate([visible, cut]),
            np.concatenate([edge >= self.wire_count, cut]),
        )
