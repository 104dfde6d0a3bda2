"""What an animator does in a window. Blender runs this file; test_window.py reads the outcomes."""

import os
import signal
import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.append(str(Path(__file__).parent))
import pen
import shots
from pen import click, drag, idle, on_screen, press, scenario, undo, until

LEFT_TOP, RIGHT_TOP = np.array([(200, 160), (500, 160)])  # of the balls on the first key
DOWN = np.array((0, 300))


def view():
    return pen.addon("ui.match_points.view").view


def matched():
    yield from pen.pause()
    yield from until(lambda: view().overview and not view().is_matching)


def pins():
    entries = bpy.context.view_layer.objects.active.data.inktween_gaps
    return [shots.in_pixels([pin.first, pin.last]) for entry in entries for pin in entry.pins]


def near(found, expected, within=2):
    return (
        np.shape(found) == np.shape(expected)
        and np.abs(np.subtract(found, expected)).max() < within
    )


def new_shot(keys, mode="OBJECT", frame=3):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    yield from pen.pause()
    with pen.in_viewport():
        shots.add_object(Lines=keys).select_set(True)
        bpy.context.scene.frame_current = frame
        bpy.ops.view3d.view_axis(type="FRONT")
        pen.region().data.view_distance = 11
        pen.area().spaces.active.overlay.show_overlays = False
        bpy.ops.object.mode_set(mode=mode)
        bpy.ops.wm.tool_set_by_id(name="builtin.cursor")
        bpy.ops.ed.undo_push(message="Keys")
    yield from pen.open_sidebar()


def two_balls(mode="OBJECT"):
    def balls(y, count):
        return [shots.loop((x, y), 40, count, -np.pi / 2) for x in (200, 500)]

    yield from new_shot({1: balls(200, 41), 5: balls(500, 45)}, mode)


def generate():
    yield from click("inktween.generate")
    yield from idle()


@scenario
def generate_undo_redo_and_clear_in_every_mode():
    for mode in ("PAINT_GREASE_PENCIL", "EDIT", "OBJECT"):
        yield from new_shot(shots.sliding([1, 5], (30, 0)), mode)
        keys = shots.snapshot()
        bpy.ops.wm.save_as_mainfile(filepath=str(Path("keys.blend").absolute()), copy=True)
        yield from generate()
        filled = shots.snapshot()
        bpy.ops.wm.save_as_mainfile(filepath=str(Path("clicked.blend").absolute()), copy=True)
        assert near([shots.travelled(n, 1, 5) for n in shots.generated()], [0.25, 0.5, 0.75], 0.005)
        yield from undo()
        assert shots.snapshot() == keys, mode
        yield from undo(redo=True)
        assert shots.snapshot() == filled, mode
        yield from click("inktween.clear")
        yield from idle()
        assert shots.snapshot() == keys, mode


@scenario
def escape_and_a_dying_worker_write_nothing():
    yield from new_shot(shots.sliding(range(1, 1000, 3), (0.2, 0)))
    bpy.context.scene.inktween.scope, bpy.context.scene.frame_end = "RANGE", 1000
    keys, watch = shots.snapshot(), pen.addon("ui.watch")
    for upset in ("escape", "death"):
        yield from click("inktween.generate")
        yield from until(lambda: watch.progress and watch.progress[0] >= 1)
        if upset == "escape":
            yield from press("ESC")
        else:
            os.kill(pen.addon("engine").worker().pid, signal.SIGTERM)
        yield from idle()
        assert shots.snapshot() == keys and watch.progress is None, upset
        yield from press("ESC")
    yield from click("inktween.generate")
    yield from until(lambda: watch.progress)
    yield from two_balls()  # Another file, during a run.
    assert watch.progress is None and shots.numbers() == [1, 5]


@scenario
def the_artist_works_until_a_run_lands_and_one_undo_reverts_it():
    yield from new_shot(shots.sliding([1, 13], (5, 0)), "PAINT_GREASE_PENCIL")
    bpy.context.view_layer.objects.active.vertex_groups.new(name="Arm")
    shots.drawing(1).set_vertex_weights("Arm", [0, 1], [0.5, 0.5])
    for key in range(25, 200, 12):
        source = shots.drawing(key - 24)
        shots.layer().frames.new(key).drawing = source
    settings, watch = bpy.context.scene.inktween, pen.addon("ui.watch")
    settings.scope = "RANGE"
    yield from generate()
    settings.timing.kind = "SLOW_IN"
    yield from click("inktween.generate")
    yield from until(lambda: watch.progress and watch.progress[0] == 16)
    shots.nudge(5, (0, 30))
    bpy.context.view_layer.objects.active.data.update_tag()
    with pen.in_viewport():
        bpy.ops.ed.undo_push(message="A correction")
    corrected = shots.snapshot()
    yield from idle()
    assert shots.snapshot(range(14)) == {k: v for k, v in corrected.items() if k[1] < 14}
    assert near(shots.travelled(182, 181, 193), 0.5, 0.005)
    yield from undo()
    assert shots.snapshot() == corrected
    with pen.in_viewport():
        bpy.context.scene.frame_current = 240
        bpy.ops.inktween.weakest("INVOKE_DEFAULT")
    yield from idle()
    assert bpy.context.scene.frame_current < 193


