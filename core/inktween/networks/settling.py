"""Turns a network's doubts into decisions: a line that it changes is wholly there or gone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from inktween.arrays import Floats, Ints, Mask
from inktween.raster.pixels import BODY, components

NEAR_KEY = 0.12  # Within this share of the gap from a key, a network's changes die away.
FADED = 0.85  # A line with less than this share of its darkness is being rubbed out,
GONE = 0.5  # and with less than this share of its ink it has been.
DRAWN = 0.7  # A new line that is fainter than this is a ghost.
FAINT = 0.03  # Less ink than this is none.

_BESIDE = np.ones((3, 3), np.uint8)


class Draft(NamedTuple):
    """A network's version of part of a frame."""

    place: tuple[slice, slice]
    ink: Floats


def settled(frame: Floats, drafts: Sequence[Draft], elapsed: float) -> Floats:
    """The frame with what to keep of the drafts, `elapsed` from the nearer key."""
    if not drafts:
        return frame
    inks, whole = [_decided(frame[place], drawn, elapsed) for place, drawn in drafts], frame.copy()
    changes = [ink != frame[place] for (place, _), ink in zip(drafts, inks, strict=True)]
    for (place, _), ink, changed in zip(drafts, inks, changes, strict=True):
        np.copyto(whole[place], ink, where=changed)
    pieces = components(whole > BODY)[1]  # Whether a change parts a line is no local matter.
    for (place, _), ink, changed in zip(drafts, inks, changes, strict=True):
        _rejoin(frame[place], ink, pieces[place])
        np.copyto(whole[place], ink, where=changed)
    return whole


def _decided(frame: Floats, drawn: Floats, elapsed: float) -> Floats:
    ink = frame + np.float32(min(elapsed / NEAR_KEY, 1)) * (np.clip(drawn, 0, 1) - frame)
    was, now = cv2.dilate(frame, _BESIDE), cv2.dilate(ink, _BESIDE)

    new = (ink > 0) & (was < FAINT)
    ink[new & (now < DRAWN)] = 0

    faded = (frame > FAINT) & (now < FADED * was)
    if faded.any():
        index, patches = _patches(faded)
        before, after, faded = frame.take(index), ink.take(index), faded.take(index)
        gone = np.bincount(patches, after * faded) < GONE * np.bincount(patches, before * faded)
        ink.put(index, np.where(gone[patches], after * ~faded, np.maximum(before, after)))
    return ink


def _patches(mask: Mask) -> tuple[Ints, Ints]:
    """The flat index of each pixel in or beside the mask, and the connected patch that it is in."""
    grown = cv2.dilate(mask.view(np.uint8), _BESIDE)
    index = np.flatnonzero(grown.view(bool))
    return index, components(grown.view(bool))[1].take(index)


def _rejoin(frame: Floats, ink: Floats, pieces: Ints) -> None:
    """Give `ink` the frame's own wherever a change has parted a piece or added a loose one."""
    old, body = frame > BODY, ink > BODY
    if (erased := old & ~body).any():
        index, patches = _patches(erased)
        touched = pieces.take(index)
        highest = np.zeros(patches.max() + 1, touched.dtype)
        np.maximum.at(highest, patches, touched)
        parting = patches[(touched > 0) & (touched < highest[patches])]
        bridges = index[np.isin(patches, parting)]
        ink.put(bridges, np.maximum(ink.take(bridges), frame.take(bridges)))

    loose = body & ~old
    loose[loose] = np.bincount(pieces[old], minlength=pieces.max() + 1)[pieces[loose]] == 0
    if loose.any():
        specks = _patches(loose)[0]
        ink.put(specks, frame.take(specks))
