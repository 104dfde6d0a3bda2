"""Making the parts of two pictures that did not change into lines that both keys share exactly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inktween.arrays import Array, Mask
from inktween.lifetimes import Runs
from inktween.lines import Lines, lengths, offsets_of, ranges
from inktween.raster.keys import Key, Separated
from inktween.raster.pixels import difference, dilated
from inktween.search import Tree

STEP = 2.4  # Pixels between traced points, at the tracing size.
SHORTEST = 7  # Steps. A shorter stretch of a longer line may be unchanged by chance.
BENT = 0.97  # A stretch whose ends are closer than this share of its length has a shape.


def with_held_lines(pair: Separated, images: Sequence[Array]) -> Separated:
    """The pair that was made of these images, with each held stretch as one line in both keys.

    Each key is traced by itself, and a line may run on from a held part into a moving one.
    """
    window, pen, (first, last) = pair
    if not (len(first.lines.points) and len(last.lines.points)):
        return pair
    changed = dilated(difference(*map(window.of, images)) > 0, (pen.width / 2 + 2) * pen.zoom)
    unchanged, step = ~pair.under(changed, first.lines.points), STEP * pen.zoom
    # A held line is still there where a moving one passes over it.
    runs = Runs.of(first.lines, unchanged)
    ink0, ink1 = (pair.under(key.ink, first.lines.points) for key in (first, last))
    covered = np.logical_and.reduceat(ink1 > ink0 / 2, runs.offsets[:-1])
    held = _anchored(first.lines, unchanged | covered[runs.owners], unchanged, step)
    if not held.any():
        return pair

    lines, held_inked = _stretches(first, held, 0)
    distances = Tree(lines.subdivided(step / 4)[0].points).nearest(last.lines.points)[0]
    again = distances < max(step / 2, pen.width * pen.zoom / 3)
    runs = Runs.of(last.lines, again)
    crossing = (runs.lengths < 2 * (step + pen.width * pen.zoom))[runs.owners]
    again &= ~crossing | ~pair.under(changed, last.lines.points)
    keys = []
    for key, moving in ((first, ~held), (last, ~again)):
        own, inked = _stretches(key, moving, 1)
        both = Lines.join([own, lines])
        keys.append(replace(key, lines=both, inked=np.concatenate([inked, held_inked])))
    return pair._replace(keys=keys)


def _anchored(lines: Lines, still: Mask, unchanged: Mask, step: float) -> Mask:
    """The still points, less those of a straight line that may be sliding along itself."""
    runs = Runs.of(lines, still)
    starts, ends = runs.offsets[:-1], runs.offsets[1:] - 1
    opens, closes = runs.opens & unchanged[starts], runs.closes & unchanged[ends]
    bent = lengths(lines.points[ends] - lines.points[starts]) < BENT * (runs.lengths - 2 * step)
    proven = np.add.reduceat(unchanged * lines.masses, starts) > SHORTEST * step
    return still & ((opens & closes) | (proven & (opens | closes | bent)))[runs.owners]


def _stretches(key: Key, mask: Mask, overlap: int) -> tuple[Lines, Mask]:
    """The stretches of a key's lines under a mask, each `overlap` points longer at its cut ends."""
    runs = Runs.of(key.lines, mask)
    chosen = mask[runs.offsets[:-1]]
    starts = (runs.offsets[:-1] - overlap * ~runs.opens)[chosen]
    counts = (runs.offsets[1:] + overlap * ~runs.closes)[chosen] - starts
    lines = Lines(key.lines.points[ranges(starts, counts)], offsets_of(counts))
    return lines, key.inked[key.lines.owners[starts]]
