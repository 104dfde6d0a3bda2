import subprocess
import sys
from dataclasses import replace

import cv2
import inktween
import numpy as np
import pytest
from engine.figures import character, ellipse
from inktween import InktweenError, limits
from inktween.pins import Pins
from raster.pictures import between, centre, distance, figure, ink, leaf, on_white, pieces
from scipy.ndimage import gaussian_filter1d

KEYS = on_white(figure(0)), on_white(figure(1))


def cover_of(image):
    return 1 - image / 255


@pytest.mark.parametrize("seed", range(3))
def test_inbetweens_are_clean_drawings_near_the_truth(seed):
    times = [0.25, 0.5, 0.75]
    keys = [on_white(figure(t, seed=seed)) for t in (0, 1)]
    for t, frame in zip(times, inktween.inbetween(*keys, times), strict=True):
        truth, cover = figure(t, seed=seed), cover_of(frame)
        assert (frame.shape, frame.dtype) == (keys[0].shape, np.uint8)
        assert distance(cover > 0.5, truth > 0.5) < 0.5
        assert cover.sum() == pytest.approx(truth.sum(), rel=0.05)
        assert pieces(cover > 0.4) <= pieces(truth > 0.4) + 2
        assert cover[cover > 0.1].mean() > 0.85 * truth[truth > 0.1].mean(), "no grey ghosts"


def test_nothing_pops_at_the_keys_or_the_midpoint():
    frames = inktween.inbetween(*KEYS, [0, 0.001, 0.499, 0.501, 0.999, 1])
    assert np.array_equal(frames[0], KEYS[0]) and np.array_equal(frames[-1], KEYS[1])
    for a, b in zip(frames[::2], frames[1::2], strict=True):
        assert distance(a < 128, b < 128) < 0.25


def test_runs_repeat_and_leave_their_input_alone():
    keys = [key.copy() for key in KEYS]
    assert np.array_equal(between(*keys), between(*keys))
    assert np.array_equal(keys, KEYS)
    assert np.array_equal(between(KEYS[0], KEYS[0]), KEYS[0])


def test_frames_are_the_same_on_threads_and_in_any_company(monkeypatch):
    times = np.linspace(0.9, 0.1, 10)
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    together = inktween.inbetween(*KEYS, times)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert np.array_equal(together[::3], inktween.inbetween(*KEYS, times[::3]))


def test_line_weight_changes_gradually():
    first, last = (on_white(ink([leaf(t)], 2 + 4 * t)) for t in (0, 1))
    for t in (0.3, 0.7):
        expected = ink([leaf(t)], 2 + 4 * t).sum()
        assert cover_of(between(first, last, t)).sum() == pytest.approx(expected, rel=0.08)


def test_the_bundled_lines_of_a_sketch_do_not_swell():
    def sketch(seed, t):
        rng, paper = np.random.default_rng([seed, t]), 1
        for _ in range(6):
            lines = character(seed, t)
            strays = (9 * gaussian_filter1d(rng.normal(size=x.shape), 5, axis=0) for x in lines)
            paper *= 1 - ink(list(map(np.add, lines, strays)), 1.2, 720) / 2
        return on_white(1 - paper)

    keys = [(sketch(seed, 0), sketch(seed, 1)) for seed in range(4)]
    frames = [between(*pair, 0.5, model="refine") for pair in keys]
    assert cover_of(np.array(frames)).mean() < 1.03 * cover_of(np.array(keys)).mean()


def test_a_held_line_stays_where_a_limb_crosses_it():
    floor = ink([np.array([[30.0, 560], [690, 540]])])
    first, last = (on_white(np.maximum(floor, figure(t))) for t in (0, 1))
    assert between(first, last)[floor > 0.9].max() < 60


@pytest.mark.parametrize("as_record", [False, True])
def test_pins_choose_between_look_alikes(as_record):
    left, right = ellipse((200, 250), 40), ellipse((500, 250), 40)
    down = np.array([0, 200])
    first, last = on_white(ink([left, right])), on_white(ink([left + down, right + down]))
    crossed = np.array([[left[::12], right[::12] + down], [right[::12], left[::12] + down]]) / 2
    pins = crossed.transpose(0, 2, 1, 3).reshape(-1, 2, 2)
    frame = between(first, last, 0.25, pins=Pins.of(pins) if as_record else pins, path="straight")
    expected = ink([ellipse((275, 300), 40), ellipse((425, 300), 40)])
    assert distance(frame < 128, expected > 0.5) < 1


def test_a_pin_is_followed_through_its_middle():
    first, last = (on_white(ink([np.add(leaf(0), (x, 0))])) for x in (0, 200))
    start = leaf(0)[0] / 2
    pins = Pins.of(np.array([[start, np.add(start, (100, 0))]]))
    middle = np.add(start, (50, -20))
    frame = between(first, last, 0.5, pins=replace(pins, middles=middle[None]))
    assert np.linalg.norm(np.argwhere(frame < 128)[:, ::-1] - middle, axis=1).min() < 1


