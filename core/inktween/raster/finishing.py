"""Handing line ink to the finishing networks at the size that they know, and taking it back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from inktween.arrays import Floats
from inktween.motion import Motion
from inktween.options import Options
from inktween.raster.pixels import blurred, dilated, resized
from inktween.raster.warp import Aligned

WIDEST = 4.0  # Pixels. Ink with heavier lines is shrunk for the networks.
BATCH = 8  # Frames finished at once.
REDRAWN = 0.3  # A change of ink above this moves, adds or removes a line.


def finished_frames(
    frames: Iterable[tuple[float, Aligned]], motion: Motion, options: Options
) -> Iterator[tuple[Floats, Floats]]:
    """For each time and its aligned keys: the ink without the network, and with it."""
    from inktween.networks.finishing import finish  # ONNX Runtime is slow to load.

    waiting = iter(frames)
    while batch := list(islice(waiting, BATCH)):
        times, aligned = zip(*batch, strict=True)
        results = finish(aligned, times, motion, options)
        yield from zip((own.frame for own in aligned), results, strict=True)


def with_finish(ink: Floats, plain: Floats, finished: Floats) -> Floats:
    """Ink at its full size, with the changes that a network made to a smaller copy of it."""
    if finished.shape == ink.shape:
        return finished
    zoom = len(ink) / len(finished)
    redrawn = dilated(np.abs(finished - plain) > REDRAWN, 2).astype(np.float32)
    share = resized(blurred(redrawn, 1), ink.shape)
    sharpened = np.clip((resized(finished, ink.shape) - 0.5) * zoom + 0.5, 0, 1)
    return ink + share * (sharpened - ink)
