"""Ink that rides on its centre lines.

Every pixel of ink keeps its distance from the line beside it. So lines keep their weight and
texture however they are stretched, and neighbours can part or cross without smearing.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import cv2
import numpy as np
from scipy.spatial import cKDTree

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.lines import Lines, as_complex, as_points
from inktween.raster.along import neighbours
from inktween.raster.pixels import around_segments, pixel_list, sample, scattered, strongest

TRACE = 0.01  # Less ink than this is no ink.
_METHODS = cv2.INTER_LINEAR, cv2.INTER_CUBIC


@dataclass(frozen=True)
class Deposit:
    """Ink laid on N pixels of a frame."""

    pixels: Ints  # (N,) flat indices in the frame
    ink: Floats  # (N,) in 0..1
    sources: Floats  # (N, 2) where in the key each came from
    carriers: Ints  # (N,) the point of the key's lines that brought it

    @classmethod
    def joined(cls, parts: Sequence[Deposit]) -> Deposit:
        return cls(*(np.concatenate([getattr(p, c.name) for p in parts]) for c in fields(cls)))

    def chosen(self, which: Ints | Mask) -> Deposit:
        return Deposit(*(getattr(self, column.name)[which] for column in fields(self)))

    def image(self, shape: tuple[int, ...]) -> Floats:
        return scattered(self.pixels, self.ink, shape)


@dataclass(frozen=True)
class Ribbon:
    """A key's ink, shared out among the P points of its centre lines."""

    ink: Floats  # (H, W) float32, 1 on lines
    lines: Lines  # in the pixels of `ink`
    widths: Floats  # (P,) of the ink around each point; 0 where a point carries none
    reach: Floats  # (P,) how far from each point its ink extends
    clearance: Floats  # (H, W) from each inked pixel to the nearest centre line; 0 elsewhere
    tones: Floats  # (P,) how strongly each point's colour shows; the stronger wins an overlap

    @classmethod
    def of(cls, ink: Floats, lines: Lines, farthest: float, inked: Mask | None = None) -> Ribbon:
        """Give ink within `farthest` of the lines to the nearest of their `inked` points."""
        count = len(lines.points)
        inked = np.ones(count, bool) if inked is None else inked
        fine, places = lines.subdivided(max(1.0, farthest / 16))
        usable = np.flatnonzero(inked[places.astype(np.intp)])
        index, centres = pixel_list(ink > TRACE)
        distances, found = cKDTree(fine.points[usable]).query(
            centres, distance_upper_bound=farthest
        )
        near = np.isfinite(distances)
        index, distances, places = index[near], distances[near], places[usable[found[near]]]

        clearance = np.zeros(ink.shape, np.float32)
        clearance.flat[index] = distances
        reach = np.zeros(count)
        np.maximum.at(reach, places.astype(np.intp), distances)
        area = np.bincount(np.rint(places).astype(np.intp), ink.flat[index], count)
        inner = lines.continues & np.roll(
            lines.continues, 1
        )  # An end's cap would add to its width.
        counted = inner | (np.diff(lines.offsets) < 3)[lines.owners]
        area, length = (neighbours(lines, own * counted, 4).sum(0) for own in (area, lines.masses))
        widths = np.minimum(area / length, 2 * neighbours(lines, reach, 4).max(0) + 1)
        reach = neighbours(lines, reach, 1).max(0) + 1
        return cls(
            ink, lines, np.maximum(widths, 0.5) * inked, reach * inked, clearance, 1.0 * inked
        )

    def laid(self, points: Floats, spread: Floats, shape: tuple[int, ...]) -> Deposit:
        """The ink in a frame of `shape`, with the lines moved to `points` (P, 2).

        `spread` (P,) multiplies each point's width; 0 leaves it out.
        """
        lines = self.lines
        opens = ~np.roll(lines.continues, 1)
        starts = np.flatnonzero((lines.continues | opens) & (self.reach > 0))
        ends = starts + lines.continues[starts]
        spread = np.maximum(spread[starts], spread[ends])
        drawn = spread > 0
        starts, ends, spread = starts[drawn], ends[drawn], spread[drawn]

        radii = self.reach[starts] * spread
        segments = _Segments.of(self, points, starts, ends, spread)
        deposit = Deposit.joined(
            [
                self._stamped(segments, *batch, shape[1])
                for batch in around_segments(points[starts], points[ends], radii, shape)
            ]
        )
        strength = deposit.ink * self.tones[deposit.carriers]
        return deposit.chosen(strongest(deposit.pixels, strength, shape[0] * shape[1]))

    def _stamped(self, lines: _Segments, segment: Ints, x: Ints, y: Ints, width: int) -> Deposit:
        """The ink that each segment leaves on its pixels (x, y), which may repeat."""
        pixel = np.empty(len(x), np.complex64)
        pixel.real, pixel.imag = x, y
        local = (pixel - lines.start[segment]) * lines.inward[segment]
        foot = np.clip(local.real, 0, lines.length[segment])
        aside = local - foot
        distance = np.abs(aside)
        # A pixel is this segment's only if the line comes no nearer to it just before or after.
        kept = np.flatnonzero(
            (distance <= lines.reach[segment])
            & ((aside.real >= 0) | lines.opens[segment])
            & ((aside.real <= 0) | ((aside * lines.bend[segment]).real <= 1e-4))
        )
        segment, aside, distance = segment[kept], aside[kept], distance[kept]
        # Where a line is cut, its cross-section is swept round to make a cap.
        capped = np.where(aside.real < 0, lines.cut_before[segment], lines.cut_after[segment])
        aside[capped] = 1j * np.copysign(distance[capped], aside.imag[capped])
        along = foot[kept] * lines.stretch[segment]
        source = lines.rest_start[segment] + lines.rest_heading[segment] * (along + aside)
        # Cubic sampling keeps a line sharp, but adds ink once its ringing is clipped: take it back.
        soft, sharp = (sample(self.ink, source.real, source.imag, method) for method in _METHODS)
        ink = np.minimum(sharp - np.abs(sharp - soft) * (1 - soft), 1)

        # Beyond its own body a line leaves the ink of lines that it met in the key.
        clearance = sample(self.clearance, source.real, source.imag, cv2.INTER_NEAREST)
        foreign = (distance > self.widths[lines.first[segment]] / 2 + 0.5) & (clearance > 0)
        found = np.flatnonzero((ink > TRACE) & ~(foreign & (clearance < distance - 0.75)))
        kept, segment, source = kept[found], segment[found], source[found]
        return Deposit(
            y[kept] * width + x[kept], ink[found], as_points(source), lines.first[segment]
        )


