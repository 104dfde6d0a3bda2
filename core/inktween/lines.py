"""Polylines on the page, and the arithmetic of ragged arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask

PAGE = 720  # Keys are fitted to a page of this many pixels; every distance is tuned for it.
_WITHOUT_PLACES = "owners", "continues", "opens", "spans"  # what moving lines does not change


def offsets_of(counts: Array | Sequence[int]) -> Ints:
    """Boundaries (S + 1,) of runs with the given lengths."""
    offsets = np.zeros(len(counts) + 1, np.intp)
    np.add.accumulate(np.asarray(counts, np.intp), out=offsets[1:])
    return offsets


def owners_of(offsets: Ints) -> Ints:
    """The run that each element belongs to."""
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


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


def shifted(values: Array, steps: int) -> Array:
    """`np.roll` along the first axis, in a fifth of its time."""
    return np.concatenate([values[-steps:], values[:-steps]])


def lengths(vectors: Floats) -> Floats:
    if vectors.shape[-1] == 2:
        return np.abs(as_complex(vectors))  # three times as quick
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def distances_along(points: Floats) -> Floats:
    """(N,) from the first of one line's points to each. It rises even where points repeat."""
    return np.append(0, np.cumsum(lengths(np.diff(points, axis=0)) + 1e-6))


def read_at(values: Array, places: Floats) -> Array:
    """Values at fractional indices, interpolated linearly."""
    before = np.floor(places).astype(np.intp)
    share = (places - before).reshape(-1, *[1] * (values.ndim - 1))
    start = values.take(before, axis=0)
    return start + share * (values.take(before + 1, axis=0, mode="clip") - start)


@dataclass(frozen=True)
class Lines:
    """S polylines in page pixels: x right, y down. A loop repeats its first point at its end."""

    points: Floats  # (P, 2)
    offsets: Ints  # (S + 1,)

    @classmethod
    def of(cls, polylines: Sequence[Floats]) -> Lines:
        points = np.concatenate([np.empty((0, 2)), *polylines])
        return cls(points, offsets_of([len(line) for line in polylines]))

    @classmethod
    def join(cls, parts: Sequence[Lines]) -> Lines:
        counts = np.concatenate([np.diff(part.offsets) for part in parts])
        return cls(np.concatenate([part.points for part in parts]), offsets_of(counts))

    def moved(self, points: Floats) -> Lines:
        """The same lines through other points."""
        lines = Lines(points, self.offsets)
        vars(lines).update({name: getattr(self, name) for name in _WITHOUT_PLACES})
        return lines

    def split(self) -> list[Floats]:
        return [self.points[start:stop] for start, stop in pairwise(self.offsets.tolist())]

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
    def opens(self) -> Mask:
        """(P,) whether a point is the first of its line."""
        return ~shifted(self.continues, 1)

    @cached_property
    def spans(self) -> Ints:
        """(2, P) the first and last point of each point's line."""
        return self.ends.reshape(2, -1).take(self.owners, axis=1)

    @cached_property
    def steps(self) -> Floats:
        """(P,) the distance to the next point on the same line."""
        return lengths(shifted(self.points, -1) - self.points) * self.continues

    @cached_property
    def travelled(self) -> Floats:
        """(P,) the length of all line before each point. It rises even where points repeat."""
        return np.cumsum(self.steps + 1e-6) - self.steps

    def directions(self, reach: int = 1) -> Floats:
        """(P, 2) unit tangents, over `reach` points either way; zero on a dot."""
        return as_points(self.headings(reach))

    def headings(self, reach: int = 1) -> Array:
        """(P,) the same as complex numbers."""
        index, points = np.arange(len(self.points)), as_complex(self.points)
        behind = np.maximum(index - reach, self.spans[0])
        chords = points[np.minimum(index + reach, self.spans[1])] - points[behind]
        return chords * (1 / np.maximum(np.abs(chords), 1e-9))

    def window(self, reach: int, points: Ints | None = None) -> Ints:
        """(2 * reach + 1, P) each point's neighbours on its line, mirrored at the line's ends."""
        points = np.arange(len(self.points)) if points is None else points
        first, last = self.spans.take(points, axis=1)
        index = first + np.abs(points + np.arange(-reach, reach + 1)[:, None] - first)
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
        return (self.steps + shifted(self.steps, 1)) / 2 + 0.05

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
        points = as_complex(self.points)
        beside = np.array([near + self.continues[near], near - self.continues[near - 1]])
        edges, offsets = points[beside] - points[near], as_complex(queries) - points[near]
        shares = ((offsets * edges.conj()).real / (np.abs(edges) ** 2 + 1e-12)).clip(0, 1)
        misses = np.abs(offsets - shares * edges)
        return near + np.where(misses[0] <= misses[1], shares[0], -shares[1])


def as_complex(points: Array) -> Array:
    """Points (..., 2) as x + iy, in which a rotation is one product. It may share their memory."""
    kind = np.complex64 if points.dtype == np.float32 else np.complex128
    return np.ascontiguousarray(points, kind().real.dtype).view(kind)[..., 0]


def bounds_of(points: Array) -> Floats:
    """(2, D) the least and greatest of each coordinate. NumPy is slow across short rows."""
    columns = np.ascontiguousarray(points.T)
    return np.array([columns.min(axis=1), columns.max(axis=1)])


def as_points(numbers: Array) -> Floats:
    return np.ascontiguousarray(numbers[..., None]).view(numbers.real.dtype)
