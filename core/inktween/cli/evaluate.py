"""`inktween evaluate`: score frames against the true ones by the papers' metrics."""

from __future__ import annotations

import argparse
import json
import math
from pathlib import Path
from statistics import fmean
from typing import Any

from inktween.errors import InktweenError

Scores = dict[str, float]


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="score frames against the true ones",
        description="Score frames against the true ones: CD (x 1e5), WCD (x 1e4), EMD (x 1e3) and "
        "IE (x 1e2), where lower is better, and PSNR (dB) and SSIM, where higher is.",
    )
    parser.add_argument("result", type=Path, help="an image, or a folder of them")
    parser.add_argument("truth", type=Path, help="likewise; frames are paired in order of name")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from inktween.metrics import ink_of, paper_scores
    from inktween.raster.sequence import pictures_in

    results, truths = pictures_in(args.result), pictures_in(args.truth)
    if len(results) != len(truths):
        raise InktweenError(
            f"{args.result} has {len(results)} frames, but {args.truth} has {len(truths)}"
        )
    frames = {}
    for result, truth in zip(results, truths, strict=True):
        ours, true = ink_of(result.read()[0]), ink_of(truth.read()[0])
        if ours.shape != true.shape:
            sizes = [f"{ink.shape[1]} x {ink.shape[0]}" for ink in (ours, true)]
            raise InktweenError(f"{result.path} is {sizes[0]}, but {truth.path} is {sizes[1]}")
        name = result.path.name + (f"[{result.index}]" if result.index else "")
        frames[name] = paper_scores(ours, true)
    print((_json if args.json else _table)(frames, _mean(list(frames.values()))))


def _mean(rows: list[Scores]) -> Scores:
    """An exact frame, such as a key, has an infinite PSNR, which is left out of that mean."""
    finite = {name: [row[name] for row in rows if row[name] < math.inf] for name in rows[0]}
    return {name: fmean(values or [math.inf]) for name, values in finite.items()}


def _json(frames: dict[str, Scores], mean: Scores) -> str:
    def plain(scores: Scores) -> dict[str, float | None]:
        return {name: value if value < math.inf else None for name, value in scores.items()}

    rows = {name: plain(scores) for name, scores in frames.items()}
    return json.dumps({"frames": rows, "mean": plain(mean)}, indent=2)


def _table(frames: dict[str, Scores], mean: Scores) -> str:
    width = max(map(len, [*frames, "frame"]))
    lines = ["frame".ljust(width) + "".join(f"{name:>11}" for name in mean)]
    for name, scores in [*frames.items(), ("mean", mean)]:
        lines.append(name.ljust(width) + "".join(f" {value:10.4f}" for value in scores.values()))
    return "\n".join(lines)
