"""Operators whose work leaves the window alive."""

import time

import bpy
from bpy.types import Context, Event
from inktween.worker import WAITING, Pending, finish

from . import watch
from .base import reporting

SLICE = 0.02  # Seconds of work between two of the window's events.
PATIENCE = 0.06  # How long a click waits for the worker before the window goes on.


class Stepped:
    """An operator whose `steps` run at once for a script, and between events for a click."""

    between_events = False
    can_cancel = True
    _timer = None

    def steps(self, context: Context) -> Pending[set[str]]:
        """`context` is good until the first pause."""
        raise NotImplementedError

    @reporting
    def execute(self, context: Context) -> set[str]:
        return finish(self.steps(context))

    @reporting
    def invoke(self, context: Context, event: Event) -> set[str]:
        result = self.begin(context)
        if "RUNNING_MODAL" in result:
            context.window_manager.modal_handler_add(self)
        return result

    def begin(self, context: Context) -> set[str]:
        if bpy.app.background:
            return self.execute(context)
        self.between_events, self._work = True, self.steps(context)
        self._timer = context.window_manager.event_timer_add(0.005, window=context.window)
        return self._advance(context, patient=True)

    @reporting
    def modal(self, context: Context, event: Event) -> set[str]:
        if event.type == "ESC" and event.value == "PRESS" and self.can_cancel:
            self.cancel(context)
            self.report({"INFO"}, "Cancelled")  # type: ignore[attr-defined]
            return {"CANCELLED"}
        if event.type == "TIMER" and "RUNNING_MODAL" not in (result := self._advance(context)):
            return result
        return {"PASS_THROUGH"}

    def _advance(self, context: Context, patient: bool = False) -> set[str]:
        """A `patient` slice waits for the worker too, so that quick work ends within its click."""
        start, length = time.perf_counter(), SLICE
        try:
            with watch.own_work():
                while True:
                    if next(self._work) is WAITING:
                        if not patient:
                            break
                        length = PATIENCE
                        time.sleep(0.001)
                    if time.perf_counter() > start + length:
                        break
        except BaseException as end:
            self.cancel(context)
            if isinstance(end, StopIteration):
                return end.value
            raise
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        """Blender calls this too, before it loads another file or quits."""
        if self._timer:
            context.window_manager.event_timer_remove(self._timer)
            self._timer = None
            self._work.close()
