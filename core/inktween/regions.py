"""The enclosed regions of a line drawing, and its ink carried by each of them as one body."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from inktween.arrays import Array, Floats, Ints
from inktween.fields import local_fit
from inktween.lines import as_complex, as_points
from inktween.motion import Tracks
from inktween.raster.pixels import border_of, nearest
from inktween.raster.placement import Boxes, reaching, turned

BALLS = (6, 3, 1)  # Radii, largest first: a ball does not leak through a gap under twice its own.
LINE = 0.3  # More ink than this stops a ball.
RIM = 4  # A region carries the ink within this many pixels of it.
SAMPLES = 96


def trapped_ball(ink: Floats) -> Ints:
    """(H, W) a region for every pixel, from 1. Lines are shared out among their neighbours."""
    labels = np.zeros(ink.shape, np.float32)  # OpenCV dilates no wide integers.
    free, count = (ink < LINE).view(np.uint8), 0
    for radius in BALLS:
        centres = cv2.erode(free, _disc(radius))
        found, rooms = cv2.connectedComponents(centres, connectivity=4)
        if found > 1:
            swept = cv2.dilate(np.add(rooms, count, dtype=np.float32) * centres, _disc(radius))
            labels += swept
            free, count = free & (swept == 0), count + found - 1
    return labels.astype(np.int32).take(nearest(labels > 0)) if count else np.ones(ink.shape, int)


def _disc(radius: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)


@dataclass(frozen=True)
class Region:
    corner: complex  # of `ink` in the key, as x + iy
    ink: Floats  # the key's ink in and around the region
    points: Ints  # (SAMPLES,) track points from all over that ink


def regions_of(ink: Floats, tracks: Tracks) -> list[Region]:
    """A key's regions. The outside keeps only the lines that border no other."""
    labels = trapped_ball(ink)
    outside = np.unique(border_of(labels))
    labels[np.isin(labels, outside)] = 0
    x, y = np.clip(np.rint(tracks.lines.points), 0, np.array(ink.shape[::-1]) - 1).astype(int).T
    unclaimed = np.ones(ink.shape, bool)
    regions = []

    def add(box: tuple[slice, slice], inside: Array) -> None:
        rows, columns = box
        boxed = np.flatnonzero(
            (y >= rows.start) & (y < rows.stop) & (x >= columns.start) & (x < columns.stop)
        )
        points = boxed[inside[y[boxed] - rows.start, x[boxed] - columns.start]]
        if len(points):
            points = points[np.arange(SAMPLES) * len(points) // SAMPLES]
            regions.append(Region(complex(columns.start, rows.start), ink[box] * inside, points))
            unclaimed[box] &= ~inside

    rim = _disc(RIM)
    for label, tight in enumerate(ndimage.find_objects(labels), 1):
        if tight:
            rows, columns = (slice(max(s.start - RIM, 0), s.stop + RIM) for s in tight)
            inside = (labels[rows, columns] == label).view(np.uint8)
            add((rows, columns), cv2.dilate(inside, rim) > 0)
    loose = cv2.dilate(((ink >= LINE) & unclaimed).view(np.uint8), rim) & unclaimed
    pieces = cv2.connectedComponents(loose)[1]
    for label, box in enumerate(ndimage.find_objects(pieces), 1):
        add(box, pieces[box] == label)
    return regions


def carried(
    regions: list[Region],
    tracks: Tracks,
    t: float,
    shape: tuple[int, ...],
    boxes: Boxes | None = None,
) -> Floats:
    """(H, W) the key at time `t`: each region slides, turns and scales with its lines.

    With `boxes`, only those regions are drawn that may reach one.
    """
    frame = np.zeros(shape, np.float32)
    if not regions:
        return frame
    points = np.array([region.points for region in regions])
    starts = as_complex(tracks.lines.points)[points] - [[region.corner] for region in regions]
    shifts = as_complex(tracks.at(t))[points] - starts
    origins, slopes = local_fit(starts, shifts, tracks.lines.masses[points])
    turns = 1 + slopes
    arms = turns * [complex(*region.ink.shape[::-1]) / 2 for region in regions]
    for index in np.flatnonzero(reaching(as_points(origins + arms), np.abs(arms), boxes)):
        window, ink = turned(regions[index].ink, turns[index], origins[index], shape)
        np.maximum(window.of(frame), ink, out=window.of(frame))
    return frame
