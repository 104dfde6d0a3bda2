"""The tables of docs/models.md: what each stage adds, and the three models side by side.

CLIPS holds the folders action, tight and wide, each of clips with every true frame as NNN.png.
"""

from __future__ import annotations

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import inktween
import numpy as np
from inktween.arrays import Array
from inktween.metrics import SCALES, ink_of, line_scores, paper_scores
from inktween.networks import finishing
from inktween.networks.guidance import KINDS
from inktween.networks.weights import SHIPPED, header, read_safetensors
from inktween.raster.files import Source
from safetensors.numpy import save_file

Method = Callable[[Array, Array, list[float]], list[Array]]
SUITES = {  # folder and key frames
    "gap 1": ("action", (4, 6, 8, 10)),
    "gap 5": ("action", (1, 7, 13, 19)),
    "gap 9": ("action", (0, 10, 20)),
    "tight": ("tight", (0, 6, 12)),
    "wide": ("wide", (0, 6, 12)),
}


def _gaps(clips: Path, suite: str) -> Iterator[list[Array]]:
    folder, keys = SUITES[suite]
    for clip in sorted(path for path in (clips / folder).iterdir() if path.is_dir()):
        for first, last in pairwise(keys):
            yield [Source(clip / f"{n:03}.png").read()[0] for n in range(first, last + 1)]


def _scores(method: Method, clips: Path, suite: str, names: list[str]) -> dict[str, float]:
    """Means over the suite's frames, and the processor seconds that a gap takes."""
    values = defaultdict(list)
    for first, *truths, last in _gaps(clips, suite):
        began = time.process_time()
        frames = method(first, last, np.linspace(0, 1, len(truths) + 2)[1:-1].tolist())
        values["seconds"].append(time.process_time() - began)
        for frame, truth in zip(frames, truths, strict=True):
            inks = ink_of(frame), ink_of(truth)
            scores = paper_scores(*inks, SCALES.keys() & names) | line_scores(*inks)
            for name, value in scores.items():
                values[name].append(value)
    return {name: float(np.mean(np.ma.masked_invalid(row))) for name, row in values.items()}


def _refine_without(folder: Path, *halves: str) -> Method:
    """A half of the refine network changes nothing once its last layers are zero."""
    config, tensors = read_safetensors(SHIPPED / "refine.safetensors", "refine")
    for name in tensors:
        if name.startswith(halves) and ".head." in name:
            tensors[name] = np.zeros_like(tensors[name])
    path = folder / f"without-{'-'.join(halves)}.safetensors"
    save_file(tensors, path, header("refine", config))
    return partial(inktween.inbetween, model="refine", weights=str(path))


def _sain_without(kind: str, first: Array, last: Array, times: list[float]) -> list[Array]:
    with patch.object(finishing, "finish", partial(finishing.finish, withheld=[kind])):
        return inktween.inbetween(first, last, times, model="sain")


def _stages(folder: Path) -> Mapping[str, Method]:
    return {
        "No spline: the nearer key": lambda a, b, times: [a if t <= 0.5 else b for t in times],
        "Spline on shape matches (`none`)": partial(inktween.inbetween, model="none"),
        "Learned matches, spread by parts": _refine_without(folder, "flow", "unet"),
        "with IFBlocks": _refine_without(folder, "unet"),
        "with UNet": _refine_without(folder, "flow"),
        "with both (`refine`)": partial(inktween.inbetween, model="refine"),
    }


def _models() -> Mapping[str, Method]:
    whole = {f"`{m}`": partial(inktween.inbetween, model=m) for m in ("none", "refine", "sain")}
    return whole | {f"`sain`, no {kind} guidance": partial(_sain_without, kind) for kind in KINDS}


def _row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["stages", "models"])
    parser.add_argument("clips", type=Path)
    parser.add_argument("--suites", nargs="+", choices=SUITES)
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        if args.table == "stages":
            methods, suites = _stages(Path(folder)), args.suites or ["gap 1", "gap 5", "gap 9"]
            names = ["CD", "WCD", "EMD", "error"]
        else:
            methods, suites = _models(), args.suites or ["tight"]
            names = ["PSNR", "SSIM", "IE", "CD", "error", "ink", "pieces", "seconds"]
        _row("", *(f"{suite}: {name}" for suite in suites for name in names))
        _row(*["---"] * (1 + len(suites) * len(names)))
        for label, method in methods.items():
            scores = [_scores(method, args.clips, suite, names) for suite in suites]
            _row(label, *(f"{row[name]:.4g}" for row in scores for name in names))


if __name__ == "__main__":
    main()
