"""What the interface knows of the session: changes to the file, the gap in view, and the run."""

import contextlib
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Context
from inktween.errors import InktweenError

from .. import engine
from .base import active_pencil, start_timer, stop_timer

if TYPE_CHECKING:
    from ..shots.gaps import Gap, Shot

SETTLE = 0.25  # Seconds without a change, after which the gaps are worth reading again.

progress: tuple[int, int] | None = None  # gaps done and in all, during a run
breakdown_factor: float | None = None  # while one is being chosen
version = 0  # counts changes to the file

_changed_at = 0.0
_working = False
_view: tuple[tuple[int, ...], "Shot"] | None = None


def progress_text() -> str:
    done, total = progress or (0, 0)
    if done == total:
        return "Placing the frames"
    return f"Drawing gap {done + 1} of {total}" if total > 1 else "Drawing inbetweens"


def changed() -> None:
    global version, _changed_at
    version, _changed_at = version + 1, time.monotonic()


def is_settled() -> bool:
    return progress is None and time.monotonic() > _changed_at + SETTLE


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


def state_of(context: Context) -> tuple[int, ...]:
    obj = active_pencil(context)
    return version, context.scene.session_uid, obj.session_uid if obj else 0


def shot(context: Context) -> "Shot":
    from ..shots.gaps import Shot
    from ..shots.settings import Settings

    return Shot(active_pencil(context), Settings.of(context.scene, selected_strokes=False))


def gap_in_view(context: Context) -> "Gap | None":
    """The gap at the playhead. It is cheap enough for drawing, and must not be written through."""
    from ..shots import planning

    global _view
    if active_pencil(context) is None:
        return None
    if _view is None or _view[0] != state_of(context):
        _view = state_of(context), shot(context)
    try:
        _view[1].store.homes  # noqa: B018  What is stored is read here, so that it fails here.
        return planning.gap_in_view(_view[1], context.scene.frame_current)
    except InktweenError:
        _view = None
        raise


def _warm_up() -> None:
    with contextlib.suppress(InktweenError):  # The first run reports it.
        worker = engine.worker()
        from inktween import jobs

        from ..shots.settings import Settings

        worker.call(jobs.warm_up, Settings.of(bpy.context.scene).options)


def get_ready() -> None:
    """Called while the panel or the menu is drawn, since a click is likely to follow."""
    if not engine.is_started():
        start_timer(_warm_up)


def _handlers() -> tuple[list[Any], ...]:
    handlers = bpy.app.handlers
    return (
        handlers.depsgraph_update_post,
        handlers.undo_post,
        handlers.redo_post,
        handlers.load_post,
    )


def register() -> None:
    for handlers in _handlers():
        handlers.append(_notice)


def unregister() -> None:
    for handlers in _handlers():
        handlers.remove(_notice)
    stop_timer(_warm_up)
