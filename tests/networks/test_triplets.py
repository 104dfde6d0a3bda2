import cv2
import numpy as np
from cartoon import bird, clip, figure, write_video
from inktween.cli import main
from inktween.metrics import line_scores
from inktween.triplets import Exposure, triplets


def middles(frames):
    return [middle for middle, _ in triplets(frames)]


def test_a_video_loses_its_holds_and_its_cut(tmp_path):
    write_video(tmp_path / "é shot.avi", clip())
    assert main(["triplets", str(tmp_path / "é shot.avi"), "-o", str(tmp_path / "out")]) == 0
    folders = sorted(tmp_path.glob("out/*/*"))
    assert [int(folder.name) for folder in folders] == [2, 4, 6, 11]
    assert all(len(list(folder.iterdir())) == 3 for folder in folders)


def test_colour_becomes_its_outlines():
    frame = bird(0)
    outlines = np.clip((120 - frame.max(axis=2).astype(float)) / 60, 0, 1)
    scores = line_scores(Exposure.of(frame, 0).lines, outlines)
    assert scores["error"] < 0.6
    assert scores["pieces"] == 0


def test_line_drawings_keep_their_own_ink():
    drawings = np.array([figure(0, pose) for pose in (0, 0.3, 0.6)])
    ((_, inks),) = triplets(drawings)
    assert np.abs(inks - (1 - drawings / 255)).mean() < 0.0005


def test_a_pose_that_is_held_or_returned_from_is_no_inbetween():
    assert middles([bird(0), bird(1), bird(2)]) == [1]
    assert middles([bird(0), *[bird(1)] * 6, bird(2)]) == []
    assert middles([bird(0), bird(1), bird(0)]) == []


def test_sources_without_triplets_are_refused(tmp_path, capsys):
    for number in range(3):
        cv2.imwrite(str(tmp_path / f"{number}.png"), bird(0))
    (tmp_path / "notes.mp4").write_text("no video")
    for source, cause in ((".", "no three different"), ("notes.mp4", "not a video"), ("x", "x")):
        assert main(["triplets", str(tmp_path / source), "-o", str(tmp_path / "out")]) == 1
        assert cause in capsys.readouterr().err
