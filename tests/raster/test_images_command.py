import os
import struct
import zlib
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from engine.figures import distance as line_distance
from inktween.cli import main
from inktween.pins import Pins
from inktween.pins_file import SavedPins, write_pins
from inktween.raster.files import Source, write_image
from PIL import Image
from raster.pictures import (
    BLACK,
    between,
    centre,
    distance,
    ink,
    inside,
    laid,
    leaf,
    on_white,
    stored,
)


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    key(0).save("a.png")
    key(1).save("b.png")


def key(t):
    return Image.fromarray(on_white(ink([leaf(t)], 3)))


def run(*arguments):
    return main(["images", "--model", "none", *map(str, arguments)])


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def read(path, mode="L"):
    with Image.open(path) as image:
        return np.array(image.convert(mode) if mode else image)


def shows(path, t):
    return distance(read(path) < 128, np.array(key(t)) < 128) < 0.3


def test_frames_are_numbered_with_the_keys_included():
    assert run("a.png", "b.png", "a.png", "-n", 3, "-o", "out") == 0
    assert names("out") == [f"{number:04}.png" for number in range(9)]
    assert np.array_equal(read("out/0004.png"), read("b.png"))
    assert np.array_equal(read("out/0001.png"), between(read("a.png"), read("b.png"), 0.25))
    assert shows("out/0007.png", 0.25)


def test_a_folder_gets_its_missing_numbers_in_place():
    Path("shot").mkdir()
    for number, t in ((8, 0), (12, 1), (13, 1)):
        key(t).save(f"shot/wälk 2_{number}.png")
    Path("shot/notes.txt").write_text("timing")
    Path("shot/._wälk 2_8.png").write_text("a Mac's resource fork")
    before = Path("shot/wälk 2_12.png").stat().st_mtime_ns
    assert run("shot", "-o", "shot") == 0
    assert shows("shot/wälk 2_9.png", 0.25) and shows("shot/wälk 2_11.png", 0.75)
    assert len(names("shot")) == 8 and Path("shot/wälk 2_12.png").stat().st_mtime_ns == before


def test_a_drawing_among_the_keys_is_replaced_only_when_asked(capsys):
    for number, t in ((1, 0), (2, 0.9), (3, 1)):
        key(t).save(f"walk_00{number}.png")
    assert run("walk_001.png", "walk_003.png", "-o", ".") == 1
    assert "--overwrite" in capsys.readouterr().err and shows("walk_002.png", 0.9)
    assert run("walk_001.png", "walk_003.png", "-o", ".", "--overwrite") == 0
    assert shows("walk_002.png", 0.5)


@pytest.mark.parametrize(
    ("suffix", "mode"),
    [
        ("png", "1"),
        ("png", "P"),
        ("png", "LA"),
        ("tga", "RGBA"),
        ("tif", "CMYK"),
        ("jpg", "RGB"),
        ("webp", "RGB"),
        ("gif", "L"),
    ],
)
def test_every_format_is_read_and_written(suffix, mode):
    for number, t in ((1, 0), (3, 1)):
        key(t).convert(mode, dither=Image.Dither.NONE).save(f"k{number}.{suffix}")
    assert run(f"k1.{suffix}", f"k3.{suffix}", "-o", "out") == 0
    assert shows(f"out/k2.{suffix}", 0.5)
    assert Path(f"out/k1.{suffix}").read_bytes() == Path(f"k1.{suffix}").read_bytes()


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_16_bit_grey_keeps_its_depth(suffix):
    for name, t in (("a", 0), ("b", 1)):
        Image.fromarray(np.uint16(60_001 - 9000 * ink([leaf(t)], 3))).save(f"{name}.{suffix}")
    assert run(f"a.{suffix}", f"b.{suffix}", "-o", "out", "--format", suffix) == 0
    frame = read(f"out/0001.{suffix}", None)
    assert frame[0, 0] == 60_001 and distance(frame < 55_500, ink([leaf(0.5)], 3) > 0.5) < 0.3


