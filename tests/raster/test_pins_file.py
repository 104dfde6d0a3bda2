import json
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from inktween import InktweenError
from inktween.pins import Pins
from inktween.pins_file import SavedPins, read_pins, write_pins

PIN = {"first": [10, 20], "last": [30.5, 40]}
DOCUMENT = {"format": "inktween-pins", "version": 1, "pixels": {"pins": [PIN]}}


def random_pins(dimensions):
    rng = np.random.default_rng(dimensions)
    middles = rng.random((3, dimensions))
    middles[1] = np.nan
    ends, rejected = rng.random((3, 2, dimensions)), rng.random((2, 2, dimensions))
    return Pins(ends, middles, np.array([False, True, False]), rejected)


def test_pins_come_back_exactly(tmp_path):
    saved = SavedPins(random_pins(3), random_pins(2), (640, 480))
    write_pins(tmp_path / "pins.json", saved)
    np.testing.assert_equal(astuple(read_pins(tmp_path / "pins.json")), astuple(saved))


def test_a_file_of_release_0_1_opens_whole():
    saved = read_pins(Path(__file__).with_name("release_0_1_pins.json"))
    assert saved.size == (1920, 1080)
    for pins, values in ((saved.pixels, [410.5, 622]), (saved.space, [-1.25, 0, 0.5])):
        place, nowhere = np.array(values), np.full(len(values), np.nan)
        ends = [[place, place + 1], [place + 2, place + 3]]
        expected = ends, [nowhere, place + 4], [False, True], [[place + 5, place + 6]]
        np.testing.assert_equal(astuple(pins), tuple(map(np.array, expected)))


def test_pixels_are_rescaled_to_the_picture():
    saved = SavedPins(pixels=Pins.of(np.array([[[-0.5, -0.5], [99.5, 49.5]]])), size=(100, 50))
    assert saved.in_pixels((400, 200)).ends.tolist() == [[[-0.5, -0.5], [399.5, 199.5]]]
    with pytest.raises(InktweenError, match="3D space only"):
        SavedPins(space=random_pins(3)).in_pixels((400, 200))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_by_a_text_editor_reads_the_same(tmp_path, encoding):
    path = tmp_path / "pins.json"
    path.write_text(json.dumps(DOCUMENT, indent="\t"), encoding, newline="\r\n")
    assert read_pins(path).in_pixels((99, 99)).ends.tolist() == [[[10, 20], [30.5, 40]]]


def test_the_papers_matches_are_fractions_of_the_picture(tmp_path):
    np.save(tmp_path / "matching.npy", np.float32([[[0.5, 0.25]], [[0.75, 0.5]]]))
    ends = read_pins(tmp_path / "matching.npy").in_pixels((200, 100)).ends
    assert ends == pytest.approx(np.array([[[100, 25], [150, 50]]]), abs=0.51)


@pytest.mark.parametrize(
    ("matches", "cause"),
    [
        (np.zeros((5, 2, 2)), r"\(2, N, 2\)"),
        (np.full((2, 5, 2), 300), "fractions"),
        (np.full((2, 5, 2), np.nan), "fractions"),
        (np.array([{}]), "not an array of matches"),
    ],
)
def test_other_arrays_are_refused(tmp_path, matches, cause):
    np.save(tmp_path / "matching.npy", matches)
    with pytest.raises(InktweenError, match=cause):
        read_pins(tmp_path / "matching.npy")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not valid JSON"),
        (json.dumps(DOCUMENT)[:-5], "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('{"version": 1, "version": 2}', "given twice"),
        ([PIN], "not a pins file"),
        ({**DOCUMENT, "version": 2}, "format 2 is newer"),
        ({**DOCUMENT, "size": [0, 5]}, "positive"),
        ({**DOCUMENT, "pixels": None}, "neither"),
        ({**DOCUMENT, "pixels": {"pins": [{"first": [1, 2]}]}}, r"pins\[0\].last must be 2"),
        ({**DOCUMENT, "pixels": {"pins": [{**PIN, "last": [1, np.inf]}]}}, "finite"),
        ({**DOCUMENT, "pixels": {"pins": [{**PIN, "midle": [1, 2]}]}}, "'midle'"),
        ({**DOCUMENT, "pixels": {"pins": [{**PIN, "flipped": "no"}]}}, "true or false"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_file_is_named_with_the_cause(tmp_path, content, cause):
    path = tmp_path / "pins.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(InktweenError, match=rf"pins\.json: .*{cause}"):
        read_pins(path)
