"""The cases of `benchmarks.speed`, their inputs, and the timing of those that run in Python."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from inktween.drawing import Drawing
from inktween.lines import PAGE, Lines, as_points

UNIT = 0.008  # Blender's units in a pixel of the page


@dataclass(frozen=True)
class Case:
    interface: str  # python, operator, blend or images
    output: str = "strokes"
    model: str = "refine"
    strokes: int = 100  # of about 25 points
    layers: int = 1  # each with so many strokes; in Python only
    sculpted: bool = False  # Keys are one drawing, bent and reordered; in Python only.
    pen: int = 2  # the width of strokes in Blender, on the page
    scenery: bool = False  # Images have a held, mottled background.
    pixels: int = 720  # the height of a render, or of an image, which is 16:9 from 1080 up
    inbetweens: int = 5
    gaps: int = 1
    files: int = 1
    jobs: int = 1
    one_core: bool = False


CASES = [
    *(Case("python", strokes=count) for count in (100, 20, 200, 2000)),
    Case("python", strokes=2000, sculpted=True),
    Case("python", layers=4),
    Case("python", model="none"),
    *(Case("python", inbetweens=count) for count in (1, 23)),
    *(Case("python", "raster", model) for model in ("refine", "none", "sain")),
    *(Case("python", "raster", pixels=height) for height in (512, 2160)),
    Case("python", "raster", scenery=True),
    *(Case("operator", output) for output in ("strokes", "traced", "raster")),
    Case("operator", model="none"),
    Case("operator", "raster", "sain"),
    Case("operator", strokes=2000),
    *(Case("blend", output) for output in ("strokes", "traced", "raster")),
    *(Case("blend", "raster", pen=width, pixels=2160) for width in (2, 30)),
    Case("blend", gaps=200, strokes=20),
    Case("blend", gaps=10, files=4, one_core=True),
    Case("blend", gaps=10, files=4, jobs=2),
    Case("blend", gaps=10, files=12, one_core=True),
    Case("blend", gaps=10, files=12, jobs=2),
    *(Case("images", pixels=height) for height in (720, 512, 2160)),
    *(Case("images", scenery=True, pixels=height) for height in (720, 2160)),
    *(Case("images", inbetweens=23, pixels=height) for height in (720, 2160)),
]


def key_lines(strokes: int, key: int, sculpted: bool = False) -> Lines:
    """A tangle of curls that sways from key to key, with other points and order on each."""
    design, pen, lines = np.random.default_rng(0), np.random.default_rng([1, key]), []
    hand = np.random.default_rng(2) if sculpted else pen
    for _ in range(strokes):
        s, size = np.linspace(-1, 1, hand.integers(20, 31)), 350 / np.sqrt(strokes)
        turn = design.uniform(0, 7) + design.normal() * s + design.normal() * s**2
        curl = np.cumsum(np.exp(1j * turn)) * 2 * size / len(s)
        line = as_points(curl - curl.mean()) + design.uniform(150, 570, 2)
        if sculpted:
            line += hand.normal(0, size / 200, line.shape)
        lines.append(line + 22 * np.sin(line[:, ::-1] / 120 + 1.3 * key))
    return Lines.of([lines[index] for index in pen.permutation(strokes)])


def key_drawing(case: Case, key: int) -> Drawing:
    return as_drawing(key_lines(case.strokes, key, case.sculpted), case.pen)


def as_drawing(lines: Lines, pen: float = 2) -> Drawing:
    positions = np.insert((lines.points - PAGE / 2) * (UNIT, -UNIT), 1, 0, axis=1)
    black = np.tile([0, 0, 0, 1.0], (len(lines.offsets) - 1, 1))
    points = {"radius": np.full(len(positions), pen / 2 * UNIT, np.float32)}
    return Drawing(positions.astype(np.float32), lines.offsets, points, {}, black, 0 * black)


def write_inputs(case: Case, folder: Path) -> list[Path]:
    """The files that a case reads. Those timed warm get a second gap."""
    keys = range(case.gaps + 1 + (case.interface in ("python", "operator")))
    if case.interface in ("operator", "blend"):
        return [_write_blend(case, keys, folder / f"{index}.blend") for index in range(case.files)]
    from inktween.sketch import rasterize
    from PIL import Image

    scale, width = case.pixels / PAGE, case.pixels * 16 // 9 if case.pixels >= 1080 else case.pixels
    blots = Image.fromarray(np.random.default_rng(0).integers(90, 256, (40, 60, 3), np.uint8))
    paper = np.array(blots.resize((width, case.pixels))) if case.scenery else 255
    for key in keys:
        lines = key_lines(case.strokes, key)
        ink = rasterize(Lines(lines.points * scale, lines.offsets), (case.pixels, width), 2 * scale)
        picture = paper * (1 - (ink[..., None] if case.scenery else ink))
        Image.fromarray(picture.astype(np.uint8)).save(folder / f"{key}.png")
    return [folder / f"{key}.png" for key in keys]


def _write_blend(case: Case, keys: range, path: Path) -> Path:
    from inktween.host import addon_module

    batch = addon_module("batch")
    batch.ensure_registered()
    obj = addon_module("example").build_example()
    scene = obj.users_scene[0]
    scene.inktween.cycle = False
    scene.render.resolution_x = scene.render.resolution_y = case.pixels
    for layer in list(obj.data.layers):
        obj.data.layers.remove(layer)
    layer = obj.data.layers.new("Lines", set_active=True)
    for key in keys:
        drawing = layer.frames.new(1 + key * (case.inbetweens + 1)).drawing
        addon_module("shots.drawings").write_drawing(
            drawing, key_drawing(case, key + len(keys) * int(path.stem)), {}
        )
    batch.save(path)
    return path


Fill = Callable[[int], Callable[[], object] | None]  # fills a gap; may give a further inbetween


def _in_python(case: Case, folder: Path) -> Fill:
    from inktween import Options

    options, times = (
        Options(model=case.model, output=case.output),
        np.linspace(0, 1, case.inbetweens + 2),
    )

    drawings = [
        [key_drawing(case, key + 3 * layer) for layer in range(case.layers)] for key in range(3)
    ]

    def strokes(key: int) -> Callable[[], object]:
        from inktween.strokes import StrokeGap

        gap = StrokeGap(drawings[key], drawings[key + 1], None, options)
        for t in times[1:-1]:
            gap.at(t)
        return lambda: gap.at(0.45)

    def images(key: int) -> None:
        from inktween import inbetween
        from PIL import Image

        first, last = (np.array(Image.open(folder / f"{number}.png")) for number in (key, key + 1))
        inbetween(first, last, list(times[1:-1]), model=case.model)

    return strokes if case.output == "strokes" else images


def _by_operator(case: Case, folder: Path) -> Fill:
    import atexit

    import bpy
    import inktween_addon

    inktween_addon.register()
    atexit.register(inktween_addon.unregister)
    bpy.ops.wm.open_mainfile(filepath=str(folder / "0.blend"))

    def generate(key: int) -> None:
        bpy.context.scene.frame_set(2 + key * (case.inbetweens + 1))
        assert bpy.ops.inktween.generate(model=case.model, output=case.output) == {"FINISHED"}

    return generate


def main() -> None:
    case, folder = CASES[int(sys.argv[1])], Path(sys.argv[2])
    fill = (_in_python if case.interface == "python" else _by_operator)(case, folder)
    fill(0)
    began = time.perf_counter()
    further = fill(1)
    warm = time.perf_counter()
    if further:
        further()
    print("timed", warm - began, time.perf_counter() - warm if further else 0, flush=True)


if __name__ == "__main__":
    main()
