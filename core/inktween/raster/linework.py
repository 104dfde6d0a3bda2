"""The lines of a gap's frames: both keys' ink, in colour, over the paper and the flats."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.lines import Lines, lengths
from inktween.motion import Motion
from inktween.options import Options
from inktween.raster.along import neighbours
from inktween.raster.finishing import WIDEST, finished_frames, redrawn, with_finish
from inktween.raster.keys import Key, Separated
from inktween.raster.paper import tone_of
from inktween.raster.pixels import (
    nearest_entries,
    premultiplied,
    resized,
    sample,
    scattered,
    shrunk,
    store,
    strongest,
)
from inktween.raster.placement import Placement, Window
from inktween.raster.ribbon import TRACE, Deposit, Ribbon
from inktween.raster.warp import Aligned, MovingInk, elapsed, line_changes

SAME_COLOR = 0.1


class _Marks(NamedTuple):
    pixels: Ints  # (N,) of the stage
    ink: Floats
    colors: Floats  # (N, C)
    tones: Floats
    painted: Mask

    def chosen(self, which: Ints) -> _Marks:
        return _Marks._make(column[which] for column in self)


def line_colors(key: Key, lines: Lines) -> Floats:
    """(P, C) the premultiplied colour of a key's ink along lines in the pixels of its window."""
    colors, ink = (
        neighbours(lines, sample(layer, *lines.points.T), 3).sum(axis=0)
        for layer in (key.colors, key.ink)
    )
    return colors / np.maximum(ink, TRACE)[:, None]


class LineLayer:
    """A pair's ink. The motion is in the pictures' pixels.

    `partnered` marks each key's points that have a partner, and `painted` those that outline flats.
    """

    def __init__(
        self, pair: Separated, motion: Motion, partnered: Sequence[Mask], painted: Sequence[Mask]
    ) -> None:
        window, pen, keys = pair
        self._keys, self._pen, self._partnered, self._painted = keys, pen, partnered, painted
        places = [tracks.knots.reshape(-1, 2) for tracks in motion.tracks]
        # The stage is the part of the picture that ink may reach.
        self.stage = Window.around(np.concatenate([*places, window.corners]), pen.reach, pair.shape)
        self._window = window.within(self.stage)
        self._motion = Placement(1.0, -self.stage.origin).motion(motion)
        inward = Placement(1.0, -window.origin)
        colors = [
            line_colors(key, inward.lines(tracks.lines))
            for key, tracks in zip(keys, motion.tracks, strict=True)
        ]
        self._tones = [
            tone_of(own - premultiplied(key.blank[0, 0]))
            for own, key in zip(colors, keys, strict=True)
        ]
        inks = [self._window.placed(key.ink, self.stage.shape) for key in keys]
        self._ink = self._moving(inks, self._motion, pen.reach)
        self._color_changes = line_changes(self._ink.ribbons, self._matched(motion), colors)
        for side, change in enumerate(self._color_changes):
            # A line that meets one of another colour, while its own is still in use, is mismatched.
            doubtful = np.flatnonzero(lengths(change) > 2 * SAME_COLOR)
            in_use = cKDTree(colors[1 - side]).query(colors[side][doubtful])[0] < SAME_COLOR
            change[doubtful[in_use]] = 0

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

    def painters(
        self, times: Sequence[float], options: Options
    ) -> Iterator[Callable[[Array], None]]:
        """For each time, what lays its lines over a frame."""
        shown: dict[float, list[Deposit]] = {}  # Laid for the network, and not yet drawn.

        def aligned(t: float) -> tuple[float, Aligned]:
            if self.study is self._ink:
                shown[t] = self._ink.shown(t)
            return t, self.study.aligned(t, shown.get(t, ()))

        finishes: Iterator[tuple[Floats, Floats] | None] = repeat(None)
        if options.model != "none" and self.can_be_finished:
            finishes = finished_frames(map(aligned, times), self.study.motion, options)
        for t, finish in zip(times, finishes, strict=False):
            yield partial(self._draw, t, shown.pop(t, []) or self._ink.shown(t), finish)

    def _draw(
        self, t: float, shown: Sequence[Deposit], finish: tuple[Floats, Floats] | None, frame: Array
    ) -> None:
        parts = [self._colored(deposit, side, t) for side, deposit in enumerate(shown)]
        marks = _Marks._make(map(np.concatenate, zip(*parts, strict=True)))
        stage = self.stage.of(frame)
        marks = marks.chosen(strongest(marks.pixels, marks.ink * marks.tones, stage[..., 0].size))
        if finish is not None and len(marks.pixels):
            marks = self._finished(marks, *finish)
        where = np.divmod(marks.pixels, stage.shape[1])
        behind = premultiplied(stage[where])
        stage[where] = store(behind + marks.ink[:, None] * (marks.colors - behind), stage[where])

    def _matched(self, motion: Motion) -> Motion:
        """The motion in which only points with a real partner count as shared."""
        first, last = (
            replace(tracks, shared=shared)
            for tracks, shared in zip(motion.tracks, self._partnered, strict=True)
        )
        return replace(motion, tracks=(first, last))

    def _moving(self, inks: Sequence[Floats], motion: Motion, reach: float) -> MovingInk:
        keys = zip(inks, self._keys, motion.tracks, self._tones, strict=True)
        ribbons = [
            replace(Ribbon.of(ink, own.lines, reach, key.inked[own.lines.owners]), tones=tones)
            for ink, key, own, tones in keys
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
        tones, painted = self._tones[side][deposit.carriers], self._painted[side][deposit.carriers]
        return _Marks(deposit.pixels, ink.astype(np.float32), colors, tones, painted)

    def _finished(self, marks: _Marks, plain: Floats, finished: Floats) -> _Marks:
        """The network's ink, in the colour of the nearest line."""
        before, after = scattered(marks.pixels, marks.ink, self.stage.shape), finished
        if after.shape != before.shape:
            shrinking = Placement.resizing(Window.whole(before.shape), finished.shape)
            after = with_finish(before, redrawn(plain, finished), finished, shrinking)
        pixels = np.flatnonzero(np.maximum(before, after) > TRACE)
        marks = marks.chosen(nearest_entries(marks.pixels, marks.ink, before.shape, pixels))
        ink = np.where(marks.painted, before.flat[pixels], after.flat[pixels])
        return marks._replace(pixels=pixels, ink=ink.round() if self._pen.aliased else ink)
