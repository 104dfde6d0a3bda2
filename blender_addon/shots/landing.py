"""The one place where frames are added to a timeline or removed from it.

All that takes time is done beforehand, in steps that leave the file alone, so that the change
itself is one short call, or for thousands of frames a few.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import bpy
from inktween.jobs import Picture
from inktween.worker import WAITING, Pending

from ..compat import Place, check_frames_can_be_removed
from . import marks
from .changes import NewFrame, stage_drawing
from .drawings import used_slots
from .gaps import Shot
from .pictures import fill_slots, picture_drawing
from .staging import Stage
from .timeline import Timeline

AT_ONCE = 1000  # Frames. Blender takes longer for each one the more that a layer has.


class Landing:
    """A change to one object. It holds only while the object stays as `shot` found it."""

    def __init__(self, shot: Shot, stage: Stage) -> None:
        self._shot, self._stage = shot, stage
        self._old: set[Place] = set()
        self._new: list[NewFrame] = []
        self._spans: list[tuple[set[Place], slice]] = []  # the old frames of each, and its new ones
        self._reused: set[Place] = set()  # old frames that only get a new drawing
        self._materials: dict[int, bpy.types.Material] = {}  # by slot
        self._spare_slots: list[int] = []
        self.removed = 0  # frames, so far

    def add(self, old: Mapping[Timeline, Sequence[int]], new: Sequence[NewFrame]) -> None:
        places = {(layer.name, number) for layer, numbers in old.items() for number in numbers}
        self._old |= places
        self._spans.append((places, slice(len(self._new), len(self._new) + len(new))))
        self._new += new

    def prepare(self) -> Pending[None]:
        yield from self._find_spare_slots()
        palette, layers = self._shot.subject.palette.copy(), self._shot.subject.object.data.layers
        for index, new in enumerate(self._new):
            place = new.layer, new.number
            taken = place in self._old
            # Another frame may share the old drawing, and must keep it.
            if taken and layers[new.layer].get_frame_at(new.number).drawing.user_count == 1:
                self._reused.add(place)
            if isinstance(picture := new.content, Picture):
                material = self._stage.material(place, "{} {}".format(*place), picture.data)
                slot = self._spare_slots.pop(0) if self._spare_slots else palette.slot_count
                palette.assign(slot, material)
                self._materials[slot] = material
                drawing = picture_drawing(picture.corners, slot)
                staged = stage_drawing(self._stage, drawing, {}, new.mark, palette)
                self._new[index] = replace(new, content=staged)
            yield
        if self._materials and not bpy.app.background:
            yield from self._load_pictures()
        going = self._old - self._reused
        yield from check_frames_can_be_removed(self._shot.subject.object.data, going)

    def _load_pictures(self) -> Pending[None]:
        """Else the first redraw would decode them all."""
        yield WAITING  # New materials cause a redraw, which the slow first load must not join.
        for material in self._materials.values():
            material.grease_pencil.fill_image.gl_load()
            yield

    def _find_spare_slots(self) -> Iterator[None]:
        """Those of the old pictures, unless a frame that stays uses them too."""
        layers = {layer.name: layer for layer in self._shot.timelines}
        spare = {slot for name, number in self._old for slot in layers[name].kind(number).pictures}
        if not spare:
            return
        every = {(name, number) for name, layer in layers.items() for number in layer.numbers}
        for name, number in every - self._old:
            spare -= used_slots(layers[name].source(number))
            yield
        self._spare_slots = sorted(spare)

    @property
    def is_large(self) -> bool:
        return len(self._old) - len(self._reused) + len(self._new) > AT_ONCE

    def apply(self) -> Iterator[None]:
        """A large change pauses between spans. Pictures never do, as they trade their slots."""
        going = self._old - self._reused
        for timeline in self._shot.timelines:
            for number in timeline.reweighted if not (timeline.locked or timeline.hidden) else ():
                marks.disown(timeline.source(number))  # The panel cannot read weights.
        pausing = self.is_large and not (self._materials or self._spare_slots)
        for old, new in self._spans:
            self._replace(going & old, self._new[new])
            going -= old
            if pausing:
                yield
        obj = self._shot.subject.object
        self._stage.hand_over(self._materials.values())
        fill_slots(obj, self._materials, self._spare_slots)
        obj.data.update_tag()

    def _replace(self, going: set[Place], frames: Sequence[NewFrame]) -> None:
        layers = {layer.name: layer for layer in self._shot.subject.object.data.layers}
        for name, number in sorted(going, reverse=True):
            layers[name].frames.remove(number)
        for new in frames:
            layer, reused = layers[new.layer], (new.layer, new.number) in self._reused
            frame = layer.get_frame_at(new.number) if reused else layer.frames.new(new.number)
            frame.drawing = new.content
            frame.keyframe_type, frame.select = "GENERATED" if new.mark else "BREAKDOWN", False
        self.removed += len(going)
