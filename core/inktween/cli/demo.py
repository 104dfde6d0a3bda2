"""`inktween demo`: the example, end to end."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from inktween.files import replacing
from inktween.host import addon_module

if TYPE_CHECKING:
    from inktween.arrays import Array
    from inktween.drawing import Drawing

SIZE = 480  # pixels along the GIF's side
FPS = 24


def add_command(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "demo",
        help="draw three keys of a character, fill them, and write a .blend and a GIF",
        description="Writes inktween_demo.blend and inktween_demo.gif.",
    )
    parser.add_argument("-o", "--out", type=Path, default=Path(), help="default: this folder")
    parser.set_defaults(run=run)


def _free_name(folder: Path) -> Path:
    """An earlier demo may have been drawn on since."""
    names = (folder / f"inktween_demo{f'_{n}' if n > 1 else ''}.blend" for n in count(1))
    return next(
        name for name in names if not name.exists() and not name.with_suffix(".gif").exists()
    )


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from inktween.raster.files import write_gif

    batch, example = addon_module("batch"), addon_module("example")
    blend = _free_name(args.out)
    with (
        tempfile.TemporaryDirectory() as folder,
        tqdm(unit="gap", disable=None, leave=False) as bar,
    ):

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        batch.ensure_registered()
        example.build_example()
        batch.save(Path(folder, "keys.blend"))
        records = batch.fill_file(Path(folder, "keys.blend"), blend, progress=progress)
    gif = blend.with_suffix(".gif")
    with replacing(gif) as draft:
        write_gif(draft, [_painted(layers, example.VIEW_SIZE) for layers in example.frames()], FPS)
    drawn = sum(len(record.frames) for record in records)
    print(f"Drew {drawn} inbetweens from {len(example.POSES)} keys: {blend}, {gif}")


def _painted(layers: Sequence[Drawing], view_size: float) -> Array:
    """As the example's camera sees them."""
    import numpy as np

    from inktween.drawing import Drawing
    from inktween.plane import Plane
    from inktween.raster.paint import Strokes
    from inktween.raster.placement import Placement

    front = np.array([(1.0, 0, 0), (0, 0, -1), (0, 1, 0)])
    plane = Plane(np.array([-view_size, 0, view_size]) / 2, front, SIZE / view_size)
    strokes, onto = Strokes.of(Drawing.join(layers), plane), Placement(1.0, np.zeros(2))
    canvas = strokes.painted(strokes.sweeps(onto).marks((SIZE, SIZE)), onto, (SIZE, SIZE))
    on_white = np.clip(np.dstack(canvas[:3] + 1 - canvas[3]), 0, 1)
    return np.rint(255 * on_white ** (1 / 2.2)).astype(np.uint8)
