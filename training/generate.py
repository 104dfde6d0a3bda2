"""Write generated gaps as folders of pictures, with the exact paths of their keys' line points."""

from __future__ import annotations

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from inktween.lines import PAGE, Lines
from inktween.sketch import one_per_cell, rasterize
from tqdm import tqdm

from training.data.scenes import Scene

FRAME_COUNTS = (3, 5, 5, 7)  # keys included


def write_gap(index: int, out: Path, rigs: Path | None, seed: int, difficulty: float) -> None:
    """Gap `index`, unless it is there already. Its folder appears only when it is complete."""
    folder = out / f"{index:06}"
    if folder.exists():
        return
    scene, draft = Scene([seed, index], rigs, difficulty), out / ".drafts" / folder.name
    draft.mkdir(parents=True, exist_ok=True)
    truth: dict[str, Any] = {}
    for number, t in enumerate(np.linspace(0, 1, FRAME_COUNTS[index % len(FRAME_COUNTS)])):
        frame = scene.frame(t, 0.7)
        dots = Lines(frame.positions, np.arange(len(frame.positions) + 1))
        ink = rasterize(dots, (PAGE, PAGE), frame.width)
        cv2.imwrite(str(draft / f"{number:03}.png"), np.rint(255 - 255 * ink).astype(np.uint8))
        if t in (0, 1) and len(dots.points):
            paths, shown = scene.paths(frame, one_per_cell(frame.positions, 4), int(t))
            truth |= {f"paths{t:.0f}": paths.astype(np.float32), f"shown{t:.0f}": shown}
    np.savez(draft / "paths.npz", **truth)
    draft.rename(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--rigs", type=Path, help="the folder that training.export_rigs wrote")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--difficulty", type=float, default=0.5, help="1 is what the matcher learns"
    )
    args = parser.parse_args()
    write = partial(
        write_gap, out=args.out, rigs=args.rigs, seed=args.seed, difficulty=args.difficulty
    )
    write(0)  # Reads the rigs and compiles the renderer once, for every process to inherit.
    with ProcessPoolExecutor(args.jobs) as pool:
        list(tqdm(pool.map(write, range(args.count), chunksize=4), total=args.count, mininterval=2))


if __name__ == "__main__":
    main()
