"""Recognising a key that is a sculpted duplicate of the other, stroke by stroke."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.graph import find_joins
from inktween.lines import Lines, as_complex, lengths

JITTER = 0.04  # Unevenness of steps above which a hand's tremor identifies a stroke.
RESHAPED = 0.5  # The most distortion that a copy with no such fingerprint may have.
UNLIKE = 10.0  # The cost of strokes whose tremors differ.
LARGEST_GROUP = 24  # More strokes of one point count than this are only paired in their order.


@dataclass(frozen=True)
class _Stroke:
    indices: Ints
    points: Array  # complex
    marks: Floats  # any value that a copy keeps at each point, such as pressure


@dataclass(frozen=True)
class _Pairing:
    cost: float
    proven: bool  # by a fingerprint, not merely by being the best fit
    indices: Ints  # the copy's points, in the order of the original's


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
    steps0, steps1 = np.diff(original.points), np.diff(copy.points[order])
    usable = (np.abs(steps0) > 1e-6) & (np.abs(steps1) > 1e-6)
    steps0, steps1 = steps0[usable], steps1[usable]
    marks = original.marks
    # A ramp or a taper is common to many strokes; only an irregular profile is a fingerprint.
    proven = bool(
        len(marks) > 5
        and np.allclose(marks, copy.marks[order], rtol=1e-4, atol=0)
        and np.count_nonzero(np.diff(np.sign(np.diff(marks, 2).round(6))) ** 2 == 4) > 3
    )
    if not len(steps0):
        return _Pairing(0.0, proven, copy.indices[order])
    if len(steps0) > 7:
        tremor0, tremor1 = (np.diff(np.log(s[1:] / s[:-1])) for s in (steps0, steps1))
        tremor = np.median(np.abs([tremor0, tremor1]))
        if tremor > JITTER and not proven:
            proven = bool(np.median(np.abs(tremor1 - tremor0)) < 0.6 * tremor)
            if not proven:
                return _Pairing(
                    UNLIKE + abs(np.log(steps1 / steps0)).mean(), False, copy.indices[order]
                )
    overall = (steps1 * steps0.conj()).sum() / (np.abs(steps0) ** 2).sum() + 1e-9
    distortion = np.average(np.abs(np.log(steps1 / steps0 / overall)) ** 2, weights=np.abs(steps0))
    cost = distortion + 0.03 * np.abs(np.log(overall)) ** 2
    return _Pairing(1e-3 * cost - 1 if proven else cost, proven, copy.indices[order])


def _pair_group(originals: list[_Stroke], copies: list[_Stroke], drift: complex) -> list[tuple]:
    """The best pairing of strokes that have the same point count."""
    pairings: dict[tuple[int, int], _Pairing] = {}
    costs = np.full((len(originals), len(copies)), 1e6)
    for row, original in enumerate(originals):
        in_order = range(row, min(row + 1, len(copies)))
        for column in range(len(copies)) if len(copies) <= LARGEST_GROUP else in_order:
            copy = copies[column]
            ways = (_compare(original, copy, order) for order in _orders(original, copy))
            best = pairings[row, column] = min(ways, key=lambda way: way.cost)
            travel = abs(copy.points.mean() - original.points.mean() - drift) / 1000
            costs[row, column] = min(best.cost + travel**2, 1e6)
    return [
        (originals[row], pairings[row, column])
        for row, column in zip(*linear_sum_assignment(costs), strict=True)
        if costs[row, column] < 1e6
    ]


def copied_points(
    keys: tuple[Lines, Lines], marks: tuple[Floats, Floats], free: list[Mask]
) -> Ints:
    """(C, 2) the indices, in each key, of points whose free line is a copy of one in the other.

    Equal point counts prove nothing. A stroke is a copy if it carries the same fingerprint, or if
    every free stroke has a like-shaped partner and all joins hold.
    """
    groups: dict[int, tuple[list[_Stroke], list[_Stroke]]] = {}
    for side, lines in enumerate(keys):
        for line in np.flatnonzero(free[side]):
            indices = np.arange(*lines.offsets[line : line + 2])
            stroke = _Stroke(indices, as_complex(lines.points[indices]), marks[side][indices])
            groups.setdefault(len(indices), ([], []))[side].append(stroke)
    # Strokes drawn afresh share few point counts, and only by chance.
    sizes = np.array([(count, len(a), len(b)) for count, (a, b) in groups.items()]).reshape(-1, 3)
    if not len(sizes) or sizes[:, 0] @ sizes[:, 1:].min(axis=1) < 0.6 * min(
        sizes[:, 0] @ sizes[:, 1:]
    ):
        return np.empty((0, 2), np.intp)
    balanced = (sizes[:, 1] == sizes[:, 2]).all()
    drift = complex(as_complex(keys[1].points.mean(axis=0) - keys[0].points.mean(axis=0)))
    pairs = [
        pair
        for count, group in groups.items()
        if balanced or count > 5
        for pair in _pair_group(*group, drift)
    ]

    def stacked(chosen: list[tuple]) -> Ints:
        columns = [np.column_stack([stroke.indices, way.indices]) for stroke, way in chosen]
        return np.concatenate([np.empty((0, 2), np.intp), *columns])

    complete = balanced and len(pairs) == sizes[:, 1].sum()
    if complete and _believable(keys, [way for _, way in pairs], stacked(pairs)):
        return stacked(pairs)
    return stacked([pair for pair in pairs if pair[1].proven])


def _believable(keys: tuple[Lines, Lines], ways: list[_Pairing], points: Ints) -> bool:
    if np.mean([way.proven for way in ways]) > 0.5:
        return True
    shifts = np.zeros_like(keys[0].points)
    shifts[points[:, 0]] = keys[1].points[points[:, 1]] - keys[0].points[points[:, 0]]
    joins = find_joins(keys[0])
    torn = lengths(shifts[joins[:, 0]] - shifts[joins[:, 1]]) > 8
    return bool(max(way.cost for way in ways) < RESHAPED and torn.sum() <= 0.2 * len(joins))
