"""The lines of a gap's frames: both keys' ink, in colour, over the paper and the flats."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.lines import Lines, lengths
from inktween.motion import Motion
from inktween.raster.along import neighbours
from inktween.raster.finishing import WIDEST, redrawn, with_finish
from inktween.raster.keys import Key, Pen
from inktween.raster.pixels import (
    nearest_entries,
    premultiplied,
    resized,
    sample,
    scattered,
    shrunk,
    store,
)
from inktween.raster.placement import Placement, Window
from inktween.raster.ribbon import TRACE, Deposit, Ribbon
from inktween.raster.warp import MovingInk, elapsed, line_changes

SAME_COLOR = 0.1

_Marks = tuple[Ints, Floats, Floats, Mask]  # pixels of the stage, their ink, colour, and if painted


def line_colors(key: Key, lines: Lines) -> Floats:
    """(P, C) the premultiplied colour of a key's ink along lines in the pixels of its window."""
    colors, ink = (
        neighbours(lines, sample(layer, *lines.points.T), 3).sum(axis=0)
        for layer in (key.colors, key.ink)
    )
    return colors / np.maximum(ink, TRACE)[:, None]


class LineLayer:
    """The keys' ink, which fills a window of a picture of `shape`. The motion is in its pixels.

    `partnered` marks each key's points that have a partner, and `painted` those that outline flats.
    """

    def __init__(
        self,
        keys: Sequence[Key],
        window: Window,
        shape: tuple[int, ...],
        pen: Pen,
        motion: Motion,
        partnered: Sequence[Mask],
        painted: Sequence[Mask],
    ) -> None:
        self._keys, self._pen, self._partnered, self._painted = keys, pen, partnered, painted
        places = [tracks.knots.reshape(-1, 2) for tracks in motion.tracks]
        # The stage is the part of the picture that ink may reach.
        self.stage = Window.around(np.concatenate([*places, window.corners]), pen.reach, shape)
        self._window = window.within(self.stage)
        self._motion = Placement(1.0, -self.stage.origin).motion(motion)
        inks = [self._window.placed(key.ink, self.stage.shape) for key in keys]
        self._ink = self._moving(inks, self._motion, pen.reach)
        inward = Placement(1.0, -window.origin)
        colors = [
            line_colors(key, inward.lines(tracks.lines))
            for key, tracks in zip(keys, motion.tracks, strict=True)
        ]
        self._color_changes = line_changes(self._ink.ribbons, self._matched(motion), colors)
        for side, change in enumerate(self._color_changes):
            # A line that meets one of another colour, while its own is still in use, is mismatched.
            doubtful = np.flatnonzero(lengths(change) > 2 * SAME_COLOR)
            own, other = colors[side], colors[1 - side]
            kept = cKDTree(other).query(own[doubtful])[0] < SAME_COLOR
            change[doubtful[kept]] = 0

    @property
    def can_be_finished(self) -> bool:
        """Whether there are bare lines. The networks know no others."""
        pairs = zip(self._ink.ribbons, self._painted, strict=True)
        return any(ribbon.reach[~painted].any() for ribbon, painted in pairs)

    @cached_property
    def study(self) -> MovingInk:
        """The ink of the stage at the size that the networks take."""
        zoom = self._pen.zoom * max(1, self._pen.width / WIDEST)
        if zoom == 1:
            return self._ink
        shape = shrunk(self.stage.shape, max(self.stage.shape) / zoom)
        inks = [resized(ribbon.ink, shape) for ribbon in self._ink.ribbons]
        shrinking = Placement.resizing(Window.whole(self.stage.shape), shape)
        return self._moving(inks, shrinking.motion(self._motion), self._pen.reach / zoom)

    def draw(self, frame: Array, t: float, finish: tuple[Floats, Floats] | None) -> None:
        """Lay the lines at time `t` over a frame. `finish` is the study's, before and after."""
        near, deposits = int(t > 0.5), self._ink.shown(t)
        layers = [self._colored(deposits[side], side, t) for side in (1 - near, near)]
        if finish is not None:
            layers = [self._finished(layers, *finish)]
        stage = self.stage.of(frame)
        for pixels, ink, colors, _ in layers:
            where = np.divmod(pixels, stage.shape[1])
            behind = premultiplied(stage[where])
            stage[where] = store(behind + ink[:, None] * (colors - behind), stage[where])

    def _matched(self, motion: Motion) -> Motion:
        """The motion in which only points with a real partner count as shared."""
        first, last = (
            replace(tracks, shared=shared)
            for tracks, shared in zip(motion.tracks, self._partnered, strict=True)
        )
        return replace(motion, tracks=(first, last))

    def _moving(self, inks: Sequence[Floats], motion: Motion, reach: float) -> MovingInk:
        ribbons = [
            Ribbon.of(ink, tracks.lines, reach, key.inked[tracks.lines.owners])
            for ink, key, tracks in zip(inks, self._keys, motion.tracks, strict=True)
        ]
        return replace(MovingInk.of(ribbons, self._matched(motion)), motion=motion)

    def _colored(self, deposit: Deposit, side: int, t: float) -> _Marks:
        key = self._keys[side]
        x, y = (deposit.sources - self._window.origin).T
        colors = sample(key.colors, x, y) / np.maximum(sample(key.ink, x, y), 1e-6)[:, None]
        colors += elapsed(side, t) * self._color_changes[side][deposit.carriers]
        ink = deposit.ink
        if self._pen.aliased:  # A one-pixel line needs a lower threshold to stay unbroken.
            widths = self._ink.ribbons[side].widths[deposit.carriers]
            ink = 1.0 * (ink > np.clip(widths / 3, 0.3, 0.5))
        return deposit.pixels, ink.astype(np.float32), colors, self._painted[side][deposit.carriers]

    def _finished(self, layers: Sequence[_Marks], plain: Floats, finished: Floats) -> _Marks:
        """The layers as one, with the network's ink in the colour of the nearest line."""
        pixels, ink, colors, painted = (np.concatenate(part) for part in zip(*layers, strict=True))
        before = scattered(pixels, ink, self.stage.shape)
        if not before.any():
            return pixels, ink, colors, painted
        after = finished
        if after.shape != before.shape:
            shrinking = Placement.resizing(Window.whole(before.shape), finished.shape)
            after = with_finish(before, redrawn(plain, finished), finished, shrinking)
        inked = np.flatnonzero(np.maximum(before, after) > TRACE)
        pixels, sources = inked, nearest_entries(pixels, ink, before.shape, inked)
        ink = np.where(painted[sources], before.flat[pixels], after.flat[pixels])
        return pixels, ink.round() if self._pen.aliased else ink, colors[sources], painted[sources]
