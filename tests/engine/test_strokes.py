"""Layers, fills, curves, depth and awkward strokes."""

from dataclasses import replace

import numpy as np
import pytest
from figures import (
    CLEAR,
    UNIT,
    character,
    distance,
    drawing,
    ellipse,
    farthest,
    frame,
    gap,
    in_space,
    poses,
    redrawn,
    strokes_of,
)
from inktween import InktweenError, pipeline
from inktween.curves import BEZIER, CATMULL_ROM, NURBS
from inktween.drawing import Drawing
from inktween.options import Options
from inktween.strokes import Neighbour, StrokeGap
from scipy.spatial.transform import Rotation

RED, BLUE = (1, 0, 0, 1), (0, 0, 1, 1)


def blob(centre, rng, bulge=0.0):
    angles = np.linspace(0, 2 * np.pi, 120)
    radii = 100 + 18 * np.cos(3 * angles) + bulge * np.cos(2 * angles) ** 3
    return redrawn(centre + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]), rng)


def test_a_line_matches_only_its_own_layer():
    rng = np.random.default_rng(0)
    left, right = ([drawing([blob((x, 300), rng)]) for _ in range(2)] for x in (150, 550))
    filled = StrokeGap([left[0], right[0]], [right[1], left[1]])
    for layer, x in zip(filled.at(0.25), (250, 450), strict=True):
        assert distance(strokes_of(layer), [blob((x, 300), rng)]) < 0.5


def test_layers_on_threads_come_out_as_they_do_one_by_one(monkeypatch):
    rng = np.random.default_rng(0)
    keys = [[drawing([blob((150 + 90 * n, y), rng, y / 20)]) for n in range(5)] for y in (200, 400)]

    def middles(threads):
        monkeypatch.setattr("inktween.threads.allowed_threads", lambda: threads)
        pipeline._recent.clear()
        return np.concatenate([layer.positions for layer in StrokeGap(*keys).at(0.5)])

    assert np.array_equal(middles(4), middles(1))


@pytest.mark.parametrize("seed", range(2))
def test_a_flat_fill_stays_under_the_lines_of_another_layer(seed):
    rng = np.random.default_rng(seed)
    first, last = (
        [
            drawing([blob(centre, rng, bulge)], line=CLEAR, fill=RED),
            drawing([blob(centre, rng, bulge)]),
        ]
        for centre, bulge in (((250, 300), 0), ((420, 340), 30))
    )
    filled = StrokeGap(first, last)
    for t in (0.2, 0.5, 0.7):
        fill, lines = filled.at(t)
        assert fill.stroke_count == 1
        assert farthest(strokes_of(fill), strokes_of(lines)) < 2


def test_stacking_order_closure_and_fills_survive():
    def key(shift, seed):
        rng = np.random.default_rng(seed)
        shapes = [
            blob((300 + shift, 300), rng),
            redrawn(ellipse((390 + 1.3 * shift, 330), 50), rng),
        ]
        lines = [shape[:-1] for shape in shapes]
        return drawing(
            lines, fill=[RED, BLUE], cyclic=[True, True], material_index=[4, 2], fill_id=[1, 2]
        )

    for t in (0.3, 0.7):
        strokes = gap(key(0, 0), key(90, 1)).at(t)[0].stroke_attributes
        assert strokes["material_index"].tolist() == [4, 2]
        assert strokes["fill_id"].tolist() == [1, 2]
        assert strokes["cyclic"].all()


def test_a_fill_in_one_key_only_fades_whole_in_its_place_in_the_stack():
    rng = np.random.default_rng(0)
    spot = ellipse((330, 300), 25)
    first = drawing([blob((300, 300), rng)], fill=RED)
    last = drawing([blob((330, 300), rng), spot], fill=[RED, BLUE])
    results = [gap(first, last).at(t)[0] for t in (0.01, 0.4, 0.6, 0.99)]
    assert [result.stroke_count for result in results] == [1, 2, 2, 2]
    opacities = [result.stroke_attributes["fill_opacity"].tolist() for result in results[1:]]
    assert opacities[0][0] == 1 and 0 < opacities[0][1] < opacities[1][1] < opacities[2][1] == 1


def test_lines_of_different_materials_blend_in_colour():
    first, last = poses(0)
    result = gap(drawing(first, line=RED), drawing(last, line=BLUE)).at(0.25)[0]
    tint = np.median(result.point_attributes["vertex_color"], axis=0)
    shown = np.array(RED[:3]) + tint[3] * (tint[:3] - RED[:3])
    np.testing.assert_allclose(shown, (0.75, 0, 0.25), atol=1e-3)


@pytest.mark.parametrize("kind", [CATMULL_ROM, BEZIER, NURBS])
def test_a_curve_keeps_its_type_and_follows_its_shape(kind):
    def key(scale, shift):
        controls = np.array([[0, 0], [90, -120], [200, 40], [300, -60], [380, 30]]) * scale + shift
        reach = np.array([30.0, 0]) * scale
        handles = {
            "handle_left": in_space(controls - reach),
            "handle_right": in_space(controls + reach),
        }
        return drawing(
            [controls], points=handles if kind == BEZIER else None, curve_type=np.int8([kind])
        )

    result = gap(key(1, (100, 300)), key(1.2, (160, 380))).at(0.5)[0]
    assert result.stroke_attributes["curve_type"].tolist() == [kind]
    assert len(result.positions) == 5
    assert farthest(strokes_of(result), strokes_of(key(1.1, (130, 340)))) < 0.5


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_any_plane_and_scale_give_the_same_drawing(scale):
    keys = [drawing(lines) for lines in poses(1)]
    matrix = scale * Rotation.from_euler("zx", (0.6, 0.3)).as_matrix()
    moved = gap(
        *(replace(key, positions=(key.positions @ matrix).astype("f4")) for key in keys)
    ).at(0.5)[0]
    back = replace(moved, positions=moved.positions @ np.linalg.inv(matrix))
    assert distance(strokes_of(back), frame(gap(*keys), 0.5)) < 0.5


