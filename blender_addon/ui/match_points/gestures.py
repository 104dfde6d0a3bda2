"""What a press and drag means, by where it starts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from bpy.types import Context, Event
from inktween.arrays import Floats
from inktween.jobs.preview import Overview
from inktween.lines import lengths
from inktween.timing import REACH, format_fraction

from ...shots.gaps import Gap
from .. import watch
from . import edits
from .screen import CHART_HEIGHT, Screen, Segments
from .view import GRAB, MIDDLE, Handle, View

# In interface pixels.
CLICK = 4  # A pen moves this far in a mere tap.
LINE_SNAP, LANDMARK_SNAP, TICK_SNAP = 14, 8, 3
PREFERENCE = 3  # How much nearer a later reading of a drag must be, to win.
ROUND_SHARES = np.union1d(np.arange(9) / 8, np.arange(4) / 3)


def _mouse(event: Event) -> Floats:
    return np.array([event.mouse_region_x, event.mouse_region_y], float)


class Gesture:
    time: float | None = None  # of the ghost, where the gesture decides that

    def __init__(self, view: View, screen: Screen, start: Floats) -> None:
        self.view, self.screen = view, screen
        self.start = self.mouse = start
        self.dragged = False
        self.pins_before = view.pins

    def move(self, event: Event) -> None:
        self.mouse = _mouse(event)
        self.dragged |= bool(lengths(self.mouse - self.start) > CLICK * self.screen.scale)
        if self.dragged:
            self.drag(snapping=not event.ctrl)

    def drag(self, snapping: bool) -> None:
        """Show what releasing here would do."""

    def release(self, gap: Callable[[], Gap]) -> bool:
        """Whether anything was stored in the gap."""
        return False


class BoxSelect(Gesture):
    def release(self, gap: Callable[[], Gap]) -> bool:
        low, high = np.sort([self.start, self.mouse], axis=0)
        for (item, part), place in self.view.handles().items():
            pixel = self.screen.to_pixels(place)
            if part != MIDDLE and ((low <= pixel) & (pixel <= high)).all():
                self.view.selected.add(item)
        return False


class TickDrag(Gesture):
    def __init__(self, view: View, screen: Screen, start: Floats, index: int) -> None:
        super().__init__(view, screen, start)
        assert view.gap
        self.index, self.times = index, list(view.gap.times)
        self._origin = self.time = self.times[index]

    def drag(self, snapping: bool) -> None:
        width = self.screen.chart_width
        share = float(np.clip(self._origin + (self.mouse - self.start)[0] / width, *REACH))
        round_share = ROUND_SHARES[np.abs(ROUND_SHARES - share).argmin()]
        if snapping and abs(round_share - share) * width < TICK_SNAP * self.screen.scale:
            share = float(round_share)
        self.time = self.times[self.index] = share

    def release(self, gap: Callable[[], Gap]) -> bool:
        if self.dragged:
            fresh = gap()
            entry = fresh.shot.store.entry(fresh.claim().index)
            entry.has_timing, entry.timing.kind = True, "FRACTIONS"
            entry.timing.fractions = " ".join(map(format_fraction, self.times))
            watch.changed()
        return self.dragged


@dataclass(frozen=True)
class Snaps:
    """Each key's lines, and its corners and stroke ends, on the screen."""

    overview: Overview
    screen: Screen

    @cached_property
    def lines(self) -> list[Segments]:
        return [Segments(self.screen, np.concatenate(own)) for own in self.overview.keys]

    @cached_property
    def _landmarks(self) -> list[Segments]:
        return [Segments(self.screen, own[:, None].repeat(2, 1)) for own in self.overview.landmarks]

    def at(self, side: int, mouse: Floats) -> Floats | None:
        """The corner, stroke end or line of a key that the cursor is on."""
        for targets, reach in ((self._landmarks, LANDMARK_SNAP), (self.lines, LINE_SNAP)):
            distance, place = targets[side].nearest(mouse)
            if distance < reach:
                return place
        return None


@dataclass(frozen=True)
class Anchor:
    """The end of a pin that stays, while the other is dragged over the other key."""

    side: int
    place: Floats


