"""How the lines of a painted figure move: as one whole drawing, which its colour can follow.

Bare lines may be cut, doubled or pulled apart and still read as a drawing. An outline cannot leave
its fill, so it is drawn whole from the nearer key, and moves smoothly where its match is in doubt.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from inktween.arrays import Floats, Mask
from inktween.fields import local_fit
from inktween.graph import LineGraph
from inktween.lines import as_complex, as_points, lengths
from inktween.motion import LASTING, Motion, Tracks
from inktween.pins import Pins
from inktween.sketch import one_per_cell
from inktween.steering import Pinning

NODE_SPACING, NEIGHBOURS = 10.0, 28
UNMATCHED_TRUST = 0.15  # What a line without a partner counts for, beside one that has one.
SURE, DOUBTFUL = 0.97, 0.8  # Shares of partnered neighbours: motion is kept, or wholly smoothed.


def with_counterparts(motion: Motion, painted: Sequence[Mask]) -> list[Mask]:
    """Each key's painted points, and its lines that mostly meet the other key's painted ones."""
    if not all(len(mask) for mask in painted):
        return list(painted)
    masks = []
    for side, tracks in enumerate(motion.tracks):
        meets = painted[1 - side][tracks.partners.astype(np.intp)]
        masks.append(painted[side] | (tracks.lines.per_line(meets) > 0.5)[tracks.lines.owners])
    return masks


def as_painted(motion: Motion, painted: Sequence[Mask], pins: Pins) -> Motion:
    """The motion on the page, for keys whose `painted` points belong with flat colour."""
    if not any(mask.any() for mask in painted):
        return motion
    first, last = (
        replace(
            tracks,
            knots=_calmed(tracks, mask),
            shared=tracks.shared | mask,
            lifetimes=np.where(mask, LASTING, tracks.lifetimes),
        )
        for tracks, mask in zip(motion.tracks, painted, strict=True)
    )
    if len(pins.ends) and len(first.places) and len(last.places):
        graphs = [LineGraph.of(tracks.lines) for tracks in (first, last)]
        first, last = Pinning(graphs, pins).obey((first, last))
    return replace(motion, tracks=(first, last))


def _calmed(tracks: Tracks, painted: Mask) -> Floats:
    """The knots, with those of painted points in doubt replaced by their neighbourhood's."""
    points = tracks.lines.points
    shifts = tracks.knots - points
    moving = lengths(shifts).max(axis=0) > 1e-6
    chosen = np.flatnonzero(painted & moving)
    if not len(chosen):
        return tracks.knots
    nodes = one_per_cell(points, NODE_SPACING)
    ranks = np.arange(1, min(NEIGHBOURS, len(nodes)) + 1)
    distances, near = cKDTree(points[nodes]).query(points[chosen], ranks)
    near = nodes[near]
    weights = (1 - (distances / (distances[:, -1:] + 1)) ** 2) ** 2
    partnered = (weights * tracks.shared[near]).sum(axis=1) / weights.sum(axis=1)
    weights *= np.where(tracks.shared, 1, UNMATCHED_TRUST)[near]
    offsets = as_complex(points[near] - points[chosen, None])
    smooth = as_points(local_fit(offsets, as_complex(shifts)[:, near], weights)[0])
    doubt = np.clip((SURE - partnered) / (SURE - DOUBTFUL), 0, 1)[:, None]
    shifts[:, chosen] += doubt * (smooth - shifts[:, chosen])
    return points + shifts
