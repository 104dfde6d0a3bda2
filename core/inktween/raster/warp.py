"""Both keys' ink brought to one time, as the networks take it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from inktween.arrays import Floats, Mask
from inktween.lines import Lines, read_at
from inktween.motion import KNOTS, Motion, Tracks
from inktween.raster.along import neighbours, relaxed
from inktween.raster.placement import Boxes, reaching
from inktween.raster.ribbon import NO_INK, Deposit, Ribbon
from inktween.raster.tidy import line_weights, without_crumbs

GROWTH = 4.0  # A greater ratio of widths is a mismatch, not a change of weight.
ROUGH = 0.07, 0.15  # How much widths waver, from the most for one pen line to a sketch's bundles.
STEADY = 14  # Points either way, over which a change of weight or colour is evened out.


@dataclass(frozen=True)
class Aligned:
    """Two keys at one time. Ink is float32, and 1 on lines."""

    ink0: Floats  # (H, W) the keys
    ink1: Floats
    nearer: Deposit  # all of the nearer key's lines at this time, hidden ones too
    farther: Callable[[Boxes | None], Deposit]  # lays the other's: everywhere, or in some boxes
    shown: Sequence[Deposit]  # what each gives to the frame, unless that was supplied
    frame: Floats  # (H, W) the result without a network


@dataclass(frozen=True)
class MovingInk:
    """Both keys' ink on their tracks, with all that does not depend on time."""

    ribbons: Sequence[Ribbon]
    motion: Motion  # in the ribbons' pixels
    growth: Sequence[Floats]  # for each key (P,): its lines' width in the other, over their own
    paths: Sequence[Tracks]  # the motion's, without jitter

    @classmethod
    def of(
        cls, ribbons: Sequence[Ribbon], motion: Motion, partnered: Sequence[Mask] = ()
    ) -> MovingInk:
        """`partnered` marks each key's points with a real partner, if not all shared ones have."""
        scales = [np.log(np.maximum(ribbon.widths, 0.5)) for ribbon in ribbons]
        partnered = partnered or [tracks.shared for tracks in motion.tracks]
        changes = line_changes(ribbons, motion, partnered, scales)
        growth = list(map(_growth, ribbons, scales, changes))
        return cls(ribbons, motion, growth, list(map(_calm, motion.tracks, ribbons)))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.ribbons[0].ink.shape

    @cached_property
    def width(self) -> float:
        """The usual width of the lines."""
        widths = np.concatenate([ribbon.widths[ribbon.reach > 0] for ribbon in self.ribbons])
        return float(np.median(widths)) if len(widths) else 1.0

    def shown(self, t: float, nearer: Deposit | None = None) -> list[Deposit]:
        """The ink that each key gives to the frame at `t`. Most is in the `nearer`, if given."""
        weights = [line_weights(self.motion, side, t, self.width) for side in (0, 1)]
        deposits = []
        for side, own in enumerate(weights):
            if nearer and side == (t > 0.5):
                plain = neighbours(self.paths[side].lines, own, 2).min(axis=0) == 1
                kept = nearer.chosen(plain[nearer.carriers])
                deposits.append(Deposit.joined([kept, self._laid(side, t, own, ~plain)]))
            else:
                deposits.append(self._laid(side, t, own))
        return without_crumbs(deposits, weights, self.ribbons, self.motion, self.width)

    def aligned(self, t: float, frame: Floats | None = None) -> Aligned:
        """Both keys at time `t`, with the frame that they give, or with another."""
        near = int(t > 0.5)
        nearer, farther = self._laid(near, t), partial(self._laid_in, 1 - near, t)
        shown = self.shown(t, nearer) if frame is None else []
        frame = Deposit.joined(shown).image(self.shape) if frame is None else frame
        return Aligned(self.ribbons[0].ink, self.ribbons[1].ink, nearer, farther, shown, frame)

    def _laid_in(self, side: int, t: float, boxes: Boxes | None) -> Deposit:
        if boxes == []:
            return NO_INK
        lines, spread = self.paths[side].lines_at(t), self._spread(side, t)
        reach = self.ribbons[side].reach * np.maximum(spread, 1) + lines.steps
        return self.ribbons[side].laid(lines.points, spread, reaching(lines.points, reach, boxes))

    def _laid(
        self, side: int, t: float, weights: Floats | float = 1.0, only: Mask | bool = True
    ) -> Deposit:
        spread = self._spread(side, t) * weights
        return self.ribbons[side].laid(self.paths[side].at(t), spread, only)

    def _spread(self, side: int, t: float) -> Floats:
        return (self.growth[side] - 1.0) * elapsed(side, t) + 1.0


def _growth(ribbon: Ribbon, scales: Floats, changes: Floats) -> Floats:
    """Ratios of width, from their logarithms. A short or rough line has no sure one of its own."""
    lines, usual = ribbon.lines, np.median(changes[changes != 0]) if changes.any() else 0
    counts = np.diff(lines.offsets)[lines.owners]
    wavering = np.abs(np.subtract(*neighbours(lines, scales, 4, 8)))[ribbon.reach > 0]
    evenness = np.interp(np.median(wavering), ROUGH, (1, 0)) if len(wavering) else 1
    trust = np.clip(counts / STEADY - 0.5, 0, 1) * evenness
    return np.exp(usual + trust * (changes - usual)).clip(1 / GROWTH, GROWTH)


def _calm(tracks: Tracks, ribbon: Ribbon) -> Tracks:
    """The tracks without jitter finer than a line is wide, which would fray its edges."""
    lines, step = tracks.lines, np.mean(tracks.lines.masses) if len(ribbon.widths) else 1
    rounds = np.minimum(0.7 * (np.maximum(ribbon.widths, 2 * ribbon.reach - 4) / step) ** 2, 60)
    most = int(np.ceil(rounds.max(initial=1)))
    shifts = Lines(np.hstack(list(tracks.shifts), dtype=np.float32), lines.offsets)
    calm = np.stack(np.hsplit(relaxed(shifts, most, rounds / most).points, len(KNOTS)))
    return replace(tracks, knots=lines.points + calm)


def line_changes(
    ribbons: Sequence[Ribbon], motion: Motion, partnered: Sequence[Mask], values: Sequence[Floats]
) -> list[Floats]:
    """For each key, how a value (P, ...) of its lines differs in the other; 0 with no partner."""
    changes = []
    for side, tracks in enumerate(motion.tracks):
        change = np.zeros_like(values[side], np.float32)
        shared = np.flatnonzero(partnered[side] & (ribbons[side].reach > 0))
        shared = shared[ribbons[1 - side].reach[tracks.partners[shared].astype(np.intp)] > 0]
        change[shared] = read_at(values[1 - side], tracks.partners[shared]) - values[side][shared]
        # Both values are disturbed wherever another line meets this one.
        steady = np.sort(neighbours(tracks.lines, change, STEADY, 2), axis=0)[STEADY // 2]
        changes.append(neighbours(tracks.lines, steady, STEADY // 2).mean(axis=0))
    return changes


def elapsed(side: int, t: float) -> float:
    """How far time `t` is from one key toward the other, in 0..1."""
    return min(max(1 - t if side else t, 0.0), 1.0)
