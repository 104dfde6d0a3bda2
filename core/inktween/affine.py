"""A drawing that only slides, turns or squashes gets that motion exactly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inktween.arrays import Floats, Ints, Mask
from inktween.lines import Lines, as_complex, bounds_of, lengths, read_at
from inktween.motion import KNOTS, LASTING, Pair, Tracks, mixed, progress
from inktween.search import Tree

LOOSE = 0.1  # Matches this near an affine map, as a share of the drawing's size, may be one.
SURE, BESIDE = 0.95, 5.0  # Matches of this confidence end within this many pixels of its lines.
FITTED, STEPS = 200, 10  # points to fit, about, and rounds of fitting
HINGE = 0.08  # A drawing swings about a point no farther outside it, as a share of its size.
SYMMETRIC = 0.025  # A drawing this near itself upside down, as a share of its size, is symmetric.
TIGHT = 0.75  # It is one if nearly all lines then land this near the other key's.


def _homogeneous(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])


def _fit(arms: Floats, targets: Floats, ways: Floats, plain: Floats) -> Floats:
    """The (3, 2) map that brings `arms` (P, 3) to `targets`, as measured along `ways` (N, P, 2).

    What that leaves open stays as in the `plain` map.
    """
    rows = (arms[:, :, None] * ways[:, :, None, :]).reshape(-1, 6)
    misses = (ways * (targets - arms @ plain)).sum(axis=-1).ravel()
    normal = rows.T @ rows + ((ways**2).sum() + 1) * np.diag([1e-2] * 4 + [1e-6] * 2)
    return plain + np.linalg.solve(normal, mixed(misses, rows)).reshape(3, 2)


def _sampled(lines: Lines) -> Ints:
    every = np.arange(len(lines.points))
    return np.union1d(every[:: len(every) // FITTED + 1], lines.ends[:FITTED])


def _snapped(arms: Floats, own: Lines, other: Lines, mapping: Floats) -> Floats | None:
    """A map near this one that lays the lines on each other, by iterated closest points."""
    ours, theirs, tangents = _sampled(own), _sampled(other), other.directions()
    centre = own.points[0] - arms[0, :2]
    trees, before = (Tree(own.points), Tree(other.points)), np.inf
    for step in range(STEPS):
        moved = own.moved(arms @ mapping)
        back = (other.points[theirs] - mapping[2]) @ np.linalg.pinv(mapping[:2]) + centre
        there = other.project(moved.points[ours], trees[1].nearest(moved.points[ours])[1])
        here = moved.project(other.points[theirs], trees[0].nearest(back)[1])
        sources = np.concatenate([arms[ours], read_at(arms, here)])
        targets = np.concatenate([read_at(other.points, there), other.points[theirs]])
        offsets = targets - sources @ mapping
        misses = lengths(offsets)
        usual = float(np.quantile(misses, 0.9))
        if usual > TIGHT + np.clip(0.7 * (before - TIGHT), 0, 60 * TIGHT / 2**step):
            return None  # Not converging.
        before = usual
        # Lines may slide along themselves, but an end that sticks out is pulled in.
        along = tangents[np.append(np.rint(there).astype(np.intp), theirs)]
        sticking_out = np.abs((offsets * along).sum(axis=1)) > 0.9 * misses + 0.1
        ways = np.stack(
            [along @ [[0, 1], [-1, 0]], along * np.where(sticking_out, 3, 0.02)[:, None]]
        )
        mapping = _fit(sources, targets, ways / np.sqrt(1 + misses)[:, None], mapping)
    return mapping if np.quantile(misses, 0.98) < TIGHT else None


def _stretch(own: Lines, other: Lines) -> Floats:
    """The map without a turn that gives `own`, about its mean, `other`'s place and spread."""

    def root(matrix: Floats) -> Floats:
        size = np.sqrt(np.linalg.det(matrix))
        return (matrix + size * np.eye(2)) / np.sqrt(np.trace(matrix) + 2 * size)

    before, after = (
        np.cov(lines.points.T, aweights=lines.masses, ddof=0) + np.eye(2) for lines in (own, other)
    )
    half, centres = root(before), [np.average(x.points, 0, x.masses) for x in (own, other)]
    inverse = np.linalg.pinv(half)  # `inv` would wake BLAS's threads, which go on spinning.
    linear = inverse @ root(half @ after @ half) @ inverse
    return np.vstack([linear, centres[1] + (own.points.mean(axis=0) - centres[0]) @ linear])


def _bent(fitted: Lines, ends: Floats, sure: Mask) -> bool:
    """Whether many sure matches end beside the fitted lines. Sliding along them proves nothing."""
    aside = (as_complex(ends - fitted.points) * fitted.headings().conj()).imag
    return bool((sure & (np.abs(aside) > BESIDE)).mean() > 0.15)


