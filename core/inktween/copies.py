"""Recognising a key that is a sculpted duplicate of the other, stroke by stroke."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.graph import find_joins
from inktween.lines import Lines, as_complex, lengths

JITTER = 0.04  # Unevenness of steps above which a hand's tremor identifies a stroke.
RESHAPED = 0.5  # The most distortion that a copy with no such fingerprint may have.
UNLIKE = 10.0  # The cost of strokes whose tremors differ.
MOSTLY = 0.7  # The share of a duplicate's points that must carry its fingerprints.
NEAREST = 3  # strokes to compare with each
SHORT = 5  # points; a stroke of no more cannot carry a fingerprint
SAMPLED = 8  # points of a duplicate, about, whose strokes are tried for a fingerprint
BY_CHANCE = 1  # So many of them may seem to carry one in any drawing.


@dataclass(frozen=True)
class _Stroke:
    indices: Ints
    points: Array  # complex
    marks: Floats  # any value that a copy keeps at each point, such as pressure


@dataclass(frozen=True)
class _Pairing:
    cost: float
    proven: bool  # by a fingerprint, not merely by being the best fit
    indices: Ints  # (N, 2) the original's points and the copy's
    in_order: bool = True


def _orders(original: _Stroke, copy: _Stroke) -> list[Ints]:
    """Ways to read the copy: as drawn, backwards and, for a loop, from the best other start."""
    count = len(copy.points)
    orders: list[Ints] = [np.arange(count), np.arange(count)[::-1]]
    if count > 3 and all(abs(s.points[0] - s.points[-1]) < 1e-6 for s in (original, copy)):
        spectrum = np.fft.fft(original.points[:-1]).conj()
        for order in orders[:2]:
            fit = np.fft.ifft(np.fft.fft(copy.points[order[:-1]]) * spectrum).real
            orders.append(order[(np.arange(count) + fit.argmax()) % (count - 1)])
    return orders


def _compare(original: _Stroke, copy: _Stroke, order: Ints) -> _Pairing:
    indices = np.column_stack([original.indices, copy.indices[order]])
    steps0, steps1 = np.diff(original.points), np.diff(copy.points[order])
    usable = (np.abs(steps0) > 1e-6) & (np.abs(steps1) > 1e-6)
    steps0, steps1 = steps0[usable], steps1[usable]
    marks = original.marks
    # A ramp or a taper is common to many strokes; only an irregular profile is a fingerprint.
    proven = bool(
        len(marks) > SHORT
        and (np.abs(marks - copy.marks[order]) <= 1e-4 * marks).all()
        and np.count_nonzero(
            np.diff(np.sign((np.diff(marks, 2) / (marks.max() + 1e-30)).round(4))) ** 2 == 4
        )
        > 3
    )
    if not len(steps0):
        return _Pairing(0.0, proven, indices)
    if len(steps0) > 7:
        tremor0, tremor1 = (np.diff(np.log(s[1:] / s[:-1])) for s in (steps0, steps1))
        tremor = np.median(np.abs([tremor0, tremor1]))
        if tremor > JITTER and not proven:
            proven = bool(np.median(np.abs(tremor1 - tremor0)) < 0.6 * tremor)
            if not proven:
                return _Pairing(UNLIKE + abs(np.log(steps1 / steps0)).mean(), False, indices)
    overall = (steps1 * steps0.conj()).sum() / (np.abs(steps0) ** 2).sum() + 1e-9
    distortion = np.average(np.abs(np.log(steps1 / steps0 / overall)) ** 2, weights=np.abs(steps0))
    cost = distortion + 0.03 * np.abs(np.log(overall)) ** 2
    return _Pairing(1e-3 * cost - 1 if proven else cost, proven, indices)


def _best_way(original: _Stroke, copy: _Stroke) -> _Pairing:
    ways = []
    for order in _orders(original, copy):
        ways.append(_compare(original, copy, order))
        if ways[-1].proven:
            break
    return min(ways, key=lambda way: way.cost)


@dataclass(frozen=True)
class _Group:
    """Both keys' strokes of one point count."""

    originals: list[_Stroke]
    copies: list[_Stroke]
    drift: complex  # how far the whole drawing goes

    @cached_property
    def travel(self) -> Floats:
        """(N, M) from each original to each copy, beyond the drift, in thousands of pixels."""
        ours, theirs = (points.mean(axis=1) for points in self._points)
        return np.abs(theirs - ours[:, None] - self.drift) / 1000

    @cached_property
    def _points(self) -> list[Array]:
        return [np.array([s.points for s in strokes]) for strokes in (self.originals, self.copies)]

    @cached_property
    def _rhythms(self) -> tuple[Floats, Floats]:
        ours, theirs = (np.diff(np.log(np.abs(np.diff(points)) + 1e-6)) for points in self._points)
        return ours, theirs / (lengths(theirs)[:, None] + 1e-9)

    def trials(self, row: int, nearest: int = NEAREST) -> dict[int, _Pairing]:
        """An original with the copies worth trying: in its place, likest in rhythm, and nearest."""
        ours, theirs = self._rhythms[0][row], self._rhythms[1]
        likest = np.maximum(theirs @ ours, -theirs[:, ::-1] @ ours).argmax()
        columns = min(row, len(theirs) - 1), likest, *np.argsort(self.travel[row])[:nearest]
        return {
            column: replace(
                _best_way(self.originals[row], self.copies[column]), in_order=row == column
            )
            for column in dict.fromkeys(columns)
        }

    def best_pairings(self) -> list[_Pairing]:
        from scipy.optimize import linear_sum_assignment  # It is slow to import, and seldom needed.

        trials, costs = (
            list(map(self.trials, range(len(self.originals)))),
            np.full(self.travel.shape, 1e6),
        )
        for row, ways in enumerate(trials):
            for column, way in ways.items():
                costs[row, column] = min(way.cost + self.travel[row, column] ** 2, 1e6)
        chosen = zip(*linear_sum_assignment(costs), strict=True)
        return [trials[row][column] for row, column in chosen if column in trials[row]]


