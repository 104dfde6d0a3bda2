"""What differs between the supported Blender versions."""

import bpy
from inktween.errors import InktweenError

PencilType = bpy.types.GreasePencil if bpy.app.version >= (5, 0) else bpy.types.GreasePencilv3

# From this version on, strokes say whether they have a line and a fill; before it, materials do.
STROKE_FILLS_SINCE = (5, 1)
STROKE_FILLS = bpy.app.version >= STROKE_FILLS_SINCE
STROKE_FILL_ATTRIBUTES = ("fill_id", "hide_stroke")


def pencils() -> bpy.types.bpy_prop_collection:
    return bpy.data.grease_pencils if bpy.app.version >= (5, 0) else bpy.data.grease_pencils_v3


def check_frames_can_be_removed(pencil: bpy.types.ID) -> None:
    """In 5.0, removing any frame makes every end of a hold show some other drawing."""
    for layer in pencil.layers if bpy.app.version[:2] == (5, 0) else ():
        for frame in layer.frames:
            if frame.drawing is None:
                raise InktweenError(
                    f"Blender 5.0 would damage the end of a hold at frame {frame.frame_number} of "
                    f"'{layer.name}' while removing inbetweens: use Blender 4.5 or 5.3"
                )
