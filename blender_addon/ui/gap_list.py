"""The list of the active object's gaps, surveyed between the window's events."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Operator, PropertyGroup, UILayout, UIList
from inktween.errors import InktweenError
from inktween.worker import Pending

from . import watch
from .base import (
    PencilOperator,
    active_pencil,
    artist_is_busy,
    redraw_sidebars,
    start_timer,
    stop_timer,
)
from .stepped import Stepped

if TYPE_CHECKING:
    from ..shots.gaps import Shot
    from ..shots.planning import State

SLICE = 0.008

_surveyed: tuple[int, ...] | None = None
_survey: Iterator[None] | None = None


def _jump(manager: bpy.types.WindowManager, context: Context) -> None:
    if 0 <= manager.inktween_row < len(manager.inktween_rows):
        row = manager.inktween_rows[manager.inktween_row]
        _show_gap(context, row.layer, row.first, row.last)


def _show_gap(context: Context, layer: str, first: int, last: int) -> None:
    context.scene.frame_set((first + last) // 2)
    if (obj := active_pencil(context)) and layer in obj.data.layers:
        obj.data.layers.active = obj.data.layers[layer]


class InktweenRow(PropertyGroup):
    """A line of the list of gaps. Its name is that of its layers."""

    layer: StringProperty()
    first: IntProperty()
    last: IntProperty()
    confidence: FloatProperty()
    generated: BoolProperty()
    outdated: BoolProperty()


def _list(states: "list[State]") -> None:
    rows = bpy.context.window_manager.inktween_rows
    rows.clear()
    for state in sorted(states, key=lambda state: state.bounds):
        row = rows.add()
        row.name = ", ".join(layer.name for layer in state.task.layers[::-1])
        row.layer, (row.first, row.last) = state.task.layers[-1].name, state.bounds
        row.generated, row.confidence = state.confidence is not None, state.confidence or 0
        row.outdated = state.outdated
    redraw_sidebars()


def _states(shot: "Shot") -> "Pending[list[State]]":
    from ..shots.planning import EVER, survey

    yield from shot.read_ahead(*EVER)
    states = []
    for state in survey(shot):
        if state.task.gap or state.outdated:
            states.append(state)
        yield
    return states


def _surveying(context: Context) -> Iterator[None]:
    try:
        _list((yield from _states(watch.shot(context))) if active_pencil(context) else [])
    except InktweenError:
        _list([])  # The panel itself says what is wrong.


def _tick() -> float | None:
    global _survey, _surveyed
    if artist_is_busy() or not watch.is_settled():
        return watch.SETTLE / 2
    if _surveyed != watch.state_of(bpy.context):
        _surveyed, _survey = watch.state_of(bpy.context), _surveying(bpy.context)
    deadline = time.perf_counter() + SLICE
    return next((SLICE for _ in _survey or () if time.perf_counter() > deadline), None)


def keep_fresh(context: Context) -> None:
    """Called while the panel is drawn, so that a hidden panel costs nothing."""
    if _surveyed != watch.state_of(context):
        start_timer(_tick)


class INKTWEEN_UL_gaps(UIList):
    def draw_item(
        self,
        context: Context,
        layout: UILayout,
        data: Any,
        row: Any,
        icon: int,
        active_data: Any,
        active_property: str,
    ) -> None:
        made = "KEYTYPE_GENERATED_VEC" if row.generated else "HANDLETYPE_FREE_VEC"
        split = layout.split(factor=0.75)
        text = f"{row.first} to {row.last}  {row.name}"
        split.label(text=text, icon="FILE_REFRESH" if row.outdated else made, translate=False)
        if row.generated:
            split.progress(factor=row.confidence, text=f"{row.confidence:.0%}")


class INKTWEEN_OT_weakest(Stepped, PencilOperator, Operator):
    """Go to the generated gap with the lowest confidence"""

    bl_idname = "inktween.weakest"
    bl_label = "Jump to Weakest"

    def steps(self, context: Context) -> Pending[set[str]]:
        states = yield from _states(self.shot(context))
        made = [state for state in states if state.task.gap and state.confidence is not None]
        if not made:
            self.report({"INFO"}, "No gap has been generated yet")
            return {"CANCELLED"}
        weakest = min(made, key=lambda state: state.confidence or 0)
        _show_gap(bpy.context, weakest.task.layers[-1].name, *weakest.bounds)
        return {"FINISHED"}


_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (InktweenRow, INKTWEEN_UL_gaps, INKTWEEN_OT_weakest)
)


def register() -> None:
    _register_classes()
    bpy.types.WindowManager.inktween_rows = CollectionProperty(type=InktweenRow)
    bpy.types.WindowManager.inktween_row = IntProperty(
        name="Gap", description="Click a gap to go to it", default=-1, update=_jump
    )


def unregister() -> None:
    stop_timer(_tick)
    del bpy.types.WindowManager.inktween_rows, bpy.types.WindowManager.inktween_row
    _unregister_classes()
