"""Making tracks pass exactly through pins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inktween.arrays import Floats, Ints
from inktween.fields import interpolate, local_fit
from inktween.graph import LineGraph
from inktween.lines import as_complex, as_points, lengths
from inktween.motion import KNOTS, LASTING, Motion, Pair, Tracks, progress
from inktween.pins import Pins
from inktween.search import Tree
from inktween.sketch import one_per_cell

LEAST_REACH, MOST_REACH = 25.0, 160.0  # How much line a correction moves, growing with its size.
BESIDE = 12.0  # The nearest bit of line does not tell how paper moves that is farther from it.
OVERSHOOT = 1.5  # No line is moved farther than this many times what any pin asks.


def arc_through(start: Floats, middle: Floats, end: Floats) -> Floats:
    """(K, 2) the circular arc that is at `middle` at half time; a parabola if that is lopsided."""
    a, m, b = (complex(*point) for point in (start, middle, end))
    t = KNOTS
    parabola = a + (b - a) * t + 4 * t * (1 - t) * (m - (a + b) / 2)
    if min(abs(m - a), abs(b - m)) < 1e-6 or abs(half_turn := (b - m) / (m - a) - 1) < 1e-6:
        return as_points(parabola)
    spiral = a + (m - a) * ((half_turn + 1) ** (2 * t) - 1) / half_turn
    evenness = np.exp(-(np.log(abs(half_turn + 1)) ** 2))
    return as_points(parabola + evenness * (spiral - parabola))


def _pin_path(guess: Floats, ends: Floats, middle: Floats) -> Floats:
    """(K, 2) a pin's path: through its handle, or else the guess with its ends corrected."""
    if np.isfinite(middle).all():
        return arc_through(ends[0], middle, ends[1])
    chord, wanted = as_complex(guess[-1] - guess[0]), as_complex(ends[1] - ends[0])
    bend = as_complex(guess - guess[0]) - KNOTS * chord
    # A bend that was found for another journey says little about this one.
    kept = np.exp(-((np.abs(wanted - chord) / (np.abs(wanted) / 2 + 10)) ** 2))
    return ends[0] + as_points(KNOTS * wanted + kept * bend)


def _felt(points: Floats, shifts: Floats, places: Floats) -> Floats:
    """(..., N, 2) the `shifts` of line points at places. Far off, all the lines have a say."""
    felt = interpolate(points, shifts, places)
    clearance = Tree(points).nearest(places)[0]
    if (far := clearance > BESIDE).any():
        nodes = one_per_cell(points, 2 * BESIDE)
        offsets = as_complex(points[nodes]) - as_complex(places[far])[:, None]
        theirs = as_complex(shifts[..., None, nodes, :])
        wide = local_fit(offsets, theirs, np.abs(offsets) ** -3)[0]
        share = np.minimum(clearance[far] / BESIDE - 1, 1)[:, None]
        felt[..., far, :] += share * (as_points(wide) - felt[..., far, :])
    return felt


def _guess(tracks: Tracks, places: Floats) -> Floats:
    """(K, N, 2) the paths that a key's tracks give to places on it."""
    own = tracks.lines.points
    return places + _felt(own, tracks.knots - own, places)


def _corrected(tracks: Tracks, side: int, paths: Floats, distances: Floats, pieces: Ints) -> Tracks:
    """Tracks that carry N places along `paths` (K, N, 2), given their `distances` (P, N)."""
    places, own = paths[-side], tracks.lines.points
    misses = paths - _guess(tracks, places)
    bends = lengths(misses - progress(side) * misses[side - 1]).max(axis=0)
    reach = np.clip(1.5 * lengths(misses[side - 1]), LEAST_REACH, MOST_REACH) + 2 * bends
    reach += 4 * np.maximum(lengths(places - own[distances.argmin(axis=0)]) - BESIDE, 0)
    # Pins that reached far past each other would pull hard in opposite ways.
    between = distances[distances.argmin(axis=0)] + np.diag(np.full(len(places), np.inf))
    reach = np.minimum(reach, 1.5 * between.min(axis=0) + 4)
    influence = np.exp(-((distances / reach) ** 2)) * (distances < 4 * reach)
    # A small, separate shape moves whole.
    least = np.full((pieces.max() + 1, len(places)), np.inf)
    np.minimum.at(least, pieces, influence)
    pinned = pieces[:, None] == pieces[distances.argmin(axis=0)]
    influence += (1 - influence) * pinned * np.clip(least[pieces] / 0.1 - 1, 0, 1)
    # How much of each pin's influence arrives at every pin: solving for that makes all exact.
    # It is complex, as it reaches a pin beside the lines turned.
    felt = as_complex(_felt(own, as_points(influence.T), places))
    normal = felt.conj() @ felt.T + 2e-3 * np.eye(len(places))
    amounts = as_points(np.linalg.solve(normal, felt.conj() @ as_complex(misses).T).T)
    # Pins that contradict each other must not fling the lines beside them.
    moves, most = influence @ amounts, OVERSHOOT * lengths(misses).max(axis=1)[:, None] + 1e-9
    if (lengths(moves) > most).any():
        moves *= (most / np.maximum(lengths(moves), most))[..., None]
        # What is left of them must not make the misses grow, or each further correction would.
        arrived = _felt(own, moves, places)
        moves *= np.clip((arrived * misses).sum() / ((arrived**2).sum() + 1e-9), 0, 1)
    nearness = np.exp(-((distances.min(axis=1) / LEAST_REACH) ** 2))
    return replace(
        tracks,
        knots=tracks.knots + moves,
        confidence=np.maximum(tracks.confidence, nearness),
    )


class Pinning:
    """Pins, and how far each line point is from them."""

    def __init__(self, graphs: Sequence[LineGraph], pins: Pins) -> None:
        self.pins, self.graphs = pins, graphs
        self.distances = [graph.distances(pins.ends[:, side]) for side, graph in enumerate(graphs)]

    def obey(self, tracks: Pair) -> Pair:
        """Tracks of both keys that meet every pin."""
        pins = self.pins
        if not len(pins.ends):
            return tracks
        guesses = sum(_guess(tracks[side], pins.ends[:, side]) for side in (0, 1)) / 2
        paths = np.stack(
            list(map(_pin_path, np.swapaxes(guesses, 0, 1), pins.ends, pins.middles)), axis=1
        )
        first, last = (
            _corrected(tracks[s], s, paths, self.distances[s], self.graphs[s].pieces)
            for s in (0, 1)
        )
        return first, last


class Steering:
    """A quick stand-in for matching again, while a pin that starts at `point` is dragged."""

    def __init__(self, motion: Motion, side: int, point: Floats) -> None:
        self.motion, self.side, self.point = motion, side, np.asarray(point, float)
        tracks = motion.tracks[side]
        graph = LineGraph.of(tracks.lines)
        self.distances, self.pieces = graph.distances(self.point[None]), graph.pieces
        self.guess = _guess(tracks, self.point[None])[:, 0]

    def moved(self, target: Floats, middle: Floats | None = None) -> Motion:
        """The lines of the pin's own key, at all times, with the pin going to `target`."""
        ends = np.array([self.point, target][:: 1 - 2 * self.side], float)
        path = _pin_path(self.guess, ends, np.full(2, np.nan) if middle is None else middle)
        tracks = _corrected(
            self.motion.tracks[self.side], self.side, path[:, None], self.distances, self.pieces
        )
        count = len(tracks.places)
        whole = replace(tracks, shared=np.ones(count, bool), lifetimes=np.full(count, LASTING))
        return replace(self.motion, tracks=(whole, whole))
