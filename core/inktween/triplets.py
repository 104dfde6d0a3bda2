"""From finished animation to triplets of line drawings, as SAIN's STD-12K data set was made.

The paper finds and simplifies lines with two trained networks. Here the engine's tracer does both.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from inktween.arrays import Array, Floats
from inktween.errors import InktweenError
from inktween.files import about
from inktween.raster.keys import separate
from inktween.raster.pixels import BODY, premultiplied, resized, shrunk
from inktween.registration import distance_to, registered
from inktween.sketch import rasterize

LONGEST = 960  # Larger frames are shrunk to this many pixels.
SHORTEST_LINE = 6.0  # Shorter lines are texture or noise.
CHANGE = 0.2  # A smaller change of a pixel is noise or compression.
HELD = 2e-5  # A frame repeats the last if fewer than this share of its pixels change.
LONG_HOLD = 4  # A drawing that is held for more frames than this is no inbetween.
NEAR = 1.5  # pixels
CUT = 0.72  # Across a cut, less than this share of the lines can be brought NEAR each other,
RECOLORED = 0.12  # or the colours of a thumbnail change by more than this on average.


@dataclass
class Exposure:
    """A drawing, and the frames that show it."""

    lines: Floats  # (H, W) ink: its lines and the edges of its colours, redrawn evenly
    own_ink: Floats | None  # its lines as they were drawn, if it has nothing else
    thumbnail: Floats
    start: int
    length: int = 1

    @classmethod
    def of(cls, image: Array, start: int) -> Exposure:
        window, _, (key,) = separate([image])
        height, width, _ = image.shape
        long = np.bincount(key.lines.owners, key.lines.steps) >= SHORTEST_LINE
        own_ink = window.placed(key.ink, (height, width)) if key.flats is None else None
        thumbnail = resized(premultiplied(image), (16, 16))
        return cls(rasterize(key.lines.chosen(long), (height, width)), own_ink, thumbnail, start)


def video_frames(path: Path) -> Iterator[Array]:
    with about(path):
        video = cv2.VideoCapture(str(path.resolve(strict=True)))
    try:
        if not video.isOpened():
            raise InktweenError(f"{path} is not a video that can be read")
        while (frame := video.read()[1]) is not None:
            yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
    finally:
        video.release()


def exposures(frames: Iterable[Array]) -> Iterator[Exposure]:
    """Each different drawing, once its hold has ended."""
    current, shown = None, np.empty(0)
    for number, frame in enumerate(frames):
        frame = resized(frame, shrunk(frame.shape, LONGEST))
        frame = frame.reshape(*frame.shape[:2], -1)
        colors = premultiplied(frame)
        alike = colors.shape == shown.shape
        if current and alike and (np.abs(colors - shown) > CHANGE).any(axis=2).mean() < HELD:
            current.length += 1
            continue
        if current:
            yield current
        current, shown = Exposure.of(frame, number), colors
    if current:
        yield current


def _agreement(a: Floats, b: Floats) -> float:
    """The lesser of the shares of each drawing's lines that lie near the other's."""
    bodies = a > BODY, b > BODY
    if not (bodies[0].any() and bodies[1].any()):
        return 0.0
    return min(
        (distance_to(b)[bodies[0]] <= NEAR).mean(), (distance_to(a)[bodies[1]] <= NEAR).mean()
    )


def _is_cut(a: Exposure, b: Exposure) -> bool:
    if a.lines.shape != b.lines.shape or a.thumbnail.shape != b.thumbnail.shape:
        return True
    if np.abs(a.thumbnail - b.thumbnail).mean() > RECOLORED:
        return True
    before, after = np.pad(a.lines, 16), np.pad(b.lines, 16)  # The flow needs room.
    return _agreement(before, registered(after, before)[0]) < CUT


def triplets(frames: Iterable[Array]) -> Iterator[tuple[int, list[Floats]]]:
    """The middle frame's number and the ink of every three drawings in a row of one shot.

    The middle one must be on its way somewhere: not held long, and not returned from.
    """
    run: list[Exposure] = []
    for exposure in exposures(frames):
        run = [] if run and _is_cut(run[-1], exposure) else run[-2:]
        run.append(exposure)
        if len(run) < 3 or run[1].length > LONG_HOLD:
            continue
        first, middle, last = redrawn = [own.lines for own in run]
        steps = (np.abs(middle - key).sum() for key in (first, last))
        if np.abs(last - first).sum() > 0.7 * max(steps):
            drawn = [own.own_ink for own in run if own.own_ink is not None]
            yield run[1].start, drawn if len(drawn) == 3 else redrawn
