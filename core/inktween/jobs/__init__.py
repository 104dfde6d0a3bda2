"""The work that a host such as Blender hands to the engine, as plain records.

This module needs only numpy. Its functions load the engine when they are called, which from a
window happens in the worker.
"""

from __future__ import annotations

import time
import warnings
from dataclasses import dataclass

from inktween.arrays import Floats
from inktween.drawing import Drawing
from inktween.options import Options
from inktween.pins import Pins

Key = tuple[Drawing, ...]  # One drawing for each layer, bottom first, all in one space.


@dataclass(frozen=True)
class Picture:
    data: bytes  # an image file
    corners: Floats  # (4, 3) anticlockwise from the bottom left


@dataclass(frozen=True)
class OuterPins:
    """Pins of two keys between which the artist has since put breakdowns."""

    pins: Pins
    keys: tuple[Key | Picture, ...]  # those two, with the breakdowns between them
    frames: tuple[int, ...]  # of each key
    index: int  # of the key that starts the gap in question


@dataclass(frozen=True)
class Keys:
    """Two keys, and all else that decides the motion between them."""

    first: Key
    last: Key
    options: Options
    pins: Pins | OuterPins | None = None
    # The keys on either side, each with its gap's length over this one's.
    before: tuple[Key, float] | None = None
    after: tuple[Key, float] | None = None
    pictures: tuple[Picture, Picture] | None = None  # which the keys, of one layer, merely frame


@dataclass(frozen=True)
class Guide:
    """A gap of lines whose frames overlap a gap of fills."""

    keys: Keys
    frames: tuple[int, ...]  # from its first key to its last, and those drawn between
    times: tuple[float, ...]  # at each of those frames


@dataclass(frozen=True)
class Job:
    """The inbetweens wanted for one gap."""

    keys: Keys
    frames: tuple[int, ...]  # as in Guide
    times: tuple[float, ...]
    guides: tuple[Guide, ...] = ()
    pixels_per_unit: float = 200.0  # of raster frames


@dataclass(frozen=True)
class Filled:
    frames: list[list[Drawing | Picture]]  # for each inbetween, for each layer
    confidence: float
    seconds: float
    warnings: list[str]


def fill(job: Job) -> Filled:
    from inktween.jobs.filling import inbetweens

    start = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        frames, confidence = inbetweens(job)
    notes = [str(warning.message) for warning in caught if warning.category is UserWarning]
    return Filled([list(frame) for frame in frames], confidence, time.perf_counter() - start, notes)


def warm_up(options: Options) -> None:
    """Load all that a first job would wait for."""
    from inktween.jobs.filling import rehearse

    rehearse(options)
