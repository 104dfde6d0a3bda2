"""Small pictures to judge a result by: a contact sheet, and the matches of a gap."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from inktween.arrays import Array, Floats
from inktween.pins import Pins
from inktween.raster.files import converted
from inktween.raster.gap import ImageGap
from inktween.raster.pixels import resized, shrunk
from inktween.raster.placement import Placement, Window
from inktween.sketch import one_per_cell

SHEET_SIDE = 4096  # About the most that a contact sheet measures.
CAPTION = 22  # Pixels of height for the label under each picture.
MATCHES_SIDE, MATCH_SPACING = 800, 26
KEY_COLORS = (120, 185, 120), (140, 130, 220)  # as Blender's onion skins
PIN_COLOR, DOUBTFUL, SURE = (0, 0, 0), (230, 40, 30), (20, 110, 230)


def thumbnail(image: Array, longest: float) -> Array:
    """An (H, W, C) image as small RGB on white."""
    flat = converted(image, color=False, alpha=False, deep=False)
    return converted(
        resized(flat, shrunk(flat.shape, longest)), color=True, alpha=False, deep=False
    )


def cell_side(count: int) -> float:
    """The longest side for each of so many pictures on a sheet."""
    return max(SHEET_SIDE / math.ceil(math.sqrt(count)), 64)


def contact_sheet(pictures: Mapping[str, Array]) -> Array:
    """RGB pictures of one size in rows, each above its label."""
    height, width = np.add(next(iter(pictures.values())).shape[:2], (CAPTION, 4))
    columns = min(len(pictures), math.ceil(math.sqrt(1.6 * len(pictures) * height / width)))
    sheet = np.full((-(-len(pictures) // columns) * height, columns * width, 3), 225, np.uint8)
    for index, (label, picture) in enumerate(pictures.items()):
        top, left = index // columns * height, index % columns * width + 2
        sheet[top : top + height - CAPTION, left : left + width - 4] = picture
        corner = (left + 2, top + height - 7)
        cv2.putText(sheet, label, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
    return sheet


def matches_picture(gap: ImageGap, pins: Pins | None, size: tuple[int, int], side: float) -> Array:
    """Both keys' traced lines, with a readable share of the matches, from red to blue when sure."""
    whole = Window.whole(size[::-1])
    shape = np.maximum(np.multiply(whole.shape, side / max(size)), 1).astype(int).tolist()
    onto, picture = Placement.resizing(whole, shape), np.full((*shape, 3), 255, np.uint8)

    def draw(lines: Sequence[Floats], color: Sequence[float], thickness: int) -> None:
        fixed = [np.rint(16 * onto.points(line)).astype(np.int32) for line in lines]
        cv2.polylines(picture, fixed, False, color, thickness, cv2.LINE_AA, 4)

    for tracks, color in zip(gap.pixel_motion.tracks, KEY_COLORS, strict=True):
        draw(tracks.lines.split(), color, 2)
    ends, confidence = gap.matches.ends, gap.matches.confidence
    for index in one_per_cell(onto.points(ends[:, 0]), MATCH_SPACING) if len(ends) else ():
        blend = (DOUBTFUL + confidence[index] * np.subtract(SURE, DOUBTFUL)).tolist()
        draw([ends[index]], blend, 1)
        draw([ends[index, [1, 1]]], blend, 4)
    for pin in () if pins is None else pins.ends:
        draw([pin], PIN_COLOR, 2)
        draw([pin[[1, 1]]], PIN_COLOR, 8)
    return picture
