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
from inktween.metrics import BODY
from inktween.raster.keys import separate
from inktween.raster.pixels import premultiplied, resized, shrunk
from inktween.raster.placement import Window
from inktween.registration import distance_to, registered
from inktween.sketch import rasterize

LONGEST = 960  # Larger frames are shrunk to this many pixels.
SHORTEST_LINE = 6.0  # Shorter lines in a coloured frame are texture or noise.
CHANGE = 0.2  # A smaller change of a pixel is noise or compression.
HELD = 2e-5  # A frame repeats the last if fewer than this share of its pixels change.
LONG_HOLD = 4  # A drawing that is held for more frames than this is no inbetween.
NEAR = 1.5  # pixels
CUT = 0.6  # Across a cut, less than this share of the lines can be brought NEAR each other.


@dataclass
class Exposure:
    """A drawing, and the frames that show it."""

    ink: Floats
    start: int
    length: int = 1


def video_frames(path: Path) -> Iterator[Array]:
    video = cv2.VideoCapture(str(path.resolve(strict=True)))
    try:
        if not video.isOpened():
            raise InktweenError(f"{path} is not a video that can be read")
        while (frame := video.read()[1]) is not None:
            yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
    finally:
        video.release()


def clean_lines(image: Array) -> Floats:
    """(H, W) ink of an (H, W, C) frame. A line drawing keeps its own; a coloured one is redrawn."""
    window, _, (key,) = separate([image])
    if key.flats is None:
        return window.within(Window.whole(image.shape)).placed(key.ink, image.shape[:2])
    long = np.bincount(key.lines.owners, key.lines.steps) >= SHORTEST_LINE
    return rasterize(key.lines.chosen(long), (image.shape[0], image.shape[1]))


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
        current, shown = Exposure(clean_lines(frame), number), colors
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


def is_cut(a: Floats, b: Floats) -> bool:
    if a.shape != b.shape:
        return True
    padded = [np.pad(ink, 16) for ink in (a, b)]  # The flow needs room, even in a tiny frame.
    return _agreement(padded[0], registered(padded[1], padded[0])[0]) < CUT


def triplets(frames: Iterable[Array]) -> Iterator[list[Exposure]]:
    """Every three drawings in a row of one shot, where the middle one is on its way somewhere."""
    run: list[Exposure] = []
    for exposure in exposures(frames):
        run = [] if run and is_cut(run[-1].ink, exposure.ink) else run[-2:]
        run.append(exposure)
        if len(run) == 3 and run[1].length <= LONG_HOLD:
            first, middle, last = (own.ink for own in run)
            across = np.abs(last - first).sum()
            if across > 0.7 * max(np.abs(middle - key).sum() for key in (first, last)):
                yield run.copy()
