"""The papers' metrics, on cases worked by hand."""

import json
import math

import cv2
import numpy as np
import pytest
from inktween import metrics
from inktween.cli import main
from pytest import approx


def dots(shape, *places):
    mask = np.zeros(shape, bool)
    for y, x in places:
        mask[y, x] = True
    return mask


def softplus(x):
    return math.log(1 + math.exp(x))


def test_two_dots_five_pixels_apart():
    a, b = dots((6, 8), (0, 0)), dots((6, 8), (3, 4))  # 48 pixels, and a diagonal of 10
    assert metrics.chamfer(a, b) == approx((5 + 5) / (2 * 48 * 10))
    assert metrics.weighted_chamfer(a, b) == approx(
        0.5 * (2 * softplus(5) + 94 * softplus(0)) / 480
    )
    assert metrics.earth_movers(a, b) == approx((3 / 6 + 4 / 8) / 2)


def test_unequal_counts_raise_the_weight():
    a, b = dots((6, 8), (0, 0)), dots((6, 8), (0, 0), (0, 2))
    weight = 1 / (1 + math.exp(-1))
    assert metrics.chamfer(a, b) == approx(2 / 960)
    assert metrics.weighted_chamfer(a, b) == approx(weight * (softplus(2) + 95 * softplus(0)) / 480)
    assert metrics.earth_movers(a, b) == approx(0.5 * (2 / 8) / 2)


def test_a_perfect_frame_has_the_floor_of_the_papers_tables():
    ink = dots((720, 720), (5, 5), (300, 200)).astype(np.float32)
    expected = {"CD": 0, "WCD": 6.81, "EMD": 0, "PSNR": math.inf, "SSIM": 1, "IE": 0}
    assert metrics.paper_scores(ink, ink) == approx(expected, abs=0.005)


def test_erasing_lines_improves_cd_but_not_wcd():
    """The paper's figure 3."""
    truth, shifted = (cv2.circle(np.zeros((200, 200)), (x, 100), 50, 1, 2) > 0 for x in (95, 103))
    erased = shifted & (np.indices(shifted.shape).sum(axis=0) % 8 < 4)
    assert metrics.chamfer(erased, truth) < metrics.chamfer(shifted, truth)
    assert metrics.weighted_chamfer(erased, truth) > metrics.weighted_chamfer(shifted, truth)


def test_even_greys():
    scores = metrics.paper_scores(np.full((20, 20), 0.5), np.full((20, 20), 0.4))
    assert scores["IE"] == approx(10)
    assert scores["PSNR"] == approx(20)
    assert scores["SSIM"] == approx((2 * 0.5 * 0.6 + 1e-4) / (0.25 + 0.36 + 1e-4))


def test_ssim_of_opposite_checkerboards():
    """Both means are 1/2 and both variances 1/4, and the covariance is -1/4."""
    board = np.indices((30, 30)).sum(axis=0) % 2.0
    assert metrics.ssim(board, 1 - board) == approx((-0.5 + 9e-4) / (0.5 + 9e-4), abs=1e-4)


def test_a_blank_result_is_as_far_off_as_can_be():
    blank, truth = dots((6, 8)), dots((6, 8), (3, 4))
    assert metrics.chamfer(blank, truth) == approx(10 / 960)
    assert metrics.earth_movers(blank, truth) == 1
    assert metrics.chamfer(blank, blank) == metrics.earth_movers(blank, blank) == 0


def test_line_scores_of_a_broken_line_two_pixels_off():
    truth, result = np.zeros((2, 20, 50))
    truth[5, 5:45] = result[7, 5:45] = 1
    result[7, 20] = 0
    expected = {"error": 2, "ink": 1 / 40, "pieces": 1}
    assert metrics.line_scores(result, truth) == approx(expected, abs=0.005)


@pytest.fixture
def folders(tmp_path):
    """The second result has its dot five pixels off, on transparent black."""
    for name in ("result", "truth"):
        (tmp_path / name).mkdir()
        for number in (9, 10):
            cv2.imwrite(
                str(tmp_path / name / f"{number}.png"), ~dots((6, 8), (0, 0)) * np.uint8(255)
            )
    clear = np.zeros((6, 8, 4), np.uint8)
    clear[3, 4, 3] = 255
    cv2.imwrite(str(tmp_path / "result/10.png"), clear)
    return tmp_path / "result", tmp_path / "truth"


def test_evaluate_prints_json_and_a_table(folders, capsys):
    assert main(["evaluate", *map(str, folders), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["frames"]["9.png"]["PSNR"] is None
    assert report["frames"]["10.png"]["CD"] == approx(1e5 / 96)
    assert report["mean"]["CD"] == approx(1e5 / 192)
    assert report["mean"]["PSNR"] == approx(10 * math.log10(24))
    assert main(["evaluate", *(str(folder / "10.png") for folder in folders)]) == 0
    head, row, _ = (line.split() for line in capsys.readouterr().out.splitlines())
    assert head == ["frame", *metrics.SCALES]
    assert row[:2] == ["10.png", "1041.6667"]


def test_evaluate_names_what_does_not_pair(folders, capsys):
    cv2.imwrite(str(folders[0] / "9.png"), np.zeros((5, 5), np.uint8))
    assert main(["evaluate", *map(str, folders)]) == 1
    assert "9.png is 5 x 5, but" in capsys.readouterr().err
    cv2.imwrite(str(folders[0] / "11.png"), np.zeros((6, 8), np.uint8))
    assert main(["evaluate", *map(str, folders)]) == 1
    assert "has 3 frames, but" in capsys.readouterr().err
