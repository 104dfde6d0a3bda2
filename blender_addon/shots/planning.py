"""Deciding what a run will do, as a list of tasks, before anything is computed or written."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import bpy

from . import gaps
from .drawings import selected_strokes
from .gaps import Gap, Shot, why_still
from .settings import OUTPUTS
from .timeline import Span, Timeline

EVER = (-(2**31), 2**31)
NO_SELECTION = "no stroke is selected in one of the keys"
Spans = Callable[[Timeline], Iterable[Span]]


@dataclass(frozen=True)
class Task:
    """Some layers' frames between two keys: filled as `gap`, or else skipped for a `reason`."""

    shot: Shot
    layers: tuple[Timeline, ...]
    span: Span
    gap: Gap | None = None
    reason: str = ""
    breakdown: tuple[int, float] | None = None  # Draw only this frame, at this share, as a key.

    @property
    def frames(self) -> list[int]:
        """Those that it draws."""
        return [self.breakdown[0]] if self.breakdown else list(self.gap.frames if self.gap else ())

    @property
    def clears(self) -> bool:
        """Whether the inbetweens that are there now go."""
        return not self.breakdown and self.reason not in (gaps.LOCKED, gaps.HIDDEN, NO_SELECTION)

    @property
    def place(self) -> str:
        names = ", ".join(f"'{layer.name}'" for layer in self.layers)
        return f"'{self.shot.subject.name}', {names}, frames {self.span.first} to {self.span.last}"


def between(start: int, end: int) -> Spans:
    """The spans that reach in between two frames."""
    return lambda timeline: timeline.spans(start, max(start, end - 1))


def at_frame(layers: Sequence[Timeline], frame: int) -> Spans:
    """The span after a frame. On the last key of all, which was likely just drawn, that before."""
    usable = (layer for layer in layers if not (layer.locked or layer.hidden))
    if any(not why_still(layer, layer.span_at(frame)) for layer in usable):
        return lambda timeline: [timeline.span_at(frame)]

    def spans_of(timeline: Timeline) -> list[Span]:
        span = timeline.span_at(frame)
        if span.first == frame and span.last is None:
            earlier = timeline.span_at(frame - 1)
            return [span if earlier.first is None else earlier]
        return [span]

    return spans_of


def between_selected(timeline: Timeline) -> list[Span]:
    """Spans with both keys selected; else all between selected keys; else that after the one."""
    keys = [number for number in timeline.selected if not timeline.mark(number)]
    if not keys:
        return []
    enclosed = list(between(keys[0], keys[-1])(timeline))
    if (after := timeline.span_at(keys[-1])).target in keys and after not in enclosed:
        enclosed.append(after)
    return [span for span in enclosed if {span.first, span.target} <= set(keys)] or enclosed


def chosen_layers(shot: Shot) -> list[Timeline]:
    if shot.settings.layers == "ALL":
        return shot.timelines
    active = shot.subject.object.data.layers.active
    return [timeline for timeline in shot.timelines if active and timeline.name == active.name]


def reach(shot: Shot, scene: bpy.types.Scene) -> tuple[int, int]:
    """Two frames that the chosen spans lie around."""
    if shot.settings.scope == "GAP":
        return scene.frame_current, scene.frame_current
    if shot.settings.scope == "SELECTED":
        selected = [number for layer in chosen_layers(shot) for number in layer.selected]
        return min(selected, default=0), max(selected, default=0)
    if scene.use_preview_range:
        return scene.frame_preview_start, scene.frame_preview_end
    return scene.frame_start, scene.frame_end + bool(shot.settings.cycle)


def chosen_spans(shot: Shot, start: int, end: int) -> Spans:
    if shot.settings.scope == "GAP":
        return at_frame(chosen_layers(shot), start)
    return between_selected if shot.settings.scope == "SELECTED" else between(start, end)


def _has_selection(layer: Timeline, gap: Gap) -> bool:
    keys = (gap.first, gap.target)
    return all(selected_strokes(layer.source(key), layer.drawing(key)).any() for key in keys)


