"""Inktween draws the inbetweens between two keys."""

from __future__ import annotations

from typing import TYPE_CHECKING

from inktween.errors import InktweenError
from inktween.options import Options

if TYPE_CHECKING:
    from collections.abc import Sequence

    from inktween.arrays import Array, Floats
    from inktween.pins import Pins

__all__ = ["InktweenError", "Options", "inbetween"]


def inbetween(
    first: Array,
    last: Array,
    times: Sequence[float],
    *,
    pins: Pins | Floats | None = None,
    before: Array | None = None,
    after: Array | None = None,
    **options: str,
) -> list[Array]:
    """The images between two keys, at `times` in 0..1, with the keys' shape and type.

    Keys are uint8 or uint16: (H, W) grey, or (H, W, C) grey and alpha, RGB or RGBA. `pins` is
    (N, 2, 2): pin, key, (x, y) in pixels. `before` and `after` are the neighbouring keys, one gap's
    length away, for `path="smooth"`. Other keywords are the fields of `Options`.
    Raises InktweenError for input that cannot be used.
    """
    # The engine loads here, because Blender imports this package whenever it starts.
    from inktween.raster.checks import checked_times
    from inktween.raster.gap import ImageGap

    chosen, times = Options(**options), checked_times(times)
    if options.get("output", "raster") != "raster":
        raise InktweenError(f"images give raster output, not {chosen.output}")
    gap = ImageGap(first, last, pins, chosen)
    if chosen.path == "smooth":
        gap.smooth_through(
            None if before is None else (ImageGap(before, first, None, chosen).pixel_motion, 1),
            None if after is None else (ImageGap(last, after, None, chosen).pixel_motion, 1),
        )
    return list(gap.frames(times))
