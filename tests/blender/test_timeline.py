"""Which frames a run writes, replaces and leaves alone."""

import bpy
import numpy as np
import pytest
from inktween_addon.shots.vertex_groups import read_weights

from . import inside, shots
from .shots import add_object, generate, generated, numbers, sliding, snapshot

SEEDS = range(3)


@pytest.mark.parametrize("seed", SEEDS)
def test_steps_count_from_the_first_key(seed):
    rng = np.random.default_rng(seed)
    first, span, step = (int(rng.integers(*bounds)) for bounds in ((-20, 20), (5, 14), (2, 5)))
    add_object(Lines=sliding([first, first + span], seed=seed))
    bpy.context.scene.frame_current = first + 1
    generate(scope="GAP", step=step)
    assert generated() == [first + n for n in range(1, span) if n % step == 0]
    for frame in generated():
        share = shots.travelled(frame, first, first + span)
        assert share == pytest.approx((frame - first) / span, abs=0.005)


def test_twos_replace_ones():
    add_object(Lines=sliding([1, 9]))
    generate()
    assert generated() == [2, 3, 4, 5, 6, 7, 8]
    generate(step=2)
    assert numbers() == [1, 3, 5, 7, 9]


def redraw_a_point(drawing):
    drawing.attributes["position"].data[3].vector.x += 1e-3


def add_a_stroke(drawing):
    drawing.add_strokes([2])


def erase_a_stroke(drawing):
    drawing.remove_strokes(indices=[0])


def erase_everything(drawing):
    drawing.remove_strokes()


def thicken(drawing):
    drawing.attributes["radius"].data[0].value *= 2


def tint(drawing):
    shots.set_values(drawing, "vertex_color", "FLOAT_COLOR", "POINT", (1, 0, 0, 1))


def change_material(drawing):
    bpy.context.object.data.materials.append(shots.material("Other"))
    shots.set_values(drawing, "material_index", "INT", "CURVE", 1)


def retype(drawing):
    shots.layer().get_frame_at(4).keyframe_type = "EXTREME"


@pytest.mark.parametrize(
    "edit",
    [
        redraw_a_point,
        add_a_stroke,
        erase_a_stroke,
        erase_everything,
        thicken,
        tint,
        change_material,
        retype,
    ],
)
def test_an_edited_inbetween_is_a_key(edit):
    add_object(Lines=sliding([1, 7]))
    generate()
    edit(shots.drawing(4))
    kept = snapshot({1, 4, 7})
    generate()
    bpy.ops.inktween.clear(scope="RANGE")
    assert snapshot() == kept


@pytest.mark.parametrize("seed", SEEDS)
def test_inbetweens_lead_to_a_breakdown_of_any_type(seed):
    rng = np.random.default_rng(seed)
    middle, lift = int(rng.integers(3, 8)), rng.uniform(30, 60)
    keys = sliding([1, middle, 9], seed=seed)
    add_object(Lines={**keys, middle: [line - (0, lift) for line in keys[middle]]})
    shots.layer().get_frame_at(middle).keyframe_type = ("BREAKDOWN", "GENERATED", "JITTER")[seed]
    before = snapshot()
    generate()
    assert snapshot({1, middle, 9}) == before
    for frame in range(2, 9):
        height = shots.centre(1)[1] - shots.centre(frame)[1]
        assert height == pytest.approx(np.interp(frame, (1, middle, 9), (0, lift, 0)), abs=1)


def test_looking_selecting_saving_and_tidying_materials_are_no_edits(tmp_path):
    obj = add_object(Lines={})
    obj.data.materials.append(shots.material("Used"))
    for frame, lines in sliding([1, 5]).items():
        shots.draw(shots.layer().frames.new(frame).drawing, lines, slot=1)
    generate()
    bpy.context.scene.frame_set(3)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.grease_pencil.select_all(action="SELECT")
    bpy.ops.object.mode_set(mode="OBJECT")
    obj = shots.reload(tmp_path / "shot.blend")
    assert inside.outdated() == []
    obj.data.materials.pop(index=0)
    shots.layer().name = "Ink"
    bpy.ops.inktween.clear(scope="RANGE")
    assert numbers("Ink") == [1, 5]