def plan(shot: Shot, layers: Sequence[Timeline], spans: Spans) -> Iterator[Task]:
    """A task for each span of the layers. Layers that move between the same keys share one."""
    seen: set[tuple[Timeline, Span]] = set()
    for layer in layers:
        for span in spans(layer):
            if (layer, span) in seen:
                continue
            barred = gaps.HIDDEN if layer.hidden else gaps.LOCKED if layer.locked else ""
            gap = None if barred else shot.gap(layer, span)
            if gap is None:
                yield Task(shot, (layer,), span, reason=barred or why_still(layer, span))
                continue
            sharing = tuple(other for other in gap.layers if other in layers)
            if shot.settings.scope == "SELECTED":
                sharing = tuple(other for other in sharing if span in spans(other))
            seen.update(itertools.product(sharing, [span]))
            moving = sharing
            if shot.settings.selected_strokes:
                moving = tuple(other for other in sharing if _has_selection(other, gap))
            if not moving or not gap.frames:
                yield Task(shot, sharing, span, reason=gaps.NO_ROOM if moving else NO_SELECTION)
            else:
                yield Task(shot, moving, span, gap)


def plan_scope(shot: Shot, scene: bpy.types.Scene) -> Iterator[Task | None]:
    """None stands for a pause, so that a window can breathe."""
    bounds = reach(shot, scene)
    yield from shot.read_ahead(*bounds)
    yield from plan(shot, chosen_layers(shot), chosen_spans(shot, *bounds))


def tasks_in_scope(shot: Shot, scene: bpy.types.Scene) -> list[Task]:
    return list(filter(None, plan_scope(shot, scene)))


@dataclass(frozen=True)
class State:
    """How a task's frames stand on the timeline now."""

    task: Task  # with the step and output that they were made with
    confidence: float | None  # None where nothing has been generated
    outdated: bool

    @property
    def bounds(self) -> tuple[int, int]:
        """The keys' frames; without a key on one side, as far as the layer has frames."""
        span, numbers = self.task.span, self.task.layers[0].numbers
        first = numbers[0] if span.first is None else span.first
        return first, numbers[-1] if span.last is None else span.last


def survey(shot: Shot) -> Iterator[State]:
    """The state of every span of the unlocked, visible layers."""
    shot.settings = replace(shot.settings, scope="RANGE", selected_strokes=False)
    for task in plan(shot, shot.timelines, between(*EVER)):
        if not task.clears:
            continue
        made = {layer: layer.generated(task.span) for layer in task.layers}
        made = {layer: numbers for layer, numbers in made.items() if numbers}
        if not made:
            yield State(task, None, outdated=False)
            continue
        layer, numbers = next(iter(made.items()))
        mark, gap = layer.mark(numbers[0]), shot.gap(layer, task.span)
        assert mark
        if gap:
            options = replace(shot.settings.options, output=OUTPUTS[mark.output])
            gap = replace(gap, settings=replace(shot.settings, step=mark.step, options=options))
        current = gap is not None and all(map(gap.is_current, made))
        filled = Task(shot, tuple(made), task.span, gap) if gap and gap.frames else None
        task = filled or replace(task, gap=None, reason=task.reason or gaps.NO_ROOM)
        yield State(task, mark.confidence / 1000, outdated=not current)


def plan_outdated(shot: Shot) -> Iterator[Task | None]:
    yield from shot.read_ahead(*EVER)
    yield from (state.task if state.outdated else None for state in survey(shot))


def gap_in_view(shot: Shot, frame: int) -> Gap | None:
    """The gap at a frame that the tools work on: the active layer's, or else the topmost."""
    active = shot.subject.object.data.layers.active
    layers = [layer for layer in shot.timelines[::-1] if not (layer.locked or layer.hidden)]
    layers.sort(key=lambda layer: not active or layer.name != active.name)
    spans = at_frame(layers, frame)
    found = (shot.gap(layer, span) for layer in layers for span in spans(layer))
    return next(filter(None, found), None)


def why_nothing(tasks: Sequence[Task]) -> str:
    """The most telling reason that no task has a gap to fill."""
    if not tasks:
        return "no keys are chosen"

    def rank(task: Task) -> int:
        if task.reason in (gaps.LOCKED, gaps.HIDDEN):
            return 1 if not why_still(task.layers[0], task.span) else 5
        ranks = {gaps.IDENTICAL: 2, gaps.NO_NEXT: 3, gaps.NO_PREVIOUS: 3, gaps.NO_KEYS: 6}
        return ranks.get(task.reason, 0)

    task = min(tasks, key=rank)
    return f"{task.reason} (layer '{task.layers[0].name}')"
