"""Grease Pencil drawings to and from the engine's arrays."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import bpy
import numpy as np
from inktween.arrays import Array, Floats, Mask
from inktween.drawing import DEFAULTS, HANDLES, Drawing

from ..compat import STROKE_FILLS

# Attribute type: the field that holds its value, its array type and the shape of one value.
TYPES: dict[str, tuple[str, type, tuple[int, ...]]] = {
    "FLOAT": ("value", np.float32, ()),
    "INT": ("value", np.int32, ()),
    "INT8": ("value", np.int8, ()),
    "BOOLEAN": ("value", np.bool_, ()),
    "FLOAT2": ("vector", np.float32, (2,)),
    "FLOAT_VECTOR": ("vector", np.float32, (3,)),
    "FLOAT_COLOR": ("color", np.float32, (4,)),
    "BYTE_COLOR": ("color", np.float32, (4,)),
    "FLOAT4": ("vector", np.float32, (4,)),
    "QUATERNION": ("value", np.float32, (4,)),
    "INT32_2D": ("value", np.int32, (2,)),
    "INT16_2D": ("value", np.int16, (2,)),
    "FLOAT4X4": ("value", np.float32, (16,)),
}
CURVE_TYPES = ("CATMULL_ROM", "POLY", "BEZIER", "NURBS")
PICTURE = "inktween_picture"  # on a picture's material: the size of its image when it was packed
BLACK, CLEAR = (0.0, 0.0, 0.0, 1.0), (0.0, 0.0, 0.0, 0.0)


@dataclass
class Palette:
    """An object's material slots, with one more row for strokes that have no slot."""

    names: list[str]
    colors: Floats  # (M + 1, 2, 4) line and fill
    pictures: set[int]  # the slots that show one of our pictures

    @classmethod
    def of(cls, obj: bpy.types.Object) -> Palette:
        materials = [*(slot.material for slot in obj.material_slots), None]
        return cls(
            [material.name if material else "" for material in materials],
            np.array([_colors(material) for material in materials]),
            {slot for slot, material in enumerate(materials) if material and PICTURE in material},
        )

    @property
    def slot_count(self) -> int:
        return len(self.names) - 1

    def copy(self) -> Palette:
        return Palette(self.names.copy(), self.colors.copy(), self.pictures.copy())

    def assign(self, slot: int, picture: bpy.types.Material) -> None:
        """Note a picture's material, in a slot that it takes over or in the next new one."""
        if slot == self.slot_count:
            self.names.append("")
            self.colors = np.concatenate([self.colors, self.colors[-1:]])
        self.names[slot], self.colors[slot] = picture.name, _colors(picture)
        self.pictures.add(slot)

    def rows(self, slots: Array) -> Array:
        return np.clip(slots, 0, self.slot_count).astype(np.intp)

    def pictures_in(self, drawing: Drawing) -> frozenset[int]:
        return frozenset(
            self.pictures.intersection(drawing.stroke_values("material_index").tolist())
        )


def _colors(material: bpy.types.Material | None) -> tuple[tuple[float, ...], tuple[float, ...]]:
    style = material.grease_pencil if material else None
    if style is None:
        return BLACK, BLACK if STROKE_FILLS else CLEAR
    if style.hide:
        return CLEAR, CLEAR
    line, fill = tuple(style.color), tuple(style.fill_color)
    if style.fill_style == "TEXTURE":
        fill = (*fill[:3], 1.0)
    elif style.fill_style == "GRADIENT":
        fill = (*fill[:3], max(fill[3], style.mix_color[3]))
    if STROKE_FILLS:
        return line, fill
    return line if style.show_stroke else CLEAR, fill if style.show_fill else CLEAR


def read_values(attribute: bpy.types.Attribute, count: int | None = None, kind: str = "") -> Array:
    """Give the `count` and type if known: for each, Blender searches all the object's frames."""
    field, dtype, shape = TYPES[kind or attribute.data_type]
    values: Array = np.empty((len(attribute.data) if count is None else count, *shape), dtype)
    attribute.data.foreach_get(field, values.ravel())
    return values


def write_values(
    target: bpy.types.GreasePencilDrawing, name: str, domain: str, values: Array, kind: str = ""
) -> None:
    """Set an attribute. A new one gets the type `kind`, or the first that fits the values."""
    attribute = target.attributes.get(name)
    if attribute is None:
        attribute = target.attributes.new(name, kind or _fitting_type(values), domain)
    field, dtype, _ = TYPES[attribute.data_type]
    attribute.data.foreach_set(field, np.ascontiguousarray(values, dtype).ravel())


