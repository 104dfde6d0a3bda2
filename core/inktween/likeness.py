"""How alike strokes of one point count are, and whether one is surely a copy of the other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.lines import Lines, as_complex, offsets_of, ranges

JITTER = 0.04  # Unevenness of steps above which a hand's tremor identifies a stroke.
ALIKE = 0.6  # Tremors that differ by less than this share of their size are one,
BEYOND_CHANCE = 0.3  # though those of short strokes sometimes do by chance, down to about this.
UNLIKE = 10.0  # The cost of strokes whose tremors differ.
SHORT = 5  # points; a stroke of no more cannot carry a fingerprint
AS_DRAWN = -1


@dataclass(frozen=True)
class Strokes:
    """S of a key's strokes, by rising point count, and among equals in their order."""

    points: Array  # (P,) complex, of the whole key
    marks: Floats  # (P,) any value that a copy keeps at each point, such as pressure
    starts: Ints  # (S,)
    counts: Ints  # (S,)

    @classmethod
    def of(cls, lines: Lines, marks: Floats, chosen: Mask) -> Strokes:
        starts, counts = lines.offsets[:-1][chosen], np.diff(lines.offsets)[chosen]
        order = np.argsort(counts, kind="stable")
        return cls(as_complex(lines.points), marks, starts[order], counts[order])

    def rows(self, strokes: Ints) -> Array:
        """(N, count) the points of strokes that have one count."""
        return self.points[self.starts[strokes, None] + np.arange(self.counts[strokes[0]])]

    def are_loops(self, strokes: Ints) -> Mask:
        starts, counts = self.starts[strokes], self.counts[strokes]
        return (counts > 3) & (
            np.abs(self.points[starts] - self.points[starts + counts - 1]) < 1e-6
        )


Keys = Sequence[Strokes]


class Pairings(NamedTuple):
    """N ways to read a stroke of the last key as a copy of one of the first."""

    originals: Ints
    copies: Ints
    backward: Mask
    shifts: Ints  # by how many points a loop's start has moved, or AS_DRAWN
    costs: Floats  # about -1 for a sure copy, and from 0 for others
    proven: Mask  # by a fingerprint, not merely by being the best fit

    @property
    def sure(self) -> Mask:
        """Proven beyond chance."""
        return self.costs < -0.99

    def chosen(self, which: Ints | Mask) -> Pairings:
        return Pairings._make(column[which] for column in self)

    def points(self, keys: Keys) -> Ints:
        """(C, 2) the indices of the originals' points and of the copies'."""
        return np.column_stack(
            _points(keys, self.originals, self.copies, self.backward, self.shifts)
        )


def _points(
    keys: Keys, ours: Ints, theirs: Ints, backward: Mask, shifts: Ints
) -> tuple[Ints, Ints]:
    counts = keys[0].counts[ours]
    ranks, last, shifts = (
        ranges(0 * counts, counts),
        (counts - 1).repeat(counts),
        shifts.repeat(counts),
    )
    read = ranks + np.maximum(shifts, 0)
    read -= last * ((shifts != AS_DRAWN) & (read >= last))
    read = np.where(backward.repeat(counts), last - read, read)
    return keys[0].starts[ours].repeat(counts) + ranks, keys[1].starts[theirs].repeat(counts) + read


def compared(
    keys: Keys, ours: Ints, theirs: Ints, backward: bool = False, shifted: bool = False
) -> Pairings:
    """Pairs of strokes, each copy read in one direction, and if `shifted` from its best start."""
    count, ways = len(ours), np.full(len(ours), backward)
    shifts = _best_shifts(keys, ours, theirs, backward) if shifted else np.full(count, AS_DRAWN)
    index = _points(keys, ours, theirs, ways, shifts)
    owners = np.arange(count).repeat(keys[0].counts[ours])
    proven = _share_pressure(keys[0].marks[index[0]], keys[1].marks[index[1]], owners, count)

    steps = np.diff([key.points[own] for key, own in zip(keys, index, strict=True)])
    usable = np.flatnonzero((np.abs(steps) > 1e-6).all(axis=0) & (owners[1:] == owners[:-1]))
    steps, owners = steps.take(usable, axis=1), owners[usable]

    lengths = np.bincount(owners, minlength=count)
    tremor, difference = _tremors(steps, owners, lengths)
    trembling, difference = (tremor > JITTER) & ~proven, difference / np.maximum(tremor, JITTER)
    unlike = trembling & (difference >= ALIKE)
    proven |= trembling & ~unlike
    doubts = np.maximum(difference - BEYOND_CHANCE, 0) * trembling
    costs = _distortions(steps, owners, count)
    if unlike.any():
        changes = np.bincount(owners, np.abs(_log(steps[1] / steps[0])), count)
        costs[unlike] = UNLIKE + changes[unlike] / lengths[unlike]
    costs = np.where(proven, 1e-3 * costs + doubts - 1, costs) * (lengths > 0)
    return Pairings(ours, theirs, ways, shifts, costs, proven)


