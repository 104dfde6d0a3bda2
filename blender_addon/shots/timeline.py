"""One layer's frames: which are keys, and which are ours to replace.

References into Blender's data dangle after an undo, and a window run lasts over many events. So
these classes keep only names, numbers and checksums, and look the data up each time.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import bpy
import numpy as np
from inktween.arrays import Array, Floats
from inktween.drawing import Drawing
from inktween.errors import InktweenError

from .drawings import Palette, read_drawing, stroke_count
from .marks import UNKNOWN, Mark, digest, weights_checksum
from .pictures import is_repainted
from .vertex_groups import read_weights

GENERATED = (
    bpy.types.GreasePencilFrame.bl_rna.properties["keyframe_type"].enum_items["GENERATED"].value
)
WEIGHED_FRAMES, WEIGHED_POINTS = 24, 20_000  # at most, in one reading of vertex weights


class ChangedError(InktweenError):
    """What was being worked on is no longer as it was."""


class Subject:
    """A Grease Pencil object, found again after renaming and undo."""

    def __init__(self, obj: bpy.types.Object) -> None:
        self.name = obj.name
        self.uid, self._data_uid = obj.session_uid, obj.data.session_uid
        self.palette = Palette.of(obj)

    @property
    def object(self) -> bpy.types.Object:
        obj = bpy.data.objects.get(self.name)
        if obj is None or obj.session_uid != self.uid:
            obj = next((each for each in bpy.data.objects if each.session_uid == self.uid), None)
        if obj is None or obj.data.session_uid != self._data_uid:
            raise ChangedError(f"Object '{self.name}' is gone")
        return obj


@dataclass(frozen=True)
class Span:
    """The frames between neighbouring keys. Before the first and after the last, one is None."""

    first: int | None
    last: int | None
    # The key that the span leads to: `last`, except where it closes a cycle.
    target: int | None


@dataclass(frozen=True)
class Kind:
    """What a drawing is made of."""

    has_lines: bool
    pictures: frozenset[int]  # their material slots
    is_picture: bool  # and nothing else

    @classmethod
    def of(cls, drawing: Drawing, palette: Palette) -> Kind:
        pictures = palette.pictures_in(drawing)
        alone = drawing.offsets.tolist() == [0, 4]
        return cls(bool(drawing.line_colors[:, 3].any()), pictures, bool(pictures) and alone)


class Timeline:
    """`weighed` makes painted vertex weights count as edits, which only a run can find out."""

    def __init__(
        self,
        subject: Subject,
        layer: bpy.types.GreasePencilLayer,
        cycle: range | None,
        weighed: bool,
    ) -> None:
        self.subject, self.name, self._cycle = subject, layer.name, cycle
        nodes = list(_with_groups(layer))
        self.locked = any(node.lock for node in nodes)
        self.hidden = any(node.hide for node in nodes)
        self._marks: dict[int, Mark | None] = {}
        self._ours: dict[int, bool] = {}
        self._digests: dict[int, int] = {}
        self._kinds: dict[int, Kind] = {}
        self._weighed = weighed
        self._weights: dict[int, int] = {}  # their checksums
        self.reweighted: set[int] = set()  # inbetweens found to be edited in their weights alone

    @property
    def layer(self) -> bpy.types.GreasePencilLayer:
        layer = self.subject.object.data.layers.get(self.name)
        if layer is None:
            raise ChangedError(f"Layer '{self.name}' is gone")
        return layer

    @property
    def to_world(self) -> Floats:
        layer = self.layer
        if layer.parent is None:
            return np.array(self.subject.object.matrix_world @ layer.matrix_local)
        parent = layer.parent.matrix_world
        if layer.parent.pose and (bone := layer.parent.pose.bones.get(layer.parent_bone)):
            parent = parent @ bone.matrix
        return np.array(parent @ layer.matrix_parent_inverse @ layer.matrix_local)

    def to_space_of(self, other: Timeline) -> Floats:
        """(4, 4) from this layer's coordinates to another's."""
        own, others = self.to_world, other.to_world
        flattened = min(abs(np.linalg.det(own)), abs(np.linalg.det(others))) < 1e-18
        return np.eye(4) if flattened or (own == others).all() else np.linalg.solve(others, own)

    def _of_frames(self, name: str, dtype: type) -> Array:
        """A property of every frame. Blender lists them in the order of their numbers."""
        frames = self.layer.frames
        values: Array = np.empty(len(frames), dtype)
        frames.foreach_get(name, values)
        return values

    @cached_property
    def numbers(self) -> list[int]:
        return self._of_frames("frame_number", np.int32).tolist()

    def _numbers_where(self, chosen: Array) -> list[int]:
        return self._of_frames("frame_number", np.int32)[chosen].tolist()

    @cached_property
    def selected(self) -> list[int]:
        return self._numbers_where(self._of_frames("select", bool))

    def typed(self, generated: bool) -> list[int]:
        """The frames that now have the keyframe type Generated, or else any other."""
        types = self._of_frames("keyframe_type", np.int32)
        return self._numbers_where((types == GENERATED) == generated)

    def frame(self, number: int) -> bpy.types.GreasePencilFrame | None:
        """None at the end of a hold."""
        frame = self.layer.get_frame_at(number)
        if frame is not None and frame.frame_number != number:
            raise ChangedError(f"Frame {number} of layer '{self.name}' is gone")
        return frame

    def source(self, number: int) -> bpy.types.GreasePencilDrawing | None:
        frame = self.frame(number)
        return frame.drawing if frame else None

    def drawing(self, number: int) -> Drawing:
        drawing = read_drawing(self.source(number), self.subject.palette)
        now = digest(drawing)
        if self._digests.setdefault(number, now) != now:
            raise ChangedError(f"Frame {number} of layer '{self.name}' has been edited")
        self._kinds[number] = Kind.of(drawing, self.subject.palette)
        return drawing

    def digest(self, number: int) -> int:
        if number not in self._digests:
            self.drawing(number)
        return self._digests[number]

    def kind(self, number: int) -> Kind:
        if number not in self._kinds:
            self.drawing(number)
        return self._kinds[number]

    def point_count(self, number: int) -> int:
        source = self.source(number)
        return len(source.attributes["position"].data) if source and stroke_count(source) else 0

    def is_empty(self, number: int) -> bool:
        return not stroke_count(self.source(number))

    def _is_as_written(self, number: int, mark: Mark) -> bool:
        obj, palette = self.subject.object, self.subject.palette
        drawing = read_drawing(self.source(number), palette)
        kind = self._kinds[number] = Kind.of(drawing, palette)
        if not mark.fits(drawing, palette) or any(is_repainted(obj, x) for x in kind.pictures):
            return False
        weighable = self._weighed and obj.vertex_groups and mark.weights != UNKNOWN
        if weighable and self._weights_checksum(number) != mark.weights:
            self.reweighted.add(number)
        return number not in self.reweighted

    def _weights_checksum(self, number: int) -> int:
        """Reading weights has a high fixed cost, so the frames that follow are read along."""
        if number not in self._weights:
            count = min(WEIGHED_POINTS // self.point_count(number), WEIGHED_FRAMES) or 1
            following = self.numbers[bisect_left(self.numbers, number) :][:count]
            batch = [other for other in following if not self.is_empty(other)]
            found = read_weights(self.subject.object, list(map(self.source, batch)))
            self._weights.update(zip(batch, map(weights_checksum, found), strict=True))
        return self._weights[number]

    def _borne(self, number: int) -> Mark | None:
        """The mark that a generated frame bears, edited or not."""
        if number not in self._marks:
            frame = self.frame(number)
            generated = frame and frame.keyframe_type == "GENERATED"
            self._marks[number] = Mark.read(self.source(number)) if generated else None
        return self._marks[number]

    def _moved_with_its_gap(self, number: int, mark: Mark) -> bool:
        """Whether it is no copy, and only its gap's inbetweens part it from one of its keys."""
        index, reaches_key = bisect_left(self.numbers, number), False
        sides = ((self.numbers[:index][::-1], mark.first), (self.numbers[index + 1 :], mark.last))
        for beside, key in sides:
            for other in beside:
                sibling = self._borne(other)
                if sibling is None or (sibling.first, sibling.last) != (mark.first, mark.last):
                    reaches_key |= self.digest(other) == key
                    break
                if sibling.frame == mark.frame:
                    return False
        return reaches_key

    def mark(self, number: int) -> Mark | None:
        """The mark of a frame that is ours to replace; None for a key.

        An inbetween may move with its gap. Copied, or taken away from the gap, it is a pose that
        the artist has chosen.
        """
        mark = self._borne(number)
        if mark and number not in self._ours:
            in_place = mark.frame == number or self._moved_with_its_gap(number, mark)
            self._ours[number] = in_place and self._is_as_written(number, mark)
        return mark if mark and self._ours[number] else None

    def read_ahead(self, start: int, end: int) -> Iterator[None]:
        """Examine the spans from `start` to `end`, and one more each way, pausing at each frame."""
        index = bisect_left(self.numbers, start)
        for numbers in (self.numbers[:index][::-1], self.numbers[index:]):
            keys_beyond = 0
            for number in numbers:
                if not self.mark(number):
                    self.digest(number)
                    keys_beyond += not start <= number <= end
                yield
                if keys_beyond == 2:
                    break

    def key_at(self, frame: int) -> int | None:
        """The last key at or before a frame."""
        earlier = range(bisect_right(self.numbers, frame) - 1, -1, -1)
        return next((self.numbers[i] for i in earlier if not self.mark(self.numbers[i])), None)

    def key_after(self, frame: int) -> int | None:
        later = range(bisect_right(self.numbers, frame), len(self.numbers))
        return next((self.numbers[i] for i in later if not self.mark(self.numbers[i])), None)

    def span_at(self, frame: int) -> Span:
        first, last = self.key_at(frame), self.key_after(frame)
        cycle = self._cycle
        if cycle and first is not None and first in cycle and (last is None or last > cycle.stop):
            opening = self.key_at(cycle.start)
            opening = self.key_after(cycle.start) if opening is None else opening
            if opening != first and frame < cycle.stop:
                return Span(first, cycle.stop, opening)
        return Span(first, last, last)

    def spans(self, start: int, end: int) -> Iterator[Span]:
        """The spans that have frames from `start` to `end`."""
        while start <= end:
            span = self.span_at(start)
            yield span
            if (following := self.key_after(start)) is None:
                return
            start = following

    def generated(self, span: Span) -> list[int]:
        """Our frames within a span."""
        end = span.last if span.first is None else self.key_after(span.first)
        low = 0 if span.first is None else bisect_right(self.numbers, span.first)
        return self.numbers[low : None if end is None else bisect_left(self.numbers, end)]


def _with_groups(node: bpy.types.GreasePencilTreeNode) -> Iterator[bpy.types.GreasePencilTreeNode]:
    while node:
        yield node
        node = node.parent_group
