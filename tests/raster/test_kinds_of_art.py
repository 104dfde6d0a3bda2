"""Keys as artists make them. Each result must look like the true frame, drawn the same way."""

import cv2
import inktween
import numpy as np
import pytest
from engine.figures import ellipse
from raster.pictures import (
    BLACK,
    SIZE,
    WHITE,
    between,
    distance,
    figure,
    ink,
    inside,
    laid,
    leaf,
    on_white,
    pieces,
    stored,
)

PAPER = np.full((SIZE, SIZE, 3), 255.0)
BLUE = 40, 90, 230


def clear(cover, color, least=0):
    return stored(np.dstack([0 * PAPER + color, np.maximum(255 * cover, least)]))


def painted(t, color=(250, 180, 40), behind=PAPER):
    return stored(laid(ink([leaf(t)], 3), BLACK, laid(inside(leaf(t)), color, behind)))


LINE_ART = {
    "faint pencil": lambda t: stored(255 - 20 * figure(t)),
    "tan paper": lambda t: stored(laid(figure(t), (90, 70, 60), 0 * PAPER + (214, 190, 150))),
    "chalk on a board": lambda t: stored(laid(figure(t), WHITE, 0 * PAPER + 30)),
    "black under transparency": lambda t: clear(figure(t), BLACK),
    "white on transparency": lambda t: clear(figure(t), WHITE),
    "alpha of 1 in 255": lambda t: clear(figure(t), BLACK, least=1),
    "grey and alpha": lambda t: clear(figure(t), BLACK)[..., 2:],
    "16 bits": lambda t: np.uint16(61_003 - 3000 * figure(t)),
    "marker": lambda t: on_white(figure(t, 6)),
}


@pytest.mark.parametrize("kind", LINE_ART)
def test_lines_and_paper_keep_their_look(kind):
    draw = LINE_ART[kind]
    frame, truth = between(draw(0), draw(1)), draw(0.4)
    assert (frame.shape, frame.dtype) == (truth.shape, truth.dtype)
    ours, true = (
        np.atleast_3d(np.abs(1.0 * own - truth[0, 0])).max(axis=2) for own in (frame, truth)
    )
    assert distance(ours > true.max() / 2, true > true.max() / 2) < 0.5
    assert ours.sum() == pytest.approx(true.sum(), rel=0.06)
    assert ours.max() == pytest.approx(true.max(), rel=0.1)
    assert not ours[cv2.dilate(true, np.ones((13, 13))) == 0].any(), "bare paper is untouched"


def test_a_scan_keeps_its_shading_and_leaves_no_ghost_of_the_keys():
    rng = np.random.default_rng(0)
    sheet = (0 * PAPER + (232, 222, 196)) * (1 - 0.2 * np.linspace(0, 1, SIZE) ** 2)[:, None]

    def scan(t):
        pencil = figure(t) * rng.uniform(0.7, 1, (SIZE, SIZE))
        return stored(laid(pencil, (110, 108, 112), sheet + rng.normal(0, 3, (SIZE, SIZE, 1))))

    darkness = (sheet - between(scan(0), scan(1))).mean(axis=2)
    assert distance(darkness > 35, figure(0.4) > 0.5) < 0.6
    bare = cv2.dilate(figure(0.4), np.ones((9, 9))) == 0
    assert abs(darkness[bare].mean()) < 0.5
    assert abs(darkness[bare & (figure(0) > 0.5)].mean()) < 1.5
    assert darkness[bare].std() > 1.5, "the grain is still there"


def test_aliased_lines_stay_aliased_and_unbroken():
    def draw(t):
        return cv2.polylines(np.full((SIZE, SIZE), 255, np.uint8), [np.int32(leaf(t) / 2)], True, 0)

    frame = between(draw(0), draw(1))
    assert np.unique(frame).tolist() == [0, 255]
    assert pieces(frame == 0) == 1
    assert cv2.connectedComponents(frame, connectivity=4)[0] == 3, "a bucket fill would not leak"


