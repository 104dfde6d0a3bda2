"""What the panels show of the active object, kept up to date without holding up the window."""

import contextlib
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, PropertyGroup
from inktween.errors import InktweenError

from .. import engine
from .base import active_pencil, artist_is_busy, redraw_sidebars

if TYPE_CHECKING:
    from ..shots.gaps import Gap, Shot
    from ..shots.planning import State

SETTLE = 0.25  # Seconds without a change before the gaps are surveyed again.
SLICE = 0.008

progress: tuple[int, int] | None = None  # gaps done and in all, during a run
breakdown_factor: float | None = None  # while one is being chosen
version = 0  # counts changes to the file

_changed_at = 0.0
_working = False
_view: tuple[tuple[int, ...], "Shot"] | None = None
_surveyed: tuple[int, ...] | None = None
_survey: Iterator[None] | None = None


def progress_text() -> str:
    done, total = progress or (0, 0)
    if done == total:
        return "Placing the frames"
    return f"Drawing gap {done + 1} of {total}" if total > 1 else "Drawing inbetweens"


def changed() -> None:
    global version, _changed_at
    version, _changed_at = version + 1, time.monotonic()


@bpy.app.handlers.persistent
def _notice(*_: Any) -> None:
    if not _working:
        changed()


def _catch_up() -> None:
    """Blender tells of a change only when it next evaluates a scene."""
    for view_layer in {window.view_layer for window in bpy.context.window_manager.windows}:
        view_layer.update()


@contextlib.contextmanager
def own_work() -> Iterator[None]:
    """Count every change that came before the block, and not the scratch data made in it."""
    global _working
    _catch_up()
    _working = True
    try:
        yield
        _catch_up()
    finally:
        _working = False


def _state_of(context: Context) -> tuple[int, ...]:
    obj = active_pencil(context)
    return version, context.scene.session_uid, obj.session_uid if obj else 0


def _shot(context: Context) -> "Shot":
    from ..shots.gaps import Shot
    from ..shots.settings import Settings

    return Shot(active_pencil(context), Settings.of(context.scene, selected_strokes=False))


def gap_in_view(context: Context) -> "Gap | None":
    """The gap at the playhead. It is cheap enough for drawing, and must not be written through."""
    from ..shots import planning

    global _view
    if active_pencil(context) is None:
        return None
    if _view is None or _view[0] != _state_of(context):
        _view = _state_of(context), _shot(context)
    try:
        _view[1].store.homes  # noqa: B018  What is stored is read here, so that it fails here.
        return planning.gap_in_view(_view[1], context.scene.frame_current)
    except InktweenError:
        _view = None
        raise


def _jump(manager: bpy.types.WindowManager, context: Context) -> None:
    if 0 <= manager.inktween_row < len(manager.inktween_rows):
        row = manager.inktween_rows[manager.inktween_row]
        show_gap(context, row.layer, row.first, row.last)


def show_gap(context: Context, layer: str, first: int, last: int) -> None:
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


def _surveying(context: Context) -> Iterator[None]:
    from ..shots.planning import EVER, survey

    states = []
    try:
        if active_pencil(context):
            shot = _shot(context)
            yield from shot.read_ahead(*EVER)
            for state in survey(shot):
                if state.task.gap or state.outdated:
                    states.append(state)
                yield
    except InktweenError:
        states = []  # The panel itself says what is wrong.
    _list(states)


def _tick() -> float | None:
    global _survey, _surveyed
    if progress or artist_is_busy() or time.monotonic() < _changed_at + SETTLE:
        return SETTLE / 2
    if _surveyed != _state_of(bpy.context):
        _surveyed, _survey = _state_of(bpy.context), _surveying(bpy.context)
    deadline = time.perf_counter() + SLICE
    return next((SLICE for _ in _survey or () if time.perf_counter() > deadline), None)


def _warm_up() -> None:
    from inktween import jobs

    from ..shots.settings import Settings

    with contextlib.suppress(InktweenError):  # The first run reports it.
        engine.worker().call(jobs.warm_up, Settings.of(bpy.context.scene).options)


def keep_fresh(context: Context) -> None:
    """Called while the panel is drawn, so that a hidden panel costs nothing."""
    wanted = {_warm_up: not engine.is_started(), _tick: _surveyed != _state_of(context)}
    for timer, needed in wanted.items():
        if needed and not bpy.app.timers.is_registered(timer):
            bpy.app.timers.register(timer, persistent=True)


def _handlers() -> tuple[list[Any], ...]:
    handlers = bpy.app.handlers
    return (
        handlers.depsgraph_update_post,
        handlers.undo_post,
        handlers.redo_post,
        handlers.load_post,
    )


def register() -> None:
    bpy.utils.register_class(InktweenRow)
    bpy.types.WindowManager.inktween_rows = CollectionProperty(type=InktweenRow)
    bpy.types.WindowManager.inktween_row = IntProperty(
        name="Gap", description="Click a gap to go to it", default=-1, update=_jump
    )
    for handlers in _handlers():
        handlers.append(_notice)


def unregister() -> None:
    for handlers in _handlers():
        handlers.remove(_notice)
    for timer in filter(bpy.app.timers.is_registered, (_tick, _warm_up)):
        bpy.app.timers.unregister(timer)
    del bpy.types.WindowManager.inktween_rows, bpy.types.WindowManager.inktween_row
    bpy.utils.unregister_class(InktweenRow)
