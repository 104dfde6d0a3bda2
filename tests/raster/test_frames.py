import cv2
import numpy as np
import pytest
from engine import figures
from engine.figures import CLEAR, UNIT, character, drawing, ellipse, strokes_of
from inktween import Options
from inktween.drawing import Drawing
from inktween.lines import Lines, as_points, read_at
from inktween.raster import study
from inktween.raster.frames import raster_frames, traced_frames
from inktween.raster.marks import Sweeps
from inktween.raster.sparse import scattered
from inktween.sketch import rasterize
from inktween.strokes import StrokeGap
from raster.pictures import distance, leaf
from scipy.spatial.distance import cdist

RED, BLUE = (1, 0, 0, 1), (0, 0, 1, 1)


def frames_of(make, first, last, *more, model="none", t=0.4):
    options = Options(model=model)
    gap = StrokeGap(first, last, None, options)
    return gap.at(t), next(make(gap, [t], [gap.at(t)], options, *more))


def on_page(raster):
    """The picture where its corners put it, in the figures' own pixels."""
    height, width = raster.rgba.shape[:2]
    edge = np.float32([(0, height), (width, height), (width, 0)]) - 0.5
    corners = np.float32(raster.corners[:3, [0, 2]] * (1, -1) / UNIT)
    return cv2.warpAffine(raster.rgba, cv2.getAffineTransform(edge, corners), (720, 720))


def still(layer):
    return on_page(frames_of(raster_frames, [layer], [layer], 1 / UNIT)[1][0])


@pytest.mark.parametrize("model", ["none", "refine", "sain"])
def test_raster_lines_are_in_register_with_the_keys_weight_and_colour(model):
    first, last = ([drawing(character(0, t), width=3, line=(0.214, 0, 1, 1))] for t in (0, 1))
    (strokes,), (raster,) = frames_of(raster_frames, first, last, 2 / UNIT, model=model)
    expected, alpha = (
        rasterize(Lines.of(strokes_of(strokes)), (720, 720), 3),
        on_page(raster)[..., 3],
    )
    assert distance(alpha > 127, expected > 0.5) < (0.05 if model == "none" else 0.4)
    assert alpha.sum() / 255 == pytest.approx(expected.sum(), rel=0.06)
    assert np.unique(raster.rgba[raster.rgba[..., 3] > 0][:, :3], axis=0).tolist() == [
        [127, 0, 255]
    ]
    assert raster.rgba.shape[1] == pytest.approx(2 * np.ptp(raster.corners[:, 0]) / UNIT)


def test_a_fill_hides_the_strokes_below_it_only():
    below, above = (
        drawing([np.array([[100.0, y], [600, y]])], width=8, line=BLUE) for y in (360, 400)
    )
    picture = still(Drawing.join([below, drawing([leaf(0)], line=CLEAR, fill=RED), above]))
    assert picture[360, [120, 300]].tolist() == [[0, 0, 255, 255], [255, 0, 0, 255]]
    assert picture[400, 300].tolist() == [0, 0, 255, 255]


@pytest.mark.parametrize(("ids", "alpha"), [([1, 1], 0), ([1, 2], 255), ([0, 0], 255)])
def test_strokes_that_share_a_fill_id_cut_holes(ids, alpha):
    rings = [ellipse((300, 300), 100), ellipse((300, 300), 40)]
    assert still(drawing(rings, fill=RED, fill_id=ids))[300, 300, 3] == alpha


def test_opacity_and_vertex_colour_are_painted_without_building_up():
    line = np.linspace((100.0, 100), (400, 130), 50)
    points = {"opacity": np.full(50, 0.5), "vertex_color": np.tile([0, 1.0, 0, 1], (50, 1))}
    picture = still(drawing([line], width=12, points=points))
    assert picture[..., 3].max() == 128 and picture[115, 250].tolist() == [0, 255, 0, 128]


