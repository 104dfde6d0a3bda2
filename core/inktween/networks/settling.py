"""Turns a network's doubts into decisions: a line that it changes is wholly there or gone."""

from __future__ import annotations

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.metrics import BODY

NEAR_KEY = 0.12  # Within this share of the gap from a key, a network's changes die away.
FADED = 0.85  # A line with less than this share of its darkness is being rubbed out,
GONE = 0.5  # and with less than this share of its ink it has been.
DRAWN = 0.7  # A new line that is fainter than this is a ghost.
FAINT = 0.03  # Less ink than this is none.

_BESIDE = np.ones((3, 3), np.uint8)


def settled(frame: Floats, drawn: Floats, elapsed: float) -> Floats:
    """What to keep of `drawn`, a network's version of `frame`, `elapsed` from the nearer key."""
    ink = frame + np.float32(min(elapsed / NEAR_KEY, 1)) * (np.clip(drawn, 0, 1) - frame)
    was, now = cv2.dilate(frame, _BESIDE), cv2.dilate(ink, _BESIDE)

    new = (ink > 0) & (was < FAINT)
    ink[new & (now < DRAWN)] = 0

    faded = (frame > FAINT) & (now < FADED * was)
    index, patches = _patches(faded)
    before = frame.flat[index]
    left = np.bincount(patches, ink.flat[index] * faded.flat[index])
    gone = left < GONE * np.bincount(patches, before * faded.flat[index])
    erased = np.where(faded.flat[index], 0, ink.flat[index])
    ink.flat[index] = np.where(gone[patches], erased, np.maximum(before, ink.flat[index]))
    return _rejoined(frame, ink)


def _patches(mask: Mask) -> tuple[Ints, Ints]:
    """The flat index of each pixel in or beside the mask, and the connected patch that it is in."""
    grown = cv2.dilate(mask.view(np.uint8), _BESIDE)
    index = np.flatnonzero(grown.view(bool))
    return index, _labels(grown).flat[index]


def _labels(mask: Array) -> Array:
    return cv2.connectedComponents(mask.view(np.uint8))[1]


def _rejoined(frame: Floats, ink: Floats) -> Floats:
    """`ink`, with the frame's own wherever a change has parted a piece or added a loose one."""
    old, body = frame > BODY, ink > BODY
    pieces = _labels(body)
    index, patches = _patches(old & ~body)
    touched = pieces.flat[index]
    highest, lowest = np.zeros((2, patches.max(initial=0) + 1), touched.dtype)
    np.maximum.at(highest, patches, touched)
    lowest[:] = highest
    np.minimum.at(lowest, patches[touched > 0], touched[touched > 0])
    bridges = index[(lowest < highest)[patches]]
    ink.flat[bridges] = np.maximum(ink.flat[bridges], frame.flat[bridges])

    rooted = np.bincount(pieces[old], minlength=pieces.max() + 1) > 0
    loose = np.zeros_like(body)
    loose[body] = ~rooted[pieces[body]]
    specks = _patches(loose)[0]
    ink.flat[specks] = frame.flat[specks]
    return ink
