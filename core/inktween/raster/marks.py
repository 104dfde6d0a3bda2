"""The pixels that a round pen covers as it runs along lines."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.lines import Lines, lengths, shifted
from inktween.raster.along import is_inner
from inktween.raster.pixels import centres_of
from inktween.raster.placement import Shape
from inktween.raster.sparse import complex_of, headings_of, in_strips
from inktween.thinning import needed_points

CORE = 0.25  # The middle of a pen, as a share of its width; at least a pixel.
STEEPEST = 0.7  # The sine of the angle at which a swelling line's edge may leave its centre.
SEAM = 0.01  # Pixels by which neighbouring segments overlap, so that rounding parts none.


class Marks(NamedTuple):
    """What a drawing's lines leave on pixels. Several of the N marks may be on one pixel."""

    pixels: Ints  # (N,) flat indices
    cover: Floats  # (N,) how much of the pixel the pen covers, whatever its opacity
    core: Floats  # (N,) how much of it the middle of the pen covers
    places: Floats  # (N,) the fractional index of the spot on the lines that left each

    def chosen(self, which: Ints) -> Marks:
        return Marks._make(column.take(which) for column in self)

    def revised(self, entries: Ints, pixels: Ints, cover: Floats, shape: Shape) -> Marks:
        """These marks with another cover, then new ones that each take after one of the entries."""
        count = len(self.cover)
        models, added = entries[count:], cover[count:]
        steps = centres_of(pixels[count:], shape[1]) - centres_of(self.pixels[models], shape[1])
        # A half-erased mark has lost its core. New ink is all core, unless it only widens a line.
        kept, new = cover[:count] > self.cover / 2, (added > 0.5) & (lengths(steps) > 2)
        core = np.concatenate([self.core * kept, added * new])
        return Marks(pixels, cover, core, self.places[entries])


@dataclass(frozen=True)
class Sweeps:
    """N segments of the pen's path. Places and turns are complex numbers.

    A pixel is marked only where the pen covers it best, once for each time that the pen passes.
    So a heavy pen with crowded points costs no more than the area that it covers.
    """

    first: Ints  # the point that each starts at
    points: Ints  # and how many further it ends
    start: Array
    heading: Array
    length: Floats
    radius: Floats  # at its start
    swell: Floats  # of the radius, for each pixel along it
    lean: Floats  # how far on the pen covers a pixel best, for each pixel that it lies aside
    opens: Mask  # whether it is the first of its line
    bend: Array  # turns its own axes into the next segment's; 0 if it is the last

    @classmethod
    def of(cls, lines: Lines, radii: Floats) -> Sweeps:
        """Those of a pen with `radii` (P,) in pixels."""
        shapes = 2 * np.column_stack([lines.points, radii])[None]
        needed = needed_points(shapes, ~is_inner(lines), len(radii))
        kept = np.flatnonzero(needed & (np.bincount(lines.owners, radii) > 0)[lines.owners])
        # A segment runs to the next point of its line; a lone point is one of no length.
        onward = lines.continues[kept]
        drawn = np.flatnonzero(onward | lines.opens[kept])
        first, last = kept[drawn], kept[drawn + onward[drawn]]
        points, radii = complex_of(lines.points), radii.astype(np.float32)
        # Where the pen swells faster than it moves, it leaves a dot.
        growth = radii[last] - radii[first]
        steep = np.abs(growth) > STEEPEST * np.abs(points[last] - points[first])
        dots = np.where(growth > 0, last, first)[steep]
        first, last = np.concatenate([first, dots]), np.concatenate([last, dots])
        heading, length = headings_of(points[last] - points[first])
        swell = (radii[last] - radii[first]) / np.maximum(length, 1e-6)
        return cls(
            first=first,
            points=last - first,
            start=points[first],
            heading=heading,
            length=length,
            radius=radii[first],
            swell=swell,
            lean=np.tan(np.arcsin(swell.clip(-STEEPEST, STEEPEST))),
            opens=lines.opens[first] | (first == last),
            bend=heading * shifted(heading, -1).conj() * (lines.continues[last] & (first != last)),
        )

    def marks(self, shape: Shape, top: int = 0) -> Marks:
        """On a grid of `shape`, which begins at row `top`."""
        starts, headings, spans, radii = self._strips
        batches = in_strips(starts - 1j * top, headings, spans, radii, shape)
        parts = (
            self._marks(segment, pixels, centres + 1j * top) for segment, pixels, centres in batches
        )
        return Marks._make(map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def _strips(self) -> tuple[Array, Array, Floats, Floats]:
        """That hold their marks, as `in_strips` takes them."""
        reach = self.radius + np.maximum(self.swell * self.length, 0) + 0.5
        tilt = np.arctan(self.lean)
        corner = np.abs(np.angle(self.bend)) - shifted(tilt, -1)
        before = reach * np.where(self.opens, 1, np.sin(np.maximum(tilt, 0)))
        after = np.sin(np.maximum(corner, -tilt).clip(0, np.pi / 2))
        after = reach * np.where(self.bend == 0, 1, after)
        return self.start - before * self.heading, self.heading, before + self.length + after, reach

    def _marks(self, segment: Ints, pixels: Ints, centres: Array) -> Marks:
        local = (centres - self.start.take(segment)) * self.heading.conj().take(segment)
        best, length = self._best(local, segment), self.length.take(segment)
        foot = np.minimum(np.maximum(best, 0), length)
        local -= foot
        distance = np.abs(local)
        radius = self.radius.take(segment) + foot * self.swell.take(segment)
        inked = (distance < radius + 0.49) & (radius > 1e-3)
        inked &= (best > -SEAM) | self.opens.take(segment)
        past = np.flatnonzero(inked & (best > length))
        inked[past] = self._best(local[past] * self.bend[segment[past]], segment[past] + 1) < SEAM

        kept = np.flatnonzero(inked)
        segment, distance, radius = segment.take(kept), distance.take(kept), radius.take(kept)
        pace = self.points / np.maximum(self.length, 1e-6)
        return Marks(
            pixels.take(kept),
            _cover(distance, radius),
            _cover(distance, np.minimum(np.maximum(CORE * radius, 0.5), radius)),
            self.first.take(segment) + foot.take(kept) * pace.take(segment),
        )

    def _best(self, local: Array, segment: Ints) -> Floats:
        """How far along a segment's line the pen best covers places given in its axes."""
        return local.real + np.abs(local.imag) * self.lean.take(segment, mode="wrap")


def _cover(distance: Floats, radius: Floats) -> Floats:
    """The share of a pixel, at a distance from a line, that lies within its radius."""
    return np.maximum(np.minimum(distance + 0.5, radius) - np.maximum(distance - 0.5, -radius), 0)
