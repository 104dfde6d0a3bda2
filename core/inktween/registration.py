"""Bending one picture of lines onto another, to see what the two have in common."""

from __future__ import annotations

import cv2
import numpy as np

from inktween.arrays import Array, Floats
from inktween.raster.pixels import BODY, blurred

# Each round: how far lines attract each other, and how smooth the flow is kept.
ROUNDS = ((15.0, 8.0), (5.0, 5.0))


def distance_to(ink: Floats) -> Array:
    """(H, W) each pixel's distance from the body of a line."""
    return cv2.distanceTransform((ink <= BODY).view(np.uint8), cv2.DIST_L2, 3)


def registered(ink: Floats, fixed: Floats) -> tuple[Floats, Floats]:
    """`ink` moved onto the lines of `fixed`, and the backward flow (H, W, 2) that did it."""
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    weights, to_fixed = fixed + np.float32(1e-3), distance_to(fixed)
    grid = np.indices(fixed.shape, np.float32)[::-1].transpose(1, 2, 0)
    flow, moved = np.zeros(grid.shape, np.float32), ink
    for reach, smooth in ROUNDS:
        ours, theirs = (
            (255 * np.exp(-distance / reach)).astype(np.uint8)
            for distance in (to_fixed, distance_to(moved))
        )
        step = solver.calc(ours, theirs, np.empty(0))
        step = blurred(step * weights[..., None], smooth) / blurred(weights, smooth)[..., None]
        flow = step + _read(flow, grid + step, cv2.INTER_LINEAR)
        moved = np.clip(_read(ink, grid + flow, cv2.INTER_CUBIC), 0, 1)
    return moved, flow


def _read(image: Array, places: Floats, method: int) -> Array:
    return cv2.remap(image, places[..., 0], places[..., 1], method)
