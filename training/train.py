"""Train or fine-tune the refine network or SAIN on prepared samples."""

from __future__ import annotations

import argparse
import math
import sys
from collections import ChainMap
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from inktween.arrays import Array
from inktween.errors import InktweenError
from inktween.networks.base import Network, network_class, read_network
from inktween.networks.devices import chosen_device
from inktween.networks.refine import PAPER, Refine
from inktween.networks.weights import SHIPPED

from training.crops import Crops, crop_losses
from training.gaps import Gaps, gap_losses
from training.loop import Schedule, train
from training.losses import Perceptual, line_features
from training.lpips import Lpips

Samples = list[dict[str, Array]]
HELD_OUT = 12  # Every so many samples, one is kept for validation.


def read_samples(folder: Path) -> tuple[Samples, Samples]:
    """Those to train on and those to validate on. A lone sample is both."""
    with ThreadPoolExecutor() as pool:
        samples = list(pool.map(lambda path: dict(np.load(path)), sorted(folder.glob("[!.]*.npz"))))
    if not samples:
        raise InktweenError(f"No prepared samples in {folder}: run training.prepare first")
    return [x for i, x in enumerate(samples) if i % HELD_OUT] or samples, samples[::HELD_OUT]


def fit(
    network: Network,
    prepared: Path,
    out: Path,
    schedule: Schedule,
    size: int,
    only: str | None,
    perceptual: Perceptual,
) -> None:
    """Trains on the network's device, in batches of `size`; `only` one half of a refine network."""
    device = next(network.parameters()).device.type
    splits = read_samples(prepared)
    print(f"{len(splits[0])} sequences to train on, {len(splits[1])} held out; device {device}")
    # For each part that is trained: its data, its loss and its held-out data.
    parts: list[tuple[Any, Any, Any]] = []
    if isinstance(network, Refine) and only != "unet":
        parts.append((Gaps(splits[0], device), gap_losses, Gaps(splits[1], device)))
    if only != "flow":
        loss = partial(crop_losses, perceptual=perceptual)
        parts.append((Crops(splits[0], device), loss, Crops(splits[1], device)))
    del splits  # The device has its own copy.

    def losses(network: Network, batches: list[Any]) -> dict[str, torch.Tensor]:
        terms = (loss(network, batch) for (_, loss, _), batch in zip(parts, batches, strict=True))
        return dict(ChainMap(*terms))

    def validate(network: Network) -> dict[str, float]:
        return dict(ChainMap(*(held.validate(network) for *_, held in parts)))

    batches = ([data.batch(size) for data, *_ in parts] for _ in count())
    train(network, batches, losses, schedule, out, validate)


def _starting_network(name: str, start: str) -> Network:
    if start == "new":
        return network_class(name)()
    if start == "paper":
        return Refine(**PAPER)
    return read_network(
        name, SHIPPED / f"{name}.safetensors" if start == "shipped" else Path(start)
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["refine", "sain"])
    parser.add_argument("prepared", type=Path, help="the folder that training.prepare wrote")
    parser.add_argument("-o", "--out", type=Path, required=True, help="a run here is resumed")
    parser.add_argument(
        "--start",
        default="shipped",
        help="shipped (default), a .safetensors file, new, or paper: a new refine at 14 M",
    )
    limit = parser.add_mutually_exclusive_group(required=True)
    limit.add_argument("--seconds", type=float, default=math.inf)
    limit.add_argument("--steps", type=int, default=math.inf)
    parser.add_argument("--only", choices=["flow", "unet"], help="train one half of refine")
    parser.add_argument("--lpips", type=Path, help="VGG16's .safetensors, to train with LPIPS")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--batch", type=int, help="default: 32 on CUDA, 4 on the CPU")
    parser.add_argument("--rate", type=float, help="default: 0.0015 when new, else 0.0001")
    parser.add_argument("--checks", type=int, default=Schedule.checks, help="validations and saves")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(arguments)
    if min(args.seconds, args.steps, args.checks) <= 0:
        parser.error("--seconds, --steps and --checks must be above zero")
    if args.model == "sain" and (args.only or args.start == "paper"):
        parser.error("--only and --start paper are for refine")
    rate = args.rate or (1.5e-3 if args.start in ("new", "paper") else 1e-4)
    schedule = Schedule(args.seconds, args.steps, rate, args.seed, args.checks)
    try:
        device = chosen_device(args.device)
        torch.manual_seed(args.seed)
        torch.backends.cudnn.benchmark = True  # Every batch has the same size.
        torch.backends.cuda.enable_cudnn_sdp(False)  # It plans anew for each size, slowly.
        network = _starting_network(args.model, args.start)
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        size = args.batch or (32 if device == "cuda" else 4)
        perceptual = Lpips(args.lpips, device) if args.lpips else line_features
        fit(network, args.prepared, args.out, schedule, size, args.only, perceptual)
    except InktweenError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
