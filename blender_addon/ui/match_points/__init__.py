"""The Match Points tool: its place in the toolbar, its keys, and its operators."""

from typing import Any

import bpy
from bpy.props import BoolProperty
from bpy.types import Context, Event, Operator, UILayout, WorkSpaceTool

from .. import watch
from ..base import PencilOperator, redraw, redraw_sidebars, reporting, show_keys, start_timer

TOOL = "inktween.match_points_tool"
MODES = ("OBJECT", "PAINT_GREASE_PENCIL")  # In Edit mode, undo would not restore the pins.
KEYS = (
    ("MOUSE_LMB_DRAG", "Key to Key: Add Pin"),
    ("MOUSE_LMB_DRAG", "Handle: Move, Bend"),
    ("MOUSE_LMB_DRAG", "Elsewhere: Box Select"),
    ("EVENT_X", "Delete"),
    ("EVENT_F", "Flip Order"),
    ("EVENT_R", "Reset Path"),
    ("EVENT_A", "Select All"),
    ("EVENT_RETURN", "Generate"),
    ("EVENT_ESC", "Leave"),
)
# The tools to go back to.
_other_tools = dict(zip(MODES, ("builtin.select_box", "builtin.brush"), strict=True))
DRAG_KEYS = (("EVENT_CTRL", "No Snapping"), ("EVENT_ESC", "Cancel"))


def _tool(context: Context) -> str:
    if context.workspace is None or context.mode not in MODES:
        return ""
    tool = context.workspace.tools.from_space_view3d_mode(context.mode, create=False)
    return tool.idname if tool else ""


def is_active(context: Context) -> bool:
    return _tool(context) == TOOL


def _view() -> Any:
    from .view import view

    return view


class INKTWEEN_OT_match_points(PencilOperator, Operator):
    """See how the keys are matched, correct that with pins, and drag the spacing chart"""

    bl_idname = "inktween.match_points"
    bl_label = "Match Points"
    bl_options = set()  # noqa: RUF012

    def execute(self, context: Context) -> set[str]:
        redraw_sidebars()  # Its button shows whether the tool is in use.
        if context.mode not in MODES:
            bpy.ops.object.mode_set("EXEC_DEFAULT", True, mode="OBJECT")
        elif is_active(context):
            return bpy.ops.wm.tool_set_by_id(name=_other_tools[context.mode], space_type="VIEW_3D")
        if _tool(context) not in ("", TOOL):
            _other_tools[context.mode] = _tool(context)
        return bpy.ops.wm.tool_set_by_id(name=TOOL, space_type="VIEW_3D")


class INKTWEEN_OT_hover(PencilOperator, Operator):
    """Highlight the handle under the cursor"""

    bl_idname = "inktween.hover"
    bl_label = "Hover"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    def invoke(self, context: Context, event: Event) -> set[str]:
        _view().hover(context, (event.mouse_region_x, event.mouse_region_y))
        return {"PASS_THROUGH"}


