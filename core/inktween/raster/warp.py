"""Both keys' ink brought to one time, as the networks take it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inktween.arrays import Floats
from inktween.lines import read_at
from inktween.motion import Motion
from inktween.raster.pixels import centres_of, nearest
from inktween.raster.ribbon import Deposit, Ribbon

FARTHEST = 16.0  # Pixels from a centre line within which `align` takes ink to be part of it.
MOST_SPREAD = 3.0  # A greater ratio of widths is a mismatch or a junction, not a change of weight.


@dataclass(frozen=True)
class Aligned:
    """Two keys at one time. All is float32, and ink is 1 on lines."""

    ink0: Floats  # (H, W) the keys
    ink1: Floats
    flow0: Floats  # (H, W, 2) added to a pixel's (x, y), gives its place in the key
    flow1: Floats
    warped0: Floats  # (H, W) all of a key's lines at this time, hidden ones too
    warped1: Floats
    fusion: Floats  # (H, W) the weight of `warped0`
    frame: Floats  # (H, W) the result without a network


def align(ink0: Floats, ink1: Floats, motion: Motion, t: float) -> Aligned:
    """Bring two keys to time `t`. The motion is in the pixels of the ink."""
    first, last = motion.tracks
    ribbons = Ribbon.of(ink0, first.lines, FARTHEST), Ribbon.of(ink1, last.lines, FARTHEST)
    return align_ribbons(ribbons, motion, t)


def align_ribbons(ribbons: Sequence[Ribbon], motion: Motion, t: float) -> Aligned:
    """`align` for keys that are already shared out among their tracks, as for many times."""
    shape = ribbons[0].ink.shape
    flows, warped, shown = [], [], []
    for side, (ribbon, tracks) in enumerate(zip(ribbons, motion.tracks, strict=True)):
        points, spread = tracks.at(t), spread_at(ribbons, motion, side, t)
        whole = ribbon.laid(points, spread, shape)
        flows.append(_flow(whole, shape))
        warped.append(whole.image(shape))
        shown.append(ribbon.laid(points, spread * motion.shown(t)[side], shape).image(shape))
    frame = np.maximum(*shown)
    # The nearer key is preferred unless the other explains the frame clearly better.
    misses = np.abs(warped[1] - frame) - np.abs(warped[0] - frame)
    fusion = (misses > (-0.05 if t <= 0.5 else 0.05)).astype(np.float32)
    return Aligned(
        ribbons[0].ink, ribbons[1].ink, flows[0], flows[1], warped[0], warped[1], fusion, frame
    )


def spread_at(ribbons: Sequence[Ribbon], motion: Motion, side: int, t: float) -> Floats:
    """(P,) the factor that takes one key's line widths toward their partners' by time `t`."""
    own = ribbons[side].widths
    there = partner_values(ribbons, motion, side, [ribbon.widths for ribbon in ribbons])
    ratio = np.clip(there / np.maximum(own, 1e-9), 1 / MOST_SPREAD, MOST_SPREAD)
    return 1 + elapsed(side, t) * (ratio - 1)


def partner_values(
    ribbons: Sequence[Ribbon], motion: Motion, side: int, values: Sequence[Floats]
) -> Floats:
    """What each point's line has in the other key; its own value where there is no such line."""
    tracks, result = motion.tracks[side], values[side].copy()
    shared = np.flatnonzero(tracks.shared)
    shared = shared[read_at(1.0 * (ribbons[1 - side].reach > 0), tracks.partners[shared]) > 0.99]
    result[shared] = read_at(values[1 - side], tracks.partners[shared])
    return result


def elapsed(side: int, t: float) -> float:
    """How far time `t` is from one key toward the other, in 0..1."""
    return min(max(1 - t if side else t, 0.0), 1.0)


def _flow(deposit: Deposit, shape: tuple[int, ...]) -> Floats:
    """The backward flow of the ink, and for every other pixel that of the nearest ink."""
    flow = np.zeros((shape[0] * shape[1], 2), np.float32)
    if not len(deposit.pixels):
        return flow.reshape(*shape, 2)
    flow[deposit.pixels] = deposit.sources - centres_of(deposit.pixels, shape[1])
    return flow.take(nearest(deposit.image(shape) > 0), axis=0)
