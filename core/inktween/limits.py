"""The most that Inktween takes on: far above real work, and checked before allocating."""

from __future__ import annotations

from inktween.errors import InktweenError

IMAGE_PIXELS = 80_000_000  # An 8K frame has 35 million.
IMAGE_SIDE = 32_000  # OpenCV samples no longer side.
IMAGE_LINES = 50_000  # Stretches between junctions. Only noise and dithering have more.
KEY_POINTS = 1_000_000  # In one key, over all layers.
KEY_LENGTH = 3_000  # Of all its lines, in widths of the drawing. Some hundreds black it out.
GAP_FRAMES = 1_000  # Inbetweens in one gap.
GAP_PINS = 5_000  # Pins, or rejected matches, in one gap.
PINS_FILE_BYTES = 20_000_000


def check(count: float, limit: int, what: str) -> None:
    """Refuse a count past its limit. `what` completes "1,001 ...", as in "inbetweens in a gap"."""
    if count > limit:
        raise InktweenError(f"{count:,.0f} {what} is past the limit of {limit:,}")


def check_image(width: float, height: float) -> None:
    check(width * height, IMAGE_PIXELS, "pixels in an image")
    check(max(width, height), IMAGE_SIDE, "pixels along an image's side")
