"""Bringing both keys' lines together at the midpoint, so that either can stand for the other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from inktween.arrays import Floats, Ints, Mask
from inktween.coarse import Coarse
from inktween.graph import Smoother
from inktween.lines import Lines, as_complex, lengths, read_at
from inktween.motion import Pair, Tracks, progress
from inktween.search import Tree

# Each round: how far apart lines still attract each other, and over how much line the pull spreads.
ROUNDS = ((10.0, 16.0), (5.0, 3.0), (2.5, 3.0))
COINCIDE = 1.2  # Lines this close at the midpoint are one line.
SAME_MOTION = 30.0  # Lines whose travel differs by more only happen to meet.
FIXED = 1e4  # The weight of a point that must not be moved.
_ALL = slice(None)


@dataclass(frozen=True)
class Meeting:
    """For each point, the spot on the other key's lines that it meets."""

    places: Floats  # (P,) fractional indices
    near: Ints  # (P,)
    offsets: Floats  # (P, 2) from the point to that spot
    alike: Floats  # (P,) 1 where the lines are parallel


def meet(
    own: Lines, other: Lines, open_to: Mask, radius: float, asking: Ints | slice = _ALL
) -> Meeting:
    """The nearest spot on `other`'s open points, where a right angle counts as `radius` pixels."""
    points = own.points[asking]
    ours, theirs = own.headings(2)[asking], other.headings(2)
    candidates = np.flatnonzero(open_to)
    targets, queries = (
        np.column_stack([as_complex(places), way * way * (radius / 2)]).view(places.dtype)
        for places, way in ((other.points, theirs), (points, ours))
    )
    near = candidates[Tree(targets.take(candidates, axis=0)).nearest(queries)[1]]
    places, sine = other.project(points, near), (ours.conj() * theirs[near]).imag
    return Meeting(places, near, read_at(other.points, places) - points, 1 - sine**2)


def _agreement(ours: Floats, theirs: Floats, meeting: Meeting) -> Floats:
    """Near 1 where the lines that meet travel alike."""
    return 1 / (
        1 + np.square((lengths(ours - theirs.take(meeting.near, axis=0)) / SAME_MOTION) ** 2)
    )


def fuse(tracks: Pair, coarse: Sequence[Coarse], free: Sequence[Mask]) -> Pair:
    """Tracks whose free points have each gone half way to the line that they meet."""
    if not (free[0].any() and free[1].any()):
        return tracks
    middles = [own.lines.moved(own.middles) for own in tracks]
    lasting = [np.clip(2 * own.lifetimes - 1, 0.1, 1) for own in tracks]
    travels = [own.travel for own in tracks]
    graphs = list(map(Coarse.parted, coarse, travels))

    @cache
    def smoother(side: int, reach: float) -> Smoother:
        weights = np.where(free[side][coarse[side].nodes], 1, FIXED)
        return graphs[side].smoother(reach, weights)

    def drawn_in(side: int, radius: float, reach: float) -> Lines:
        own, nodes = middles[side], coarse[side].nodes
        meeting = meet(own, middles[1 - side], free[1 - side], radius, nodes)
        pull = np.exp(-((lengths(meeting.offsets) / radius) ** 2)) * meeting.alike
        pull *= _agreement(travels[side][nodes], travels[1 - side], meeting)
        pull *= (lasting[side] * free[side])[nodes] * lasting[1 - side][meeting.near]
        spread = smoother(side, reach)(np.column_stack([meeting.offsets * pull[:, None], pull]))
        steps = coarse[side].between(spread[:, :2] / (2 * spread[:, 2:] + 0.1))
        return own.moved(own.points + free[side][:, None] * steps)

    for radius, reach in ROUNDS:
        middles = [drawn_in(side, radius, reach) for side in (0, 1)]
    first, last = (
        replace(own, knots=own.knots + 2 * progress(side) * (middles[side].points - own.middles))
        for side, own in enumerate(tracks)
    )
    return first, last


def find_partners(tracks: Pair, free: Sequence[Mask]) -> Pair:
    """Tracks whose free points know their partners, and whether the two coincide."""
    if not (free[0].any() and free[1].any()):
        return tracks
    middles = [own.lines.moved(own.middles) for own in tracks]

    def partnered(side: int) -> Tracks:
        own, meeting = tracks[side], meet(middles[side], middles[1 - side], free[1 - side], 1.5)
        shared = lengths(meeting.offsets) < COINCIDE
        shared &= _agreement(own.travel, tracks[1 - side].travel, meeting) > 0.3
        return replace(
            own,
            partners=np.where(free[side], meeting.places, own.partners),
            shared=np.where(free[side], shared, own.shared),
        )

    return partnered(0), partnered(1)