def test_a_small_character_on_a_large_background_changes_nothing():
    first, last = poses(0)
    scenery = drawing([ellipse((360, 360), 2500, 200)])
    alone = frame(gap(first, last), 0.5)
    staged = StrokeGap([scenery, drawing(first)], [scenery, drawing(last)]).at(0.5)
    np.testing.assert_array_equal(staged[0].positions, scenery.positions)
    assert distance(strokes_of(staged[1]), alone) < 0.5


def test_unrelated_scribbles_stay_light():
    rng = np.random.default_rng(0)
    first, last = (
        [
            360 + np.cumsum(np.cumsum(rng.normal(size=(120, 2)), axis=0).clip(-6, 6), axis=0)
            for _ in range(20)
        ]
        for _ in range(2)
    )
    for t in (0.3, 0.5):
        result = gap(first, last).at(t)[0]
        assert result.stroke_count <= 50 and len(result.positions) <= 2 * 20 * 120


def test_depth_is_carried_and_interpolated():
    first, last = (drawing(lines) for lines in poses(2))
    last = replace(last, positions=last.positions + np.float32([0, 2, 0]))
    np.testing.assert_allclose(gap(first, last).at(0.25)[0].positions[:, 1], 0.5, atol=1e-3)


def test_a_drawing_is_carried_with_the_lines():
    first = character(0)
    filled = gap(first, [line + np.array([80, 0]) for line in first])
    ring = drawing([ellipse((360, 360), 20)])
    carried = replace(ring, positions=filled.carry(ring.positions, 0, 0.5))
    assert farthest(strokes_of(carried), [ellipse((400, 360), 20)]) < 0.2


def test_overshoot_runs_on_past_the_key():
    first = character(0)
    filled = gap(first, [line + np.array([100, 0]) for line in first])
    assert farthest(frame(filled, 1.2), [line + np.array([120, 0]) for line in first]) < 0.2


def test_a_point_that_is_not_a_number_is_refused():
    with pytest.raises(InktweenError, match="not a finite number"):
        gap([np.array([[0, 0], [np.nan, 1]])], [np.eye(2)])


def test_a_key_with_endless_line_is_refused():
    zigzag = np.resize([(0.0, 0), (700, 10), (5, 20)], (5000, 2))
    with pytest.raises(InktweenError, match="widths of line in a key is past the limit of 3,000"):
        gap([np.eye(2)], [zigzag])


def test_a_smooth_path_beside_a_far_larger_key_is_matched_on_a_page_of_the_usual_size(monkeypatch):
    rng, sizes = np.random.default_rng(0), []

    def measured(first, last, *rest):
        sizes.append(np.ptp(np.vstack([first.points, last.points]), axis=0).max())
        return pipeline.estimate_motion(first, last, *rest)

    monkeypatch.setattr("inktween.strokes.estimate_motion", measured)
    first, last, large = ([drawing([360 + size * blob(0, rng)])] for size in (0.02, 0.03, 2))
    filled = StrokeGap(first, last, None, Options(path="smooth"), after=Neighbour(large, 1.0))
    assert len(sizes) == 2 and max(sizes) < 1440
    assert distance(strokes_of(filled.at(0.5)[0]), [360 + 0.025 * blob(0, rng)]) < 0.5


def awkward(rng):
    """Dots, repeated points, scribbles and loops of every kind, at any scale."""
    parts = [drawing([])]
    for _ in range(rng.choice([0, 1, 1, 2, 6])):
        count = rng.choice([1, 1, 2, 3, 5, 40])
        steps = (
            rng.normal(size=(count, 2))
            * rng.choice([0, 1e-4, 5, 60])
            * (rng.random((count, 1)) < 0.8)
        )
        line = rng.choice([0, 300]) * rng.random(2) + steps.cumsum(axis=0)
        handles = {
            name: in_space(line + rng.normal(size=line.shape))
            for name in ("handle_left", "handle_right")
        }
        stroke = drawing(
            [line],
            width=rng.choice([0, 2, 50]),
            line=[CLEAR, BLUE][rng.integers(2)],
            fill=[CLEAR, RED][rng.integers(2)],
            points=handles,
            cyclic=[rng.random() < 0.4],
            curve_type=np.int8([rng.choice([1, 1, 1, 0, 2, 3])]),
        )
        depth = rng.choice([0, 0, UNIT * 50]) * rng.normal(size=(count, 1)) * (0, 1, 0)
        parts.append(replace(stroke, positions=(stroke.positions + depth).astype("f4")))
    return Drawing.join(parts)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(30))
def test_awkward_drawings_give_finite_strokes_and_keep_their_keys(seed):
    rng = np.random.default_rng(seed)
    first, last = ([awkward(rng) for _ in range(1 + seed % 2)] for _ in range(2))
    before = [key.positions.copy() for key in (*first, *last)]
    options = Options(
        model=["none", "refine"][seed % 3 > 0], path=["arcs", "straight"][seed % 5 == 0]
    )
    filled = StrokeGap(first, last, options=options)
    assert 0 <= filled.confidence <= 1
    for result in (layer for t in (0.1, 0.5, 0.9) for layer in filled.at(t)):
        assert (np.diff(result.offsets) > 0).all() and result.offsets[-1] == len(result.positions)
        for values in (result.positions, *result.point_attributes.values()):
            assert len(values) == len(result.positions) and np.isfinite(values).all()
    for key, positions in zip((*first, *last), before, strict=True):
        np.testing.assert_array_equal(key.positions, positions)
