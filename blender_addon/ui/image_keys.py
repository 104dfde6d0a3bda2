"""The operator that imports image keys."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Operator, OperatorFileListElement
from inktween.errors import InktweenError

from .base import PencilOperator, active_pencil, reporting, show_pictures


class INKTWEEN_OT_import_images(PencilOperator, Operator):
    """Put image files on a new layer as keys, from the playhead on, to be inbetweened"""

    bl_idname = "inktween.import_images"
    bl_label = "Import Image Keys"

    directory: StringProperty(subtype="DIR_PATH", options={"HIDDEN", "SKIP_SAVE"})
    files: CollectionProperty(type=OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"})
    filter_image: BoolProperty(default=True, options={"HIDDEN"})
    filter_folder: BoolProperty(default=True, options={"HIDDEN"})
    spacing: IntProperty(
        name="Spacing",
        description="Frames from key to key, unless the files' numbers leave gaps of their own",
        default=4,
        min=1,
        max=1000,
    )

    def invoke(self, context: Context, event: Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    @reporting
    def execute(self, context: Context) -> set[str]:
        from ..shots.gaps import check_local
        from ..shots.image_keys import add_image_keys, frames_of

        folder = Path(bpy.path.abspath(self.directory))
        paths = [folder / file.name for file in self.files if file.name]
        if not paths:
            raise InktweenError("No image is chosen")
        obj, scene = active_pencil(context), context.scene
        check_local(obj)
        add_image_keys(scene, obj, frames_of(paths, scene.frame_current, self.spacing))
        show_pictures()
        return {"FINISHED"}


CLASSES = (INKTWEEN_OT_import_images,)
