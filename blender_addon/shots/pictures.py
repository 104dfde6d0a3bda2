"""Pictures on the timeline: each is a four-point stroke, filled with a packed image.

Such a frame holds, moves and renders like any other, and travels with the .blend file.
"""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import bpy
import numpy as np
from inktween.drawing import Drawing
from inktween.errors import InktweenError
from inktween.files import about
from inktween.jobs import Picture
from inktween.lines import lengths

from ..compat import STROKE_FILLS
from .drawings import PICTURE, Palette, read_values


def picture_material(name: str, data: bytes) -> bpy.types.Material:
    image = bpy.data.images.new(name, 1, 1, alpha=True)
    image.pack(data=data, data_len=len(data))
    image.source = "FILE"
    material = bpy.data.materials.new(name)
    material[PICTURE] = len(data)
    bpy.data.materials.create_gpencil_data(material)
    style = material.grease_pencil
    style.fill_style, style.fill_image, style.fill_color = "TEXTURE", image, (1, 1, 1, 1)
    style.texture_offset, style.texture_clamp, style.mix_factor = (-0.5, -0.5), True, 0
    if not STROKE_FILLS:
        style.show_stroke, style.show_fill = False, True
    return material


def add_picture(
    obj: bpy.types.Object, palette: Palette, picture: Picture, name: str, free: list[int]
) -> Drawing:
    """The drawing that shows a picture. Its material takes a `free` slot, or a new one."""
    material, materials = picture_material(name, picture.data), obj.data.materials
    if free:
        slot = free.pop(0)
        old, materials[slot] = materials[slot], material
        _discard(old)
    else:
        slot = len(materials)
        materials.append(material)
    palette.assign(slot, material)
    corners = picture.corners
    strokes = {
        "material_index": np.array([slot]),
        "cyclic": np.array([True]),
        "uv_scale": lengths(corners[[1, 3]] - corners[0])[None],
    }
    if STROKE_FILLS:
        strokes |= {"fill_id": np.array([1]), "hide_stroke": np.array([True])}
    points = {"radius": np.zeros(4), "opacity": np.ones(4)}
    return Drawing(corners, np.array([0, 4]), points, strokes, np.zeros((1, 4)), np.ones((1, 4)))


def _image(obj: bpy.types.Object, slot: int) -> bpy.types.Image | None:
    return obj.material_slots[slot].material.grease_pencil.fill_image


def is_repainted(obj: bpy.types.Object, slot: int) -> bool:
    """Whether the artist has changed or replaced the image of a picture's slot."""
    image, size = _image(obj, slot), obj.material_slots[slot].material[PICTURE]
    return not (image and image.packed_file) or image.is_dirty or image.packed_file.size != size


def read_picture(obj: bpy.types.Object, drawing: Drawing) -> Picture:
    slot = int(drawing.stroke_values("material_index")[0])
    image = _image(obj, slot)
    if image is None:
        raise InktweenError(f"material '{obj.material_slots[slot].name}' has no image")
    if image.is_dirty:
        raise InktweenError(f"image '{image.name}' has unsaved changes: save it first")
    path = Path(bpy.path.abspath(image.filepath, library=image.library))
    with about(path):
        return Picture(
            image.packed_file.data if image.packed_file else path.read_bytes(), drawing.positions
        )


def unused_slots(obj: bpy.types.Object, among: Collection[int]) -> list[int]:
    """Those of some slots that no stroke uses any more."""
    unused = set(among)
    for frame in (frame for layer in obj.data.layers if unused for frame in layer.frames):
        if frame.drawing and len(frame.drawing.curve_offsets) > 1:
            attribute = frame.drawing.attributes.get("material_index")
            unused -= set(read_values(attribute).tolist()) if attribute else {0}
    return sorted(unused)


def remove_slot(obj: bpy.types.Object, slot: int) -> None:
    _discard(obj.data.materials.pop(index=slot))


def _discard(material: bpy.types.Material | None) -> None:
    if material and not material.users:
        image = material.grease_pencil.fill_image
        bpy.data.materials.remove(material)
        if image and not image.users:
            bpy.data.images.remove(image)
