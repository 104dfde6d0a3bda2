"""The way from key to key: straight, in arcs, or on through the neighbouring keys."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from inktween.arrays import Array, Floats
from inktween.fields import interpolate
from inktween.graph import LineGraph
from inktween.lines import PAGE, as_complex, lengths
from inktween.motion import KNOTS, Motion, Pair, Tracks, knot_slopes, progress
from inktween.sketch import one_per_cell

TURN_REACH = 24.0  # Turning is averaged over this much line.
STRUT_SPACING, STRUTS = 12, 8  # Struts tie nearby lines that keep their distance.
FLAT = (0.1, 0.17)  # Strain below which a drawing moves like cut-outs, and above which it does not.
PIVOT_REACH = 70.0  # A point that hardly moves holds this much line to a straight path.


def _straight(tracks: Tracks, side: int) -> Tracks:
    own = tracks.lines.points
    return replace(tracks, knots=own + progress(side) * (tracks.knots[side - 1] - own))


def _struts(start: Floats, end: Floats) -> tuple[Array, Floats]:
    """(E, 2) pairs of nearby points, and a stiffness that is high where they move as one body."""
    nodes = one_per_cell(start, STRUT_SPACING)
    near = cKDTree(start[nodes]).query(start[nodes], np.arange(1, min(STRUTS + 2, len(nodes) + 1)))[
        1
    ]
    pairs = np.column_stack([np.repeat(nodes, near.shape[1] - 1), nodes[near[:, 1:]].ravel()])
    before, after = (lengths(p[pairs[:, 1]] - p[pairs[:, 0]]) + 1 for p in (start, end))
    strain = np.log(after / before)
    strain -= np.median(strain) if len(strain) else 0
    return pairs, 0.3 / before * np.exp(-((strain / 0.2) ** 2))


def _arcs(tracks: Tracks, side: int, graph: LineGraph) -> Tracks:
    """As-rigid-as-possible paths: each bit of line turns evenly, and the bits stay connected."""
    start, end = tracks.lines.points, tracks.knots[side - 1]
    graph = graph.parted(end - start)
    struts, strut_stiffness = _struts(start, end)
    graph = replace(
        graph,
        edges=np.concatenate([graph.edges, struts]),
        stiffness=np.concatenate([graph.stiffness, strut_stiffness]),
    )
    before, after = graph.difference @ as_complex(start), graph.difference @ as_complex(end)
    spin = graph.similarity(as_complex(end)[None], TURN_REACH)[0]
    overall = np.angle(spin.sum())  # Near half a turn, all parts must go the same way round.
    turn = overall + np.angle(spin * np.exp(-1j * overall))
    t = progress(side)[1:-1, 0]
    wanted = (1 - t) * before * np.exp(1j * t * turn) + t * after * np.exp(1j * (t - 1) * turn)
    reach = np.minimum(PIVOT_REACH * (1 + (lengths(end - start) / 8) ** 2), 3 * PAGE)
    knots = _straight(tracks, side).knots
    knots[1:-1] = graph.reshaped(as_complex(knots[1:-1]), wanted, reach)
    return replace(tracks, knots=knots)


def straight(tracks: Pair) -> Pair:
    return _straight(tracks[0], 0), _straight(tracks[1], 1)


def _strain(tracks: Tracks, side: int, graph: LineGraph) -> float:
    """How much the lines change length, against how far they turn. Flat cut-outs give nearly 0."""
    change = np.log(graph.similarity(as_complex(tracks.knots[side - 1])[None], TURN_REACH)[0])
    weights = np.abs(change.imag) / graph.stiffness
    return float(weights @ np.abs(change.real) / (weights @ np.abs(change.imag) + 1e-9))


def arcs(tracks: Pair, graphs: tuple[LineGraph, LineGraph], *, predicted: bool) -> Pair:
    """Tracks on arcs. If their paths were `predicted`, those stand where parts turn in depth."""
    share = 1.0
    if predicted:
        parted = [graph.parted(own.travel) for graph, own in zip(graphs, tracks, strict=True)]
        strain = np.mean(list(map(_strain, tracks, (0, 1), parted)))
        share = float(np.interp(strain, FLAT, (1, 0)))
        if not share:
            return tracks
    first, last = (
        replace(own, knots=own.knots + share * (_arcs(own, side, graphs[side]).knots - own.knots))
        for side, own in enumerate(tracks)
    )
    return first, last


def smoothed(
    motion: Motion, before: tuple[Motion, float] | None, after: tuple[Motion, float] | None
) -> Motion:
    """Paths that leave and reach each key at the velocity which the neighbouring gap gets too.

    A neighbour is its motion, on the same page, and the length of its gap over this one's.
    """
    hermite = (KNOTS * (1 - KNOTS) ** 2, KNOTS**2 * (KNOTS - 1))
    bent = []
    for tracks in motion.tracks:
        knots = np.array(tracks.knots)
        for key, neighbour in enumerate((before, after)):
            if neighbour is None:
                continue
            beyond, span = neighbour[0].tracks[1 - key], neighbour[1]
            theirs = np.tensordot(knot_slopes(1 - key), beyond.knots, 1) / span
            theirs = interpolate(beyond.lines.points, theirs, tracks.knots[-key])
            ours = np.tensordot(knot_slopes(key), tracks.knots, 1)
            # The harmonic mean of the speeds: a line at rest on either side eases to a stop.
            fast, slow = lengths(ours)[:, None], lengths(theirs)[:, None]
            shared = (ours * slow + theirs * fast) / np.maximum(fast + slow, 1e-9)
            knots += hermite[key][:, None, None] * (shared - ours)
        bent.append(replace(tracks, knots=knots))
    return replace(motion, tracks=(bent[0], bent[1]))
