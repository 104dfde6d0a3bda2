"""Taking a pair of pictures apart into paper, flat colour and lines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from inktween.arrays import Array, Floats, Mask
from inktween.lines import Lines
from inktween.raster.paper import Paper, tone_of
from inktween.raster.pen import Pen, contrast_of, line_mask
from inktween.raster.pixels import (
    blurred,
    components,
    dilated,
    eroded,
    listed,
    look_up,
    nearest,
    resized,
    rows_and_columns,
    shrunk,
    store,
)
from inktween.raster.placement import Placement, Window
from inktween.raster.trace import bridges, centre_lines, edges
from inktween.threads import in_parallel

TRACING_SIZE = 1200  # Larger drawings are traced at this size, and still drawn at their own.
SMALL_PICTURE = 10_000_000  # Values. Larger keys are taken apart one by one, to save memory.
MARGIN = 12  # Pixels of paper kept around the drawing.


@dataclass(frozen=True)
class Key:
    """One picture in layers. All but `blank` cover the pair's window, and are premultiplied."""

    blank: Array  # (H, W, C) the whole picture as stored, with the drawing rubbed out
    flats: Floats | None  # (h, w, C) what fills, solids and shading add to the paper, if any
    ink: Floats  # (h, w) how fully lines cover each pixel
    colors: Floats  # (h, w, C) the lines' colour, times `ink`
    lines: Lines  # centre lines, then the edges of the flats; in the picture's pixels
    inked: Mask  # (S,) which of them are centre lines
    painted: Mask  # (h, w) where lines belong to a figure with flat colour


class Separated(NamedTuple):
    window: Window  # the part of the pictures that holds their drawings
    pen: Pen
    keys: Sequence[Key]

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the whole pictures."""
        return self.keys[0].blank.shape

    def under(self, layer: Array, points: Floats) -> Array:
        """The values of a layer, which covers the window, at points of the pictures."""
        return look_up(layer, points - self.window.origin)


def separate(images: Sequence[Array]) -> Separated:
    """The layers of (H, W, C) images of one shape."""
    shape = images[0].shape
    papers = [Paper.of(image) for image in images]
    pairs = list(zip(papers, images, strict=True))
    corners = np.concatenate([paper.marked_corners(image) for paper, image in pairs])
    window = Window.around(corners if len(corners) else np.zeros((1, 2)), MARGIN, shape)
    marks = [paper.marks(image, window) for paper, image in pairs]
    tones = [tone_of(own) for own in marks]
    small = [resized(tone, shrunk(window.shape, TRACING_SIZE)) for tone in tones]
    pen = Pen.of(tones, small)
    jobs = [
        partial(_layers, window, pen, *own)
        for own in zip(images, papers, marks, tones, small, strict=True)
    ]
    if marks[0].size < SMALL_PICTURE:
        return Separated(window, pen, in_parallel(call, jobs))
    del marks, tones, small  # Each key's working copies are let go as soon as they are used.
    return Separated(window, pen, [jobs.pop(0)() for _ in images])


def _layers(
    window: Window, pen: Pen, image: Array, paper: Paper, marks: Floats, tone: Floats, small: Floats
) -> Key:
    """Split the marks so that lines, laid over flats and paper, give the picture back."""
    mask, ridges = line_mask(small, pen, paper.floor)
    peaks = dilated(small, pen.fringe + pen.width / 2)
    # The core of a solid is no line's fringe, however many lines run into it.
    solids = eroded((small > np.maximum(0.9 * peaks, paper.floor)) & ~mask, pen.fringe / 2)
    near_lines = dilated(mask, pen.fringe) & ~solids
    band = resized(near_lines, tone.shape)
    covered = _covered(tone * ~band, paper)
    index = np.flatnonzero(band)
    channels = marks.shape[2]
    pixels = listed(marks, index)

    flats, under = None, np.zeros_like(pixels)
    if covered.any():
        flats = marks
        flats[~covered] = 0
        under = listed(flats, nearest(~band).take(index))
    own, below = tone.take(index), tone_of(under)
    pale = own <= below + paper.floor * (below > 0)  # No darker than the flats, so no line.
    np.copyto(under, pixels, where=pale[:, None])
    peak = resized(peaks, tone.shape).take(index)
    cover = np.clip((own - below) / np.maximum(peak - below, paper.floor), 0, 1)
    cover[pale | (own < paper.grain * 1.5)] = 0
    if pen.aliased:
        cover = np.ceil(cover)
    # Where a line runs into a solid of its own colour the two overlap, so that no seam opens.
    cover[(below > 0.9 * peak) & (own > 0.9 * peak) & (peak > paper.floor)] = 1
    sheet = window.of(paper.sheet(image.shape))
    behind = sheet[rows_and_columns(index, tone.shape[1])] + under
    ink, colors = np.zeros_like(tone), np.zeros(marks.shape, np.float32)
    ink.put(index, cover)
    colors.reshape(-1, channels)[index] = (pixels - under + cover[:, None] * behind) * (
        cover[:, None] > 0
    )

    traced = centre_lines(mask, ridges).split()
    line_count, painted = len(traced), np.zeros(tone.shape, bool)
    if flats is not None:
        flats.reshape(-1, channels)[index] = under
        colored, contrast = resized(flats, small.shape), contrast_of(small)
        traced += edges(colored, contrast, ~near_lines).split()
        filled = tone_of(colored) > 0.2 * contrast
        loose, reach = dilated(filled, pen.solid), pen.solid + 2 * pen.fringe
        traced += bridges(Lines.of(traced), loose, dilated(small, 2), reach)
        painted = resized(_painted(filled, near_lines, mask, pen), tone.shape)
    lines = Placement.resizing(window, small.shape).inverse.lines(Lines.of(traced))

    blank = np.broadcast_to(paper.color, image.shape)
    if paper.shading is not None:
        blank, drawn = image.copy(), covered | (ink > 0)
        window.of(blank)[drawn] = store(sheet[drawn], window.of(image)[drawn])
    return Key(blank, flats, ink, colors, lines, np.arange(len(traced)) < line_count, painted)


def _covered(tone: Floats, paper: Paper) -> Mask:
    """Where there is more than paper."""
    if not paper.grain:
        return tone > paper.floor
    return dilated(blurred(tone, 1.5) > paper.floor, 2)


def _painted(filled: Mask, near_lines: Mask, lines: Mask, pen: Pen) -> Mask:
    """All of each figure that has much flat colour for its lines, and what is near any other."""
    count, figures = components(filled | near_lines)
    color, ink = (np.bincount(figures[mask], minlength=count) for mask in (filled, lines))
    return (color > 0.1 * ink).take(figures) | dilated(filled, 2 * pen.solid)
