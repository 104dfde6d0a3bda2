"""Pins: obeyed, and kept with their keys."""

import json

import bpy
import numpy as np
import pytest
from inktween.jobs import preview
from inktween.pins_file import read_pins
from inktween_addon import batch
from inktween_addon.shots.requests import keys_of

from . import inside, shots
from .shots import add_object, generate

# Two balls that would go straight down are pinned to change sides.
CROSSED = [[[200, 160], [500, 460]], [[500, 160], [200, 460]]]


def balls(y, seed=0):
    return [shots.loop((x, y), 40, 41 + 4 * seed, -np.pi / 2) for x in (200, 500)]


@pytest.fixture
def crossed():
    obj = add_object(Lines={1: balls(200), 9: balls(500, 1)})
    inside.pin(2, *CROSSED)
    return obj


def assert_crossed(frame, t, name="Lines"):
    for start, end in np.array(CROSSED):
        assert shots.distance_to(start + t * (end - start), frame, name) < 0.5


@pytest.mark.parametrize("seed", range(3))
def test_a_bent_pin_is_met(seed):
    rng = np.random.default_rng(seed)
    add_object(Lines=sliding(seed))
    middle = np.array((390, 250)) + rng.uniform(-40, 40, 2)
    inside.pin(2, ((340, 250), (440, 250)), middle=middle)
    generate()
    assert shots.distance_to(middle, 2) < 0.5


def sliding(seed):
    return shots.sliding([1, 3], (50, 0), seed)


def test_pins_survive_saving_renaming_moving_and_editing(crossed, tmp_path):
    shots.reload(tmp_path / "shot.blend")
    shots.layer().name = "Balls"
    shots.layer("Balls").frames.move(9, 28)
    shots.layer("Balls").frames.move(1, 20)
    shots.set_values(shots.drawing(28, "Balls"), "opacity", "FLOAT", "POINT", 0.9)
    generate(step=2, path="straight")
    assert_crossed(22, 0.25, "Balls")


def test_pins_stay_with_their_keys_and_not_with_copies(crossed):
    frames = shots.layer().frames
    frames.copy(1, 17)
    frames.copy(9, 25)
    assert [inside.pinned(n) for n in (2, 10, 18)] == [CROSSED, [], []]
    inside.pin(18, CROSSED[0])
    for frame in (25, 17, 9, 1):
        frames.move(frame, frame + 16)
    assert [inside.pinned(n) for n in (18, 26, 34)] == [CROSSED, [], CROSSED[:1]]


def test_keys_that_change_places_keep_their_pins(crossed):
    shots.layer().frames.move(1, 17)
    assert inside.pinned(10) == [ends[::-1] for ends in CROSSED]


def test_pins_still_steer_around_a_corrected_inbetween(crossed):
    generate(step=2, path="straight")
    shots.nudge(3, (0.2, 0))
    generate(step=2, path="straight")
    assert_crossed(7, 0.75)
    shots.layer().frames.remove(3)
    assert inside.pinned(2) == CROSSED


def test_pins_follow_a_corrected_inbetween_that_is_moved():
    add_object(Lines=shots.sliding([1, 5]))
    generate()
    shots.nudge(3, (0, 10))
    inside.pin(2, ((200, 500), (220, 510)))
    bpy.ops.inktween.clear(scope="RANGE")
    shots.layer().frames.move(3, 4)
    assert inside.pinned(2) == [[[200, 500], [220, 510]]]


def test_undo_and_redo(crossed):
    for _ in range(2):
        bpy.ops.ed.undo_push()
    bpy.ops.inktween.remove_pins()
    bpy.ops.ed.undo_push()
    assert inside.pinned(2) == []
    bpy.ops.ed.undo()
    assert inside.pinned(2) == CROSSED
    bpy.ops.ed.redo()
    assert inside.pinned(2) == []


def test_batch_equals_the_button(crossed, tmp_path):
    settings = bpy.context.scene.inktween
    settings.step, settings.path, settings.timing.kind = 2, "straight", "SLOW_OUT"
    shots.reload(tmp_path / "keys.blend")
    generate()
    clicked = shots.snapshot()
    batch.fill_file(tmp_path / "keys.blend", tmp_path / "filled.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "filled.blend"))
    assert shots.snapshot() == clicked
    assert_crossed(5, 0.25)


def test_export_and_import_in_space_and_in_pixels(crossed, tmp_path):
    shots.add_camera()
    path = tmp_path / "pins.json"
    bpy.ops.inktween.export_pins(filepath=str(path))
    assert read_pins(path).in_pixels((720, 720)).ends + 0.5 == pytest.approx(
        np.array(CROSSED), abs=0.01
    )
    document = json.loads(path.read_text())
    for dropped in ("pixels", "space"):
        path.write_text(json.dumps({k: v for k, v in document.items() if k != dropped}))
        bpy.ops.inktween.remove_pins()
        bpy.ops.inktween.import_pins(filepath=str(path))
        assert inside.pinned(2) == CROSSED


def test_a_bad_file_leaves_the_pins(crossed, tmp_path):
    path = tmp_path / "pins.json"
    path.write_text('{"format": "inktween-pins", "vers')
    with pytest.raises(RuntimeError, match=r"pins\.json: not valid JSON"):
        bpy.ops.inktween.import_pins(filepath=str(path))
    assert inside.pinned(2) == CROSSED


def test_pins_of_a_newer_version_are_refused(crossed):
    crossed.data.inktween_gaps[0].version = 7
    with pytest.raises(RuntimeError, match="format 7, from a newer Inktween"):
        generate()


def test_the_overview_shows_both_keys_and_a_ghost_that_follows_a_drag(crossed):
    overview = preview.overview(keys_of(inside.gap(2)))
    for side, key in enumerate((1, 9)):
        shown = shots.in_pixels(overview.keys[side].lines[::7, 0])
        assert max(shots.distance_to(point, key) for point in shown) < 0.5
    assert shots.in_pixels(overview.paths[:, [0, -1]]) == pytest.approx(np.array(CROSSED), abs=0.5)
    middle = (300, 200)
    ghost, path = preview.steer(0, overview.pins.ends[0], shots.in_space(middle))
    assert shots.in_pixels(path[len(path) // 2]) == pytest.approx(middle, abs=0.5)
    assert np.linalg.norm(shots.in_pixels(ghost.at(0.5).lines) - middle, axis=-1).min() < 2
