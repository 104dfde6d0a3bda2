"""Matching by GlueStick (github.com/cvg/GlueStick), as in the paper, for those who installed it.

Its SuperPoint weights are for non-commercial use only, so nothing of it is shipped or downloaded.
The PyPI package named gluestick is unrelated.
"""

from __future__ import annotations

from functools import cache
from threading import Lock
from typing import Any

import numpy as np

from inktween.arrays import Floats
from inktween.errors import InktweenError
from inktween.motion import NO_MATCHES, Matches
from inktween.networks.devices import chosen_device

MOST_POINTS, MOST_LINES = 1000, 300  # for each image; the settings of its own demo
_one_at_a_time = Lock()


@cache
def _pipeline(device: str) -> Any:
    try:
        from gluestick import GLUESTICK_ROOT
        from gluestick.models.two_view_pipeline import TwoViewPipeline
        from gluestick.models.wireframe import SPWireframeDescriptor  # noqa: F401 (needs pytlsd)
    except ImportError as error:
        raise InktweenError(
            f"GlueStick must be installed from github.com/cvg/GlueStick, not from PyPI: {error}"
        ) from None
    folder = GLUESTICK_ROOT / "resources" / "weights"
    weights = folder / "checkpoint_GlueStick_MD.tar"
    for path in (weights, folder / "superpoint_v1.pth"):
        if not path.is_file():  # GlueStick would download it without asking.
            raise InktweenError(f"GlueStick's weights are missing: {path}")
    extractor = {
        "name": "wireframe",
        "sp_params": {"force_num_keypoints": False, "max_num_keypoints": MOST_POINTS},
        "max_n_lines": MOST_LINES,
    }
    matcher = {"name": "gluestick", "weights": str(weights), "trainable": False}
    settings = {"use_lines": True, "extractor": extractor, "matcher": matcher}
    return TwoViewPipeline(settings).to(device).eval()


def match_images(ink0: Floats, ink1: Floats, device: str = "auto") -> Matches:
    """The matched points and line junctions of two (H, W) pictures of ink, in their pixels."""
    device = chosen_device(device)
    with _one_at_a_time:
        pipeline = _pipeline(device)
    if not (ink0.any() and ink1.any()):
        return NO_MATCHES
    import torch

    images = {
        f"image{side}": torch.tensor(1 - ink, dtype=torch.float32, device=device)[None, None]
        for side, ink in enumerate((ink0, ink1))
    }
    with _one_at_a_time, torch.no_grad():
        found = pipeline(images)
    points0, points1, partners, scores = (
        found[name][0].cpu().numpy()
        for name in ("keypoints0", "keypoints1", "matches0", "match_scores0")
    )
    matched = partners >= 0
    ends = np.stack([points0[matched], points1[partners[matched]]], axis=1)
    return Matches(ends.astype(float), scores[matched].astype(float))
