"""How the lines of a painted figure move: as one whole drawing, which its colour can follow.

Bare lines may be cut, doubled or pulled apart and still read as a drawing. An outline cannot leave
its fill, so it is drawn whole from the nearer key, and moves smoothly where its match is in doubt.
Only loose details are drawn on and off as bare lines are.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inktween.arrays import Floats, Mask
from inktween.coarse import Coarse
from inktween.fields import local_fit
from inktween.graph import LineGraph
from inktween.lifetimes import Runs
from inktween.lines import as_complex, as_points, lengths, read_at
from inktween.motion import LASTING, Motion, Tracks
from inktween.pins import Pins
from inktween.raster.along import run_shares
from inktween.raster.keys import Key, Separated
from inktween.raster.paper import DIFFERENT, tone_of
from inktween.search import Tree
from inktween.sketch import one_per_cell
from inktween.steering import Pinning

NEIGHBOURS = 28
# Their spacing, and the partnered shares of them at which motion is wholly smoothed, and kept.
SCALES = (10.0, (0.8, 0.97)), (36.0, (0.65, 0.88))
UNMATCHED_TRUST = 0.15  # What a line without a partner counts for, beside one that has one.
AT_REST = 4.0  # A line that finds its partner this near is not dragged along by its neighbours.


def painted_points(pair: Separated, motion: Motion) -> tuple[list[Mask], list[Mask]]:
    """For each key's points: those of painted figures, and those of them that are never drawn off.

    The motion is in the pictures' pixels.
    """
    keys = list(zip(pair.keys, motion.tracks, strict=True))
    painted = [pair.under(key.painted, tracks.lines.points) for key, tracks in keys]
    if not any(mask.any() for mask in painted):
        return painted, painted
    if all(len(mask) for mask in painted):
        painted = list(map(_with_counterparts, motion.tracks, painted, painted[::-1]))
    loose = [_details(pair, key, tracks) | tracks.folded for key, tracks in keys]
    return painted, [painted[side] & ~loose[side] for side in (0, 1)]


def _with_counterparts(tracks: Tracks, own: Mask, other: Mask) -> Mask:
    """A key's painted points, and its lines that mostly meet the other key's painted ones."""
    meets = other[tracks.partners.astype(np.intp)]
    return own | (tracks.lines.per_line(meets) > 0.5)[tracks.lines.owners]


def _details(pair: Separated, key: Key, tracks: Tracks) -> Mask:
    """The stretches of line that only this key has, that end freely and that part no colours."""
    lines, pen = tracks.lines, pair.pen
    if not len(lines.points):
        return tracks.shared
    reach, ends = (pen.width / 2 + pen.fringe) * pen.zoom, lines.ends
    edges = borders = ~key.inked[lines.owners]
    if key.flats is not None:
        aside = lines.directions(2)[:, ::-1] * (-reach, reach)
        left, right = (pair.under(key.flats, lines.points + step) for step in (aside, -aside))
        borders = edges | (tone_of(left - right) > DIFFERENT)
    gaps, near = Tree(lines.points).several(lines.points[ends], 8)
    met = (gaps < reach) & (lines.owners[near] != lines.owners[ends, None])
    free, rooted = np.zeros((2, len(edges)), bool)
    free[ends] = ~met.any(axis=1)
    rooted[ends] = (met & edges[near]).any(axis=1)  # as the thin tip of a solid is
    runs = Runs.of(lines, tracks.shared)
    loose = (run_shares(runs, free) > 0) & (lines.per_line(rooted) == 0)[lines.owners]
    return ~tracks.shared & loose & (run_shares(runs, borders) < 0.25)


def as_painted(
    motion: Motion, painted: Sequence[Mask], outlines: Sequence[Mask], pins: Pins
) -> Motion:
    """The motion on the page, with the two masks of `painted_points`."""
    if not any(mask.any() for mask in painted):
        return motion
    first, last = (
        replace(
            tracks,
            knots=_calmed(tracks, mask),
            shared=tracks.shared | whole,
            lifetimes=np.where(whole, LASTING, tracks.lifetimes),
        )
        for tracks, mask, whole in zip(motion.tracks, painted, outlines, strict=True)
    )
    if len(pins.ends) and len(first.places) and len(last.places):
        graphs = [LineGraph.of(tracks.lines) for tracks in (first, last)]
        first, last = Pinning(graphs, pins).obey((first, last))
    return replace(motion, tracks=(first, last))


def without(motion: Motion, taken: Sequence[Mask]) -> Motion:
    """The motion in which these points of each key are never drawn."""
    first, last = (
        replace(
            tracks,
            lifetimes=np.where(mask, -1, tracks.lifetimes),
            returns=np.where(mask, np.inf, tracks.returns),
        )
        for tracks, mask in zip(motion.tracks, taken, strict=True)
    )
    return replace(motion, tracks=(first, last))


def _calmed(tracks: Tracks, painted: Mask) -> Floats:
    """The knots, with those of painted points in doubt replaced by their neighbourhood's."""
    points = tracks.lines.points
    shifts = tracks.knots - points
    chosen = painted & ~tracks.folded & (lengths(shifts).max(axis=0) > 1e-6)
    if not chosen.any():
        return tracks.knots
    trust = np.where(tracks.shared, 1, UNMATCHED_TRUST)
    at_rest = tracks.shared * np.exp(-((lengths(tracks.travel) / AT_REST) ** 2))
    graph, loose = LineGraph.of(tracks.lines), chosen * (1 - at_rest)
    in_figure, coarse = np.isin(graph.pieces, graph.pieces[tracks.shared]), Coarse.of(graph)
    beside = np.union1d(np.floor(coarse.places[chosen]), np.ceil(coarse.places[chosen]))
    asked = coarse.graph.lines.points[beside.astype(np.intp)]
    places = np.interp(coarse.places, beside, np.arange(len(beside)))  # among those asked
    # Lines without partners are calmed by those near them, and a lost part by its whole figure.
    for (spacing, bounds), applies in zip(SCALES, (loose, loose * in_figure), strict=True):
        nodes = one_per_cell(points, spacing)
        distances, near = Tree(points[nodes]).several(asked, NEIGHBOURS)
        near = nodes[near]
        weights = (1 - (distances / (distances[:, -1:] + 1)) ** 2) ** 2
        doubt = np.interp(np.average(tracks.shared[near], axis=1, weights=weights), bounds, (1, 0))
        offsets = as_complex(points)[near] - as_complex(asked)[:, None]
        smooth = local_fit(offsets, as_complex(shifts).take(near, axis=1), weights * trust[near])[0]
        smooth = as_points(read_at(smooth.T, places).T)
        shifts += (read_at(doubt, places) * applies)[:, None] * (smooth - shifts)
    return points + shifts
