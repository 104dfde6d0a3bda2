"""Choosing what to show of a gap's motion, and steering it while a pin is dragged."""

from __future__ import annotations

import numpy as np

from inktween.arrays import Floats, Ints, Mask
from inktween.curves import polylines
from inktween.fields import carried_knots
from inktween.jobs import Key, Keys
from inktween.jobs.gaps import picture_gap, pins_of, stroke_gap
from inktween.jobs.preview import PATH_TIMES, Ghost, Overview
from inktween.lines import Lines, lengths, read_at
from inktween.motion import Matches, Motion, knot_weights
from inktween.pins import Pins
from inktween.search import Tree
from inktween.sketch import one_per_cell
from inktween.steering import Steering

MATCH_SPACING = 56  # Page pixels between the matches that are shown.
DOUBT_SPACING = 10
DOUBTFUL = 0.35  # Confidence under this is pointed out.
CORNER = np.cos(np.radians(40))


def _spread(points: Floats, spacing: float) -> Ints:
    return one_per_cell(points, spacing) if len(points) else np.empty(0, np.intp)


def _landmarks(lines: Lines) -> Ints:
    """The ends of lines, and the sharpest point of each corner."""
    index = np.arange(len(lines.points))
    first, last = lines.offsets[lines.owners], lines.offsets[lines.owners + 1] - 1
    behind = lines.points - lines.points[np.maximum(index - 2, first)]
    ahead = lines.points[np.minimum(index + 2, last)] - lines.points
    straightness = ((behind * ahead).sum(axis=1) + 1e-9) / (lengths(behind) * lengths(ahead) + 1e-9)
    sharpest = straightness <= np.minimum(np.roll(straightness, 1), np.roll(straightness, -1))
    return np.flatnonzero((index == first) | (index == last) | sharpest & (straightness < CORNER))


class Inspection:
    def __init__(self, keys: Keys) -> None:
        self.pins = pins_of(keys) or Pins.of(np.empty((0, 2, 3)))
        gap = (picture_gap if keys.pictures else stroke_gap)(keys)
        self.plane, self.motion = gap.plane, gap.motion
        self._reliefs = [self._relief(key) for key in (keys.first, keys.last)]
        first, last = (
            np.array([self._depth(end, tracks.knots[-end]) for end in (0, 1)])
            for tracks in self.motion.tracks
        )
        inked = self._inked(0, keys.first), self._inked(1, keys.last)
        self.ghost = Ghost(self.motion, self.plane, (first, last), inked)
        self._steering: Steering | None = None

    def _relief(self, key: Key) -> tuple[Tree, Floats]:
        """A key's lines on the page, and how far behind it each of their points is."""
        pages, depths = [], []
        for drawing in map(polylines, key):
            lines = Lines(self.plane.to_page(drawing.positions), drawing.offsets)
            dense, places = lines.subdivided(4)
            pages.append(dense.points)
            depths.append(read_at(self.plane.depth(drawing.positions), places))
        return Tree(np.concatenate(pages)), np.concatenate(depths)

    def _inked(self, side: int, key: Key) -> Mask:
        """(P,) the tracks' points whose line runs on a stroke that is drawn as a line."""
        lines = self.motion.tracks[side].lines
        drawn = tuple(layer.take(np.flatnonzero(layer.line_colors[:, 3])) for layer in key)
        if not any(layer.stroke_count for layer in drawn):
            return np.ones(len(lines.points), bool)
        astray = self._relief(drawn)[0].nearest(lines.points)[0] > 3
        return (np.bincount(lines.owners, astray) == 0)[lines.owners]

    def _depth(self, side: int, points: Floats) -> Floats:
        tree, depths = self._reliefs[side]
        return depths[tree.nearest(points)[1]]

    def _on_key(self, side: int, points: Floats) -> Floats:
        return self.plane.to_space(points) + self._depth(side, points)[:, None] * self.plane.axes[2]

    def _path(self, motion: Motion, side: int, ends: Floats) -> Floats:
        """(K, 3) the way of a pin whose end `side` is carried by the motion."""
        knots = carried_knots(motion.tracks[side], side, self.plane.to_page(ends[side : side + 1]))
        on_page = np.array([knot_weights(t) for t in PATH_TIMES]) @ knots[:, 0]
        depths = np.interp(PATH_TIMES, (0, 1), self.plane.depth(ends))
        return self.plane.to_space(on_page) + depths[:, None] * self.plane.axes[2]

    def _matches(self) -> Matches:
        matches = self.motion.matches
        chosen: list[int] = []
        taken = self.plane.to_page(self.pins.ends[:, 0])
        for index in _spread(matches.ends[:, 0], MATCH_SPACING / 4):
            start = matches.ends[index, 0]
            if not len(taken) or lengths(taken - start).min() > MATCH_SPACING:
                chosen.append(index)
                taken = np.vstack([taken, start])
        ends = [self._on_key(side, matches.ends[chosen, side]) for side in (0, 1)]
        return Matches(np.stack(ends, axis=1), matches.confidence[chosen])

    def overview(self) -> Overview:
        landmarks, doubts = [], []
        for side, tracks in enumerate(self.motion.tracks):
            points = self.ghost.points(side, side)
            landmarks.append(points[_landmarks(tracks.lines)])
            unsure = np.flatnonzero((tracks.confidence < DOUBTFUL) & self.ghost.inked[side])
            doubts.append(points[unsure[_spread(tracks.lines.points[unsure], DOUBT_SPACING)]])
        paths = np.array([self._path(self.motion, 0, ends) for ends in self.pins.ends])
        return Overview(
            self.ghost,
            (self.ghost.key(0), self.ghost.key(1)),
            (landmarks[0], landmarks[1]),
            np.concatenate(doubts),
            self._matches(),
            self.pins,
            paths.reshape(-1, len(PATH_TIMES), 3),
        )

    def steered(self, side: int, ends: Floats, middle: Floats) -> tuple[Ghost, Floats]:
        on_page, steering = self.plane.to_page(ends), self._steering
        if steering is None or steering.side != side or (steering.point != on_page[side]).any():
            steering = self._steering = Steering(self.motion, side, on_page[side])
        motion = steering.moved(on_page[1 - side], self.plane.to_page(middle))
        depths, inked = self.ghost.depths[side], self.ghost.inked[side]
        ghost = Ghost(motion, self.plane, (depths, depths), (inked, inked))
        return ghost, self._path(motion, side, ends)
