"""A drawing that only slides, turns or squashes gets that motion exactly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from inktween.arrays import Floats, Mask
from inktween.lines import Lines, lengths, read_at
from inktween.motion import KNOTS, LASTING, Pair, Tracks

LOOSE = 0.04  # Matches this near an affine map, as a share of the drawing's size, may be one.
TIGHT = 0.75  # It is one if nearly all lines then land this near the other key's.


def _homogeneous(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])


def _simplest_fit(rows: Floats, values: Floats, weights: Floats, centre: Floats) -> Floats:
    """The (3, 2) map with `rows @ map.ravel() = values`, as near a translation as they allow."""
    identity = np.array([1.0, 0, 0, 1, *centre])
    normal = rows.T @ (rows * weights[:, None]) / weights.sum() + np.diag([1e-2] * 4 + [1e-6] * 2)
    change = np.linalg.solve(
        normal, rows.T @ (weights * (values - rows @ identity)) / weights.sum()
    )
    return (identity + change).reshape(3, 2)


def _affine_map(own: Lines, ends: Floats, other: Lines, *, certain: bool) -> Floats | None:
    """The (3, 2) map of homogeneous points that takes `own` onto `other`, if there is one.

    `ends` is where each point is thought to go; unless that is `certain`, it is only the start.
    """
    centre = np.average(own.points, axis=0, weights=own.masses)
    arms, size = _homogeneous(own.points - centre), np.ptp(own.points, axis=0).max() + 1

    def fit(normals: Floats, targets: Floats, weights: Floats) -> Floats:
        """Each point moves onto its target's line, for each of its normals (N, P, 2)."""
        rows = (arms[:, :, None] * normals[:, :, None, :]).reshape(-1, 6)
        return _simplest_fit(rows, (normals * targets).sum(axis=-1).ravel(), weights, centre)

    both_ways = np.broadcast_to(np.eye(2)[:, None], (2, len(arms), 2))
    mapping = fit(both_ways, ends, np.tile(own.masses, 2))
    miss = lengths(arms @ mapping - ends)
    if miss.max() > TIGHT if certain else np.median(miss) > LOOSE * size:
        return None
    if not certain:
        tree, normals = cKDTree(other.points), other.directions() @ [[0, 1], [-1, 0]]
        for _ in range(8):
            moved = arms @ mapping
            near = tree.query(moved)[1]
            spots = read_at(other.points, other.project(moved, near))
            trust = own.masses / (1 + lengths(spots - moved))
            ways = np.stack([normals[near], 0.03 * other.directions()[near]])
            mapping = fit(ways, spots, np.tile(trust, 2))
        moved = Lines(arms @ mapping, own.offsets)
        for a, b in ((moved, other), (other, moved)):
            spots = read_at(b.points, b.project(a.points, cKDTree(b.points).query(a.points)[1]))
            if np.quantile(lengths(spots - a.points), 0.98) > TIGHT:
                return None
    if np.linalg.det(mapping[:2]) < 0.02:
        return None
    return np.vstack([mapping[:2], mapping[2] - centre @ mapping[:2]])


def _pivot(points: Floats, mapping: Floats) -> Floats:
    """The point that goes straight: the map's fixed point if the drawing is near it, else its middle."""
    low, high = points.min(axis=0), points.max(axis=0)
    middle, size = (low + high) / 2, lengths(high - low) + 1
    change = (mapping[:2] - np.eye(2)).T
    offset = -np.linalg.solve(
        change.T @ change + 1e-6 * np.eye(2), change.T @ (change @ middle + mapping[2])
    )
    return middle + offset * np.clip(2.2 - 1.6 * lengths(offset) / size, 0, 1)


def _affine_paths(points: Floats, mapping: Floats, *, turning: bool) -> Floats:
    """(K, 3, 2) the map at each knot. Turning keeps areas between the keys'."""
    t = KNOTS[:, None, None]
    if not turning:
        return (1 - t) * np.eye(3, 2) + t * mapping
    linear, pivot = mapping[:2], _pivot(points, mapping)
    angle = np.arctan2(linear[0, 1] - linear[1, 0], linear[0, 0] + linear[1, 1])
    cos, sin = np.cos(KNOTS * angle), np.sin(KNOTS * angle)
    turns = np.array([[cos, sin], [-sin, cos]]).transpose(2, 0, 1)
    stretches = (1 - t) * np.eye(2) + t * (linear @ turns[-1].T)
    area = np.linalg.det(stretches)
    allowed = np.minimum(area, 1 - KNOTS + KNOTS * area[-1])
    linears = np.sqrt(allowed / area)[:, None, None] * stretches @ turns
    pivots = pivot + KNOTS[:, None] * (pivot @ linear + mapping[2] - pivot)
    return np.concatenate([linears, (pivots - pivot @ linears)[:, None]], axis=1)


def as_one_body(
    tracks: Pair, moving: Sequence[Mask], *, certain: bool, turning: bool
) -> Pair | None:
    """Tracks on the exact paths of one affine map, if that explains all the moving lines."""
    own, other = (
        key.lines.chosen(mask[key.lines.offsets[:-1]])
        for key, mask in zip(tracks, moving, strict=True)
    )
    mapping = _affine_map(own, tracks[0].knots[-1, moving[0]], other, certain=certain)
    if mapping is None:
        return None
    paths = _affine_paths(own.points, mapping, turning=turning)

    def along(side: int) -> Tracks:
        points = tracks[side].lines.points
        starts = (points - paths[-side, 2]) @ np.linalg.inv(paths[-side, :2])
        knots = np.where(moving[side][:, None], _homogeneous(starts) @ paths, points)
        ones = np.ones(len(points))
        return replace(tracks[side], knots=knots, confidence=ones, lifetimes=LASTING * ones)

    return along(0), along(1)
