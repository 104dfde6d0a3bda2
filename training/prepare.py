"""Run the engine on sequences of true frames, and keep what the networks are trained on.

A sequence is a folder of PNGs: a key, true frames evenly spaced in time, and the next key.
"""

from __future__ import annotations

import argparse
import math
import multiprocessing
import os
import time
import traceback
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from inktween.arrays import Array, Floats
from inktween.errors import InktweenError
from inktween.files import replacing
from inktween.networks.finishing import CONTEXT
from inktween.networks.guidance import Guidance, Guide, window
from inktween.networks.refining import VECTORS, nodes_of, point_rows
from inktween.options import Options
from inktween.raster.gap import ImageGap
from inktween.raster.keys import separate
from inktween.raster.pixels import resized
from inktween.raster.sequence import pictures_in
from numpy.random import Generator as Random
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


def _crops(guidance: Guidance, truth: Floats, random: Random) -> dict[str, Array]:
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


def _true_frame(image: Array, gap: ImageGap) -> tuple[Floats, Floats]:
    """Its lines' points on the page with their lengths, and its ink as the networks see ink."""
    place, _, (key,) = separate([image])
    if not len(key.lines.points):
        raise InktweenError("a frame is blank")
    lines, stage = gap.to_page.lines(key.lines).subdivided(2.0)[0], gap.lines.stage
    ink = window(key.ink, stage.left - place.left, stage.top - place.top, *stage.shape[::-1])
    return _thinned(np.column_stack([lines.points, lines.masses]), 2), ink


def sample_of(images: list[Array], options: Options, random: Random) -> dict[str, Array]:
    """The gap's points and true lines, on the page, and crops of one of its frames."""
    gap = ImageGap(images[0], images[-1], None, options)
    if not (gap.lines.can_be_finished and all(len(own.places) for own in gap.motion.tracks)):
        raise InktweenError("its keys are not line drawings")
    chosen = 1 + random.permutation(len(images) - 2)[:FRAMES]
    times = chosen / (len(images) - 1)
    truths, inks = zip(*(_true_frame(images[index], gap) for index in chosen), strict=True)
    longest = max(map(len, truths))
    aligned = gap.lines.study.aligned(times[0])
    guidance = Guide((aligned.ink0, aligned.ink1), gap.lines.study.motion).at(
        aligned, times[0], "sain", everywhere=True
    )
    return {
        "rows": _thinned(point_rows(gap.motion, nodes_of(gap.motion)), 2 * VECTORS),
        "times": times.astype(np.float32),
        "truths": np.stack([np.pad(own, ((0, longest - len(own)), (0, 0))) for own in truths]),
        **_crops(guidance, resized(inks[0], aligned.frame.shape), random),
    }


def _prepare(folder: Path, root: Path, out: Path, options: Options, deadline: float) -> str:
    """Writes one sequence's sample if there is time. Gives the reason if it is of no use."""
    name = folder.relative_to(root).as_posix()
    seed = zlib.crc32(name.encode())
    path = out / f"{folder.name}-{seed:08x}.npz"
    if path.exists() or time.time() > deadline:
        return ""
    try:
        images = [source.read()[0] for source in pictures_in(folder)]
        if len(images) < 3 or len({image.shape for image in images}) > 1:
            raise InktweenError("a sequence is three or more PNGs of one size")
        sample = sample_of(images, options, np.random.default_rng(seed))
    except InktweenError as error:
        return f"Skipped {folder}: {error}"
    except Exception:  # One odd sequence must not end a long run.
        return f"Skipped {folder}: {traceback.format_exc()}"
    with replacing(path) as draft:
        np.savez(draft, **sample)
    return ""


def _write_untrained(path: Path) -> None:
    """Weights that change nothing: the IFBlocks learn from motion that they have not corrected."""
    from inktween.networks.refine import Refine  # The workers do without PyTorch.

    Refine().save(path)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sequences", type=Path, help="a folder of sequences, at any depth")
    parser.add_argument("-o", "--out", type=Path, required=True, help="what is there is kept")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no more after this")
    args = parser.parse_args(arguments)
    folders = sorted({path.parent for path in args.sequences.rglob("*.png")})
    if not folders:
        parser.error(f"no PNG files under {args.sequences}")
    args.out.mkdir(parents=True, exist_ok=True)
    deadline, untrained = time.time() + args.seconds, args.out / "untrained.safetensors"
    _write_untrained(untrained)
    options = Options(model="refine", device="cpu", weights=str(untrained))
    prepare = partial(
        _prepare, root=args.sequences, out=args.out, options=options, deadline=deadline
    )
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1")
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
        for note in tqdm(pool.map(prepare, folders), total=len(folders), mininterval=5):
            if note:
                tqdm.write(note)
    print(f"{len(list(args.out.glob('*.npz')))} of {len(folders)} sequences are in {args.out}")


if __name__ == "__main__":
    main()
