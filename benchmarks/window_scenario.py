"""What window.py runs inside Blender. It prints rows of a table."""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import addon_utils
import bpy
import numpy as np

sys.path.append(str(Path(__file__).parent))
import pen

PACKAGE = "bl_ext.user_default.inktween"
GAPS = 20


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
    conclude, start = owner._conclude, time.perf_counter()

    def concluding(*arguments: Any) -> Any:
        ended.append(time.perf_counter())
        return conclude(*arguments)

    owner._conclude = concluding
    yield from run()
    owner._conclude = conclude
    row(work, ended[0] - start)
    yield from pen.pause(5)


def enable_again() -> None:
    addon_utils.disable(PACKAGE)
    for name in [name for name in sys.modules if name.startswith((PACKAGE, "inktween"))]:
        del sys.modules[name]
    start = time.perf_counter()
    addon_utils.enable(PACKAGE, default_set=True)
    row("Enabling the add-on", time.perf_counter() - start)


def drag_a_pin() -> Iterator[None]:
    with pen.in_viewport():
        bpy.ops.inktween.match_points()
    view = pen.addon("ui.match_points.view").view
    yield from pen.until(lambda: view.overview and not view.is_matching)
    ends, waits = view.matches.ends[0].copy(), []
    for _ in range(40):
        ends[1] += view.overview.ghost.plane.shift_in_space(np.array([2.0, 1.0]))
        start = time.perf_counter()
        view.steer(0, ends, np.full(3, np.nan))
        while view.collect():
            time.sleep(0.0005)
        view.ghost.at(0.5)
        waits.append(time.perf_counter() - start)
    row("Mouse move to new ghost, before OpenGL draws it (median)", float(np.median(waits)))
    with pen.in_viewport():
        bpy.ops.inktween.match_points()


def lengthen_the_shot() -> None:
    for layer in bpy.context.view_layer.objects.active.data.layers:
        keys = [f.frame_number for f in layer.frames if f.keyframe_type != "GENERATED"]
        for gap in range(GAPS + 1):
            layer.frames.copy(keys[gap % 2], 1000 + 6 * gap)
    bpy.context.scene.frame_end, bpy.context.scene.frame_start = 1000 + 6 * GAPS, 1000


@pen.scenario
def timings() -> Iterator[None]:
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
    yield from drag_a_pin()
    lengthen_the_shot()
    slices = timed(pen.addon("ui.base").Stepped, "_advance")
    for _ in range(2):
        yield from run(scope="RANGE", cycle=False)
    row(f"Longest freeze while {GAPS} gaps are filled, and filled again", max(slices))


pen.PATIENCE = 300
pen.play()
