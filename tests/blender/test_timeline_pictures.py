"""Raster and traced output, and image keys, checked in Blender's own render."""

import shutil

import bpy
import cv2
import numpy as np
import pytest
from inktween.jobs import preview
from inktween_addon.shots.requests import keys_of

from . import inside, shots
from .shots import add_object, generate, generated, sliding

SIZE = 360


def rendered(frame, folder):
    """(H, W, 4) BGRA in 0..1."""
    scene = bpy.context.scene
    scene.frame_set(frame)
    # Mesa's anisotropic filter drops thin lines of a turned texture.
    bpy.context.preferences.system.anisotropic_filter = "FILTER_0"
    scene.render.engine, scene.render.film_transparent = "BLENDER_WORKBENCH", True
    scene.view_settings.view_transform, scene.display.render_aa = "Standard", "OFF"
    scene.render.filepath = str(folder / "render.png")
    bpy.ops.render.render(write_still=True)
    return cv2.imread(scene.render.filepath, cv2.IMREAD_UNCHANGED) / 255


def ink_centre(image):
    rows, columns = np.indices(image.shape[:2])
    return [np.average(axis, weights=image[..., 3]) for axis in (columns, rows)]


@pytest.mark.renders
def test_raster_frames_render_in_register_after_the_file_has_moved(tmp_path):
    obj = add_object(Lines=sliding([1, 3], (60, 20)))
    obj.data.materials[0].grease_pencil.color = (0.6, 0.05, 0.05, 1)
    obj.rotation_euler.y, obj.scale = 0.4, (0.8, 0.8, 0.8)
    shots.add_camera(SIZE)
    generate()
    strokes = rendered(2, tmp_path)
    generate(output="raster")
    assert len(shots.points(2)) == 4
    (tmp_path / "old").mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "old" / "shot.blend"))
    shutil.move(tmp_path / "old" / "shot.blend", tmp_path)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    raster = rendered(2, tmp_path)
    assert ink_centre(raster) == pytest.approx(ink_centre(strokes), abs=1)
    assert raster[..., 3].sum() == pytest.approx(strokes[..., 3].sum(), rel=0.1)
    assert np.minimum(raster, strokes)[..., 3].sum() > 0.7 * strokes[..., 3].sum()
    colors = [np.median(image[image[..., 3] > 0.6][:, :3], axis=0) for image in (raster, strokes)]
    assert colors[0] == pytest.approx(colors[1], abs=0.05)


def test_pictures_go_with_their_frames_and_materials_keep_their_strokes():
    obj = add_object(Lines=sliding([1, 5]))
    generate(output="raster")
    obj.data.materials.append(shots.material("Later"))
    shots.add_layer(obj, "Later", {1: shots.flag()}, slot=4)
    shots.layer().frames.copy(3, 20)  # a picture that the artist keeps
    generate(output="raster", step=3)
    assert (generated(), len(bpy.data.images)) == ([4, 20], 2)
    bpy.ops.inktween.clear(scope="RANGE")
    assert (shots.numbers(), len(bpy.data.images)) == ([1, 5, 20], 1)
    slots = [
        shots.values(d, "material_index")[0] for d in (shots.drawing(1, "Later"), shots.drawing(20))
    ]
    assert [obj.data.materials[slot].name for slot in slots] == ["Later", "Lines 3"]


def test_a_repainted_picture_is_a_key():
    add_object(Lines=sliding([1, 3]))
    generate(output="raster")
    image = bpy.data.images["Lines 2"]
    image.pixels[0:4] = (1, 0, 0, 1)
    image.pack()
    generate()
    bpy.ops.inktween.clear(scope="RANGE")
    assert shots.numbers() == [1, 2, 3]


def test_traced_frames_are_strokes_in_the_keys_material():
    obj = add_object()
    obj.data.materials.append(shots.material("Blue", (0, 0, 1, 1)))
    shots.add_layer(obj, "Lines", sliding([1, 3], (50, 0)), slot=1)
    generate(output="traced")
    assert set(shots.values(shots.drawing(2), "material_index")) == {1}
    assert np.median(shots.values(shots.drawing(2), "radius")) == pytest.approx(0.02, rel=0.15)
    assert np.mean([shots.distance_to(np.add(point, (50, 0)), 2) for point in shots.points(1)]) < 1
    assert inside.outdated() == []


