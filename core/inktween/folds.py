"""Shapes that shut to a line, the seam, as eyes and mouths do.

Matching gives a line one partner, but both lids, and all between them, must go to the seam.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.contours import Contours
from inktween.fields import local_fit
from inktween.lines import Lines, as_complex, as_points, shifted
from inktween.motion import FADE, Pair, Tracks, progress
from inktween.raster.pixels import components, dilated, eroded, look_up

NARROWEST = 16.0  # Pixels from end to end of a seam: its width, in which the rest is measured.
WINDING = 1.4  # It is at most this long.
TOUCHING, LASH = 0.06, 0.3  # A lash comes this near to it, and reaches no farther than this.
LASHES = 1.0  # All the lines that touch it are no longer than this together.
OTHER_LIP, CORNER = 0.4, 0.5  # The shape has so much line left over, this near to both its ends.
WIDTHS, ASIDE = (0.25, 1.5), 0.3  # How wide the shape may be, and how far off centre.
CROWD = 0.7  # In its place, the seam's key has no more other line than this.
LOYAL = 0.8  # At least this share of the seam has no partner outside the shape.
ENCLOSED = 0.45  # The shape has two sides over this share of its own width.
SAMPLES, MOST_SEAMS = 300, 32  # of a key; they bound the time
SIZE = 48  # The shape is looked for on a grid where a width is this many pixels.
LEAK = 2  # There, gaps in its outline of up to twice this are closed,
_ACROSS = np.ones((17, 1), np.uint8)  # and lids that do not meet are linked over this.


def _left_over(tracks: Tracks, ends: Array) -> tuple[Floats, Floats]:
    """For seams with complex `ends` (2, N), two measures of the lines that have no partner.

    They are how far the nearest lies from the worse end, and how much lies around the middle.
    """
    spare = np.flatnonzero(~tracks.shared)
    step = len(spare) // SAMPLES + 1
    points, masses = tracks.lines.points[spare[::step]], tracks.lines.masses[spare[::step]] * step
    widths = np.maximum(np.abs(ends[1] - ends[0]), 1)
    *tips, middle = (cdist(as_points(own), points) for own in (*ends, ends.mean(axis=0)))
    gaps = np.maximum(*(own.min(axis=1, initial=np.inf) for own in tips))
    return gaps / widths, np.einsum("np,p->n", middle < widths[:, None], masses) / widths


def _seams(shut: Tracks, opened: Tracks, contours: Contours, side: int) -> list[Ints]:
    """The points of the plain contours that have line left over around them in the other key."""
    lines, count = shut.lines, len(shut.lines.offsets) - 1
    ends = lines.ends[np.array([(own[0], own[-1] - count) for own in contours.chains])].T
    widths = np.abs(np.subtract(*as_complex(lines.points)[ends]))
    sizes = np.bincount(contours.owners, lines.steps)
    plain = np.flatnonzero((widths > NARROWEST) & (sizes < WINDING * widths))
    gaps, theirs = _left_over(opened, as_complex(shut.knots[side - 1, ends[:, plain]]))
    ours = _left_over(shut, as_complex(lines.points[ends[:, plain]]))[1]
    likely = plain[(gaps < CORNER) & (theirs - ours > OTHER_LIP) & (ours < CROWD)]
    return list(map(contours.points, likely[np.argsort(-widths[likely])[:MOST_SEAMS]]))


def _frames(shut: Tracks, seam: Ints) -> tuple[Array, Array]:
    """(K,) complex: a seam's middle and its width at each knot, as the lines around carry them."""
    points, around = as_complex(shut.lines.points), shut.shared.copy()
    around[seam] = False
    middle, width = points[seam].mean(), points[seam[-1]] - points[seam[0]]
    if not around.any():
        return np.full(len(shut.knots), middle), np.full(len(shut.knots), width)
    near = np.flatnonzero(around)[:: around.sum() // SAMPLES + 1]
    offsets, moves = points[near][None] - middle, as_complex(shut.knots[:, near]) - points[near]
    shifts, slopes = local_fit(offsets, moves[:, None], (np.abs(offsets) + abs(width)) ** -3)
    return middle + shifts[:, 0], width * (1 + slopes[:, 0])


def _on_grid(places: Array) -> Floats:
    return as_points((places + 1.5 + 1.5j) * SIZE)


def _open_shape(lines: Lines, places: Array, spare: Mask, lips: Mask) -> Mask | None:
    """On the grid, all of the shape of spare lines that has the `lips`, if it fits the seam.

    `places` (P,) are complex, with the seam from about -1/2 to 1/2.
    """
    if not lips.any():
        return None
    starts, canvas = np.flatnonzero(spare), np.zeros((3 * SIZE, 3 * SIZE), np.uint8)
    steps = np.column_stack([starts, starts + (lines.continues & shifted(spare, -1))[starts]])
    cv2.polylines(canvas, list(np.rint(_on_grid(places[steps])).astype(np.int32)), False, [1])
    ink = dilated(canvas > 0, LEAK)
    linked = cv2.morphologyEx(ink.view(np.uint8), cv2.MORPH_CLOSE, _ACROSS)
    rooms = components(linked == 0, 4)[1]
    pieces = components(rooms != rooms[0, 0])[1]
    shape = pieces == np.bincount(look_up(pieces, _on_grid(places[lips]))).argmax()
    low, high = np.flatnonzero((shape & (canvas > 0)).any(axis=0))[[0, -1]] / SIZE - 1.5
    fits = WIDTHS[0] < high - low < WIDTHS[1] and abs(high + low) < 2 * ASIDE
    body = dilated(eroded(shape, LEAK + 2), 2)  # Bare lines are too thin to stay.
    closed = (body & ~ink).any() and body.any(axis=0).sum() > ENCLOSED * SIZE * (high - low)
    return shape if fits and closed else None


def _with_lashes(lines: Lines, seam: Ints) -> Mask | None:
    """The seam's points and those of its lashes. None if it touches much line, as creases do."""
    points, starts = as_complex(lines.points), lines.offsets[:-1]
    start, stop = points[seam[[0, -1]]]
    own = (points - (start + stop) / 2) / (stop - start)
    on_seam = np.zeros(len(own), bool)
    on_seam[seam] = True
    level = np.interp(own.real, np.maximum.accumulate(own.real[seam]), own.imag[seam])
    aside = np.hypot(own.imag - level, np.maximum(np.abs(own.real) - 0.5, 0))
    touching = np.minimum.reduceat(np.where(on_seam, 1, aside), starts) < TOUCHING
    sizes = np.add.reduceat(lines.steps, starts)[touching] / abs(stop - start)
    if sizes.max(initial=0) > 2 * LASH or sizes.sum() > LASHES:
        return None
    beside = np.logical_and.reduceat((aside < LASH) & (np.abs(own.real) < 0.45), starts)
    return on_seam | (touching & beside)[lines.owners]


def _folded(tracks: Pair, side: int, seam: Ints, free: Sequence[Mask]) -> Pair:
    """The tracks, with the other key's shape shutting to a seam of key `side`, if it has one."""
    shut, opened = tracks[side], tracks[1 - side]
    on_seam = _with_lashes(shut.lines, seam)
    if on_seam is None:
        return tracks
    middles, widths = _frames(shut, seam)
    own = (as_complex(shut.lines.points) - middles[-side]) / widths[-side]
    places = (as_complex(opened.lines.points) - middles[side - 1]) / widths[side - 1]
    line, near = own[seam], np.abs(places) < 1.4
    lips = near & opened.shared & on_seam[opened.partners.astype(np.intp)]
    spare = lips | near & ~(opened.shared | opened.folded)
    area = _open_shape(opened.lines, places, spare, lips)
    if area is None:
        return tracks
    shape = spare & look_up(area, _on_grid(places))
    loyal = (~shut.shared | shape[shut.partners.astype(np.intp)])[seam].mean()
    crowd = shut.lines.masses[look_up(area, _on_grid(own)) & ~on_seam].sum() / abs(widths[-side])
    if loyal < LOYAL or crowd > CROWD:
        return tracks
    moving, span = shape & free[1 - side], np.sort(places.real[shape])[[0, -1]]
    along = np.interp(places.real[moving], span, line.real[[0, -1]])
    goals = np.interp(along, np.maximum.accumulate(line.real), line)
    between = places[moving] + progress(1 - side)[..., 0] * (goals - places[moving])
    knots = opened.knots.copy()
    knots[:, moving] = as_points(middles[:, None] + widths[:, None] * between)
    opened = replace(_lasting(opened, shape, moving, 1 - FADE), knots=knots)
    shut = _lasting(shut, on_seam, on_seam & free[side], FADE)
    return (opened, shut) if side else (shut, opened)


def _lasting(tracks: Tracks, folded: Mask, leaving: Mask, lifetime: float) -> Tracks:
    return replace(
        tracks,
        shared=tracks.shared & ~leaving,
        lifetimes=np.where(leaving, lifetime, tracks.lifetimes),
        folded=tracks.folded | folded,
    )


def fold(tracks: Pair, contours: Sequence[Contours], free: Sequence[Mask]) -> Pair:
    """Tracks in which such a shape is drawn from its own key until it is shut."""
    for side in (0, 1):
        for seam in _seams(tracks[side], tracks[1 - side], contours[side], side):
            tracks = _folded(tracks, side, seam, free)
    return tracks
