"""What a viewport shows of a gap's matching. Like `jobs`, this needs only numpy until called."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from inktween.arrays import Floats, Mask
from inktween.jobs import Keys
from inktween.motion import Matches, Motion
from inktween.pins import Pins
from inktween.plane import Plane

if TYPE_CHECKING:
    from inktween.jobs.inspection import Inspection


PATH_TIMES = np.linspace(0, 1, 25)


class Outline(NamedTuple):
    """A drawing as segments (N, 2, 3). A dot is one of no length."""

    edges: Floats  # of fills that have no line
    lines: Floats


@dataclass(frozen=True)
class Ghost:
    """The centre lines of a gap's inbetweens, cheap to draw at any time."""

    motion: Motion
    plane: Plane
    depths: tuple[Floats, Floats]  # for each key's tracks, (2, P) at the first key and at the last
    inked: tuple[Mask, Mask]  # for each key's tracks, False along a fill that has no outline

    def points(self, side: int, t: float) -> Floats:
        depth = (1 - t) * self.depths[side][0] + t * self.depths[side][1]
        on_plane = self.plane.to_space(self.motion.tracks[side].at(t))
        return on_plane + depth[:, None] * self.plane.axes[2]

    def key(self, side: int) -> Outline:
        return self._outline(side, side, np.ones_like(self.inked[side]))

    def at(self, t: float) -> Outline:
        parts = (self._outline(side, t, own > 0.5) for side, own in enumerate(self.motion.shown(t)))
        return Outline._make(map(np.concatenate, zip(*parts, strict=True)))

    def _outline(self, side: int, t: float, shown: Mask) -> Outline:
        lines = self.motion.tracks[side].lines
        points = self.points(side, t) if shown.any() else np.empty((0, 3))
        shown = shown & (lines.continues | lines.opens)
        starts = (np.flatnonzero(shown & (self.inked[side] == inked)) for inked in (False, True))
        pairs = (np.column_stack([own, own + lines.continues[own]]) for own in starts)
        return Outline._make(points.take(own, axis=0) for own in pairs)


@dataclass(frozen=True)
class Overview:
    ghost: Ghost
    keys: tuple[Outline, Outline]
    landmarks: tuple[Floats, Floats]  # each key's corners and stroke ends, (N, 3)
    doubts: Floats  # (N, 3) places on either key whose motion is unsure
    matches: Matches  # few enough to read
    pins: Pins
    paths: Floats  # (N, K, 3) of the pins, at PATH_TIMES


_inspection: Inspection | None = None  # of the gap that was shown last


def overview(keys: Keys) -> Overview:
    from inktween.jobs.inspection import Inspection

    global _inspection
    _inspection = Inspection(keys)
    return _inspection.overview()


def steer(side: int, ends: Floats, middle: Floats) -> tuple[Ghost, Floats] | None:
    """The last overview's ghost with one pin dragged, and that pin's path. Its end `side` stays."""
    return _inspection.steered(side, ends, middle) if _inspection else None


def own_pins(keys: Keys) -> Pins | None:
    from inktween.jobs.gaps import pins_of

    return pins_of(keys)
