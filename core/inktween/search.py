"""Finding the nearest points."""

from __future__ import annotations

from scipy.spatial import cKDTree

from inktween.arrays import Array


def tree_of(points: Array) -> cKDTree:
    """A tree that is quick to build: ours answer about as many queries as they hold points."""
    return cKDTree(points, balanced_tree=False, compact_nodes=False)
