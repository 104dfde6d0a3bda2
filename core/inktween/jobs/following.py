"""Fills that follow lines whose keys are on other frames.

Both keys of the fills are carried along the lines to one key's frame. What still differs between
them there, such as colour, is inbetweened as usual, and the result is carried to its own frame.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from inktween.arrays import Floats, Mask
from inktween.drawing import HANDLES, Drawing
from inktween.fills import under_lines
from inktween.jobs import Job
from inktween.keys import Key
from inktween.lines import owners_of
from inktween.search import Tree
from inktween.strokes import StrokeGap

FOLLOWS = "inktween_follows"  # A stroke attribute, which the engine hands on.


@dataclass(frozen=True)
class Leader:
    """A gap of lines, with the frames of its drawings, keys included, and their times."""

    gap: StrokeGap
    frames: Sequence[int]
    times: Sequence[float]

    def covers(self, start: float, end: float) -> bool:
        return self.frames[0] <= min(start, end) and max(start, end) <= self.frames[-1]

    def time(self, frame: int) -> float:
        return self.times[max(bisect_right(self.frames, frame) - 1, 0)]

    def distances(self, points: Floats, frame: int) -> Floats:
        """From (N, 3) points to the lines at a frame, on the page."""
        t = self.time(frame)
        lines = self.gap.motion.tracks[int(t > 0.5)].at(t)
        return Tree(lines).nearest(self.gap.plane.to_page(points))[0]


def _lie_under(drawing: Drawing, frame: int, leaders: Sequence[Leader]) -> Mask:
    """(S,) the strokes that lie under lines. Lines hold their key until their gap begins."""
    plane = leaders[0].gap.plane
    shown = [each for each in leaders if each.covers(frame, frame)] or [
        min(leaders, key=lambda each: min(abs(frame - each.frames[i]) for i in (0, -1)))
    ]

    def distances(points: Floats) -> Floats:
        return np.min([each.distances(plane.to_space(points), frame) for each in shown], axis=0)

    return under_lines(Key.of(drawing, plane), distances) > 0


def _carried_points(points: Floats, start: int, end: int, leaders: Sequence[Leader]) -> Floats:
    keys = {leader.frames[i] for leader in leaders for i in (0, -1)}
    stops = {start, end, *(key for key in keys if min(start, end) < key < max(start, end))}
    for here, there in pairwise(sorted(stops, reverse=end < start)):
        moving = [leader for leader in leaders if leader.covers(here, there)]
        if moving and len(points):
            weights = [(1 + each.distances(points, here)) ** -4.0 for each in moving]
            places = [x.gap.carry(points, x.time(here), x.time(there)) for x in moving]
            points = np.einsum("ln,lnd->nd", weights / np.sum(weights, axis=0), places)
    return points


def _carried(drawing: Drawing, start: int, end: int, leaders: Sequence[Leader]) -> Drawing:
    follows = drawing.stroke_values(FOLLOWS).astype(bool)[owners_of(drawing.offsets)]

    def moved(points: Floats) -> Floats:
        result = points.copy()
        result[follows] = _carried_points(points[follows], start, end, leaders)
        return result

    handles = {n: moved(v) for n, v in drawing.point_attributes.items() if n in HANDLES}
    attributes = {**drawing.point_attributes, **handles}
    return replace(drawing, positions=moved(drawing.positions), point_attributes=attributes)


def _with_follows(drawing: Drawing, follows: Mask | None) -> Drawing:
    others = {name: v for name, v in drawing.stroke_attributes.items() if name != FOLLOWS}
    return replace(
        drawing, stroke_attributes=others if follows is None else {**others, FOLLOWS: follows}
    )


def followed(
    job: Job, layer: int, others: Sequence[Leader], own: Sequence[Leader]
) -> list[Drawing] | None:
    """A layer of fills on the job's frames; None if none of it lies under the `others`' lines.

    `own` is the job's own gap, if it has lines too.
    """
    ends, leaders = (job.frames[0], job.frames[-1]), [*others, *own]
    keys = list(zip((job.keys.first[layer], job.keys.last[layer]), ends, strict=True))
    if not any(_lie_under(key, frame, others).any() for key, frame in keys):
        return None
    first, last = (_with_follows(key, _lie_under(key, frame, leaders)) for key, frame in keys)
    options = replace(job.keys.options, path="straight")
    remainders = (
        StrokeGap([first], [_carried(last, ends[1], ends[0], leaders)], None, options),
        StrokeGap([_carried(first, ends[0], ends[1], leaders)], [last], None, options),
    )
    frames = []
    for frame, t in zip(job.frames[1:-1], job.times[1:-1], strict=True):
        side = int(ends[1] - frame < frame - ends[0])
        drawing = _carried(remainders[side].at(t)[0], ends[side], frame, leaders)
        frames.append(_with_follows(drawing, None))
    return frames
