"""Arcs, volume, joins and hidden lines."""

import numpy as np
import pytest
from figures import (
    TIMES,
    area,
    character,
    distance,
    drawing,
    ellipse,
    farthest,
    frame,
    gap,
    in_space,
    ink,
    length,
    limb,
    misses,
    poses,
    redrawn,
    scrambled,
    turned,
)
from inktween.lifetimes import Runs
from inktween.lines import Lines
from inktween.options import Options
from inktween.pins import Pins
from inktween.strokes import Neighbour, StrokeGap

pytestmark = pytest.mark.parametrize("seed", range(3))
PIVOT = np.array([300.0, 300.0])


def bar(angle, rng, outlined):
    shape = [[0, -12], [250, -12], [250, 12], [0, 12], [0, -12]] if outlined else [[0, 0], [250, 0]]
    return [redrawn(turned(shape, angle) + PIVOT, rng, 3)]


def reach(lines, about=PIVOT):
    return np.linalg.norm(np.concatenate(lines) - about, axis=1).max()


@pytest.mark.parametrize("outlined", [False, True])
def test_a_turning_bar_keeps_its_tip_on_the_circle(seed, outlined):
    rng = np.random.default_rng(seed)
    start = rng.uniform(0, 6)
    keys = bar(start, rng, outlined), bar(start + np.pi / 2, rng, outlined)
    for t in TIMES:
        assert reach(frame(gap(*keys), t)) == pytest.approx(250, rel=0.02)
    assert reach(frame(gap(*keys, path="straight"), 0.5)) == pytest.approx(250 * 0.707, rel=0.04)


def test_an_arm_swings_in_an_arc_on_a_redrawn_body(seed):
    rng = np.random.default_rng(seed)
    shoulder = np.array([420.0, 330.0])
    body = ellipse((340, 380), (90, 160))
    keys = [
        [redrawn(line, rng) for line in (body, limb(shoulder, angle, 220, 16))]
        for angle in (-np.pi / 4, np.pi / 4)
    ]
    for t in TIMES:
        tip = max(frame(gap(*keys), t), key=lambda line: line[:, 0].max())
        assert reach([tip], shoulder) == pytest.approx(236, rel=0.02)


@pytest.mark.parametrize("model", ["none", "refine"])
def test_an_outline_that_changes_its_shape_stays_closed(seed, model):
    rng = np.random.default_rng(seed + 12)

    def outline(centre):
        angles = np.linspace(0, 2 * np.pi, 160) + rng.uniform(0, 6)
        radii = 100 + sum(rng.normal(0, 9) * np.cos(k * angles + k * k) for k in range(2, 7))
        loop = centre + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        return scrambled([redrawn(loop, rng)], rng)

    filled = gap(outline((250, 300)), outline((300, 320)), model=model)
    for t in TIMES:
        tips = np.array([line[end] for line in frame(filled, t) for end in (0, -1)])
        assert len(tips) <= 4
        assert np.sort(np.linalg.norm(tips[:, None] - tips, axis=2))[:, 1].max() < 1
    assert farthest(frame(filled, 0.499), frame(filled, 0.501)) < 2


def test_a_turning_shape_keeps_its_area(seed):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 200)
    radii = 120 + 40 * np.cos(2 * angles) + 25 * np.cos(3 * angles + rng.uniform(0, 6))
    shape = PIVOT + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    filled = gap([redrawn(shape, rng)], [redrawn(turned(shape, 1.1, PIVOT), rng)])
    for t in TIMES:
        assert area(*frame(filled, t)) == pytest.approx(area(shape), rel=0.03)


def test_a_rolling_wheel_goes_straight(seed):
    rng = np.random.default_rng(seed)
    wheel = [redrawn(line, rng) for line in (ellipse((0, 0), 80), np.array([[0, 0], [80, 0]]))]
    first, middle, last = (
        [turned(line, 1.4 * t) + np.array([200 + 200 * t, 300]) for line in wheel]
        for t in (0, 0.5, 1)
    )
    assert distance(frame(gap(first, last), 0.5), middle) < 0.5


def test_a_squash_stays_between_the_keys_areas(seed):
    rng = np.random.default_rng(seed)
    wide, flat = rng.uniform(140, 170), rng.uniform(55, 70)
    keys = (
        redrawn(ellipse((300, 200), 100, 200), rng),
        redrawn(ellipse((330, 420), (wide, flat), 200), rng),
    )
    filled, (least, most) = gap([keys[0]], [keys[1]]), sorted(map(area, keys))
    for t in TIMES:
        assert 0.995 * least < area(*frame(filled, t)) < 1.005 * most


