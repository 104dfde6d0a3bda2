"""Drawing the keys, the ghost, the matches, the pins and the spacing chart over the viewport."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import blf
import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from inktween.arrays import Floats
from inktween.errors import InktweenError
from inktween.timing import format_fraction
from mathutils import Matrix

from .. import watch
from .gestures import BoxSelect, PinDrag, TickDrag
from .screen import CHART_HEIGHT, Screen
from .view import MIDDLE, View

Color = Sequence[float]
VEIL = (0.96, 0.96, 0.96, 0.8)  # Fades the scene, so that the same colours read on any.
INK, WHITE, PANEL = (0.05, 0.05, 0.05, 1), (1, 1, 1, 1), (0.16, 0.16, 0.16, 0.92)
DOUBT, REJECTED = (1.0, 0.45, 0.2, 0.13), (0.5, 0.5, 0.5, 0.6)
PIN, SELECTED = (0.8, 0.1, 0.65, 1), (1.0, 0.6, 0.0, 1)
UNSURE_TO_SURE = np.array([(0.9, 0.1, 0.05), (0.85, 0.65, 0.0), (0.1, 0.65, 0.7)])
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
DIAMOND = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])
DISC = np.column_stack([np.cos(np.arange(16) * np.pi / 8), np.sin(np.arange(16) * np.pi / 8)])


@contextmanager
def _projected(matrix: Matrix) -> Iterator[None]:
    with gpu.matrix.push_pop(), gpu.matrix.push_pop_projection():
        gpu.matrix.load_identity()
        gpu.matrix.load_projection_matrix(matrix)
        yield


class Pen:
    """Shapes in a region's pixels, with sizes in the interface's. Colours: one, or one each."""

    def __init__(self, scale: float) -> None:
        self.scale = scale

    def _batch(
        self, shader: gpu.types.GPUShader, kind: str, shapes: Floats, colors: Color | Floats
    ) -> None:
        seen = np.isfinite(shapes).all(axis=(1, 2))
        if seen.any():
            each = np.broadcast_to(np.reshape(colors, (-1, 1, 4)), (*shapes.shape[:2], 4))
            places = np.pad(shapes[seen].reshape(-1, 2), ((0, 0), (0, 1)))
            content = {"pos": places, "color": each[seen].reshape(-1, 4)}
            content = {name: np.ascontiguousarray(v, np.float32) for name, v in content.items()}
            gpu.state.blend_set("ALPHA")
            batch_for_shader(shader, kind, content).draw(shader)

    def _line_shader(self, name: str, width: float) -> gpu.types.GPUShader:
        shader = gpu.shader.from_builtin(name)
        shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
        shader.uniform_float("lineWidth", width * self.scale)
        return shader

    def lines(self, segments: Floats, colors: Color | Floats, width: float) -> None:
        self._batch(self._line_shader("POLYLINE_SMOOTH_COLOR", width), "LINES", segments, colors)

    def drawing(self, segments: Floats, screen: Screen, color: Color, width: float) -> None:
        """Lines (N, 2, 3) in space. They can be very many, so the graphics card projects them."""
        shader = self._line_shader("POLYLINE_UNIFORM_COLOR", width)
        shader.uniform_float("color", color)
        places = np.ascontiguousarray(segments.reshape(-1, 3), np.float32)
        with _projected(Matrix(screen.matrix)):
            gpu.state.blend_set("ALPHA")
            if len(places):
                batch_for_shader(shader, "LINES", {"pos": places}).draw(shader)

    def shapes(self, centres: Floats, outline: Floats, colors: Color | Floats) -> None:
        """A convex outline around each centre."""
        fan = [corner for i in range(1, len(outline) - 1) for corner in (0, i, i + 1)]
        shapes = np.reshape(centres, (-1, 1, 2)) + outline[fan] * self.scale
        self._batch(gpu.shader.from_builtin("SMOOTH_COLOR"), "TRIS", shapes, colors)

    def box(self, corner: Floats, opposite: Floats, color: Color) -> None:
        half = np.subtract(opposite, corner) / 2
        self.shapes(corner + half, SQUARE * half / self.scale, color)

    def text(self, centre: Floats, text: str, color: Color, size: float = 11) -> None:
        blf.size(0, size * self.scale)
        blf.color(0, *color)
        blf.position(0, centre[0] - blf.dimensions(0, text)[0] / 2, centre[1] - 4 * self.scale, 0)
        blf.draw(0, text)


def _key_colors(context: bpy.types.Context) -> list[Color]:
    pencil, theme = context.object.data, context.preferences.themes[0].view_3d
    if pencil.use_ghost_custom_colors:
        return [(*pencil.before_color, 1), (*pencil.after_color, 1)]
    return [(*theme.before_current_frame[:3], 1), (*theme.after_current_frame[:3], 1)]


def _draw_matches(pen: Pen, view: View, screen: Screen, key_colors: list[Color]) -> None:
    ends, confidence = screen.to_pixels(view.matches.ends), view.matches.confidence
    colors = np.ones((len(ends), 4))
    for channel, ramp in enumerate(UNSURE_TO_SURE.T):
        colors[:, channel] = np.interp(confidence, (0.2, 0.5, 0.8), ramp)
    colors[[index for kind, index in view.selected if kind == "match"]] = SELECTED
    pen.lines(screen.to_pixels(view.pins.rejected), REJECTED, 1)
    for middle in screen.to_pixels(view.pins.rejected.mean(axis=1)):
        pen.text(middle, "\N{MULTIPLICATION SIGN}", REJECTED, 14)
    doubt = np.interp(confidence, (0.4, 0.8), (1, 0.45))  # Sure matches step back.
    pen.lines(ends, np.column_stack([colors[:, :3], doubt]), 1.2)
    for side, color in enumerate(key_colors):
        pen.shapes(ends[:, side], DISC * 3.6, colors)
        pen.shapes(ends[:, side], DISC * 1.8, color)


def _draw_pins(pen: Pen, view: View, screen: Screen, key_colors: list[Color]) -> None:
    count, gesture = len(view.pins.ends), view.gesture
    if not count:
        return
    paths = view.paths()
    if isinstance(gesture, PinDrag) and view.dragged_path is not None:
        paths[gesture.index] = view.dragged_path
    paths, ends = screen.to_pixels(paths), screen.to_pixels(view.pins.ends)
    colors = np.array([SELECTED if ("pin", i) in view.selected else PIN for i in range(count)])
    segments = np.stack([paths[:, :-1], paths[:, 1:]], axis=2).reshape(-1, 2, 2)
    pen.lines(segments, np.repeat(colors, paths.shape[1] - 1, axis=0), 2)
    middles = paths[:, paths.shape[1] // 2]
    pen.shapes(middles, DIAMOND * 7, colors)
    pen.shapes(middles[np.isnan(view.pins.middles[:, 0])], DIAMOND * 4, WHITE)
    for side, color in enumerate(key_colors):
        pen.shapes(ends[:, side], DISC * 7, colors)
        pen.shapes(ends[:, side], DISC * 5, WHITE)
        pen.shapes(ends[:, side], DISC * 3.5, color)
    for middle in middles[view.pins.flipped]:
        pen.text(middle + np.array((0, 16 * pen.scale)), "flipped", PIN)


def _draw_chart(pen: Pen, view: View, screen: Screen, frame: int, key_colors: list[Color]) -> None:
    gap, gesture = view.gap, view.gesture
    assert gap
    times = gesture.times if isinstance(gesture, TickDrag) else gap.times
    ticks, keys = screen.on_chart(np.array(times)), screen.on_chart(np.array([0.0, 1.0]))
    up, margin = np.array((0, pen.scale)), np.array((22, CHART_HEIGHT / 2)) * pen.scale
    everything = np.vstack([keys, ticks])
    pen.box(everything.min(axis=0) - margin, everything.max(axis=0) + margin, PANEL)
    pen.lines(keys[None], (0.7, 0.7, 0.7, 1), 1.5)
    held = max((number for number in gap.frames if number <= frame < gap.last), default=None)
    current = gap.frames[gesture.index] if isinstance(gesture, TickDrag) else held
    labelled = list(keys[:, 0])
    for number, share, tick in sorted(
        zip(gap.frames, times, ticks, strict=True), key=lambda each: each[0] != current
    ):
        color: Color = SELECTED if number == current else WHITE
        pen.lines(np.array([[tick - 9 * up, tick + 9 * up]]), color, 2.5)
        if number == current or np.abs(np.subtract(labelled, tick[0])).min() > 28 * pen.scale:
            labelled.append(tick[0])
            pen.text(tick + 19 * up, str(number), color)
            pen.text(tick - 19 * up, format_fraction(share, digits=2), color, 10)
    for key, number, color in zip(keys, (gap.first, gap.last), key_colors, strict=True):
        pen.shapes(key, DIAMOND * 9, WHITE)
        pen.shapes(key, DIAMOND * 7, color)
        pen.text(key + 19 * up, str(number), WHITE)


def _draw_gap(pen: Pen, view: View, screen: Screen, context: bpy.types.Context) -> None:
    assert view.overview and view.ghost
    frame, key_colors = context.scene.frame_current, _key_colors(context)
    correcting = watch.breakdown_factor is None
    if correcting:
        pen.shapes(screen.to_pixels(view.overview.doubts), DISC * 11, DOUBT)
    ghost = view.ghost.at(view.ghost_time(frame))
    for part, strength in enumerate((0.2, 1.0)):
        for key, color in zip(view.overview.keys, key_colors, strict=True):
            pen.drawing(key[part], screen, (*color[:3], 0.85 * strength), 1.6)
        pen.drawing(ghost[part], screen, (*INK[:3], (0.6 if correcting else 1) * strength), 2.4)
    if not correcting:
        return
    if (
        view.hovered
        and not view.gesture
        and (place := view.handles().get(view.hovered)) is not None
    ):
        outline = DIAMOND * 12 if view.hovered[1] == MIDDLE else DISC * 10
        pen.shapes(screen.to_pixels(place), outline, (*SELECTED[:3], 0.5))
    _draw_matches(pen, view, screen, key_colors)
    _draw_pins(pen, view, screen, key_colors)
    if isinstance(view.gesture, BoxSelect):
        pen.box(view.gesture.start, view.gesture.mouse, (*SELECTED[:3], 0.2))
    _draw_chart(pen, view, screen, frame, key_colors)


def draw_veil(view: View, context: bpy.types.Context) -> None:
    """Before Blender draws its own gizmos and text."""
    view.follow(context)
    if view.overview:
        with _projected(Matrix()):
            Pen(1).shapes(np.zeros(2), SQUARE, VEIL)
        gpu.state.blend_set("NONE")


def draw(view: View, context: bpy.types.Context) -> None:
    pen, problem = Pen(context.preferences.system.ui_scale), ""
    try:
        if screen := view.screen(context):
            _draw_gap(pen, view, screen, context)
    except InktweenError as error:
        problem = str(error)
    if note := problem or view.problem or ("Matching..." if view.is_matching else ""):
        place = Screen.of(context, np.eye(4)).on_chart(np.array(0.5))
        place[1] += (CHART_HEIGHT / 2 + 16) * pen.scale
        half = np.array((len(note) * 3.2 + 12, 11)) * pen.scale
        pen.box(place - half, place + half, PANEL)
        pen.text(place, note, WHITE)
    gpu.state.blend_set("NONE")
