"""Keeping lines whole and frames free of crumbs, where lines enter and leave."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from inktween.arrays import Floats
from inktween.lifetimes import Runs
from inktween.motion import Motion
from inktween.raster.along import neighbours
from inktween.raster.pixels import BODY, components
from inktween.raster.ribbon import Deposit, Ribbon

LAPSE = 6  # Line widths. A shorter gap in one of the nearer key's lines is drawn over.
CRUMB = 0.07  # Of the frame's size. A shorter piece that has been cut off a drawing is left out.


def line_weights(motion: Motion, side: int, t: float, width: float) -> Floats:
    """(P,) the share of its width that each point of a key is drawn with at time `t`.

    A line tapers only so far: any thinner, and pixels would break it into dots.
    """
    shown = motion.shown(t)[side]
    if side == (t > 0.5) and len(shown):
        drawn = shown > 0.5
        runs = Runs.of(motion.tracks[side].lines_at(t), drawn)
        lapses = ~runs.opens & ~runs.closes & (runs.lengths < LAPSE * width)
        shown = np.where(lapses[runs.owners] & ~drawn, 1, shown)
    return np.where(shown > 0.5, 0.5 + shown / 2, 0)


def without_crumbs(
    deposits: Sequence[Deposit],
    weights: Sequence[Floats],
    ribbons: Sequence[Ribbon],
    motion: Motion,
    width: float,
) -> list[Deposit]:
    """Both keys' ink, less the small pieces that cuts have parted from larger ones."""
    body = np.zeros(ribbons[0].ink.shape, bool)
    for deposit in deposits:
        body.put(deposit.pixels[deposit.ink > BODY], True)
    count, labels = components(body)
    areas = np.bincount(labels.take(np.flatnonzero(body)), minlength=count)
    small = areas < CRUMB * max(body.shape) * width
    small[0] = False
    if not small.any():
        return list(deposits)
    cut, whole = np.zeros((2, count), bool)
    pieces = []  # For each key, the piece that each entry is in or beside; or 0.
    for side, (deposit, tracks) in enumerate(zip(deposits, motion.tracks, strict=True)):
        own, carriers = labels.take(deposit.pixels), deposit.carriers
        beside = np.zeros(len(tracks.places), labels.dtype)
        np.maximum.at(beside, carriers, own)
        own = np.where(own > 0, own, neighbours(tracks.lines, beside, 1).max(axis=0)[carriers])
        at_cut = ~tracks.shared | (neighbours(tracks.lines, weights[side], 2).min(axis=0) == 0)
        cut[own[at_cut[carriers]]] = True
        whole[own[ribbons[side].areas[carriers] < 3 * areas[own]]] = True
        pieces.append(own)
    crumbs = cut & ~whole & small
    return [deposit.chosen(~crumbs[own]) for deposit, own in zip(deposits, pieces, strict=True)]
