"""How heavy a picture's lines are, and which of its marks are lines rather than areas."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from inktween.arrays import Floats, Mask
from inktween.raster.pixels import blurred, components, dilated, eroded
from inktween.threads import in_parallel

FAINTEST_LINE = 0.08  # As a share of the contrast of the key's strong lines.
BODY_SHARES = 0.58, 0.42  # A line's body is where it has this much of its full strength.
SOLID = 1.5  # Ink is a solid area where a disc of this many line widths in radius fits.
NECK = 0.62  # It goes on being one while a disc of this share of that radius fits.


@dataclass(frozen=True)
class Pen:
    """The size of a pair's lines, in the pixels that they are traced at."""

    width: float
    solid: float  # the radius of the thinnest area that is no line
    zoom: float  # the picture's pixels in one of these
    aliased: bool  # whether edges are hard, as for filling with a bucket

    @classmethod
    def of(cls, tones: Sequence[Floats], small: Sequence[Floats]) -> Pen:
        """The pen of the keys' tones, given at their own size and at the tracing size."""
        size = max(small[0].shape)
        area, rim = np.sum(in_parallel(_area_and_rim, small), axis=0)
        width = float(np.clip(2.5 * area / max(rim, 1), 1, max(6, 0.04 * size)))
        solid = max(3.0, SOLID * width, 0.012 * size)
        return cls(width, solid, max(tones[0].shape) / size, all(map(_is_aliased, tones)))

    @property
    def reach(self) -> float:
        """How far ink may lie from its centre line, in the picture's pixels."""
        return (2 * self.solid + self.fringe) * self.zoom

    @property
    def fringe(self) -> float:
        """How far the soft edge of a line may lie outside its body."""
        return max(2.0, 0.6 * self.width)


def _area_and_rim(tone: Floats) -> tuple[int, int]:
    """Of a key's strong lines, in pixels."""
    ridges = _ridges(tone, max(5.0, 0.025 * max(tone.shape)))
    mask = ridges > 0.5 * contrast_of(ridges)
    rim = np.count_nonzero(mask[1:] != mask[:-1]) + np.count_nonzero(mask[:, 1:] != mask[:, :-1])
    return np.count_nonzero(mask), rim


def _ridges(tone: Floats, radius: float) -> Floats:
    """How far each pixel stands out from the areas around it that are wider than the radius."""
    levels = cv2.convertScaleAbs(tone, alpha=255)
    cores, narrow = eroded(levels, radius), NECK * radius
    if cores.max() > 0.3 * levels.max():  # An area stays one through its necks and tapers.
        necks = eroded(levels, narrow)
        for _ in range(12):
            cores = np.minimum(dilated(cores, narrow), necks)
        radius = narrow
    # The extra pixels take in the soft rims and blunt corners of those areas.
    areas = dilated(cores, 1.15 * radius + 1) if cores.any() else cores
    return cv2.subtract(levels, areas) * np.float32(1 / 255)


def contrast_of(tone: Floats) -> float:
    """The tone of the strong marks."""
    strong = tone.take(np.flatnonzero(tone > 0.25 * tone.max()))
    rank = int(0.8 * len(strong))
    return float(np.partition(strong, rank)[rank]) if len(strong) else 1.0


def line_mask(tone: Floats, pen: Pen, floor: float) -> tuple[Mask, Floats]:
    """The bodies of the lines, faint and strong alike, and how far each pixel stands out."""
    ridges = _ridges(tone, pen.solid)
    smooth, level = (blurred(own, max(0.45, 0.15 * pen.width)) for own in (ridges, tone))
    contrast = contrast_of(smooth)
    # A smaller rise is a smudge, or the texture of a solid.
    index = np.flatnonzero(smooth > max(floor, FAINTEST_LINE * contrast, 0.04 * contrast_of(tone)))
    index = index[smooth.take(index) > 0.12 * tone.take(index)]
    heights = smooth.take(index)
    # From the area below to the nearest crest.
    rise = dilated(level, pen.fringe).take(index) - level.take(index) + heights

    def bodies(share: float) -> tuple[int, Mask]:
        """Less specks, which are dust or grain."""
        mask, body = np.zeros(tone.shape, bool), index[heights > share * rise]
        mask.put(body, True)
        labels = components(mask)[1].take(body)
        real = np.bincount(labels, smooth.take(body), 1) > 0.3 * contrast * pen.width**2
        mask.put(body, real[labels])
        return np.count_nonzero(real), mask

    # Narrow bodies keep close lines apart, but would break grainy pencil into dashes.
    count, mask = bodies(BODY_SHARES[0])
    if count > 5:
        fewer, wide = bodies(BODY_SHARES[1])
        mask = mask if count < 1.5 * fewer + 4 else wide
    # The tooth of the paper leaves pinholes, which lie wholly beside the lines.
    beside = np.flatnonzero(dilated(mask, pen.fringe) & ~mask)
    labels = components(~mask, 4)[1].take(beside)
    mask.put(beside, np.bincount(labels)[labels] < 0.3 * pen.width**2)
    return mask, smooth


def _is_aliased(tone: Floats) -> bool:
    """Whether the tone changes in single steps, with no pixels part of the way between."""
    steps = np.sign(np.diff(tone[:: len(tone) // 100 + 1], axis=1))
    return np.count_nonzero(steps[:, 1:] * steps[:, :-1] > 0) <= 0.03 * np.count_nonzero(steps)
