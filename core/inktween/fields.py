"""Motion anywhere on the page, from motion that is known at some points."""

from __future__ import annotations

import numpy as np

from inktween.arrays import Array, Floats
from inktween.lines import as_complex, as_points
from inktween.motion import Motion, Tracks
from inktween.search import Tree
from inktween.sketch import one_per_cell

NEIGHBOURS = 12
RIDGE = 4.0  # Square pixels: neighbours closer together than this tell nothing about turning.


def local_fit(offsets: Array, shifts: Array, weights: Floats) -> tuple[Array, Array]:
    """The similarity that best explains neighbours' shifts: its shift here, and its slope.

    All complex: `offsets` (Q, N) to the neighbours, `shifts` (..., Q, N); both results (..., Q).
    """
    weights = weights / weights.sum(axis=1, keepdims=True)
    centre = (weights * offsets).sum(axis=1)
    arms = offsets - centre[:, None]
    levers = weights * arms.conj() / ((weights * np.abs(arms) ** 2).sum(axis=1) + RIDGE)[:, None]
    slope = np.einsum("qn,...qn->...q", levers, shifts)
    return np.einsum("qn,...qn->...q", weights, shifts) - slope * centre, slope


def interpolate(sources: Floats, shifts: Floats, queries: Floats) -> Floats:
    """(..., Q, 2) shifts at the queries, by moving least squares on `shifts` (..., N, 2)."""
    if not len(sources) or not len(queries):
        return np.zeros((*shifts.shape[:-2], len(queries), 2))
    nodes = one_per_cell(sources, 6)
    distance, near = Tree(sources[nodes]).several(queries, NEIGHBOURS)
    near = nodes[near]
    closeness = 1 / (distance**2 + 1)
    weights = closeness - 0.99 * closeness[:, -1:]  # Neighbours come and go without a jump.
    offsets = as_complex(sources)[near] - as_complex(queries)[:, None]
    return as_points(local_fit(offsets, as_complex(shifts).take(near, axis=-1), weights)[0])


def carried_knots(tracks: Tracks, side: int, points: Floats) -> Floats:
    """(K, Q, 2) the paths of any points of key `side`, moving with that key's lines."""
    own = tracks.knots[-side]
    return points + interpolate(own, tracks.knots - own, points)


def carry(motion: Motion, points: Floats, start: float, end: float) -> Floats:
    """Where page points that are there at time `start` are at time `end`."""
    side = int(start > 0.5)
    tracks = motion.tracks[side if len(motion.tracks[side].places) else 1 - side]
    return points + interpolate(tracks.at(start), tracks.at(end) - tracks.at(start), points)
