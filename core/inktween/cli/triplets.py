"""`inktween triplets`: training data from animation that you own."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from inktween.errors import InktweenError


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "triplets",
        help="make training triplets from a video or a folder of frames",
        description="Extract clean lines, drop holds and cuts, and write a folder of three PNGs "
        "for every three drawings in a row.",
    )
    parser.add_argument("source", type=Path, help="a video, or a folder of frames or line drawings")
    parser.add_argument("-o", "--out", type=Path, required=True, help="many sources may share it")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    import zlib

    import numpy as np
    from tqdm import tqdm

    from inktween.files import writable_folder
    from inktween.raster.files import write_image
    from inktween.raster.sequence import pictures_in
    from inktween.triplets import triplets, video_frames

    source = args.source.resolve()
    frames = (
        (own.read()[0] for own in pictures_in(source)) if source.is_dir() else video_frames(source)
    )
    writable_folder(args.out)
    # Shots often have the same name in different folders.
    shot, count = args.out / f"{source.stem}-{zlib.crc32(bytes(source)):08x}", 0
    for middle, inks in triplets(tqdm(frames, unit=" frames", disable=None)):
        folder = shot / f"{middle:06}"
        folder.mkdir(parents=True, exist_ok=True)
        for number, ink in enumerate(inks):
            grey = np.rint(255 - 255 * ink).astype(np.uint8)
            write_image(folder / f"{number}.png", grey[..., None])
        count += 1
    if not count:
        raise InktweenError(f"{args.source} has no three different drawings in a row of one shot")
    print(f"Wrote {count} triplets to {shot}")
