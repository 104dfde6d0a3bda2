"""Timing, as it reaches the timeline."""

import bpy
import numpy as np
import pytest
from inktween.errors import InktweenError
from inktween.timing import CURVES, EASINGS, Timing, parse_fractions

from . import inside, shots
from .shots import add_object, generate, generated, sliding, travelled


def shares(first, last):
    return [travelled(frame, first, last) for frame in generated() if first < frame < last]


@pytest.mark.parametrize(
    ("seed", "kind", "expected"),
    [
        (0, "HALVES", [1 / 2]),
        (1, "HALVES", [1 / 4, 1 / 2, 3 / 4]),
        (2, "THIRDS", [1 / 3, 2 / 3]),
        (3, "THIRDS", [1 / 3]),
        (4, "SLOW_IN", [1 / 2, 3 / 4, 7 / 8]),
        (5, "SLOW_OUT", [1 / 8, 1 / 4, 1 / 2]),
        (6, "SLOW_BOTH", [1 / 8, 1 / 4, 1 / 2, 3 / 4, 7 / 8]),
        (7, "FAVOR_FIRST", [0.15]),
        (8, "FAVOR_LAST", [0.85]),
        (9, "FRACTIONS", [0.1, 2 / 3, 1.2]),
    ],
)
def test_the_chart_is_followed(seed, kind, expected):
    rng = np.random.default_rng(seed)
    step = int(rng.integers(1, 4))
    last = 1 + step * (len(expected) + 1)
    add_object(Lines=sliding([1, last], rng.uniform(80, 160, 2) / (last - 1), seed))
    timing = bpy.context.scene.inktween.timing
    timing.kind, timing.fractions = kind, "10%, 2/3 1.2"
    generate(step=step)
    assert shares(1, last) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("easing", list(EASINGS))
@pytest.mark.parametrize(
    "amounts", [{}, {"back": 3, "amplitude": 1.4, "period": 0.4}, {"amplitude": 0}]
)
def test_easing_agrees_with_interpolate_sequence(easing, amounts):
    add_object(Lines={1: shots.flag(), 25: shots.flag((100, 0))})
    bpy.context.scene.frame_set(2)
    bpy.ops.object.mode_set(mode="EDIT")
    for kind in CURVES.keys() - {"CUSTOM"}:
        bpy.ops.grease_pencil.interpolate_sequence(type=kind, easing=easing, flip="NONE", **amounts)
        blenders = [travelled(frame, 1, 25) for frame in range(2, 25)]
        ours = Timing(kind, easing, **amounts).fractions(24, range(1, 24))
        assert ours == pytest.approx(blenders, abs=1e-3), kind
        for frame in range(2, 25):
            shots.layer().frames.remove(frame)


def test_a_gap_keeps_its_own_custom_curve(tmp_path):
    add_object(Lines=sliding([1, 3, 5], speed=(50, 0)))
    bpy.context.scene.frame_current = 4
    bpy.ops.inktween.own_timing()
    timing = bpy.context.object.data.inktween_gaps[0].timing
    timing.kind = "CUSTOM"
    timing.curve_node.mapping.curves[0].points.new(0.5, 0.2)
    timing.curve_node.mapping.update()
    shots.reload(tmp_path / "shot.blend")
    generate()
    assert shares(1, 3) + shares(3, 5) == pytest.approx([0.5, 0.2], abs=0.005)
    bpy.ops.inktween.own_timing()
    assert inside.outdated() == [(3, 5)]


def test_correcting_one_drawing_leaves_the_others_on_the_gaps_chart():
    add_object(Lines=sliding([1, 6], speed=(30, 0)))
    bpy.context.scene.inktween.timing.kind = "SLOW_IN"
    bpy.ops.inktween.own_timing()
    generate()
    shots.nudge(3, (0, 1))
    generate()
    assert shares(1, 6) == pytest.approx([1 / 2, 3 / 4, 7 / 8, 15 / 16], abs=0.005)


def test_a_breakdown_is_one_new_key():
    add_object(Lines=sliding([1, 9]))
    generate(step=2)
    bpy.context.scene.frame_current = 5
    bpy.ops.inktween.breakdown(factor=0.2)
    assert (shots.numbers(kind="BREAKDOWN"), generated()) == ([5], [3, 7])
    bpy.ops.inktween.update()
    assert [travelled(n, 1, 9) for n in (3, 5, 7)] == pytest.approx([0.1, 0.2, 0.6], abs=0.005)
    with pytest.raises(RuntimeError, match="the playhead is on a key"):
        bpy.ops.inktween.breakdown()


def test_a_cycle_returns_to_its_first_key():
    add_object(Lines=sliding([1, 5], speed=(25, 0)))
    bpy.context.scene.frame_end, bpy.context.scene.inktween.cycle = 8, True
    generate()
    assert generated() == [2, 3, 4, 6, 7, 8]
    assert [travelled(n, 1, 5) for n in (6, 7, 8)] == pytest.approx([0.75, 0.5, 0.25], abs=0.005)
    assert inside.outdated() == []


def test_gaps_past_a_cycle_are_still_filled():
    add_object(Lines=sliding([1, 3, 20, 22]))
    bpy.context.scene.frame_end, bpy.context.scene.use_preview_range = 4, True
    bpy.context.scene.frame_preview_start, bpy.context.scene.frame_preview_end = 1, 30
    generate(cycle=True)
    assert generated() == [2, 4, 21]


def test_only_selected_strokes_move():
    ball = shots.loop((550, 300), 40)
    add_object(
        Lines={1: [*shots.flag(), ball], 3: [*shots.flag((60, 0), 1), np.add(ball, (0, 60))]}
    )
    for key in (1, 3):
        shots.set_values(shots.drawing(key), ".selection", "BOOLEAN", "CURVE", [0, 0, 0, 1])
    generate(selected_strokes=True)
    *held, moved = shots.strokes(2)
    assert np.array_equal(np.concatenate(held), np.concatenate(shots.strokes(1)[:3]))
    assert np.linalg.norm(moved - (550, 330), axis=1) == pytest.approx(40, abs=1)


def test_a_smooth_path_bends_toward_the_neighbouring_keys():
    add_object(Lines={1: shots.flag(), 5: shots.flag((100, -100), 1), 9: shots.flag((200, 0), 2)})
    generate(step=2, path="straight")
    straight = shots.centre(3)
    generate(step=2, path="smooth")
    assert shots.centre(3)[1] < straight[1] - 5


@pytest.mark.parametrize("text", ["half", "1/0", "nan", "7", "1/2/3"])
def test_a_mistyped_chart_is_named(text):
    with pytest.raises(InktweenError, match=f"'{text}' in the chart"):
        parse_fractions(f"1/4 {text}")
