"""What a task's result does to the timeline, and whether that still applies."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import bpy
from inktween.drawing import Drawing
from inktween.jobs import Filled, Picture

from ..compat import STROKE_FILLS
from . import marks
from .drawings import Palette, attribute_types, moved, read_drawing, transformed
from .gaps import Shot
from .planning import Task
from .settings import OUTPUTS
from .staging import Stage
from .timeline import ChangedError, Span, Timeline
from .vertex_groups import weights_of


@dataclass(frozen=True)
class NewFrame:
    layer: str
    number: int
    content: bpy.types.GreasePencilDrawing | Picture  # A picture is staged once it has a slot.
    mark: marks.Mark | None  # None for a breakdown, which is a key


def stage_drawing(
    stage: Stage, drawing: Drawing, types: dict[str, str], mark: marks.Mark | None, palette: Palette
) -> bpy.types.GreasePencilDrawing:
    """The mark gets the checksums of the drawing as Blender holds it."""
    staged = stage.add(drawing, types)
    if mark:
        by_slot, by_name = marks.contents(read_drawing(staged, palette), palette)
        weights = marks.weights_checksum(weights_of(drawing))
        replace(mark, by_slot=by_slot, by_name=by_name, weights=weights).write(staged)
    return staged


class Made:
    """A task's new frames. It is begun with the job, to note how the layers stand at that time."""

    def __init__(self, task: Task) -> None:
        assert task.gap
        self.task, self.gap = task, task.gap
        self.recipes = tuple(map(self.gap.recipe, task.layers))
        self.groups = self.gap.shot.subject.object.vertex_groups.keys()
        self.frames: list[NewFrame] = []
        self._to_layers = [self.gap.layers[0].to_space_of(layer) for layer in task.layers]
        self._types = [
            attribute_types(layer.source(self.gap.first))
            | attribute_types(layer.source(self.gap.target))
            for layer in task.layers
        ]

    def take(self, filled: Filled, stage: Stage) -> Iterator[None]:
        """Stage the engine's result, pausing after each drawing."""
        gap, task = self.gap, self.task
        for layer, recipe, to_layer, types in zip(
            task.layers, self.recipes, self._to_layers, self._types, strict=True
        ):
            for number, results in zip(task.frames, filled.frames, strict=True):
                mark = None if task.breakdown else self._mark(layer, number, recipe, filled)
                result = results[gap.layers.index(layer)]
                if isinstance(result, Picture):
                    content = replace(result, corners=moved(result.corners, to_layer))
                else:
                    drawing = transformed(result, to_layer)
                    content = stage_drawing(stage, drawing, types, mark, layer.subject.palette)
                self.frames.append(NewFrame(layer.name, number, content, mark))
                yield

    def _mark(self, layer: Timeline, number: int, recipe: int, filled: Filled) -> marks.Mark:
        return marks.Mark(
            by_slot=0,
            by_name=0,
            stroke_fills=STROKE_FILLS,
            frame=number,
            first=layer.digest(self.gap.first),
            last=layer.digest(self.gap.target),
            recipe=recipe,
            step=self.gap.settings.step,
            output=OUTPUTS.index(self.gap.settings.options.output),
            confidence=round(filled.confidence * 1000),
        )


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


def outgoing(task: Task, made: Made | None, now: Shot) -> dict[Timeline, list[int]]:
    """The frames that a task replaces, in the object as it is now. Raises if it has changed."""
    found = [now.timeline(layer.name) for layer in task.layers]
    layers = [layer for layer in found if layer and not (layer.locked or layer.hidden)]
    inside = task.span.first if task.span.first is not None else -(2**31)
    if len(layers) < len(found) or any(layer.span_at(inside) != task.span for layer in layers):
        raise ChangedError("its layers or keys changed during the run")
    if made:
        gap = now.gap(layers[0], task.span)
        gap = gap and replace(gap, settings=made.gap.settings)
        if not gap or tuple(map(gap.recipe, layers)) != made.recipes:
            raise ChangedError("its keys, pins or timing changed during the run")
        if not set(made.groups) <= set(now.subject.object.vertex_groups.keys()):
            raise ChangedError("its vertex groups changed during the run")
    return {
        layer: [n for n in replaceable(layer, task.span) if not task.breakdown or n in task.frames]
        for layer in layers
    }
