"""The plane that a gap's keys are drawn on, and the page laid over it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inktween.arrays import Floats
from inktween.lines import PAGE, bounds_of
from inktween.motion import mixed

FILLED = 0.86  # The keys' joint bounds take this share of the page.
_AXIS_BIAS = np.diag([2e-6, 0, 1e-6])  # A dot or straight line has no plane: prefer the front view.


@dataclass(frozen=True)
class Plane:
    origin: Floats  # (3,) where page pixel (0, 0) is
    axes: Floats  # (3, 3) unit rows: right, down, and away from the viewer
    scale: float  # pixels per unit

    @classmethod
    def fit(cls, keys: Sequence[Floats]) -> Plane:
        """The plane of each key's (P, 3) points, upright where it can be."""
        keys = [points.astype(float) for points in keys if len(points)] or [np.zeros((1, 3))]
        arms = np.concatenate([points - points.mean(axis=0) for points in keys])
        spread = arms.T @ arms
        away = np.linalg.eigh(spread / (np.trace(spread) + 1e-300) + _AXIS_BIAS)[1][:, 0]
        nearest = np.abs(away).argmax()
        away *= np.sign(away[nearest]) * (-1, 1, -1)[nearest]  # as Blender's own views look
        up = np.eye(3)[1 if abs(away[2]) > 0.9 else 2]
        right = np.cross(away, up) / np.linalg.norm(np.cross(away, up))
        axes = np.array([right, np.cross(away, right), away])
        local = np.concatenate(keys) @ axes.T
        low, high = bounds_of(local)
        scale = FILLED * PAGE / ((high - low)[:2].max() or 1)
        corner = np.append((low + high)[:2] / 2 - PAGE / 2 / scale, np.median(local[:, 2]))
        return cls(corner @ axes, axes, float(scale))

    def to_page(self, points: Floats) -> Floats:
        return (points - self.origin) @ self.axes[:2].T * self.scale

    def to_space(self, points: Floats) -> Floats:
        return self.origin + self.shift_in_space(points)

    def shift_in_space(self, shifts: Floats) -> Floats:
        return shifts @ self.axes[:2] / self.scale

    def depth(self, points: Floats) -> Floats:
        """How far behind the plane points are, in units."""
        return mixed(self.axes[2], (points - self.origin).T)
