"""A gap's pins to and from a file."""

from __future__ import annotations

from pathlib import Path

import bpy
import numpy as np
from inktween.arrays import Floats
from inktween.errors import InktweenError
from inktween.jobs import OuterPins, preview
from inktween.pins_file import SavedPins, read_pins, write_pins
from inktween.plane import Plane
from inktween.worker import finish

from .. import engine
from .camera import Projection
from .gaps import Gap
from .requests import keys_of


def _turned(pixels: Floats, height: float) -> Floats:
    """Files count rows from the top, and Blender from the bottom."""
    return pixels * (1, -1) + (0, height)


def export_pins(gap: Gap, scene: bpy.types.Scene, path: Path) -> int:
    """In the gap's space, and in the render's pixels when the camera sees them."""
    keys = keys_of(gap)
    pins = keys.pins
    if isinstance(pins, OuterPins):
        pins = finish(engine.caller()(preview.own_pins, keys))
    if pins is None:
        raise InktweenError("This gap has no pins")
    saved = SavedPins(space=pins)
    if camera := Projection.of_render(scene, gap.layers[0].to_world):
        seen = pins.mapped(lambda points: _turned(camera.to_pixels(points), camera.size[1]) - 0.5)
        if np.isfinite(seen.ends).all() and np.isfinite(seen.rejected).all():
            saved = SavedPins(pins, seen, camera.size)
    write_pins(path, saved)
    return len(pins.ends)


def import_pins(gap: Gap, scene: bpy.types.Scene, path: Path) -> int:
    """Replace the gap's pins. Those that are only in pixels are laid on it through the camera."""
    saved = read_pins(path)
    pins = saved.space
    if pins is None:
        camera = Projection.of_render(scene, gap.layers[0].to_world)
        if camera is None:
            raise InktweenError(f"{path} has pins in pixels only, and the scene has no camera")
        keys = keys_of(gap)
        plane = Plane.fit([layer.positions for layer in keys.first + keys.last])
        pins = saved.in_pixels(camera.size).mapped(
            lambda pixels: camera.to_plane(_turned(pixels + 0.5, camera.size[1]), plane)
        )
        if not np.isfinite(pins.ends).all():
            raise InktweenError("The camera sees the drawing edge on")
    gap.store_pins(pins)
    return len(pins.ends)
