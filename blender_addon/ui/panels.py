"""The sidebar, and the entries in Blender's own menus."""

import textwrap
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Context, Menu, Panel, UILayout
from inktween.errors import InktweenError
from inktween.options import Options
from inktween.timing import CHARTS

from . import gap_list, match_points, watch
from .base import active_pencil, counted

if TYPE_CHECKING:
    from ..shots.gaps import Gap

MENUS = (
    "VIEW3D_MT_object_animation",
    "VIEW3D_MT_paint_grease_pencil",
    "VIEW3D_MT_edit_greasepencil",
    "DOPESHEET_MT_key",
    "DOPESHEET_MT_context_menu",
)
AMOUNTS = {
    "BACK": ("back",),
    "ELASTIC": ("amplitude", "period"),
    "FAVOR_FIRST": ("favor",),
    "FAVOR_LAST": ("favor",),
    "FRACTIONS": ("fractions",),
}


def _note(layout: UILayout, context: Context, text: str, icon: str) -> None:
    """Labels do not wrap."""
    letters = int(context.region.width / context.preferences.system.ui_scale / 6.5) - 10
    column = layout.column(align=True)
    for number, line in enumerate(textwrap.wrap(text, max(letters, 16))):
        column.label(text=line, icon="BLANK1" if number else icon)


def _gap(context: Context) -> "Gap | None":
    try:
        return watch.gap_in_view(context)
    except InktweenError:
        return None


def _problem(context: Context) -> str:
    """What would stop a run in the gap at the playhead, such as a mistyped chart."""
    try:
        if gap := watch.gap_in_view(context):
            gap.recipe(gap.layers[0])
    except InktweenError as error:
        return str(error)
    return ""


class Sidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Inktween"
    layout: UILayout

    def draw(self, context: Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.fill(self.layout, context)

    def fill(self, layout: UILayout, context: Context) -> None:
        raise NotImplementedError


class Section(Sidebar):
    bl_parent_id = "INKTWEEN_PT_main"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Context) -> bool:
        return active_pencil(context) is not None


class INKTWEEN_PT_main(Sidebar, Panel):
    bl_label = "Inktween"
    problem = ""  # as last found: finding it reads the whole gap, which would slow every edit

    def fill(self, layout: UILayout, context: Context) -> None:
        if active_pencil(context) is None:
            _note(layout, context, "Select a Grease Pencil object", "INFO")
            return
        watch.get_ready()
        gap_list.keep_fresh(context)
        row = layout.row(align=True)
        row.scale_y = 1.5
        if watch.progress:
            done, total = watch.progress
            row.progress(factor=done / max(total, 1), text=watch.progress_text())
        else:
            row.operator("inktween.generate", icon="KEYTYPE_GENERATED_VEC")
        row = layout.row(align=True)
        row.operator("inktween.match_points", depress=match_points.is_active(context))
        row.operator("inktween.clear", text="Clear")
        settings = context.scene.inktween
        layout.prop(settings, "scope")
        layout.row().prop(settings, "layers", expand=True)
        layout.prop(settings, "step")
        self._state(layout, context)

    def _state(self, layout: UILayout, context: Context) -> None:
        if watch.is_settled():
            type(self).problem = _problem(context)
        if self.problem:
            _note(layout, context, self.problem, "ERROR")
        stale = [row for row in context.window_manager.inktween_rows if row.outdated]
        if stale:
            here = stale[0].first <= context.scene.frame_current <= stale[0].last
            which = "This gap" if here and len(stale) == 1 else counted(len(stale), "gap")
            box = layout.box()
            box.label(text=f"{which} {'is' if len(stale) == 1 else 'are'} out of date", icon="INFO")
            box.operator("inktween.update", text="Update", icon="FILE_REFRESH")


