"""Ink that rides on its centre lines.

Every pixel of ink keeps its distance from the line beside it. So lines keep their weight and
texture however they are stretched, and neighbours can part or cross without smearing.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.lines import Lines
from inktween.raster.along import is_inner, neighbours
from inktween.raster.pixels import BODY, components, dilated, look_up, pixel_list, sample
from inktween.raster.placement import Window
from inktween.raster.sparse import complex_of, headings_of, in_strips, scattered
from inktween.search import Tree

TRACE = 0.01  # Less ink than this is no ink.
RINGING = 0.6  # With this much of what cubic sampling adds taken back, a moved line keeps its ink.


class Deposit(NamedTuple):
    """N entries of ink on a frame. Where lines cross, several are on one pixel."""

    pixels: Ints  # (N,) flat indices in the frame
    ink: Floats  # (N,) in 0..1
    sources: Floats  # (N, 2) where in the key each came from
    carriers: Ints  # (N,) the point of the key's lines that brought it

    @classmethod
    def joined(cls, parts: Sequence[Deposit]) -> Deposit:
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def chosen(self, which: Mask) -> Deposit:
        if which.all():
            return self
        index = np.flatnonzero(which)
        return Deposit._make(column.take(index, axis=0) for column in self)

    def image(self, shape: tuple[int, ...]) -> Floats:
        return scattered(self.pixels, self.ink, shape)


_NONE = np.empty(0, np.intp)
NO_INK = Deposit(_NONE, np.empty(0, np.float32), np.empty((0, 2), np.float32), _NONE)


@dataclass(frozen=True)
class Ribbon:
    """A key's ink, shared out among the P points of its centre lines."""

    ink: Floats  # (H, W) float32, 1 on lines
    lines: Lines  # in the pixels of `ink`
    widths: Floats  # (P,) of the ink around each point; 0 where a point carries none
    reach: Floats  # (P,) how far from each point its ink extends
    areas: Ints  # (P,) of the connected piece of ink that each point is in or beside
    clearance: Floats  # (H, W) from each pixel in or beside ink to the nearest centre line

    @classmethod
    def of(cls, ink: Floats, lines: Lines, farthest: float, inked: Mask | None = None) -> Ribbon:
        """Give ink within `farthest` of the lines to the nearest of their `inked` points."""
        count = len(lines.points)
        inked = np.ones(count, bool) if inked is None else inked
        fine, places = lines.subdivided(max(1.0, farthest / 16))
        usable = np.flatnonzero(inked[places.astype(np.intp)])
        index, centres = pixel_list(ink > TRACE)
        distances, found = Tree(fine.points[usable]).nearest(centres)
        near = distances < farthest
        index, distances, places = index[near], distances[near], places[usable[found[near]]]

        clearance = np.zeros(ink.shape, np.float32)
        clearance.put(index, distances + 0.5)
        clearance = dilated(clearance, 1)  # Sampling spreads ink by a pixel.
        clearance.put(index, distances)
        reach = np.zeros(count)
        np.maximum.at(reach, places.astype(np.intp), distances)
        area = np.bincount(np.rint(places).astype(np.intp), ink.take(index), count)
        # An end's cap would add to its width.
        counted = is_inner(lines) | (np.diff(lines.offsets) < 3)[lines.owners]
        area, length = (neighbours(lines, own * counted, 4).sum(0) for own in (area, lines.masses))
        widths = np.minimum(area / length, 2 * neighbours(lines, reach, 4).max(0) + 1)
        reach = neighbours(lines, reach, 1).max(0) + 1
        widths = np.maximum(widths, 0.5) * inked
        return cls(ink, lines, widths, reach * inked, _piece_areas(ink, lines), clearance)

    def placed(self, window: Window, shape: tuple[int, ...]) -> Ribbon:
        """This ribbon in a window of a larger grid."""
        ink, clearance = (window.placed(layer, shape) for layer in (self.ink, self.clearance))
        lines = self.lines.moved(self.lines.points + window.origin)
        return replace(self, ink=ink, lines=lines, clearance=clearance)

    @cached_property
    def rest(self) -> tuple[Ints, Array, Array, Floats]:
        """For each point: the next on its line, its complex place, and the way and length there."""
        places = complex_of(self.lines.points)
        nexts = np.arange(len(places)) + self.lines.continues
        return nexts, places, *headings_of(places[nexts] - places)

    def laid(self, points: Floats, spread: Floats, only: Mask | bool = True) -> Deposit:
        """The ink in a frame of the key's size, with the lines moved to `points` (P, 2).

        `spread` (P,) multiplies each point's width; 0 leaves it out. `only` (P,) asks for the part
        of the result that those points carry.
        """
        if not np.logical_and(spread, only).any():
            return NO_INK
        segments = _Segments.of(self, points, spread, only)
        batches = in_strips(*segments.strips, self.ink.shape)
        return Deposit.joined([self._stamped(segments, *batch) for batch in batches])

    def _stamped(self, lines: _Segments, segment: Ints, pixels: Ints, centres: Array) -> Deposit:
        """The ink that each segment leaves on its pixels, which may repeat."""
        local = (centres - lines.start[segment]) * lines.inward[segment]
        foot = np.minimum(np.maximum(local.real, 0), lines.length[segment])
        aside = local - foot
        distance = np.abs(aside)
        # Past its ends, a segment has only the pixels that no neighbour comes nearer to.
        past = np.flatnonzero(aside.real != 0)
        owner, arm, radius = segment[past], aside[past], distance[past]
        before = arm.real < 0
        own = np.where(before, lines.opens[owner], (arm * lines.bend[owner]).real <= 1e-4)
        # Where a line is cut, its cross-section is swept round to make a cap.
        capped = np.where(before, lines.cut_before[owner], lines.cut_after[owner])
        aside[past[capped]] = 1j * np.copysign(radius[capped], arm.imag[capped])
        turned = lines.rest_heading[segment] * (foot * lines.stretch[segment] + aside)
        sources = (lines.rest_start[segment] + turned).view(np.float32).reshape(-1, 2)
        soft = sample(self.ink, sources)
        soft[past[~own | (radius > lines.reach[owner])]] = 0

        kept = np.flatnonzero(soft > TRACE)
        sources, soft, distance = sources.take(kept, axis=0), soft[kept], distance[kept]
        # Cubic sampling keeps a line sharp, but adds ink once its ringing is clipped: take it back.
        sharp = sample(self.ink, sources, cv2.INTER_CUBIC)
        ink = np.minimum(sharp - RINGING * np.abs(sharp - soft) * (1 - soft), 1)
        # Beyond its own body a line leaves the ink of lines that it met in the key.
        carriers = lines.first[segment[kept]]
        clearance = sample(self.clearance, sources, cv2.INTER_NEAREST)
        edge = np.maximum((self.widths / 2 + 1).astype(np.float32)[carriers], clearance + 1.25)
        ink = np.minimum(ink, edge - distance)
        return Deposit(pixels[kept], ink, sources, carriers).chosen(ink > TRACE)


