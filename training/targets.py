"""What a finishing network should draw: the true frame, moved onto the engine's lines.

Two keys do not tell exactly where a true line lies. Against the true frame itself, a pixel loss
is least for a network that blurs or erases whatever it cannot place.
"""

from __future__ import annotations

import cv2
import numpy as np
from inktween.arrays import Array, Floats
from inktween.metrics import BODY
from inktween.raster.pixels import dilated

# Each round of registration: how far lines attract each other, and how smooth the flow is kept.
ROUNDS = ((15.0, 8.0), (5.0, 5.0))
APART = 2.0  # Lines farther apart than this are not the same line.
STRETCH = 0.4  # More stretch than this would change the weight of the true lines.
DOUBTFUL = 0.1  # The weight of the loss where registration failed.


def _distance(ink: Floats) -> Array:
    return cv2.distanceTransform((ink <= BODY).view(np.uint8), cv2.DIST_L2, 3)


def _blurred(image: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma)


def _registered(truth: Floats, frame: Floats, to_frame: Floats) -> tuple[Floats, Floats]:
    """The true frame on the lines of `frame`, and how much each pixel of it was stretched."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    weights = frame + np.float32(1e-3)
    grid = np.indices(frame.shape, np.float32)[::-1].transpose(1, 2, 0)
    sources, moved = grid, truth
    for reach, smooth in ROUNDS:
        fields = [np.uint8(255 * np.exp(-d / reach)) for d in (to_frame, _distance(moved))]
        flow = finder.calc(*fields, None)  # type: ignore[call-overload]
        flow = _blurred(flow * weights[..., None], smooth) / _blurred(weights, smooth)[..., None]
        sources = flow + _read(sources - grid, grid + flow, cv2.INTER_LINEAR) + grid
        moved = np.clip(_read(truth, sources, cv2.INTER_CUBIC), 0, 1)
    # Only stretch across a line changes its weight; across is where the ink changes.
    across = np.dstack(np.gradient(moved)[::-1])
    change = sum(np.gradient(sources - grid, axis=1 - k) * across[..., k, None] for k in (0, 1))
    return moved, np.abs((change * across).sum(axis=-1)) / ((across**2).sum(axis=-1) + 0.02)


def _read(image: Array, places: Floats, method: int) -> Array:
    return cv2.remap(image, places[..., 0], places[..., 1], method)


def target_for(frame: Floats, far: Floats, truth: Floats) -> tuple[Floats, Floats]:
    """The target and the weight of each of its pixels.

    Where a line is misplaced and the `far` key does not show its place, the target is `frame`.
    """
    to_frame = _distance(frame)
    moved, stretch = _registered(truth, frame, to_frame)
    wrong = frame * (_distance(moved) > APART)
    missing = moved * (np.minimum(to_frame, _distance(far)) > APART)
    misplaced = np.minimum(_blurred(wrong, 10), _blurred(missing, 10)) > 0.008
    failed = dilated(misplaced | (stretch > STRETCH), 3)
    return np.where(failed, frame, moved), np.where(failed, DOUBTFUL, 1).astype(np.float32)
