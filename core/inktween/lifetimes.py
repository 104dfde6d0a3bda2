"""When each line that only one key has is drawn off, or drawn on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.lines import Lines, owners_of, shifted
from inktween.motion import FADE, LASTING, Tracks

SHORT_LAPSE = 9.0  # A shorter stretch with no partner, between shared ones, counts as shared.
CHANCE_MEETING = 7.0  # A shorter shared stretch, between others, is only a crossing.
PEN_SPEED = 300.0  # A line is drawn off at this many pixels a gap,
SWEEP = 0.6  # but within this share of the gap.
SPARE_RUNS = 8
TORN = 3.0  # A line stretched by more than this has been pulled between two parts.


@dataclass(frozen=True)
class Runs:
    """The stretches of line over which a mask does not change."""

    offsets: Ints  # (R + 1,)
    owners: Ints  # (P,)
    lengths: Floats  # (R,)
    opens: Mask  # (R,) whether it starts where its line starts
    closes: Mask  # (R,) whether it ends where its line ends

    @classmethod
    def of(cls, lines: Lines, mask: Array) -> Runs:
        starts = lines.opens | (mask != shifted(mask, 1))
        offsets = np.append(np.flatnonzero(starts), len(mask))
        opens, closes = lines.opens[offsets[:-1]], ~lines.continues[offsets[1:] - 1]
        spans = np.add.reduceat(lines.masses, offsets[:-1])
        return cls(offsets, owners_of(offsets), spans, opens, closes)


def _without_short(lines: Lines, mask: Mask, shortest: float) -> Mask:
    """The mask less its short runs. One at a line's end may be half as long; a whole line stays."""
    runs = Runs.of(lines, mask)
    limit = np.where(runs.opens & runs.closes, 0, shortest / (1 + (runs.opens | runs.closes)))
    return mask & (runs.lengths >= limit)[runs.owners]


def tidied(lines: Lines, shared: Mask) -> Mask:
    shared, shortest = ~_without_short(lines, ~shared, SHORT_LAPSE), CHANCE_MEETING
    while True:  # Unrelated scribbles meet all over, and must not be cut into many strokes.
        shared, shortest = _without_short(lines, shared, shortest), 2 * shortest
        if len(Runs.of(lines, shared).lengths) <= 1.5 * len(lines.offsets) + SPARE_RUNS:
            return shared


def _remoteness(lines: Lines, runs: Runs) -> Floats:
    """(P,) 0 beside a shared stretch, 1 farthest from one. A lone line shrinks to its middle."""
    travelled = np.cumsum(lines.masses) - lines.masses / 2
    start = (travelled - lines.masses / 2)[runs.offsets[:-1]]
    share = (travelled - start[runs.owners]) / runs.lengths[runs.owners]
    opens, closes = runs.opens[runs.owners], runs.closes[runs.owners]
    outward = np.abs(2 * share - 1)
    return np.select([opens & closes, opens, closes], [outward, 1 - share, share], 1 - outward)


def _drawn_off(lines: Lines, runs: Runs, foreseen: Floats) -> Floats:
    """(P,) lifetimes: as the matcher foresees them, or else swept along each run around halfway."""
    expected = foreseen + np.clip((foreseen - 0.85) / 0.15, 0, 1) * (0.5 - foreseen)
    starts, lone = runs.offsets[:-1], runs.opens & runs.closes
    # A line that stands alone draws the eye, so it is always swept, and slowly.
    expected = np.where(lone[runs.owners], lines.per_line(expected)[lines.owners], expected)
    order = np.maximum.reduceat(expected, starts) - np.minimum.reduceat(expected, starts)
    sweep = np.minimum(runs.lengths * (1 + lone) / PEN_SPEED, SWEEP) - order
    sweep = np.maximum(sweep, 0.1)[runs.owners]
    return expected.clip(sweep / 2, 1 - sweep / 2) + sweep * (0.5 - _remoteness(lines, runs))


def _in_one_piece(lifetimes: Floats, runs: Runs) -> Floats:
    """Lifetimes with which no point outlives those between it and what its run hangs from."""
    index, lone = np.arange(len(lifetimes)), (runs.opens & runs.closes)[runs.owners]
    longest = np.maximum.reduceat(lifetimes, runs.offsets[:-1])[runs.owners]
    root = np.maximum.reduceat(index * (lifetimes == longest), runs.offsets[:-1])[runs.owners]
    kept = []
    for step, free_end in ((1, runs.opens), (-1, runs.closes)):
        hanging = np.where(lone, step * index >= step * root, ~free_end[runs.owners])
        drop = 4 * step * runs.owners  # Each run lies below the last, so its minimum is its own.
        least = np.minimum.accumulate((np.where(hanging, lifetimes, 2) - drop)[::step])[::step]
        kept.append(np.where(hanging, least + drop, 0))
    return np.maximum(*kept)


def schedule(tracks: Tracks) -> Tracks:
    """Tracks with a lifetime for every point that the other key lacks."""
    lines = tracks.lines
    if not len(lines.points):
        return tracks
    shared = tidied(lines, tracks.shared)
    runs = Runs.of(lines, shared)
    lifetimes = _in_one_piece(_drawn_off(lines, runs, tracks.lifetimes), runs)
    stretch = lines.moved(tracks.middles).masses / lines.masses
    lifetimes = np.minimum(lifetimes, np.where(stretch > TORN, 1 / stretch, 1))
    lifetimes = np.where(shared, LASTING, lifetimes.clip(FADE, 1 - FADE))
    return replace(tracks, shared=shared, lifetimes=lifetimes)
