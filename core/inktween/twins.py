"""Lines whose partner is certain, so that they need no matching: held lines and sculpted copies."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from inktween.arrays import Floats, Ints, Mask
from inktween.copies import copied_points
from inktween.fields import carried_knots, interpolate
from inktween.fusion import meet
from inktween.lines import Lines, lengths, read_at
from inktween.motion import LASTING, Pair, Tracks, progress
from inktween.pins import Pins
from inktween.search import Tree

HELD = 0.05  # A line that stays this close to itself is held.
OVERRULED = 3.0  # A pin that disagrees with a twin by more than this sets it free.
CONTEXT = 10.0  # Held lines this near a moving one help to match it.


def _covers(own: Lines, other: Lines) -> tuple[Mask, Ints]:
    """(P, 3) whether each point lies on the other key's lines nearest to it, and those lines."""
    tree, shape = Tree(other.points), (len(own.points), min(3, len(other.points)))
    close, hosts = np.zeros(shape, bool), np.zeros(shape, np.intp)

    def test(rows: Ints) -> None:
        near = tree.several(own.points[rows], 3)[1]
        points = own.points[rows.repeat(shape[1])]
        misses = lengths(read_at(other.points, other.project(points, near.ravel())) - points)
        close[rows], hosts[rows] = misses.reshape(near.shape) < HELD, other.owners[near]

    starts = own.offsets[:-1]
    test(starts)
    test(np.flatnonzero(close[starts].any(axis=1)[own.owners]))  # Most lines fail at their start.
    return close, hosts


def held_lines(first: Lines, last: Lines) -> tuple[Mask, Mask]:
    """Which of each key's (subdivided) lines the other key has in the same place."""
    covers = _covers(first, last), _covers(last, first)
    held = [np.ones(len(lines.offsets) - 1, bool) for lines in (first, last)]
    # A line that lies along a longer one is not held, so drop lines until both keys agree.
    while True:
        kept = [
            np.logical_and.reduceat((close & others[hosts]).any(axis=1), lines.offsets[:-1])
            for lines, (close, hosts), others in zip((first, last), covers, held[::-1], strict=True)
        ]
        if all(np.array_equal(a, b) for a, b in zip(kept, held, strict=True)):
            return kept[0], kept[1]
        held = kept


@dataclass(frozen=True)
class Twins:
    """Straight tracks in which `shared` marks the twins, and which of those are held."""

    tracks: Pair
    held: tuple[Mask, Mask]

    @classmethod
    def find(
        cls, keys: tuple[Lines, Lines], marks: tuple[Floats, Floats] | None, pins: Pins
    ) -> Twins:
        tracks = Tracks.still(keys[0]), Tracks.still(keys[1])
        if not all(len(lines.points) for lines in keys):
            return cls(tracks, (tracks[0].shared, tracks[1].shared))
        marks = marks or (np.zeros(len(keys[0].points)), np.zeros(len(keys[1].points)))
        held = list(held_lines(tracks[0].lines, tracks[1].lines))
        for ends in pins.ends[lengths(pins.ends[:, 1] - pins.ends[:, 0]) > OVERRULED]:
            for side, own in enumerate(tracks):
                nearest = lengths(own.lines.points - ends[side]).argmin()
                held[side][own.lines.owners[nearest]] = False
        copies = copied_points(keys, marks, [~lines for lines in held])
        same = _same_points(keys, held)
        pairs = np.concatenate([same, copies])
        twinned = [_twinned(keys, tracks, side, held[side], pairs) for side in (0, 1)]
        misses = carried_knots(twinned[0], 0, pins.ends[:, 0])[-1] - pins.ends[:, 1]
        if len(copies) and (lengths(misses) > OVERRULED).any():
            twinned = [_twinned(keys, tracks, side, held[side], same) for side in (0, 1)]
        held0, held1 = (lines[own.lines.owners] for lines, own in zip(held, tracks, strict=True))
        return cls((twinned[0], twinned[1]), (held0, held1))

    @property
    def free(self) -> tuple[Mask, Mask]:
        """The points that are left to the matcher."""
        return ~self.tracks[0].shared, ~self.tracks[1].shared

    @property
    def explain_all(self) -> bool:
        """Whether one key has no free line left, so that there is nothing to match."""
        return not all(mask.any() for mask in self.free)

    @property
    def moving(self) -> tuple[Mask, Mask]:
        return ~self.held[0], ~self.held[1]

    def subject(self, side: int) -> Lines:
        """The lines that the matcher should see: all but held lines far from any that move."""
        lines, held = self.tracks[side].lines, self.held[side]
        if not held.any():
            return lines
        moving = [own.lines.points[~mask] for own, mask in zip(self.tracks, self.held, strict=True)]
        beside = [
            np.minimum.reduceat(Tree(points).nearest(lines.points)[0], lines.offsets[:-1]) < CONTEXT
            for points in moving
        ]
        return lines.chosen(~held[lines.offsets[:-1]] | (beside[0] & beside[1]))

    def restore(self, tracks: Pair) -> Pair:
        """The tracks with every copy arriving where it is known to, and every held line still."""

        def restored(side: int) -> Tracks:
            own, known = tracks[side], self.tracks[side]
            miss = (known.knots[side - 1] - own.knots[side - 1]) * known.shared[:, None]
            return replace(
                own,
                knots=own.knots + progress(side) * miss,
                lifetimes=np.where(known.shared, LASTING, own.lifetimes),
                confidence=np.where(known.shared, 1, own.confidence),
            )

        return self.hold((restored(0), restored(1)))

    def hold(self, tracks: Pair) -> Pair:
        """The tracks with every held line exactly still."""
        first, last = (
            replace(own, knots=np.where(held[:, None], own.lines.points, own.knots))
            if held.any()
            else own
            for own, held in zip(tracks, self.held, strict=True)
        )
        return first, last

    def with_strays_carried(self) -> Pair:
        """The tracks, with lines that have no twin travelling with those that have."""

        def carried(side: int) -> Tracks:
            own = self.tracks[side]
            points, knots = own.lines.points, own.knots.copy()
            shifts = (knots - points)[:, own.shared]
            knots[:, ~own.shared] += interpolate(points[own.shared], shifts, points[~own.shared])
            return replace(own, knots=knots)

        return carried(0), carried(1)


