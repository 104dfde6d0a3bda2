"""Corrects a gap's motion with the refine network's IFBlocks, once, at the midpoint."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from inktween.arrays import Floats
from inktween.coarse import Coarse
from inktween.graph import LineGraph
from inktween.lines import PAGE, Lines, lengths
from inktween.motion import FADE, KNOTS, LASTING, Motion, Tracks
from inktween.networks import runtime
from inktween.options import Options
from inktween.raster.along import neighbours

CELL = 16  # pixels: the grid of the coarsest IFBlock
MARGIN = 2 * CELL
# A node's row: its place at the midpoint, its travel from the first key to the last, its place
# off the straight path, its line's heading, and the change of travel along that line; then the
# length that it stands for, its key, how far it is shared with the other key, and its lifetime.
COLUMNS = (2, 2, 2, 2, 2, 1, 1, 1, 1)
VECTORS = 5  # The first columns, which turn with the drawing.


def columns(rows: Any) -> list[Any]:
    """The COLUMNS of an array or tensor of rows."""
    return [rows[..., a:b] for a, b in pairwise(accumulate(COLUMNS, initial=0))]


def nodes_of(motion: Motion) -> list[Coarse]:
    """The points of each key that the IFBlocks see. How lines join does not matter to them."""
    return [Coarse.of(LineGraph.of(own.lines, np.empty((0, 2), np.intp))) for own in motion.tracks]


def point_rows(motion: Motion, coarse: Sequence[Coarse]) -> Floats:
    """(N, sum(COLUMNS)) a row for each node of the first key, then of the last."""
    rows = []
    for side, (tracks, key) in enumerate(zip(motion.tracks, coarse, strict=True)):
        start, end = (tracks.knots[index, key.nodes] for index in (0, -1))
        lines = Lines(tracks.middles[key.nodes], key.graph.lines.offsets)
        chords, change = (
            np.subtract(*neighbours(lines, values, 1)[[-1, 0]])
            for values in (lines.points, end - start)
        )
        spans = np.maximum(lengths(chords), 1.0)[:, None]
        vectors = [end - start, lines.points - (start + end) / 2, chords / spans, change / spans]
        shared = 1.0 * tracks.shared[key.nodes]
        shared = np.maximum(neighbours(lines, shared, 1).mean(axis=0), shared)
        masses, sides = np.minimum(lines.masses, CELL), np.full(len(start), side)
        lifetimes = np.where(tracks.returns < 0.5, LASTING, np.minimum(tracks.lifetimes, LASTING))
        rows.append(
            np.column_stack([lines.points, *vectors, masses, sides, shared, lifetimes[key.nodes]])
        )
    return np.concatenate(rows).astype(np.float32)


def zooming(zoom: float) -> tuple[Floats, Floats]:
    """The factors that take rows to the network's size, and its changes back to the page."""
    factors = np.ones(sum(COLUMNS), np.float32)
    places, travel, bend, _, _, masses, *_ = columns(factors)
    places[:] = travel[:] = bend[:] = masses[:] = zoom
    return factors, np.array([1 / zoom, 1 / zoom, 1], np.float32)


def idle_flow() -> list[Floats]:
    """The smallest inputs of the network's first half."""
    return [np.zeros(shape, np.float32) for shape in ((1, 2, sum(COLUMNS)), (1, 1, 2, 2))]


def _idle_unet() -> list[Floats]:
    shapes = (1, 3, 32, 32), (1,), (1, 2, 32, 32), (1, 4, 16, 16)
    return [np.zeros(shape, np.float32) for shape in shapes]


def refine_motion(motion: Motion, options: Options) -> Motion:
    """The motion, on the page, with its paths bent and its lifetimes changed. Their ends stay."""
    first, last = motion.tracks
    coarse = nodes_of(motion)
    rows = point_rows(motion, coarse)
    places, travel, *_ = columns(rows)
    trust = _deformation(places, travel)
    if not trust:
        return motion
    if first.lines.masses.sum() < last.lines.masses.sum():  # Either way round gives one answer.
        reverse_time(rows)
    weights = options.weights if options.model == "refine" else ""
    network = runtime.load("refine", options.device, weights)
    inward, outward = zooming(network.config["flow_zoom"])
    places[:] = np.clip(places - places.min(axis=0), 0, 2 * PAGE) + MARGIN
    rows *= inward
    width, height = (places.max(axis=0) + MARGIN * inward[:2]).astype(int) // CELL + 1
    canvas = np.zeros((1, 1, height, width), np.float32)
    changes = trust * outward * network(rows[None], canvas, *_idle_unet())[0][0]
    first, last = map(_corrected, motion.tracks, coarse, np.split(changes, [len(coarse[0].nodes)]))
    return replace(motion, tracks=(first, last))


def reverse_time(rows: Any) -> None:
    """Swaps the keys of an array or tensor of rows, in place."""
    _, travel, _, _, slope, _, side, _, _ = columns(rows)
    travel *= -1
    slope *= -1
    side[:] = 1 - side


def _deformation(places: Floats, travel: Floats) -> float:
    """0 for a drawing that only slides, turns or squashes, which needs no correction; else 1."""
    affine = np.column_stack([places, np.ones(len(places))])
    misses = lengths(affine @ np.linalg.lstsq(affine, travel, rcond=None)[0] - travel)
    return float(np.clip(misses.mean() - 0.3, 0, 1))


def _corrected(tracks: Tracks, coarse: Coarse, changes: Floats) -> Tracks:
    changes = coarse.between(neighbours(coarse.graph.lines, changes, 1).mean(axis=0))
    changes[tracks.folded] = 0  # The network has never seen a fold.
    knots = tracks.knots + (4 * KNOTS * (1 - KNOTS))[:, None, None] * changes[:, :2]
    # A line that stands alone keeps its slow sweep: the network would make it pop at the midpoint.
    attached = (tracks.lines.per_line(tracks.shared) > 0)[tracks.lines.owners]
    leaving = attached & ~tracks.shared & (tracks.lifetimes < 1)
    changed = np.clip(tracks.lifetimes + changes[:, 2], FADE, 1 - FADE)
    return replace(tracks, knots=knots, lifetimes=np.where(leaving, changed, tracks.lifetimes))
