"""The lines of a gap's frames: both keys' ink, in colour, over the paper and the flats."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.lines import Lines, lengths
from inktween.motion import Motion
from inktween.networks import finishing
from inktween.options import Options
from inktween.raster.along import neighbours
from inktween.raster.finishing import WIDEST, Revision
from inktween.raster.keys import Key, Separated
from inktween.raster.paper import tone_of
from inktween.raster.pixels import premultiplied, resized, rows_and_columns, sample, shrunk, store
from inktween.raster.placement import Placement, Window
from inktween.raster.ribbon import TRACE, Deposit, Ribbon
from inktween.raster.sparse import strongest
from inktween.raster.warp import MovingInk, elapsed, line_changes
from inktween.search import Tree
from inktween.threads import in_parallel

SAME_COLOR = 0.1


class _Marks(NamedTuple):
    pixels: Ints  # (N,) of the stage
    ink: Floats
    colors: Floats  # (N, C)
    tones: Floats
    painted: Mask

    def chosen(self, which: Ints) -> _Marks:
        return _Marks._make(column.take(which, axis=0) for column in self)


def line_colors(key: Key, lines: Lines) -> Floats:
    """(P, C) the premultiplied colour of a key's ink along lines in the pixels of its window."""
    colors, ink = (
        neighbours(lines, sample(layer, lines.points), 3).sum(axis=0)
        for layer in (key.colors, key.ink)
    )
    return colors / np.maximum(ink, TRACE)[:, None]


def ribbons_of(pair: Separated, lines: Iterable[Lines]) -> list[Ribbon]:
    """Each key's ink, in the pair's window, on the lines that are tracked in its picture."""
    inward = Placement(1.0, -pair.window.origin)
    return [
        Ribbon.of(key.ink, inward.lines(own), pair.pen.reach, key.inked[own.owners])
        for key, own in zip(pair.keys, lines, strict=True)
    ]


class LineLayer:
    """A pair's ink, from `ribbons_of`. The motion is in the pictures' pixels.

    `partnered` marks each key's points that have a partner, and `painted` those that outline flats.
    """

    def __init__(
        self,
        pair: Separated,
        ribbons: Sequence[Ribbon],
        motion: Motion,
        partnered: Sequence[Mask],
        painted: Sequence[Mask],
    ) -> None:
        window, pen, keys = pair
        self._keys, self._pen, self._partnered, self._painted = keys, pen, partnered, painted
        places = [tracks.knots.reshape(-1, 2) for tracks in motion.tracks]
        # The stage is the part of the picture that ink may reach.
        self.stage = Window.around(np.concatenate([*places, window.corners]), pen.reach, pair.shape)
        self._window = window.within(self.stage)
        self._motion = Placement(1.0, -self.stage.origin).motion(motion)
        colors = [line_colors(key, own.lines) for key, own in zip(keys, ribbons, strict=True)]
        self._tones = [
            tone_of(own - premultiplied(key.blank[0, 0]))
            for own, key in zip(colors, keys, strict=True)
        ]
        staged = [ribbon.placed(self._window, self.stage.shape) for ribbon in ribbons]
        self._ink = MovingInk.of(staged, self._motion, partnered)
        self._color_changes = line_changes(self._ink.ribbons, motion, partnered, colors)
        for side, change in enumerate(self._color_changes):
            # A line that meets one of another colour, while its own is still in use, is mismatched.
            doubtful = np.flatnonzero(lengths(change) > 2 * SAME_COLOR)
            in_use = Tree(colors[1 - side]).nearest(colors[side][doubtful])[0] < SAME_COLOR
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
        motion = self._to(shape).motion(self._motion)

        def ribbon(side: int) -> Ribbon:
            ink, lines = resized(self._ink.ribbons[side].ink, shape), motion.tracks[side].lines
            return Ribbon.of(
                ink, lines, self._pen.reach / zoom, self._keys[side].inked[lines.owners]
            )

        return MovingInk.of(in_parallel(ribbon, (0, 1)), motion, self._partnered)

    def draw(
        self, frames: Sequence[Array], times: Sequence[float], options: Options | None
    ) -> None:
        """Lay the lines over a frame for each time. With options, their model finishes them."""
        if options is None:
            for frame, t in zip(frames, times, strict=True):
                self._draw(frame, self._marks(self._ink.shown(t), t))
            return
        aligned = [self.study.aligned(t) for t in times]
        results = finishing.finish(aligned, times, self.study.motion, options)
        for frame, t, own, finished in zip(frames, times, aligned, results, strict=True):
            to_study = None if self.study is self._ink else self._to(finished.shape)
            marks = self._marks(self._ink.shown(t) if to_study else own.shown, t)
            entries, pixels, ink = Revision.of(own.frame, finished).applied(
                marks.pixels, marks.ink, marks.painted, self.stage.shape, to_study
            )
            ink = ink.round() if self._pen.aliased else ink
            self._draw(frame, marks.chosen(entries)._replace(pixels=pixels, ink=ink))

    def _draw(self, frame: Array, marks: _Marks) -> None:
        marks = marks.chosen(strongest(marks.pixels, marks.ink * marks.tones))
        y, x = rows_and_columns(marks.pixels, self.stage.shape[1])
        pixels = frame.reshape(-1, frame.shape[2])
        index = (y + self.stage.top) * frame.shape[1] + x + self.stage.left
        stored = pixels.take(index, axis=0)
        behind = premultiplied(stored)
        pixels[index] = store(behind + marks.ink[:, None] * (marks.colors - behind), stored)

    def _to(self, shape: tuple[int, ...]) -> Placement:
        return Placement.resizing(Window.whole(self.stage.shape), shape)

    def _marks(self, shown: Sequence[Deposit], t: float) -> _Marks:
        parts = [self._colored(deposit, side, t) for side, deposit in enumerate(shown)]
        return _Marks._make(map(np.concatenate, zip(*parts, strict=True)))

    def _colored(self, deposit: Deposit, side: int, t: float) -> _Marks:
        key, carriers = self._keys[side], deposit.carriers
        places = Placement(1.0, -self._window.origin.astype(np.float32)).points(deposit.sources)
        colors = sample(key.colors, places) / np.maximum(sample(key.ink, places), 1e-6)[:, None]
        colors += elapsed(side, t) * self._color_changes[side].take(carriers, axis=0)
        ink = deposit.ink
        if self._pen.aliased:  # A one-pixel line needs a lower threshold to stay unbroken.
            widths = self._ink.ribbons[side].widths[carriers]
            ink = (ink > np.clip(widths / 3, 0.3, 0.5)).astype(np.float32)
        tones, painted = self._tones[side][carriers], self._painted[side][carriers]
        return _Marks(deposit.pixels, ink, colors, tones, painted)