def _piece_areas(ink: Floats, lines: Lines) -> Ints:
    body = ink > BODY
    count, labels = components(body)
    areas = np.bincount(labels[body], minlength=count)
    return neighbours(lines, areas[look_up(labels, lines.points)], 1).max(axis=0)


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
    strips: tuple[Array, Array, Floats, Floats]  # that hold their ink, as `in_strips` takes them

    @classmethod
    def of(cls, key: Ribbon, points: Floats, spread: Floats, only: Mask | bool) -> _Segments:
        continues, (nexts, rest, rest_heading, rest_length) = key.lines.continues, key.rest
        spread = np.maximum(spread, spread[nexts]).astype(np.float32)
        drawn = (spread > 0) & (key.reach > 0)
        linked = drawn & continues
        starts = np.flatnonzero((linked | drawn & key.lines.opens) & only)
        ends, spread = nexts[starts], spread[starts]
        follows, followed = linked[starts - 1], linked[ends]

        moved = complex_of(points)
        heading, length = headings_of(moved[ends] - moved[starts])
        onward, _ = headings_of(moved[nexts[ends]] - moved[ends])
        bend, reach = heading * onward.conj() * followed, key.reach[starts].astype(np.float32)
        radii = reach * spread
        before = radii * ~follows
        after = radii * np.where(bend.real > 0, np.abs(bend.imag), np.float32(1))
        return cls(
            first=starts,
            start=moved[starts],
            inward=heading.conj() / spread,
            length=length / spread,
            reach=reach,
            opens=~follows,
            cut_before=~follows & continues[starts - 1],
            cut_after=~followed & continues[ends],
            bend=bend,
            rest_start=rest[starts],
            rest_heading=rest_heading[starts],
            stretch=rest_length[starts] * spread / np.maximum(length, 1e-6),
            strips=(moved[starts] - before * heading, heading, before + length + after, radii),
        )
