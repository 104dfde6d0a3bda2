"""Handing line ink to the finishing networks at the size that they know, and taking it back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from inktween.arrays import Floats
from inktween.motion import Motion
from inktween.options import Options
from inktween.raster.pixels import blurred, dilated
from inktween.raster.placement import Placement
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


def redrawn(plain: Floats, finished: Floats) -> Floats:
    """(H, W) 1 around the lines that a network has changed, fading to 0."""
    return blurred(dilated(np.abs(finished - plain) > REDRAWN, 2).astype(np.float32), 1)


def with_finish(ink: Floats, changed: Floats, finished: Floats, to_study: Placement) -> Floats:
    """Ink on its own grid, with the network's in its place where that is `changed`.

    The rest keeps the sharpness and texture that the network's smaller copy lacks.
    """
    share, theirs = (to_study.pulled(image, ink.shape) for image in (changed, finished))
    steepness = max(1, 1 / float(np.mean(to_study.zoom)))
    return ink + share * (np.clip((theirs - 0.5) * steepness + 0.5, 0, 1) - ink)
