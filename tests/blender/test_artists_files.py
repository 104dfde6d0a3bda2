"""Drawings and objects as artists leave them."""

import bpy
import numpy as np
import pytest
from inktween.errors import InktweenError
from inktween_addon import batch, compat
from mathutils import Euler

from . import shots
from .shots import add_object, generate, generated, sliding


def blob(frame):
    """A shape that goes right and then down, and the outline of its paint."""
    x, y = (
        np.interp(frame, (1, 5, 9), (200, 400, 400)),
        np.interp(frame, (1, 5, 9), (200, 200, 400)),
    )
    corners = np.array([(-70, -50), (80, -60), (50, 20), (60, 70), (-60, 40), (-70, -50)])
    return [shots.path(*(corners + np.array([x, y])), count=8 + 2 * frame)]


@pytest.mark.parametrize(("line_keys", "fill_keys"), [((1, 5, 9), (1, 9)), ((1, 9), (1, 5, 9))])
def test_fills_stay_under_lines_with_other_keys(line_keys, fill_keys):
    def shape(frame):
        return blob(frame) if frame in line_keys else [(blob(1)[0] + np.array([100, 100]))]

    obj = add_object()
    wall = shots.path((600, 600), (700, 600), (700, 700), (600, 700))
    shots.add_fills(obj, "Fills", {n: [wall, shape(n)[0][::2]] for n in fill_keys})
    shots.add_layer(obj, "Lines", {n: shape(n) for n in line_keys})
    generate()
    for frame in range(2, 9):
        held, fill = shots.strokes(frame, "Fills")
        assert max(shots.distance_to(point, frame) for point in fill) < 2
        assert held == pytest.approx(wall, abs=1e-3)


def test_fills_far_from_the_lines_go_their_own_way():
    obj = add_object(Lines={n: blob(n) for n in (1, 5, 9)})
    shots.add_fills(
        obj, "Cloud", {n: [shots.loop((100 + 20 * n, 650), 30, 30 + n)] for n in (1, 9)}
    )
    generate()
    assert shots.centre(5, "Cloud") == pytest.approx((200, 650), abs=0.5)


def test_attributes_and_vertex_groups_survive():
    obj = add_object(Lines=sliding([1, 3]))
    obj.vertex_groups.new(name="Arm")
    for key, amount in ((1, 0.2), (3, 0.6)):
        drawing, count = shots.drawing(key), len(shots.points(key))
        shots.set_values(drawing, "wetness", "FLOAT", "POINT", amount)
        shots.set_values(drawing, "vertex_color", "FLOAT_COLOR", "POINT", (amount, 0, 0, 1))
        shots.set_values(drawing, "start_cap", "INT8", "CURVE", 1)
        drawing.set_vertex_weights("Arm", list(range(count)), [amount] * count)
    scenes = len(bpy.data.scenes)
    generate()
    drawing = shots.drawing(2)
    assert shots.values(drawing, "wetness") == pytest.approx(0.4, abs=0.01)
    assert shots.values(drawing, "vertex_color")[:, 0] == pytest.approx(0.4, abs=0.01)
    assert set(shots.values(drawing, "start_cap")) == {1}
    assert len(bpy.data.scenes) == scenes

    hook = obj.modifiers.new("Lift", "GREASE_PENCIL_OFFSET")
    hook.location, hook.vertex_group_name = (0, 0, 1), "Arm"
    bpy.context.scene.frame_set(2)
    shown = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.layers["Lines"]
    lift = shots.values(shown.current_frame().drawing, "position") - shots.values(
        drawing, "position"
    )
    assert lift[:, 2] == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize(("kind", "number"), [("CATMULL_ROM", 0), ("BEZIER", 2), ("NURBS", 3)])
def test_curves_keep_their_type(kind, number):
    wave = np.array([(100, 300), (200, 200), (300, 380), (420, 220), (500, 330.0)])
    add_object(Lines={1: [wave], 3: [wave + np.array([60, 20])]})
    for key in (1, 3):
        drawing = shots.drawing(key)
        drawing.set_types(type=kind)
        for name, lean in (("handle_left", -30), ("handle_right", 30)) * (kind == "BEZIER"):
            handles = shots.in_space(shots.points(key) + np.array([lean, 0]))
            shots.set_values(drawing, name, "FLOAT_VECTOR", "POINT", handles)
    generate()
    drawing = shots.drawing(2)
    assert [stroke.curve_type for stroke in drawing.strokes] == [number]
    assert shots.points(2) == pytest.approx(wave + np.array([30, 10]), abs=1)
    if kind == "BEZIER":
        handles = shots.in_pixels(shots.values(drawing, "handle_left"))
        assert handles == pytest.approx(wave + np.array([0, 10]), abs=1)


