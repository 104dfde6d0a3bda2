"""Run the engine on sequences of true frames, and keep what the networks are trained on.

A sequence is a folder of PNGs: a key, true frames evenly spaced in time, and the next key.
"""

from __future__ import annotations

import argparse
import math
import multiprocessing
import os
import time
import zlib
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from inktween.arrays import Array, Floats
from inktween.errors import InktweenError
from inktween.files import replacing
from inktween.networks.finishing import CONTEXT
from inktween.networks.guidance import Guidance, Guide, window
from inktween.networks.refining import point_rows
from inktween.options import Options
from inktween.pins import NO_PINS
from inktween.pipeline import estimate_motion
from inktween.raster.keys import separate
from inktween.raster.placement import Placement
from inktween.raster.warp import align
from tqdm import tqdm

from training.targets import target_for

CROP = 192
SLACK = 16  # Crops are kept this much larger, to be shifted in training.
CROPS = 5  # from one frame of each sequence
FRAMES = 3  # The most true frames of a sequence that the IFBlocks learn from.
MOST_POINTS = 6144  # Longer drawings are thinned to this.


def _thinned(rows: Floats, mass: int) -> Floats:
    """Few enough rows, where column `mass` makes up for those left out."""
    stride = math.ceil(len(rows) / MOST_POINTS)
    rows = rows[::stride].astype(np.float32)
    rows[:, mass] *= stride
    return rows


def _crops(guidance: Guidance, truth: Floats, random: np.random.Generator) -> dict[str, Array]:
    frame, _, far = guidance.planes[:3]
    planes = np.concatenate([guidance.planes, [*target_for(frame, far, truth), truth]])
    size = CROP + SLACK
    inked = np.argwhere(truth > truth.max() / 2)[:, ::-1]
    corners = random.choice(inked, CROPS) - random.integers(size // 4, 3 * size // 4, (CROPS, 2))
    keys, sources = zip(
        *(guidance.context(x, y, size, size, CONTEXT) for x, y in corners), strict=True
    )
    return {
        "planes": _bytes(np.stack([window(planes, x, y, size, size) for x, y in corners])),
        "elapsed": np.full(CROPS, guidance.elapsed, np.float32),
        "keys": _bytes(np.stack(keys)),
        "sources": np.stack(sources).astype(np.float16),
    }


def _bytes(ink: Floats) -> Array:
    return np.rint(255 * np.clip(ink, 0, 1)).astype(np.uint8)


def sample_of(
    images: list[Array], options: Options, random: np.random.Generator
) -> dict[str, Array]:
    """The gap's points and true lines, on the page, and crops of one of its frames."""
    images = [i[..., None] for i in images]
    win, _, keys = separate([images[0], images[-1]])
    if not all(len(k.lines.points) for k in keys):
        raise InktweenError("a key is blank")
    to_page = Placement.onto_page(np.concatenate([k.lines.points for k in keys]))
    first, last = (to_page.lines(k.lines) for k in keys)
    motion = estimate_motion(first, last, NO_PINS, options)
    local = to_page.inverse.then(Placement(1.0, -win.origin)).motion(motion)
    chosen = 1 + random.permutation(len(images) - 2)[:FRAMES]
    times = chosen / (len(images) - 1)
    frames = [separate([images[i]]) for i in chosen]
    if not all(len(f[2][0].lines.points) for f in frames):
        raise InktweenError("a key is blank")
    lines = [to_page.lines(f[2][0].lines).subdivided(2.0)[0] for f in frames]
    truths = [_thinned(np.column_stack([own.points, own.masses]), 2) for own in lines]
    longest = max(map(len, truths))
    w, _, (k,) = frames[0]
    truth = window(k.ink, win.left - w.left, win.top - w.top, *win.shape[::-1])
    aligned = align(keys[0].ink, keys[1].ink, local, times[0])
    guidance = Guide((aligned.ink0, aligned.ink1), local).at(aligned, times[0], "sain")
    return {
        "rows": _thinned(point_rows(motion), 10),
        "times": times.astype(np.float32),
        "truths": np.stack([np.pad(own, ((0, longest - len(own)), (0, 0))) for own in truths]),
        **_crops(guidance, truth, random),
    }


def _prepare(folder: Path, root: Path, out: Path, options: Options, deadline: float) -> str:
    """Writes one sequence's sample if there is time. Gives the reason if it is of no use."""
    name = folder.relative_to(root).as_posix()
    seed = zlib.crc32(name.encode())
    path = out / f"{folder.name}-{seed:08x}.npz"
    if path.exists() or time.time() > deadline:
        return ""
    try:
        images = [cv2.imread(str(p), 0) for p in sorted(folder.glob("*.png"))]
        if len(images) < 3 or len({image.shape for image in images}) > 1:
            raise InktweenError("a sequence is three or more PNGs of one size")
        sample = sample_of(images, options, np.random.default_rng(seed))
    except InktweenError as error:
        return f"Skipped {folder}: {error}"
    with replacing(path) as draft:
        np.savez(draft, **sample)
    return ""


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sequences", type=Path, help="a folder of sequences, at any depth")
    parser.add_argument("-o", "--out", type=Path, required=True, help="what is there is kept")
    parser.add_argument("--model", choices=["none", "refine"], default="refine", help="to match by")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no more after this")
    args = parser.parse_args(arguments)
    folders = sorted({path.parent for path in args.sequences.rglob("*.png")})
    if not folders:
        parser.error(f"no PNG files under {args.sequences}")
    args.out.mkdir(parents=True, exist_ok=True)
    options, deadline = Options(model=args.model, device="cpu"), time.time() + args.seconds
    prepare = partial(
        _prepare, root=args.sequences, out=args.out, options=options, deadline=deadline
    )
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1")
    with multiprocessing.get_context("spawn").Pool(args.jobs) as pool:
        for note in tqdm(pool.imap_unordered(prepare, folders), total=len(folders), mininterval=5):
            if note:
                tqdm.write(note)
    print(f"{len(list(args.out.glob('*.npz')))} of {len(folders)} sequences are in {args.out}")


if __name__ == "__main__":
    main()
