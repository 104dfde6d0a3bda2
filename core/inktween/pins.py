"""The animator's corrections to the matching of one gap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from inktween.arrays import Floats, Mask

REJECTION = 12.0  # A rejected match also rules out those with both ends this near, in pixels.


@dataclass(frozen=True)
class Pins:
    """N pins and M rejected matches, in D dimensions: pixels for images, space for strokes."""

    ends: Floats  # (N, 2, D) pin, key, coordinates
    middles: Floats  # (N, D) where the pin is at t = 0.5; NaN leaves its path automatic
    flipped: Mask  # (N,) swap which part is in front, around this pin
    rejected: Floats  # (M, 2, D) automatic matches that must not be made

    @classmethod
    def of(cls, ends: Floats) -> Pins:
        """Plain pins, with automatic paths."""
        count, _, dimensions = ends.shape
        middles = np.full((count, dimensions), np.nan)
        return cls(ends, middles, np.zeros(count, bool), np.empty((0, 2, dimensions)))

    def mapped(self, move: Callable[[Floats], Floats]) -> Pins:
        """The same pins in other coordinates; `move` takes and gives (..., D) points."""
        return Pins(move(self.ends), move(self.middles), self.flipped, move(self.rejected))

    def seen_from(self, side: int) -> Pins:
        """The same pins with key `side` first."""
        step = 1 - 2 * side
        return Pins(self.ends[:, ::step], self.middles, self.flipped, self.rejected[:, ::step])


NO_PINS = Pins.of(np.empty((0, 2, 2)))
