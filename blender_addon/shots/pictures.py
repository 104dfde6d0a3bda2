"""Pictures on the timeline: each is a four-point stroke, filled with a packed image.

Such a frame holds, moves and renders like any other, and travels with the .blend file.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import bpy
import numpy as np
from inktween.arrays import Floats
from inktween.drawing import Drawing
from inktween.errors import InktweenError
from inktween.files import about
from inktween.jobs import Picture
from inktween.lines import lengths

from ..compat import STROKE_FILLS
from .drawings import PICTURE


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


def picture_drawing(corners: Floats, slot: int) -> Drawing:
    """The drawing that shows the picture of a material slot."""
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


def fill_slots(
    obj: bpy.types.Object, materials: Mapping[int, bpy.types.Material], spare: Sequence[int] = ()
) -> None:
    """Put pictures in slots, old or new, and remove the `spare` ones, which renumbers the rest."""
    slots, count = obj.data.materials, len(obj.data.materials)
    old = [slots[slot] for slot in (*materials, *spare) if slot < count]
    for slot, material in sorted(materials.items()):
        if slot < count:
            slots[slot] = material
        else:
            slots.append(material)
    for slot in sorted(spare, reverse=True):
        slots.pop(index=slot)
    discard(old)


def discard(materials: Iterable[bpy.types.Material | None]) -> None:
    """Remove those pictures that nothing uses."""
    unused = {each for each in materials if each and PICTURE in each and not each.users}
    images = (material.grease_pencil.fill_image for material in unused)
    if unused:
        bpy.data.batch_remove([*unused, *(x for x in images if x and x.users == 1)])
