"""Making tracks pass exactly through pins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from inktween.arrays import Array, Floats, Ints
from inktween.fields import fit_shares, stencil
from inktween.graph import LineGraph
from inktween.lines import as_complex, as_points, lengths
from inktween.motion import KNOTS, LASTING, Motion, Pair, Tracks, progress
from inktween.pins import Pins
from inktween.search import Tree
from inktween.sketch import one_per_cell

LEAST_REACH, MOST_REACH = 25.0, 160.0  # How much line a correction moves, growing with its size.
BESIDE = 12.0  # The nearest bit of line does not tell how paper moves that is farther from it.
OVERSHOOT = 1.5  # No line is moved farther than this many times what any pin asks.
SPARSE = 0.1  # Where a pin feels more than this share of all, a dense solver is quicker.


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


def _feeling(points: Floats, places: Floats) -> sparse.csr_matrix:
    """(N, P) complex: how places move with the line points. Far off, all the lines have a say."""
    remoteness = np.clip(Tree(points).nearest(places)[0] / BESIDE - 1, 0, 1)
    far, nodes = np.flatnonzero(remoteness), one_per_cell(points, 2 * BESIDE)
    offsets = as_complex(points[nodes]) - as_complex(places[far])[:, None]
    wide, (near, close) = fit_shares(offsets, np.abs(offsets) ** -3)[0], stencil(points, places)

    def matrix(rows: Ints, columns: Ints, shares: Array) -> sparse.csr_matrix:
        cells = [index.ravel() for index in np.broadcast_arrays(rows[:, None], columns)]
        return sparse.csr_matrix((shares.ravel(), cells), (len(places), len(points)))

    beside = matrix(np.arange(len(places)), near, (1 - remoteness[:, None]) * close)
    return beside + matrix(far, nodes, remoteness[far, None] * wide)


def _damped_solution(system: sparse.csr_matrix, wanted: Array) -> Array:
    """The least-squares solution of a square system, kept small where that is nearly singular."""
    count = len(wanted)
    if system.nnz < SPARSE * count**2:
        solve, identity = spsolve, sparse.identity(count)
    else:
        solve, identity, system = np.linalg.solve, np.eye(count), system.toarray()
    adjoint = system.conj().T
    return solve(adjoint @ system + 2e-3 * identity, adjoint @ wanted)


class _Grip:
    """How N places hold one key's lines."""

    def __init__(self, graph: LineGraph, side: int, places: Floats) -> None:
        self._side, self._places, self._pieces = side, places, graph.pieces
        self._distances = graph.distances(places)  # (P, N)
        self._nearest = self._distances.argmin(axis=0)
        self._feeling = _feeling(graph.lines.points, places)

    def _felt(self, shifts: Floats) -> Floats:
        """(K, N, 2) the shifts (K, P, 2) of the line points, at the places."""
        return as_points((self._feeling @ as_complex(shifts).T).T)

    def guess(self, tracks: Tracks) -> Floats:
        """(K, N, 2) the paths that the key's tracks give to the places."""
        return self._places + self._felt(tracks.shifts)

    def _influence(self, points: Floats, misses: Floats) -> Floats:
        """(P, N) in 0..1: how much of each place's correction a line point takes."""
        side, distances, pieces = self._side, self._distances, self._pieces
        bends = lengths(misses - progress(side) * misses[side - 1]).max(axis=0)
        reach = np.clip(1.5 * lengths(misses[side - 1]), LEAST_REACH, MOST_REACH) + 2 * bends
        reach += 4 * np.maximum(lengths(self._places - points[self._nearest]) - BESIDE, 0)
        # Pins that reached far past each other would pull hard in opposite ways.
        between = distances[self._nearest] + np.diag(np.full(len(reach), np.inf))
        reach = np.minimum(reach, 1.5 * between.min(axis=0) + 4)
        influence, within = np.zeros_like(distances), distances < 4 * reach
        np.exp(-((distances / reach) ** 2), out=influence, where=within)
        # A small, separate shape moves whole.
        for piece in np.unique(pieces[self._nearest]):
            block = np.ix_(pieces == piece, pieces[self._nearest] == piece)
            own = influence[block]
            influence[block] = own + (1 - own) * np.clip(own.min(axis=0) / 0.1 - 1, 0, 1)
        return influence

    def corrected(self, tracks: Tracks, paths: Floats) -> Tracks:
        """Tracks that carry the places along `paths` (K, N, 2)."""
        misses = paths - self.guess(tracks)
        influence = sparse.csr_matrix(self._influence(tracks.lines.points, misses))
        # How much of each pin's influence arrives at every pin: solving for that makes all exact.
        amounts = _damped_solution(self._feeling @ influence, as_complex(misses).T)
        # Pins that contradict each other must not fling the lines beside them.
        moves = as_points((influence @ amounts).T)
        most = OVERSHOOT * lengths(misses).max(axis=1)[:, None] + 1e-9
        if (lengths(moves) > most).any():
            moves *= (most / np.maximum(lengths(moves), most))[..., None]
            # What is left must not make the misses grow, or each further correction would.
            arrived = self._felt(moves)
            moves *= np.clip((arrived * misses).sum() / ((arrived**2).sum() + 1e-9), 0, 1)
        nearness = np.exp(-((self._distances.min(axis=1) / LEAST_REACH) ** 2))
        return replace(
            tracks,
            knots=tracks.knots + moves,
            confidence=np.maximum(tracks.confidence, nearness),
        )


class Pinning:
    """Pins, and their hold on both keys' lines."""

    def __init__(self, graphs: Sequence[LineGraph], pins: Pins) -> None:
        self._pins = pins
        sides = (0, 1) if len(pins.ends) else ()
        self._grips = [_Grip(graphs[side], side, pins.ends[:, side]) for side in sides]

    def obey(self, tracks: Pair) -> Pair:
        """Tracks of both keys that meet every pin."""
        if not self._grips:
            return tracks
        guesses = np.mean(list(map(_Grip.guess, self._grips, tracks)), axis=0).swapaxes(0, 1)
        paths = np.stack(list(map(_pin_path, guesses, self._pins.ends, self._pins.middles)), axis=1)
        first, last = map(_Grip.corrected, self._grips, tracks, (paths, paths))
        return first, last


class Steering:
    """A quick stand-in for matching again, while a pin that starts at `point` is dragged."""

    def __init__(self, motion: Motion, side: int, point: Floats) -> None:
        self.motion, self.side, self.point = motion, side, np.asarray(point, float)
        tracks = motion.tracks[side]
        self._grip = _Grip(LineGraph.of(tracks.lines), side, self.point[None])
        self.guess = self._grip.guess(tracks)[:, 0]

    def moved(self, target: Floats, middle: Floats | None = None) -> Motion:
        """The lines of the pin's own key, at all times, with the pin going to `target`."""
        ends = np.array([self.point, target][:: 1 - 2 * self.side], float)
        path = _pin_path(self.guess, ends, np.full(2, np.nan) if middle is None else middle)
        tracks = self._grip.corrected(self.motion.tracks[self.side], path[:, None])
        count = len(tracks.places)
        whole = replace(tracks, shared=np.ones(count, bool), lifetimes=np.full(count, LASTING))
        return replace(self.motion, tracks=(whole, whole))
