"""What the finishing networks are shown of a frame, in training and in use."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from inktween.arrays import Array, Floats
from inktween.lines import Lines, read_at
from inktween.motion import Motion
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

    planes: Floats  # (3 or 6, H, W)
    elapsed: float  # from the nearer key, in 0..0.5
    keys: tuple[Floats, Floats]  # each (H, W)
    flows: tuple[Floats, Floats]  # each (H, W, 2)

    def context(self, left: int, top: int, width: int, height: int, margin: int) -> list[Floats]:
        """For a window of the frame: the parts of the keys that it came from, and from where.

        The parts (2, height + 2 * margin, width + 2 * margin) follow the window's ink. The sources
        (4, height / 2, width / 2) are x and y in each of them, from -1 to 1.
        """
        size = np.array([width, height]) + 2 * margin
        x, y = np.arange(0, width, 2), np.arange(0, height, 2)
        rows = np.clip(top + y, 0, self.planes.shape[1] - 1)
        columns = np.clip(left + x, 0, self.planes.shape[2] - 1)
        parts, sources = [], []
        for key, flow, warped in zip(self.keys, self.flows, self.planes[1:3], strict=True):
            flow = flow.take(rows, axis=0).take(columns, axis=1)
            inked = flow[warped.take(rows, axis=0).take(columns, axis=1) > 0]
            shift = np.median(inked, axis=0) if len(inked) else np.zeros(2)
            dx, dy = np.rint(shift / STRIDE).astype(int) * STRIDE - margin
            parts.append(window(key, left + dx, top + dy, *size))
            sources.append((flow[..., 0] + (x - dx + 1)) * (2 / size[0]) - 1)
            sources.append((flow[..., 1] + (y - dy + 1)[:, None]) * (2 / size[1]) - 1)
        return [np.stack(parts), np.array(sources, np.float32)]


@dataclass(frozen=True)
class Guide:
    """Makes the guidance for any frame of one gap. The motion is in the pixels of the keys."""

    keys: tuple[Floats, Floats]
    motion: Motion

    @cached_property
    def regions(self) -> list[list[Region]]:
        return [regions_of(*key) for key in zip(self.keys, self.motion.tracks, strict=True)]

    def at(self, aligned: Aligned, t: float, model: str) -> Guidance:
        near = int(t > 0.5)
        order = near, 1 - near
        warped, flows = (aligned.warped0, aligned.warped1), (aligned.flow0, aligned.flow1)
        planes = [aligned.frame, *(warped[side] for side in order)]
        if model == "sain":
            shape, tracks = aligned.frame.shape, self.motion.tracks
            planes.append(self._trace(near, t))
            planes += [carried(self.regions[side], tracks[side], t, shape) for side in order]
        keys = self.keys[near], self.keys[1 - near]
        return Guidance(np.stack(planes), elapsed(near, t), keys, (flows[near], flows[1 - near]))

    def _trace(self, near: int, t: float) -> Floats:
        """A dot for each point that both keys have, between where each of them puts it."""
        own, other = self.motion.tracks[near], self.motion.tracks[1 - near]
        dots = own.at(t)[own.shared]
        dots += elapsed(near, t) * (read_at(other.at(t), own.partners[own.shared]) - dots)
        height, width = self.keys[0].shape
        return rasterize(Lines(dots, np.arange(len(dots) + 1)), (height, width))
