"""Telling the moving figures of two pictures from the scenery that holds still behind them.

Wherever the pictures differ, at least one shows a figure. So the colours that are commoner there
than in what holds still are the figures'. Evidence is the logarithm of the odds of a figure.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.raster.pixels import border_of, components, difference, dilated, eroded

BINS = {1: 128, 3: 32}  # of each channel, in the histograms of grey and of colour
EVEN = 12  # Levels of 255. Colour differs by no more around a pixel, inside an area.
SURE = 4.0  # The most evidence that a colour or the other key gives.
TELLING = 3.0  # A colour with this much is hardly in the scenery at all.
OVERLAP = -1.2  # The evidence of a figure where the other key has one.
HELD_RIM = -8.0  # That of an area whose whole rim holds still.
LOOSE = 0.1  # An area with less of its rim held is no example of scenery, to begin with.
OUTLINE = 4  # Thin lines' widths from a figure's area, within which its colours are its own.
STRAY = 0.005  # A plain ground shows other colours in no more than this share of it.
SAMPLES = 200_000  # pixels that colours are learned from, at most
ROUNDS = 4
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class _Key:
    """One picture in areas of even colour. Evidence (N,) is for the pixels that change."""

    def __init__(self, image: Array, changed: Mask, cut: Mask, pixel: float) -> None:
        self._changed, self._index, self._pixel = changed, np.flatnonzero(changed), pixel
        bins = BINS[image.shape[2]]
        first, *rest = cv2.split(image // (256 // bins))
        self.codes = reduce(lambda code, own: code * bins + own, rest, first.astype(np.uint16))
        even = difference(cv2.dilate(image, _CROSS), cv2.erode(image, _CROSS)) <= EVEN
        count, self.areas = components(even, 4)
        self.colors, self._owners = self.codes.take(self._index), self.areas.take(self._index)
        self._sizes = np.bincount(self._owners, minlength=count)
        self._changing = (self._sizes > 3 * pixel**2) & (np.arange(count) > 0)
        rim = np.flatnonzero(even & (cut | ~eroded(even, 1)))
        owners, held = self.areas.take(rim), ~dilated(changed, 2).take(rim)
        self._held = np.bincount(owners, held, count) / (np.bincount(owners, minlength=count) + 1)
        self.loose = self._changing & (self._held < LOOSE)
        self._vouched = np.zeros(count, bool)

    def vouch(self, held: Ints, figure: Mask) -> None:
        """Areas are figure if most of their `held` pixels are the other key's `figure`."""
        self._vouched = np.bincount(self.areas.take(held), figure - 0.5, len(self._sizes)) > 0
        self._vouched[0] = False

    def by_area(self, evidence: Floats) -> Floats:
        sums = np.bincount(self._owners, evidence, len(self._sizes))
        means = sums / np.maximum(self._sizes, 1) + HELD_RIM * self._held
        return np.where(self._vouched, SURE, means * self._changing)

    def pooled(self, evidence: Floats) -> Floats:
        """Each area's evidence as a whole. Lines and texture side with what is around them."""
        inside = self._changing.take(self._owners)
        evidence = np.where(inside, self.by_area(evidence).take(self._owners), evidence)
        field = np.zeros(self._changed.shape, np.float32)
        field.put(self._index, evidence.clip(-SURE, SURE))
        around = cv2.blur(field, (2 * round(2 * self._pixel) + 1,) * 2).take(self._index)
        return np.where(inside, evidence, evidence / 2 + around)

    def figure(self, areas: Mask, own: Floats, other: Floats, hues: Floats) -> Mask:
        """(H, W) from the areas that are figure, both keys' evidence, and that of each colour."""
        mask, evidence = areas.take(self.areas), hues.take(self.codes)
        outlines = dilated(mask, OUTLINE * self._pixel) & (evidence > 0.5)
        mask.put(self._index, own > np.minimum(other, 0))
        crossings = eroded(dilated(mask, 2 * self._pixel), 2 * self._pixel) & (evidence > -1)
        mask |= outlines | crossings & ~self._changed
        # What a figure encloses is part of it, unless it has the scenery's colours.
        evidence.ravel()[self._index] += SURE / 2 * (other > 0)
        count, holes = components(~mask, 4)
        filled = np.bincount(holes.ravel(), evidence.ravel(), count) > 0
        filled[border_of(holes)] = False
        return mask | filled.take(holes)


