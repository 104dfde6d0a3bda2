"""Bringing both keys' lines together at the midpoint, so that either can stand for the other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from inktween.arrays import Floats, Ints, Mask
from inktween.graph import LineGraph
from inktween.lines import Lines, as_complex, as_points, lengths, read_at
from inktween.motion import Pair, Tracks, progress

# Each round: how far apart lines still attract each other, and over how much line the pull spreads.
ROUNDS = ((10.0, 16.0), (6.0, 16.0), (4.0, 4.0), (2.5, 4.0), (2.0, 4.0))
COINCIDE = 1.2  # Lines this close at the midpoint are one line.
SAME_MOTION = 30.0  # Lines whose travel differs by more only happen to meet.
FIXED = 1e4  # The weight of a point that must not be moved.


@dataclass(frozen=True)
class Meeting:
    """For each point, the spot on the other key's lines that it meets."""

    places: Floats  # (P,) fractional indices
    near: Ints  # (P,)
    offsets: Floats  # (P, 2) from the point to that spot
    alike: Floats  # (P,) 1 where the lines are parallel


def meet(own: Lines, other: Lines, open_to: Mask, radius: float) -> Meeting:
    """The nearest spot on `other`'s open points, where a right angle counts as `radius` pixels."""
    directions = [lines.directions(2) for lines in (own, other)]
    ours, theirs = (
        np.hstack([lines.points, as_points(as_complex(direction) ** 2) * radius / 2])
        for lines, direction in zip((own, other), directions, strict=True)
    )
    candidates = np.flatnonzero(open_to)
    tree = cKDTree(theirs[candidates], balanced_tree=False, compact_nodes=False)
    near = candidates[tree.query(ours, eps=0.1)[1]]
    places = other.project(own.points, near)
    sine = (as_complex(directions[0]).conj() * as_complex(directions[1][near])).imag
    return Meeting(places, near, read_at(other.points, places) - own.points, 1 - sine**2)


def _agreement(tracks: Pair, side: int, meeting: Meeting) -> Floats:
    apart = lengths(tracks[side].travel - tracks[1 - side].travel[meeting.near])
    return 1 / (1 + (apart / SAME_MOTION) ** 4)


def fuse(tracks: Pair, graphs: Sequence[LineGraph], free: Sequence[Mask]) -> Pair:
    """Tracks whose free points have each gone half way to the line that they meet."""
    if not (free[0].any() and free[1].any()):
        return tracks
    middles = [Lines(own.middles, own.lines.offsets) for own in tracks]
    lasting = [np.clip(2 * own.lifetimes - 1, 0.1, 1) for own in tracks]
    graphs = [graph.parted(own.travel) for graph, own in zip(graphs, tracks, strict=True)]
    smoothers = {
        (side, reach): graphs[side].smoother(reach, np.where(free[side], 1, FIXED))
        for side in (0, 1)
        for reach in {reach for _, reach in ROUNDS}
    }
    for radius, reach in ROUNDS:
        steps = []
        for side in (0, 1):
            meeting = meet(middles[side], middles[1 - side], free[1 - side], radius)
            pull = np.exp(-((lengths(meeting.offsets) / radius) ** 2)) * meeting.alike
            pull *= _agreement(tracks, side, meeting) * lasting[side] * free[side]
            pull *= lasting[1 - side][meeting.near]
            spread = smoothers[side, reach](
                np.column_stack([meeting.offsets * pull[:, None], pull])
            )
            steps.append(free[side][:, None] * spread[:, :2] / (2 * spread[:, 2:] + 0.1))
        middles = [
            Lines(m.points + step, m.offsets) for m, step in zip(middles, steps, strict=True)
        ]
    first, last = (
        replace(own, knots=own.knots + 2 * progress(side) * (middles[side].points - own.middles))
        for side, own in enumerate(tracks)
    )
    return first, last


def find_partners(tracks: Pair, free: Sequence[Mask]) -> Pair:
    """Tracks whose free points know their partners, and whether the two coincide."""
    if not (free[0].any() and free[1].any()):
        return tracks
    middles = [Lines(own.middles, own.lines.offsets) for own in tracks]

    def partnered(side: int) -> Tracks:
        own, meeting = tracks[side], meet(middles[side], middles[1 - side], free[1 - side], 1.5)
        shared = (lengths(meeting.offsets) < COINCIDE) & (_agreement(tracks, side, meeting) > 0.3)
        return replace(
            own,
            partners=np.where(free[side], meeting.places, own.partners),
            shared=np.where(free[side], shared, own.shared),
        )

    return partnered(0), partnered(1)
