"""Flat areas whose colour differs between the keys, so that it can change gradually."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Ints
from inktween.raster.paper import tone_of
from inktween.raster.pixels import (
    components,
    dilated,
    look_up,
    nearest,
    pixel_list,
    resized,
    shrunk,
)
from inktween.threads import in_parallel

SIZE = 400  # Areas are found on pictures this small.
EVEN = 0.02  # Colour changes by less than this from pixel to pixel, inside an area.
SAME_AREA = 0.6  # Two areas are one if this share of each lands in the other.
NOTICED = 0.02  # A smaller change is left to the change of keys at the midpoint.


def color_changes(
    flats: tuple[Floats, Floats], move: Callable[[Floats, int], Floats]
) -> list[Floats | None]:
    """For each key's flats, what to add to them to give the other key's colours, if anything.

    `move(points, side)` takes points from key `side`'s flats to the other's.
    """
    shape = shrunk(flats[0].shape, SIZE)
    zoom = shape[0] / flats[0].shape[0]
    labels, colors = zip(
        *in_parallel(lambda own: _insides(resized(own, shape)), flats), strict=True
    )

    def goals_of(side: int) -> Ints:
        index, points = pixel_list(labels[side] > 0)
        index, points = index[:: len(index) // 3000 + 1], points[:: len(index) // 3000 + 1]
        there = look_up(labels[1 - side], move(points / zoom, side) * zoom)
        return _majority(labels[side].flat[index], there, len(colors[side]))

    goals = in_parallel(goals_of, (0, 1))
    changes: list[Floats | None] = []
    for side, goal in enumerate(goals):
        paired = (goal > 0) & (goals[1 - side][goal] == np.arange(len(goal)))
        change = (colors[1 - side][goal] - colors[side]) * paired[:, None]
        if np.abs(change).max() < NOTICED:
            changes.append(None)
            continue
        areas, size = flat_areas(resized(flats[side], shape))[0], flats[side].shape[1::-1]
        owners: Array = cv2.resize(areas, size, interpolation=cv2.INTER_NEAREST)
        # A soft edge, which has only part of the area's colour, gets that part of the change.
        share = np.minimum(
            tone_of(flats[side]) / np.maximum(tone_of(colors[side]), EVEN)[owners], 1
        )
        changes.append(change[owners] * share[..., None])
    return changes


def flat_areas(flats: Floats) -> tuple[Ints, Floats]:
    """(H, W) the number of the even area that each pixel is in or nearest to, and their colours."""
    labels, colors = _insides(flats)
    return labels.flat[nearest(labels > 0)] if labels.any() else labels, colors


def _insides(flats: Floats) -> tuple[Ints, Floats]:
    """Labels for the insides of the even areas, with 0 for edges and paper, and their colours."""
    steps = np.zeros(flats.shape[:2], bool)
    steps[1:] = tone_of(np.diff(flats, axis=0)) > EVEN
    steps[:, 1:] |= tone_of(np.diff(flats, axis=1)) > EVEN
    inside = ~dilated(steps, 1) & (tone_of(flats) > EVEN)
    count, labels = components(inside, 4)
    sums = np.stack([np.bincount(labels[inside], values, count) for values in flats[inside].T], 1)
    sizes = np.maximum(np.bincount(labels[inside], minlength=count), 1)
    return labels, (sums / sizes[:, None]).astype(np.float32)


def _majority(own: Ints, other: Ints, count: int) -> Ints:
    """For each of `count` labels, the other key's label that most of its samples have, or 0."""
    codes, votes = np.unique(own.astype(np.int64) << 32 | other, return_counts=True)
    pairs = np.column_stack(np.divmod(codes, 1 << 32))
    winners = pairs[
        (votes >= SAME_AREA * np.bincount(own, minlength=count)[pairs[:, 0]]) & (votes > 3)
    ]
    goals = np.zeros(count, np.intp)
    goals[winners[:, 0]] = winners[:, 1]
    return goals