def figures_of(images: Sequence[Array], changed: Mask, cut: Mask, pixel: float) -> list[Mask]:
    """Where each of two uint8 pictures shows a figure.

    They were cut from larger ones along `cut`. `pixel` is the width of a thin line.
    """
    keys = [_Key(image, changed, cut, pixel) for image in images]
    bins = (BINS[images[0].shape[2]],) * images[0].shape[2]
    held = np.flatnonzero(~changed)
    step = len(held) // SAMPLES + 1
    held = held[::step]
    hues, areas = np.zeros(np.prod(bins), np.float32), [key.loose for key in keys]
    evidence = list(map(_Key.pooled, keys, _clues(keys, hues)))
    for rounds_left in reversed(range(ROUNDS)):
        taken = [own[key.areas.take(held)] for own, key in zip(areas, keys, strict=True)]
        if not rounds_left:  # It cannot be taken back, so it waits for settled evidence.
            keys[0].vouch(held, taken[1])
            keys[1].vouch(held, taken[0])
        scenery = np.bincount(keys[0].codes.take(held[~(taken[0] | taken[1])]), None, len(hues))
        hues = _hues(keys, evidence, step * scenery, bins)
        clues = _clues(keys, hues)
        evidence = list(map(_Key.pooled, keys, clues))
        areas = [key.by_area(own) > 0 for key, own in zip(keys, clues, strict=True)]
    masks = [keys[n].figure(areas[n], evidence[n], evidence[1 - n], hues) for n in (0, 1)]
    # A piece must hide scenery that the other key shows, or have colours that scenery lacks.
    signs = [
        changed & (~dilated(masks[1 - n], 1) | (hues > TELLING).take(keys[n].codes)) for n in (0, 1)
    ]
    masks = list(map(_pieces_with, masks, signs, (pixel, pixel)))
    return _with_plain_ground(images, masks, changed, pixel)


def _with_plain_ground(
    images: Sequence[Array], masks: list[Mask], changed: Mask, pixel: float
) -> list[Mask]:
    """The masks, with what stands out near them from a plain ground: a shut or held lid, say."""
    revealed = np.concatenate([images[n][eroded(changed & ~masks[n], 1.5 * pixel)] for n in (0, 1)])
    revealed = revealed[:: len(revealed) // SAMPLES + 1]
    if not len(revealed):
        return masks
    ground = np.median(revealed, axis=0)
    others = [cv2.inRange(image, ground - EVEN, ground + EVEN) == 0 for image in images]
    near = dilated(changed, 2 * OUTLINE * pixel)
    if (np.abs(revealed - ground) > EVEN).any(axis=1).mean() > STRAY:
        # Details are uncovered too. They are figure only on an island where a key has little else.
        count, pieces = components(others[0] | others[1])
        beyond = ~dilated(masks[0] | masks[1], 2 * OUTLINE * pixel)
        found = [np.bincount(pieces[others[n]], masks[n][others[n]] - 0.5, count) for n in (0, 1)]
        near &= ((np.minimum(*found) < 0) & (np.bincount(pieces[beyond], None, count) == 0))[pieces]
    return [masks[n] | near & others[n] for n in (0, 1)]


def _clues(keys: Sequence[_Key], hues: Floats) -> list[Floats]:
    """For each key, the evidence of its own colours and of what the other has in their place."""
    own = [hues.take(key.colors) for key in keys]
    others = [key.pooled(colors).clip(-SURE, SURE) for key, colors in zip(keys, own, strict=True)]
    return [own[n] + np.log(np.exp(OVERLAP) + np.exp(-others[1 - n])) for n in (0, 1)]


def _hues(
    keys: Sequence[_Key], evidence: Sequence[Floats], scenery: Array, bins: tuple[int, ...]
) -> Floats:
    """The evidence of each colour. `scenery` counts those of the pixels that hold still."""

    def density(counts: Floats) -> Floats:
        shares = counts.reshape(bins) / counts.sum()
        return (shares + gaussian_filter(shares, 1) + 0.01 / shares.size).ravel()

    def counted(*weights: Floats) -> list[Array]:
        pairs = zip(keys, weights, strict=True)
        return [np.bincount(key.colors, own, len(scenery)) for key, own in pairs]

    # A figure's colour is in both keys, or else is seen against the scenery.
    first, last = map(expit, evidence)
    seen = np.add(*counted(first * (1 - last), last * (1 - first)))
    figures = seen + np.sqrt(np.multiply(*counted(first, last)))
    odds = density(figures) / density(scenery + np.add(*counted(1 - first, 1 - last)))
    return np.log(odds).clip(-SURE, SURE).astype(np.float32)


def _pieces_with(mask: Mask, signs: Mask, pixel: float) -> Mask:
    """The pieces of a mask that have more than a speck of the signs."""
    count, pieces = components(mask)
    seen = np.bincount(pieces[signs & mask], minlength=count) > 4 * pixel**2
    return seen.take(pieces)
