"""What animators expect of an inbetween, for each model, on seeded drawings."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from figures import (
    TIMES,
    UNIT,
    character,
    distance,
    drawing,
    ellipse,
    farthest,
    frame,
    gap,
    length,
    limb,
    misses,
    poses,
    redrawn,
    scrambled,
    strokes_of,
    turned,
)
from inktween import pipeline
from inktween.lines import Lines, read_at
from inktween.matching.shapes import match_shapes
from inktween.matching.sparse import follow_matches
from inktween.motion import Tracks
from inktween.pins import NO_PINS

pytestmark = pytest.mark.parametrize("seed", range(3))
each_model = pytest.mark.parametrize("model", ["none", "refine"])


@each_model
def test_the_inbetween_is_the_true_pose(seed, model):
    filled = gap(*poses(seed), model=model)
    assert distance(frame(filled, 0.5), character(seed, 0.5)) < 1
    assert filled.confidence > 0.6


@each_model
def test_drawing_order_is_irrelevant(seed, model):
    first, last = poses(seed)
    rng = np.random.default_rng(seed)
    shuffled = gap(scrambled(first, rng), scrambled(last, rng), model=model)
    for t in (0.3, 0.5, 0.8):
        assert distance(frame(gap(first, last, model=model), t), frame(shuffled, t)) < 0.5


@each_model
def test_a_circle_matches_three_arcs(seed, model):
    start, third = np.random.default_rng(seed).uniform(0, 6), 2 * np.pi / 3
    arcs = [ellipse((450, 340), 140, 23, start + k * third, third) for k in range(3)]
    filled = gap([ellipse((250, 300), 100, 80)], arcs, model=model)
    assert farthest(frame(filled, 0.5), [ellipse((350, 320), 120, 200)]) < 1.5


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_sculpted_copy_is_followed_point_for_point(seed, shuffle):
    rng = np.random.default_rng(seed)
    first = character(seed)
    # Every stroke goes its own long way, so that no matcher could guess.
    last = [line + rng.uniform(-300, 300, 2) + 15 * np.sin(line[:, ::-1] / 40) for line in first]
    order = rng.permutation(len(last)) if shuffle else range(len(last))
    filled = gap(first, [last[index] for index in order], path="straight")
    for line, start, end in zip(frame(filled, 0.4), first, last, strict=True):
        np.testing.assert_allclose(line, 0.6 * start + 0.4 * end, atol=0.01)


def test_equal_point_counts_do_not_prove_a_copy(seed):
    rng = np.random.default_rng(seed)

    def even(lines):
        return [read_at(line, np.linspace(0, len(line) - 1, 40)) for line in lines]

    first, last = poses(seed)
    count = max(len(first), len(last))
    for lines in (first, last):
        while len(lines) < count:
            longest = lines.pop(np.argmax([len(line) for line in lines]))
            lines += [longest[: len(longest) // 2 + 1], longest[len(longest) // 2 :]]
    filled = gap(even(first), even([last[i] for i in rng.permutation(count)]))
    assert distance(frame(filled, 0.5), character(seed, 0.5)) < 1.2


@each_model
def test_held_lines_stay_held_beside_a_moving_arm(seed, model):
    rng = np.random.default_rng(seed)
    body = character(seed)
    arms = [redrawn(limb((440, 350), angle, 200, 15), rng) for angle in (0.1, 0.8)]
    filled = gap([*body, arms[0]], [arms[1], *body[::-1]], model=model)
    for t in TIMES[1:-1]:
        drawn = {line.tobytes() for line in frame(filled, t)}
        assert all(line.tobytes() in drawn for line in strokes_of(drawing(body)))


@each_model
def test_nothing_pops(seed, model):
    first, last = poses(seed)
    last = [*last, ellipse((360, 360), 30, 20, 0, 4)]  # a line that the first key lacks
    filled = gap(first, last, model=model)
    assert farthest(frame(filled, 0.001), first) < 0.5
    assert farthest(frame(filled, 0.999), last) < 0.5
    frames = [frame(filled, t) for t in np.linspace(0, 1, 12)]
    steps = [distance(a, b) for a, b in pairwise(frames)]
    assert max(steps) < 1.3 * np.median(steps)
    assert distance(frame(filled, 0.4999), frame(filled, 0.5001)) < 0.2


@each_model
def test_an_even_translation_does_not_boil(seed, model):
    first = character(seed)
    last = [line + np.array([90, -40]) for line in character(seed, take=1)]
    runs = []
    for _ in range(2):
        pipeline._recent.clear()
        runs.append(gap(first, last, model=model))
    for tracks in runs[0].motion.tracks:
        places = np.array([tracks.at(t) for t in TIMES]) / (runs[0].plane.scale * UNIT)
        assert np.abs(np.diff(places, 2, axis=0)).max() < 0.25
    for t in TIMES:
        np.testing.assert_array_equal(runs[0].at(t)[0].positions, runs[1].at(t)[0].positions)
        assert distance(frame(runs[0], t), [line + t * np.array([90, -40]) for line in first]) < 0.3


@each_model
def test_line_quality_is_blended_and_kept(seed, model):
    keys = []
    for lines, width, opacity, red in zip(poses(seed), (2, 6), (1, 0.5), (0, 1), strict=True):
        count = sum(map(len, lines))
        points = {
            "opacity": np.full(count, opacity, np.float32),
            "vertex_color": np.tile(np.float32([red, 0, 0, 1]), (count, 1)),
        }
        keys.append(drawing(lines, width=width, points=points, material_index=[3] * len(lines)))
    filled = gap(*keys, model=model)
    for t in (0.25, 0.75):
        result = filled.at(t)[0]
        values = result.point_attributes
        assert np.median(values["radius"]) == pytest.approx((1 + 2 * t) * UNIT, rel=0.01)
        assert np.median(values["opacity"]) == pytest.approx(1 - t / 2, rel=0.01)
        assert np.median(values["vertex_color"][:, 0]) == pytest.approx(t, rel=0.01)
        assert values["radius"].max() < 3.001 * UNIT and values["opacity"].min() > 0.499
        assert set(result.stroke_attributes["material_index"]) == {3}
        assert result.stroke_count == keys[t > 0.5].stroke_count
        assert len(result.positions) <= 2 * max(len(key.positions) for key in keys)


def test_one_bad_match_in_twenty_is_harmless(seed):
    rng = np.random.default_rng(seed)
    keys = [Lines.of(lines) for lines in poses(seed)]
    tracks, matches = tuple(map(Tracks.still, keys)), match_shapes(*keys, NO_PINS)
    ends = matches.ends.copy()
    wrong = rng.choice(len(ends), len(ends) // 20, replace=False)
    ends[wrong, 1] = ends[rng.permutation(len(ends))[: len(wrong)], 1]
    good, bad = (follow_matches(tracks, m, NO_PINS) for m in (matches, replace(matches, ends=ends)))
    assert farthest(good[0].lines_at(0.5).split(), bad[0].lines_at(0.5).split()) < 2


@each_model
def test_backwards_looks_the_same(seed, model):
    first, last = poses(seed)
    there, back = gap(first, last, model=model), gap(last, first, model=model)
    for t in (0.2, 0.5):
        assert distance(frame(there, t), frame(back, 1 - t)) < 0.3


def test_a_new_line_travels_with_its_neighbours_and_enters_once(seed):
    first = character(seed)
    button = ellipse((360, 370), 25, 20, 0, 4)
    shift = np.array([120, 30])
    last = [line + shift for line in [*character(seed, take=1), button]]
    filled, amounts = gap(first, last), []
    for t in np.linspace(0, 1, 11):
        body = [line + t * shift for line in first]
        extra = [line for line in frame(filled, t) if misses([line], body).min() > 8]
        amounts.append(length(extra))
        assert not extra or misses(extra, [button + t * shift]).max() < 5
    assert amounts[0] == 0 and amounts[-1] == pytest.approx(length([button]), rel=0.01)
    assert np.diff(amounts).min() + 1 >= 0 and np.diff(amounts).max() < 0.5 * amounts[-1]


def test_a_long_sparse_segment_bends(seed):
    arc = turned(ellipse((0, 0), (200, 90), 30, 0, np.pi), seed) + 360
    middle = frame(gap([arc[[0, -1]]], [arc]), 0.5)
    assert len(middle) == 1
    assert distance(middle, [turned(ellipse((0, 0), (200, 45), 30, 0, np.pi), seed) + 360]) < 4
