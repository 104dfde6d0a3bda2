"""Lone lines that become other shapes."""

from itertools import combinations

import inktween
import numpy as np
import pytest
from engine.figures import (
    area,
    ellipse,
    farthest,
    frame,
    gap,
    in_space,
    length,
    redrawn,
    scrambled,
)
from inktween.pins import Pins
from raster.pictures import ink, on_white, pieces


def star(tips, outer, inner):
    steps = np.arange(2 * tips + 1)
    corners = np.where(steps % 2, inner, outer) * -1j * np.exp(1j * np.pi * steps / tips)
    return np.column_stack([corners.real, corners.imag]) + 360


_A = np.linspace(0, 2 * np.pi, 120)
SHAPES = {
    "circle": ellipse((360, 360), 200),
    "square": np.array([(180, 180), (540, 180), (540, 540), (180, 540), (180, 180.0)]),
    "triangle": star(3, 260, 130),
    "star": star(5, 250, 105),
    "heart": np.column_stack(
        [
            360 + 224 * np.sin(_A) ** 3,
            340 - np.cos(np.outer(_A, [1, 2, 3, 4])) @ (182, -70, -28, -14),
        ]
    ),
}


def drawn(name, seed=0):
    return [redrawn(SHAPES[name], np.random.default_rng(seed), 3)]


def stays_one_line(filled):
    frames = [frame(filled, t) for t in (0.2, 0.499, 0.501, 0.8)]
    return all(len(lines) == 1 for lines in frames) and farthest(*frames[1:3]) < 2


@pytest.mark.parametrize(("first", "last"), list(combinations(SHAPES, 2)))
def test_an_outline_stays_whole(first, last):
    filled = gap(drawn(first), drawn(last, 1))
    assert stays_one_line(filled)
    (middle,) = frame(filled, 0.5)
    assert abs(area(middle)) > 0.8 * min(abs(area(SHAPES[name])) for name in (first, last))


def test_how_it_was_drawn_does_not_count():
    keys, pen = (drawn("square"), drawn("star")), np.random.default_rng(3)
    middle = frame(gap(*keys), 0.4)
    assert farthest(frame(gap(*(scrambled(key, pen) for key in keys)), 0.4), middle) < 3
    assert farthest(frame(gap(*keys[::-1]), 0.6), middle) < 3


def test_an_open_line_keeps_its_ends():
    bow, bar = ellipse((380, 360), 200, 60, 0.8, 4.7), np.linspace((360, 140), (360, 580), 60)
    filled = gap([bow], [bar])
    assert stays_one_line(filled)
    assert length([bar]) < length(frame(filled, 0.5)) < length([bow])


@pytest.mark.parametrize("count", [1, 2, 4])
def test_pins_choose_what_becomes_what(count):
    ends = np.stack([SHAPES["square"][:4], SHAPES["star"][[0, 2, 4, 8]]], axis=1)[:count]
    filled = gap(drawn("square"), drawn("star"), Pins.of(in_space(ends)))
    assert stays_one_line(filled)
    assert np.abs(filled.carry(in_space(ends[:, 0]), 0, 1) - in_space(ends[:, 1])).max() < 0.005


def test_an_image_of_one_stays_whole():
    keys = [on_white(ink(drawn(name))) for name in ("square", "star")]
    for middle in inktween.inbetween(*keys, [0.3, 0.5, 0.7]):
        assert (pieces(middle < 160), pieces(np.pad(middle, 1, mode="edge") > 250)) == (1, 2)


def test_a_ring_grows_from_a_speck():
    pen = np.random.default_rng(0)
    first, last = ([redrawn(ellipse((360, 360), radius), pen, 3)] for radius in (15, 255))
    first[0] = first[0][:-1] + pen.normal(0, 0.4, (len(first[0]) - 1, 2))
    filled = gap(first, last)
    assert len(frame(filled, 0.5)) == 1
    assert farthest(frame(filled, 0.6), [ellipse((360, 360), 159, 200)]) < 3
