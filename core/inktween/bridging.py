"""Keeping one line one line, where its two versions part for a stretch and meet again."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from inktween.arrays import Floats, Ints
from inktween.lifetimes import Runs
from inktween.lines import lengths, offsets_of, owners_of, ranges, read_at
from inktween.motion import Pair, Tracks, progress

UNEVEN = 2.5  # The most that the two stretches may differ in length.
APART, APART_SHARE = 12.0, 0.4  # How far apart they may lie: pixels, plus a share of their length.


def _anchors(own: Tracks) -> Ints:
    """(2, R) the points on either side of each unshared run that hangs from a shared one."""
    runs = Runs.of(own.lines, own.shared)
    anchors = np.stack([runs.offsets[:-1] - ~runs.opens, runs.offsets[1:] - runs.closes])
    return anchors[:, ~own.shared[runs.offsets[:-1]] & own.shared[anchors].any(axis=0)]


def _counterparts(own: Tracks, other: Tracks) -> tuple[Ints, Floats]:
    """(2, R) the anchors of runs that have another version, and their places in the other key."""
    anchors = _anchors(own)
    held, places = own.shared[anchors], own.partners[anchors]
    hosts = other.lines.owners[np.where(held[0], places[0], places[1]).astype(np.intp)]
    low, high = other.lines.offsets[hosts], other.lines.offsets[hosts + 1] - 1
    # A free end goes to the end of the other line that the shared stretch is heading for.
    lines = own.lines.owners[anchors[0]]
    inner = np.clip(
        np.add(anchors, [[-3], [3]]), own.lines.offsets[lines], own.lines.offsets[lines + 1] - 1
    )
    places = np.where(held, places, np.where(places > own.partners[inner], high, low)[::-1])
    first, last = places.min(axis=0).astype(np.intp), np.ceil(places.max(axis=0)).astype(np.intp)

    ours, theirs = np.ptp(own.lines.travelled[anchors], axis=0), other.lines.travelled
    even = np.abs(np.log((ours + 6) / (theirs[last] - theirs[first] + 6))) < np.log(UNEVEN)
    claimed = np.cumsum(other.shared)
    taken = claimed.take(last - 2, mode="clip") - claimed.take(first + 1, mode="clip")
    good = (low <= first) & (last <= high) & even & (taken <= (last - first + 1) / 2)
    return anchors[:, good], places[:, good]


def _bridged(own: Tracks, other: Tracks, side: int) -> Tracks:
    if not own.shared.any():
        return own
    (starts, stops), ends = _counterparts(own, other)
    if not len(starts):
        return own
    points, bounds = ranges(starts, stops - starts + 1), offsets_of(stops - starts + 1)
    run, ours, theirs = owners_of(bounds), own.lines.travelled, other.lines.travelled
    spans = ours[stops] - ours[starts]
    shares = (ours[points] - ours[starts][run]) / spans[run]
    along = (1 - shares) * read_at(theirs, ends[0])[run] + shares * read_at(theirs, ends[1])[run]
    places = np.interp(along, theirs, np.arange(len(theirs)))
    places = places.clip(ends.min(axis=0)[run], ends.max(axis=0)[run])
    offsets = read_at(other.middles, places) - own.middles[points]
    near = (np.maximum.reduceat(lengths(offsets), bounds[:-1]) < APART + APART_SHARE * spans)[run]

    shifts, partners, shared = np.zeros_like(own.middles), own.partners.copy(), own.shared.copy()
    points = points[near]
    shifts[points], partners[points], shared[points] = offsets[near] / 2, places[near], True
    knots = own.knots + 2 * progress(side) * shifts
    return replace(own, knots=knots, partners=partners, shared=shared)


def bridge(tracks: Pair) -> Pair:
    """Tracks in which such stretches meet half way."""
    return _bridged(tracks[0], tracks[1], 0), _bridged(tracks[1], tracks[0], 1)
