"""Fills: which follow the lines above them, and which the other key has too."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from inktween.arrays import Floats, Mask
from inktween.keys import Key, is_filled, is_flat_fill
from inktween.lines import PAGE, Lines
from inktween.motion import LASTING, Motion, Tracks
from inktween.search import Tree

NEAR, NEAR_SHARE = 12.0, 0.4  # Paint with this share of its edge this near lines lies under them.
COVERED = 0.35  # A fill is shared if the other key paints this much of it alike, at the midpoint.
OUTLINED = 0.6  # So is one with this much of its edge in the other key.
_SHRINK = 3


def _paints(key: Key) -> list[bytes]:
    return [color.tobytes() for color in key.drawing.fill_colors.astype(np.float32)]


def under_lines(key: Key, distances: Callable[[Floats], Floats]) -> Floats:
    """(S,) positive for the strokes that lie under lines, and the more so the longer they do.

    `distances` measures from points on the page to the lines.
    """
    edges = key.lines.subdivided(4)[0]
    margins = ((distances(edges.points) < NEAR) - NEAR_SHARE) * edges.masses
    return np.add.reduceat(margins, edges.offsets[:-1])


def _distances_to(lines: Sequence[Lines]) -> Callable[[Floats], Floats]:
    tree = Tree(np.concatenate([each.subdivided(4)[0].points for each in lines]))
    return lambda points: tree.nearest(points)[0]


def lies_under_lines(layers: Sequence[tuple[Key, Key]]) -> list[tuple[Mask, Mask]]:
    """For each layer and key, the flat fills that follow lines; both keys agree on each paint."""
    flat = [[is_flat_fill(key.drawing) for key in keys] for keys in layers]
    if not any(mask.any() for masks in flat for mask in masks):
        return [(first, last) for first, last in flat]
    drawn = list(zip(layers, flat, strict=True))
    to_lines = [
        _distances_to([keys[side].lines.chosen(~masks[side]) for keys, masks in drawn])
        for side in (0, 1)
    ]
    following = []
    for keys, masks in drawn:
        votes: dict[bytes, float] = {}
        for key, mask, distances in zip(keys, masks, to_lines, strict=True):
            for paint, margin in zip(_paints(key), under_lines(key, distances) * mask, strict=True):
                votes[paint] = votes.get(paint, 0) + margin
        first, last = (
            mask & np.array([votes[paint] > 0 for paint in _paints(key)], bool)
            for key, mask in zip(keys, masks, strict=True)
        )
        following.append((first, last))
    return following


def _painted(polygons: Sequence[Floats]) -> Mask:
    canvas = np.zeros((PAGE // _SHRINK, PAGE // _SHRINK), np.uint8)
    for polygon in polygons:
        cv2.fillPoly(canvas, [np.rint(polygon / _SHRINK).astype(np.int32)], (1,))
    return canvas > 0


def keep_fills_whole(keys: tuple[Key, Key], motion: Motion) -> Motion:
    """A fill cannot be drawn off like a line: all of it is shared, or all of it fades."""
    filled = [np.flatnonzero(is_filled(key.drawing)) for key in keys]
    if not any(map(len, filled)):
        return motion
    polygons = [Lines(own.middles, own.lines.offsets).split() for own in motion.tracks]
    paints = [_paints(key) for key in keys]

    def whole(side: int) -> Tracks:
        own, other, strokes = motion.tracks[side], 1 - side, filled[side]
        if not len(strokes):
            return own
        theirs = {
            paint: _painted(
                [polygons[other][i] for i in filled[other] if paints[other][i] == paint]
            )
            for paint in {paints[side][stroke] for stroke in strokes}
        }
        shared = own.lines.per_line(own.shared) > OUTLINED
        for stroke in strokes[~shared[strokes]]:
            cover = theirs[paints[side][stroke]][_painted([polygons[side][stroke]])]
            shared[stroke] = cover.sum() > COVERED * len(cover)
        groups = keys[side].drawing.stroke_values("fill_id")  # A fill and its holes go together.
        shared |= np.isin(groups, groups[shared & (groups != 0)])
        in_fill = np.isin(own.lines.owners, strokes)
        return replace(
            own,
            shared=np.where(in_fill, shared[own.lines.owners], own.shared),
            lifetimes=np.where(in_fill, LASTING, own.lifetimes),
            returns=np.where(in_fill, np.inf, own.returns),
        )

    return replace(motion, tracks=(whole(0), whole(1)))