class INKTWEEN_OT_drag(PencilOperator, Operator):
    """Add, move, bend or select pins, or move a tick of the spacing chart"""

    bl_idname = "inktween.drag"
    bl_label = "Drag Match Point"
    bl_options = {"UNDO", "INTERNAL"}  # noqa: RUF012

    extend: BoolProperty(description="Add to the selection", options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> set[str]:
        from .gestures import start_gesture

        view = _view()
        view.gesture = start_gesture(view, context, event, self.extend)
        if view.gesture is None:
            return {"PASS_THROUGH"}
        show_keys(context, DRAG_KEYS)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    @reporting
    def modal(self, context: Context, event: Event) -> set[str]:
        view = _view()
        gesture = view.gesture
        if gesture is None or event.type in ("ESC", "RIGHTMOUSE"):
            self.cancel(context)
            return {"CANCELLED"}
        if event.type == "MOUSEMOVE":
            gesture.move(event)
            context.region.tag_redraw()
        elif event.type == "LEFTMOUSE" and event.value == "RELEASE":
            stored = False
            try:
                stored = gesture.release(lambda: self.gap(context))
            finally:
                view.end_gesture(stored)
            return {"FINISHED"} if stored else {"CANCELLED"}
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        _view().end_gesture(stored=False)


class Editing(PencilOperator):
    """An edit of what is selected, or else of what is under the cursor."""

    @reporting
    def execute(self: Any, context: Context) -> set[str]:
        view = _view()
        pins, matches = view.chosen()
        if not (pins or matches):
            self.report({"INFO"}, "Select a pin first")
            return {"CANCELLED"}
        view.store(self.gap(context), self.edited(view, pins, matches))
        return {"FINISHED"}


class INKTWEEN_OT_delete_pins(Editing, Operator):
    """Delete the selected pins, and reject the selected automatic matches for good"""

    bl_idname = "inktween.delete_pins"
    bl_label = "Delete Pins"

    def edited(self, view: Any, pins: list[int], matches: list[int]) -> Any:
        from . import edits

        view.selected.clear()
        return edits.without(view.pins, pins, view.matches.ends[matches])


class INKTWEEN_OT_flip_pins(Editing, Operator):
    """Swap which part passes in front, around the selected pins"""

    bl_idname = "inktween.flip_pins"
    bl_label = "Flip Order"

    def edited(self, view: Any, pins: list[int], matches: list[int]) -> Any:
        from . import edits

        view.selected -= {("match", index) for index in matches}
        return edits.flipped(view.pins, pins, view.matches.ends[matches])


class INKTWEEN_OT_reset_paths(Editing, Operator):
    """Give the selected pins their automatic paths again"""

    bl_idname = "inktween.reset_paths"
    bl_label = "Reset Path"

    def edited(self, view: Any, pins: list[int], matches: list[int]) -> Any:
        from . import edits

        return edits.unbent(view.pins, pins)


class INKTWEEN_OT_select_pins(PencilOperator, Operator):
    """Select all pins, or none"""

    bl_idname = "inktween.select_pins"
    bl_label = "Select All Pins"
    bl_options = {"INTERNAL"}  # noqa: RUF012

    def execute(self, context: Context) -> set[str]:
        view = _view()
        view.selected = set() if view.selected else {("pin", i) for i in range(len(view.pins.ends))}
        redraw()
        return {"FINISHED"}


def _on(key: str, value: str = "PRESS", **modifiers: bool) -> dict[str, Any]:
    return {"type": key, "value": value, **modifiers}


class MatchPoints:
    bl_space_type = "VIEW_3D"
    bl_idname = TOOL
    bl_label = "Match Points"
    bl_description = INKTWEEN_OT_match_points.__doc__
    bl_icon = "ops.pose.relax"
    bl_cursor = "CROSSHAIR"
    bl_keymap = (
        ("inktween.drag", _on("LEFTMOUSE"), None),
        ("inktween.drag", _on("LEFTMOUSE", shift=True), {"properties": [("extend", True)]}),
        ("inktween.hover", _on("MOUSEMOVE", "ANY"), None),
        ("inktween.delete_pins", _on("X"), None),
        ("inktween.delete_pins", _on("DEL"), None),
        ("inktween.flip_pins", _on("F"), None),
        ("inktween.reset_paths", _on("R"), None),
        ("inktween.select_pins", _on("A"), None),
        ("inktween.generate", _on("RET"), None),
        ("inktween.match_points", _on("ESC"), None),
    )

    @staticmethod
    def draw_settings(context: Context, layout: UILayout, tool: Any) -> None:
        for name in ("generate", "delete_pins", "flip_pins", "reset_paths"):
            layout.operator(f"inktween.{name}")


_TOOLS = [
    type(f"MatchPoints_{mode}", (MatchPoints, WorkSpaceTool), {"bl_context_mode": mode})
    for mode in MODES
]
_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (
        INKTWEEN_OT_match_points,
        INKTWEEN_OT_hover,
        INKTWEEN_OT_drag,
        INKTWEEN_OT_delete_pins,
        INKTWEEN_OT_flip_pins,
        INKTWEEN_OT_reset_paths,
        INKTWEEN_OT_select_pins,
    )
)
_handlers: list[Any] = []


def _is_shown(context: Context) -> bool:
    """Playback shows the drawings themselves."""
    playing = context.screen.is_animation_playing and not context.screen.is_scrubbing
    return (is_active(context) and not playing) or watch.breakdown_factor is not None


def _draw_veil() -> None:
    if _is_shown(bpy.context):
        from .overlay import draw_veil

        draw_veil(_view(), bpy.context)


def _draw() -> None:
    if _is_shown(bpy.context):
        from .overlay import draw

        draw(_view(), bpy.context)
        start_timer(_attend)


def _attend() -> float | None:
    """While the tool is in use: fetch the worker's replies, and keep the keys in the status bar."""
    waiting, windows = _view().collect(), bpy.context.window_manager.windows
    running = [operator.bl_idname for window in windows for operator in window.modal_operators]
    in_use = False
    for window in windows:
        with bpy.context.temp_override(window=window):
            in_use = is_active(bpy.context)
            # Our own modal operators list their keys, and Blender's want the status bar back.
            if not any(name.startswith("INKTWEEN_") for name in running):
                show_keys(bpy.context, KEYS if in_use and not running else None)
        if in_use:
            break
    return 0.01 if waiting else 0.2 if in_use else None


def register() -> None:
    _register_classes()
    if not bpy.app.background:
        for tool in _TOOLS:
            bpy.utils.register_tool(tool, separator=True)
        for draw, stage in ((_draw_veil, "POST_VIEW"), (_draw, "POST_PIXEL")):
            _handlers.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage))


def unregister() -> None:
    if not bpy.app.background:
        for tool in _TOOLS:
            bpy.utils.unregister_tool(tool)
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
    if bpy.app.timers.is_registered(_attend):
        bpy.app.timers.unregister(_attend)
        show_keys(bpy.context, None)
    _unregister_classes()
