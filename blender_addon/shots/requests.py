"""Gathering what the engine needs for a gap into plain records."""

from __future__ import annotations

from dataclasses import replace

import bpy
import numpy as np
from inktween import limits
from inktween.drawing import Drawing
from inktween.errors import InktweenError
from inktween.jobs import Guide, Job, Key, Keys, OuterPins
from inktween.lines import PAGE
from inktween.pins import Pins
from inktween.plane import Plane

from .camera import Projection
from .drawings import moved, selected_strokes, transformed
from .gaps import Gap, why_still
from .pictures import read_picture
from .planning import Task
from .timeline import Timeline
from .vertex_groups import read_weights, with_weights


def _drawing(layer: Timeline, number: int, space: Timeline) -> Drawing:
    drawing = layer.drawing(number)
    arrays = (drawing.positions, *drawing.point_attributes.values())
    if not all(np.isfinite(values).all() for values in arrays):
        raise InktweenError(
            f"the key at frame {number} of '{layer.name}' has a point that is not finite"
        )
    return transformed(drawing, layer.to_space_of(space))


def _key(gap: Gap, frame: int, space: Timeline) -> Key:
    """The gap's layers as they show at a frame; a layer with no key by then shows its first."""
    shown = [layer.key_at(frame) for layer in gap.layers]
    numbers = [gap.first if number is None else number for number in shown]
    points = sum(layer.point_count(n) for layer, n in zip(gap.layers, numbers, strict=True))
    limits.check(points, limits.KEY_POINTS, "points in a key")
    return tuple(_drawing(layer, n, space) for layer, n in zip(gap.layers, numbers, strict=True))


def _with_rest_held(gap: Gap, first: Key, last: Key) -> Key:
    """The last key's selected strokes, among the first key's unselected ones."""
    held = []
    for layer, start, end in zip(gap.layers, first, last, strict=True):
        still = np.flatnonzero(~selected_strokes(layer.source(gap.first), start))
        moving = np.flatnonzero(selected_strokes(layer.source(gap.target), end))
        heights = np.concatenate([still / start.stroke_count, moving / end.stroke_count])
        both = Drawing.join([start.take(still), end.take(moving)])
        held.append(both.take(np.argsort(heights, kind="stable")))
    return tuple(held)


def _pins(gap: Gap, space: Timeline) -> Pins | OuterPins | None:
    if gap.pins is None:
        return None
    home, pins = gap.pins
    matrix = gap.layers[0].to_space_of(space)
    pins = pins.mapped(lambda points: moved(points, matrix))
    if gap.is_own(home):
        return pins
    starts = [span.first for span in home.timeline.spans(home.first, home.last)]
    layer = home.timeline
    frames = [
        frame
        for frame in starts
        if frame is not None and not layer.is_empty(frame)
        if layer.kind(frame).is_picture == layer.kind(gap.first).is_picture
    ]
    if (frames[0], frames[-1]) != (home.first, home.last):
        return None  # Pins on strokes cannot be followed onto pictures, nor the other way.
    keys, obj = tuple(_key(gap, frame, space) for frame in frames), gap.shot.subject.object
    shown = tuple(read_picture(obj, key[0]) for key in keys) if gap.has_images else keys
    return OuterPins(pins, shown, tuple(frames), frames.index(gap.first))


def _neighbour(gap: Gap, space: Timeline, later: bool) -> tuple[Key, float] | None:
    """The nearest key beyond one end of the gap that any of its layers moves to or from."""
    cycle = gap.settings.cycle
    frame = gap.target if later else gap.first - 1
    if cycle and frame not in cycle:
        frame = cycle[(frame - cycle.start) % len(cycle)]
    found = []
    for layer in gap.layers:
        span = layer.span_at(frame)
        if not why_still(layer, span):
            assert span.first is not None and span.last is not None and span.target is not None
            found.append((span.last - span.first, span.target if later else span.first))
    if not found:
        return None
    length, key = min(found)
    return _key(gap, key, space), length / (gap.last - gap.first)


def keys_of(gap: Gap, space: Timeline | None = None, weighted: bool = False) -> Keys:
    """In the space of a layer, by default the gap's own; `weighted` adds the vertex groups."""
    space, obj = space or gap.layers[0], gap.shot.subject.object
    first, last = _key(gap, gap.first, space), _key(gap, gap.target, space)
    options, pins = gap.settings.options, _pins(gap, space)
    if gap.has_images:
        pictures = read_picture(obj, first[0]), read_picture(obj, last[0])
        return Keys(first, last, options, pins, pictures=pictures)
    if weighted and obj.vertex_groups:
        sources = [layer.source(key) for key in (gap.first, gap.target) for layer in gap.layers]
        both = tuple(map(with_weights, first + last, read_weights(obj, sources)))
        first, last = both[: len(first)], both[len(first) :]
    if gap.settings.selected_strokes:
        last = _with_rest_held(gap, first, last)
    smooth = options.path == "smooth"
    before, after = (_neighbour(gap, space, later) if smooth else None for later in (False, True))
    return Keys(first, last, options, pins, before, after)


def _pixels_per_unit(gap: Gap, keys: Keys) -> float:
    """As many as the render has at the keys; without a camera, enough to fill its height."""
    scene, drawings = bpy.context.scene, [layer.positions for layer in keys.first + keys.last]
    plane = Plane.fit(drawings)
    camera = Projection.of_render(scene, gap.layers[0].to_world)
    seen = (
        camera.pixels_per_unit(np.concatenate(drawings).mean(axis=0), plane) if camera else np.nan
    )
    return seen if seen > 0 else plane.scale * scene.render.resolution_y / PAGE


def _check_no_holdout(obj: bpy.types.Object, keys: Keys) -> None:
    used = {
        n for key in keys.first + keys.last for n in key.stroke_values("material_index").tolist()
    }
    for number, slot in enumerate(obj.material_slots):
        style = slot.material.grease_pencil if number in used and slot.material else None
        if style and (style.use_stroke_holdout or style.use_fill_holdout):
            raise InktweenError(
                f"a picture cannot hold out as material '{slot.name}' does: use strokes output"
            )


def _schedule(gap: Gap) -> tuple[tuple[int, ...], tuple[float, ...]]:
    return (gap.first, *gap.frames, gap.last), (0.0, *gap.times, 1.0)


def job_of(task: Task) -> Job:
    gap = task.gap
    assert gap
    frames, times = _schedule(gap)
    if task.breakdown:
        frames, times = (gap.first, task.breakdown[0], gap.last), (0.0, task.breakdown[1], 1.0)
    guides = [Guide(keys_of(guide, gap.layers[0]), *_schedule(guide)) for guide in gap.guides()]
    job = Job(keys_of(gap, weighted=True), frames, times, tuple(guides))
    if gap.settings.options.output == "raster":
        _check_no_holdout(gap.shot.subject.object, job.keys)
        return replace(job, pixels_per_unit=_pixels_per_unit(gap, job.keys))
    return job
