"""Choosing which tracked points an inbetween needs, so that it is as light to edit as the keys."""

from __future__ import annotations

import numpy as np

from inktween.arrays import Floats, Mask

TOLERANCE = 0.3  # pixels


def needed_points(shapes: Floats, kept: Mask, budget: int) -> Mask:
    """`kept`, and up to `budget` more points where lines would otherwise cut corners.

    `shapes` (K, P, D) holds the lines in several poses. Every line's ends are already kept.
    """
    kept, open_ = kept.copy(), np.flatnonzero(~kept)
    axes = np.ascontiguousarray(np.moveaxis(shapes, 2, 0))
    while budget > 0 and len(open_):
        # A span is a run of open points, between two that are kept.
        firsts = np.flatnonzero(kept.take(open_ - 1))
        counts = np.append(firsts[1:], len(open_)) - firsts
        start = axes.take(open_[firsts] - 1, axis=2)
        chords = axes.take(open_[firsts] + counts, axis=2) - start
        sizes = (np.square(chords).sum(axis=0) + 1e-12).repeat(counts, axis=1)
        arms = axes.take(open_, axis=2) - start.repeat(counts, axis=2)
        chords = chords.repeat(counts, axis=2)
        arms -= ((arms * chords).sum(axis=0) / sizes).clip(0, 1) * chords
        errors = np.square(arms).sum(axis=0).max(axis=0)
        worst = np.maximum.reduceat(errors, firsts)
        bent = worst > TOLERANCE**2
        peaks = np.flatnonzero(errors == worst.repeat(counts))
        added = open_[peaks[peaks.searchsorted(firsts[bent])]]
        if len(added) > (most := max(budget // 2, 1)):
            added = added[np.argsort(-worst[bent])[:most]]
        kept[added] = True
        budget -= len(added)
        open_ = open_[bent.repeat(counts) & ~kept.take(open_)]
    return kept
