"""Refusing images, times and pins that cannot be used, with the reason."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from inktween import limits
from inktween.arrays import Array, Floats
from inktween.errors import InktweenError
from inktween.pins import Pins


def checked_keys(*keys: Any) -> list[Array]:
    """Images of one shape and type, as (H, W, C)."""
    images = [np.asarray(key) for key in keys]
    for image in images:
        if image.dtype not in (np.uint8, np.uint16):
            raise InktweenError(f"a key must be an array of uint8 or uint16, not {image.dtype}")
        if image.ndim < 2 or image.shape[2:] not in ((), (1,), (2,), (3,), (4,)) or not image.size:
            raise InktweenError(
                f"a key must have the shape (H, W), or (H, W, C) with C up to 4, not {image.shape}"
            )
        limits.check_image(image.shape[1], image.shape[0])
        for what in ("shape", "dtype"):
            own, first = getattr(image, what), getattr(images[0], what)
            if own != first:
                raise InktweenError(f"the keys differ in {what}: {first} and {own}")
    return [np.ascontiguousarray(image).reshape(*image.shape[:2], -1) for image in images]


def checked_times(times: Sequence[float]) -> list[float]:
    values = _numbers(times, "times")
    if values.ndim != 1:
        raise InktweenError("times must be a list of numbers, such as [0.25, 0.5, 0.75]")
    limits.check(len(values), limits.GAP_FRAMES, "inbetweens in a gap")
    outside = values[~((values >= 0) & (values <= 1))]
    if len(outside):
        raise InktweenError(f"times must be from 0 to 1, not {outside[0]:g}")
    return values.tolist()


def checked_pins(pins: Pins | Floats, shape: tuple[int, ...]) -> Pins:
    """Pins for images of `shape`, from Pins or from an array (N, 2, 2)."""
    ends = _numbers(pins.ends if isinstance(pins, Pins) else pins, "pins")
    ends = ends if ends.size else np.empty((0, 2, 2))
    if ends.shape[1:] != (2, 2):
        raise InktweenError(
            f"pins must have the shape (N, 2, 2): pin, key, (x, y); not {ends.shape}"
        )
    limits.check(len(ends), limits.GAP_PINS, "pins in a gap")
    pins = pins if isinstance(pins, Pins) else Pins.of(ends)
    size = np.array(shape[1::-1])
    middles = pins.middles[~np.isnan(pins.middles).all(axis=1)]
    places = np.concatenate([part.reshape(-1, 2) for part in (ends, middles, pins.rejected)])
    # A pin may be just out of view. One far away is in other units, or for another picture.
    astray = places[~(np.abs(places - size / 2) <= size).all(axis=1)]
    if len(astray):
        x, y = astray[0]
        raise InktweenError(f"a pin at ({x:g}, {y:g}) is not on the {size[0]} x {size[1]} picture")
    return pins


def _numbers(values: Any, name: str) -> Floats:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InktweenError(f"{name} must be numbers: {error}") from None