@dataclass(frozen=True)
class _Segments:
    """N moved segments, and where each was in the key. Places and turns are complex numbers."""

    first: Ints  # the point that each starts at
    start: Array
    inward: Array  # turns a step in the frame into one along and across it, in the key's pixels
    length: Floats  # in those pixels
    reach: Floats
    opens: Mask  # whether nothing is drawn before it
    cut_before: Mask  # whether its line goes on, undrawn, before it
    cut_after: Mask
    bend: Array  # turns its own axes into the next segment's; 0 if none is drawn
    rest_start: Array
    rest_heading: Array
    stretch: Floats  # its length in the key, over `length`

    @classmethod
    def of(cls, key: Ribbon, points: Floats, starts: Ints, ends: Ints, spread: Floats) -> _Segments:
        moved, rest, continues = _complex(points), _complex(key.lines.points), key.lines.continues
        heading, length = _heading(moved[ends] - moved[starts])
        onward, _ = _heading(moved[ends + continues[ends]] - moved[ends])
        rest_heading, rest_length = _heading(rest[ends] - rest[starts])
        spread = spread.astype(np.float32)
        follows = np.isin(starts, ends[ends > starts])
        followed = np.isin(ends, starts[ends > starts])
        return cls(
            first=starts,
            start=moved[starts],
            inward=heading.conj() / spread,
            length=length / spread,
            reach=key.reach[starts].astype(np.float32),
            opens=~follows,
            cut_before=~follows & continues[starts - 1],
            cut_after=~followed & continues[ends],
            bend=heading * onward.conj() * followed,
            rest_start=rest[starts],
            rest_heading=rest_heading,
            stretch=rest_length * spread / np.maximum(length, 1e-6),
        )


def _complex(points: Array) -> Array:
    """Points as x + iy, in which a rotation is one product."""
    return as_complex(points).astype(np.complex64)


def _heading(steps: Array) -> tuple[Array, Floats]:
    """The directions and lengths of complex steps. A step of no length points right."""
    length = np.abs(steps)
    return np.where(length > 1e-6, steps / np.maximum(length, 1e-6), np.complex64(1)), length
