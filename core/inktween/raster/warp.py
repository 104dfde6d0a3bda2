"""Both keys' ink brought to one time, as the networks take it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from inktween.arrays import Floats, Ints
from inktween.lines import Lines, read_at
from inktween.motion import KNOTS, Motion, Tracks
from inktween.raster.along import neighbours, relaxed
from inktween.raster.pixels import nearest
from inktween.raster.ribbon import Deposit, Ribbon
from inktween.raster.tidy import line_weights, piece_areas, without_crumbs

FARTHEST = 16.0  # Pixels from a centre line within which `align` takes ink to be part of it.
GROWTH = 4.0  # A greater ratio of widths is a mismatch, not a change of weight.
STEADY = 14  # Points either way, over which a change of weight or colour is evened out.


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


@dataclass(frozen=True)
class MovingInk:
    """Both keys' ink on their tracks; all that `align` needs and that does not depend on time."""

    ribbons: Sequence[Ribbon]
    motion: Motion  # in the ribbons' pixels
    growth: Sequence[Floats]  # for each key (P,): its lines' width in the other, over their own

    @classmethod
    def of(cls, ribbons: Sequence[Ribbon], motion: Motion) -> MovingInk:
        scales = [np.log(np.maximum(ribbon.widths, 0.5)) for ribbon in ribbons]
        changes = line_changes(ribbons, motion, scales)
        return cls(ribbons, motion, [np.exp(change).clip(1 / GROWTH, GROWTH) for change in changes])

    @cached_property
    def width(self) -> float:
        """The usual width of the lines."""
        widths = np.concatenate([ribbon.widths[ribbon.reach > 0] for ribbon in self.ribbons])
        return float(np.median(widths)) if len(widths) else 1.0

    @cached_property
    def _paths(self) -> list[Tracks]:
        """The tracks without jitter finer than a line is wide, which would fray its edges."""
        paths = []
        for tracks, ribbon in zip(self.motion.tracks, self.ribbons, strict=True):
            lines, step = tracks.lines, np.mean(tracks.lines.masses) if len(ribbon.widths) else 1
            rounds = np.minimum(
                0.7 * (np.maximum(ribbon.widths, 2 * ribbon.reach - 4) / step) ** 2, 60
            )
            most = int(np.ceil(rounds.max(initial=1)))
            shifts = Lines(np.hstack(list(tracks.knots - lines.points)), lines.offsets)
            calm = np.stack(np.hsplit(relaxed(shifts, most, rounds / most).points, len(KNOTS)))
            paths.append(replace(tracks, knots=lines.points + calm))
        return paths

    @cached_property
    def _piece_areas(self) -> list[Ints]:
        return [piece_areas(ribbon) for ribbon in self.ribbons]

    def laid(self, side: int, t: float, weights: Floats | float = 1.0) -> Deposit:
        """One key's ink at time `t`, with its lines' widths multiplied by the weights."""
        ribbon, spread = self.ribbons[side], 1 + elapsed(side, t) * (self.growth[side] - 1)
        return ribbon.laid(self._paths[side].at(t), spread * weights, ribbon.ink.shape)

    def shown(self, t: float) -> list[Deposit]:
        """The ink that each key gives to the frame at time `t`."""
        weights = [line_weights(self.motion, side, t, self.width) for side in (0, 1)]
        deposits = [self.laid(side, t, weights[side]) for side in (0, 1)]
        shape = self.ribbons[0].ink.shape
        return without_crumbs(deposits, weights, self._piece_areas, self.motion, shape, self.width)

    def aligned(self, t: float, shown: Sequence[Deposit] = ()) -> Aligned:
        """Both keys at time `t`. A caller that has `shown(t)` already may pass it."""
        ink0, ink1 = (ribbon.ink for ribbon in self.ribbons)
        whole = [self.laid(side, t) for side in (0, 1)]
        warped0, warped1 = (deposit.image(ink0.shape) for deposit in whole)
        flow0, flow1 = (_flow(deposit, ink0.shape) for deposit in whole)
        frame = np.maximum(*(deposit.image(ink0.shape) for deposit in shown or self.shown(t)))
        # The nearer key is preferred unless the other explains the frame clearly better.
        misses = np.abs(warped1 - frame) - np.abs(warped0 - frame)
        fusion = (misses > (-0.05 if t <= 0.5 else 0.05)).astype(np.float32)
        return Aligned(ink0, ink1, flow0, flow1, warped0, warped1, fusion, frame)


def align(ink0: Floats, ink1: Floats, motion: Motion, t: float) -> Aligned:
    """Bring two keys to time `t`. The motion is in the pixels of the ink."""
    first, last = motion.tracks
    ribbons = Ribbon.of(ink0, first.lines, FARTHEST), Ribbon.of(ink1, last.lines, FARTHEST)
    return MovingInk.of(ribbons, motion).aligned(t)


def line_changes(
    ribbons: Sequence[Ribbon], motion: Motion, values: Sequence[Floats]
) -> list[Floats]:
    """For each key, how a value (P, ...) of its lines differs in the other; 0 with no partner."""
    changes = []
    for side, tracks in enumerate(motion.tracks):
        change = np.zeros_like(values[side])
        shared = np.flatnonzero(tracks.shared & (ribbons[side].reach > 0))
        shared = shared[ribbons[1 - side].reach[tracks.partners[shared].astype(np.intp)] > 0]
        change[shared] = read_at(values[1 - side], tracks.partners[shared]) - values[side][shared]
        # Both values are disturbed wherever another line meets this one.
        steady = np.sort(neighbours(tracks.lines, change, STEADY), axis=0)[STEADY]
        changes.append(neighbours(tracks.lines, steady, STEADY // 2).mean(axis=0))
    return changes


def elapsed(side: int, t: float) -> float:
    """How far time `t` is from one key toward the other, in 0..1."""
    return min(max(1 - t if side else t, 0.0), 1.0)


def _flow(deposit: Deposit, shape: tuple[int, ...]) -> Floats:
    """The backward flow of the ink, and for every other pixel that of ink near it."""
    if not len(deposit.pixels):
        return np.zeros((*shape, 2), np.float32)
    y, x = np.divmod(deposit.pixels, shape[1])
    shifts = deposit.sources - np.column_stack([x, y])
    coarse = np.zeros((shape[0] // 2 + 1, shape[1] // 2 + 1, 2), np.float32)
    inked = np.zeros(coarse.shape[:2], bool)
    coarse[y // 2, x // 2], inked[y // 2, x // 2] = shifts, True
    filled = coarse.reshape(-1, 2).take(nearest(inked), axis=0)
    flow = filled.repeat(2, axis=1).repeat(2, axis=0)[: shape[0], : shape[1]]
    flow[y, x] = shifts
    return flow
