"""The pins and timing that belong to pairs of keys, and how those keys are found again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from inktween import limits
from inktween.pins import Pins

from . import marks
from .timeline import ChangedError, Subject, Timeline

FORMAT = 1
NO_PINS = Pins.of(np.empty((0, 2, 3)))


@dataclass(frozen=True)
class Home:
    """Two keys of a layer that a stored entry belongs to."""

    index: int  # of the entry
    timeline: Timeline
    first: int
    last: int
    space: Timeline  # the layer whose coordinates the entry's pins are in


class Store:
    def __init__(self, subject: Subject, timelines: Sequence[Timeline]) -> None:
        self._subject, self._timelines = subject, timelines

    @property
    def _entries(self) -> Any:
        return self._subject.object.data.inktween_gaps

    def entry(self, index: int) -> Any:
        if index >= len(self._entries):
            raise ChangedError("The gap's pins or timing are gone")
        return self._entries[index]

    @cached_property
    def _tagged(self) -> dict[tuple[str, int], list[int]]:
        """The frames that have each tag, by layer and tag.

        The generated frames are many, and are searched only if a key is found nowhere else.
        """
        anchors = [anchor for entry in self._entries for anchor in entry.anchors]
        noted, wanted = {anchor.frame for anchor in anchors}, {anchor.tag for anchor in anchors}
        tagged = defaultdict(list)

        def search(timeline: Timeline, numbers: Iterable[int]) -> None:
            for number in numbers:
                for tag in marks.tags(timeline.source(number)):
                    tagged[timeline.name, tag].append(number)

        generated = {timeline: set(timeline.typed(generated=True)) for timeline in self._timelines}
        for timeline, numbers in generated.items():
            search(timeline, [*timeline.typed(generated=False), *numbers & noted])
        if wanted - {tag for _, tag in tagged}:
            for timeline, numbers in generated.items():
                search(timeline, numbers - noted)
        return tagged

    def _key(self, timeline: Timeline, anchor: Any) -> int | None:
        def unlikeness(frame: int) -> tuple[bool, bool, int]:
            moved_by = abs(frame - anchor.frame)
            return moved_by > 0, timeline.digest(frame) != anchor.digest, moved_by

        frames = self._tagged.get((timeline.name, anchor.tag), ())
        return frames[0] if len(frames) == 1 else min(frames, key=unlikeness, default=None)

    @cached_property
    def homes(self) -> list[Home]:
        """An entry whose keys are gone has none, and waits for them."""
        homes: list[Home] = []
        for index, entry in enumerate(self._entries):
            marks.check_version(entry.version, FORMAT, f"'{self._subject.name}' has pins or timing")
            found: list[Home] = []
            anchors = list(entry.anchors)
            for ends in zip(anchors[::2], anchors[1::2], strict=True):
                for timeline in self._timelines:
                    first, last = (self._key(timeline, anchor) for anchor in ends)
                    if first is not None and last is not None and first != last:
                        space = found[0].space if found else timeline
                        found.append(Home(index, timeline, first, last, space))
            homes += found
        return homes

    def around(self, layers: Sequence[Timeline], first: int, last: int) -> Iterator[Home]:
        """The homes that are these two keys, then those that enclose them, the nearest first."""
        own = [home for home in self.homes if home.timeline in layers]
        yield from (home for home in own if (home.first, home.last) == (first, last))
        outer = (home for home in own if home.first <= first < last <= home.last)
        yield from sorted(outer, key=lambda home: home.last - home.first)

    def claim(self, layers: Sequence[Timeline], first: int, last: int) -> Home:
        """The entry of two keys, made if need be. This is the only thing that writes to a key."""
        home = next(self.around(layers, first, last), None)
        if home is None or (home.first, home.last) != (first, last):
            self._entries.add().version = FORMAT
            home = Home(len(self._entries) - 1, layers[0], first, last, layers[0])
        known = {other.timeline for other in self.homes if other.index == home.index}
        joining = [layer for layer in layers if layer not in known]
        self.homes.extend(Home(home.index, layer, first, last, home.space) for layer in joining)
        self._anchor_all()
        return home

    def _anchor_all(self) -> None:
        """Give every pinned key a tag of its own, and note where all of them are now."""
        keys = {(home.timeline, frame) for home in self.homes for frame in (home.first, home.last)}
        for timeline, frame in keys:
            tags = marks.tags(timeline.source(frame))
            if [self._tagged[timeline.name, tag] for tag in tags] != [[frame]]:
                marks.retag(timeline.source(frame))
        self.__dict__.pop("_tagged", None)
        for index in {home.index for home in self.homes}:
            self.entry(index).anchors.clear()
        for home in self.homes:
            for frame in (home.first, home.last):
                anchor = self.entry(home.index).anchors.add()
                (anchor.tag,) = marks.tags(home.timeline.source(frame))
                anchor.frame, anchor.digest = frame, home.timeline.digest(frame)


def read_pins(entry: Any) -> Pins:
    def ends(pins: Any) -> np.ndarray:
        return np.array([(pin.first, pin.last) for pin in pins], float).reshape(-1, 2, 3)

    middles = [pin.middle if pin.bent else (np.nan,) * 3 for pin in entry.pins]
    flipped = np.array([pin.flipped for pin in entry.pins], bool)
    return Pins(ends(entry.pins), np.array(middles).reshape(-1, 3), flipped, ends(entry.rejected))


def write_pins(entry: Any, pins: Pins) -> None:
    limits.check(max(len(pins.ends), len(pins.rejected)), limits.GAP_PINS, "pins in a gap")
    entry.has_pins = True
    for collection, pairs in ((entry.pins, pins.ends), (entry.rejected, pins.rejected)):
        collection.clear()
        for ends in pairs:
            pin = collection.add()
            pin.first, pin.last = ends
    for pin, middle, flipped in zip(entry.pins, pins.middles, pins.flipped, strict=True):
        pin.bent, pin.flipped = bool(np.isfinite(middle).all()), bool(flipped)
        pin.middle = np.nan_to_num(middle)
