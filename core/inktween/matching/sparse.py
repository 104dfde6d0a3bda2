"""Tracks from sparse matches: a spline both ways, and dense flow for what is left."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from inktween.errors import InktweenError
from inktween.lines import PAGE, Lines
from inktween.matching.gluestick import match_images
from inktween.matching.spline import confidence_at, consistency, remaining_flow, spline_shifts
from inktween.motion import Matches, Pair, Tracks, progress
from inktween.pins import Pins
from inktween.sketch import rasterize

FLOW_CONFIDENCE = 0.3  # Below this, dense flow counts for less.
PIN_WEIGHT = 50.0  # against an automatic match's confidence


def match_with_gluestick(first: Lines, last: Lines, device: str) -> Matches:
    matches = match_images(rasterize(first, (PAGE, PAGE)), rasterize(last, (PAGE, PAGE)), device)
    if not len(matches.ends):
        raise InktweenError("GlueStick found no match between the keys")
    return matches


def follow_matches(tracks: Pair, matches: Matches, pins: Pins) -> Pair:
    """Straight tracks that follow the believable matches, and the pins."""
    weights = np.append(matches.confidence * consistency(matches), [PIN_WEIGHT] * len(pins.ends))
    trusted = Matches(np.concatenate([matches.ends, pins.ends]), weights)

    def follow(side: int) -> Tracks:
        own, other = tracks[side].lines, tracks[1 - side].lines
        shifts = spline_shifts(trusted, side, own.points)
        confidence = confidence_at(trusted, side, own.points)
        # Flow would pull a line that has no match onto whichever is nearest.
        flow = remaining_flow(Lines(own.points + shifts, own.offsets), other)
        shifts += flow * np.minimum(confidence / FLOW_CONFIDENCE, 1)[:, None]
        return replace(
            tracks[side],
            knots=own.points + progress(side) * shifts,
            confidence=confidence,
        )

    return follow(0), follow(1)