def test_a_smooth_path_bends_toward_the_neighbouring_keys():
    places = [(-150, 120), (-50, -60), (150, -60), (250, 120)]
    before, first, last, after = (on_white(ink([leaf(0) + place])) for place in places)
    plain = between(first, last, 0.5)
    smooth = between(first, last, 0.5, path="smooth", before=before, after=after)
    assert centre(cover_of(smooth))[1] < centre(cover_of(plain))[1] - 4


def test_a_drawing_leaves_gradually_before_a_blank_key():
    frames = inktween.inbetween(KEYS[0], np.full_like(KEYS[0], 255), [0.1, 0.4, 0.6, 0.95])
    amounts = [cover_of(frame).sum() / cover_of(KEYS[0]).sum() for frame in frames]
    assert amounts[0] > 0.9 > amounts[1] > amounts[2] > 0.1 > amounts[3]


@pytest.mark.parametrize("model", ["none", "refine", "sain"])
def test_a_painted_shape_and_a_bare_line_are_drawn_beside_a_blank_key(model):
    blank = np.full((360, 360), 255, np.uint8)
    key = cv2.circle(blank.copy(), (120, 120), 60, 160, cv2.FILLED)
    cv2.circle(key, (120, 120), 60, 0, 2, cv2.LINE_AA)
    cv2.line(key, (40, 300), (320, 280), 0, 2, cv2.LINE_AA)
    frame = between(key, blank, 0.1, model=model)
    assert abs(int(frame[120, 120]) - 160) < 20 and frame[290, 180] < 100


@pytest.mark.parametrize("model", ["refine", "sain"])
@pytest.mark.parametrize("size", [360, 1600])
def test_finished_frames_keep_the_colours_of_ink_and_paper(model, size):
    def picture(t):
        cover = figure(t, size / 180, size=size)[..., None]
        return np.uint8(np.array([240, 230, 200]) + cover * np.array([-220, -190, -40]))

    frame, truth = between(picture(0), picture(1), model=model), picture(0.4)
    assert distance(frame[..., 0] < 130, truth[..., 0] < 130) < size / 500
    assert np.median(frame.reshape(-1, 3), axis=0).tolist() == [240, 230, 200]
    assert np.median(frame[frame[..., 0] < 60], axis=0) == pytest.approx([20, 40, 160], abs=15)


@pytest.mark.parametrize("seed", range(12))
def test_awkward_pictures_give_a_picture(seed):
    rng = np.random.default_rng(seed)
    shape = (*rng.choice([1, 2, 5, 40, 90], 2), 1 + seed % 4)
    dtype = np.uint16 if seed % 3 == 0 else np.uint8
    full = np.iinfo(dtype).max

    def picture():
        image = np.full(shape, rng.choice([0, full // 2, full]), dtype)
        specks = rng.random(shape[:2]) < rng.choice([0, 0.002, 0.05, 1])
        image[specks] = rng.integers(0, full, (specks.sum(), shape[2]))
        image[rng.integers(shape[0]) :, : rng.integers(shape[1])] = rng.integers(0, full, shape[2])
        return image

    for frame in inktween.inbetween(picture(), picture(), [0.3, 0.8]):
        assert (frame.shape, frame.dtype) == (shape, dtype)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"last": KEYS[1][:100]}, "differ in shape"),
        ({"last": KEYS[1].astype(np.uint16)}, "differ in dtype"),
        ({"first": KEYS[0] / 255}, "uint8 or uint16"),
        ({"first": np.zeros((3, 9, 9), np.uint8)}, r"\(H, W\)"),
        ({"first": np.broadcast_to(np.uint8(0), (20_000, 20_000))}, "past the limit"),
        ({"times": [0.5, 1.5]}, "from 0 to 1"),
        ({"times": [np.nan]}, "from 0 to 1"),
        ({"times": 3}, "a list"),
        ({"times": np.full(limits.GAP_FRAMES + 1, 0.5)}, "past the limit"),
        ({"pins": [[1, 2], [3, 4]]}, r"\(N, 2, 2\)"),
        ({"pins": [[[1, 2], [np.nan, 4]]]}, "not on the 360 x 360"),
        ({"pins": [[[1, 2], [3000, 4]]]}, "not on the 360 x 360"),
        ({"model": "best"}, "model must be one of"),
        ({"output": "strokes"}, "raster output"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, cause):
    with pytest.raises(InktweenError, match=cause):
        inktween.inbetween(**{"first": KEYS[0], "last": KEYS[1], "times": [0.5], **change})


def test_noise_is_refused_before_it_is_matched():
    noise = np.uint8(np.random.default_rng(0).random((900, 900)) > 0.3) * 255
    with pytest.raises(InktweenError, match="noisy or dithered"):
        inktween.inbetween(noise, noise.T, [0.5])


def test_importing_the_package_loads_no_library():
    script = "import sys, inktween, inktween.limits; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
