"""Making a render look drawn. Each key has its own hand; the frames between blend the two."""

from __future__ import annotations

import numpy as np

from inktween.arrays import Floats
from training.data.mesh import waves


class Hand:
    """One key's faults, as smooth functions of where a line lies on the resting mesh."""

    def __init__(self, rng: np.random.Generator, roughness: float, width: float) -> None:
        self.width = width * np.exp(rng.normal(0, 0.12) * roughness)
        self.overshoot = int(roughness * rng.choice([0, 0, 2, 5]))
        self._wobbles = [
            (waves(rng, wavelength, 2), roughness * rng.uniform(0, size))
            for wavelength, size in ((420, 9.0), (130, 3.0), (35, 0.9))
        ]
        self._gaps, self._gap_level = waves(rng, rng.uniform(30, 200), 1), rng.uniform(1.5, 3.5)
        self._second, self._second_level = waves(rng, 160, 3), rng.uniform(-0.5, 4)
        self._roughness = roughness

    def wobble(self, rest: Floats) -> Floats:
        """(N, 2) how far the pen strays."""
        if not self._roughness:
            return np.zeros((len(rest), 2))
        return sum((size * field(rest) for field, size in self._wobbles), np.zeros((len(rest), 2)))

    def passes(self, rest: Floats) -> tuple[np.ndarray, Floats]:
        """Which points the pen draws, some twice, and how far each pass is from the line."""
        if not self._roughness:
            return np.arange(len(rest)), np.zeros((len(rest), 2))
        drawn, second = np.flatnonzero(self._gaps(rest)[:, 0] < self._gap_level), self._second(rest)
        again = np.flatnonzero(second[:, 2] > self._second_level)
        strays = np.concatenate(
            [np.zeros((len(drawn), 2)), 3 * self._roughness * second[again, :2]]
        )
        return np.concatenate([drawn, again]), strays