def _same_points(keys: tuple[Lines, Lines], held: list[Mask]) -> Ints:
    """(C, 2) the points of held lines that are equal in both keys, paired in stacking order."""
    waiting: dict[bytes, list[int]] = {}
    for line, points in enumerate(keys[1].split()):
        if held[1][line]:
            waiting.setdefault(points.tobytes(), []).append(keys[1].offsets[line])
    pairs = [np.empty((0, 2), np.intp)]
    for line, points in enumerate(keys[0].split()):
        if held[0][line] and (starts := waiting.get(points.tobytes())):
            pairs.append(np.arange(len(points))[:, None] + [keys[0].offsets[line], starts.pop(0)])
    return np.concatenate(pairs)


def _twinned(keys: tuple[Lines, Lines], tracks: Pair, side: int, held: Mask, pairs: Ints) -> Tracks:
    own, other = tracks[side], tracks[1 - side]
    if not (len(pairs) or held.any()):
        return own
    counterpart = np.full(len(keys[side].points), -1)
    counterpart[pairs[:, side]] = pairs[:, 1 - side]
    # A loop's two ends are one place, and a copy that starts elsewhere names only one of them.
    ends = keys[side].ends.reshape(2, -1)
    counterpart[ends] = np.where(counterpart[ends] < 0, counterpart[ends[::-1]], counterpart[ends])
    before = own.places.astype(np.intp)
    paired, step = counterpart[before] >= 0, (np.roll(counterpart, -1) - counterpart)[before]
    spots = counterpart[before] + (own.places - before) * step
    # Where the copy passes its own start, the index jumps: go on from whichever end is inside it.
    share, jump, copy = own.places - before, np.abs(step) > 1, keys[1 - side]
    at_end = np.isin(counterpart[before], copy.ends)
    from_here = counterpart[before] - share * np.sign(step)
    from_next = counterpart[before] + step + (1 - share) * np.sign(step)
    spots = np.where(jump & (share > 0), np.where(at_end, from_next, from_here), spots)
    partners = np.interp(spots, other.places, np.arange(len(other.places)))
    targets = np.where(paired[:, None], read_at(other.lines.points, partners), own.lines.points)
    held = held[own.lines.owners]
    if (held & ~paired).any():
        partners[~paired] = meet(own.lines, other.lines, other.places >= 0, 1).places[~paired]
    return replace(
        own,
        knots=own.lines.points + progress(side) * (targets - own.lines.points) * ~held[:, None],
        partners=partners,
        shared=paired | held,
        confidence=1.0 * (paired | held),
    )
