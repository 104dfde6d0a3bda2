"""Where a run's drawings wait until it ends, so that no save or undo step holds half a run."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from contextlib import ExitStack

import bpy
from inktween.drawing import Drawing

from ..compat import pencils, temp_data
from .drawings import write_drawing
from .pictures import discard, picture_material
from .vertex_groups import weights_of, without_weights, write_weights

SHELF = 16  # Drawings in one data-block. Blender searches all of them at each use of an attribute.


class Stage:
    """Drawings outside the open file. A frame takes one over without copying its arrays."""

    def __init__(self) -> None:
        self._lifetime = ExitStack()
        self._data: bpy.types.BlendData | None = None
        self._count = 0
        self._materials: dict[Hashable, tuple[str, int]] = {}  # by name and session_uid

    def add(self, drawing: Drawing, types: dict[str, str]) -> bpy.types.GreasePencilDrawing:
        """It lasts until the stage is closed. `types` has the attribute types of the keys."""
        if self._data is None:
            self._data = self._lifetime.enter_context(temp_data())
        if self._count % SHELF == 0:
            self._shelf = self._data.objects.new("Shelf", pencils(self._data).new("Shelf"))
            self._shelf.data.layers.new("Shelf")
        self._count += 1
        staged = self._shelf.data.layers[0].frames.new(self._count).drawing
        write_drawing(staged, without_weights(drawing), types)
        write_weights(self._shelf, staged, weights_of(drawing))
        return staged

    def material(self, key: Hashable, name: str, data: bytes) -> bpy.types.Material:
        """A picture's material. It must be in the file, so it is made again if an undo took it."""
        material = self._find(*self._materials[key]) if key in self._materials else None
        if material is None:
            material = picture_material(name, data)
            self._materials[key] = material.name, material.session_uid
            image = material.grease_pencil.fill_image
            material.is_runtime_data = image.is_runtime_data = True  # Saving leaves these out.
        return material

    @staticmethod
    def _find(name: str, uid: int) -> bpy.types.Material | None:
        material = bpy.data.materials.get(name)
        return material if material and material.session_uid == uid else None

    def hand_over(self, materials: Collection[bpy.types.Material]) -> None:
        """These are the file's own from now on."""
        for material in materials:
            material.is_runtime_data = material.grease_pencil.fill_image.is_runtime_data = False
        uids = {material.session_uid for material in materials}
        self._materials = {key: own for key, own in self._materials.items() if own[1] not in uids}

    def close(self) -> None:
        discard(self._find(*each) for each in self._materials.values())
        self._materials.clear()
        self._lifetime.close()