def test_joins_stay_joined(seed):
    def stick_figure(pose, rng):
        hip = np.array([360, 400 + 15 * pose])
        neck = hip + turned([0, -170], 0.15 * pose)
        lines = [[hip, neck], ellipse(neck - (0, 50), 50, 60, np.pi / 2)]
        for root, angle in ((neck, 0.4), (neck, 2.7), (hip, 1.2), (hip, 2.0)):
            joint = root + turned([90, 0], angle + 0.3 * pose * np.cos(5 * angle + seed))
            lines += [[root, joint], [joint, joint + turned([90, 0], angle + 0.3 + 0.4 * pose)]]
        return [redrawn(np.array(line), rng) for line in lines]

    rng = np.random.default_rng(seed)
    filled = gap(stick_figure(0, rng), stick_figure(1, rng))
    for t in TIMES:
        lines = frame(filled, t)
        gaps = [
            misses([line[[end]]], lines[:index] + lines[index + 1 :])[0]
            for index, line in enumerate(lines)
            for end in (0, -1)
        ]
        assert len(lines) == 10
        assert np.sum(np.array(gaps) > 1) == 4  # the hands and feet


def test_an_end_that_slides_along_a_line_stays_on_it(seed):
    rng = np.random.default_rng(seed)
    keys = []
    for angle in (0.1 * seed, 0.1 * seed + 0.45):
        root = PIVOT + turned([120, 0], angle)
        stalk = np.array([root, root + turned([170, 0], 0.3 * angle), root + np.array([230, -90])])
        keys.append([redrawn(ellipse(PIVOT, 120, 200), rng, 4), redrawn(stalk, rng)])
    for t in TIMES:
        ring, stalk = frame(gap(*keys), t)
        assert misses([stalk[:1]], [ring])[0] < 1


def test_limbs_never_double(seed):
    filled = gap(character(seed, -1), character(seed, 1.5, take=1))
    for t in TIMES:
        assert length(frame(filled, t)) == pytest.approx(length(poses(seed)[0]), rel=0.05)


def outside(line, centre, radius):
    points = Lines.of([line]).subdivided(0.5)[0]
    shown = np.linalg.norm(points.points - centre, axis=1) >= radius
    runs = np.split(points.points, Runs.of(points, shown).offsets[1:-1])
    return [run for run in runs if np.linalg.norm(run.mean(axis=0) - centre) >= radius]


def disc_and_wire(t, seed, take, travel=(-130, 130)):
    """A disc that passes in front of a wavy wire."""
    rng, x = np.random.default_rng([seed, take]), np.linspace(40, 680, 200)
    wire = np.column_stack([x, 360 + 14 * np.sin(x / 35 + seed)])
    centre = np.array([360 + np.interp(t, (0, 1), travel), 350])
    lines = [*outside(wire, centre, 75), ellipse(centre, 75, 100)]
    return [redrawn(line, rng, 4) for line in lines], centre


def test_a_line_passing_behind_a_shape_is_cut_at_its_edge(seed):
    filled = gap(disc_and_wire(0, seed, 0)[0], disc_and_wire(1, seed, 1)[0])
    for t in TIMES:
        truth, centre = disc_and_wire(t, seed, 2)
        lines = frame(filled, t)
        assert np.linalg.norm(ink(lines) - centre, axis=1).min() > 75 - 5
        assert np.quantile(misses(truth, lines), 0.99) < 4


def test_a_pin_flips_which_part_is_in_front(seed):
    def scene(t, take):
        rng = np.random.default_rng([seed, take])
        post = np.array([[330, 80], [390, 80], [390, 640], [330, 640], [330, 80]])
        return [
            redrawn(line, rng)
            for line in (post, ellipse((170 + 380 * t, 300 + 20 * seed), 70, 100))
        ]

    top = np.array([[[170, 230], [550, 230]]]) + np.array([0, 20 * seed])
    pins = Pins.of(in_space(top))
    flipped = Pins(pins.ends, pins.middles, ~pins.flipped, pins.rejected)
    centre = np.array([360, 300 + 20 * seed])
    results = [ink(frame(gap(scene(0, 0), scene(1, 1), given), 0.5)) for given in (pins, flipped)]
    post_in_disc = [np.any(np.linalg.norm(points - centre, axis=1) < 55) for points in results]
    assert post_in_disc[0] != post_in_disc[1]


def test_smooth_paths_run_through_a_key_without_a_kink(seed):
    rng = np.random.default_rng(seed)
    ball = redrawn(ellipse((0, 0), 40), rng)
    keys = [[drawing([ball + spot])] for spot in ((100, 400), (300, 200), (500, 400))]

    def kink(path):
        options = Options(path=path)
        before = StrokeGap(keys[0], keys[1], None, options, after=Neighbour(keys[2], 1))
        after = StrokeGap(keys[1], keys[2], None, options, before=Neighbour(keys[0], 1))
        assert distance(frame(before, 1), frame(after, 0)) < 0.01
        arriving, key, leaving = (
            frame(*at)[0][0] for at in ((before, 0.99), (before, 1), (after, 0.01))
        )
        return np.linalg.norm(leaving - 2 * key + arriving)

    assert kink("smooth") < 0.05 * kink("arcs")
