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
from inktween.lines import Lines, as_complex, as_points, offsets_of, owners_of
from inktween.raster.along import neighbours
from inktween.raster.pixels import pixel_list, sample

TRACE = 0.01  # Less ink than this is no ink.
BATCH = 1_000_000  # Candidate pixels examined at once; this bounds the memory.
_METHODS = cv2.INTER_LINEAR, cv2.INTER_CUBIC


@dataclass(frozen=True)
class Deposit:
    """Ink laid on N pixels of a frame."""

    pixels: Ints  # (N,) flat indices in the frame
    ink: Floats  # (N,) in 0..1
    sources: Floats  # (N, 2) where in the key each came from
    carriers: Ints  # (N,) the point of the key's lines that brought it

    @classmethod
    def strongest(cls, parts: Sequence[Deposit], size: int) -> Deposit:
        """One entry for each pixel of a frame of `size` pixels: the one with the most ink."""
        empty = cls(np.empty(0, int), np.empty(0, np.float32), np.empty((0, 2)), np.empty(0, int))
        columns = [
            np.concatenate([getattr(part, column.name) for part in (empty, *parts)])
            for column in fields(cls)
        ]
        pixels, ink = columns[:2]
        ranks = ((ink * 2**20).astype(np.int64) << 32) + np.arange(len(ink))
        best = np.empty(size, np.int64)  # Only the pages near lines are ever touched.
        best[pixels] = 0
        np.maximum.at(best, pixels, ranks)
        winners = np.flatnonzero(best[pixels] == ranks)
        return cls(*columns).chosen(winners)

    def chosen(self, which: Ints | Mask) -> Deposit:
        return Deposit(*(getattr(self, column.name)[which] for column in fields(self)))

    def image(self, shape: tuple[int, ...]) -> Floats:
        frame = np.zeros(shape, np.float32)
        frame.flat[self.pixels] = self.ink
        return frame


@dataclass(frozen=True)
class Ribbon:
    """A key's ink, shared out among the P points of its centre lines."""

    ink: Floats  # (H, W) float32, 1 on lines
    lines: Lines  # in the pixels of `ink`
    widths: Floats  # (P,) of the ink around each point; 0 where a point carries none
    reach: Floats  # (P,) how far from each point its ink extends
    clearance: Floats  # (H, W) from each inked pixel to the nearest centre line; 0 elsewhere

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
        area, length = (neighbours(lines, values, 4).sum(0) for values in (area, lines.masses))
        widths = np.minimum(area / length, 2 * neighbours(lines, reach, 4).max(0))
        reach = neighbours(lines, reach, 1).max(0) + 1
        return cls(ink, lines, np.maximum(widths, 0.5) * inked, reach * inked, clearance)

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

        radii = (self.reach[starts] * spread)[:, None]
        limit = np.array(shape[1::-1])
        low = np.clip(np.ceil(np.minimum(points[starts], points[ends]) - radii), 0, limit)
        high = np.clip(np.floor(np.maximum(points[starts], points[ends]) + radii) + 1, 0, limit)
        boxes = np.hstack([low, high - low]).astype(np.int32)
        batches = np.cumsum(boxes[:, 2] * boxes[:, 3]) // BATCH
        parts = [
            self._stamped(points, starts[at], ends[at], spread[at], boxes[at], shape[1])
            for at in (batches == batch for batch in np.unique(batches))
        ]
        return Deposit.strongest(parts, shape[0] * shape[1])

    def _stamped(
        self, points: Floats, starts: Ints, ends: Ints, spread: Floats, boxes: Ints, width: int
    ) -> Deposit:
        """What each segment leaves in its box (x, y, width, height). Pixels may repeat."""
        moved, rest = _complex(points), _complex(self.lines.points)
        heading, length = _heading(moved[ends] - moved[starts])
        rest_heading, rest_length = _heading(rest[ends] - rest[starts])
        continues = self.lines.continues
        onward, _ = _heading(moved[ends + continues[ends]] - moved[ends])

        bounds = offsets_of(boxes[:, 2] * boxes[:, 3])
        segment = owners_of(bounds)
        row, column = np.divmod(np.arange(bounds[-1]) - bounds[segment], boxes[segment, 2])
        corners = _complex(boxes[:, :2]) - moved[starts]
        offset = np.empty(len(row), np.complex64)
        offset.real, offset.imag = column, row
        local = (offset + corners[segment]) * heading.conj()[segment]
        foot = np.clip(local.real, 0, length[segment])
        aside = (local - foot) / spread.astype(np.float32)[segment]

        # A pixel is this segment's only if the line comes no nearer to it just before or after.
        opens, closes = ~np.roll(continues, 1)[starts], ~continues[ends]
        past = (aside * (heading * onward.conj())[segment]).real > 1e-4
        distance = np.abs(aside)
        kept = np.flatnonzero(
            (distance <= self.reach[starts][segment])
            & ((aside.real >= 0) | opens[segment])
            & ((aside.real <= 0) | ~past | closes[segment])
        )
        segment, aside, distance = segment[kept], aside[kept], distance[kept]
        along = foot[kept] * (rest_length / np.maximum(length, 1e-6))[segment]
        source = rest[starts][segment] + rest_heading[segment] * (along + aside)
        # Linear sampling alone softens a line, and cubic adds ink once its ringing is clipped.
        soft, sharp = (sample(self.ink, source.real, source.imag, method) for method in _METHODS)
        ink = np.minimum((soft + sharp) / 2, 1)

        # Beyond its own body a line leaves the ink of lines that it met in the key.
        clearance = sample(self.clearance, source.real, source.imag, cv2.INTER_NEAREST)
        foreign = (distance > self.widths[starts][segment] / 2 + 0.5) & (clearance > 0)
        found = np.flatnonzero((ink > TRACE) & ~(foreign & (clearance < distance - 0.75)))
        kept, segment, source = kept[found], segment[found], source[found]
        pixels = (boxes[segment, 1] + row[kept]) * width + boxes[segment, 0] + column[kept]
        return Deposit(pixels, ink[found], as_points(source), starts[segment])


def _complex(points: Array) -> Array:
    """Points as x + iy, in which a rotation is one product."""
    return as_complex(points).astype(np.complex64)


def _heading(steps: Array) -> tuple[Array, Floats]:
    """The directions and lengths of complex steps. A step of no length points right."""
    length = np.abs(steps)
    return np.where(length > 1e-6, steps / np.maximum(length, 1e-6), np.complex64(1)), length