def test_a_coloured_trace_line_keeps_its_colour():
    def draw(t):
        inner = (leaf(t) - leaf(t).mean(axis=0)) * 0.7 + leaf(t).mean(axis=0)
        return stored(laid(ink([leaf(t)]), BLACK, laid(ink([inner]), (150, 200, 255), PAPER)))

    frame, truth = between(draw(0), draw(1)).astype(int), draw(0.4).astype(int)
    assert distance(frame.max(axis=2) < 100, truth.max(axis=2) < 100) < 0.3
    assert distance(frame[..., 2] - frame[..., 0] > 60, truth[..., 2] - truth[..., 0] > 60) < 0.3


FLAT_ART = {
    "solid black": lambda t: on_white(inside(leaf(t))),
    "no outline": lambda t: clear(inside(leaf(t)), (230, 40, 40), least=1),
    "outlined": painted,
    "changing colour": lambda t: painted(t, (250 - 200 * t, 60, 40 + 200 * t)),
    "over a sky": lambda t: painted(
        t, behind=PAPER - np.linspace(90, 0, SIZE)[:, None, None] * (1, 0.5, 0)
    ),
}


@pytest.mark.parametrize("kind", FLAT_ART)
def test_flat_colour_moves_with_sharp_edges(kind):
    draw = FLAT_ART[kind]
    for t in (0.4, 0.6):
        frame, truth = between(draw(0), draw(1), t), draw(t)
        # Two keys leave the path open by about a pixel, but not the colours or the edges' width.
        low, high = (sweep(truth, np.ones((5, 5))) for sweep in (cv2.erode, cv2.dilate))
        assert np.abs(frame - np.clip(1.0 * frame, low, high)).max() < 25
        ours, true = ((cv2.Sobel(own, cv2.CV_64F, 1, 0) ** 2).sum() for own in (frame, truth))
        assert ours > 0.85 * true


def with_eye(t):
    eye = ellipse(leaf(t).mean(axis=0), 30)
    return stored(laid(ink([eye], 3), BLACK, laid(inside(eye), BLUE, painted(t))))


def with_ball(t):
    return stored(laid(inside(ellipse((130, 130), 50)), BLUE, painted(t)))


@pytest.mark.parametrize("draw", [with_eye, with_ball])
@pytest.mark.parametrize("way", [1, -1])
def test_a_painted_part_of_one_key_grows_evenly_and_whole(draw, way):
    times = np.array([0.02, 0.3, 0.49, 0.51, 0.8, 0.98])
    keys = [painted(0), draw(1)][::way]
    frames = inktween.inbetween(*keys, times if way == 1 else 1 - times)
    *blues, full = (np.abs(own - np.array(BLUE)).max(axis=2) < 80 for own in (*frames, draw(1)))
    assert np.sqrt(np.sum(blues, axis=(1, 2)) / full.sum()) == pytest.approx(times, abs=0.1)
    assert all(pieces(blue) == 1 for blue in blues[1:])


def test_a_line_that_one_key_has_on_its_colour_is_drawn_on():
    def smile(t):
        return ink([leaf(t).mean(axis=0) + ellipse((0, 0), (70, 25))[:20]], 3)

    times = [0.05, 0.49, 0.51, 0.95]
    frames = inktween.inbetween(painted(0), stored(laid(smile(1), BLACK, painted(1))), times)
    none, before, after, whole = (
        np.sum((frame[..., 0] < 128) & (cv2.erode(inside(leaf(t)), np.ones((17, 17))) > 0))
        for frame, t in zip(frames, times, strict=True)
    )
    assert none < 0.1 * whole and abs(after - before) < 0.25 * whole
    assert whole == pytest.approx(smile(1).sum(), rel=0.2)


def test_large_frames_are_as_sharp_as_their_keys():
    first, last = (on_white(ink([leaf(t)], 6, 3000)) for t in (0, 1))
    frame = between(first, last)

    def softness(image):
        return np.count_nonzero((image > 25) & (image < 230)) / np.count_nonzero(image < 128)

    assert softness(frame) < 1.3 * softness(first)
    assert distance(frame < 128, ink([leaf(0.4)], 6, 3000) > 0.5) < 0.5 * 3000 / 720
