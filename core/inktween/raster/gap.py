"""The inbetweens of two pictures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from inktween.arrays import Array, Floats
from inktween.motion import Matches, Motion, Tracks
from inktween.options import Options
from inktween.paths import smoothed
from inktween.pins import NO_PINS, Pins
from inktween.pipeline import estimate_motion
from inktween.raster.checks import checked_keys, checked_pins, checked_times
from inktween.raster.finishing import drawn_in_batches
from inktween.raster.flats import FlatLayer
from inktween.raster.held import with_held_lines
from inktween.raster.keys import separate
from inktween.raster.linework import LineLayer, ribbons_of
from inktween.raster.painted import as_painted, painted_points, without
from inktween.raster.paper import blank_between
from inktween.raster.placement import Placement
from inktween.raster.scenery import Scenery
from inktween.threads import side_by_side

Beside = tuple[Motion, float]  # a neighbouring gap's `pixel_motion`, and its length over this one's


class ImageGap:
    """The gap between two images of one shape and type: (H, W) or (H, W, C), uint8 or uint16.

    `motion` is on the page, which `to_page` takes pixels to. Pins and matches are in pixels.
    """

    def __init__(
        self,
        first: Array,
        last: Array,
        pins: Pins | Floats | None = None,
        options: Options | None = None,
    ) -> None:
        self._images = checked_keys(first, last)
        self._given_shape, self._options = np.shape(first), options or Options()
        pins = NO_PINS if pins is None else checked_pins(pins, self._given_shape)
        self._scenery = Scenery.behind(self._images)
        drawings = self._scenery.figures if self._scenery else self._images
        self._pair = with_held_lines(separate(drawings), drawings)
        keys = self._pair.keys
        self.to_page = Placement.onto_page(np.concatenate([key.lines.points for key in keys]))
        pins = pins.mapped(self.to_page.points)
        lines0, lines1 = (self.to_page.lines(key.lines) for key in keys)
        tracked = (self.to_page.inverse.lines(Tracks.still(own).lines) for own in (lines0, lines1))
        self._matched, self._ribbons = side_by_side(
            lambda: estimate_motion(lines0, lines1, pins, self._options),
            lambda: ribbons_of(self._pair, tracked),
        )
        self.confidence = self._matched.confidence
        self._partnered = [tracks.shared for tracks in self._matched.tracks]
        self._painted, outlines = painted_points(
            self._pair, self.to_page.inverse.motion(self._matched)
        )
        self.motion = as_painted(self._matched, self._painted, outlines, pins)
        self.pixel_motion = self.to_page.inverse.motion(self.motion)
        self.matches: Matches = self.pixel_motion.matches
        self._unchanged = np.array_equal(first, last) and not len(pins.ends)

    def smooth_through(self, before: Beside | None, after: Beside | None) -> None:
        """Bend the paths for `path="smooth"`. Call it once, before any frame is drawn."""
        earlier, later = (own and (self.to_page.motion(own[0]), own[1]) for own in (before, after))
        self.motion = smoothed(self.motion, earlier, later)

    def at(self, t: float) -> Array:
        """The inbetween at a time in 0..1."""
        return next(self.frames([t]))

    def frames(self, times: Sequence[float]) -> Iterator[Array]:
        """The inbetweens at these times, one by one."""
        times = checked_times(times)
        drawn = [] if self._unchanged else [t for t in times if 0 < t < 1]
        inbetweens = self._inbetweens(drawn)
        for t in times:
            frame = next(inbetweens) if t in drawn else self._images[t > 0.5].copy()
            yield frame.reshape(self._given_shape)

    def _inbetweens(self, times: Sequence[float]) -> Iterator[Array]:
        lines, flats, (first, last) = self.lines, self._flats, self._pair.keys
        finished = self._options.model != "none" and lines.can_be_finished
        options = self._options if finished else None

        def draw(batch: Sequence[float]) -> list[Array]:
            frames = [blank_between(first.blank, last.blank, t) for t in batch]
            for frame, t in zip(frames, batch, strict=True):
                flats.draw(frame, t)
            lines.draw(frames, batch, options)
            return list(map(self._scenery.under, frames, batch)) if self._scenery else frames

        yield from drawn_in_batches(draw, times, first.blank[..., 0].size, options)

    @cached_property
    def lines(self) -> LineLayer:
        motion = self.to_page.inverse.motion(without(self.motion, self._flats.taken))
        return LineLayer(self._pair, self._ribbons, motion, self._partnered, self._painted)

    @cached_property
    def _flats(self) -> FlatLayer:
        return FlatLayer(self._pair, self.motion, self._partnered, self.to_page)
