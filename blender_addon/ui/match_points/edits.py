"""Changes to a gap's pins. Each gives new Pins."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from inktween.arrays import Floats
from inktween.pins import Pins


def with_added(pins: Pins, ends: Floats) -> Pins:
    """`ends` is (N, 2, 3)."""
    return replace(
        pins,
        ends=np.concatenate([pins.ends, ends]),
        middles=np.concatenate([pins.middles, np.full((len(ends), 3), np.nan)]),
        flipped=np.concatenate([pins.flipped, np.zeros(len(ends), bool)]),
    )


def with_moved(pins: Pins, index: int, ends: Floats, middle: Floats) -> Pins:
    moved = replace(pins, ends=pins.ends.copy(), middles=pins.middles.copy())
    moved.ends[index], moved.middles[index] = ends, middle
    return moved


def without(pins: Pins, indices: list[int], matches: Floats) -> Pins:
    kept = np.delete(np.arange(len(pins.ends)), indices)
    rejected = np.concatenate([pins.rejected, matches])
    return Pins(pins.ends[kept], pins.middles[kept], pins.flipped[kept], rejected)


def flipped(pins: Pins, indices: list[int], matches: Floats) -> Pins:
    """Only a pin can be flipped, so the automatic matches become pins."""
    grown = with_added(pins, matches)
    grown.flipped[[*indices, *range(len(pins.ends), len(grown.ends))]] ^= True
    return grown


def unbent(pins: Pins, indices: list[int]) -> Pins:
    middles = pins.middles.copy()
    middles[indices] = np.nan
    return replace(pins, middles=middles)
