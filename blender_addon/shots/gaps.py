"""A shot's gaps: which layers share them, their pins and timing, and whether they are current."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import bpy
import numpy as np
from inktween import limits
from inktween.errors import InktweenError
from inktween.pins import Pins
from inktween.timing import Timing, drawn_frames, spacing

from .drawings import moved
from .marks import Mark, checksum
from .settings import Settings
from .stored import Home, Store, read_pins, write_pins
from .timeline import Span, Subject, Timeline

LOCKED, HIDDEN = "the layer is locked", "the layer is hidden"
NO_KEYS, NO_PREVIOUS, NO_NEXT = (
    "there are no keys",
    "there is no previous key",
    "there is no next key",
)
EMPTY, IDENTICAL = "a key is empty", "the keys are identical"
MIXED = "a picture cannot be inbetweened with strokes"
NO_ROOM = "there is no room between the keys"


class LinkedError(InktweenError):
    """The drawings belong to another file."""


def check_local(obj: bpy.types.Object) -> None:
    data = obj.data
    library = data.library or (data.override_library and data.override_library.reference.library)
    if library:
        raise LinkedError(
            f"'{obj.name}' is linked from {library.filepath}: fill it there, or make it local"
        )


class Shot:
    """One Grease Pencil object, as it is now. Make another after anything may have changed."""

    def __init__(self, obj: bpy.types.Object, settings: Settings, weighed: bool = False) -> None:
        """A shot that frames will be replaced in must be `weighed`: see Timeline."""
        check_local(obj)
        self.subject, self.settings, self._weighed = Subject(obj), settings, weighed
        self.timelines = [
            Timeline(self.subject, layer, settings.cycle, weighed) for layer in obj.data.layers
        ]
        self.store = Store(self.subject, self.timelines)

    def afresh(self) -> Shot:
        return Shot(self.subject.object, self.settings, self._weighed)

    def read_ahead(self, start: int, end: int) -> Iterator[None]:
        """Read, in short steps, what planning between two frames would wait for."""
        for timeline in self.timelines:
            yield from timeline.read_ahead(start, end)

    def timeline(self, name: str) -> Timeline | None:
        return next((timeline for timeline in self.timelines if timeline.name == name), None)

    def gap(self, timeline: Timeline, span: Span) -> Gap | None:
        """The gap of all layers that move between the same keys as this one, if it moves."""

        def shares(other: Timeline) -> bool:
            if (other.hidden, other.locked) != (timeline.hidden, timeline.locked):
                return False
            assert span.first is not None
            if other.span_at(span.first) != span or why_still(other, span):
                return False
            return other is timeline or not any(
                _has_images(each, span) for each in (other, timeline)
            )

        if why_still(timeline, span):
            return None
        assert span.first is not None and span.last is not None and span.target is not None
        layers = tuple(filter(shares, self.timelines))
        return Gap(self, layers, span.first, span.last, span.target, self.settings)


def _has_images(timeline: Timeline, span: Span) -> bool:
    """Whether a span that moves is between two different pictures."""
    assert span.first is not None and span.target is not None
    return timeline.kind(span.first).pictures != timeline.kind(span.target).pictures


def why_still(timeline: Timeline, span: Span) -> str:
    """Why nothing moves in a span; empty if something does."""
    if span.first is None:
        return NO_KEYS if span.target is None else NO_PREVIOUS
    if span.target is None:
        return NO_NEXT
    if timeline.is_empty(span.first) or timeline.is_empty(span.target):
        return EMPTY
    first, last = timeline.kind(span.first), timeline.kind(span.target)
    if first.pictures != last.pictures and not (first.is_picture and last.is_picture):
        return MIXED
    return IDENTICAL if timeline.digest(span.first) == timeline.digest(span.target) else ""


@dataclass(frozen=True)
class Gap:
    """Layers that move between the same two keys. Its space is that of the lowest."""

    shot: Shot
    layers: tuple[Timeline, ...]
    first: int
    last: int
    target: int  # as in Span
    settings: Settings

    @property
    def span(self) -> Span:
        return Span(self.first, self.last, self.target)

    @property
    def frames(self) -> range:
        return drawn_frames(self.first, self.last, self.settings.step)

    @property
    def has_images(self) -> bool:
        return _has_images(self.layers[0], self.span)

    def check_room(self) -> None:
        limits.check(len(self.frames), limits.GAP_FRAMES, "inbetweens in a gap")

    def homes(self) -> Iterator[Home]:
        return self.shot.store.around(self.layers, self.first, self.target)

    def is_own(self, home: Home) -> bool:
        return (home.first, home.last) == (self.first, self.target)

    def _home_with(self, flag: str) -> Home | None:
        entry = self.shot.store.entry
        return next((home for home in self.homes() if getattr(entry(home.index), flag)), None)

    @cached_property
    def timing_home(self) -> Home | None:
        return self._home_with("has_timing")

    @cached_property
    def timing(self) -> Timing:
        home = self.timing_home
        return self.shot.store.entry(home.index).timing.record() if home else self.settings.timing

    @cached_property
    def times(self) -> list[float]:
        """The share of the way at each of `frames`."""
        home = self.timing_home
        charted = (home.first, home.last) if home and not self.is_own(home) else None
        self.check_room()
        return spacing(self.timing, self.first, self.last, self.settings.step, charted)

    @cached_property
    def pins(self) -> tuple[Home, Pins] | None:
        """The pins that apply, and the keys that they join: these two, or two that enclose them."""
        store = self.shot.store
        home = self._home_with("has_pins")
        # Keys that have changed places, or that a cycle passes both ways, share their pins.
        backward = next(store.around(self.layers, self.target, self.first), None)
        swap = (
            home is None
            and backward
            and (backward.first, backward.last) == (self.target, self.first)
        )
        home = backward if swap else home
        if home is None:
            return None
        matrix = home.space.to_space_of(self.layers[0])
        pins = read_pins(store.entry(home.index)).mapped(lambda points: moved(points, matrix))
        if swap:
            home = replace(home, first=home.last, last=home.first)
            pins = replace(pins, ends=pins.ends[:, ::-1], rejected=pins.rejected[:, ::-1])
        return (home, pins) if len(pins.ends) or len(pins.rejected) else None

    @cached_property
    def pins_checksum(self) -> int:
        if self.pins is None:
            return 0
        pins = self.pins[1]
        places = (pins.ends, np.nan_to_num(pins.middles), pins.rejected)
        return checksum(*(part.round(4) + 0 for part in places), pins.flipped)  # + 0: no -0.0

    def claim(self) -> Home:
        return self.shot.store.claim(self.layers, self.first, self.target)

    def store_pins(self, pins: Pins) -> None:
        home = self.claim()
        matrix = self.layers[0].to_space_of(home.space)
        write_pins(self.shot.store.entry(home.index), pins.mapped(lambda p: moved(p, matrix)))

    def has_lines(self, timeline: Timeline) -> bool:
        return any(timeline.kind(frame).has_lines for frame in (self.first, self.target))

    def guides(self) -> list[Gap]:
        """For fills: the gaps of lines, with other keys or locked, that overlap this one."""
        if self.has_images or all(map(self.has_lines, self.layers)):
            return []
        found: dict[tuple[Span, bool], Gap] = {}
        for timeline in self.shot.timelines:
            if timeline in self.layers or timeline.hidden:
                continue
            for span in timeline.spans(self.first, self.last - 1):
                gap = self.shot.gap(timeline, span)
                if gap and gap.has_lines(timeline):
                    found[span, timeline.locked] = gap
        return list(found.values())

    def recipe(self, timeline: Timeline) -> int:
        """A checksum of what a layer's inbetweens are out of date without."""
        keys = (timeline.digest(self.first), timeline.digest(self.target), self.last - self.first)
        total = checksum(keys, np.round(np.array(self.times), 5) + 0, self.pins_checksum)
        if not self.has_lines(timeline):
            for guide in self.guides():
                for layer in filter(guide.has_lines, guide.layers):
                    # Added, so that locking a layer, which regroups the guides, changes nothing.
                    total += checksum(guide.recipe(layer), guide.first - self.first)
        return checksum(total)

    def marks(self, timeline: Timeline) -> dict[int, Mark]:
        marks = {number: timeline.mark(number) for number in timeline.generated(self.span)}
        return {number: mark for number, mark in marks.items() if mark}

    def is_current(self, timeline: Timeline) -> bool:
        """Whether the layer's inbetweens are those that the gap's settings would make."""
        marks, recipe = self.marks(timeline), self.recipe(timeline)
        return list(marks) == list(self.frames) and all(m.recipe == recipe for m in marks.values())
