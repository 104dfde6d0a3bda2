"""Showing the painted lines of stroke frames to a finishing network."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from inktween.arrays import Floats, Ints
from inktween.keys import is_filled
from inktween.lines import PAGE, bounds_of, offsets_of, owners_of
from inktween.networks import finishing
from inktween.options import Options
from inktween.raster.finishing import WIDEST, Revision
from inktween.raster.marks import Marks
from inktween.raster.paint import Strokes
from inktween.raster.placement import Placement, Shape
from inktween.raster.ribbon import Ribbon
from inktween.raster.sparse import nearest_entries, scattered
from inktween.raster.warp import MovingInk
from inktween.strokes import StrokeGap
from inktween.threads import in_parallel

FARTHEST = 16.0  # Pixels of the study from a centre line, within which ink is part of it.
MOVED = 4  # Pixels of the page, by which a network may move a line.
BAND = 250_000  # About so many marks are made at once.
LONGEST_SIDE = 8192  # A picture that would be larger is given fewer pixels to the unit.


@dataclass(frozen=True)
class Layer:
    """One layer of a frame, and what a network did to its lines."""

    strokes: Strokes
    revision: tuple[Revision, Placement] | None = None  # with the way from the page to its study

    def grid(self, zoom: float) -> tuple[Placement, Shape]:
        """The way from the page to a grid that just holds its marks, and that grid's shape."""
        bounds = self.strokes.corners
        zoom = min(zoom, LONGEST_SIDE / max(np.ptp(bounds, axis=0).max(), 1))
        return Placement.covering(bounds, zoom, 2 + MOVED * zoom)

    def bands(self, onto: Placement, shape: Shape, tallest: int) -> Iterator[tuple[slice, Marks]]:
        """Rows of a grid and the marks in them, which take memory for each pass of the pen."""
        (height, width), strokes = shape, self.strokes
        count = 2 * (strokes.key.lines.masses @ strokes.radii) * onto.zoom**2
        sweeps, overlap = strokes.sweeps(onto), int(MOVED * onto.zoom) if self.revision else 0
        rows = max(int(min(height * BAND / max(count, 1), tallest)), 4 * overlap, 16)
        for top in range(0, height, rows):
            bottom = min(top + rows, height)
            above, below = max(top - overlap, 0), min(bottom + overlap, height)
            band = below - above, width
            marks = sweeps.marks(band, above)
            marks = self._revised(marks, Placement(onto.zoom, onto.shift - (0, above)), band)
            if band != (bottom - top, width):
                pixels = marks.pixels - (top - above) * width
                inside = np.flatnonzero((pixels >= 0) & (pixels < (bottom - top) * width))
                marks = marks._replace(pixels=pixels).chosen(inside)
            yield slice(top, bottom), marks

    def _revised(self, marks: Marks, onto: Placement, shape: Shape) -> Marks:
        if not self.revision:
            return marks
        (revision, to_study), strokes = self.revision, self.strokes
        fixed = is_filled(strokes.key.drawing)[strokes.owners(marks)]  # Outlines keep to fills.
        entries, pixels, cover = revision.applied(
            marks.pixels, marks.cover, fixed, shape, onto.inverse.then(to_study)
        )
        return marks.revised(entries, pixels, cover, shape)


class Study:
    """The lines of all layers as one ink, at the size that the networks take."""

    def __init__(
        self,
        gap: StrokeGap,
        keys: Sequence[Sequence[Strokes]],
        frames: Iterable[Sequence[Strokes]],
        options: Options,
    ) -> None:
        every = chain.from_iterable(chain(keys, frames))
        corners = bounds_of(np.concatenate([own.corners for own in every]))
        zoom = min(1, WIDEST / usual_width(keys[0]), 2 * PAGE / np.ptp(corners, axis=0).max())
        self._onto, self._shape = Placement.covering(corners, zoom, FARTHEST)
        motion, self._options = self._onto.motion(gap.motion, np.float32), options

        def ribbon(side: int) -> Ribbon:
            ink = scattered(*self._entries(keys[side])[:2], self._shape)
            return Ribbon.of(ink, motion.tracks[side].lines, FARTHEST)

        self._ink = MovingInk.of(in_parallel(ribbon, (0, 1)), motion)

    def revised(self, batch: Sequence[tuple[float, list[Strokes]]]) -> list[list[Layer]]:
        """The layers of frames at their times. A change goes to the layer of the nearest line."""
        times, frames = zip(*batch, strict=True)
        entries = list(map(self._entries, frames))
        plain = [scattered(pixels, cover, self._shape) for pixels, cover, _ in entries]
        aligned = list(map(self._ink.aligned, times, plain))
        results = finishing.finish(aligned, times, self._ink.motion, self._options)
        revisions = map(Revision.of, plain, results)
        return list(map(self._shared_out, frames, revisions, entries))

    def _entries(self, layers: Sequence[Strokes]) -> tuple[Ints, Floats, Ints]:
        """The pixel, cover and layer of every mark."""
        marks = [strokes.sweeps(self._onto).marks(self._shape) for strokes in layers]
        pixels, cover, *_ = map(np.concatenate, zip(*marks, strict=True))
        return pixels, cover, owners_of(offsets_of([len(own.pixels) for own in marks]))

    def _shared_out(
        self, layers: Sequence[Strokes], revision: Revision, entries: tuple[Ints, Floats, Ints]
    ) -> list[Layer]:
        pixels, cover, owners = entries
        if len(layers) == 1 or not len(pixels):
            return [Layer(strokes, (revision, self._onto)) for strokes in layers]
        owners = owners[nearest_entries(pixels, cover, self._shape[1], revision.redrawn)]
        parts = [
            replace(revision, redrawn=revision.redrawn[owners == n]) for n in range(len(layers))
        ]
        return [Layer(own, (part, self._onto)) for own, part in zip(layers, parts, strict=True)]


def usual_width(layers: Sequence[Strokes]) -> float:
    radii = np.concatenate([strokes.radii for strokes in layers])
    return 2 * float(np.median(radii[radii > 0])) if radii.any() else WIDEST
