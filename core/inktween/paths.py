"""The way from key to key: straight, in arcs, or on through the neighbouring keys."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inktween.arrays import Array, Floats
from inktween.coarse import Coarse
from inktween.fields import interpolate
from inktween.lines import PAGE, as_complex, lengths
from inktween.motion import KNOTS, Motion, Pair, Tracks, knot_slopes, mixed, progress
from inktween.search import Tree
from inktween.sketch import one_per_cell

TURN_REACH = 24.0  # Turning is averaged over this much line.
STRUT_SPACING, STRUTS = 12, 8  # Struts tie nearby lines that keep their distance.
SWING = (0.8, 1.2)  # Radians: predicted paths are better for smaller turns, arcs for larger.
FLAT = (0.12, 0.18)  # Strain: with less a drawing moves like cut-outs, with more it does not.
PIVOT_REACH = 70.0  # A point that hardly moves holds this much line to a straight path.


def _straight(tracks: Tracks, side: int) -> Tracks:
    own = tracks.lines.points
    return replace(tracks, knots=own + progress(side) * (tracks.knots[side - 1] - own))


def _struts(start: Floats, end: Floats) -> tuple[Array, Floats]:
    """(E, 2) pairs of nearby points, and a stiffness that is high where they move as one body."""
    nodes = one_per_cell(start, STRUT_SPACING)
    near = Tree(start[nodes]).several(start[nodes], STRUTS + 1)[1]
    pairs = np.column_stack([np.repeat(nodes, near.shape[1] - 1), nodes[near[:, 1:]].ravel()])
    before, after = (lengths(p[pairs[:, 1]] - p[pairs[:, 0]]) + 1 for p in (start, end))
    strain = np.log(after / before)
    strain -= np.median(strain) if len(strain) else 0
    return pairs, 0.3 / before * np.exp(-((strain / 0.2) ** 2))


def _arcs(tracks: Tracks, side: int, coarse: Coarse) -> Tracks:
    """As-rigid-as-possible paths: each bit of line turns evenly, and the bits stay connected."""
    knots = _straight(tracks, side).knots
    poses, graph = knots[:, coarse.nodes], coarse.parted(tracks.travel)
    start, end = graph.lines.points, poses[side - 1]
    struts, strut_stiffness = _struts(start, end)
    graph = replace(
        graph,
        edges=np.concatenate([graph.edges, struts]),
        stiffness=np.concatenate([graph.stiffness, strut_stiffness]),
    )
    before, after = graph.across(as_complex(start)), graph.across(as_complex(end))
    spin = graph.similarity(as_complex(end)[None], TURN_REACH)[0]
    overall = np.angle(spin.sum())  # Near half a turn, all parts must go the same way round.
    turn = overall + np.angle(spin * np.exp(-1j * overall))
    t = progress(side)[1:-1, 0]
    wanted = (1 - t) * before * np.exp(1j * t * turn) + t * after * np.exp(1j * (t - 1) * turn)
    reach = np.minimum(PIVOT_REACH * (1 + (lengths(end - start) / 8) ** 2), 3 * PAGE)
    bends = graph.reshaped(as_complex(poses[1:-1]), wanted, reach) - poses[1:-1]
    knots[1:-1] += coarse.between(bends.swapaxes(0, 1)).swapaxes(0, 1)
    return replace(tracks, knots=knots)


def straight(tracks: Pair) -> Pair:
    return _straight(tracks[0], 0), _straight(tracks[1], 1)


def arcs(tracks: Pair, coarse: Sequence[Coarse]) -> Pair:
    return _arcs(tracks[0], 0, coarse[0]), _arcs(tracks[1], 1, coarse[1])


def _flat_swing(tracks: Tracks, side: int, coarse: Coarse) -> float:
    """1 if lines turn far and keep their length as they do, like cut-outs; else 0."""
    graph = coarse.graph
    before, after = graph.across(as_complex(tracks.knots[[-side, side - 1]])[:, coarse.nodes])
    change = np.log((after * before.conj() + 1e-6) / (np.abs(before) ** 2 + 1e-6))
    weights = change.imag**2 * np.abs(before) * ~graph.is_join
    if not weights.any():
        return 0.0
    turn, stretch = (
        np.average(np.abs(part), weights=weights) for part in (change.imag, change.real)
    )
    return float(np.interp(turn, SWING, (0, 1)) * np.interp(stretch / (turn + 1e-9), FLAT, (1, 0)))


def with_swings(tracks: Pair, coarse: Sequence[Coarse]) -> Pair:
    """Predicted paths, which cut the corner of a wide swing, with true arcs if there is one."""
    share = np.mean(list(map(_flat_swing, tracks, (0, 1), coarse)))
    if not share:
        return tracks
    first, last = (
        replace(own, knots=own.knots + share * (arc.knots - own.knots))
        for own, arc in zip(tracks, arcs(tracks, coarse), strict=True)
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
            theirs = mixed(knot_slopes(1 - key), beyond.knots) / span
            theirs = interpolate(beyond.lines.points, theirs, tracks.knots[-key])
            ours = mixed(knot_slopes(key), tracks.knots)
            # The harmonic mean of the speeds: a line at rest on either side eases to a stop.
            fast, slow = lengths(ours)[:, None], lengths(theirs)[:, None]
            shared = (ours * slow + theirs * fast) / np.maximum(fast + slow, 1e-9)
            knots += hermite[key][:, None, None] * (shared - ours)
        bent.append(replace(tracks, knots=knots))
    return replace(motion, tracks=(bent[0], bent[1]))
