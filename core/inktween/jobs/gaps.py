"""The motion between a job's keys, with pins that breakdowns have come between."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from inktween.arrays import Floats
from inktween.jobs import Key, Keys, OuterPins, Picture
from inktween.lines import lengths
from inktween.options import Options
from inktween.pins import Pins
from inktween.recent import Recent
from inktween.search import Tree
from inktween.strokes import Neighbour, StrokeGap

if TYPE_CHECKING:
    from inktween.jobs.pictures import PictureGap


# Gaps are kept whole, so that a retime, or Generate after a preview, only draws frames.
_recent: Recent[StrokeGap] = Recent(60_000, lambda gap: gap.motion.size)


def stroke_gap(keys: Keys) -> StrokeGap:
    def matched() -> StrokeGap:
        before, after = (other and Neighbour(*other) for other in (keys.before, keys.after))
        return StrokeGap(keys.first, keys.last, pins_of(keys), keys.options, before, after)

    return _recent.get(keys, keys.options, matched)


def picture_gap(keys: Keys) -> PictureGap:
    from inktween.jobs.pictures import PictureGap

    assert keys.pictures
    return PictureGap(keys.pictures, pins_of(keys), keys.options)


def pins_of(keys: Keys) -> Pins | None:
    """The pins of the gap itself."""
    return _inner_pins(keys.pins, keys.options) if isinstance(keys.pins, OuterPins) else keys.pins


def _between(
    first: Key | Picture, last: Key | Picture, pins: Pins | None, options: Options
) -> StrokeGap | PictureGap:
    if isinstance(first, tuple) and isinstance(last, tuple):
        return StrokeGap(first, last, pins, options)
    assert isinstance(first, Picture) and isinstance(last, Picture)
    return picture_gap(Keys((), (), options, pins, pictures=(first, last)))


def _on_first_key(gap: StrokeGap | PictureGap, points: Floats) -> Floats:
    """The nearest places on its lines."""
    lines, on_page = gap.motion.tracks[0].lines.points, gap.plane.to_page(points)
    if not len(lines):
        return points
    return points + gap.plane.shift_in_space(lines[Tree(lines).nearest(on_page)[1]] - on_page)


def _inner_pins(outer: OuterPins, options: Options) -> Pins:
    """Each pin, cut at the breakdowns.

    Its place on a breakdown is found by matching from either end. Where the two disagree, the one
    nearer to the pin's own path is right: the other repeats the mistake that the pin corrects.
    """
    pins, start, end = outer.pins, outer.frames[0], outer.frames[-1]
    if not len(pins.ends):
        return replace(pins, rejected=pins.rejected[:0])
    whole = _between(outer.keys[0], outer.keys[-1], pins, options)
    parts = [_between(first, last, None, options) for first, last in pairwise(outer.keys)]
    forward, backward = [pins.ends[:, 0]], [pins.ends[:, 1]]
    for early, late in zip(parts, parts[::-1], strict=True):
        forward.append(early.carry(forward[-1], 0, 1))
        backward.insert(0, late.carry(backward[0], 1, 0))

    def on_path(frame: float) -> Floats:
        return whole.carry(pins.ends[:, 0], 0, (frame - start) / (end - start))

    def place(index: int) -> Floats:
        if index in (0, len(parts)):
            return pins.ends[:, min(index, 1)]
        expected = on_path(outer.frames[index])
        nearer = lengths(forward[index] - expected) <= lengths(backward[index] - expected)
        return _on_first_key(
            parts[index], np.where(nearer[:, None], forward[index], backward[index])
        )

    ends = np.stack([place(outer.index), place(outer.index + 1)], axis=1)
    low, high = outer.frames[outer.index : outer.index + 2]
    bend = on_path((low + high) / 2) - (on_path(low) + on_path(high)) / 2
    middles = np.where(np.isfinite(pins.middles), ends.mean(axis=1) + bend, np.nan)
    return Pins(ends, middles, pins.flipped, pins.rejected[:0])
