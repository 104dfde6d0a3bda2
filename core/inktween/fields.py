"""Motion anywhere on the page, from motion that is known at some points."""

from __future__ import annotations

import numpy as np

from inktween.arrays import Array, Floats, Ints
from inktween.lines import as_complex, as_points
from inktween.motion import Motion, Tracks
from inktween.search import Tree
from inktween.sketch import one_per_cell

NEIGHBOURS = 12
RIDGE = 4.0  # Square pixels: neighbours closer together than this tell nothing about turning.


def fit_shares(offsets: Array, weights: Floats) -> tuple[Array, Array]:
    """(Q, N) what each neighbour's shift adds to the two results of `local_fit`."""
    weights = weights / weights.sum(axis=1, keepdims=True)
    centre = (weights * offsets).sum(axis=1, keepdims=True)
    arms = offsets - centre
    levers = weights * arms.conj() / ((weights * np.abs(arms) ** 2).sum(axis=1) + RIDGE)[:, None]
    return weights - levers * centre, levers


def local_fit(offsets: Array, shifts: Array, weights: Floats) -> tuple[Array, Array]:
    """The similarity that best explains neighbours' shifts: its shift here, and its slope.

    All complex: `offsets` (Q, N) to the neighbours, `shifts` (..., Q, N); both results (..., Q).
    """
    here, slope = (np.einsum("qn,...qn->...q", own, shifts) for own in fit_shares(offsets, weights))
    return here, slope


def stencil(sources: Floats, queries: Floats) -> tuple[Ints, Array]:
    """(Q, N) the sources around each query, and each one's complex share in its shift."""
    nodes = one_per_cell(sources, 6)
    distance, near = Tree(sources[nodes]).several(queries, NEIGHBOURS)
    near = nodes[near]
    closeness = 1 / (distance**2 + 1)
    weights = closeness - 0.99 * closeness[:, -1:]  # Neighbours come and go without a jump.
    offsets = as_complex(sources)[near] - as_complex(queries)[:, None]
    return near, fit_shares(offsets, weights)[0]


def interpolate(sources: Floats, shifts: Floats, queries: Floats) -> Floats:
    """(..., Q, 2) shifts at the queries, by moving least squares on `shifts` (..., N, 2)."""
    if not len(sources) or not len(queries):
        return np.zeros((*shifts.shape[:-2], len(queries), 2))
    near, shares = stencil(sources, queries)
    return as_points(np.einsum("qn,...qn->...q", shares, as_complex(shifts).take(near, axis=-1)))


def carried_knots(tracks: Tracks, side: int, points: Floats) -> Floats:
    """(K, Q, 2) the paths of any points of key `side`, moving with that key's lines."""
    own = tracks.knots[-side]
    return points + interpolate(own, tracks.knots - own, points)


def carry(motion: Motion, points: Floats, start: float, end: float) -> Floats:
    """Where page points that are there at time `start` are at time `end`."""
    side = int(start > 0.5)
    tracks = motion.tracks[side if len(motion.tracks[side].places) else 1 - side]
    return points + interpolate(tracks.at(start), tracks.at(end) - tracks.at(start), points)
