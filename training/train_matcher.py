"""Train the learned matcher on gaps that are generated as it goes. Resumes from OUT."""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path

import torch
from inktween.networks.base import read_network
from inktween.networks.matcher import STEPS, Block, Estimate, Matcher, Update
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader

from training.loop import Schedule, train
from training.matcher_data import Batch, Gaps, as_batch, batches
from training.muon import Muon

RIGHT = 6.0  # A flow this near the truth is right, in canvas pixels.
HIDDEN = 0.3  # What a hidden point's place counts for, against a visible one's.
VALIDATION_SEED = 2**20


def _estimates(network: Matcher, batch: Batch) -> list[Estimate]:
    points = batch.paths[..., 0, :]
    return network.estimates(batch.dots, points, batch.pins, points.new_zeros(()))


def _errors(estimate: Estimate, paths: Tensor) -> Tensor:
    """(B, 2, N, 4) the distance from the true path, at each of its later knots."""
    knots = [t * estimate.flow + estimate.bends[..., i, :] for i, t in enumerate(STEPS)]
    misses = torch.stack([*knots, estimate.flow], dim=-2) - (paths[..., 1:, :] - paths[..., :1, :])
    return (misses.square().sum(dim=-1) + 0.04).sqrt()


def _terms(estimate: Estimate, paths: Tensor, shown: Tensor) -> Tensor:
    """The losses on paths, matches, visibility and confidence."""
    errors, shown = _errors(estimate, paths), shown[..., 1:].float()
    # The logarithm makes one of two likely answers cheaper than their mean.
    path = ((errors / 2).log1p() + errors / 50) * (HIDDEN + (1 - HIDDEN) * shown)
    apart = paths[..., None, -1, :] - paths.flip(1)[:, :, None, :, 0]
    truth = (-apart.square().sum(dim=-1) / 32).softmax(dim=-1)
    match = -(truth * estimate.scores).sum(dim=-1) * shown[..., -1]
    visibility = functional.binary_cross_entropy_with_logits(estimate.shown, shown)
    right = (errors[..., -1] < RIGHT).float()
    confidence = functional.binary_cross_entropy_with_logits(estimate.right, right)
    return torch.stack([2 * path.mean(), 0.5 * match.mean(), visibility, 0.3 * confidence])


class _Objective(nn.Module):
    """The losses of a batch, over all rounds; later ones count more."""

    def __init__(self, network: Matcher) -> None:
        super().__init__()
        self.network, self.terms = network, _terms

    def forward(self, *tensors: Tensor) -> Tensor:
        batch = Batch(*tensors)
        estimates = _estimates(self.network, batch)[::-1]
        weights = [0.6**age for age in range(len(estimates))]
        stages = [
            weight * self.terms(estimate, batch.paths, batch.shown)
            for weight, estimate in zip(weights, estimates, strict=True)
        ]
        return torch.stack(stages).sum(dim=0) / sum(weights)

    def accelerate(self, sample: Batch) -> None:
        """Compile, and record a CUDA graph: launching many small kernels halves the rate."""
        self.terms = torch.compile(_terms, dynamic=False)
        for module in self.network.modules():
            if isinstance(module, Block | Update):
                module.compile(dynamic=False)
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            torch.cuda.make_graphed_callables(self, tuple(sample))


def _validate(checks: list[Batch], network: Matcher) -> dict[str, float]:
    errors = torch.cat([_errors(_estimates(network, batch)[-1], batch.paths) for batch in checks])
    shown = torch.cat([batch.shown[..., 1:] for batch in checks])
    middle, end = (errors[..., knot][shown[..., knot]] for knot in (1, 3))
    figures = {
        "score": middle.mean(),
        "median": middle.median(),
        "right": (end < RIGHT).float().mean(),
    }
    return {name: figure.item() for name, figure in figures.items()}


def _optimizers(network: Matcher, rate: float) -> list[torch.optim.Optimizer]:
    inner = [p for name, p in network.named_parameters() if p.ndim == 2 and "decide.2" not in name]
    rest = [p for p in network.parameters() if not any(p is other for other in inner)]
    return [
        Muon(inner, rate),
        torch.optim.AdamW(rest, rate, betas=(0.9, 0.98), weight_decay=0, fused=True),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--rigs", type=Path, help="the folder that training.export_rigs wrote")
    parser.add_argument("--start", type=Path, help="a .safetensors file to go on from")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--rate", type=float, default=3e-3)
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--fresh", type=int, default=5, help="new gaps for each batch")
    parser.add_argument("--pool", type=int, default=160_000, help="gaps kept, at 83 kB each")
    parser.add_argument("--held-out", type=int, default=512, help="gaps to validate on")
    parser.add_argument("--jobs", type=int, default=1, help="processes that generate gaps")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(args.seed)
    network = read_network("matcher", args.start) if args.start else Matcher()
    assert isinstance(network, Matcher)
    network.to(device)
    held_out = Gaps(args.rigs, VALIDATION_SEED)
    held_out[0]  # Reads the rigs and compiles the renderer once, for every process to inherit.
    loader = DataLoader(held_out, 16, sampler=range(args.held_out), num_workers=args.jobs)
    checks = [as_batch(*(values.to(device) for values in gaps[:3])) for gaps in loader]
    supply = batches(
        Gaps(args.rigs, args.seed, pinned=True),
        args.batch,
        args.fresh,
        args.pool,
        args.jobs,
        device,
    )
    objective = _Objective(network)
    if device == "cuda":
        objective.accelerate(next(supply))

    def losses(_: Matcher, batch: Batch) -> dict[str, Tensor]:
        return dict(zip(("path", "match", "shown", "confidence"), objective(*batch), strict=True))

    validate = torch.compiler.set_stance("force_eager")(partial(_validate, checks))
    schedule = Schedule(seconds=args.seconds, seed=args.seed)
    train(network, supply, losses, schedule, args.out, validate, _optimizers(network, args.rate))


if __name__ == "__main__":
    main()
