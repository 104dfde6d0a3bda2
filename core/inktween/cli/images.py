"""`inktween images`: inbetweens of image files."""

from __future__ import annotations

import argparse
from pathlib import Path

from inktween.cli import add_options, options_from
from inktween.errors import InktweenError

FRAME_FORMATS = ("png", "tga", "tif", "jpg", "webp", "gif", "svg")


def add_command(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "images",
        help="draw the inbetweens of image files",
        description="Draws inbetweens for each pair of neighbouring keys, and writes them with the "
        "keys as one numbered sequence.",
    )
    add = parser.add_argument
    add("keys", metavar="KEY", nargs="+", type=Path, help="an image, an animation or a folder")
    add("-o", "--out", metavar="DIR", required=True, type=Path, help="the folder for the frames")
    add(
        "-n",
        "--inbetweens",
        metavar="N",
        type=int,
        help="how many for each gap; frames are then 0000.png, 0001.png, ... Without it, numbered "
        "keys (walk_001, walk_005) get their missing numbers, and others get one",
    )
    add("--format", choices=FRAME_FORMATS, help="of the frames; svg traces them to centre lines")
    add(
        "--pins",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help=(
            "a JSON pins file or .npy matches; give it once for each gap, with - for a gap without"
        ),
    )
    add("--gif", metavar="FILE", type=Path, help="also write the sequence as an animation")
    add("--fps", type=float, default=12, help="of the GIF. Default: %(default)s")
    add("--sheet", metavar="FILE", type=Path, help="also write a contact sheet")
    add("--matches", metavar="FILE", type=Path, help="also write a picture of each gap's matches")
    add("--overwrite", action="store_true", help="allow replacing other images beside the keys")
    add_options(parser, without=["output"])
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    if args.inbetweens is not None and args.inbetweens < 1:
        raise InktweenError(f"-n must be at least 1, not {args.inbetweens}")
    if not 0.1 <= args.fps <= 50:
        raise InktweenError(f"--fps must be from 0.1 to 50, not {args.fps:g}")
    from inktween.raster.export import Request, export

    request = Request(
        keys=args.keys,
        folder=args.out,
        inbetweens=args.inbetweens,
        suffix=args.format and f".{args.format}",
        pins=[None if path == Path("-") else path for path in args.pins],
        gif=args.gif,
        fps=args.fps,
        sheet=args.sheet,
        matches=args.matches,
        overwrite=args.overwrite,
    )
    for line in export(request, options_from(args)):
        print(line)
