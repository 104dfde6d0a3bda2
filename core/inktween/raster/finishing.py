"""Handing line ink to the finishing networks at the size that they know, and taking it back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np

from inktween.arrays import Floats, Ints, Mask
from inktween.networks import finishing
from inktween.options import Options
from inktween.raster.pixels import blurred, centres_of, dilated, pixel_list, sample
from inktween.raster.placement import Placement, Window
from inktween.raster.ribbon import TRACE
from inktween.raster.sparse import complex_of, entries_around, in_strips, nearest_entries, scattered
from inktween.threads import in_parallel

Frame = TypeVar("Frame")
Result = TypeVar("Result")

WIDEST = 4.0  # Pixels. Ink with heavier lines is shrunk for the networks.
MOST_FRAMES, MOST_PIXELS = 8, 36_000_000  # What is drawn at once; this bounds the memory.
REDRAWN = 0.3  # A change of ink above this moves, adds or removes a line.
SURROUND = 5  # Pixels around such a change, over which the network's ink fades into the keys'.


def drawn_in_batches(
    draw: Callable[[Sequence[Frame]], list[Result]],
    frames: Sequence[Frame],
    pixels: float,
    options: Options | None,
) -> Iterator[Result]:
    """The results of `draw` for frames of so many pixels, in the batches that suit the model."""
    at_once = int(np.clip(MOST_PIXELS // max(pixels, 1), 1, MOST_FRAMES))
    size = at_once if options and finishing.wants_batches(options) else 1
    for start in range(0, len(frames), at_once):
        some = frames[start : start + at_once]
        batches = [some[first : first + size] for first in range(0, len(some), size)]
        # Frames far from both keys take longest, so they start first.
        order = np.argsort(np.abs(np.linspace(-1, 1, len(batches))))
        drawn = in_parallel(draw, [batches[index] for index in order])
        yield from chain.from_iterable(drawn[index] for index in np.argsort(order))


@dataclass(frozen=True)
class Revision:
    """What a network changed in a frame, on the grid that it was shown: the study."""

    finished: Floats  # (H, W) its ink
    changed: Ints  # (N,) the pixels where that differs from the frame's
    redrawn: Ints  # those of them where it moved, added or removed a line

    @classmethod
    def of(cls, plain: Floats, finished: Floats) -> Revision:
        changed = np.flatnonzero(plain != finished)
        amounts = np.abs(finished.take(changed) - plain.take(changed))
        return cls(finished, changed, changed[amounts > REDRAWN])

    def applied(
        self,
        pixels: Ints,
        ink: Floats,
        fixed: Mask,
        shape: tuple[int, ...],
        to_study: Placement | None,
    ) -> tuple[Ints, Ints, Floats]:
        """Entries of ink, weakened where it erased and added to where it drew, unless `fixed`.

        Gives the old entry that each new one takes after, its pixel and its ink. On another grid
        than the study, only redrawn lines change: the rest keeps the sharpness that a study lacks.
        """
        entries = np.arange(len(pixels))
        if fixed.all() or not len(self.redrawn if to_study else self.changed):
            return entries, pixels, ink
        changed, shares, theirs = (
            self._on_grid(shape, to_study)
            if to_study
            else (self.changed, 1.0, self.finished.take(self.changed))
        )
        near = entries_around(pixels, shape[1], changed)
        touched = near[np.isin(pixels[near], changed)]
        spots = changed.searchsorted(pixels[touched])
        before = scattered(spots, ink[touched], changed.shape)
        after = (before + shares * (theirs - before)).astype(np.float32)
        weakened = ink.copy()
        weakened[touched] = np.minimum(ink[touched], np.where(fixed[touched], np.inf, after[spots]))
        added = np.flatnonzero(after > before + TRACE)
        models = near[nearest_entries(pixels[near], ink[near], shape[1], changed[added])]
        added, models = added[~fixed[models]], models[~fixed[models]]
        return (
            np.concatenate([entries, models]),
            np.concatenate([pixels, changed[added]]),
            np.concatenate([weakened, after[added]]),
        )

    def _on_grid(self, shape: tuple[int, ...], to_study: Placement) -> tuple[Ints, Floats, Floats]:
        """The pixels of another grid around the changes, the network's say in each, and its ink."""
        centres = centres_of(self.redrawn, self.finished.shape[1])
        window = Window.around(centres, SURROUND, self.finished.shape)
        marked = np.zeros(window.shape, np.uint8)
        x, y = (centres - window.origin).astype(np.intp).T
        marked[y, x] = 255
        say = blurred(dilated(marked, 2), 1)
        # Each pixel of the study covers a small square of the other grid.
        lefts = to_study.inverse.points(pixel_list(say > 8)[1] + window.origin - (0.5, 0))
        width, height = np.full((len(lefts), 2), 1 / to_study.zoom, np.float32).T
        squares = in_strips(complex_of(lefts), np.ones_like(width), width, height / 2 + 0.01, shape)
        changed = np.unique(np.concatenate([pixels for _, pixels, _ in squares]))
        places = to_study.points(centres_of(changed, shape[1]))
        shares = np.minimum(sample(say, places - window.origin) / np.float32(160), 1)
        steepness = max(1, 1 / float(np.mean(to_study.zoom)))
        theirs = np.clip((sample(self.finished, places) - 0.5) * steepness + 0.5, 0, 1)
        return changed, shares, theirs
