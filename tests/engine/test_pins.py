"""Pins are met, steer the matcher, and bend paths."""

from dataclasses import replace

import numpy as np
import pytest
from figures import (
    TIMES,
    UNIT,
    character,
    distance,
    ellipse,
    frame,
    gap,
    in_space,
    limb,
    misses,
    poses,
    redrawn,
)
from inktween.fields import carry
from inktween.graph import LineGraph
from inktween.lines import Lines
from inktween.motion import Tracks
from inktween.pins import Pins
from inktween.steering import Pinning, Steering

pytestmark = pytest.mark.parametrize("seed", range(2))
each_model = pytest.mark.parametrize("model", ["none", "refine"])


def carried(filled, point, start, end):
    return filled.carry(in_space([point]), start, end)[0, [0, 2]] * (1, -1) / UNIT


@each_model
def test_pins_are_met(seed, model):
    first, last = poses(seed)
    rng = np.random.default_rng(seed)
    starts, targets = rng.choice(np.concatenate(first), 3, replace=False), np.concatenate(last)
    plain = gap(first, last, model=model)
    # Each pin ends on a line, some way from where the matcher would have gone.
    guesses = [carried(plain, start, 0, 1) for start in starts]
    stops = [targets[np.abs(np.linalg.norm(targets - g, axis=1) - 15).argmin()] for g in guesses]
    filled = gap(first, last, Pins.of(in_space(np.stack([starts, stops], axis=1))), model=model)
    for start, stop in zip(starts, stops, strict=True):
        assert np.linalg.norm(carried(filled, start, 0, 1) - stop) < 0.5
        assert np.linalg.norm(carried(filled, stop, 1, 0) - start) < 0.5


@each_model
def test_hundreds_of_imported_pins_do_no_harm(seed, model):
    first, last = poses(seed)
    matches = gap(first, last, model="none").matches
    filled = gap(first, last, Pins.of(matches.ends[matches.confidence > 0.5]), model=model)
    assert distance(frame(filled, 0.5), character(seed, 0.5)) < 1.2


@pytest.mark.parametrize("loops", [1, 30])  # Among many, a pin feels few of the others.
def test_a_pin_on_every_fifth_point_is_met(seed, loops):
    radii = np.random.default_rng(seed).uniform(40, 70, loops)
    lines = Lines.of([ellipse((200 * n, 400), radius) for n, radius in enumerate(radii)])
    tracks = (Tracks.still(lines),) * 2
    starts = tracks[0].lines.points[::5]
    stops = starts + 3 * np.sin(starts[:, ::-1] / 30)
    pinning = Pinning([LineGraph.of(tracks[0].lines)] * 2, Pins.of(np.stack([starts, stops], 1)))
    arrived = pinning.obey(tracks)[0].knots[-1, ::5]
    assert np.linalg.norm(arrived - stops, axis=1).max() < 0.5


def test_pins_on_bare_paper_do_not_fling_the_lines_away(seed):
    first, last = poses(seed)
    plain, rng = gap(first, last), np.random.default_rng(seed)
    figure = np.concatenate(first)
    travel = np.concatenate(last).mean(axis=0) - figure.mean(axis=0)
    for _ in range(4):
        starts = rng.uniform(-100, 820, (5, 2))
        ends = np.stack([starts, starts + travel + rng.uniform(-20, 20, (5, 2))], axis=1)
        pinned = gap(first, last, Pins.of(in_space(ends)))
        assert (
            misses(frame(pinned, 0.5), frame(plain, 0.5)).max() < np.ptp(figure, axis=0).min() / 3
        )


@each_model
def test_a_pin_in_the_middle_of_a_growing_ball_takes_it_along(seed, model):
    rng = np.random.default_rng(seed)
    keys = [[redrawn(ellipse((x, 400), radius), rng)] for x, radius in ((150, 70), (500, 110))]
    filled = gap(*keys, Pins.of(in_space([[(150, 400), (500, 400)]])), model=model)
    assert distance(frame(filled, 0.5), [ellipse((325, 400), 90)]) < 1.5


