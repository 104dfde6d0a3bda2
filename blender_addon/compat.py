"""What differs between the supported Blender versions."""

import bpy

PencilType = bpy.types.GreasePencil if bpy.app.version >= (5, 0) else bpy.types.GreasePencilv3

# From this version on, strokes say whether they have a line and a fill; before it, materials do.
STROKE_FILLS_SINCE = (5, 1)
STROKE_FILLS = bpy.app.version >= STROKE_FILLS_SINCE
STROKE_FILL_ATTRIBUTES = ("fill_id", "hide_stroke")


def pencils() -> bpy.types.bpy_prop_collection:
    return bpy.data.grease_pencils if bpy.app.version >= (5, 0) else bpy.data.grease_pencils_v3
