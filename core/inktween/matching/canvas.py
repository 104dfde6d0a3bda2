"""Fitting two keys to the learned matcher's canvas, in training and in use alike."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from inktween.arrays import Floats
from inktween.lines import bounds_of, lengths

CANVAS, EXTENT = 512, 448  # pixels: its side, and the part that the keys fill
OVERLAP = 0.25  # Keys farther apart than this share of their size are slid together.


@dataclass(frozen=True)
class Canvas:
    centres: Floats  # (2, 2) the page point of each key that is at the canvas's middle
    scale: float

    @classmethod
    def fit(cls, first: Floats, last: Floats) -> Canvas:
        bounds = np.array([bounds_of(first), bounds_of(last)])
        size, apart = np.ptp(bounds, axis=1).max() + 1, np.diff(bounds.mean(axis=1), axis=0)[0]
        slides = np.outer([0, 1], apart) * (
            1 - OVERLAP * size / max(lengths(apart), OVERLAP * size)
        )
        slid = (bounds - slides[:, None]).reshape(-1, 2)
        low, high = slid.min(axis=0), slid.max(axis=0)
        return cls((low + high) / 2 + slides, EXTENT / ((high - low).max() + 1))

    def from_page(self, points: Floats, side: int) -> Floats:
        return (points - self.centres[side]) * self.scale + CANVAS / 2

    def to_page(self, points: Floats, side: int) -> Floats:
        return (points - CANVAS / 2) / self.scale + self.centres[side]
