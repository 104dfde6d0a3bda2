"""The one worker process, started when it is first needed."""

from __future__ import annotations

import atexit
from collections.abc import Callable
from typing import Any

import bpy
from inktween.worker import Pending, Worker, call_here, preload

_worker: Worker | None = None


def interpreter() -> str:
    """The Python named in the preferences, if any."""
    addon = bpy.context.preferences.addons.get(__package__)
    return bpy.path.abspath(addon.preferences.interpreter) if addon and addon.preferences else ""


def worker() -> Worker:
    """A live worker: one that has died, or that runs the wrong Python, is replaced."""
    global _worker
    if _worker is None or not _worker.alive or _worker.interpreter != interpreter():
        stop()
        _worker = Worker(interpreter())
        _worker.call(preload, "inktween.jobs.filling")  # while the first job is being gathered
    return _worker


def is_started() -> bool:
    return _worker is not None


def caller() -> Callable[..., Pending[Any]]:
    """How to call the engine. With no window to keep responsive, it can run in this process."""
    return call_here if bpy.app.background and not interpreter() else worker().call


@atexit.register
def stop() -> None:
    global _worker
    if _worker:
        _worker.close()
    _worker = None
