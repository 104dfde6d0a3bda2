"""Keeping one line one line, where its two versions part for a stretch and meet again."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from inktween.arrays import Floats, Ints
from inktween.lifetimes import Runs
from inktween.lines import lengths, read_at
from inktween.motion import Pair, Tracks, progress

UNEVEN = 2.5  # The most that the two stretches may differ in length.
APART, APART_SHARE = 12.0, 0.4  # How far apart they may lie: pixels, plus a share of their length.


def _counterpart(own: Tracks, other: Tracks, start: int, stop: int) -> tuple[Ints, Floats] | None:
    """An unshared run with the shared points beside it, and their places in the other key."""
    line = own.lines.owners[start]
    first, last = own.lines.offsets[line], own.lines.offsets[line + 1] - 1
    points = np.arange(max(start - 1, first), min(stop, last) + 1)
    anchors = points[[0, -1]]
    if not own.shared[anchors].any():
        return None
    places = own.partners[anchors]
    host = other.lines.owners[int(places[own.shared[anchors]][0])]
    low, high = other.lines.offsets[host], other.lines.offsets[host + 1] - 1
    for end in np.flatnonzero(~own.shared[anchors]):  # A free end goes to the other line's end.
        inner = np.clip(anchors[1 - end] + 3 * (1 - 2 * end), first, last)
        places[end] = high if places[1 - end] > own.partners[inner] else low
    if not (low <= places.min() and places.max() <= high):
        return None
    along = np.cumsum(np.append(0, own.lines.steps[points[:-1]] + 1e-6))
    theirs = np.arange(int(places.min()), int(np.ceil(places.max())) + 1)
    their_along = np.cumsum(np.append(0, other.lines.steps[theirs[:-1]] + 1e-6))
    if not 1 / UNEVEN < (along[-1] + 6) / (their_along[-1] + 6) < UNEVEN:
        return None
    if other.shared[theirs[2:-2]].sum() > 0.5 * len(theirs):  # That stretch is another line's.
        return None
    ends = np.interp(places, theirs, their_along)
    return points, np.interp(np.interp(along, along[[0, -1]], ends), their_along, theirs)


def _bridged(own: Tracks, other: Tracks, side: int) -> Tracks:
    runs = Runs.of(own.lines, own.shared)
    shifts, partners, shared = np.zeros_like(own.middles), own.partners.copy(), own.shared.copy()
    for run in np.flatnonzero(~own.shared[runs.offsets[:-1]]):
        if found := _counterpart(own, other, *runs.offsets[run : run + 2]):
            points, places = found
            offsets = read_at(other.middles, places) - own.middles[points]
            if lengths(offsets).max() < APART + APART_SHARE * runs.lengths[run]:
                shifts[points], partners[points], shared[points] = offsets / 2, places, True
    knots = own.knots + 2 * progress(side) * shifts
    return replace(own, knots=knots, partners=partners, shared=shared)


def bridge(tracks: Pair) -> Pair:
    """Tracks in which such stretches meet half way."""
    return _bridged(tracks[0], tracks[1], 0), _bridged(tracks[1], tracks[0], 1)
