"""Making the parts of two pictures that did not change into lines that both keys share exactly."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from inktween.arrays import Mask
from inktween.lifetimes import Runs
from inktween.lines import Lines, lengths, offsets_of, ranges
from inktween.raster.keys import Key

SHORTEST = 16.0  # Pixels. A shorter stretch of a longer line may be unchanged by chance.
BENT = 0.97  # A stretch whose ends are closer than this share of its length has a shape.


def with_held_lines(first: Key, last: Key, still: tuple[Mask, Mask], step: float) -> list[Key]:
    """The keys, given which points of their lines lie in unchanged parts, and their spacing.

    Each key is traced by itself, and a line may run on from a held part into a moving one.
    """
    runs = Runs.of(first.lines, still[0])
    starts, ends = runs.offsets[:-1], runs.offsets[1:] - 1
    chords = lengths(first.lines.points[ends] - first.lines.points[starts])
    # The middle of a straight line looks the same while the line slides along itself.
    anchored = runs.opens | runs.closes | (chords < BENT * (runs.lengths - step))
    sure = (runs.opens & runs.closes) | (anchored & (runs.lengths > SHORTEST * step / 2))
    held = still[0] & sure[runs.owners]
    if not held.any():
        return [first, last]
    held_lines, held_inked = _stretches(first, held, 0)
    again = cKDTree(held_lines.points).query(last.lines.points)[0] < 0.75 * step
    keys = []
    for key, moving in ((first, ~held), (last, ~(again & still[1]))):
        lines, inked = _stretches(key, moving, 1)
        lines = Lines.of(lines.split() + held_lines.split())
        keys.append(replace(key, lines=lines, inked=np.concatenate([inked, held_inked])))
    return keys


def _stretches(key: Key, mask: Mask, overlap: int) -> tuple[Lines, Mask]:
    """The stretches of a key's lines under a mask, each `overlap` points longer at its cut ends."""
    runs = Runs.of(key.lines, mask)
    chosen = mask[runs.offsets[:-1]]
    starts = (runs.offsets[:-1] - overlap * ~runs.opens)[chosen]
    counts = (runs.offsets[1:] + overlap * ~runs.closes)[chosen] - starts
    lines = Lines(key.lines.points[ranges(starts, counts)], offsets_of(counts))
    return lines, key.inked[key.lines.owners[starts]]
