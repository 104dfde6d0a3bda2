"""Recognising a key that is a sculpted duplicate of the other, stroke by stroke."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inktween.arrays import Floats, Ints, Mask
from inktween.graph import find_joins
from inktween.likeness import SHORT, Keys, Pairings, Strokes, best_ways, compared
from inktween.lines import Lines, as_complex, as_points, lengths, offsets_of
from inktween.search import Tree

RESHAPED = 0.5  # The most distortion that a copy with no fingerprint may have.
MOSTLY = 0.7  # The share of a duplicate's points that must carry its fingerprints.
NEAREST = 3  # strokes to compare with each
SAMPLED = 8  # points of a duplicate, about, whose strokes are tried for a fingerprint
BY_CHANCE = 1  # So many of them may seem to carry one in any drawing.
TABLE = 2_000_000  # The most pairs of strokes that are weighed against each other at once.
AT_ONCE = 100_000  # points that are compared

_NONE = np.empty((0, 2), np.intp)


@dataclass(frozen=True)
class _Search:
    """For each original, the strokes of the last key that may be its copy."""

    keys: Keys
    drift: complex  # how far the whole drawing goes

    @cached_property
    def spans(self) -> Ints:
        """(2, S) the first stroke with each original's count, and the one after the last."""
        ours, theirs = (key.counts for key in self.keys)
        return np.array([theirs.searchsorted(ours, side) for side in ("left", "right")])

    @cached_property
    def places(self) -> Ints:
        """(S,) the stroke that has each original's place in the order of those with its count."""
        counts = self.keys[0].counts
        return self.spans[0] + np.arange(len(counts)) - counts.searchsorted(counts)

    @cached_property
    def _centres(self) -> list[Floats]:
        """(S, 3) where each key's strokes are, less the drift; their counts set them far apart."""
        centres = []
        for key, drift in zip(self.keys, (self.drift, 0), strict=True):
            sums = np.append(0, key.points.cumsum())
            means = (sums[key.starts + key.counts] - sums[key.starts]) / key.counts
            centres.append(np.column_stack([as_points(means + drift), 1e6 * key.counts]))
        return centres

    def travel(self, ways: Pairings) -> Floats:
        """From each original to its copy, beyond the drift, in thousands of pixels."""
        return lengths(self._centres[0][ways.originals] - self._centres[1][ways.copies]) / 1000

    def _likest(self, originals: Ints) -> Ints:
        """For each, the stroke whose steps lengthen and shorten most like its own."""
        counts, likest = self.keys[0].counts[originals], self.spans[0, originals]
        has_choice = (self.spans[1, originals] - likest > 1) & (counts > 2)
        for count in np.unique(counts[has_choice]):
            rows = np.flatnonzero(counts == count)
            strokes = originals[rows], np.arange(*self.spans[:, originals[rows[0]]])
            steps = (
                np.abs(np.diff(key.rows(own))) for key, own in zip(self.keys, strokes, strict=True)
            )
            ours, theirs = (np.diff(np.log(own + 1e-6)).astype(np.float32) for own in steps)
            theirs /= lengths(theirs)[:, None] + 1e-9
            either_way = np.stack([theirs, -theirs[:, ::-1]], axis=1).reshape(-1, count - 2)
            for some in np.array_split(np.arange(len(rows)), len(rows) * len(theirs) // TABLE + 1):
                likest[rows[some]] += (ours[some] @ either_way.T).argmax(axis=1) // 2
        return likest

    def trials(self, originals: Ints, nearest: int) -> Pairings:
        """Each with the strokes worth trying: in its place, likest in rhythm, and nearest."""
        low, high = self.spans[:, originals, None]
        near = Tree(self._centres[1]).several(self._centres[0][originals], nearest)[1]
        tried = np.column_stack([self.places[originals], self._likest(originals), near])
        count = len(self.keys[1].counts)
        pairs = np.unique(originals[:, None] * count + tried.clip(low, high - 1))
        batches = offsets_of(self.keys[0].counts[pairs // count])[:-1] // AT_ONCE
        parts = np.split(pairs, np.flatnonzero(np.diff(batches)) + 1)
        ways = (best_ways(self.keys, *np.divmod(part, count)) for part in parts)
        return Pairings._make(map(np.concatenate, zip(*ways, strict=True)))

    def may_be_proven(self, needed: float) -> bool:
        """Whether that many points can be fingerprinted copies, going by a few strokes."""
        counts = self.keys[0].counts
        if counts[(counts > SHORT) & (self.places < self.spans[1])].sum() <= needed:
            return False
        long = np.flatnonzero((counts > SHORT) & (self.spans[0] < self.spans[1]))
        ends = counts[long].cumsum()
        sampled = long[ends.searchsorted(np.arange(0, ends[-1], needed / SAMPLED))]
        ways = self.trials(np.unique(sampled), 1)
        return np.count_nonzero(np.isin(sampled, ways.originals[ways.proven])) > BY_CHANCE

    def best_pairings(self) -> Pairings:
        """Each stroke is in one at most."""
        ways = self.trials(np.flatnonzero(self.spans[0] < self.spans[1]), NEAREST)
        # A fingerprint that only two strokes share settles them, whatever that leaves for others.
        settled, undecided = ways.sure, np.ones(len(ways.costs), bool)
        for strokes in ways[:2]:
            settled &= np.bincount(strokes, ways.sure)[strokes] == 1
        for strokes in ways[:2]:
            undecided &= np.bincount(strokes, settled)[strokes] == 0
        costs, counts = ways.costs + self.travel(ways) ** 2, self.keys[0].counts[ways.originals]
        chosen = [np.flatnonzero(settled)]
        for count in np.unique(counts[undecided]):
            some = np.flatnonzero(undecided & (counts == count))
            chosen.append(some[_cheapest(ways.originals[some], ways.copies[some], costs[some])])
        return ways.chosen(np.concatenate(chosen))


def _cheapest(originals: Ints, copies: Ints, costs: Floats) -> Ints:
    """The pairs to take so that no stroke is in two. Of very many, each other's first choices."""
    rows, columns = (np.unique(own, return_inverse=True)[1] for own in (originals, copies))
    shape = rows.max() + 1, columns.max() + 1
    if min(shape) == 1 or shape[0] * shape[1] > TABLE:
        order = np.argsort(costs, kind="stable")
        firsts = [np.unique(own[order], return_index=True)[1] for own in (rows, columns)]
        return order[np.intersect1d(firsts[0], firsts[1])]

    from scipy.optimize import linear_sum_assignment  # It is slow to import, and seldom needed.

    table, pairs = np.full(shape, 1e6), np.full(shape, -1)
    table[rows, columns], pairs[rows, columns] = np.minimum(costs, 1e6), np.arange(len(costs))
    taken = pairs[linear_sum_assignment(table)]
    return taken[taken >= 0]


def _joins_hold(keys: tuple[Lines, Lines], points: Ints) -> bool:
    shifts, joins = np.zeros_like(keys[0].points), find_joins(keys[0])
    shifts[points[:, 0]] = keys[1].points[points[:, 1]] - keys[0].points[points[:, 0]]
    return bool((lengths(shifts[joins[:, 0]] - shifts[joins[:, 1]]) > 8).sum() <= 0.2 * len(joins))


def copied_points(
    keys: tuple[Lines, Lines], marks: tuple[Floats, Floats], free: list[Mask]
) -> Ints:
    """(C, 2) the indices, in each key, of points whose free line is a copy of one in the other.

    Equal point counts prove nothing. A stroke is a copy if it carries the same fingerprint, or if
    every free stroke has a like-shaped partner in its place in the order and all joins hold.
    """
    if not all(mask.any() for mask in free):
        return _NONE
    strokes = list(map(Strokes.of, keys, marks, free))
    counts, every = strokes[0].counts, np.arange(len(strokes[0].counts))
    balanced = np.array_equal(counts, strokes[1].counts)
    if balanced and (strokes[0].starts.argsort() == strokes[1].starts.argsort()).all():
        ways = compared(strokes, every, every)  # That is how most keys are duplicated.
        if (ways.costs < RESHAPED).all() and counts @ (ways.proven - MOSTLY) > 0:
            return ways.points(strokes)

    drift = complex(as_complex(keys[1].points.mean(axis=0) - keys[0].points.mean(axis=0)))
    search = _Search(strokes, drift)
    # A few look-alikes, such as two buttons, do not make a duplicate.
    needed = MOSTLY * min(own.counts.sum() for own in strokes)
    alike = balanced and (best_ways(strokes, every, every).costs < RESHAPED).all()
    if not (alike or search.may_be_proven(needed / 3 if balanced else needed)):
        return _NONE
    ways = search.best_pairings()
    if balanced and len(ways.costs) == len(counts):
        points = ways.points(strokes)
        in_order = ((ways.originals == ways.copies) & (ways.costs < RESHAPED)).all()
        if ways.proven.mean() > 0.5 or (in_order and _joins_hold(keys, points)):
            return points
    proven = ways.chosen(ways.proven).points(strokes)
    return proven if len(proven) > needed else _NONE
