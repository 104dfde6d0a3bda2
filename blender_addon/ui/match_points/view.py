"""What the tool shows of the gap at the playhead, and its exchange with the worker."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from bpy.types import Context
from inktween.arrays import Floats
from inktween.errors import InktweenError
from inktween.jobs import preview
from inktween.jobs.preview import PATH_TIMES, Ghost, Overview
from inktween.lines import lengths
from inktween.motion import Matches
from inktween.pins import Pins
from inktween.worker import WAITING, Pending

from ... import engine
from ...shots.gaps import Gap
from ...shots.requests import keys_of
from ...shots.stored import NO_PINS
from .. import watch
from ..base import redraw
from .screen import Screen

if TYPE_CHECKING:
    from .gestures import Gesture

Item = tuple[str, int]  # "pin" or "match", and its index
Handle = tuple[Item, int]  # and 0 or 1 for an end, or MIDDLE
MIDDLE = 2
GRAB = 9  # Interface pixels within which a handle is under the cursor.
PATIENCE = (
    0.02  # Seconds that a mouse move waits for its ghost; a later one is drawn when it comes.
)


class Request:
    """Calls to the worker of which only the latest matters: one is under way, one waits."""

    def __init__(self, function: Callable[..., Any], deliver: Callable[[Any], None]) -> None:
        self._function, self._deliver = function, deliver
        self._next: tuple[Any, ...] | None = None
        self._pending: Pending[Any] | None = None
        self._wanted = False

    @property
    def is_open(self) -> bool:
        """Whether a reply is still to come."""
        return self._pending is not None or self._next is not None

    def ask(self, *arguments: Any) -> None:
        self._next = arguments

    def drop(self) -> None:
        self._next, self._wanted = None, False

    def poll(self) -> bool:
        if self._pending is None and self._next is not None:
            arguments, self._next, self._wanted = self._next, None, True
            self._pending = engine.worker().call(self._function, *arguments)
        pending, self._pending = self._pending, None
        if pending is None:
            return False
        try:
            while next(pending) is not WAITING:
                pass
            self._pending = pending
        except StopIteration as reply:
            if self._wanted:
                self._deliver(reply.value)
                redraw()
        return self.is_open


class View:
    def __init__(self) -> None:
        self.gap: Gap | None = None
        self.problem = ""
        self.overview: Overview | None = None
        self.ghost: Ghost | None = None
        self.pins = NO_PINS
        self.matches = Matches(np.empty((0, 2, 3)), np.empty(0))
        self.selected: set[Item] = set()
        self.hovered: Handle | None = None
        self.gesture: Gesture | None = None
        self.dragged_path: Floats | None = None
        self._shown: tuple[Any, ...] = ()  # the keys
        self._asked: tuple[Any, ...] = ()  # and all else that the overview depends on
        self._overviews = Request(preview.overview, self._show_overview)
        self._steering = Request(preview.steer, self._show_steered)

    @property
    def is_matching(self) -> bool:
        return self._overviews.is_open

    def follow(self, context: Context) -> None:
        """Keep to the gap at the playhead, and to its pins as they are stored."""
        if self.gesture:
            return
        try:
            self.gap = gap = watch.gap_in_view(context)
            if gap is None:
                raise InktweenError("Put the playhead between two different keys")
            ends = (gap.first, gap.target)
            keys = (gap.shot.subject.uid, *(layer.digest(n) for layer in gap.layers for n in ends))
            asked = (keys, gap.pins_checksum, gap.settings.options, engine.interpreter())
            if keys != self._shown:
                self._clear()
            if asked != self._asked:
                self._shown, self._asked, self.problem = keys, asked, ""
                if gap.pins is None or gap.is_own(gap.pins[0]):
                    self._show_pins(gap.pins[1] if gap.pins else NO_PINS)
                self._overviews.drop()
                self._overviews.ask(keys_of(gap))
        except InktweenError as error:
            self._clear()
            self.gap, self.problem = None, str(error)

    def _clear(self) -> None:
        self._overviews.drop()
        self._shown = self._asked = ()
        self.overview = self.ghost = self.hovered = None
        self.pins = NO_PINS
        self.selected.clear()

    def collect(self) -> bool:
        """Take in the worker's replies, and say whether more are due."""
        try:
            return self._overviews.poll() | self._steering.poll()
        except InktweenError as error:
            if engine.is_started():
                self.problem = str(error)
            else:
                self._asked = ()  # A cancelled run stopped the worker, so ask again.
            redraw()
            return False

    def _show_pins(self, pins: Pins) -> None:
        self.pins, self.hovered = pins, None
        self.selected = {(k, i) for k, i in self.selected if k != "pin" or i < len(pins.ends)}

    def _show_overview(self, overview: Overview) -> None:
        self.overview, self.matches = overview, overview.matches
        self.selected = {item for item in self.selected if item[0] == "pin"}
        if self.gesture is None:
            self.ghost, self.dragged_path = overview.ghost, None
            self._show_pins(overview.pins)

    def _show_steered(self, steered: tuple[Ghost, Floats] | None) -> None:
        if steered:
            self.ghost, self.dragged_path = steered

    def steer(self, side: int, ends: Floats, middle: Floats) -> None:
        self._steering.ask(side, ends, middle)
        deadline = time.perf_counter() + PATIENCE
        while self.collect() and time.perf_counter() < deadline:
            time.sleep(0.0005)

    def end_gesture(self, stored: bool) -> None:
        """After a change, the dragged ghost stays until the full result replaces it."""
        self._steering.drop()
        if not stored and self.gesture and self.overview:
            self.ghost = self.overview.ghost
            self._show_pins(self.gesture.pins_before)
        self.gesture = self.dragged_path = None
        redraw()

    def store(self, gap: Gap, pins: Pins) -> None:
        gap.store_pins(pins)
        self._show_pins(pins)
        watch.changed()
        redraw()

    def paths(self) -> Floats:
        """(N, K, 3) the ways that the pins take; parabolas until the engine has said."""
        starts, stops = self.pins.ends.swapaxes(0, 1)[:, :, None]
        bends = np.nan_to_num(self.pins.middles[:, None] - (starts + stops) / 2)
        t = PATH_TIMES[:, None]
        paths = starts + t * (stops - starts) + 4 * t * (1 - t) * bends
        if self.overview:
            known = dict(zip(_names(self.overview.pins), self.overview.paths, strict=True))
            for path, name in zip(paths, _names(self.pins), strict=True):
                path[:] = known.get(name, path)
        return paths

    def handles(self) -> dict[Handle, Floats]:
        """Everything that can be picked, the pins' ends first."""
        handles: dict[Handle, Floats] = {}
        for index, (ends, path) in enumerate(zip(self.pins.ends, self.paths(), strict=True)):
            for part, place in enumerate((*ends, path[len(path) // 2])):
                handles[("pin", index), part] = place
        for index, ends in enumerate(self.matches.ends):
            for part, place in enumerate(ends):
                handles[("match", index), part] = place
        return handles

    def pick(self, screen: Screen, mouse: Floats) -> Handle | None:
        handles = self.handles()
        if not handles:
            return None
        distances = lengths(screen.to_pixels(np.array(list(handles.values()))) - mouse)
        near = np.flatnonzero(distances < GRAB * screen.scale)
        order = list(handles)
        best = min(near, key=lambda i: (order[i][0][0] != "pin", distances[i]), default=None)
        return None if best is None else order[best]

    def screen(self, context: Context) -> Screen | None:
        """None until there is something to show."""
        self.follow(context)
        if self.gap is None or self.overview is None:
            return None
        return Screen.of(context, self.gap.layers[0].to_world)

    def hover(self, context: Context, mouse: tuple[int, int]) -> None:
        screen = self.screen(context)
        hovered = self.pick(screen, np.array(mouse, float)) if screen else None
        if hovered != self.hovered:
            self.hovered = hovered
            context.region.tag_redraw()

    def chosen(self) -> tuple[list[int], list[int]]:
        """The pins and the matches that are selected, or else under the cursor."""
        items = self.selected or ({self.hovered[0]} if self.hovered else set())
        pins, matches = (sorted(i for k, i in items if k == kind) for kind in ("pin", "match"))
        return pins, matches

    def ghost_time(self, frame: int) -> float:
        """That of the drawing at the playhead; on a key, where that would show nothing, halfway."""
        if watch.breakdown_factor is not None:
            return watch.breakdown_factor
        if self.gesture and self.gesture.time is not None:
            return self.gesture.time
        assert self.gap
        shown = [t for n, t in zip(self.gap.frames, self.gap.times, strict=True) if n <= frame]
        return shown[-1] if shown and frame < self.gap.last else 0.5


def _names(pins: Pins) -> list[bytes]:
    """What tells each pin from the others, and is the same once it has been stored."""
    places = np.hstack([pins.ends.reshape(-1, 6), np.nan_to_num(pins.middles, nan=np.inf)])
    return [row.tobytes() for row in places.astype(np.float32) + 0]  # + 0: no -0.0


view = View()
