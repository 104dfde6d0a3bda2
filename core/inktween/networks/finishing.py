"""Finishes raster frames with the refine network's UNet, or redraws them with SAIN."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import product

import cv2
import numpy as np

from inktween.arrays import Floats
from inktween.motion import Motion
from inktween.networks import runtime
from inktween.networks.guidance import KINDS, Guidance, Guide, window
from inktween.networks.refining import idle_flow
from inktween.options import Options
from inktween.raster.warp import Aligned

GRID = {"refine": 16, "sain": 64}  # Each network's inputs are a multiple of this in size.
TILE = 896  # The longest side that a network is given; this bounds the memory.
OVERLAP = 128  # What a tile sees beyond the part that is kept: as far as the networks look.
CONTEXT = 32  # How far the parts of the keys reach beyond a tile.
GPU_BATCH = 8


def finish(
    aligned: Sequence[Aligned],
    times: Sequence[float],
    motion: Motion,
    options: Options,
    withheld: Collection[str] = (),
) -> list[Floats]:
    """Ink frames of one gap. The motion is in their pixels. SAIN goes without KINDS `withheld`."""
    if not aligned:
        return []
    network = runtime.load(options.model, options.device, options.weights)
    guide = Guide((aligned[0].ink0, aligned[0].ink1), motion)
    size = GPU_BATCH if network.device == "cuda" else 1
    frames = []
    for start in range(0, len(aligned), size):
        pairs = zip(aligned[start : start + size], times[start : start + size], strict=True)
        batch = [guide.at(frame, t, options.model) for frame, t in pairs]
        frames += list(_drawn(network, options.model, batch, withheld))
    return frames


def _spans(start: int, length: int, grid: int) -> Iterator[tuple[int, int, int, int]]:
    """Tiles along one axis: the start and end of each, and of the part of it that is kept."""
    start, end = start - 8, start + length + 8
    end += (start - end) % grid
    low = kept = start
    while low + TILE < end:
        yield low, low + TILE, kept, low + TILE - OVERLAP
        low, kept = low + TILE - 2 * OVERLAP, low + TILE - OVERLAP
    yield low, end, kept, end


def _drawn(
    network: runtime.Runner, model: str, batch: Sequence[Guidance], withheld: Collection[str]
) -> Floats:
    """(B, H, W) the network's frames, drawn tile by tile around their ink."""
    planes = np.stack([guidance.planes for guidance in batch])
    elapsed = np.array([guidance.elapsed for guidance in batch], np.float32)
    given = np.array([[kind not in withheld for kind in KINDS]] * len(batch), np.float32)
    x, y, width, height = cv2.boundingRect(planes[:, :3].any(axis=(0, 1)).view(np.uint8))
    frames = np.zeros_like(planes[:, 0])
    spans = product(_spans(x, width, GRID[model]), _spans(y, height, GRID[model]))
    for (left, right, x0, x1), (top, bottom, y0, y1) in spans:
        box = left, top, right - left, bottom - top
        tile = window(planes, *box)
        if not tile.any():
            continue
        if model == "sain":
            ink = network(tile, elapsed, given)[0]
        else:
            context = zip(*(guidance.context(*box, CONTEXT) for guidance in batch), strict=True)
            ink = network(*idle_flow(), tile, elapsed, *map(np.stack, context))[1]
        x0, y0 = max(x0, 0), max(y0, 0)
        kept = frames[:, y0:y1, x0:x1]
        kept[:] = ink[:, 0, y0 - top :, x0 - left :][:, : kept.shape[1], : kept.shape[2]]
    return np.clip(frames, 0, 1)
