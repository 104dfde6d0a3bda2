"""What differs between the supported Blender versions."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import pairwise

import bpy
from inktween.errors import InktweenError
from inktween.worker import WAITING, Pending

PencilType = bpy.types.GreasePencil if bpy.app.version >= (5, 0) else bpy.types.GreasePencilv3

# From this version on, strokes say whether they have a line and a fill; before it, materials do.
STROKE_FILLS_SINCE = (5, 1)
STROKE_FILLS = bpy.app.version >= STROKE_FILLS_SINCE
STROKE_FILL_ATTRIBUTES = ("fill_id", "hide_stroke")

# In these versions a key can have a fixed length, whose end is a frame without a drawing.
HOLDS_CAN_END = (5, 0, 0) <= bpy.app.version < (5, 2, 4)
TRIED = 50  # frames in one step of the search for those

Place = tuple[str, int]  # a layer's name and a frame's number


def pencils(data: bpy.types.BlendData | None = None) -> bpy.types.bpy_prop_collection:
    """Of the open file, by default."""
    data = data or bpy.data
    return data.grease_pencils if bpy.app.version >= (5, 0) else data.grease_pencils_v3


@contextmanager
def temp_data() -> Iterator[bpy.types.BlendData]:
    """Data outside the open file. In 4.5 and 5.0, Blender releases its handle once too often."""
    with bpy.data.temp_data() as data:
        if bpy.app.version < (5, 3):
            import ctypes

            ctypes.pythonapi.Py_IncRef(ctypes.py_object(data))
        yield data


def check_frames_can_be_removed(pencil: bpy.types.ID, going: Collection[Place]) -> Pending[None]:
    """Removing any frame makes every end of a hold show some other drawing. It takes steps."""
    if not (going and HOLDS_CAN_END):
        return
    frames = {(x.name, f.frame_number): bool(f.drawing) for x in pencil.layers for f in x.frames}
    end = next((place for place, drawn in frames.items() if not drawn), None)
    after_keys = [b for a, b in pairwise(frames) if b in going and a not in going]
    while after_keys and not end:
        yield WAITING  # Copying a long shot takes a whole slice.
        end, after_keys = _hidden_end(pencil, after_keys[:TRIED]), after_keys[TRIED:]
    if end:
        raise InktweenError(
            f"This Blender would damage the end of a hold at frame {end[1]} of '{end[0]}' while "
            "removing inbetweens: use Blender 5.2.4 or later"
        )


def _hidden_end(pencil: bpy.types.ID, going: Collection[Place]) -> Place | None:
    """A frame after a key of fixed length turns into an end when removed. Only trying shows it."""
    trial = pencil.copy()
    try:
        for name, number in going:
            frames = trial.layers[name].frames
            count = len(frames)
            frames.remove(number)
            if len(frames) == count:
                return name, number
        return None
    finally:
        pencils().remove(trial)