@pytest.mark.parametrize("scale", [1e-3, 1, 500])
def test_any_plane_and_scale(scale):
    add_object(Lines=sliding([1, 3], (50, 0)))
    turn = np.array(Euler((0.9, 0.3, 2.0)).to_matrix()) * scale
    expected = shots.points(1) + np.array([50, 0])
    for key in (1, 3):
        drawing = shots.drawing(key)
        shots.set_values(
            drawing, "position", "FLOAT_VECTOR", "POINT", shots.values(drawing, "position") @ turn.T
        )
        shots.set_values(drawing, "radius", "FLOAT", "POINT", 0.02 * scale)
    generate()
    flat = shots.values(shots.drawing(2), "position") @ np.linalg.inv(turn).T
    assert np.abs(flat[:, 1]).max() < 0.005
    shots.set_values(shots.drawing(2), "position", "FLOAT_VECTOR", "POINT", flat)
    assert max(shots.distance_to(point, 2) for point in expected) < 1


def test_transforms_and_modifiers_are_not_baked_in():
    obj = add_object(Lines=sliding([1, 3], (50, 0)), Parented=sliding([1, 3], (0, 40)))
    obj.location, obj.rotation_euler, obj.scale = (3, 1, 2), (0.2, 0.3, 0.4), (2, 2, 2)
    parent = bpy.data.objects.new("Parent", None)
    bpy.context.scene.collection.objects.link(parent)
    parent.location, parent.parent = (4, 0, 0), obj
    bpy.context.view_layer.update()
    layer = shots.layer("Parented")
    layer.parent, layer.scale, layer.rotation = parent, (0.5, 0.5, 0.5), (0, 0.7, 0)
    obj.modifiers.new("Shift", "GREASE_PENCIL_OFFSET").location = (1, 0, 0)
    obj.modifiers.new("Late", "GREASE_PENCIL_TIME").offset = 2
    generate()
    for name in ("Lines", "Parented"):
        middle = (shots.centre(1, name) + shots.centre(3, name)) / 2
        assert shots.centre(2, name) == pytest.approx(middle, abs=0.5)
        assert shots.values(shots.drawing(2, name), "radius") == pytest.approx(0.02, abs=1e-4)


def test_instanced_drawings_are_keys():
    add_object(Lines=sliding([1, 3], (50, 0)))
    for frame in (5, 7):
        shots.layer().frames.copy(1, frame, instance_drawing=True)
    generate()
    assert generated() == [2, 4]
    assert shots.centre(4) == pytest.approx(shots.centre(2), abs=0.5)


def test_shared_data_is_filled_once(tmp_path):
    obj = add_object(Lines=sliding([1, 3]))
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Twin", obj.data))
    shots.reload(tmp_path / "shot.blend")
    records = batch.fill_file(tmp_path / "shot.blend", tmp_path / "out.blend")
    assert [(r.object, r.frames) for r in records if r.status == "done"] == [("Shot", [2])]


def test_linked_data_is_refused_by_name(tmp_path):
    add_object(Lines=sliding([1, 3]))
    shots.reload(tmp_path / "library.blend")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, linked):
        linked.objects = ["Shot"]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    bpy.context.view_layer.objects.active = linked.objects[0]
    with pytest.raises(RuntimeError, match=r"'Shot' is linked from .*library\.blend"):
        generate()
    shots.reload(tmp_path / "shot.blend")
    with pytest.raises(InktweenError, match="'Shot' is linked from"):
        batch.fill_file(tmp_path / "shot.blend", tmp_path / "out.blend")
    assert not (tmp_path / "out.blend").exists()


def test_scripts_in_a_file_do_not_run(tmp_path):
    add_object(Lines=sliding([1, 3]))
    script = bpy.data.texts.new("startup.py")
    script.from_string("import bpy\nbpy.data.objects['Shot'].name = 'Renamed'")
    script.use_module = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    records = batch.fill_file(tmp_path / "shot.blend", None)
    assert {record.object for record in records} == {"Shot"}


def awkward_stroke(rng):
    count = rng.choice([1, 1, 2, 3, 8, 40])
    line = rng.uniform(100, 600, 2) + np.cumsum(
        rng.normal(0, rng.choice([0, 1, 25]), (count, 2)), 0
    )
    return np.repeat(line, rng.choice([1, 1, 3]), axis=0)


