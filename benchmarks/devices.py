"""Check that CUDA draws what the CPU draws, and time raster frames beside the paper's size."""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from inktween.arrays import Floats
from inktween.lines import PAGE
from inktween.networks.devices import chosen_device, report
from inktween.networks.finishing import finish
from inktween.networks.refine import PAPER, Refine
from inktween.networks.refining import CELL, COLUMNS, refine_motion
from inktween.networks.runtime import load
from inktween.options import Options
from inktween.raster.gap import ImageGap

TIMES = [index / 6 for index in range(1, 6)]


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The quickest of some runs, after one to warm up."""
    work()
    spent = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        spent.append(time.perf_counter() - began)
    return round(min(spent), 4)


def _inputs(frames: int) -> list[Floats]:
    """Of the refine network, for whole 720 px frames. Its time does not depend on their values."""
    random, cells = np.random.default_rng(0), PAGE // CELL
    sizes = (3, PAGE, PAGE), (), (2, PAGE, PAGE), (4, PAGE // 2, PAGE // 2)
    shapes = (1, 4000, sum(COLUMNS)), (1, 1, cells, cells), *((frames, *size) for size in sizes)
    inputs = [random.random(shape, np.float32) for shape in shapes]
    inputs[0][..., :2] *= PAGE
    return inputs


def baseline_seconds(device: str, repeats: int = 3) -> float:
    """Five 720 px frames, one by one, through the whole paper-size network in eager float32."""
    network, inputs = Refine(**PAPER).to(device).eval(), _inputs(1)

    @torch.inference_mode()
    def frames() -> None:
        for _ in TIMES:
            network(*(torch.as_tensor(array, device=device) for array in inputs))[1].cpu()

    return best_seconds(frames, repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keys", nargs=2, help="two 720 px line drawings")
    parser.add_argument("--weights", type=Path, help="a folder with refine and sain .safetensors")
    args = parser.parse_args()
    print(report())
    devices = sorted({"cpu", chosen_device("auto")})
    for device in devices:
        shipped = best_seconds(partial(load("refine", device), *_inputs(len(TIMES))))
        print(
            json.dumps({"device": device, "paper_s": baseline_seconds(device), "ours_s": shipped})
        )
    first, last = (np.asarray(cv2.imread(path, cv2.IMREAD_GRAYSCALE)) for path in args.keys)
    gap = ImageGap(first, last, None, Options(model="none"))
    study = gap.lines.study
    aligned = [study.aligned(t) for t in TIMES]
    for model in ("refine", "sain"):
        weights = str(args.weights / f"{model}.safetensors") if args.weights else ""
        inks, middles = [], []
        for device in devices:
            options = Options(model=model, device=device, weights=weights)
            finishing = partial(finish, aligned, TIMES, study.motion, options)
            refining = partial(refine_motion, gap.motion, options)
            inks.append(np.array(finishing()))
            middles.append(np.concatenate([own.middles for own in refining().tracks]))
            row = {
                "device": device,
                "model": model,
                "motion_s": best_seconds(refining),
                "five_frames_s": best_seconds(finishing),
                "ink_off_cpu": float(np.abs(inks[-1] - inks[0]).max()),
                "pixels_off_cpu": int((np.abs(inks[-1] - inks[0]) > 0.02).sum()),
                "motion_off_cpu": float(np.abs(middles[-1] - middles[0]).max()),
            }
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
