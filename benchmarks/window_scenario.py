"""What window.py runs inside Blender. It prints rows of a table."""

import sys
import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, ClassVar

import addon_utils
import bpy
import numpy as np

sys.path.append(str(Path(__file__).parent))
import pen
import shots

PACKAGE = "bl_ext.user_default.inktween"
CASES = [  # gaps, inbetweens in each, strokes, output
    (1, 5, 100, "strokes"),
    (20, 5, 100, "strokes"),
    (200, 5, 20, "strokes"),
    (200, 23, 20, "strokes"),
    (2, 23, 2000, "strokes"),
    (4, 23, 100, "traced"),
    (4, 23, 100, "raster"),
    (40, 5, 20, "raster"),
]


def heading(*cells: str) -> None:
    print(f"|\n| {' | '.join(cells)} |\n{'|---' * len(cells)}|")


def row(work: str, seconds: float) -> None:
    print(f"| {work} | {1000 * seconds:.0f} ms |", flush=True)


def timed(owner: Any, name: str) -> list[float]:
    """The durations of all later calls to a method."""
    durations: list[float] = []
    method: Callable[..., Any] = getattr(owner, name)

    def timing(*arguments: Any, **named: Any) -> Any:
        start = time.perf_counter()
        try:
            return method(*arguments, **named)
        finally:
            durations.append(time.perf_counter() - start)

    setattr(owner, name, timing)
    return durations


def run(**settings: Any) -> Iterator[None]:
    with pen.in_viewport():
        bpy.ops.inktween.generate("INVOKE_DEFAULT", True, **settings)
    yield from pen.until(lambda: not pen.window().modal_operators)


def timed_run(work: str) -> Iterator[None]:
    """Until the frames are on the timeline, and before software OpenGL has drawn them."""
    owner, ended = pen.addon("ui.generate").Generating, []
    conclude, start = owner.conclude, time.perf_counter()

    def concluding(*arguments: Any) -> Any:
        ended.append(time.perf_counter())
        return conclude(*arguments)

    owner.conclude = concluding
    yield from run()
    owner.conclude = conclude
    row(work, ended[0] - start)
    yield from pen.pause(5)


def enable_again() -> None:
    addon_utils.disable(PACKAGE)
    for name in [name for name in sys.modules if name.startswith((PACKAGE, "inktween"))]:
        del sys.modules[name]
    start = time.perf_counter()
    addon_utils.enable(PACKAGE, default_set=True)
    row("Enabling the add-on", time.perf_counter() - start)


