"""Finishes raster frames with the refine network's UNet, or redraws them with SAIN.

Where the two keys' lines agree, as held and sliding ones do, the frame is left as it is. The
UNet also leaves it wherever it is just the nearer key's lines, whole: it has little to mend there.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import product

import numpy as np

from inktween.arrays import Floats
from inktween.motion import Motion
from inktween.networks import runtime
from inktween.networks.cells import CELL, areas
from inktween.networks.guidance import KINDS, PLANE_KINDS, Guidance, Guide, window
from inktween.networks.refining import idle_flow
from inktween.networks.settling import Draft, settled
from inktween.options import Options
from inktween.raster.placement import Box
from inktween.raster.warp import Aligned

TILE = 576  # The longest side that a network is given; this bounds the memory.
OVERLAP = 128  # What a tile sees beyond the part that is kept: as far as the networks look.
CONTEXT = 32  # How far the parts of the keys reach beyond a tile.
GPU_BATCH = 8


def wants_batches(options: Options) -> bool:
    """Whether frames are better finished together than each on a thread of its own."""
    network = runtime.load(options.model, options.device, options.weights)
    return network.device == "cuda" or options.model == "sain"  # SAIN shares the keys' regions.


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
        batch = [guide.at(frame, t, options.model, "pixel" in withheld) for frame, t in pairs]
        frames += _finished(network, options.model, batch, withheld)
    return frames


def _finished(
    network: runtime.Runner, model: str, batch: Sequence[Guidance], withheld: Collection[str]
) -> list[Floats]:
    elapsed = np.array([guidance.elapsed for guidance in batch], np.float32)
    given = np.array([[kind not in withheld for kind in KINDS]] * len(batch), np.float32)
    plain = [own.planes[PLANE_KINDS.index("region") if "pixel" in withheld else 0] for own in batch]
    disputes = np.stack([own.cells for own in batch])

    def drawn(tile: Box) -> Floats:
        shown = np.array([[window(plane, *tile) for plane in own.planes] for own in batch])
        if model == "sain":
            return network(shown, elapsed, given)[0][:, 0]
        context = zip(*(own.context(*tile, CONTEXT) for own in batch), strict=True)
        return network(*idle_flow(), shown, elapsed, *map(np.stack, context))[1][:, 0]

    drafts: list[list[Draft]] = [[] for _ in batch]
    for (left, top, width, height), wanted in areas(disputes.any(axis=0), model):
        area = np.empty((len(batch), height, width), np.float32)
        for tile, (x, y, wide, tall) in _tiles((left, top, width, height)):
            kept = window(drawn(tile), x - tile[0], y - tile[1], wide, tall)
            area[:, y - top : y - top + tall, x - left : x - left + wide] = kept
        cells = window(disputes & wanted, *(side // CELL for side in (left, top, width, height)))
        masks = cells.repeat(CELL, axis=1).repeat(CELL, axis=2)
        place = np.s_[top : top + height, left : left + width]
        for own, frame, ink, mask in zip(drafts, plain, area, masks, strict=True):
            inside = np.s_[: frame.shape[0] - top, : frame.shape[1] - left]
            own.append(Draft(place, np.where(mask[inside], ink[inside], frame[place])))
    return list(map(settled, plain, drafts, elapsed))


def _tiles(box: Box) -> Iterator[tuple[Box, Box]]:
    """Overlapping tiles that cover a box, each with the part of it that is kept."""

    def spans(start: int, length: int) -> Iterator[tuple[int, int, int, int]]:
        low, kept, end = start, start, start + length
        while low + TILE < end:
            yield low, TILE, kept, low + TILE - OVERLAP - kept
            low, kept = low + TILE - 2 * OVERLAP, low + TILE - OVERLAP
        yield low, end - low, kept, end - kept

    for across, down in product(spans(*box[::2]), spans(*box[1::2])):
        (x, width, left, kept_width), (y, height, top, kept_height) = across, down
        yield (x, y, width, height), (left, top, kept_width, kept_height)
