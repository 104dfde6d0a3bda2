"""Keeping an end on the line that it touches in both keys, also while it slides along it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inktween.arrays import Floats, Ints, Mask
from inktween.graph import LineGraph
from inktween.lines import Lines, lengths, read_at
from inktween.motion import Pair, Tracks
from inktween.search import Tree

STRAYED = 20.0  # An end that gets this far from a join, or from every line, is not joined.
LOOSE = 0.2  # A join that opens by less needs no correction.
EASE = 24.0  # The correction dies away over this much line.


def _offsets(tracks: Tracks, ends: Ints, hosts: Ints) -> Floats:
    """(K, J, 2) at each knot, from each end to the closest spot beside its host, (J,) or (K, J)."""
    knots, tips = tracks.knots, tracks.knots[:, ends]
    poses = Lines.join([Lines(knot, tracks.lines.offsets) for knot in knots])
    near = hosts + knots.shape[1] * np.arange(len(knots))[:, None]
    spots = read_at(poses.points, poses.project(tips.reshape(-1, 2), near.ravel()))
    return spots.reshape(tips.shape) - tips


def _to_other_lines(tracks: Tracks, ends: Ints) -> Floats:
    """(K, J, 2) from each end to the closest spot on another line; far if none is near."""
    near = np.array([Tree(knot).several(knot[ends], 20)[1] for knot in tracks.knots])
    foreign = tracks.lines.owners[near] != tracks.lines.owners[ends, None]
    hosts = np.take_along_axis(near, foreign.argmax(axis=2)[..., None], axis=2)[..., 0]
    return np.where(foreign.any(axis=2)[..., None], _offsets(tracks, ends, hosts), 2 * STRAYED)


def _loosened(tracks: Tracks, side: int, joins: Ints) -> Ints:
    """The ends that part from every line they touch, at the place where they touch it."""
    ends, hosts = joins.T
    gaps = lengths(_offsets(tracks, ends, hosts))
    return np.setdiff1d(ends, ends[gaps[1:-1].max(axis=0) < gaps[-side] + LOOSE])


def _rejoined(tracks: Tracks, side: int, graphs: Sequence[LineGraph], free: Mask) -> Tracks:
    lines, graph, other = tracks.lines, graphs[side], graphs[1 - side]
    ends = _loosened(tracks, side, graph.edges[graph.is_join])
    theirs = Tree(other.lines.points[other.edges[other.is_join, 0]])
    ends = ends[free[ends] & (theirs.nearest(tracks.knots[side - 1, ends])[0] < STRAYED)]
    if not len(ends):
        return tracks
    offsets = _to_other_lines(tracks, ends)
    gaps = lengths(offsets)
    joined = gaps.max(axis=0) < STRAYED
    excess = np.clip(1 - gaps[-side] / np.maximum(gaps, 1e-9), 0, 1) * joined
    joins = graph.edges[graph.is_join]
    mutual = np.isin(ends, joins[np.isin(joins[:, 1], ends), 0])
    excess /= 1 + mutual  # Two ends that touch each other each go half way.
    pulls = np.zeros_like(tracks.knots)
    pulls[1:-1, ends] = (offsets * excess[..., None])[1:-1]
    travelled, knots = lines.travelled, tracks.knots.copy()
    tips = lines.ends.reshape(2, -1)[:, lines.owners]
    reach = np.minimum(travelled[tips[1]] - travelled[tips[0]], EASE) + 1e-9
    for tip in tips:
        share = np.clip(1 - np.abs(travelled - travelled[tip]) / reach, 0, 1) ** 2
        knots += share[:, None] * pulls.take(tip, axis=1)
    return replace(tracks, knots=knots)


def rejoin(tracks: Pair, graphs: Sequence[LineGraph], free: Sequence[Mask]) -> Pair:
    """Tracks whose joined ends are as near their lines at every time as in their own key."""
    return _rejoined(tracks[0], 0, graphs, free[0]), _rejoined(tracks[1], 1, graphs, free[1])