def two_arms(angles, rng):
    root = np.array([300.0, 200.0])
    arms = [limb(root, angle, 260, 14) for angle in angles]
    tips = [arm[len(arm) // 2] for arm in arms]
    return [redrawn(line, rng) for line in (ellipse(root - (0, 60), 60), *arms)], tips


@each_model
def test_a_pin_on_a_hand_brings_the_whole_arm_to_the_other_hand(seed, model):
    rng = np.random.default_rng(seed)
    (first, tips0), (last, tips1) = two_arms((1.1, 2.0), rng), two_arms((1.2, 1.9), rng)
    elbow, near_elbow, far_elbow = (
        lines[arm][len(lines[arm]) // 3] for lines, arm in ((first, 1), (last, 1), (last, 2))
    )
    assert np.linalg.norm(carried(gap(first, last, model=model), elbow, 0, 1) - near_elbow) < 25
    pinned = gap(first, last, Pins.of(in_space([[tips0[0], tips1[1]]])), model=model)
    assert np.linalg.norm(carried(pinned, elbow, 0, 1) - far_elbow) < 35


@each_model
def test_a_rejected_match_is_not_made_again(seed, model):
    first, last = poses(seed)
    ends = gap(first, last, model=model).matches.ends[5:6]
    pins = replace(Pins.of(np.empty((0, 2, 3))), rejected=ends)
    found = gap(first, last, pins, model=model).matches.ends
    assert np.linalg.norm(found - ends, axis=2).max(axis=1).min() > 8 * UNIT


def test_a_handle_bends_the_path_and_nearby_lines_follow(seed):
    rng = np.random.default_rng(seed)
    keys = [[redrawn(ellipse((x, 400), 40), rng)] for x in (150, 550)]
    pins = replace(Pins.of(in_space([[(150, 360), (550, 360)]])), middles=in_space([(350, 200)]))
    filled = gap(*keys, pins)
    assert np.linalg.norm(carried(filled, (150, 360), 0, 0.5) - (350, 200)) < 0.5
    assert distance(frame(filled, 0.5), [ellipse((350, 240), 40)]) < 3
    assert distance(frame(filled, 1), keys[1]) < 0.01


def test_a_drag_is_previewed_without_matching_again(seed):
    first, last = poses(seed)
    motion = gap(first, last).motion
    lines = motion.tracks[0].lines
    point = lines.points[lines.points[:, 0].argmax()]
    target = carry(motion, point[None], 0, 1)[0] + (0, 40)
    ghost = Steering(motion, 0, point).moved(target)
    assert misses([target[None]], ghost.tracks[0].lines_at(1).split())[0] < 0.5
    far_side = lines.points[:, 0].argmin()
    for t in TIMES:
        np.testing.assert_allclose(
            ghost.tracks[0].at(t)[far_side], motion.tracks[0].at(t)[far_side], atol=0.1
        )


def test_pins_that_cannot_be_met_do_not_run_away_as_each_stage_corrects_them(seed):
    rng = np.random.default_rng(seed)
    for _ in range(40):
        lines = Lines.of(list(360 + rng.normal(0, 40, (2, 3, 2)).cumsum(axis=1)))
        ends = 360 + rng.normal(0, 150, (2, 2, 2)) * rng.choice([0.02, 1], 2)
        tracks = (Tracks.still(lines),) * 2
        pins = Pins(ends, np.full((2, 2), np.nan), np.zeros(2, bool), np.empty((0, 2, 2)))
        pinning = Pinning([LineGraph.of(tracks[0].lines)] * 2, pins)
        for _ in range(4):
            tracks = pinning.obey(tracks)
        asked = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1).max()
        assert max(np.linalg.norm(own.travel, axis=1).max() for own in tracks) <= 6.01 * asked
