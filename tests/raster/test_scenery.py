"""Figures that move over scenery which holds still."""

import cv2
import inktween
import numpy as np
import pytest
from engine.figures import ellipse, limb
from raster.pictures import BLACK, SIZE, distance, figure, ink, inside, laid, leaf, stored

BLUE = 60, 90, 200


def foliage(seed=0):
    blots = np.random.default_rng(seed).uniform((60, 110, 90), (150, 230, 230), (40, 40, 3))
    return cv2.resize(blots, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)


def tiles(seed=0):
    """Flat colours between lines as black as a figure's."""
    colors = np.random.default_rng(seed).uniform((60, 110, 90), (150, 230, 230), (9, 9, 3))
    wall = colors.repeat(SIZE // 9, axis=0).repeat(SIZE // 9, axis=1)
    wall[:: SIZE // 9] = wall[:, :: SIZE // 9] = 0
    return wall


def layout(seed=0):
    """Lines alone."""
    return np.where(tiles(seed) > 0, 255.0, 0)


def cel(outline, behind, color=(250, 120, 40)):
    line, fill = ((*own, 255)[: behind.shape[2]] for own in (BLACK, color))
    return laid(ink([outline], 3), line, laid(inside(outline), fill, behind))


def wrong(frame, truth):
    """The pixels with a colour that the truth has nowhere within 2 px."""
    low, high = (sweep(truth, np.ones((5, 5))) for sweep in (cv2.erode, cv2.dilate))
    return np.count_nonzero(
        np.atleast_3d(np.abs(frame - np.clip(1.0 * frame, low, high))).max(2) > 25
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("scenery", [foliage, tiles, layout])
def test_a_painted_figure_moves_and_the_scenery_does_not(scenery, seed):
    first, truth, last = (stored(cel(leaf(t), scenery(seed))) for t in (0, 0.4, 1))
    (frame,) = inktween.inbetween(first, last, [0.4])
    assert wrong(frame, truth) < 60
    assert np.sum(frame.max(axis=2) < 50) == pytest.approx(np.sum(truth.max(axis=2) < 50), abs=90)
    bare = cv2.dilate(inside(leaf(0.4)), np.ones((13, 13))) == 0
    bare &= cv2.dilate(np.minimum(inside(leaf(0)), inside(leaf(1))), np.ones((13, 13))) == 0
    assert (frame[bare] != truth[bare]).any(axis=1).mean() < 0.002


def test_bare_lines_move_over_a_painting():
    first, last = (stored(laid(figure(t), BLACK, foliage())) for t in (0, 1))
    (frame,) = inktween.inbetween(first, last, [0.4])
    assert distance(frame[..., 1] < foliage()[..., 1] / 2, figure(0.4) > 0.5) < 0.6


@pytest.mark.parametrize("paper", [(255, 255, 255), (0, 0, 0, 0)])
def test_an_arm_swings_across_its_held_body(paper):
    def draw(t):
        body = cel(ellipse((360, 360), (260, 300)), np.full((SIZE, SIZE, 1), 1.0) * paper, BLUE)
        for y in range(240, 560, 70):
            body = cel(ellipse((360, y), 16), body, (240, 240, 90))
        arm = limb(np.array([460, 240]), 1.7 + 0.6 * t, 230, 28)
        return stored(cel(np.vstack([arm, arm[:1]]), body))

    assert wrong(inktween.inbetween(draw(0), draw(1), [0.5])[0], draw(0.5)) < 30


def test_the_colour_under_clear_pixels_does_not_count():
    def draw(t):
        body = cel(ellipse((360, 360), (260, 300)), np.zeros((SIZE, SIZE, 4)), BLUE)
        return stored(cel(leaf(t), cel(ellipse((330, 470), 20), body, (240, 240, 90))))

    first, last = draw(0), draw(1)
    (clean,) = inktween.inbetween(first, last, [0.4])
    last[last[..., 3] == 0, :3] = 255
    (frame,) = inktween.inbetween(first, last, [0.4])
    assert np.array_equal(*(own * (own[..., 3:] > 0) for own in (frame, clean)))


SAVED = {
    "grey": lambda image: stored(image[..., 0]),
    "opaque alpha": lambda image: stored(np.dstack([image, np.full((SIZE, SIZE), 255)])),
    "16 bits": lambda image: stored(image) * np.uint16(257),
    "JPEG": lambda image: cv2.imdecode(cv2.imencode(".jpg", stored(image))[1], cv2.IMREAD_COLOR),
}


@pytest.mark.parametrize("form", SAVED)
def test_scenery_is_found_however_the_keys_were_saved(form):
    first, truth, last = (SAVED[form](cel(leaf(t), foliage())) for t in (0, 0.4, 1))
    (frame,) = inktween.inbetween(first, last, [0.4])
    assert (frame.shape, frame.dtype) == (truth.shape, truth.dtype)
    level = np.iinfo(truth.dtype).max // 255
    assert wrong(frame // level, truth // level) < 60


def test_frames_beside_a_key_look_like_it():
    keys = [stored(cel(leaf(t), tiles())) for t in (0, 1)]
    for frame, key in zip(inktween.inbetween(*keys, [0.001, 0.999]), keys, strict=True):
        assert np.count_nonzero(np.abs(1.0 * frame - key).max(axis=2) > 40) < 30


def test_scenery_that_pans_is_not_held():
    def draw(t):
        wall = cel(leaf(0), tiles())
        return stored(np.roll(wall, round(10 * t), axis=1))

    (frame,) = inktween.inbetween(draw(0), draw(1), [0.4])
    assert wrong(frame[:, 40:-40], draw(0.4)[:, 40:-40]) < 60


def test_an_eye_that_narrows_within_itself_is_not_taken_for_scenery():
    def draw(t):
        face = cel(ellipse((360, 360), 330, 90), np.full((SIZE, SIZE, 3), 255.0), (250, 205, 170))
        eye = cel(ellipse((360, 360), (130, 110 - 60 * t)), face, (255, 255, 255))
        return stored(cel(ellipse((340, 360), 30), eye, BLUE))

    for t in (0.25, 0.75):
        assert wrong(inktween.inbetween(draw(0), draw(1), [t])[0], draw(t)) < 60