@pytest.mark.parametrize(("suffix", "channels"), [("png", 3), ("png", 4), ("tif", 3)])
def test_16_bit_colour_keeps_its_depth(suffix, channels):
    paper, line = np.array([[60_001, 50_002, 40_003, 65_535], [59_000, 45_000, 38_000, 65_535]])
    for name, t in (("a", 0), ("b", 1)):
        picture = np.uint16(laid(ink([leaf(t)], 3), line, paper))
        cv2.imwrite(f"{name}.{suffix}", picture[..., :channels])
    assert run(f"a.{suffix}", f"b.{suffix}", "-o", "out", "--format", suffix) == 0
    frame = cv2.imread(f"out/0001.{suffix}", cv2.IMREAD_UNCHANGED)
    assert frame[0, 0].tolist() == paper[:channels].tolist()
    assert distance(frame[..., 1] < 47_500, ink([leaf(0.5)], 3) > 0.5) < 0.3


def test_a_16_bit_png_is_upright_and_keeps_its_notes():
    pixels = np.random.default_rng(0).integers(0, 2**16, (5, 8, 3), np.uint16)
    turned = Image.Exif()
    turned[0x0112] = 6
    write_image(Path("deep.png"), pixels, {"dpi": (254, 254), "icc_profile": b"x", "exif": turned})
    upright, notes = Source(Path("deep.png")).read()
    assert np.array_equal(upright, np.rot90(pixels, -1))
    assert notes == {"dpi": (254, 254), "icc_profile": b"x"}


def test_keys_may_differ_in_mode_depth_and_orientation():
    cv2.imwrite("deep.png", np.dstack([np.uint16(read("a.png")) * 257] * 3))
    turned = Image.Exif()
    turned[0x0112] = 6
    key(1).transpose(Image.Transpose.ROTATE_90).save("turned.png", exif=turned)
    assert run("deep.png", "turned.png", "-o", "out") == 0
    assert shows("out/0001.png", 0.5)


def test_transparency_and_resolution_survive():
    for name, t in (("a", 0), ("b", 1)):
        image = Image.fromarray(stored(2 * inside(leaf(t))) // 2, "P")
        image.putpalette([9, 9, 9, 200, 30, 60])
        image.save(f"{name}.png", transparency=0, dpi=(300, 300))
    assert run("a.png", "b.png", "-o", "out") == 0
    frame = read("out/0001.png", "RGBA")
    assert frame[0, 0, 3] == 0 and frame[180, 175].tolist() == [200, 30, 60, 255]
    with Image.open("out/0001.png") as image:
        assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)


def test_an_animation_gives_its_frames_as_keys():
    key(0).save("keys.gif", save_all=True, append_images=[key(1)])
    assert run("keys.gif", "-n", 1, "-o", "out") == 0
    assert shows("out/0001.png", 0.5)


def test_gif_sheet_and_matches():
    extras = "--gif", "loop.gif", "--fps", 10, "--sheet", "sheet.jpg", "--matches", "m/m.png"
    assert run("a.png", "b.png", "-n", 2, "-o", "out", *extras) == 0
    with Image.open("loop.gif") as gif:
        assert (gif.n_frames, gif.info["duration"], gif.size) == (4, 100, key(0).size)
    assert (read("sheet.jpg") < 100).sum() > 3.5 * (read("a.png") < 100).sum()
    colors = read("m/m.png", "RGB").astype(int)
    assert (colors[..., 1] > colors[..., 2] + 40).any() and (
        colors[..., 2] > colors[..., 1] + 40
    ).any()


def test_svg_has_centre_lines_over_fills():
    for name, t in (("a", 0), ("b", 1)):
        fill = laid(inside(leaf(t)), (250, 180, 40), np.float64([255, 255, 255]))
        Image.fromarray(stored(laid(ink([leaf(t)], 4), BLACK, fill))).save(f"{name}.png")
    assert run("a.png", "b.png", "-o", "out", "--format", "svg") == 0
    paper, fill, (line,) = ElementTree.parse("out/0001.svg").getroot()
    points = np.array(line.get("d")[1:].replace("L", " ").split(), float).reshape(-1, 2)
    assert (paper.get("fill"), fill.get("fill")) == ("#ffffff", "#fab428")
    assert float(line.get("stroke-width")) == pytest.approx(4, abs=0.5)
    assert line_distance([points - 0.5], [leaf(0.5) / 2]) < 0.6