class PinDrag(Gesture):
    """Moves the pin `index`, or makes one.

    Where lines of both keys lie together, or a match ends on the place that was pressed, the press
    can be read in several ways. Which key the cursor is over decides among these `anchors`.
    """

    def __init__(
        self, view: View, snaps: Snaps, start: Floats, anchors: list[Anchor], index: int | None
    ) -> None:
        super().__init__(view, snaps.screen, start)
        self.anchors, self._before, self._snaps = anchors, view.pins, snaps
        self.index = len(view.pins.ends) if index is None else index
        if index is None:
            self._before = edits.with_added(view.pins, np.zeros((1, 2, 3)))

    def drag(self, snapping: bool) -> None:
        view, screen = self.view, self.screen
        assert view.overview
        misses = [
            min(self._snaps.lines[1 - anchor.side].nearest(self.mouse)[0], LINE_SNAP)
            + PREFERENCE * n
            for n, anchor in enumerate(self.anchors)
        ]
        anchor = self.anchors[int(np.argmin(misses))]
        target = self._snaps.at(1 - anchor.side, self.mouse) if snapping else None
        if target is None:
            target = screen.to_plane(self.mouse, view.overview.ghost.plane, anchor.place)
        ends = np.array([anchor.place, target][:: 1 - 2 * anchor.side])
        shift = (ends - self._before.ends[self.index]).mean(axis=0)
        self._show(anchor.side, ends, self._before.middles[self.index] + shift)

    def _show(self, side: int, ends: Floats, middle: Floats) -> None:
        if np.isfinite(ends).all() and not np.isinf(middle).any():
            self.view.pins = edits.with_moved(self._before, self.index, ends, middle)
            self.view.selected = {("pin", self.index)}
            self.view.steer(side, ends, middle)

    def release(self, gap: Callable[[], Gap]) -> bool:
        if self.dragged:
            self.view.store(gap(), self.view.pins)
        return self.dragged


class PathDrag(PinDrag):
    def drag(self, snapping: bool) -> None:
        assert self.view.overview
        ends = self._before.ends[self.index]
        plane = self.view.overview.ghost.plane
        self._show(0, ends, self.screen.to_plane(self.mouse, plane, ends.mean(axis=0)))


def _tick_at(view: View, screen: Screen, mouse: Floats) -> int | None:
    assert view.gap
    across, up = np.abs(screen.on_chart(np.array(view.gap.times)) - mouse).T / screen.scale
    near = np.flatnonzero((across < GRAB) & (up < CHART_HEIGHT / 2))
    return int(near[across[near].argmin()]) if len(near) else None


def _anchors(view: View, snaps: Snaps, mouse: Floats, handle: Handle | None) -> list[Anchor]:
    if handle:
        (kind, index), part = handle
        ends = (view.pins if kind == "pin" else view.matches).ends[index]
        if part == MIDDLE:
            return []
        moving = Anchor(1 - part, ends[1 - part])
        return [moving] if kind == "pin" else [moving, Anchor(part, ends[part])]
    sides = sorted((0, 1), key=lambda side: snaps.lines[side].nearest(mouse)[0] + PREFERENCE * side)
    places = ((side, snaps.at(side, mouse)) for side in sides)
    return [Anchor(side, place) for side, place in places if place is not None]


def start_gesture(view: View, context: Context, event: Event, extend: bool) -> Gesture | None:
    screen, mouse = view.screen(context), _mouse(event)
    if screen is None:
        return None
    if (tick := _tick_at(view, screen, mouse)) is not None:
        return TickDrag(view, screen, mouse, tick)
    handle = view.pick(screen, mouse)
    pressed = {handle[0]} if handle else set()
    view.selected = view.selected ^ pressed if extend else pressed
    assert view.overview
    snaps = Snaps(view.overview, screen)
    anchors = _anchors(view, snaps, mouse, handle)
    if extend or not (handle or anchors):
        return BoxSelect(view, screen, mouse) if not handle else Gesture(view, screen, mouse)
    index = handle[0][1] if handle and handle[0][0] == "pin" else None
    return (PinDrag if anchors else PathDrag)(view, snaps, mouse, anchors, index)