def _fitting_type(values: Array) -> str:
    wanted = (np.dtype(values.dtype).kind.replace("u", "i"), values.shape[1:])
    return next(
        name for name, (_, d, shape) in TYPES.items() if (np.dtype(d).kind, shape) == wanted
    )


def _content(source: bpy.types.GreasePencilDrawing) -> Iterator[tuple[bpy.types.Attribute, str]]:
    """Attributes and their types. Names that start with a dot are selection, marks and tags."""
    for attribute in source.attributes:
        if not attribute.name.startswith(".") and (kind := attribute.data_type) in TYPES:
            yield attribute, kind


def attribute_types(source: bpy.types.GreasePencilDrawing) -> dict[str, str]:
    return {attribute.name: kind for attribute, kind in _content(source)}


def stroke_count(source: bpy.types.GreasePencilDrawing | None) -> int:
    return max(len(source.curve_offsets) - 1, 0) if source else 0


def read_drawing(source: bpy.types.GreasePencilDrawing | None, palette: Palette) -> Drawing:
    """`source` is None at the end of a hold."""
    count = stroke_count(source)
    offsets = np.zeros(count + 1, np.int32)
    points: dict[str, Array] = {"position": np.empty((0, 3), np.float32)}
    strokes: dict[str, Array] = {"curve_type": np.zeros(count, np.int8)}  # Absent is Catmull-Rom.
    if source and count:
        source.curve_offsets.foreach_get("value", offsets)
        for attribute, kind in _content(source):
            found, size = (points, offsets[-1]) if attribute.domain == "POINT" else (strokes, count)
            found[attribute.name] = read_values(attribute, size, kind)
    rows = palette.rows(strokes.get("material_index", np.zeros(count)))
    lines, fills = palette.colors[rows].swapaxes(0, 1)
    if STROKE_FILLS:
        lines[strokes.get("hide_stroke", np.zeros(count, bool)), 3] = 0
        fills[strokes.get("fill_id", np.zeros(count)) == 0, 3] = 0
    positions = points.pop("position").astype(float)
    return Drawing(positions, offsets.astype(np.intp), points, strokes, lines, fills)


def used_slots(source: bpy.types.GreasePencilDrawing | None) -> set[int]:
    if source is None or not (count := stroke_count(source)):
        return set()
    attribute = source.attributes.get("material_index")
    return set(read_values(attribute, count).tolist()) if attribute else {0}


def selected_strokes(source: bpy.types.GreasePencilDrawing, drawing: Drawing) -> Mask:
    """(S,) the strokes that have a selected point. With no selection stored, all have."""
    attribute = source.attributes.get(".selection")
    if attribute is None:
        return np.ones(drawing.stroke_count, bool)
    selected = read_values(attribute) > 0
    if attribute.domain == "POINT":
        return np.logical_or.reduceat(selected, drawing.offsets[:-1])
    return selected


def write_drawing(
    target: bpy.types.GreasePencilDrawing, drawing: Drawing, types: dict[str, str]
) -> None:
    """Fill an empty drawing. `types` has the attribute types of the keys."""
    if not drawing.stroke_count:
        # An empty drawing could hold no mark, and adding no strokes crashes Blender.
        target.add_strokes([1])
        for name in ("radius", "opacity"):
            write_values(target, name, "POINT", np.zeros(1))
        return
    target.add_strokes(np.diff(drawing.offsets).tolist())
    curve_types = drawing.stroke_values("curve_type")
    for number in set(curve_types.tolist()) - {DEFAULTS["curve_type"]}:
        # Writing the attribute instead would leave Blender's counts of each type wrong.
        chosen = np.flatnonzero(curve_types == number).tolist()
        target.set_types(type=CURVE_TYPES[number], indices=chosen)
    write_values(target, "position", "POINT", drawing.positions)
    for domain, attributes in (
        ("POINT", drawing.point_attributes),
        ("CURVE", drawing.stroke_attributes),
    ):
        for name, values in attributes.items():
            if name != "curve_type":
                write_values(target, name, domain, values, types.get(name, ""))
    write_values(target, ".selection", "POINT", np.zeros(len(drawing.positions), bool))
    target.tag_positions_changed()


def moved(points: Floats, matrix: Floats) -> Floats:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def transformed(drawing: Drawing, matrix: Floats) -> Drawing:
    """The drawing in another layer's space."""
    if np.abs(matrix - np.eye(4)).max() <= 1e-7:
        return drawing
    attributes = dict(drawing.point_attributes)
    for name in attributes.keys() & HANDLES:
        attributes[name] = moved(attributes[name], matrix)
    attributes["radius"] = drawing.point_values("radius") * abs(np.linalg.det(matrix)) ** (1 / 3)
    return replace(drawing, positions=moved(drawing.positions, matrix), point_attributes=attributes)
