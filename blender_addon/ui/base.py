"""What operators share: their poll, their way of failing, and their dealings with the window."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import bpy
from bpy.types import Context
from inktween.errors import InktweenError

if TYPE_CHECKING:
    from ..shots.gaps import Gap, Shot


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def active_pencil(context: Context) -> bpy.types.Object | None:
    obj = getattr(context, "active_object", None) or context.view_layer.objects.active
    return obj if obj and obj.type == "GREASEPENCIL" else None


def redraw(*kinds: str) -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type in (kinds or ("VIEW_3D",)):
                area.tag_redraw()


def redraw_sidebars() -> None:
    """Far cheaper than the viewports that they lie over."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions if area.type == "VIEW_3D" else ():
                if region.type == "UI":
                    region.tag_redraw()


def start_timer(timer: Callable[[], float | None]) -> None:
    if not bpy.app.timers.is_registered(timer):
        bpy.app.timers.register(timer, persistent=True)


def stop_timer(timer: Callable[[], float | None]) -> None:
    if bpy.app.timers.is_registered(timer):
        bpy.app.timers.unregister(timer)


def show_pictures() -> None:
    """Solid shading draws a picture as a blank card, unless it is told to use textures."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D" and area.spaces.active.shading.type == "SOLID":
                area.spaces.active.shading.color_type = "TEXTURE"


def artist_is_busy() -> bool:
    """Whether a brush stroke or a transform is under way, and holds on to the drawings."""
    windows = bpy.context.window_manager.windows
    names = (operator.bl_idname for window in windows for operator in window.modal_operators)
    return any(
        name.startswith(("GREASE_PENCIL_", "PAINT_", "TRANSFORM_", "ACTION_")) for name in names
    )


def show_keys(context: Context, keys: Sequence[tuple[str, str]] | None, text: str = "") -> None:
    """List icons and their meanings in the status bar; None gives it back to Blender."""

    def draw(header: bpy.types.Header, _: Context) -> None:
        header.layout.label(text=text)
        for icons, meaning in keys or ():
            row = header.layout.row(align=True)
            for icon in icons.split():
                row.label(icon=icon)
                row.separator(factor=1.5 if icon in ("EVENT_CTRL", "EVENT_ESC") else 0)
            row.label(text=meaning)

    if context.workspace:
        context.workspace.status_text_set(None if keys is None else draw)


def reporting(method: Callable[..., set[str]]) -> Callable[..., set[str]]:
    """Show an InktweenError as the operator's own message."""

    def guarded(self: bpy.types.Operator, *arguments: Any) -> set[str]:
        try:
            return method(self, *arguments)
        except InktweenError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}

    # Blender counts a method's arguments.
    if method.__name__ == "execute":
        return functools.wraps(method)(lambda self, context: guarded(self, context))
    return functools.wraps(method)(lambda self, context, event: guarded(self, context, event))


class PencilOperator:
    bl_options: ClassVar[set[str]] = {"UNDO"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Select a Grease Pencil object")  # type: ignore[attr-defined]
        return active_pencil(context) is not None

    def shot(self, context: Context, weighed: bool = False, **overrides: Any) -> "Shot":
        from ..shots.gaps import Shot
        from ..shots.settings import Settings

        return Shot(active_pencil(context), Settings.of(context.scene, **overrides), weighed)

    def gap(self, context: Context) -> "Gap":
        from ..shots.planning import gap_in_view, tasks_in_scope, why_nothing

        shot = self.shot(context, scope="GAP", layers="ALL")
        gap = gap_in_view(shot, context.scene.frame_current)
        if gap is None:
            reason = why_nothing(tasks_in_scope(shot, context.scene))
            raise InktweenError(f"No gap at the playhead: {reason}")
        return gap