def test_a_holdout_is_refused_rather_than_painted():
    add_object(Lines=sliding([1, 3])).data.materials[0].grease_pencil.use_fill_holdout = True
    with pytest.raises(RuntimeError, match="material 'Ink'"):
        generate(output="raster")
    assert generate() == {"FINISHED"}


def test_sain_names_its_outputs():
    add_object(Lines=sliding([1, 3]))
    with pytest.raises(RuntimeError, match="raster or traced"):
        generate(model="sain")


def write_key(path, shift, size=(SIZE, 300)):
    image = np.zeros((*size[::-1], 4), np.uint8)
    lines = [np.rint(line / 2).astype(np.int32) for line in shots.flag(shift)]
    cv2.polylines(image, lines, False, (0, 0, 0, 255), 3, cv2.LINE_AA)
    cv2.imwrite(str(path), image)
    return {"name": path.name}


@pytest.mark.renders
def test_image_keys_are_imported_and_inbetweened(tmp_path):
    add_object()
    shots.add_camera(SIZE)
    files = [write_key(tmp_path / f"wave_{n:03}.png", (25 * n, 0)) for n in (5, 1)]
    bpy.ops.inktween.import_images(directory=str(tmp_path), files=files)
    assert shots.numbers("wave") == [1, 5]
    generate()
    assert generated("wave") == [2, 3, 4]
    first, between = (rendered(frame, tmp_path) for frame in (1, 4))
    assert np.subtract(ink_centre(between), ink_centre(first)) == pytest.approx((37.5, 0), abs=1)
    assert between[..., 3].sum() == pytest.approx(first[..., 3].sum(), rel=0.1)
    bpy.ops.inktween.clear(scope="RANGE")
    assert sorted(image.name for image in bpy.data.images if image.packed_file) == [
        "wave_001.png",
        "wave_005.png",
    ]


def test_image_keys_obey_pins_from_across_a_breakdown(tmp_path):
    add_object()
    shots.add_camera(SIZE)
    files = [write_key(tmp_path / f"wave_{n}.png", (20 * n, 0), (SIZE, SIZE)) for n in (1, 3, 5)]
    bpy.ops.inktween.import_images(directory=str(tmp_path), files=files)
    frames = shots.layer("wave").frames
    frames.move(3, 20)
    inside.pin(2, ((220, 400), (300, 400)), middle=(260, 250))
    frames.move(20, 3)
    pins = preview.own_pins(keys_of(inside.gap(2)))
    assert shots.in_pixels(pins.ends[0]) == pytest.approx(np.array([(220, 400), (260, 400)]), abs=6)
    generate()
    lift = shots.in_pixels(pins.middles[0])
    image = bpy.data.images["wave 2"]
    alpha = np.reshape(image.pixels[:], (SIZE, SIZE, 4))[::-1, :, 3]
    assert np.linalg.norm(lift - (240, 400)) > 30  # Its path is still bent.
    assert np.linalg.norm(np.argwhere(alpha > 0.5)[:, ::-1] * 2 - lift, axis=1).min() < 4


def test_bad_image_keys_add_nothing(tmp_path):
    obj = add_object()
    files = [write_key(tmp_path / "a.png", (0, 0)), write_key(tmp_path / "b.png", (0, 0), (99, 99))]
    with pytest.raises(RuntimeError, match=r"b\.png is 99 x 99"):
        bpy.ops.inktween.import_images(directory=str(tmp_path), files=files)
    (tmp_path / "b.png").write_text("no picture")
    with pytest.raises(RuntimeError, match=r"b\.png: is damaged"):
        bpy.ops.inktween.import_images(directory=str(tmp_path), files=files)
    assert (len(obj.data.layers), len(bpy.data.images)) == (0, 0)
