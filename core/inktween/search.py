"""Finding the nearest points and lines."""

from __future__ import annotations

from scipy.spatial import cKDTree

from inktween.arrays import Array, Floats
from inktween.lines import Lines


def tree_of(points: Array) -> cKDTree:
    """A tree that is quick to build: ours answer about as many queries as they hold points."""
    return cKDTree(points, balanced_tree=False, compact_nodes=False)


def closest(lines: Lines, points: Floats) -> Floats:
    """The fractional index of the spot on the lines that is closest to each point."""
    return lines.project(points, tree_of(lines.points).query(points)[1])
