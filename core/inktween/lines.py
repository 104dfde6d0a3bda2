"""Polylines on the page, and the arithmetic of ragged arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask

PAGE = 720  # Keys are fitted to a page of this many pixels; every distance is tuned for it.


def offsets_of(counts: Array | Sequence[int]) -> Ints:
    """Boundaries (S + 1,) of runs with the given lengths."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.intp)


def owners_of(offsets: Ints) -> Ints:
    """The run that each element belongs to."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def ranges(starts: Ints, counts: Ints) -> Ints:
    """The concatenation of `arange(start, start + count)` for each pair."""
    bounds = offsets_of(counts)
    return np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], counts)


def flanking(mask: Mask) -> Ints:
    """(2, N) the nearest set index behind each element, and ahead; or else the array's end."""
    index = np.arange(len(mask))
    behind = np.maximum.accumulate(np.where(mask, index, 0))
    return np.stack(
        [behind, np.minimum.accumulate(np.where(mask, index, len(mask) - 1)[::-1])[::-1]]
    )


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def read_at(values: Array, places: Floats) -> Array:
    """Values at fractional indices, interpolated linearly."""
    before = np.floor(places).astype(np.intp)
    share = (places - before).reshape(-1, *[1] * (values.ndim - 1))
    return values[before] + share * (
        values[np.minimum(before + 1, len(values) - 1)] - values[before]
    )


@dataclass(frozen=True)
class Lines:
    """S polylines in page pixels: x right, y down. A loop repeats its first point at its end."""

    points: Floats  # (P, 2)
    offsets: Ints  # (S + 1,)

    @classmethod
    def of(cls, polylines: Sequence[Floats]) -> Lines:
        points = np.concatenate([np.empty((0, 2)), *polylines])
        return cls(points, offsets_of([len(line) for line in polylines]))

    def split(self) -> list[Floats]:
        return np.split(self.points, self.offsets[1:-1]) if len(self.points) else []

    @cached_property
    def owners(self) -> Ints:
        """(P,) the line of each point."""
        return owners_of(self.offsets)

    @cached_property
    def continues(self) -> Mask:
        """(P,) whether the next point is on the same line."""
        mask = np.ones(len(self.points), bool)
        mask[self.offsets[1:] - 1] = False
        return mask

    @cached_property
    def steps(self) -> Floats:
        """(P,) the distance to the next point on the same line."""
        return lengths(np.roll(self.points, -1, axis=0) - self.points) * self.continues

    def directions(self, reach: int = 1) -> Floats:
        """(P, 2) unit tangents, over `reach` points either way; zero on a dot."""
        index = np.arange(len(self.points))
        behind = np.maximum(index - reach, self.offsets[self.owners])
        ahead = np.minimum(index + reach, self.offsets[self.owners + 1] - 1)
        chords = self.points[ahead] - self.points[behind]
        return chords / np.maximum(lengths(chords), 1e-9)[:, None]

    def window(self, reach: int) -> Ints:
        """(2 * reach + 1, P) each point's neighbours on its line, mirrored at the line's ends."""
        first, last = self.offsets[self.owners], self.offsets[self.owners + 1] - 1
        index = first + np.abs(
            np.arange(len(first)) + np.arange(-reach, reach + 1)[:, None] - first
        )
        return np.clip(last - np.abs(last - index), first, last)

    def subdivided(self, spacing: float) -> tuple[Lines, Floats]:
        """These points and more, at most `spacing` apart, and each one's fractional index here."""
        pieces = np.maximum(np.ceil(self.steps / spacing - 1e-6), 1).astype(np.intp)
        bounds = offsets_of(pieces)
        segment = owners_of(bounds)
        places = segment + (np.arange(bounds[-1]) - bounds[segment]) / pieces[segment]
        return Lines(read_at(self.points, places), bounds[self.offsets]), places

    def chosen(self, keep: Mask) -> Lines:
        """Only the lines where `keep` (S,) is set."""
        return Lines(self.points[keep[self.owners]], offsets_of(np.diff(self.offsets)[keep]))

    @cached_property
    def masses(self) -> Floats:
        """(P,) the length of line that each point stands for; a dot counts a little."""
        return (self.steps + np.roll(self.steps, 1)) / 2 + 0.05

    def per_line(self, values: Array) -> Floats:
        """(S,) the mean of a point value over each line's length."""
        starts = self.offsets[:-1]
        return np.add.reduceat(values * self.masses, starts) / np.add.reduceat(self.masses, starts)

    @property
    def ends(self) -> Ints:
        """(2 * S,) each line's first point, then each line's last."""
        return np.concatenate([self.offsets[:-1], self.offsets[1:] - 1])

    def project(self, queries: Floats, near: Ints) -> Floats:
        """The fractional index of the spot closest to each query, on the segments beside `near`."""
        shifts = []
        for step in (1, -1):
            beside = np.where(self.continues[near + min(step, 0)], near + step, near)
            edge, offset = self.points[beside] - self.points[near], queries - self.points[near]
            share = np.clip((offset * edge).sum(axis=1) / ((edge**2).sum(axis=1) + 1e-12), 0, 1)
            shifts.append((share * step, lengths(offset - share[:, None] * edge)))
        (ahead, miss_ahead), (behind, miss_behind) = shifts
        return near + np.where(miss_ahead <= miss_behind, ahead, behind)


def as_complex(points: Array) -> Array:
    return points[..., 0] + 1j * points[..., 1]


def as_points(numbers: Array) -> Floats:
    return np.stack([numbers.real, numbers.imag], axis=-1)
