"""Putting image files on a timeline as keys."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import bpy
import numpy as np
from inktween import limits
from inktween.arrays import Floats
from inktween.errors import InktweenError
from inktween.files import about
from inktween.plane import Plane

from .camera import DEFAULT_PIXELS_PER_UNIT, Projection
from .drawings import write_drawing
from .pictures import fill_slots, picture_drawing, picture_material

FRONT = Plane(np.zeros(3), np.array([(1.0, 0, 0), (0, 0, -1), (0, 1, 0)]), 100.0)
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


def _number(path: Path) -> int | None:
    digits = re.findall(r"\d{1,6}(?!\d)", path.stem)
    return int(digits[-1]) if digits else None


def frames_of(paths: Sequence[Path], start: int, spacing: int) -> dict[int, Path]:
    """Files keep the distances between their numbers, where those leave room for inbetweens."""
    numbers = [number for number in map(_number, paths) if number is not None]
    if len(set(numbers)) < len(paths):
        return {start + spacing * index: path for index, path in enumerate(sorted(paths))}
    stretch = spacing if max(numbers) - min(numbers) < len(paths) else 1
    return {start + stretch * (n - min(numbers)): p for n, p in zip(numbers, paths, strict=True)}


def _size(path: Path) -> tuple[int, int]:
    with about(path):
        path.stat()
        try:
            image = bpy.data.images.load(str(path))
        except RuntimeError:
            raise InktweenError("cannot be read") from None
        width, height = image.size
        bpy.data.images.remove(image)
        if not width:
            raise InktweenError("is damaged, or is not an image")
        limits.check_image(width, height)
    return width, height


def _corners(scene: bpy.types.Scene, obj: bpy.types.Object, size: tuple[int, int]) -> Floats:
    """On the object's front plane; as large as fits the camera's view, if that faces it."""
    middle, pixels_per_unit = np.zeros(3), DEFAULT_PIXELS_PER_UNIT
    if camera := Projection.of_render(scene, np.array(obj.matrix_world)):
        centre = camera.to_plane(np.divide(camera.size, 2), FRONT)
        if np.isfinite(density := camera.pixels_per_unit(centre, FRONT)) and density > 0:
            middle, pixels_per_unit = centre, density * np.divide(size, camera.size).max()
    return middle + (SQUARE * size / pixels_per_unit) @ [(1, 0, 0), (0, 0, 1)]


def add_image_keys(scene: bpy.types.Scene, obj: bpy.types.Object, keys: dict[int, Path]) -> None:
    """On a new layer."""
    sizes = {path: _size(path) for path in keys.values()}
    (first, size), *others = sizes.items()
    for path, other in others:
        if other != size:
            raise InktweenError(f"{path.name} is {other[0]} x {other[1]}, unlike {first.name}")
    corners = _corners(scene, obj, size)
    layer = obj.data.layers.new(first.stem.rstrip("0123456789_-. ") or "Images", set_active=True)
    layer.use_lights = False
    for slot, (number, path) in enumerate(keys.items(), len(obj.data.materials)):
        fill_slots(obj, {slot: picture_material(path.name, path.read_bytes())})
        write_drawing(layer.frames.new(number).drawing, picture_drawing(corners, slot), {})
