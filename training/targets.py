"""What a finishing network should draw: the true frame, moved onto the engine's lines.

Two keys do not tell exactly where a true line lies. Against the true frame itself, a pixel loss
is least for a network that blurs or erases whatever it cannot place.
"""

from __future__ import annotations

import numpy as np
from inktween.arrays import Floats
from inktween.raster.pixels import dilated
from inktween.registration import blurred, distance_to, registered

APART = 2.0  # Lines farther apart than this are not the same line.
MISPLACED = 0.008  # This density of both wrong and missing ink means that a line is off its place.
STRETCH = 0.4  # More stretch than this would change the weight of the true lines.
DOUBTFUL = 0.1  # The weight of the loss where registration failed.


def _stretch(ink: Floats, flow: Floats) -> Floats:
    """How much the flow widens or narrows the lines."""
    across = np.dstack(np.gradient(ink)[::-1])
    change = sum(np.gradient(flow, axis=1 - k) * across[..., k, None] for k in (0, 1))
    return np.abs((change * across).sum(axis=-1)) / ((across**2).sum(axis=-1) + 0.02)


def target_for(frame: Floats, far: Floats, truth: Floats) -> tuple[Floats, Floats]:
    """The target and the weight of each of its pixels.

    Where a line is misplaced and the `far` key does not show its place, the target is `frame`.
    """
    moved, flow = registered(truth, frame)
    wrong = frame * (distance_to(moved) > APART)
    missing = moved * (distance_to(np.maximum(frame, far)) > APART)
    misplaced = np.minimum(blurred(wrong, 10), blurred(missing, 10)) > MISPLACED
    failed = dilated(misplaced | (_stretch(moved, flow) > STRETCH), 3)
    return np.where(failed, frame, moved), np.where(failed, DOUBTFUL, 1).astype(np.float32)
