"""Keeping an outline whole where both keys have it, but the matcher lost its way along it.

A contour is a run of lines that meet end to end. Two that belong together are paired in order.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from inktween.arrays import Floats, Ints, Mask
from inktween.graph import TOUCH, chains_of
from inktween.lifetimes import tidied
from inktween.lines import Lines, as_complex, distances_along, lengths, read_at
from inktween.morphs import morphed
from inktween.motion import KNOTS, Pair, Tracks
from inktween.pins import Pins
from inktween.search import Tree

MOSTLY = 0.7  # The share of each of two contours that must lie nearest to the other,
FOUND = 0.3  # and the share that the matcher must have brought together.
UNEVEN = 2.0  # The most that they may differ in length.
CLOSING = 0.06  # A contour whose ends are this near, as a share of its length, is a loop.
AJAR = 0.2  # One whose ends are this near can still become a loop.
SPACING, MOST_STOPS = 6.0, 160  # of the stops at which they are paired
FASTEST = 3  # One may be travelled this many times as fast as the other,
HASTE = 9.0  # at a cost of about this many pixels of distance for each stop.
EASE = 2.5  # stops over which the pairing and the correction are smoothed


@dataclass(frozen=True)
class Contours:
    lines: Lines
    chains: list[list[int]]  # the ends at which each enters its lines, as indices in `Lines.ends`
    owners: Ints  # (P,)

    @classmethod
    def of(cls, lines: Lines) -> Contours:
        count, tips = len(lines.offsets) - 1, lines.points[lines.ends]
        gaps, near = Tree(tips).several(tips, 3)
        touching = (gaps <= TOUCH) & (near != np.arange(len(tips))[:, None])
        alone, pairs = touching.sum(axis=1) == 1, np.argwhere(touching)
        pairs[:, 1] = near[touching]
        links = dict(pairs[alone[pairs].all(axis=1)].tolist())
        ends = list(range(2 * count))
        chains = chains_of(ends[count:] + ends[:count], [links.get(end, -1) for end in ends])
        labels = {end % count: number for number, chain in enumerate(chains) for end in chain}
        return cls(lines, chains, np.array([labels[line] for line in range(count)])[lines.owners])

    def points(self, contour: int) -> Ints:
        """A contour's points, in order along it."""
        offsets, count = self.lines.offsets, len(self.lines.offsets) - 1
        return np.concatenate(
            [
                np.arange(*offsets[end % count :][:2])[:: 1 if end < count else -1]
                for end in self.chains[contour]
            ]
        )


def _opening(points: Floats) -> float:
    """How far apart a contour's ends are, as a share of its length."""
    return float(lengths(points[0] - points[-1]) / (distances_along(points)[-1] + 1e-6))