def test_each_layer_has_its_own_picture_and_an_empty_one_has_none():
    first, last = (
        [drawing([leaf(t)], line=RED), drawing([]), drawing([leaf(t) / 2])] for t in (0, 1)
    )
    red, empty, black = frames_of(raster_frames, first, last, 50)[1]
    assert empty is None and red.rgba[..., 0].max() == 255 and black.rgba[..., 0].max() == 0
    decoded = cv2.imdecode(np.frombuffer(red.png(), np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(decoded[..., [2, 1, 0, 3]], red.rgba)


@pytest.mark.parametrize("model", ["none", "refine"])
def test_traced_lines_are_few_and_keep_their_place_and_width(model):
    first, last = ([drawing(character(0, t), width=3)] for t in (0, 1))
    (strokes,), (traced,) = frames_of(traced_frames, first, last, model=model)
    assert figures.distance(strokes_of(traced), strokes_of(strokes)) < 0.4
    assert np.median(traced.point_values("radius")) == pytest.approx(1.5 * UNIT, rel=0.1)
    assert traced.stroke_count <= strokes.stroke_count + 2
    assert len(traced.positions) <= 1.5 * len(strokes.positions)


def test_lines_that_touch_are_traced_as_two_of_the_pens_width():
    line = np.linspace((100.0, 300), (600, 340), 20)
    key = [drawing([line, np.add(line, (0, 3))], width=4)]
    (traced,) = frames_of(traced_frames, key, key)[1]
    assert figures.distance(strokes_of(traced), strokes_of(key[0])) < 0.3
    assert traced.stroke_count == 2
    assert traced.point_values("radius") == pytest.approx(2 * UNIT, rel=0.2)


def test_tracing_keeps_materials_fills_and_their_order():
    def key(t):
        paint = drawing([leaf(t)], line=CLEAR, fill=RED, material_index=[0])
        outline = drawing([leaf(t)], material_index=[1])
        vein = drawing([leaf(t)[[0, 23]]], line=BLUE, material_index=[2])
        return [Drawing.join([vein, paint, outline])]

    traced = frames_of(traced_frames, key(0), key(1))[1][0]
    assert traced.stroke_values("material_index").tolist() == [2, 0, 1]
    assert traced.stroke_values("cyclic")[2] and tuple(traced.line_colors[0]) == BLUE


def test_translucent_strokes_that_cross_are_laid_in_their_order():
    arms = [np.array([(-200.0, -rise), (200, rise)]) + 300 for rise in (-150, 0, 150)]
    colors = [(1, 0, 0, 0.5), (0, 1, 0, 0.5), (0, 0, 1, 0.5)]
    strokes = [drawing([arm], width=8, line=color) for arm, color in zip(arms, colors, strict=True)]
    linear = np.array([1, 2, 4]) / 7
    expected = 255 * np.append(1.055 * linear ** (1 / 2.4) - 0.055, 7 / 8)
    assert still(Drawing.join(strokes))[300, 300] == pytest.approx(expected, abs=1)


def under_discs(lines, radii):
    fine, places = lines.subdivided(0.5)
    pixels = np.indices((160, 160))[::-1].reshape(2, -1).T
    return np.clip((read_at(radii, places) - cdist(pixels, fine.points)).max(axis=1) + 0.5, 0, 1)


@pytest.mark.parametrize("seed", range(12))
def test_a_pen_marks_what_its_discs_cover_and_seldom_twice(seed):
    rng = np.random.default_rng(seed)
    steps = rng.uniform(0, 8, 30) * np.exp(1j * rng.normal(0, seed / 8, 30).cumsum())
    lines = Lines(as_points(steps.cumsum() - steps.cumsum().mean()) + 80, np.array([0, 1, 12, 30]))
    radii = np.abs(rng.uniform(2, 25) + (rng.uniform(-0.6, 0.6, 30) * np.abs(steps)).cumsum()) + 1
    marks, expected = Sweeps.of(lines, radii).marks((160, 160)), under_discs(lines, radii)
    assert np.abs(scattered(marks.pixels, marks.cover, expected.shape) - expected).max() < 0.25
    assert len(marks.pixels) < (1.6 + seed / 2) * np.count_nonzero(expected)


@pytest.mark.parametrize("way", [1, -1])
def test_a_pen_that_presses_before_it_moves_leaves_a_round_end(way):
    lines = Lines.of([np.array([(50.0, 80), (50, 80), (50.2, 80.1), (120, 90)])[::way]])
    radii = np.array([1.0, 8, 15, 15])[::way]
    marks, expected = Sweeps.of(lines, radii).marks((160, 160)), under_discs(lines, radii)
    assert np.abs(scattered(marks.pixels, marks.cover, expected.shape) - expected).max() < 0.25


@pytest.mark.parametrize("model", ["none", "refine", "sain"])
def test_a_picture_is_the_same_when_painted_in_bands(model, monkeypatch):
    first, last = (
        [Drawing.join([drawing([leaf(t)], fill=RED), drawing(character(t, t), width=3)])]
        for t in (0, 1)
    )
    (whole,) = frames_of(raster_frames, first, last, 1.5 / UNIT, model=model)[1]
    monkeypatch.setattr(study, "BAND", 10_000)
    (banded,) = frames_of(raster_frames, first, last, 1.5 / UNIT, model=model)[1]
    seen = [own.rgba * (own.rgba[..., 3:] / 255) for own in (whole, banded)]
    assert np.abs(seen[0] - seen[1]).max() < 32
    assert np.abs(seen[0] - seen[1]).mean() < 0.01


def test_lines_are_traced_the_same_in_bands(monkeypatch):
    first, last = ([drawing(character(t, t), width=3)] for t in (0, 1))
    (whole,) = frames_of(traced_frames, first, last, model="refine")[1]
    monkeypatch.setattr(study, "BAND", 5_000)
    (banded,) = frames_of(traced_frames, first, last, model="refine")[1]
    assert banded.stroke_count == whole.stroke_count
    assert figures.farthest(strokes_of(banded), strokes_of(whole)) < 0.5
