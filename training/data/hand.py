"""Making a render look drawn. Each key has its own hand; the frames between blend the two."""

from __future__ import annotations

import numpy as np
from inktween.arrays import Floats, Ints, Mask

from training.data.mesh import waves

WOBBLES = ((520, 14.0), (150, 4.0), (35, 0.8))  # wavelength and greatest size, in pixels


class Hand:
    """One key's faults, as smooth functions of where a line lies on the resting mesh."""

    def __init__(self, rng: np.random.Generator, roughness: float, width: float) -> None:
        self.width = width * np.exp(rng.normal(0, 0.12) * roughness)
        self.overshoot = int(min(roughness, 1.2) * rng.choice([0, 0, 2, 5]))
        self._wobbles = [
            (waves(rng, wavelength, 2), roughness * rng.uniform(0, size))
            for wavelength, size in WOBBLES
        ]
        self._gaps, self._gap_level = waves(rng, rng.uniform(30, 150), 1), rng.uniform(1.5, 3.5)
        self._omissions, self._omission_level = waves(rng, 260, 1), rng.uniform(0.9, 3)
        self._second, self._second_level = waves(rng, 160, 3), rng.uniform(-0.5, 5)
        self._roughness = roughness

    def wobble(self, rest: Floats) -> Floats:
        """(N, 2) how far the pen strays."""
        strays = (size * field(rest) for field, size in self._wobbles if size)
        return sum(strays, np.zeros((len(rest), 2)))

    def omits(self, rest: Floats, curves: Ints) -> Mask:
        """The points of whole lines that this key leaves out. `curves` tells near lines apart."""
        apart = rest + np.outer(curves, [0, 0, 150])
        return (self._omissions(apart)[:, 0] > self._omission_level) & bool(self._roughness)

    def passes(self, rest: Floats, curves: Ints) -> tuple[Ints, Floats]:
        """Which points the pen draws, some twice, and how far each pass is from the line."""
        if not self._roughness:
            return np.arange(len(rest)), np.zeros((len(rest), 2))
        kept, second = ~self.omits(rest, curves), self._second(rest)
        drawn = np.flatnonzero(kept & (self._gaps(rest)[:, 0] < self._gap_level))
        again = np.flatnonzero(kept & (second[:, 2] > self._second_level))
        strays = np.concatenate([np.zeros((len(drawn), 2)), 3 * second[again, :2]])
        return np.concatenate([drawn, again]), strays
