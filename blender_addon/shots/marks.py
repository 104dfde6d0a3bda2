"""What Inktween writes on drawings to know them again.

Frames take no properties, and in Edit mode undo restores attributes but not properties. So both
the mark of a generated frame and the tag of a pinned key are hidden attributes on the strokes.
"""

from __future__ import annotations

import secrets
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields

import bpy
import numpy as np
from inktween.arrays import Array
from inktween.drawing import DEFAULTS, Drawing
from inktween.errors import InktweenError

from ..compat import STROKE_FILL_ATTRIBUTES, STROKE_FILLS
from .drawings import Palette, read_values, stroke_count, write_values

FORMAT = 2
PREFIX = ".inktween_"
VERSION, MARK, TAG = (PREFIX + name for name in ("version", "mark", "tag"))
UNKNOWN = -1
# Each attribute slows every undo step of a long shot, so a mark is packed into one matrix: its
# fields and a spare, as the 16 groups of three bytes that a float holds exactly.
SHIFTS = np.array([0, 8, 16])


def check_version(version: int, known: int, what: str) -> None:
    if version > known:
        raise InktweenError(f"{what} in format {version}, from a newer Inktween: please update")


def checksum(*parts: Array | str | float | tuple[object, ...] | None, start: int = 0) -> int:
    """31 bits, to fit an integer attribute."""
    for part in parts:
        data = part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
        start = zlib.crc32(data, start)
    return start & 0x7FFFFFFF


def digest(drawing: Drawing, without: Collection[str] = ()) -> int:
    """A checksum of what is drawn. Blender adds and drops attributes that hold only defaults."""
    total = checksum(drawing.positions.astype(np.float32), drawing.offsets.astype(np.int32))
    for name, values in sorted({**drawing.point_attributes, **drawing.stroke_attributes}.items()):
        if name not in without and (values != DEFAULTS.get(name, 0)).any():
            total = checksum(name, values, start=total)
    return total


def contents(
    drawing: Drawing, palette: Palette, stroke_fills: bool = STROKE_FILLS
) -> tuple[int, int]:
    """Checksums with materials by slot and by name.

    Reordering slots changes one and renaming a material the other; an edit changes both. A newer
    Blender adds fill attributes to an older one's drawings, which is no edit either.
    """
    shape = digest(drawing, ("material_index", *(() if stroke_fills else STROKE_FILL_ATTRIBUTES)))
    slots = drawing.stroke_values("material_index").astype(np.int32)
    names = tuple(palette.names[row] for row in palette.rows(slots))
    return checksum(slots, start=shape), checksum(names, start=shape)


def weights_checksum(weights: Mapping[str, Array]) -> int:
    """Renaming and reordering the vertex groups changes nothing."""
    return checksum(sum(map(checksum, weights.values())))


@dataclass(frozen=True)
class Mark:
    """How a generated frame came to be."""

    by_slot: int  # its contents, as written
    by_name: int
    stroke_fills: int
    frame: int  # where it was written
    first: int  # its keys' digests
    last: int
    recipe: int  # the checksum of what, once changed, makes it out of date
    step: int
    output: int  # an index into the option's choices
    confidence: int  # in thousandths
    weights: int = UNKNOWN  # the checksum of its vertex weights, as written

    @classmethod
    def read(cls, source: bpy.types.GreasePencilDrawing | None) -> Mark | None:
        if source is None or not (count := stroke_count(source)):
            return None
        attributes = source.attributes
        version = read_values(noted, count)[0] if (noted := attributes.get(VERSION)) else 0
        check_version(version, FORMAT, "Inbetweens are marked")
        if version == 1:  # It had an attribute for each field, and did not note weights.
            found = [attributes.get(PREFIX + field.name) for field in fields(cls)[:-1]]
            return cls(*(int(read_values(x, count)[0]) for x in found)) if all(found) else None
        if version == FORMAT and (packed := attributes.get(MARK)):
            groups = np.nan_to_num(read_values(packed, count)[0]).clip(0, 2**24).astype(int)
            numbers = (groups[:, None] >> SHIFTS).astype(np.uint8).ravel().view("<i4")
            return cls(*numbers[:-1].tolist())
        return None

    def write(self, target: bpy.types.GreasePencilDrawing) -> None:
        count, numbers = stroke_count(target), np.array([*vars(self).values(), 0], "<i4")
        groups = numbers.view(np.uint8).reshape(16, 3) @ (1 << SHIFTS)
        write_values(target, VERSION, "CURVE", np.full(count, FORMAT, np.int32))
        write_values(target, MARK, "CURVE", np.tile(groups, (count, 1)), "FLOAT4X4")

    def fits(self, drawing: Drawing, palette: Palette) -> bool:
        """Whether the drawing is still as it was written."""
        by_slot, by_name = contents(drawing, palette, bool(self.stroke_fills))
        return by_slot == self.by_slot or by_name == self.by_name


def disown(target: bpy.types.GreasePencilDrawing) -> None:
    """Make a generated frame a key for good."""
    if version := target.attributes.get(VERSION):
        target.attributes.remove(version)


def tags(source: bpy.types.GreasePencilDrawing | None) -> set[int]:
    """New strokes have none, and pasted ones bring that of another key."""
    attribute = source.attributes.get(TAG) if source else None
    return set(read_values(attribute).tolist()) - {0} if attribute else set()


def retag(target: bpy.types.GreasePencilDrawing) -> None:
    fresh = np.full(stroke_count(target), secrets.randbelow(2**31 - 1) + 1, np.int32)
    write_values(target, TAG, "CURVE", fresh)