def _may_be_proven(groups: list[_Group], needed: float) -> bool:
    """Whether that many points can be fingerprinted copies, going by a few strokes."""
    groups = [group for group in groups if len(group.originals[0].indices) > SHORT]
    if (
        sum(len(g.originals[0].indices) * min(len(g.originals), len(g.copies)) for g in groups)
        <= needed
    ):
        return False
    strokes = [(group, row) for group in groups for row in range(len(group.originals))]
    ends = np.cumsum([len(group.originals[row].indices) for group, row in strokes])
    sampled = Counter(np.searchsorted(ends, np.arange(0, ends[-1], needed / SAMPLED)).tolist())
    found = 0
    for index, samples in sampled.items():
        group, row = strokes[index]
        found += samples * any(way.proven for way in group.trials(row, 1).values())
        if found > BY_CHANCE:
            return True
    return False


def _stacked(ways: list[_Pairing]) -> Ints:
    return np.concatenate([np.empty((0, 2), np.intp), *(way.indices for way in ways)])


def _believable(keys: tuple[Lines, Lines], ways: list[_Pairing]) -> bool:
    if np.mean([way.proven for way in ways]) > 0.5:
        return True
    if not all(way.in_order and way.cost < RESHAPED for way in ways):
        return False
    points, shifts = _stacked(ways), np.zeros_like(keys[0].points)
    shifts[points[:, 0]] = keys[1].points[points[:, 1]] - keys[0].points[points[:, 0]]
    joins = find_joins(keys[0])
    return bool((lengths(shifts[joins[:, 0]] - shifts[joins[:, 1]]) > 8).sum() <= 0.2 * len(joins))


def _strokes(lines: Lines, marks: Floats, free: Mask) -> list[_Stroke]:
    indices, points = np.arange(len(marks)), as_complex(lines.points)
    spans = map(slice, lines.offsets[:-1][free].tolist(), lines.offsets[1:][free].tolist())
    return [_Stroke(indices[span], points[span], marks[span]) for span in spans]


def _in_their_order(originals: list[_Stroke], copies: list[_Stroke]) -> list[_Pairing]:
    """Each stroke with the one in its place, if that is how the key was duplicated."""
    if [len(stroke.indices) for stroke in originals] != [len(stroke.indices) for stroke in copies]:
        return []
    compared = (
        _compare(a, b, np.arange(len(a.indices))) for a, b in zip(originals, copies, strict=True)
    )
    ways = list(takewhile(lambda way: way.cost < RESHAPED, compared))
    proven = sum(len(way.indices) * (way.proven - MOSTLY) for way in ways) > 0
    return ways if proven and len(ways) == len(originals) else []


def copied_points(
    keys: tuple[Lines, Lines], marks: tuple[Floats, Floats], free: list[Mask]
) -> Ints:
    """(C, 2) the indices, in each key, of points whose free line is a copy of one in the other.

    Equal point counts prove nothing. A stroke is a copy if it carries the same fingerprint, or if
    every free stroke has a like-shaped partner in its place in the order and all joins hold.
    """
    strokes = list(map(_strokes, keys, marks, free))
    if duplicates := _in_their_order(*strokes):
        return _stacked(duplicates)
    by_count: dict[int, tuple[list[_Stroke], list[_Stroke]]] = {}
    for side in (0, 1):
        for stroke in strokes[side]:
            by_count.setdefault(len(stroke.indices), ([], []))[side].append(stroke)
    drift = complex(as_complex(keys[1].points.mean(axis=0) - keys[0].points.mean(axis=0)))
    groups = [_Group(*both, drift) for both in by_count.values() if all(both)]
    balanced = all(len(originals) == len(copies) for originals, copies in by_count.values())
    # A few look-alikes, such as two buttons, do not make a duplicate.
    needed = MOSTLY * min(sum(len(stroke.indices) for stroke in own) for own in strokes)
    in_order = (way for group in groups for way in map(_best_way, group.originals, group.copies))
    alike = balanced and all(way.cost < RESHAPED for way in in_order)
    if not (alike or _may_be_proven(groups, needed / 3 if balanced else needed)):
        return _stacked([])
    ways = [way for group in groups for way in group.best_pairings()]
    if ways and balanced and len(ways) == free[0].sum() and _believable(keys, ways):
        return _stacked(ways)
    proven = _stacked([way for way in ways if way.proven])
    return proven if len(proven) > needed else proven[:0]
