"""What the finishing networks are shown of a frame, in training and in use."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inktween.arrays import Array, Floats, Mask
from inktween.lines import Lines, read_at
from inktween.motion import Motion
from inktween.networks.cells import areas, departed, disputed, holding
from inktween.raster.pixels import nearest, rows_and_columns
from inktween.raster.placement import Box, Boxes
from inktween.raster.ribbon import Deposit
from inktween.raster.sparse import complex_of
from inktween.raster.warp import Aligned, elapsed
from inktween.regions import Region, carried, regions_of
from inktween.sketch import rasterize

KINDS = ("pixel", "stroke", "region")
# The planes: the frame without a network, the nearer and the farther key warped by pixel flow,
# the trace of matched points, and the two keys warped by region. The refine network sees three.
PLANE_KINDS = ("pixel", "pixel", "pixel", "stroke", "region", "region")
STRIDE = 16  # of the coarsest context features; parts of the keys keep to their grid


def window(image: Array, left: int, top: int, width: int, height: int) -> Array:
    """A copy of part of (..., H, W), with zeros beyond its edges."""
    part = np.zeros((*image.shape[:-2], height, width), image.dtype)
    x, y = max(left, 0), max(top, 0)
    found = image[..., y : max(top + height, 0), x : max(left + width, 0)]
    part[..., y - top : y - top + found.shape[-2], x - left : x - left + found.shape[-1]] = found
    return part


@dataclass(frozen=True)
class Guidance:
    """One frame, with its keys in the order nearer, farther: so time can be run either way."""

    planes: Sequence[Floats]  # 3 or 6, each (H, W)
    cells: Mask  # where the network is asked; planes may be incomplete outside their areas
    elapsed: float  # from the nearer key, in 0..0.5
    keys: tuple[Floats, Floats]  # each (H, W)
    warped: tuple[Deposit, Deposit]

    def context(self, left: int, top: int, width: int, height: int, margin: int) -> list[Floats]:
        """For a window of the frame: the parts of the keys that it came from, and from where.

        The parts (2, height + 2 * margin, width + 2 * margin) follow the window's ink. The sources
        (4, height / 2, width / 2) are x and y in each of them, from -1 to 1.
        """
        wide, tall = width + 2 * margin, height + 2 * margin
        x, y = np.arange(0, width, 2, np.float32), np.arange(0, height, 2, np.float32)[:, None]
        parts, sources = [], []
        for key, deposit, warped in zip(self.keys, self.warped, self.planes[1:3], strict=True):
            flow = _flow(deposit, warped.shape[1], (left, top, width, height))
            inked = flow[window(warped, left, top, width, height)[::2, ::2] > 0]
            shift = np.sort([inked.real, inked.imag])[:, len(inked) // 2] if len(inked) else (0, 0)
            dx, dy = (round(axis / STRIDE) * STRIDE - margin for axis in map(float, shift))
            parts.append(window(key, left + dx, top + dy, wide, tall))
            sources.append((flow.real + (x - dx + 1)) * (2 / wide) - 1)
            sources.append((flow.imag + (y - dy + 1)) * (2 / tall) - 1)
        return [np.array(parts), np.array(sources)]


def _flow(deposit: Deposit, frame_width: int, box: Box) -> Array:
    """For every second pixel of a box, the complex step to its place in the key.

    Paper follows the nearest ink.
    """
    left, top, width, height = box
    pixels = deposit.pixels
    level = np.flatnonzero((pixels >= top * frame_width) & (pixels < (top + height) * frame_width))
    y, x = rows_and_columns(pixels[level], frame_width)
    inside = np.flatnonzero((x >= left) & (x < left + width))
    x, y = x[inside], y[inside]
    shifts = complex_of(deposit.sources)[level[inside]] - complex_of(np.column_stack([x, y]))
    x, y = x - left, y - top
    coarse = np.zeros((height // 4, width // 4), np.complex64)
    inked, cells = np.zeros(coarse.shape, bool), (y >> 2) * coarse.shape[1] + (x >> 2)
    coarse.put(cells, shifts)
    inked.put(cells, True)
    flow = coarse.take(nearest(inked)) if len(cells) else coarse
    flow = flow.repeat(2, axis=1).repeat(2, axis=0)
    even = np.flatnonzero((x | y) & 1 == 0)
    flow[y[even] >> 1, x[even] >> 1] = shifts[even]
    return flow


@dataclass(frozen=True)
class Guide:
    """Makes the guidance for any frame of one gap. The motion is in the pixels of the keys."""

    keys: tuple[Floats, Floats]
    motion: Motion

    @cached_property
    def regions(self) -> list[list[Region]]:
        return [regions_of(*key) for key in zip(self.keys, self.motion.tracks, strict=True)]

    def at(self, aligned: Aligned, t: float, model: str, everywhere: bool = False) -> Guidance:
        """Costly planes are drawn only where the network will look, unless `everywhere`."""
        near, shape = int(t > 0.5), aligned.frame.shape
        nearer = aligned.nearer.image(shape)

        def around(cells: Mask) -> Boxes | None:
            return None if everywhere else [box for box, _ in areas(cells, model)]

        if model == "refine":
            # The UNet has little to mend where a frame is the nearer key's lines, whole.
            cells = departed(aligned.frame, nearer)
            farther = aligned.farther(around(cells))
            planes = [aligned.frame, nearer, farther.image(shape)]
            cells &= disputed(*planes[1:])
        else:
            farther = aligned.farther(None)
            planes = [aligned.frame, nearer, farther.image(shape), self._trace(near, t)]
            cells = disputed(*planes[1:3])
            boxes = around(cells)
            for side in (near, 1 - near):
                planes.append(
                    carried(self.regions[side], self.motion.tracks[side], t, shape, boxes)
                )
        for tracks in self.motion.tracks:  # The networks have never seen a fold, and would tear it.
            if tracks.folded.any():
                cells &= ~holding(tracks.at(t)[tracks.folded], cells.shape)
        keys, warped = (self.keys[near], self.keys[1 - near]), (aligned.nearer, farther)
        return Guidance(planes, cells | everywhere, elapsed(near, t), keys, warped)

    def _trace(self, near: int, t: float) -> Floats:
        """A dot for each point that both keys have, between where each of them puts it."""
        own, other = self.motion.tracks[near], self.motion.tracks[1 - near]
        shared = own.shared & bool(len(other.places))  # Outlines count even beside a blank key.
        dots = own.at(t)[shared]
        dots += elapsed(near, t) * (read_at(other.at(t), own.partners[shared]) - dots)
        height, width = self.keys[0].shape
        return rasterize(Lines(dots, np.arange(len(dots) + 1)), (height, width))
