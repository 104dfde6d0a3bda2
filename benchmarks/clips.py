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
from inktween import inbetween
from inktween.drawing import Drawing
from inktween.lines import Lines
from inktween.strokes import StrokeGap
from PIL import Image

from benchmarks.speed_cases import as_drawing

KEYS, TIMES = (0, 6, 12), [index / 6 for index in range(1, 6)]


def _strokes(first: Drawing, last: Drawing) -> None:
    gap = StrokeGap([first], [last])
    for t in TIMES:
        gap.at(t)


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def main() -> None:
    """Prints the median and the worst time for strokes, then for images."""
    strokes, images = [], []
    suites = (Path(sys.argv[1], suite).glob("*/strokes.npz") for suite in ("tight", "wide"))
    for path in sorted(chain(*suites)):
        saved = np.load(path)
        lines = (Lines(saved[f"points_{key:03}"], saved[f"offsets_{key:03}"]) for key in KEYS)
        pictures = (np.array(Image.open(path.with_name(f"{key:03}.png"))) for key in KEYS)
        strokes += [partial(_strokes, *keys) for keys in pairwise(map(as_drawing, lines))]
        images += [partial(inbetween, first, last, TIMES) for first, last in pairwise(pictures)]
    # The first gap warms the process up.
    times = [list(map(_seconds, works))[1:] for works in (strokes, images)]
    print("timed", *(measure(own) for own in times for measure in (np.median, np.max)))


if __name__ == "__main__":
    main()