def test_inbetweens_move_with_their_gap_but_one_taken_away_is_a_key():
    add_object(Lines=sliding([1, 5]))
    generate()
    frames = shots.layer().frames
    for frame in range(5, 0, -1):
        frames.move(frame, frame + 10)
    frames.copy(13, 30)
    frames.copy(14, 31)
    assert inside.outdated() == []
    bpy.ops.inktween.clear(scope="RANGE")
    assert numbers() == [11, 15, 30, 31]


def test_an_inbetween_copied_within_its_gap_is_a_key():
    add_object(Lines=sliding([1, 7]))
    generate(step=2)
    shots.layer().frames.copy(3, 4)
    bpy.ops.inktween.clear(scope="RANGE")
    assert numbers() == [1, 4, 7]


def test_a_frame_that_shares_an_inbetweens_drawing_keeps_it():
    add_object(Lines=sliding([1, 5]))
    generate()
    shots.layer().frames.copy(3, 20, instance_drawing=True)
    kept = shots.snapshot({20})
    bpy.context.scene.inktween.timing.kind = "SLOW_IN"
    generate(scope="GAP")
    assert shots.snapshot({20}) == kept
    assert shots.travelled(3, 1, 5) == pytest.approx(0.75, abs=0.005)


@pytest.mark.parametrize("group", ["Arm", "Leg"])
def test_an_inbetween_with_painted_weights_is_a_key(group):
    obj = add_object(Lines=sliding([1, 5]))
    for name in ("Unused", "Arm", "Leg"):
        obj.vertex_groups.new(name=name)
    for key in (1, 5):
        shots.drawing(key).set_vertex_weights("Arm", list(range(20)), [key / 7] * 20)
    generate()
    shots.drawing(3).set_vertex_weights(group, [4], [0.9])
    obj.vertex_groups.remove(obj.vertex_groups["Unused"])  # Tidying the groups is no edit.
    obj.vertex_groups[group].name = "Limb"
    generate()
    assert inside.outdated() == []
    bpy.ops.inktween.clear(scope="RANGE")
    assert numbers() == [1, 3, 5]
    assert read_weights(obj, [shots.drawing(3)])[0]["Limb"][4] == pytest.approx(0.9)


def test_a_key_moved_inward_leaves_no_strays():
    add_object(Lines=sliding([1, 9]))
    generate()
    shots.layer().frames.remove(5)
    shots.layer().frames.move(9, 5)
    bpy.context.scene.frame_current = 2
    generate(scope="GAP")
    assert numbers() == [1, 2, 3, 4, 5]
    assert shots.travelled(3, 1, 5) == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT", "PAINT_GREASE_PENCIL"])
def test_keys_and_other_layers_are_unchanged_and_one_undo_reverts(mode):
    held = shots.flag((200, 0))
    obj = add_object(
        Held={1: held},
        Same={1: held, 5: held},
        Locked=sliding([1, 5]),
        Hidden=sliding([1, 5]),
        Grouped=sliding([1, 5]),
        Lines=sliding([1, 5, 8]),
    )
    group = obj.data.layer_groups.new("Group")
    obj.data.layers.move_to_layer_group(shots.layer("Grouped"), group)
    shots.layer("Locked").lock = shots.layer("Hidden").hide = group.lock = True
    bpy.ops.object.mode_set(mode=mode)
    for _ in range(2):  # The first step only starts the history.
        bpy.ops.ed.undo_push()
    before = snapshot()
    bpy.ops.inktween.generate("EXEC_DEFAULT", True, scope="RANGE")
    after = snapshot()
    assert after.keys() - before.keys() == {("Lines", n) for n in (2, 3, 4, 6, 7)}
    assert snapshot({1, 5, 8}) == before
    bpy.ops.ed.undo()
    assert snapshot() == before


def test_a_failure_in_a_later_gap_writes_nothing():
    add_object(Lines=sliding([1, 4, 7]))
    generate(step=2)
    shots.nudge(7, (np.nan, 0))
    before = repr(snapshot())
    with pytest.raises(RuntimeError, match=r"frame 7 of 'Lines' has a point that is not finite"):
        generate()
    assert repr(snapshot()) == before


