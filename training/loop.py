"""The one training loop: seeded, resumable, and scheduled to end at a wall-clock limit."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from inktween.networks.base import Network
from torch import Tensor

Batch = TypeVar("Batch")
Model = TypeVar("Model", bound=Network)

WARM_UP = 0.04  # The share of the run over which the learning rate rises.
LEAST_WARM_UP = 50  # steps; a GPU's first steps take seconds each
DECAY = 0.6  # The last share of the run, over which it falls to nothing.


@dataclass(frozen=True)
class Schedule:
    """A run ends at whichever limit comes first. With `steps` alone it repeats exactly."""

    seconds: float = math.inf  # validation included, over all resumptions
    steps: float = math.inf
    rate: float = 1e-3
    seed: int = 0
    checks: int = 10  # how many times to validate, log and save

    def progress(self, step: int, seconds: float) -> float:
        return max(step / self.steps, seconds / self.seconds)


def train(
    network: Model,
    batches: Iterator[Batch],
    losses: Callable[[Model, Batch], Mapping[str, Tensor]],
    schedule: Schedule,
    folder: Path,
    validate: Callable[[Model], Mapping[str, float]] | None = None,
    optimizers: Sequence[torch.optim.Optimizer] = (),
) -> None:
    """Minimises the sum of `losses`, on the device that the network is on.

    `batches` must be endless and draw from PyTorch's global generators, which are seeded and
    resumed here. `losses` runs under bfloat16 autocast on CUDA. `validate` gives figures to log;
    the one named `score`, lower being better, selects the weights, or `score.PART` those of one
    submodule. Each check writes NAME.safetensors (the best so far), NAME.jsonl and NAME.resume in
    `folder`, and a run goes on from the last of those if it exists. The rates that `optimizers`
    come with are their peaks; without any, AdamW runs at `schedule.rate`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    stem, device = folder / network.name, next(network.parameters()).device
    cuda = device.type == "cuda"
    optimizers = optimizers or [_adamw(network, schedule.rate)]
    peaks = [group["lr"] for optimizer in optimizers for group in optimizer.param_groups]
    torch.manual_seed(schedule.seed)
    run: dict[str, Any] = {"step": 0, "seconds": 0.0, "scores": {}, "best": _copy(network)}
    if stem.with_suffix(".resume").exists():
        run = torch.load(stem.with_suffix(".resume"), "cpu", weights_only=True)
        network.load_state_dict(run["network"])
        for optimizer, state in zip(optimizers, run["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        torch.set_rng_state(run["random"][0])
        if cuda and run["random"][1:]:
            torch.cuda.set_rng_state(run["random"][1])
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]
    began = time.monotonic() - run["seconds"]

    def progress() -> float:
        return schedule.progress(run["step"], time.monotonic() - began)

    def measure(means: Mapping[str, float]) -> Mapping[str, float]:
        network.eval()
        with torch.no_grad():
            figures = validate(network) if validate else {}
        row = {"step": run["step"], "seconds": time.monotonic() - began, **means, **figures}
        line = json.dumps({name: round(value, 4) for name, value in row.items()})
        print(network.name, line, flush=True)
        with stem.with_suffix(".jsonl").open("a") as log:
            print(line, file=log)
        return figures

    if run["step"] == 0:
        measure({})
    while progress() < 1:
        network.train()
        stop = (math.floor(progress() * schedule.checks + 1e-9) + 1) / schedule.checks
        totals: dict[str, Tensor] = {}
        first_step = run["step"]
        while (done := progress()) < stop:
            for group, peak in zip(groups, peaks, strict=True):
                group["lr"] = peak * _share_of_peak(run["step"], done)
            batch = next(batches)
            with torch.autocast(device.type, torch.bfloat16, enabled=cuda):
                terms = losses(network, batch)
            _descend(network, optimizers, torch.stack([x.float() for x in terms.values()]).sum())
            for name, term in terms.items():
                totals[name] = totals.get(name, 0) + term.detach().float()
            run["step"] += 1
        figures = measure({n: x.item() / (run["step"] - first_step) for n, x in totals.items()})
        _keep_best(run, _copy(network), figures)
        run |= {
            "seconds": time.monotonic() - began,
            "network": _copy(network),
            "optimizers": [optimizer.state_dict() for optimizer in optimizers],
            "random": [torch.get_rng_state(), *([torch.cuda.get_rng_state()] if cuda else [])],
        }
        torch.save(run, stem.with_suffix(".partial"))
        stem.with_suffix(".partial").replace(stem.with_suffix(".resume"))
        network.load_state_dict(run["best"])
        network.save(stem.with_suffix(".safetensors"))
        network.load_state_dict(run["network"])
    network.load_state_dict(run["best"])
    network.eval()


def _adamw(network: Network, rate: float) -> torch.optim.Optimizer:
    groups = [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": 0.05},
        {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=True)


def _share_of_peak(step: int, progress: float) -> float:
    return min((step + 1) / LEAST_WARM_UP, progress / WARM_UP + 0.01, 1, (1 - progress) / DECAY)


def _descend(network: Network, optimizers: Sequence[torch.optim.Optimizer], loss: Tensor) -> None:
    network.zero_grad()
    loss.backward()
    norm = torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
    if norm.isfinite():  # One bad batch must not end a run.
        for optimizer in optimizers:
            optimizer.step()


def _copy(network: Network) -> dict[str, Tensor]:
    return {name: value.to("cpu", copy=True) for name, value in network.state_dict().items()}


def _keep_best(run: dict[str, Any], state: dict[str, Tensor], figures: Mapping[str, float]) -> None:
    """Takes into the best weights each part that scored its lowest yet; without scores, all."""
    scores = {name: value for name, value in figures.items() if name.split(".")[0] == "score"}
    for name, score in (scores or {"score": 0.0}).items():
        if score <= run["scores"].get(name, math.inf):
            run["scores"][name] = float(score)
            part = name.partition(".")[2]
            run["best"] |= {key: value for key, value in state.items() if key.startswith(part)}
