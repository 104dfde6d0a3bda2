"""The enclosed regions of a line drawing, and its ink carried by each of them as one body."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from inktween.arrays import Array, Floats, Ints
from inktween.fields import local_fit
from inktween.lines import as_complex
from inktween.motion import Tracks
from inktween.raster.pixels import nearest

BALLS = (6, 3, 1)  # Radii, largest first: a ball does not leak through a gap under twice its own.
LINE = 0.3  # More ink than this stops a ball.
RIM = 4  # A region carries the ink within this many pixels of it.


def trapped_ball(ink: Floats) -> Ints:
    """(H, W) a region for every pixel, from 1. Lines are shared out among their neighbours."""
    labels = np.zeros(ink.shape, np.int32)
    free = ink < LINE
    for radius in BALLS:
        ball = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
        centres = cv2.erode(free.view(np.uint8), ball)
        if not centres.any():
            continue
        rooms = cv2.connectedComponents(centres, connectivity=4)[1]
        swept = cv2.dilate(centres, ball) > 0
        labels[swept] = labels.max() + rooms.flat[nearest(centres > 0)[swept]]
        free &= ~swept
    return labels.flat[nearest(labels > 0)] if labels.any() else labels + 1


@dataclass(frozen=True)
class Region:
    corner: complex  # of `ink` in the key, as x + iy
    ink: Floats  # the key's ink in and around the region
    points: Ints  # the track points on that ink


def regions_of(ink: Floats, tracks: Tracks) -> list[Region]:
    """A key's regions. The outside keeps only the lines that border no other."""
    labels = trapped_ball(ink)
    outside = np.unique(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]))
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
            regions.append(Region(complex(columns.start, rows.start), ink[box] * inside, points))
            unclaimed[box] &= ~inside

    rim = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * RIM + 1,) * 2)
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


def carried(regions: list[Region], tracks: Tracks, t: float, shape: tuple[int, ...]) -> Floats:
    """(H, W) the key at time `t`: each region slides, turns and scales with its lines."""
    frame = np.zeros(shape, np.float32)
    rest, moved = as_complex(tracks.lines.points), as_complex(tracks.at(t))
    for region in regions:
        start = rest[region.points][None] - region.corner
        weights = tracks.lines.masses[region.points][None]
        (origin,), (slope,) = local_fit(start, moved[region.points] - start, weights)
        turn, (height, width) = 1 + slope, region.ink.shape
        corners = origin + turn * np.array([0, width, 1j * height, width + 1j * height])
        left, right = np.clip([corners.real.min(), corners.real.max() + 1], 0, shape[1]).astype(int)
        top, bottom = np.clip([corners.imag.min(), corners.imag.max() + 1], 0, shape[0]).astype(int)
        if left < right and top < bottom:
            matrix = np.array(
                [
                    [turn.real, -turn.imag, origin.real - left],
                    [turn.imag, turn.real, origin.imag - top],
                ]
            )
            patch = frame[top:bottom, left:right]
            np.maximum(patch, cv2.warpAffine(region.ink, matrix, patch.shape[::-1]), out=patch)
    return frame
