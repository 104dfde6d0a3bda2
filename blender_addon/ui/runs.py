"""What the operators that change frames share: settings, progress, and when to land."""

from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import EnumProperty
from bpy.types import Context
from inktween.worker import WAITING, Pending

from .. import engine
from ..properties import SCOPES, SETTING_NAMES, setting_properties
from . import watch
from .base import PencilOperator, artist_is_busy, redraw, redraw_sidebars, show_keys
from .stepped import Stepped

if TYPE_CHECKING:
    from ..shots.gaps import Shot
    from ..shots.planning import Task
    from ..shots.running import Run

CALLERS_ONLY = {"options": {"HIDDEN", "SKIP_SAVE"}}
CANCEL_KEY = ("EVENT_ESC", "Cancel")


class Overriding(PencilOperator):
    """A script may give any of the scene's settings as an argument."""

    scope: EnumProperty(items=SCOPES, **CALLERS_ONLY)

    @classmethod
    def poll(cls, context: Context) -> bool:
        if watch.progress is None:
            return super().poll(context)
        cls.poll_message_set("Inbetweens are being generated")  # type: ignore[attr-defined]
        return False

    def shot(self: Any, context: Context, weighed: bool = True, **fixed: Any) -> "Shot":
        names = filter(self.properties.is_property_set, SETTING_NAMES)
        given = {name: getattr(self, name) for name in names}
        return PencilOperator.shot(self, context, weighed, **given | fixed)


Overriding.__annotations__.update(setting_properties(**CALLERS_ONLY))


def _until_artist_rests() -> Pending[None]:
    while artist_is_busy():
        yield WAITING


class Running(Stepped, Overriding):
    """Carries out a plan. In a window, the artist can go on working until its last instant."""

    def plan(self, context: Context) -> "Iterable[Task | None]":
        raise NotImplementedError

    def conclude(self, run: "Run") -> set[str]:
        raise NotImplementedError

    def steps(self, context: Context) -> Pending[set[str]]:
        from ..shots.running import Run

        run = Run(self.plan(context))
        try:
            yield from self._showing(run, run.plan())
            if run.total:
                yield from self._computing(run)
            if self.between_events:
                yield from self._landing(run)
            else:
                yield from chain(run.prepare(disturbed=False), run.land())
        finally:
            run.close()
            watch.progress = None
            show_keys(bpy.context, None)
            watch.changed()
            redraw_sidebars()
        redraw("VIEW_3D", "DOPESHEET_EDITOR")
        if self.between_events and run.is_large:
            yield WAITING  # Blender's undo step, which follows, is long enough without the redraw.
            yield from _until_artist_rests()
        return self.conclude(run)

    def _computing(self, run: "Run") -> Pending[None]:
        try:
            yield from self._showing(run, run.compute(engine.caller()))
        except GeneratorExit:
            engine.stop()  # Nothing else interrupts it.
            raise

    def _landing(self, run: "Run") -> Pending[None]:
        """Prepares and lands, and starts over whenever the file changes meanwhile."""
        while True:
            yield from _until_artist_rests()
            version = watch.version
            # Landing gets a slice of its own, as Blender's undo step and redraw follow at once.
            for step in chain(run.prepare(disturbed=True), [WAITING], run.land()):
                self.can_cancel = not run.has_begun_landing
                yield step
                if watch.version != version or artist_is_busy():
                    break
            else:
                return

    def _showing(self, run: "Run", work: Pending[None]) -> Pending[None]:
        for step in work:
            if watch.progress != (run.computed, run.total):
                watch.progress = (run.computed, run.total)
                show_keys(bpy.context, [CANCEL_KEY], watch.progress_text())
                redraw_sidebars()
            yield step
