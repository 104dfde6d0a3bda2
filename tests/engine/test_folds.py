"""Eyes and mouths that one key has open and the other shut."""

import inktween
import numpy as np
import pytest
from engine.figures import (
    CLEAR,
    area,
    drawing,
    ellipse,
    farthest,
    frame,
    gap,
    in_space,
    redrawn,
    scrambled,
    strokes_of,
    turned,
)
from inktween.drawing import Drawing
from inktween.pins import Pins
from inktween.strokes import StrokeGap
from raster.pictures import BLACK, SIZE, distance, ink, inside, laid, on_white, stored

RED = (0.6, 0, 0, 1)
_ALONG = np.linspace(-1, 1, 31)


def arc(x, y, half_width, sag):
    return np.column_stack([x + half_width * _ALONG, y + sag * (1 - _ALONG**2)])


def lids(x, y, half_width, sags, shut):
    """An upper and a lower line, which become one of the third sag."""
    upper, lower, seam = sags
    if shut == 1:
        return [arc(x, y, half_width, seam)]
    return [arc(x, y, half_width, sag + shut * (seam - sag)) for sag in (upper, lower)]


def face(seed, t, moving=True):
    """Its eyes shut while its mouth opens."""
    uniform = np.random.default_rng(seed).uniform
    eye = uniform(35, 55), (-uniform(20, 40), uniform(10, 28), uniform(0, 20))
    mouth = uniform(50, 80), (-uniform(0, 20), uniform(30, 60), uniform(0, 20))
    lines = [ellipse((360, 370), (uniform(190, 230), 250), 90), arc(360, 400, 14, 12)]
    for x in (280, 440):
        lines += [arc(x, 240, 45, -14), *lids(x, 310, *eye, t)]
    lines += lids(360, 490, *mouth, 1 - t)
    turn, shift = uniform(-0.15, 0.15) * t * moving, uniform(-25, 25, 2) * t * moving
    return [turned(line, turn, (360, 370)) + shift for line in lines]


def freely(lines, seed):
    pen = np.random.default_rng(seed)
    return scrambled([redrawn(line, pen, 3) for line in lines], pen)


@pytest.mark.parametrize("seed", range(6))
def test_both_lids_and_both_lips_go_to_one_line(seed):
    filled = gap(freely(face(seed, 0), 0), freely(face(seed, 1), 1))
    for t in (0.25, 0.5, 0.75):
        assert farthest(frame(filled, t), face(seed, t)) < 3
    for t in (0.001, 0.999):
        assert farthest(frame(filled, t), face(seed, round(t))) < 0.7


def test_a_lid_that_holds_still_stays_while_the_other_comes_down():
    def eye(t):
        return [arc(360, 200, 150, -40), *lids(360, 360, 160, (-100, 60, 60), t)]

    filled = gap(eye(0), eye(1))
    assert farthest(frame(filled, 0.5), eye(0.5)) < 1
    assert min(farthest([line], eye(1)[1:]) for line in frame(filled, 0.7)) < 0.01


@pytest.mark.parametrize("style", ["open corners", "lashes"])
def test_eyes_of_other_styles_shut_too(style):
    def eye(x, shut):
        upper, *lower = lids(x, 320, 58, (-40, 24, 18), shut)
        if style == "lashes":
            tips = [np.array([(x - root[0]) * -0.3, 16 if shut else -16]) for root in upper[8::7]]
            extras = [np.linspace(a, a + b, 5) for a, b in zip(upper[8:23:7], tips, strict=False)]
        else:
            lower, extras = [line[8:-8] for line in lower], []
        return [upper, *lower, *extras, *([] if shut else [ellipse((x, 312), 24)])]

    head = [ellipse((360, 360), (200, 240), 90), arc(360, 500, 40, 15)]
    first, last = (freely([*head, *eye(270, t), *eye(450, t)], t) for t in (0, 1))
    heights = [
        np.ptp(
            [
                y
                for x, y in np.vstack(frame(gap(first, last), t))
                if abs(x - 270) < 9 < y - 250 < 150
            ]
        )
        for t in (0, 0.25, 0.5, 0.75)
    ]
    assert np.divide(heights, heights[0]) == pytest.approx([1, 0.75, 0.5, 0.25], abs=0.05)


def test_a_shape_that_the_other_key_has_in_pieces_does_not_fold():
    ring, bar = ellipse((360, 360), (100, 60)), arc(360, 360, 100, 60)
    rungs = [np.linspace((x, 320), (x, 400), 20) for x in (320, 360, 400)]
    assert gap([ring], [bar]).motion.tracks[0].folded.all()
    assert not gap([ring], [bar, *rungs]).motion.tracks[0].folded.any()


def test_a_pin_is_met_in_a_fold():
    first, last = face(0, 0, moving=False), face(0, 1, moving=False)
    start, end = first[3][15], last[3][20]
    filled = gap(first, last, Pins.of(in_space([[start, end]])))
    assert np.abs(filled.carry(in_space([start]), 0, 1) - in_space([end])).max() < 0.005


def mouth(t):
    upper, *lower = lids(360, 440, 110, (-10, 110, 25), 1 - t)
    return np.vstack([upper, *(line[::-1] for line in lower)])


@pytest.mark.parametrize("layered", [False, True])
def test_the_fill_of_a_mouth_stays_solid_while_it_opens(layered):
    def key(t):
        head, painted = ellipse((360, 360), 250), [mouth(t)] if t else []
        if layered:
            return [drawing(painted, line=CLEAR, fill=RED), drawing([head, mouth(t)])]
        return [Drawing.join([drawing([head]), drawing([mouth(t)], fill=RED if t else CLEAR)])]

    filled = StrokeGap(key(0), key(1))
    for t in (0.2, 0.5, 0.8):
        layer = filled.at(t)[0]
        (index,) = np.flatnonzero(layer.fill_colors[:, 3])
        assert layer.stroke_values("fill_opacity")[index] == 1
        assert abs(area(strokes_of(layer)[index])) == pytest.approx(abs(area(mouth(t))), rel=0.1)


def test_images_of_lines_fold():
    first, last = (on_white(ink(face(1, t), 1.5)) for t in (0, 1))
    (middle,) = inktween.inbetween(first, last, [0.5])
    assert distance(middle < 128, ink(face(1, 0.5), 1.5) > 0.5) < 0.4


@pytest.mark.parametrize("slide", [0, 20])
def test_a_painted_mouth_opens_with_its_colour(slide):
    def draw(t):
        head, lips = (line + slide * t for line in (ellipse((360, 360), 300, 90), mouth(t)))
        image = laid(inside(head), (250, 205, 170), np.full((SIZE, SIZE, 3), 255.0))
        image = laid(inside(lips) * (t > 0), (170, 30, 40), image)
        return stored(laid(ink([head, lips], 2), BLACK, image))

    times = [0.3, 0.49, 0.51, 0.8]
    for t, result in zip(times, inktween.inbetween(draw(0), draw(1), times), strict=True):
        ours, true = (
            np.abs(own - np.array([170, 30, 40])).max(2) < 30 for own in (result, draw(t))
        )
        assert ours.sum() == pytest.approx(true.sum(), rel=0.15)
        assert distance(ours, true) < 0.3
