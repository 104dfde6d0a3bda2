"""Times five inbetweens of each pose-to-pose gap of the judge's clips, warm, matching included.

CLIPS holds the folders tight and wide. Each clip has its frames as NNN.png, and their lines in
strokes.npz as points_NNN and offsets_NNN.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from inktween import Options, inbetween
from inktween.drawing import Drawing
from inktween.jobs import Job, Keys, fill
from inktween.lines import Lines
from PIL import Image

from benchmarks.speed_cases import UNIT, as_drawing

KEYS, TIMES = (0, 6, 12), [index / 6 for index in range(1, 6)]


def _fill(first: Drawing, last: Drawing, output: str) -> None:
    keys = Keys((first,), (last,), Options(output=output))
    fill(Job(keys, tuple(range(7)), (0, *TIMES, 1), pixels_per_unit=1 / UNIT))


def _gaps(path: Path, output: str) -> list[Callable[[], object]]:
    if output == "images":
        pictures = (np.array(Image.open(path.with_name(f"{key:03}.png"))) for key in KEYS)
        return [partial(inbetween, first, last, TIMES) for first, last in pairwise(pictures)]
    saved = np.load(path)
    lines = (Lines(saved[f"points_{key:03}"], saved[f"offsets_{key:03}"]) for key in KEYS)
    return [partial(_fill, *keys, output) for keys in pairwise(map(as_drawing, lines))]


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def main() -> None:
    """Prints the median and the worst time. One output a process, as motions are remembered."""
    clips, output = sys.argv[1:]
    suites = (Path(clips, suite).glob("*/strokes.npz") for suite in ("tight", "wide"))
    gaps = [gap for path in sorted(chain(*suites)) for gap in _gaps(path, output)]
    times = list(map(_seconds, gaps))[1:]  # The first warms the process up.
    print("timed", np.median(times), np.max(times))


if __name__ == "__main__":
    main()
