"""The one place where frames are added to a timeline or removed from it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from inktween.arrays import Floats
from inktween.drawing import Drawing
from inktween.jobs import Filled, Picture

from ..compat import STROKE_FILLS
from . import marks
from .drawings import attribute_types, moved, read_drawing, transformed, write_drawing
from .gaps import Gap, Shot
from .pictures import add_picture
from .planning import Task
from .settings import OUTPUTS
from .timeline import ChangedError, Span, Timeline
from .vertex_groups import without_weights, write_weights


@dataclass(frozen=True)
class Made:
    """What the engine made for a task, and how its layers stood at the time."""

    filled: Filled
    recipes: tuple[int, ...]  # of the task's layers
    to_layers: list[Floats]  # from the gap's space, for each of the gap's layers


def replaceable(layer: Timeline, span: Span) -> list[int]:
    """Our frames in a span, and those of its gap that a moved key has left just outside it."""
    numbers = layer.generated(span)
    if span.first is None or span.target is None:
        return numbers
    keys = (layer.digest(span.first), layer.digest(span.target))
    assert span.last is not None
    for beside in {layer.span_at(span.first - 1), layer.span_at(span.last)} - {span}:
        ends = (end for end in (beside.first, beside.target) if end is not None)
        if tuple(map(layer.digest, ends)) == keys:
            continue  # a repeat of this gap, with inbetweens of its own
        for number in layer.generated(beside):
            if (mark := layer.mark(number)) and (mark.first, mark.last) == keys:
                numbers.append(number)
    return sorted(set(numbers))


class Change:
    """A task's effect on the timeline, checked against the object as it is now."""

    def __init__(self, task: Task, made: Made | None, now: Shot) -> None:
        self.task, self.made = task, made
        layers = [now.timeline(layer.name) for layer in task.layers]
        self.layers = [layer for layer in layers if layer and not (layer.locked or layer.hidden)]
        inside = task.span.first if task.span.first is not None else -(2**31)
        if len(self.layers) < len(layers) or any(
            x.span_at(inside) != task.span for x in self.layers
        ):
            raise ChangedError("its layers or keys changed during the run")
        self.gap = None
        if made and task.gap:
            gap = now.gap(self.layers[0], task.span)
            self.gap = gap and replace(gap, settings=task.gap.settings)
            if not self.gap or tuple(map(self.gap.recipe, self.layers)) != made.recipes:
                raise ChangedError("its keys, pins or timing changed during the run")
        self.old = [replaceable(layer, task.span) for layer in self.layers]
        if task.breakdown:
            self.old = [[n for n in numbers if n == task.breakdown[0]] for numbers in self.old]

    def remove(self) -> tuple[int, set[int]]:
        """How many frames went, and the slots of their pictures."""
        removed, slots = 0, set[int]()
        for layer, numbers in zip(self.layers, self.old, strict=True):
            for number in numbers:
                # A neighbouring task may have claimed a stray as well.
                if (frame := layer.layer.get_frame_at(number)) and frame.frame_number == number:
                    if layer.subject.palette.pictures:
                        slots |= layer.kind(number).pictures
                    layer.layer.frames.remove(number)
                    removed += 1
        return removed, slots

    def write(self, free_slots: list[int]) -> Iterator[None]:
        """Add the new frames, pausing after each."""
        if not (self.made and self.gap and self.task.gap):
            return
        planned, breakdown = self.task.gap, self.task.breakdown
        numbers = [breakdown[0]] if breakdown else planned.frames
        for layer, old, recipe in zip(
            self.layers, self.task.layers, self.made.recipes, strict=True
        ):
            index = planned.layers.index(old)
            keys = (layer.source(planned.first), layer.source(planned.target))
            types = attribute_types(keys[0]) | attribute_types(keys[1])
            for number, results in zip(numbers, self.made.filled.frames, strict=True):
                drawing = _drawing(
                    results[index], self.made.to_layers[index], layer, number, free_slots
                )
                frame = layer.layer.frames.new(number)
                frame.keyframe_type, frame.select = "BREAKDOWN" if breakdown else "GENERATED", False
                write_drawing(frame.drawing, without_weights(drawing), types)
                write_weights(frame.drawing, drawing)
                if not breakdown:
                    _mark(self.gap, layer, number, recipe, self.made.filled.confidence)
                yield


def _drawing(
    result: Drawing | Picture, to_layer: Floats, layer: Timeline, number: int, free_slots: list[int]
) -> Drawing:
    if isinstance(result, Drawing):
        return transformed(result, to_layer)
    picture, subject = replace(result, corners=moved(result.corners, to_layer)), layer.subject
    return add_picture(
        subject.object, subject.palette, picture, f"{layer.name} {number}", free_slots
    )


def _mark(gap: Gap, layer: Timeline, number: int, recipe: int, confidence: float) -> None:
    target, palette = layer.source(number), layer.subject.palette
    marks.Mark(
        marks.VERSION,
        *marks.contents(read_drawing(target, palette), palette),
        stroke_fills=STROKE_FILLS,
        frame=number,
        first=layer.digest(gap.first),
        last=layer.digest(gap.target),
        recipe=recipe,
        step=gap.settings.step,
        output=OUTPUTS.index(gap.settings.options.output),
        confidence=round(confidence * 1000),
    ).write(target)
