"""Finding the nearest points."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Ints

FARTHEST = 1e17  # Beyond this, squares overflow and FLANN gives back whatever its memory held.
_ONE_KD_TREE: dict[str, Any] = {"algorithm": 4, "leaf_max_size": 16}  # FLANN's exact one


class Tree:
    """Points (N, D) to search, in single precision. OpenCV's tree is twice as quick as SciPy's."""

    def __init__(self, points: Array) -> None:
        self._points = _rows(points)
        self._index = cv2.flann.Index(self._points, _ONE_KD_TREE) if len(points) else None

    def nearest(self, places: Array) -> tuple[Floats, Ints]:
        """(Q,) the distance from each place to the nearest point, infinite if none, and which."""
        if self._index is None:
            return np.full(len(places), np.inf), np.zeros(len(places), np.intp)
        distances, found = self.several(places, 1)
        return distances[:, 0], found[:, 0]

    def several(self, places: Array, count: int) -> tuple[Floats, Ints]:
        """(Q, count) the same for the nearest few, in order; fewer if there are not so many."""
        shape = len(places), min(count, len(self._points))
        if self._index is None or 0 in shape:
            return np.empty(shape), np.empty(shape, np.intp)
        found, squares = self._index.knnSearch(_rows(places), shape[1], params={})
        return np.sqrt(squares, dtype=float), found.astype(np.intp)


def _rows(points: Array) -> Floats:
    if not np.abs(points).max(initial=0) < FARTHEST:
        if not np.isfinite(points).all():
            raise ValueError("points must be finite")
        points = points.clip(-FARTHEST, FARTHEST)
    return np.ascontiguousarray(points, np.float32)
