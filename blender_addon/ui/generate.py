"""The operators that add and remove frames."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bpy.props import FloatProperty
from bpy.types import Context, Event, Operator
from inktween.errors import InktweenError
from inktween.timing import REACH, format_fraction

from .. import engine
from . import watch
from .base import (
    counted,
    redraw,
    reporting,
    show_keys,
    show_pictures,
)
from .runs import CANCEL_KEY, Running

if TYPE_CHECKING:
    from ..shots.planning import Task
    from ..shots.running import Run


class Generating(Running):
    def begin(self, context: Context) -> set[str]:
        engine.caller()  # A worker that must start does so while the run is planned.
        return super().begin(context)

    def conclude(self: Any, run: "Run") -> set[str]:
        from ..shots.running import CHANGED

        if any(task.gap and task.gap.settings.options.output == "raster" for task in run.tasks):
            show_pictures()
        for warning in {warning for record in run.records for warning in record.warnings}:
            self.report({"WARNING"}, warning)
        frames = {frame for record in run.done for frame in record.frames}
        message = f"Drew {counted(len(frames), 'frame')} in {counted(len(run.done), 'gap')}"
        if changed := sum(record.reason == CHANGED for record in run.records):
            self.report({"WARNING"}, f"{message}; left {changed} that changed during the run")
        elif frames:
            self.report({"INFO"}, message)
        else:
            stale = f"; removed {counted(run.removed, 'old inbetween')}" if run.removed else ""
            self.report({"WARNING"}, self.why_nothing(run) + stale)
        return {"FINISHED"} if frames or run.removed else {"CANCELLED"}

    def why_nothing(self, run: "Run") -> str:
        from ..shots.planning import why_nothing

        return f"Nothing to draw: {why_nothing(run.tasks)}"


class INKTWEEN_OT_generate(Generating, Operator):
    """Draw the inbetweens between the keys, replacing those that you have not edited"""

    bl_idname = "inktween.generate"
    bl_label = "Generate Inbetweens"

    def plan(self, context: Context) -> "Iterable[Task | None]":
        from ..shots.planning import plan_scope

        return plan_scope(self.shot(context), context.scene)


class INKTWEEN_OT_update(Generating, Operator):
    """Generate again only the gaps whose keys, pins or timing have changed"""

    bl_idname = "inktween.update"
    bl_label = "Update Inbetweens"

    def plan(self, context: Context) -> "Iterable[Task | None]":
        from ..shots.planning import plan_outdated

        return plan_outdated(self.shot(context))

    def why_nothing(self, run: "Run") -> str:
        return super().why_nothing(run) if run.tasks else "Every gap is up to date"


class INKTWEEN_OT_breakdown(Generating, Operator):
    """Draw one key at the playhead, as far between its neighbors as you choose"""

    bl_idname = "inktween.breakdown"
    bl_label = "Add Breakdown"
    bl_options = {"REGISTER", "UNDO"}  # noqa: RUF012

    factor: FloatProperty(
        name="Factor",
        description="The share of the way from the key before to the key after",
        default=0.5,
        min=REACH[0],
        max=REACH[1],
        soft_min=0,
        soft_max=1,
    )
    _choosing = False

    def plan(self, context: Context) -> "list[Task]":
        from ..shots.planning import tasks_in_scope, why_nothing

        frame = context.scene.frame_current
        tasks = tasks_in_scope(self.shot(context, scope="GAP", step=1), context.scene)
        inside = [task for task in tasks if task.gap and frame in task.gap.frames]
        if not inside:
            on_key = any(task.gap for task in tasks)
            reason = "the playhead is on a key" if on_key else why_nothing(tasks)
            raise InktweenError(f"No breakdown here: {reason}")
        return [replace(task, breakdown=(frame, self.factor)) for task in inside]

    @reporting
    def invoke(self, context: Context, event: Event) -> set[str]:
        gap = self.plan(context)[-1].gap
        assert gap
        self.factor = (context.scene.frame_current - gap.first) / (gap.last - gap.first)
        self._choosing, self._mouse_x = True, event.mouse_x
        self._show(context)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def _show(self, context: Context) -> None:
        watch.breakdown_factor = self.factor if self._choosing else None
        keys = [("MOUSE_MOVE", "Factor"), ("EVENT_SHIFT", "Precise"), ("MOUSE_LMB", "Confirm")]
        text = f"Breakdown at {format_fraction(self.factor, digits=2)}"
        show_keys(context, [*keys, CANCEL_KEY] if self._choosing else None, text)
        redraw()

    @reporting
    def modal(self, context: Context, event: Event) -> set[str]:
        if not self._choosing:
            return super().modal(context, event)
        if event.type == "MOUSEMOVE":
            travel = (4000 if event.shift else 400) * context.preferences.system.ui_scale
            self.factor += (event.mouse_x - self._mouse_x) / travel
            self._mouse_x = event.mouse_x
        confirmed = event.type in ("LEFTMOUSE", "RET", "NUMPAD_ENTER", "SPACE")
        self._choosing = not (
            event.value == "PRESS" and (confirmed or event.type in ("ESC", "RIGHTMOUSE"))
        )
        self._show(context)
        if self._choosing:
            return {"RUNNING_MODAL"}
        return self.begin(context) if confirmed else {"CANCELLED"}

    def cancel(self, context: Context) -> None:
        watch.breakdown_factor = None
        super().cancel(context)


class INKTWEEN_OT_clear(Running, Operator):
    """Remove the generated inbetweens, but for those that you have edited"""

    bl_idname = "inktween.clear"
    bl_label = "Clear Inbetweens"

    def plan(self, context: Context) -> "Iterable[Task | None]":
        from ..shots.planning import plan_scope

        tasks = plan_scope(self.shot(context, selected_strokes=False), context.scene)
        return (task and replace(task, gap=None) for task in tasks)

    def conclude(self, run: "Run") -> set[str]:
        self.report({"INFO"}, f"Removed {counted(run.removed, 'inbetween')}")
        return {"FINISHED"} if run.removed else {"CANCELLED"}


CLASSES = (INKTWEEN_OT_generate, INKTWEEN_OT_update, INKTWEEN_OT_breakdown, INKTWEEN_OT_clear)