def _couples(tracks: Pair, contours: Sequence[Contours], shared: list[Mask]) -> Ints:
    """(N, 2) the contours that belong together, though some of their length is apart."""
    choices = []
    for side, own in enumerate(tracks):
        ours, masses, count = (
            contours[side].owners,
            own.lines.masses,
            len(contours[1 - side].chains),
        )
        theirs = contours[1 - side].owners[own.partners.astype(np.intp)]
        pairs, index = np.unique(ours * count + theirs, return_inverse=True)
        sizes = np.bincount(ours, masses)[pairs // count]
        good = np.bincount(index, masses) > MOSTLY * sizes
        choice = np.full(len(contours[side].chains), -1)
        choice[pairs[good] // count] = pairs[good] % count
        choices.append(choice)
    first = np.flatnonzero(choices[0] >= 0)
    couples = np.column_stack([first, choices[0][first]])[choices[1][choices[0][first]] == first]
    apart = [np.bincount(contours[s].owners, ~shared[s])[couples[:, s]] > 0 for s in (0, 1)]
    return couples[apart[0] | apart[1]]


def _stretches(tracks: Pair, runs: list[Ints], shared: list[Mask], loops: bool) -> list[Ints]:
    """Both contours' points, running the same way between two places where they are together."""
    own, theirs = tracks[0], runs[1]
    ranks = np.full(len(shared[1]), -1)
    ranks[theirs] = np.arange(len(theirs))
    met = ranks[np.rint(own.partners[runs[0]]).astype(np.intp)]
    together = shared[0][runs[0]] & (met >= 0)
    if together.sum() < 2:
        return []
    if np.sign(np.diff(met[together])).sum() < 0:
        theirs, met = theirs[::-1], len(theirs) - 1 - met
    if loops:
        start = (gaussian_filter1d(1.0 * together, 10, mode="wrap") * together).argmax()
        turns = np.roll(runs[0], -start), np.roll(theirs, -met[start])
        return [np.append(turn, turn[0]) for turn in turns]
    # Beyond these places, an open line may really go out of sight.
    start, stop = np.flatnonzero(together)[[0, -1]]
    return [runs[0][start : stop + 1], theirs[met[start] : met[stop] + 1]]


def _in_order(ours: Floats, theirs: Floats) -> Floats:
    """For each of N points, its place among the other N: the cheapest way that always goes on."""
    count, strides = len(ours), np.arange(1, FASTEST**2 + 1)[:, None]
    places = np.arange(FASTEST * (count - 1) + 1)
    costs = np.abs(as_complex(ours)[:, None] - as_complex(read_at(theirs, places / FASTEST)))
    efforts = HASTE * np.abs(np.log(strides / FASTEST))
    sources = np.maximum(places - strides, -1)  # The last column of the totals stays infinite.
    totals = np.full((count, len(places) + 1), np.inf)
    totals[0, 0] = 0
    for row in range(1, count):
        totals[row, :-1] = costs[row] + (totals[row - 1].take(sources) + efforts).min(axis=0)
    way = [places[-1]]
    for before in totals[-2::-1]:
        options = sources[:, way[-1]]
        way.append(options[(before[options] + efforts[:, 0]).argmin()])
    lead = gaussian_filter1d(np.array(way[::-1]) / FASTEST - np.arange(count), EASE)
    return np.arange(count) + lead - np.linspace(lead[0], lead[-1], count)


def _united(tracks: Pair, runs: list[Ints], shared: list[Mask]) -> Pair:
    """Tracks in which two stretches become each other wherever they were apart."""
    alongs = [distances_along(own.lines.points[run]) for own, run in zip(tracks, runs, strict=True)]
    shorter, longer = sorted(along[-1] for along in alongs)
    if not SPACING < shorter > longer / UNEVEN:
        return tracks
    stops = np.linspace(0, 1, min(int(longer / SPACING) + 2, MOST_STOPS))
    spots = [np.interp(stops * along[-1], along, np.arange(len(along))) for along in alongs]
    lead = int(alongs[1][-1] > alongs[0][-1])  # Either way round gives one answer.
    middles = [read_at(tracks[s].middles[runs[s]], spots[s]) for s in (0, 1)]
    order = _in_order(middles[lead], middles[1 - lead])
    spots[1 - lead] = read_at(spots[1 - lead], np.maximum.accumulate(order.clip(0, len(stops) - 1)))

    paths = [read_at(tracks[s].knots[:, runs[s]].swapaxes(0, 1), spots[s]) for s in (0, 1)]
    bends = sum(path - _straight(path[:, 0], path[:, -1]) for path in paths) / 2
    bends = gaussian_filter1d(bends, EASE, axis=0, mode="nearest")
    lost = sum(read_at(1.0 * ~shared[s][runs[s]], spots[s]) for s in (0, 1))
    share = np.clip(8 * gaussian_filter1d(lost, EASE) - 0.05, 0, 1)

    def united(side: int) -> Tracks:
        own, other, run = tracks[side], tracks[1 - side], runs[side]
        places = np.interp(np.arange(len(run)), spots[side], np.arange(len(stops)))
        there = read_at(spots[1 - side], places)
        ends = own.lines.points[run], read_at(other.lines.points[runs[1 - side]], there)
        clean = (_straight(*ends[:: 1 - 2 * side]) + read_at(bends, places)).swapaxes(0, 1)
        knots, partners, now_shared = own.knots.copy(), own.partners.copy(), own.shared.copy()
        weights = read_at(share, places)
        knots[:, run] += weights[:, None] * (clean - knots[:, run])
        changed = weights > 0.5
        partners[run[changed]] = runs[1 - side][np.rint(there[changed]).astype(np.intp)]
        now_shared[run] = True
        return replace(own, knots=knots, partners=partners, shared=now_shared)

    return united(0), united(1)


def _straight(starts: Floats, ends: Floats) -> Floats:
    """(N, K, 2) paths."""
    return starts[:, None] + KNOTS[:, None] * (ends - starts)[:, None]


def unite(tracks: Pair, contours: Sequence[Contours], free: tuple[Mask, Mask], pins: Pins) -> Pair:
    """Tracks in which each contour that both keys have stays in one piece."""
    shared = [tidied(own.lines, own.shared) for own in tracks]
    for couple in _couples(tracks, contours, shared):
        runs = [contours[s].points(couple[s]) for s in (0, 1)]
        least, most = sorted(_opening(tracks[s].lines.points[runs[s]]) for s in (0, 1))
        alike = (least >= CLOSING or most < AJAR) and all(free[s][runs[s]].all() for s in (0, 1))
        if alike and (changed := morphed(tracks, runs, shared, least < CLOSING, pins.ends)):
            tracks = changed
            continue
        masses = [tracks[s].lines.masses[runs[s]] for s in (0, 1)]
        if any(masses[s] @ shared[s][runs[s]] <= FOUND * masses[s].sum() for s in (0, 1)):
            continue
        runs = _stretches(tracks, runs, shared, most < CLOSING)
        usable = runs and all(len(run) > 1 and free[s][run].all() for s, run in enumerate(runs))
        if usable and not all(shared[s][run].all() for s, run in enumerate(runs)):
            tracks = _united(tracks, runs, shared)
    return tracks
