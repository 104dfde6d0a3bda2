"""The operators on what a gap stores: its own timing, and its pins as a whole."""

from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Operator
from bpy_extras.io_utils import ExportHelper, ImportHelper

from . import watch
from .base import PencilOperator, counted, redraw, reporting


def _edited() -> set[str]:
    watch.changed()
    redraw()
    return {"FINISHED"}


class INKTWEEN_OT_own_timing(PencilOperator, Operator):
    """Give the gap at the playhead a timing of its own, or take that away again"""

    bl_idname = "inktween.own_timing"
    bl_label = "Own Timing"

    @reporting
    def execute(self, context: Context) -> set[str]:
        gap = self.gap(context)
        entry = gap.shot.store.entry
        if gap.timing_home:
            entry(gap.timing_home.index).has_timing = False
        else:
            own = entry(gap.claim().index)
            own.timing.copy_from(context.scene.inktween.timing)
            own.has_timing = True
        return _edited()


class INKTWEEN_OT_remove_pins(PencilOperator, Operator):
    """Remove all pins of the gap at the playhead, and allow its rejected matches again"""

    bl_idname = "inktween.remove_pins"
    bl_label = "Remove All Pins"

    @reporting
    def execute(self, context: Context) -> set[str]:
        from ..shots.stored import NO_PINS

        self.gap(context).store_pins(NO_PINS)
        return _edited()


class INKTWEEN_OT_export_pins(PencilOperator, ExportHelper, Operator):
    """Save the pins of the gap at the playhead as JSON"""

    bl_idname = "inktween.export_pins"
    bl_label = "Export Pins"
    bl_options = set()  # noqa: RUF012
    filename_ext = ".json"

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    @reporting
    def execute(self, context: Context) -> set[str]:
        from ..shots.exchange import export_pins

        path = Path(bpy.path.abspath(self.filepath))
        count = export_pins(self.gap(context), context.scene, path)
        self.report({"INFO"}, f"Exported {counted(count, 'pin')}")
        return {"FINISHED"}


class INKTWEEN_OT_import_pins(PencilOperator, ImportHelper, Operator):
    """Replace the pins of the gap at the playhead with those of a JSON or .npy file"""

    bl_idname = "inktween.import_pins"
    bl_label = "Import Pins"

    filter_glob: StringProperty(default="*.json;*.npy", options={"HIDDEN"})

    @reporting
    def execute(self, context: Context) -> set[str]:
        from ..shots.exchange import import_pins

        path = Path(bpy.path.abspath(self.filepath))
        count = import_pins(self.gap(context), context.scene, path)
        self.report({"INFO"}, f"Imported {counted(count, 'pin')}")
        return _edited()


CLASSES = (
    INKTWEEN_OT_own_timing,
    INKTWEEN_OT_remove_pins,
    INKTWEEN_OT_export_pins,
    INKTWEEN_OT_import_pins,
)