@scenario
def a_run_that_lands_in_parts_is_finished_despite_escape_and_is_one_undo_step():
    yield from new_shot(shots.sliding([1, 25], (1, 0)))
    for key in range(49, 2500, 24):
        source = shots.drawing(key - 48)
        shots.layer().frames.new(key).drawing = source
    bpy.context.scene.inktween.scope, bpy.context.scene.frame_end = "RANGE", 2500
    with pen.in_viewport():
        bpy.ops.ed.undo_push(message="More keys")
    keys = shots.numbers()
    yield from click("inktween.generate")
    yield from until(lambda: len(shots.layer().frames) > len(keys))
    assert len(shots.layer().frames) < keys[-1]
    pen.send("ESC", "PRESS", pen.in_window((300, 300)))
    yield from idle()
    assert shots.numbers() == list(range(1, keys[-1] + 1))
    yield from undo()
    assert shots.numbers() == keys


@scenario
def clear_leaves_the_end_of_a_hold_as_it_is():
    yield from new_shot(shots.sliding([1, 3, 11]), frame=4)
    with pen.in_viewport():
        bpy.ops.grease_pencil.insert_blank_frame(duration=2)
    bpy.context.scene.frame_current = 2
    ended = shots.layer().get_frame_at(7) is None  # Newer versions keep no ends.
    yield from generate()
    yield from click("inktween.clear")
    yield from idle()
    assert (shots.layer().get_frame_at(7) is None) == ended
    assert shots.generated() == ([2] if ended else [])
    yield from press("ESC")


@scenario
def add_drag_bend_and_delete_pins():
    yield from two_balls("PAINT_GREASE_PENCIL")
    bpy.context.scene.inktween.path = "straight"
    yield from click("inktween.match_points")
    yield from matched()
    keys = shots.snapshot(hidden=False)

    yield from drag(on_screen(LEFT_TOP), on_screen(RIGHT_TOP + DOWN), release=False)
    crossing = (LEFT_TOP + RIGHT_TOP + DOWN) / 2

    def ghost_misses():
        return np.linalg.norm(shots.in_pixels(view().ghost.at(0.5).lines) - crossing, axis=-1).min()

    yield from until(lambda: ghost_misses() < 12)
    assert pins() == []
    pen.send("LEFTMOUSE", "RELEASE", on_screen(RIGHT_TOP + DOWN))
    yield from matched()
    yield from drag(on_screen(LEFT_TOP + DOWN), on_screen(RIGHT_TOP))  # from the last key
    yield from matched()
    crossed = [(LEFT_TOP, RIGHT_TOP + DOWN), (RIGHT_TOP, LEFT_TOP + DOWN)]
    assert near(pins(), crossed, 10), pins()
    assert shots.snapshot(hidden=False) == keys
    yield from generate()
    assert all(shots.distance_to(pin.mean(axis=0), 3) < 0.5 for pin in pins())

    yield from drag(on_screen(pins()[0][1]), on_screen((545, 500)))
    yield from matched()
    assert near(pins()[0][1], (540, 500), 3), pins()  # snapped to the line
    yield from undo()
    assert near(pins(), crossed, 10)
    yield from undo(redo=True)
    yield from matched()

    yield from drag(on_screen(pins()[0].mean(axis=0)), on_screen((480, 260)))
    yield from matched()
    yield from click("inktween.update")
    yield from idle()
    assert shots.distance_to((480, 260), 3) < 1.5

    yield from press("F", on_screen(pins()[0][0]))
    assert bpy.context.view_layer.objects.active.data.inktween_gaps[0].pins[0].flipped
    yield from press("X", on_screen(pins()[0][0]))
    assert near(pins(), crossed[1:], 10)
    yield from matched()
    yield from drag(on_screen((80, 80)), on_screen((620, 300)))
    yield from press("X")
    assert pins() == [] and bpy.context.view_layer.objects.active


