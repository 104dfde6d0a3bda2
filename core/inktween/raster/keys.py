"""Taking a pair of pictures apart into paper, flat colour and lines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from inktween.arrays import Array, Floats, Mask
from inktween.lines import Lines
from inktween.raster.paper import Paper, tone_of
from inktween.raster.pixels import (
    blurred,
    components,
    dilated,
    eroded,
    look_up,
    nearest,
    resized,
    shrunk,
    store,
)
from inktween.raster.placement import Placement, Window
from inktween.raster.trace import bridges, centre_lines, edges
from inktween.threads import in_parallel

TRACING_SIZE = 1200  # Larger drawings are traced at this size, and still drawn at their own.
MARGIN = 12  # Pixels of paper kept around the drawing.
FAINTEST_LINE = 0.08  # As a share of the contrast of the key's strong lines.
BODY_SHARES = 0.58, 0.42  # A line's body is where it has this much of its full strength.
SOLID = 1.5  # Ink is a solid area where a disc of this many line widths in radius fits.
NECK = 0.62  # It goes on being one while a disc of this share of that radius fits.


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
        area = rim = 0
        for tone in small:
            ridges = _ridges(tone, max(5.0, 0.025 * size))
            mask = ridges > 0.5 * _contrast(ridges)
            area += np.count_nonzero(mask)
            rim += np.count_nonzero(mask[1:] != mask[:-1])
            rim += np.count_nonzero(mask[:, 1:] != mask[:, :-1])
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
    keys = in_parallel(partial(_layers, window, pen), images, papers, marks, tones, small)
    return Separated(window, pen, keys)


def _layers(
    window: Window, pen: Pen, image: Array, paper: Paper, marks: Floats, tone: Floats, small: Floats
) -> Key:
    """Split the marks so that lines, laid over flats and paper, give the picture back."""
    mask, ridges = _line_mask(small, pen, paper.floor)
    peaks = dilated(small, pen.fringe + pen.width / 2)
    # The core of a solid is no line's fringe, however many lines run into it.
    solids = eroded((small > np.maximum(0.9 * peaks, paper.floor)) & ~mask, pen.fringe / 2)
    near_lines = dilated(mask, pen.fringe) & ~solids
    band = resized(near_lines, tone.shape)
    covered = _covered(tone * ~band, paper)
    index = np.flatnonzero(band)
    channels = marks.shape[2]
    pixels = marks.reshape(-1, channels)[index]

    flats, under = None, np.zeros_like(pixels)
    if covered.any():
        flats = marks
        flats[~covered] = 0
        under = flats.reshape(-1, channels)[nearest(~band).flat[index]]
    own, below = tone.flat[index], tone_of(under)
    pale = own <= below + paper.floor * (below > 0)  # No darker than the flats, so no line.
    under[pale] = pixels[pale]
    peak = resized(peaks, tone.shape).flat[index]
    cover = np.clip((own - below) / np.maximum(peak - below, paper.floor), 0, 1)
    cover[pale | (own < paper.grain * 1.5)] = 0
    if pen.aliased:
        cover = np.ceil(cover)
    # Where a line runs into a solid of its own colour the two overlap, so that no seam opens.
    cover[(below > 0.9 * peak) & (own > 0.9 * peak) & (peak > paper.floor)] = 1
    sheet = window.of(paper.sheet(image.shape))
    behind = sheet[np.divmod(index, tone.shape[1])] + under
    ink, colors = np.zeros_like(tone), np.zeros(marks.shape, np.float32)
    ink.flat[index] = cover
    colors.reshape(-1, channels)[index] = (pixels - under + cover[:, None] * behind) * (
        cover[:, None] > 0
    )

    traced = centre_lines(mask, ridges).split()
    line_count, painted = len(traced), np.zeros(tone.shape, bool)
    if flats is not None:
        flats.reshape(-1, channels)[index] = under
        colored, contrast = resized(flats, small.shape), _contrast(small)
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
    areas = dilated(cores, 1.15 * radius + 1)
    return cv2.subtract(levels, areas) * np.float32(1 / 255)


def _contrast(tone: Floats) -> float:
    """The tone of the strong marks."""
    strong = tone[tone > 0.25 * tone.max()]
    return float(np.quantile(strong, 0.8)) if len(strong) else 1.0


def _line_mask(tone: Floats, pen: Pen, floor: float) -> tuple[Mask, Floats]:
    """The bodies of the lines, faint and strong alike, and how far each pixel stands out."""
    ridges = _ridges(tone, pen.solid)
    smooth, level = (blurred(own, max(0.45, 0.15 * pen.width)) for own in (ridges, tone))
    contrast = _contrast(smooth)
    # A smaller rise is a smudge, or the texture of a solid.
    least = np.maximum(0.12 * tone, max(floor, FAINTEST_LINE * contrast, 0.04 * _contrast(tone)))
    rise = dilated(level, pen.fringe) - level + smooth  # from the area below to the nearest crest

    def bodies(share: float) -> tuple[int, Mask]:
        """Less specks, which are dust or grain."""
        mask = smooth > np.maximum(share * rise, least)
        _, labels = components(mask)
        real = np.bincount(labels[mask], smooth[mask], 1) > 0.3 * contrast * pen.width**2
        mask[mask] = real[labels[mask]]
        return np.count_nonzero(real), mask

    # Narrow bodies keep close lines apart, but would break grainy pencil into dashes.
    (count, narrow), (fewer, wide) = map(bodies, BODY_SHARES)
    mask = narrow if count < 1.5 * fewer + 4 else wide
    _, labels = components(~mask, 4)
    pinholes = np.bincount(labels.ravel()) < 0.3 * pen.width**2  # the tooth of the paper
    return mask | pinholes.take(labels), smooth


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


def _is_aliased(tone: Floats) -> bool:
    """Whether the tone changes in single steps, with no pixels part of the way between."""
    steps = np.sign(np.diff(tone[:: len(tone) // 100 + 1], axis=1))
    return np.count_nonzero(steps[:, 1:] * steps[:, :-1] > 0) <= 0.03 * np.count_nonzero(steps)
