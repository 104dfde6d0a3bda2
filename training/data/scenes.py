"""A random gap, as drawn frames and as exact paths of its keys' line points."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from inktween.arrays import Floats, Mask
from inktween.lines import PAGE, lengths
from inktween.motion import KNOTS
from inktween.search import Tree

from training.data import puppets
from training.data.characters import Model, perform
from training.data.hand import Hand
from training.data.mesh import Shot
from training.data.render import LinePoints, View

SOURCES = {
    "rig": 0.44,
    "mannequin": 0.18,
    "sticks": 0.06,
    "puppet": 0.19,
    "face": 0.06,
    "effects": 0.07,
}
CLEAN = 0.45  # The share of scenes that are left as rendered.
TRAVEL = (0.018, 0.35)  # The most that a gap's points move on average, as a share of its size.
NEEDS_PINS = 0.14
SLIDE = 22.0  # How far a contour can slide over the surface and still be the same line, in pixels.


@cache
def read_models(folder: Path | None) -> list[Model]:
    return [Model(path) for path in sorted(folder.glob("*.npz"))] if folder else []


def _shot(rng: np.random.Generator, models: list[Model]) -> Shot:
    names = list(SOURCES)[0 if models else 3 :]
    odds = np.array([SOURCES[name] for name in names])
    source = rng.choice(names, p=odds / odds.sum())
    if source in ("puppet", "face", "effects"):
        return getattr(puppets, source)(rng)
    repertoire = np.array([min(len(m.body.skeleton.action_offsets), 30) ** 0.8 for m in models])
    model = models[rng.choice(len(models), p=repertoire / repertoire.sum())]
    if source == "rig":
        return perform(rng, model.body, keep_seams=rng.random() < 0.75)
    return perform(rng, model.mannequin(rng, sticks=source == "sticks"), keep_seams=True)


def _beside(shot: Shot, rng: np.random.Generator) -> Shot:
    offset = np.array([rng.choice([-1, 1]) * rng.uniform(0.3, 0.8), rng.normal(0, 0.1), 1.2])
    return replace(shot, at=lambda t: shot.at(t) + offset)


def _squashing(shot: Shot, rng: np.random.Generator) -> Shot:
    """Now and then, the whole drawing also squashes, leans, or grows by up to twice."""
    if rng.random() > 0.25:
        return shot
    change = np.diag(np.exp(rng.normal(0, 0.3) + rng.normal(0, 0.15, 3)).clip(0.5, 2) - 1)
    change[1, 0] = rng.normal(0, 0.15)
    pivot = shot.rest[rng.integers(len(shot.rest))]
    return replace(shot, at=lambda t: (shot.at(t) - pivot) @ (np.eye(3) + t * change) + pivot)


def _shortened(shot: Shot, rng: np.random.Generator, difficulty: float) -> Shot:
    """The first part of the movement, so that tight and wide gaps are both common."""
    shot = _squashing(shot, rng)
    if difficulty >= 1 and rng.random() < 0.1:
        return shot
    travel = (
        lengths((shot.at(1.0) - shot.rest)[:, :2]).mean() / np.ptp(shot.rest[:, :2].T, axis=1).max()
    )
    share = min(1.0, difficulty * np.exp(rng.uniform(*np.log(TRAVEL))) / (travel + 1e-9))
    return replace(shot, at=lambda t: shot.at(share * t) if t else shot.rest)


@dataclass(frozen=True)
class Frame:
    points: LinePoints  # those drawn
    positions: Floats  # (N, 2)
    width: float


class Scene:
    """The gap with a given seed. Without `rigs`, only puppets, faces and effects appear.

    `difficulty` scales how far lines travel and how roughly they are drawn. If it is to be
    `pinned`, it may be a gap that cannot be solved without pins.
    """

    def __init__(
        self,
        seed: int | list[int],
        rigs: Path | None,
        difficulty: float = 1.0,
        *,
        pinned: bool = False,
    ) -> None:
        rng, models = np.random.default_rng(seed), read_models(rigs)
        self.needs_pins = pinned and rng.random() < NEEDS_PINS
        if self.needs_pins:
            shot = puppets.puppet(rng, swapped=True) if rng.random() < 0.55 else _shot(rng, models)
        else:
            shot = _shortened(_shot(rng, models), rng, difficulty)
        if rng.random() < 0.06:
            shot = Shot.join([shot, _beside(_shortened(_shot(rng, models), rng, difficulty), rng)])
        self.shot = shot
        keys = np.stack([shot.rest, shot.at(1.0)])
        low, high = keys.min(axis=(0, 1)), keys.max(axis=(0, 1))
        self.scale = rng.uniform(0.74, 0.88) * PAGE / (high - low)[:2].max()
        self.corner = (low + high) / 2 - PAGE / 2 / self.scale
        self._poses = dict(zip((0.0, 1.0), (keys - self.corner) * self.scale, strict=True))
        roughness = 0 if rng.random() < CLEAN else difficulty * rng.uniform(0.2, 1.6)
        width = rng.uniform(1.5, 4.5) if roughness else 2.0
        self._views: dict[float, View] = {}
        self.hands = Hand(rng, roughness, width), Hand(rng, roughness, width)

    def vertices(self, t: float) -> Floats:
        if t not in self._poses:
            self._poses[t] = (self.shot.at(t) - self.corner) * self.scale
        return self._poses[t]

    def _lines(self, t: float, spacing: float, overshoot: int = 0) -> LinePoints:
        if t not in self._views:
            self._views[t] = View(self.shot, self.vertices(t))
        return self._views[t].lines(spacing, overshoot)

    def _wobble(self, rest: Floats, t: float) -> Floats:
        return (1 - t) * self.hands[0].wobble(rest) + t * self.hands[1].wobble(rest)

    def frame(self, t: float, spacing: float) -> Frame:
        """The drawing at `t`, with the gaps and second passes of the nearer key."""
        hand = self.hands[int(t > 0.5)]
        points = self._lines(t, spacing, hand.overshoot)
        points = points.take(points.visible)
        rest = points.on(self.vertices(0.0))
        rows, strays = hand.passes(rest, self.shot.curves[points.corners[:, 0]])
        positions = (points.on(self.vertices(t))[:, :2] + self._wobble(rest, t))[rows] + strays
        width = (1 - t) * self.hands[0].width + t * self.hands[1].width
        return Frame(points.take(rows), positions, width)

    @cached_property
    def _knot_lines(self) -> list[LinePoints]:
        return [self._lines(t, 3.0) for t in KNOTS]

    def paths(self, frame: Frame, rows: np.ndarray, side: int) -> tuple[Floats, Mask]:
        """(K, N, 2) where some of a key's points are at each knot, and (K, N) whether they show.

        A contour is followed to the nearest contour on the surface, not to where its vertices go.
        """
        points, home = frame.points.take(rows), self.vertices(float(side))
        at_home, rest = points.on(home), points.on(self.vertices(0.0))
        wobbles = [hand.wobble(rest) for hand in self.hands]
        omitted = self.hands[1 - side].omits(rest, self.shot.curves[points.corners[:, 0]])
        paths, shown = [], []
        for t, lines in zip(KNOTS, self._knot_lines, strict=True):
            path, seen = points.on(self.vertices(t))[:, :2], np.ones(len(rows), bool)
            if t != side and len(lines.visible):
                distance, near = Tree(lines.on(home)).nearest(at_home)
                found = lines.take(near)
                slide = found.on(self.vertices(t))[:, :2] - path
                slide -= found.directions * (slide * found.directions).sum(axis=1, keepdims=True)
                same = np.maximum(distance, lengths(slide)) < np.where(points.sliding, SLIDE, 4)
                path, seen = path + slide * (same & points.sliding)[:, None], same & found.visible
            paths.append(path + (1 - t) * wobbles[0] + t * wobbles[1])
            shown.append(seen & ~(omitted & (abs(t - side) > 0.5)))
        return np.array(paths) - paths[-side] + frame.positions[rows], np.array(shown)