@scenario
def automatic_matches_in_a_tilted_view_of_a_moved_object():
    yield from two_balls()
    obj, space = bpy.context.view_layer.objects.active, pen.region().data
    obj.location, obj.rotation_euler, obj.scale = (0.5, 1, 0), (0.2, 0.5, 0.3), (0.9, 0.9, 0.9)
    space.view_perspective, space.view_distance = "PERSP", 13
    bpy.context.preferences.view.ui_scale = 1.25
    try:
        yield from pen.pause()
        yield from click("inktween.match_points")
        yield from matched()
        rejected = shots.in_pixels(view().matches.ends[0])
        yield from press("X", on_screen(rejected[0]))
        yield from matched()
        assert len(obj.data.inktween_gaps[0].rejected) == 1
        assert not any(near(ends, rejected) for ends in shots.in_pixels(view().matches.ends))

        start, end = shots.in_pixels(view().matches.ends[-1])
        other_ball = (200 if end[0] > 350 else 500) - 40, 500
        yield from drag(on_screen(end), on_screen(other_ball))
        assert near(pins(), [(start, other_ball)], 3), pins()
    finally:
        bpy.context.preferences.view.ui_scale = 1


@scenario
def drag_a_tick_and_choose_a_breakdown():
    yield from new_shot(shots.sliding([1, 5], (50, 0)))
    yield from click("inktween.match_points")
    yield from matched()
    with pen.in_viewport():
        ticks = pen.in_window(view().screen(bpy.context).on_chart(np.array([0.25, 1 / 8])))
    yield from drag(*ticks)
    yield from press("RET")
    yield from idle()
    assert near([shots.travelled(n, 1, 5) for n in (2, 3, 4)], [1 / 8, 1 / 2, 3 / 4], 0.005)

    start = pen.in_window((400, 400))
    yield from pen.hover(start)
    with pen.in_viewport():
        bpy.ops.inktween.breakdown("INVOKE_DEFAULT")
    yield from press("LEFTMOUSE", start + np.array((80, 0)))
    yield from idle()
    assert shots.numbers(kind="BREAKDOWN") == [3]
    assert near(shots.travelled(3, 1, 5), 0.7, 0.01)


@scenario
def the_panel_names_a_mistyped_chart_while_it_is_in_use():
    yield from new_shot(shots.sliding([1, 5], (50, 0)))
    timing, panel = bpy.context.scene.inktween.timing, pen.addon("ui.panels").INKTWEEN_PT_main
    timing.kind = "FRACTIONS"
    yield from until(pen.addon("ui.watch").is_settled)
    yield from pen.pause(10)
    timing.fractions = "1/4, haf, 3/4"
    yield from until(lambda: "haf" in panel.problem)
    timing.kind = "LINEAR"
    yield from until(lambda: not panel.problem)


@scenario
def a_newcomer_draws_generates_corrects_retimes_and_renders():
    bpy.ops.wm.read_homefile(app_template="2D_Animation")
    yield from pen.pause(4)
    yield from pen.open_sidebar()
    centre = pen.in_window((pen.region().width * 0.4, pen.region().height * 0.5))
    strokes = [[(-90, -90), (-90, 90), (40, 30), (-90, -10)], [(-150, -90), (0, -100)]]
    for frame, shift, order in ((1, 0, 1), (9, 160, -1)):
        bpy.context.scene.frame_set(frame)
        for corners in strokes[::order]:
            yield from drag(*(centre + np.add(corners[::order], (shift, 0))), steps=4)
    assert shots.numbers() == [1, 9]
    yield from generate()
    assert shots.generated() == list(range(2, 9))
    assert near(shots.travelled(5, 1, 9), 0.5, 0.05)

    scene, brush = bpy.context.scene, pen.tool()
    yield from click("inktween.match_points")
    yield from matched()
    tip = centre + strokes[0][2]
    yield from drag(tip, tip + np.array((160, 0)))
    yield from matched()
    assert len(pins()) == 1
    yield from press("ESC")
    assert pen.tool() == brush
    scene.inktween.timing.kind = "SLOW_IN"
    yield from until(lambda: any(row.outdated for row in bpy.context.window_manager.inktween_rows))
    yield from click("inktween.update")
    yield from idle()
    assert near(shots.travelled(3, 1, 9), 0.75, 0.05)

    scene.frame_set(3)
    scene.render.engine, scene.render.resolution_percentage = "BLENDER_WORKBENCH", 50
    scene.render.film_transparent, scene.display.render_aa = True, "OFF"
    scene.render.filepath = str(Path("render.png").absolute())
    bpy.ops.render.render(write_still=True)
    assert 0 < np.mean(bpy.data.images.load(scene.render.filepath).pixels[:][3::4]) < 0.1


if __name__ == "__main__":
    pen.play()