@pytest.mark.parametrize(
    ("playhead", "expected"), [(2, [2]), (3, [4]), (4, [4]), (7, [6]), (8, []), (0, [])]
)
def test_the_gap_at_the_playhead(playhead, expected):
    add_object(Lines=sliding([1, 3, 5, 7]))
    bpy.context.scene.frame_current = playhead
    assert bpy.ops.inktween.generate() == ({"FINISHED"} if expected else {"CANCELLED"})
    assert generated() == expected


@pytest.mark.parametrize(
    ("selected", "expected"), [({1, 3, 7, 9}, [2, 8]), ({3, 7}, [4, 6]), ({5}, [6]), (set(), [])]
)
def test_selected_keys(selected, expected):
    add_object(Lines=sliding([1, 3, 5, 7, 9]))
    for frame in shots.layer().frames:
        frame.select = frame.frame_number in selected
    generate(scope="SELECTED")
    assert generated() == expected


def test_frame_range_and_active_layer():
    add_object(Other=sliding([1, 3, 5, 7]), Lines=sliding([1, 3, 5, 7]))
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 3, 6
    generate(layers="ACTIVE")
    assert (generated(), generated("Other")) == ([4, 6], [])
    scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end = True, 1, 3
    generate()
    assert (generated(), generated("Other")) == ([2, 4, 6], [2])


@pytest.mark.parametrize(
    ("keys", "locked", "reason"),
    [
        (sliding([1]), False, "no next key"),
        (sliding([4, 8]), False, "no previous key"),
        (sliding([2, 3]), False, "no room"),
        ({1: shots.flag(), 5: []}, False, "a key is empty"),
        ({1: shots.flag(), 5: shots.flag()}, False, "identical"),
        (sliding([1, 5]), True, "locked"),
    ],
)
def test_it_says_why_there_is_nothing_to_do(keys, locked, reason):
    add_object(Unused={}, Lines=keys)
    shots.layer().lock = locked
    bpy.context.scene.frame_current = 2
    assert bpy.ops.inktween.generate() == {"CANCELLED"}
    assert reason in inside.why_nothing()


def test_update_redoes_only_what_is_out_of_date():
    add_object(Lines=sliding([1, 5, 9, 13, 17, 21]))
    generate(step=2)
    assert inside.outdated() == []
    assert bpy.ops.inktween.update() == {"CANCELLED"}
    shots.nudge(1, (0, 20))
    shots.layer().frames.move(21, 23)
    inside.pin(10, ((280, 500), (320, 500)))
    assert inside.outdated() == [(1, 5), (9, 13), (17, 23)]
    for frame in (7, 15):
        shots.set_values(shots.drawing(frame), ".witness", "INT", "CURVE", 1)
    untouched = snapshot({7, 15})
    bpy.ops.inktween.update()
    assert inside.outdated() == []
    assert generated() == [3, 7, 11, 15, 19, 21]  # still on twos
    assert snapshot({7, 15}) == untouched
    assert shots.centre(3)[1] - shots.centre(5)[1] == pytest.approx(10, abs=0.5)


def test_update_removes_inbetweens_whose_key_is_gone():
    add_object(Lines=sliding([1, 5]))
    generate()
    shots.layer().frames.remove(5)
    bpy.ops.inktween.update()
    assert numbers() == [1]


def test_jump_to_the_weakest_gap():
    rng = np.random.default_rng(0)
    scribble = [shots.path(*rng.uniform(100, 600, (4, 2))) for _ in range(5)]
    add_object(Lines={**sliding([1, 3, 5]), 9: scribble})
    generate(step=1)
    bpy.ops.inktween.weakest()
    assert bpy.context.scene.frame_current == 7


def test_marks_of_a_newer_version_are_refused():
    add_object(Lines=sliding([1, 3]))
    generate()
    shots.set_values(shots.drawing(2), ".inktween_version", "INT", "CURVE", 99)
    with pytest.raises(RuntimeError, match="format 99, from a newer Inktween"):
        generate()


def test_too_many_frames_are_refused():
    add_object(Lines={1: shots.flag(), 100_000: shots.flag((9, 0))})
    with pytest.raises(RuntimeError, match="99,998 inbetweens in a gap is past the limit"):
        generate()