def _affine_map(
    own: Lines, ends: Floats, sure: Mask, other: Lines, *, certain: bool
) -> Floats | None:
    """The (3, 2) map of homogeneous points that takes `own` onto `other`, if there is one.

    `ends` is where each point is thought to go; unless that is `certain`, it is only the start.
    """
    centre = own.points.mean(axis=0)
    arms = _homogeneous(own.points - centre)
    # What the lines leave open, such as a straight one's width, turns and scales with the rest.
    levers = as_complex(arms[:, :2])
    turn = (levers.conj() @ as_complex(ends) + 1) / (levers.conj() @ levers + 1)
    plain = np.array([[turn.real, turn.imag], [-turn.imag, turn.real], ends.mean(axis=0)])
    fitted = _fit(arms, ends, np.eye(2)[:, None].repeat(len(arms), axis=1), plain)
    misses = lengths(arms @ fitted - ends)
    size = np.ptp(bounds_of(ends), axis=0).max()
    if misses.max() > TIGHT if certain else np.median(misses) > LOOSE * size:
        return None
    mapping: Floats | None = fitted
    if not certain:
        if _bent(own.moved(arms @ fitted), ends, sure):
            return None
        # A circle fits at any angle. It must not be given a spin, and an arc, that nobody drew.
        upright = _stretch(own, other)
        plainer = np.linalg.cond(upright[:2]) < 1.1 * np.linalg.cond(fitted[:2])
        mapping = _snapped(arms, own, other, upright) if plainer else None
        mapping = _snapped(arms, own, other, fitted) if mapping is None else mapping
    if mapping is None or np.linalg.det(mapping[:2]) < 0.02:
        return None
    return np.vstack([mapping[:2], mapping[2] - centre @ mapping[:2]])


def _pivot(points: Floats, mapping: Floats) -> Floats:
    """The point that goes straight: the map's fixed point if that is near, else the middle."""
    low, high = bounds_of(points)
    middle, size = (low + high) / 2, lengths(high - low) + 1
    change = (mapping[:2] - np.eye(2)).T
    offset = -np.linalg.solve(
        change.T @ change + 1e-6 * np.eye(2), change.T @ (change @ middle + mapping[2])
    )
    outside = lengths(offset) - ((points - middle) @ offset).max() / (lengths(offset) + 1e-9)
    return middle + offset * np.clip(1.5 - outside / (HINGE * size), 0, 1)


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
    ends, sure = tracks[0].knots[-1, moving[0]], tracks[0].confidence[moving[0]] > SURE
    mapping = _affine_map(own, ends, sure, other, certain=certain)
    if mapping is None:
        return None
    paths = _affine_paths(own.points, mapping, turning=turning)

    def along(side: int) -> Tracks:
        points = tracks[side].lines.points
        starts = (points - paths[-side, 2]) @ np.linalg.pinv(paths[-side, :2])
        knots = np.where(moving[side][:, None], _homogeneous(starts) @ paths, points)
        ones = np.ones(len(points))
        return replace(tracks[side], knots=knots, confidence=ones, lifetimes=LASTING * ones)

    return along(0), along(1)


def _effort(starts: Floats, ends: Floats) -> float:
    """Low for a small turn, and for a motion that leaves some part still, as a hinge does."""
    turn = np.angle(as_complex(starts - starts.mean(axis=0)).conj() @ as_complex(ends))
    return float(np.log(lengths(ends - starts) + 5).mean() + 0.2 * turn**2)


def the_short_way(tracks: Pair, moving: Sequence[Mask]) -> Pair:
    """A drawing that looks the same upside down, like a bar, goes the way that moves it less."""
    points, masses = tracks[1].lines.points[moving[1]], tracks[1].lines.masses[moving[1]]
    centre = np.average(points, axis=0, weights=masses)
    tree, tolerance = Tree(points), SYMMETRIC * np.ptp(bounds_of(points), axis=0).max()
    misses = tree.nearest(2 * centre - points[:: len(points) // FITTED + 1])[0]
    if np.quantile(misses, 0.9) > tolerance:
        return tracks
    starts, ends = tracks[0].knots[[0, -1]][:, moving[0]]
    turned_over = 2 * centre - ends
    if _effort(starts, turned_over) >= _effort(starts, ends):
        return tracks

    def toward(side: int, targets: Floats) -> Tracks:
        own, shifts = tracks[side].lines.points, np.zeros_like(tracks[side].lines.points)
        shifts[moving[side]] = targets - own[moving[side]]
        confidence = np.minimum(tracks[side].confidence, SURE)  # So `_bent` ignores them.
        return replace(tracks[side], knots=own + progress(side) * shifts, confidence=confidence)

    opposite = tree.nearest(2 * centre - points)[1]
    return toward(0, turned_over), toward(1, tracks[1].knots[0, moving[1]][opposite])
