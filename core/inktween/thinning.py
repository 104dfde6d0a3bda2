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
    kept, open_ = kept.copy(), np.flatnonzero(~kept)
    while budget > 0:
        behind, ahead = flanking(kept)
        start = shapes.take(behind[open_], axis=1)
        chords, arms = (shapes.take(rows, axis=1) - start for rows in (ahead[open_], open_))
        share = np.einsum("kpd,kpd->kp", arms, chords) / (lengths(chords) ** 2 + 1e-12)
        errors = lengths(arms - share.clip(0, 1)[..., None] * chords).max(axis=0)
        worst_first = open_[np.argsort(-errors)[: np.count_nonzero(errors > TOLERANCE)]]
        one_a_span = np.sort(np.unique(behind[worst_first], return_index=True)[1])
        if not len(one_a_span):
            break
        added = worst_first[one_a_span[: max(budget // 2, 1)]]
        kept[added] = True
        budget -= len(added)
        open_ = open_[np.isin(behind[open_], behind[worst_first]) & ~kept[open_]]
    return kept