class INKTWEEN_PT_timing(Section, Panel):
    bl_label = "Timing"

    def fill(self, layout: UILayout, context: Context) -> None:
        gap = _gap(context)
        home = gap.timing_home if gap else None
        keys = home or gap
        row = layout.row()
        row.enabled = gap is not None
        row.operator(
            "inktween.own_timing",
            text=f"Own Timing for {keys.first} to {keys.last}" if keys else "Own Timing",
            icon="CHECKBOX_HLT" if home else "CHECKBOX_DEHLT",
            depress=home is not None,
        )
        settings = context.scene.inktween
        self._timing(
            layout, gap.shot.store.entry(home.index).timing if gap and home else settings.timing
        )
        charting = match_points.is_active(context)
        layout.operator("inktween.match_points", text="Drag the Chart", depress=charting)
        layout.separator()
        layout.prop(settings, "cycle")
        layout.operator("inktween.breakdown", icon="KEYTYPE_BREAKDOWN_VEC")

    def _timing(self, layout: UILayout, timing: Any) -> None:
        layout.prop(timing, "kind")
        if timing.kind == "CUSTOM" and timing.curve_node:
            layout.template_curve_mapping(timing.curve_node, "mapping")
        elif timing.kind not in ("LINEAR", *CHARTS):
            layout.prop(timing, "easing")
        for name in AMOUNTS.get(timing.kind, ()):
            layout.prop(timing, name)


class INKTWEEN_PT_pins(Section, Panel):
    bl_label = "Pins"

    def fill(self, layout: UILayout, context: Context) -> None:
        gap = _gap(context)
        pins = gap.pins[1] if gap and gap.pins else None
        if pins:
            layout.label(text=f"{counted(len(pins.ends), 'pin')}, {len(pins.rejected)} rejected")
        else:
            layout.label(text="No pins in this gap" if gap else "No gap at the playhead")
        layout.enabled = gap is not None
        row = layout.row(align=True)
        row.operator("inktween.import_pins", text="Import", icon="IMPORT")
        row.operator("inktween.export_pins", text="Export", icon="EXPORT")
        layout.operator("inktween.remove_pins", icon="X")


class INKTWEEN_PT_gaps(Section, Panel):
    bl_label = "Gaps"

    def fill(self, layout: UILayout, context: Context) -> None:
        manager = context.window_manager
        layout.template_list(
            "INKTWEEN_UL_gaps", "", manager, "inktween_rows", manager, "inktween_row", rows=4
        )
        layout.operator("inktween.weakest")


class INKTWEEN_PT_method(Section, Panel):
    bl_label = "Method"

    def fill(self, layout: UILayout, context: Context) -> None:
        for name in (*(option.name for option in fields(Options)), "selected_strokes"):
            layout.prop(context.scene.inktween, name)
        layout.operator("inktween.import_images", icon="IMAGE_DATA")


class INKTWEEN_MT_menu(Menu):
    bl_label = "Inktween"
    bl_description = "Draw the inbetweens between keys"

    def draw(self, context: Context) -> None:
        watch.get_ready()
        self.layout.operator_context = "INVOKE_DEFAULT"
        for name in ("generate", "update", "breakdown", "clear"):
            self.layout.operator(f"inktween.{name}")
        self.layout.separator()
        self.layout.operator("inktween.import_images")


def _menu_entry(menu: Menu, context: Context) -> None:
    if active_pencil(context):
        menu.layout.separator()
        menu.layout.menu("INKTWEEN_MT_menu")


def register_menus() -> None:
    for name in MENUS:
        getattr(bpy.types, name).append(_menu_entry)


def unregister_menus() -> None:
    for name in MENUS:
        getattr(bpy.types, name).remove(_menu_entry)


CLASSES = (
    INKTWEEN_PT_main,
    INKTWEEN_PT_timing,
    INKTWEEN_PT_pins,
    INKTWEEN_PT_gaps,
    INKTWEEN_PT_method,
    INKTWEEN_MT_menu,
)
