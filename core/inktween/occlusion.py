"""Cutting lines at the edge of the part that hides them.

A line that ends on another in a T, and then moves on across it, is going behind the region there.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.graph import JOIN_SLACK, LineGraph
from inktween.lines import Lines, as_complex, bounds_of, lengths
from inktween.motion import FADE, Pair, Tracks
from inktween.pins import Pins
from inktween.regions import trapped_ball
from inktween.search import Tree

TIMES = np.linspace(0, 1, 9)  # from a key, at which lines are tested against a region
DEEP = 5.0  # A line that gets no deeper into a region only grazes it.
SURE = 0.8  # A region hides lines only if this much of its outline is in both keys.
STEM = 3  # An end's motion is read this many points back, clear of the line that it touches.
AHEAD = 6.0  # How far past a line's end to look for the region that it runs into.
CORNERS = 64  # of a region's outline, at most
_SHRINK, _MARGIN = 3, 48


@dataclass(frozen=True)
class _Regions:
    """The enclosed regions of a key; 0 is the outside."""

    corner: Floats
    labels: Ints

    @classmethod
    def of(cls, lines: Lines) -> _Regions:
        corner, far = bounds_of(lines.points) + np.array([[-_MARGIN], [_MARGIN]])
        small = lines.moved((lines.points - corner) / _SHRINK)
        width, height = ((far - corner) / _SHRINK).astype(int)
        ink = np.zeros((height, width), np.uint8)
        x, y = small.subdivided(1.0)[0].points.astype(np.intp).T
        ink[y, x] = 1
        labels = trapped_ball(np.asarray(cv2.dilate(ink, np.ones((2, 2), np.uint8))))
        return cls(corner, np.where(labels == labels[0, 0], 0, labels))

    def at(self, points: Floats) -> Ints:
        cells = np.rint((points - self.corner) / _SHRINK).astype(np.intp)
        x, y = np.moveaxis(cells.clip(0, np.array(self.labels.shape[::-1]) - 1), -1, 0)
        return self.labels[y, x]

    def around(self, points: Floats) -> Ints:
        """(N, 4) the regions beside each point."""
        return self.at(points[:, None] + 4 * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]))

    def outline(self, label: int, tracks: Tracks, tree: Tree) -> Ints:
        """The line points that run round a region, less those of lines that only touch it."""
        contours = cv2.findContours(
            (self.labels == label).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
        )[0]
        edge = max(contours, key=len)[:, 0] * _SHRINK + self.corner
        points = tree.nearest(edge[:: len(edge) // CORNERS + 1])[1]
        travel = tracks.knots[-1, points] - tracks.knots[0, points]
        around = travel.take(np.add.outer([-1, 0, 1], range(len(points))), axis=0, mode="wrap")
        return points[lengths(travel - np.sort(around, axis=0)[1]) < 2 * JOIN_SLACK]


def _stems(lines: Lines, ends: Ints) -> Ints:
    return lines.window(STEM, ends)[0]


def _depths(poses: Array, outline: Ints, points: Ints) -> Floats:
    """(T, N) how far inside the outline each point is, in complex `poses` (T, P)."""
    starts = poses[:, None, outline] - poses[:, points, None]
    stops = np.roll(starts, -1, axis=2)
    edges = stops - starts
    share = np.clip(-(starts * edges.conj()).real / (np.abs(edges) ** 2 + 1e-6), 0, 1)
    crosses = ((starts.imag > 0) != (stops.imag > 0)) & (
        (starts.conj() * stops).imag * edges.imag > 0
    )
    return np.abs(starts + share * edges).min(axis=2) * np.where(crosses.sum(axis=2) % 2, 1, -1)


def _crossings(depths: Floats) -> Floats:
    """(N, 2) when each point goes in and comes out again; infinity for never."""

    def entry(depths: Floats) -> Floats:
        after = (depths[1:] > 0).argmax(axis=0) + 1
        outside, inside = (depths[step, np.arange(len(after))] for step in (after - 1, after))
        return TIMES[after] - TIMES[1] * np.clip(inside / (inside - outside + 1e-9), 0, 1)

    spans = np.column_stack(
        [entry(depths), np.where(depths[-1] > 1, np.inf, 1 - entry(depths[::-1]))]
    )
    return np.where(((depths.max(axis=0) > 1) & (depths[0] < DEEP / 2))[:, None], spans, np.inf)


class _Key:
    """What hides what, as seen from one key."""

    def __init__(self, tracks: Tracks, side: int) -> None:
        self.tracks, self.regions = tracks, _Regions.of(tracks.lines)
        self.tree = Tree(tracks.lines.points)
        self.poses = as_complex(np.array([tracks.at(abs(side - t)) for t in TIMES])).astype(
            np.complex64
        )
        self.hidden: dict[int, Mask] = {}  # for a region, the points that are behind it
        self.outlines: dict[int, Ints] = {}

    def outline(self, label: int) -> Ints:
        if label not in self.outlines:
            self.outlines[label] = self.regions.outline(label, self.tracks, self.tree)
        return self.outlines[label]

    def read_junctions(self, ends: Ints) -> None:
        lines = self.tracks.lines
        outward = lines.directions(2)[ends] * np.where(lines.continues[ends], -1, 1)[:, None]
        labels = self.regions.at(lines.points[ends] + AHEAD * outward)
        behind = self.regions.around(lines.points[ends] - 2 * AHEAD * outward)
        labels[(behind == labels[:, None]).any(axis=1)] = 0
        for label in np.unique(labels[labels > 0]):
            outline, stems = self.outline(label), _stems(lines, ends[labels == label])
            if len(outline) > 5 and self.tracks.shared[outline].mean() > SURE:
                stems = stems[_depths(self.poses, outline, stems).max(axis=0) > DEEP]
                if len(stems):
                    self.hidden[label] = np.isin(lines.owners, lines.owners[stems])

    def flip(self, place: Floats) -> None:
        """Puts the part at a pin behind what it was hiding, or else in front of everything."""
        beside = self.regions.around(self.tracks.lines.points)
        labels = self.regions.around(place[None])[0]
        label = min(
            labels[labels > 0], key=lambda own: (self.regions.labels == own).sum(), default=0
        )
        nearest = self.tracks.lines.owners[self.tree.nearest(place[None])[1][0]]
        part = (beside == label).any(axis=1) if label else self.tracks.lines.owners == nearest
        covered = self.hidden.pop(label, None if label else ~part)
        if covered is None:
            self.hidden = {own: points & ~part for own, points in self.hidden.items()} | {
                label: ~part
            }
        else:
            for other in set(beside[covered].ravel()) - {0, label}:
                self.hidden[other] = self.hidden.get(other, False) | part

    def spans(self) -> Floats:
        """(P, 2) when each point is first hidden and seen again."""
        spans = np.full((self.poses.shape[1], 2), np.inf)
        for label, behind in self.hidden.items():
            points, outline = np.flatnonzero(behind), self.outline(label)
            if len(points) and len(outline) > 2:
                found = _crossings(_depths(self.poses, outline, points))
                earlier = found[:, 0] < spans[points, 0]
                spans[points[earlier]] = found[earlier]
        return spans


def _spans(pair: Pair, side: int, graph: LineGraph, pins: Pins) -> Floats:
    tracks, other = pair[side], pair[1 - side].lines
    ends, hosts = graph.edges[graph.is_join].T
    sliding = lengths(tracks.travel[_stems(tracks.lines, ends)] - tracks.travel[hosts]) > 2 * DEEP
    # An end that the other key has too is a real end, not a place where the line goes out of sight.
    sliding &= ~(tracks.shared[ends] & np.isin(np.rint(tracks.partners[ends]), other.ends))
    if not (sliding.any() or pins.flipped.any()):
        return np.full((len(tracks.places), 2), np.inf)
    key = _Key(tracks, side)
    key.read_junctions(np.unique(ends[sliding]))
    for place in pins.ends[pins.flipped, side]:
        key.flip(place)
    return key.spans()


def hidden_spans(tracks: Pair, graphs: tuple[LineGraph, LineGraph], pins: Pins) -> list[Floats]:
    """For each key (P, 2): when its points go behind another part, and when they come out."""
    return [_spans(tracks, side, graphs[side], pins) for side in (0, 1)]


def occlude(tracks: Pair, spans: list[Floats]) -> Pair:
    """Tracks whose points are hidden for their spans."""

    def occluded(side: int) -> Tracks:
        own, (hides, returns) = tracks[side], spans[side].T
        # A line that both keys have is hidden from both if either knows that it is.
        theirs = 1 - spans[1 - side][np.rint(own.partners).astype(np.intp), ::-1]
        borrowed = own.shared & np.isinf(hides) & np.isfinite(theirs).all(axis=1)
        hides, returns = np.where(borrowed, theirs.T, (hides, returns))
        hides[own.folded] = returns[own.folded] = np.inf  # A fold's lines lie on each other.
        comes_back = own.shared & np.isfinite(returns)  # A line of one key never does.
        return replace(
            own,
            lifetimes=np.where(np.isfinite(hides), hides.clip(FADE, 1 - FADE), own.lifetimes),
            returns=np.where(comes_back, returns.clip(max=1 - FADE), own.returns),
        )

    return occluded(0), occluded(1)
