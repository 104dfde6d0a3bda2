"""Choosing which tracked points an inbetween needs, so that it is as light to edit as the keys."""

from __future__ import annotations

import numpy as np

from inktween.arrays import Floats, Mask
from inktween.lines import flanking, lengths

TOLERANCE = 0.3  # pixels


def needed_points(shapes: Floats, kept: Mask, budget: int) -> Mask:
    """`kept`, and up to `budget` more points where lines would otherwise cut corners.

    `shapes` (K, P, D) holds the lines in several poses. Every line's ends are already kept.
    """
    kept = kept.copy()
    while budget > 0:
        behind, ahead = flanking(kept)
        open_ = np.flatnonzero(~kept)
        start = shapes[:, behind[open_]]
        chords, arms = shapes[:, ahead[open_]] - start, shapes[:, open_] - start
        share = np.clip((arms * chords).sum(axis=-1) / ((chords**2).sum(axis=-1) + 1e-12), 0, 1)
        errors = lengths(arms - share[..., None] * chords).max(axis=0)
        worst_first = open_[np.argsort(-errors)[: np.count_nonzero(errors > TOLERANCE)]]
        one_a_span = np.sort(np.unique(behind[worst_first], return_index=True)[1])
        if not len(one_a_span):
            break
        added = worst_first[one_a_span[: max(budget // 2, 1)]]
        kept[added] = True
        budget -= len(added)
    return kept