def test_pins_files_steer_their_own_gap():
    ends = np.array([[leaf(0)[0], leaf(1)[0]]])
    middle = np.add(ends.mean(axis=1), (60, 0))
    pins = Pins(ends, middle, np.zeros(1, bool), np.empty((0, 2, 2)))
    write_pins(Path("pins.json"), SavedPins(pixels=pins, size=(720, 720)))
    assert run("b.png", "a.png", "b.png", "-o", "out", "--pins", "-", "--pins", "pins.json") == 0
    assert shows("out/0001.png", 0.5)
    assert np.argwhere(read("out/0003.png") < 128)[:, 1].max() == pytest.approx(
        middle[0, 0] / 2, abs=4
    )


def test_a_smooth_path_runs_through_the_sequence():
    for number, place in enumerate([(-150, 120), (-50, -60), (150, -60), (250, 120)]):
        Image.fromarray(on_white(ink([leaf(0) + place]))).save(f"{number}.png")
    assert run("0.png", "1.png", "2.png", "3.png", "-o", "out", "--path", "smooth") == 0
    assert centre(255 - read("out/0003.png"))[1] < centre(255 - read("1.png"))[1] - 4


def png_claiming(width, height):
    data = bytearray(Path("a.png").read_bytes())
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "is empty"),
        (lambda: b"not a picture", "is damaged, or is none of"),
        (lambda: Path("a.png").read_bytes()[:900], "cut off"),
        (lambda: png_claiming(10_000, 10_000), "past the limit"),
        (lambda: png_claiming(90_000, 90_000), "past the limit"),
        (lambda: cv2.imencode(".png", read("a.png")[:99])[1].tobytes(), "is 360 x 99, but a.png"),
    ],
)
def test_a_bad_key_gets_one_line_and_nothing_is_written(capsys, content, cause):
    Path("bad.png").write_bytes(content())
    assert run("a.png", "b.png", "bad.png", "-o", "out") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("inktween: bad.png: ") and cause in line
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.png -o out", "only one key"),
        ("a.png missing.png -o out", "missing.png: " + ("" if os.name == "nt" else "No such file")),
        ("a.png b.png -n 0 -o out", "at least 1"),
        ("a.png b.png -n 5000 -o out", "past the limit"),
        ("a.png b.png -o a.png", "is a file"),
        ("a.png b.png -o a.png/out", "a.png"),
        ("a.png b.png -o out --sheet b.png", "is a key"),
        ("a.png b.png -o out --gif loop.mp4", "must end in .gif"),
        ("a.png b.png -o out --pins a.png", "a.png: not valid JSON"),
        ("a.png b.png a.png -o out --pins -", "for 2 gaps"),
    ],
)
def test_a_bad_request_gets_one_line_and_changes_nothing(capsys, arguments, cause):
    assert run(*arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and names(".") == ["a.png", "b.png"]


def test_a_stray_picture_does_not_become_a_key(capsys):
    for name in ("walk_1", "walk_3"):
        key(0).save(f"{name}.png")
    assert run(".", "-o", "out") == 1
    assert "a.png is not part of the sequence" in capsys.readouterr().err


def test_a_failure_midway_leaves_earlier_results_as_they_were(capsys):
    assert run("a.png", "b.png", "-o", "out") == 0
    Path("broken.onnx").write_text("no network")
    assert run("b.png", "a.png", "-o", "out", "--model", "refine", "--weights", "broken.onnx") == 1
    assert "broken.onnx" in capsys.readouterr().err
    assert len(names("out")) == 3 and shows("out/0000.png", 0)
