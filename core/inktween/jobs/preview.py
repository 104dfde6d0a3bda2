"""What a viewport shows of a gap's matching. Like `jobs`, this needs only numpy until called."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from inktween.arrays import Floats, Mask
from inktween.jobs import Keys
from inktween.motion import Matches, Motion
from inktween.pins import Pins
from inktween.plane import Plane

if TYPE_CHECKING:
    from inktween.jobs.inspection import Inspection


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

    def segments(self, side: int, t: float, shown: Mask | bool = True) -> Floats:
        """(N, 2, 3) the lines of one key at time `t`. A dot is a segment of no length."""
        lines, points = self.motion.tracks[side].lines, self.points(side, t)
        dots = (np.diff(lines.offsets) == 1)[lines.owners]
        starts = np.flatnonzero((lines.continues | dots) & shown)
        return np.stack([points[starts], points[starts + ~dots[starts]]], axis=1)

    def key(self, side: int, inked: bool) -> Floats:
        return self.segments(side, side, self.inked[side] == inked)

    def at(self, t: float, inked: bool = True) -> Floats:
        """(N, 2, 3) the inbetween's lines, or else the bare edges of its fills."""
        shown = self.motion.shown(t)
        wanted = ((shown[side] > 0.5) & (self.inked[side] == inked) for side in (0, 1))
        return np.concatenate([self.segments(side, t, mask) for side, mask in enumerate(wanted)])


@dataclass(frozen=True)
class Overview:
    ghost: Ghost
    landmarks: tuple[Floats, Floats]  # each key's corners and stroke ends, (N, 3)
    doubts: Floats  # (N, 3) places on either key whose motion is unsure
    matches: Matches  # few enough to read
    pins: Pins
    paths: Floats  # (N, K, 3) of the pins, at an odd number of even times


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
