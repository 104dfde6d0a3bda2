"""Inbetweens of Grease Pencil keys, over all the layers that share the two key frames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from inktween import limits
from inktween.arrays import Floats, Ints
from inktween.blending import StrokeBlend
from inktween.curves import polylines
from inktween.drawing import Drawing
from inktween.errors import InktweenError
from inktween.fields import carry
from inktween.fills import keep_fills_whole, lies_under_lines
from inktween.keys import Key
from inktween.lines import PAGE, Lines, bounds_of
from inktween.motion import Matches, Motion
from inktween.options import Options
from inktween.paths import smoothed
from inktween.pins import NO_PINS, Pins
from inktween.pipeline import estimate_motion, follow_motion
from inktween.plane import FILLED, Plane
from inktween.search import Tree
from inktween.threads import in_parallel


@dataclass(frozen=True)
class Neighbour:
    """The key before or after a gap, with the length of its gap over that gap's."""

    drawings: Sequence[Drawing]
    span: float


@dataclass(frozen=True)
class _Group:
    """Strokes of one layer that are matched with each other."""

    layer: int
    strokes: list[Ints]  # for each key
    keys: tuple[Key, Key]
    follows: bool  # It has nothing to match, and moves with the other groups.

    @property
    def lines(self) -> tuple[Lines, Lines]:
        return self.keys[0].lines, self.keys[1].lines

    @property
    def marks(self) -> tuple[Floats, Floats]:
        return self.keys[0].marks, self.keys[1].marks


def _positions(key: Sequence[Drawing]) -> Floats:
    points = np.concatenate([polylines(layer).positions for layer in key])
    if not np.isfinite(points).all():
        raise InktweenError("a key has a point whose position is not a finite number")
    return points


def _groups(first: Sequence[Drawing], last: Sequence[Drawing], plane: Plane) -> list[_Group]:
    layers = [(Key.of(a, plane), Key.of(b, plane)) for a, b in zip(first, last, strict=True)]
    for keys in zip(*layers, strict=True):
        length = sum(key.lines.steps.sum() for key in keys) / (FILLED * PAGE)
        limits.check(length, limits.KEY_LENGTH, "drawing widths of line in a key")
    groups = []
    for layer, under_lines in enumerate(lies_under_lines(layers)):
        for follows in (False, True):
            strokes: list[Ints] = [np.flatnonzero(mask == follows) for mask in under_lines]
            if follows and not any(map(len, strokes)):
                continue
            key0, key1 = (
                key
                if len(chosen) == key.drawing.stroke_count
                else Key.of(d[layer].take(chosen), plane)
                for key, chosen, d in zip(layers[layer], strokes, (first, last), strict=True)
            )
            groups.append(
                _Group(layer, strokes, (key0, key1), follows or not all(map(len, strokes)))
            )
    return groups


def _deal(pins: Pins, groups: Sequence[_Group]) -> list[Pins]:
    """Each pin goes to the groups that have the nearest lines at both of its ends."""
    if not groups or not len(pins.ends):
        return [pins] * len(groups)
    distances = np.array(
        [
            sum(
                Tree(lines.subdivided(3)[0].points).nearest(pins.ends[:, side])[0]
                for side, lines in enumerate(group.lines)
            )
            for group in groups
        ]
    )
    return [
        replace(pins, ends=pins.ends[own], middles=pins.middles[own], flipped=pins.flipped[own])
        for own in distances <= distances.min(axis=0) + 1
    ]


def _matched(group: _Group, pins: Pins, options: Options) -> Motion:
    """The group's motion. One that is small on the page is enlarged, to be matched as finely."""
    size = max(np.ptp(bounds_of(lines.points), axis=0).max() for lines in group.lines)
    length = max(lines.steps.sum() for lines in group.lines)
    room = PAGE / max(size + 1, length / limits.KEY_LENGTH)
    zoom = 2 ** np.clip(np.floor(np.log2(room)), 0, 3)  # A power of two is exact.
    first, last = (Lines(lines.points * zoom, lines.offsets) for lines in group.lines)
    motion = estimate_motion(first, last, pins.mapped(lambda p: p * zoom), options, group.marks)
    return motion.mapped(lambda points: points / zoom) if zoom > 1 else motion


def _motions(groups: Sequence[_Group], pins: Pins, options: Options) -> list[Motion]:
    leaders = [group for group in groups if not group.follows]
    led = in_parallel(partial(_matched, options=options), leaders, _deal(pins, leaders))
    guide, waiting = Motion.join(led), iter(led)
    return [
        follow_motion(*group.lines, guide, group.marks) if group.follows else next(waiting)
        for group in groups
    ]


class StrokeGap:
    """The gap between two keys. Each is one Drawing for each layer, bottom first, in one space."""

    def __init__(
        self,
        first: Sequence[Drawing],
        last: Sequence[Drawing],
        pins: Pins | None = None,
        options: Options | None = None,
        before: Neighbour | None = None,
        after: Neighbour | None = None,
    ) -> None:
        options = options or Options()
        self.plane = plane = Plane.fit([_positions(first), _positions(last)])
        self._groups, self._layer_count = _groups(first, last, plane), len(first)
        motions = _motions(self._groups, pins.mapped(plane.to_page) if pins else NO_PINS, options)
        if options.path == "smooth":
            earlier = (
                (self._motion_of(before.drawings, first, options), before.span) if before else None
            )
            later = (self._motion_of(last, after.drawings, options), after.span) if after else None
            motions = [smoothed(motion, earlier, later) for motion in motions]
        self._blends = [
            StrokeBlend(group.keys, keep_fills_whole(group.keys, motion), plane, group.strokes)
            for group, motion in zip(self._groups, motions, strict=True)
        ]
        self.motion = Motion.join(motions)
        self.confidence = self.motion.confidence
        found = self.motion.matches
        self.matches = Matches(plane.to_space(found.ends), found.confidence)

    def _motion_of(
        self, first: Sequence[Drawing], last: Sequence[Drawing], options: Options
    ) -> Motion:
        """A neighbouring gap's, on this page. It is matched on its own, where it may be known."""
        plane = Plane.fit([_positions(first), _positions(last)])
        motion = Motion.join(_motions(_groups(first, last, plane), NO_PINS, options))
        return motion.mapped(lambda points: self.plane.to_page(plane.to_space(points)))

    def at(self, t: float) -> list[Drawing]:
        """Each layer's inbetween. Times outside 0..1 overshoot a key."""
        layers: list[list[tuple[Drawing, Floats]]] = [[] for _ in range(self._layer_count)]
        for group, blend in zip(self._groups, self._blends, strict=True):
            layers[group.layer].append(blend.at(t))
        return [
            Drawing.join([drawing for drawing, _ in parts]).take(
                np.argsort(np.concatenate([order for _, order in parts]), kind="stable")
            )
            for parts in layers
        ]

    def carry(self, points: Floats, start: float, end: float) -> Floats:
        """(N, 3) points that are there at time `start`, moved with this gap's lines to `end`."""
        on_page = self.plane.to_page(points)
        return points + self.plane.shift_in_space(carry(self.motion, on_page, start, end) - on_page)