def drag_a_pin(drawing: str, pins: int = 0) -> Iterator[None]:
    """With its snapping and the lines to draw, but not OpenGL's own work."""
    with pen.in_viewport():
        bpy.ops.inktween.match_points()
    view, gestures = pen.addon("ui.match_points.view").view, pen.addon("ui.match_points.gestures")
    yield from pen.pause(3)
    yield from pen.until(lambda: view.overview and not view.is_matching)
    ends = np.stack([view.ghost.points(0, t) for t in (0, 1)], axis=1)
    if pins:
        view.store(view.gap, type(view.pins).of(ends[:: len(ends) // pins][:pins]))
        yield from pen.until(lambda: len(view.overview.paths) == pins)
    with pen.in_viewport():
        screen = view.screen(bpy.context)
    place, waits = ends[len(ends) // 2, 0], []
    anchors = [gestures.Anchor(side, place) for side in (0, 1)]
    snaps = gestures.Snaps(view.overview, screen)
    drag = gestures.PinDrag(view, snaps, screen.to_pixels(place), anchors, None)
    for _ in range(40):
        drag.mouse = np.add(drag.mouse, (1, 0.5))
        start = time.perf_counter()
        drag.drag(snapping=True)
        while view.collect():
            time.sleep(0.0005)
        view.ghost.at(0.5)
        view.paths()
        waits.append(time.perf_counter() - start)
    row(f"Mouse move to new ghost, {drawing} (median)", float(np.median(waits)))
    with pen.in_viewport():
        bpy.ops.inktween.match_points()
    yield from pen.pause(3)


class Listener(bpy.types.Operator):
    """Notes when a key press gets past a run, as the artist's own tools would see it."""

    bl_idname, bl_label = "wm.inktween_listener", "Listener"
    heard: ClassVar[list[float]] = []

    def invoke(self, context: Any, event: Any) -> set[str]:
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        if event.type == "F19":
            self.heard.append(time.perf_counter())
        return {"PASS_THROUGH"}


def longest_wait(busy: Callable[[], object]) -> Generator[float, None, float]:
    """Of a key that is pressed all the time, until a little after the window has been `busy`."""
    Listener.heard[:], steps_after = [time.perf_counter()], 0
    while steps_after < 5:
        pen.send("F19", "PRESS", pen.in_window((5, 5)))
        steps_after = 0 if busy() else steps_after + 1
        yield 0.001  # A longer pause would skip a turn of Blender's loop, and count it as a wait.
    return float(np.diff(Listener.heard).max())


def curls(strokes: int, key: int) -> list[Any]:
    design, size = np.random.default_rng(0), 170 / np.sqrt(strokes)
    lines = [
        shots.loop(design.uniform(120, 600, 2), size, 40 + key, design.uniform(0, 7))[:25]
        for _ in range(strokes)
    ]
    return [line + 22 * np.sin(line[:, ::-1] / 120 + 1.3 * key) for line in lines]


def long_shot(gaps: int, inbetweens: int, strokes: int) -> Iterator[None]:
    """Two keys in turn, so that the engine's cache hands over frames as fast as it ever can."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    yield from pen.pause()
    span = inbetweens + 1
    with pen.in_viewport():
        shots.add_object(Lines={1 + key * span: curls(strokes, key) for key in (0, 1)})
        for frame in shots.layer().frames:  # as a pen leaves them
            shots.set_values(frame.drawing, "vertex_color", "FLOAT_COLOR", "POINT", (0, 0, 1, 0.1))
            shots.set_values(frame.drawing, "delta_time", "FLOAT", "POINT", 0.5)
        for key in range(2, gaps + 1):
            source = shots.drawing(1 + key % 2 * span)
            shots.layer().frames.new(1 + key * span).drawing = source
        shots.add_camera()
        bpy.context.scene.frame_end, bpy.context.scene.frame_current = 1 + gaps * span, 2
        bpy.ops.view3d.view_axis(type="FRONT")
        pen.area().spaces.active.overlay.show_overlays = False
        bpy.ops.ed.undo_push()
    yield from pen.open_sidebar()
    yield from pen.pause(10)


def waits(
    slices: list[float], gaps: int, inbetweens: int, strokes: int, output: str
) -> Iterator[float | None]:
    yield from long_shot(gaps, inbetweens, strokes)
    with pen.in_viewport():
        bpy.ops.wm.inktween_listener("INVOKE_DEFAULT")
    cells = []
    for operator in (bpy.ops.inktween.generate, bpy.ops.inktween.generate, bpy.ops.inktween.clear):
        slices.clear()
        with pen.in_viewport():
            operator("INVOKE_DEFAULT", True, scope="RANGE", output=output)
        wait = yield from longest_wait(lambda: len(pen.window().modal_operators) > 1)
        cells.append(f"{1000 * max(wait, slices[0]):.0f} ({1000 * max(slices):.0f})")
        made = 0 if len(cells) == 3 else gaps * inbetweens
        assert len(shots.generated()) == made
        if len(cells) == 2:
            bpy.context.view_layer.objects.active.data.update_tag()
            with pen.in_viewport():
                start = time.perf_counter()
                bpy.ops.ed.undo_push()
                pushed = time.perf_counter() - start
            pen.region().tag_redraw()
            any_edit = pushed + (yield from longest_wait(lambda: False))
    case = f"{gaps} x {inbetweens}, {strokes} strokes, {output}"
    print(f"| {case} | {' | '.join(cells)} | {1000 * any_edit:.0f} |", flush=True)


@pen.scenario
def timings() -> Iterator[None]:
    heading("Work", "Time")
    enable_again()
    bpy.ops.wm.open_mainfile(filepath="inktween_demo.blend", load_ui=False)
    yield from pen.pause(4)
    yield from run()  # Python compiles the libraries, once after they are installed.
    pen.addon("engine").stop()
    yield from timed_run("First click, from a menu: the worker must start")
    pen.addon("engine").stop()
    yield from pen.open_sidebar()
    reached = time.monotonic() + 3
    yield from pen.until(lambda: time.monotonic() > reached)
    yield from timed_run("First click, 3 s after the panel appears")
    bpy.context.scene.inktween.timing.kind = "SLOW_IN"
    yield from timed_run("A retime")
    yield from drag_a_pin("this shot")
    for strokes, pins in (100, 200), (2000, 0):
        yield from long_shot(1, 5, strokes)
        yield from drag_a_pin(f"{strokes} strokes, {pins} pins", pins)


@pen.scenario
def input_during_runs() -> Iterator[float | None]:
    """In brackets: the longest stretch of the add-on's own code. The rest is Blender's."""
    slices = timed(pen.addon("ui.stepped").Stepped, "_advance")
    bpy.utils.register_class(Listener)
    heading("Longest wait of input, ms", "Generate", "Again", "Clear", "Any edit, afterwards")
    for case in CASES:
        yield from waits(slices, *case)


pen.PATIENCE = 300
pen.play()