def _distortions(steps: Array, owners: Ints, count: int) -> Floats:
    """For each pair, how far its complex `steps` (2, N) differ, other than by turning as one."""

    def totals(values: Array) -> Array:
        return np.bincount(owners, values, count)

    sizes, products = np.abs(steps[0]), steps[1] * steps[0].conj()
    turns = totals(products.real) + 1j * totals(products.imag)
    overall = turns / (totals(sizes**2) + 1e-30) + 1e-9
    strains = np.abs(_log(steps[1] / steps[0] / overall[owners])) ** 2
    return totals(sizes * strains) / (totals(sizes) + 1e-30) + 0.03 * np.abs(_log(overall)) ** 2


def best_ways(keys: Keys, ours: Ints, theirs: Ints) -> Pairings:
    """Each copy read at its best: as drawn, backwards or, for a loop, from another start."""
    best = compared(keys, ours, theirs)
    loops = keys[0].are_loops(ours) & keys[1].are_loops(theirs)
    for backward, shifted in (True, False), (False, True), (True, True):
        if len(tried := np.flatnonzero(~best.sure & (loops | (not shifted)))):
            way = compared(keys, ours[tried], theirs[tried], backward, shifted)
            better = way.costs < best.costs[tried]
            for column, values in zip(best[2:], way[2:], strict=True):
                column[tried[better]] = values[better]
    return best


def _best_shifts(keys: Keys, ours: Ints, theirs: Ints, backward: bool) -> Ints:
    counts, shifts = keys[0].counts[ours], np.empty(len(ours), np.intp)
    for count in np.unique(counts):
        some = np.flatnonzero(counts == count)
        loops = keys[0].rows(ours[some]), keys[1].rows(theirs[some])[:, :: -1 if backward else 1]
        original, copy = (np.fft.fft(loop[:, :-1]) for loop in loops)
        shifts[some] = np.fft.ifft(copy * original.conj()).real.argmax(axis=1)
    return shifts


def _share_pressure(ours: Floats, theirs: Floats, owners: Ints, count: int) -> Mask:
    """A ramp or a taper is common to many strokes; only an irregular profile is a fingerprint."""
    same = np.bincount(owners, ~(np.abs(ours - theirs) <= 1e-4 * ours), count) == 0
    if not same.any():
        return same
    peaks = np.maximum.reduceat(ours, owners.searchsorted(np.arange(count)))
    bends = np.sign((np.diff(ours, 2) / (peaks[owners[2:]] + 1e-30)).round(4))
    turns = (np.abs(np.diff(bends)) == 2) & (owners[3:] == owners[:-3])
    return same & (np.bincount(owners[3:], turns, count) > 3)


def _tremors(steps: Array, owners: Ints, lengths: Ints) -> tuple[Floats, Floats]:
    """For each pair, how much its complex `steps` (2, N) tremble, and by how much they differ."""
    count, long = len(lengths), lengths > 7
    inside = np.flatnonzero((owners[2:] == owners[:-2]) & long[owners[2:]])
    tremors = np.diff(_log(steps[:, 1:] / steps[:, :-1])).take(inside, axis=1)
    owners, differences = owners[inside], np.diff(tremors, axis=0)
    return _medians(np.abs(tremors), owners, count), _medians(np.abs(differences), owners, count)


def _medians(values: Floats, owners: Ints, count: int) -> Floats:
    """Of each owner's columns of `values` (K, N), which are in 0..1000; 0 if it has none."""
    ordered = np.append(np.sort(values + 1024 * owners, axis=None), 0)
    bounds = offsets_of(len(values) * np.bincount(owners, minlength=count))
    twice = bounds[:-1] + bounds[1:]
    medians = (ordered[(twice - 1) // 2] + ordered[twice // 2]) / 2 - 1024 * np.arange(count)
    return medians * (bounds[1:] > bounds[:-1])


def _log(numbers: Array) -> Array:
    """NumPy's own complex logarithm takes several times as long."""
    return np.log(np.abs(numbers)) + 1j * np.angle(numbers)