@pytest.mark.parametrize("seed", range(18))
def test_awkward_drawings_never_break_a_run(seed):
    rng = np.random.default_rng(seed)
    obj = add_object()
    obj.data.materials.append(shots.material("Paint", None, (1, 0, 0, 1)))
    obj.data.materials.append(shots.material("Clear", fill=(1, 1, 1, 0)))
    obj.data.materials.append(None)
    for name in "AB":
        frames = rng.choice([-4, -1, 0, 3], rng.integers(2, 4), replace=False).tolist()
        keys = {n: [awkward_stroke(rng) for _ in range(rng.integers(0, 7))] for n in frames}
        slot = int(rng.integers(5))
        layer = shots.add_layer(
            obj, name, keys, slot=slot, filled=slot in (1, 2), outlined=slot != 1
        )
        for drawing, lines in zip(
            [layer.get_frame_at(n).drawing for n in keys], keys.values(), strict=True
        ):
            if lines:
                shots.set_values(
                    drawing, "cyclic", "BOOLEAN", "CURVE", rng.random(len(lines)) < 0.3
                )
                drawing.set_types(
                    type=rng.choice(["POLY", "CATMULL_ROM", "BEZIER", "NURBS"]), indices=[0]
                )
                depth = rng.normal(0, rng.choice([0, 0.5]), (sum(map(len, lines)), 1)) * (0, 1, 0)
                positions = shots.values(drawing, "position") + depth
                shots.set_values(drawing, "position", "FLOAT_VECTOR", "POINT", positions)
    before = shots.snapshot()
    bpy.context.scene.use_preview_range, bpy.context.scene.frame_preview_start = True, -10
    bpy.context.scene.render.resolution_y = 200
    generate(output=("strokes", "strokes", "strokes", "strokes", "traced", "raster")[seed % 6])
    after = shots.snapshot()
    assert {place: after[place] for place in before} == before
    assert all(np.isfinite(v).all() for _, _, arrays in after.values() for v in arrays.values())
    bpy.ops.inktween.clear(scope="RANGE")
    assert shots.snapshot() == before


def test_the_end_of_a_hold_stays_blank():
    add_object(Lines=sliding([1, 3, 11, 13]))
    bpy.context.scene.frame_set(4)
    bpy.ops.grease_pencil.insert_blank_frame(duration=2)
    ends = [frame.frame_number for frame in shots.layer().frames if frame.drawing is None]
    generate()
    assert generated() == [2, 12]
    generate()
    if ends:  # Only some versions have frames without a drawing; the others use empty drawings.
        with pytest.raises(RuntimeError, match="end of a hold at frame 6"):
            bpy.ops.inktween.clear(scope="RANGE")
        assert shots.layer().get_frame_at(7) is None


def test_a_fixed_length_key_whose_end_is_covered_is_not_damaged():
    add_object(Lines=sliding([1]))
    bpy.context.scene.frame_set(4)
    bpy.ops.grease_pencil.insert_blank_frame(duration=4)
    shots.draw(shots.drawing(4), shots.flag((30, 0)))
    shots.draw(shots.layer().frames.new(7).drawing, shots.flag((60, 0)))
    keys = shots.snapshot()
    generate()
    generate()
    filled = shots.snapshot()
    if compat.HOLDS_CAN_END:
        with pytest.raises(RuntimeError, match="end of a hold at frame 5"):
            bpy.ops.inktween.clear(scope="RANGE")
        assert shots.snapshot() == filled
    else:
        bpy.ops.inktween.clear(scope="RANGE")
        assert shots.snapshot() == keys


def test_masks_and_textured_or_dotted_brushes_stay_as_they_are():
    obj = add_object(Mask=sliding([1, 3], (0, 20)), Lines=sliding([1, 3], (50, 0)))
    style = obj.data.materials[0].grease_pencil
    style.mode, style.stroke_style = "DOTS", "TEXTURE"
    bpy.ops.grease_pencil.layer_mask_add(name="Mask")
    for key in (1, 3):
        shots.set_values(shots.drawing(key), "rotation", "FLOAT", "POINT", 0.7)
    generate()
    assert (generated("Mask"), shots.layer().mask_layers.keys()) == ([2], ["Mask"])
    assert shots.values(shots.drawing(2), "rotation") == pytest.approx(0.7)
    counts = [len(shots.points(frame)) for frame in (1, 2, 3)]  # Each point is a dot.
    assert min(counts[::2]) * 0.9 <= counts[1] <= max(counts[::2]) * 1.1
