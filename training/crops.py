"""Prepared crops on the training device: batches, losses and validation for the frame networks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from inktween.arrays import Array
from inktween.metrics import line_scores
from inktween.networks.base import Network
from inktween.networks.cells import CELL, disputed
from inktween.networks.guidance import KINDS
from inktween.networks.refine import Refine
from torch import Tensor

from training.losses import Perceptual, frame_losses
from training.prepare import CROP, SLACK

Batch = dict[str, Tensor]
FRAME, TARGET, WEIGHT, TRUTH = 0, 6, 7, 8  # Among the planes: the guidance comes first.
WITHHELD = (0.04, 0.1, 0.1)  # How often SAIN goes without each of KINDS.
VALIDATED = 512  # crops
SIDE = 128  # of the part of a crop that a step trains on
AGREED = 0.5  # A part with no dispute is drawn as often as if this many cells had one.
WORST = (5.0, 0.4, 10.0)  # Error, ink and pieces are capped, lest a few lost crops decide.


class Crops:
    def __init__(self, samples: Sequence[Mapping[str, Array]], device: str) -> None:
        self.arrays = {
            name: torch.from_numpy(np.concatenate([sample[name] for sample in samples])).to(device)
            for name in ("planes", "elapsed", "keys", "sources")
        }
        self.count, self.device = len(self.arrays["planes"]), device
        keys = (pair / np.float32(255) for sample in samples for pair in sample["planes"][:, 1:3])
        self.disputed = torch.from_numpy(np.stack([disputed(*pair) for pair in keys]))

    def _taken(self, index: Tensor, x: int, y: int, side: int) -> Batch:
        """Squares that start at half-size pixel (x, y) of the prepared crops."""
        batch = {name: array[index.to(self.device)] for name, array in self.arrays.items()}
        return {
            "planes": batch["planes"][..., 2 * y : 2 * y + side, 2 * x : 2 * x + side] / 255,
            "sources": batch["sources"][..., y : y + side // 2, x : x + side // 2].float(),
            "keys": batch["keys"] / 255,
            "elapsed": batch["elapsed"],
            "given": torch.ones(len(index), len(KINDS), device=self.device),
        }

    def batch(self, size: int) -> Batch:
        """Random parts of crops: mirrored, some with a pencil's grain, some with less guidance.

        They favour places where the keys disagree, since only there is a network used.
        """
        x, y = torch.randint((CROP + SLACK - SIDE) // 2 + 1, (2,)).tolist()
        across, down = (slice(2 * z // CELL + 1, (2 * z + SIDE) // CELL) for z in (x, y))
        chances = (self.disputed[:, down, across].sum((1, 2)) + AGREED).sqrt()
        batch = self._taken(torch.multinomial(chances, size, replacement=True), x, y, SIDE)
        planes, keys, sources = batch["planes"], batch["keys"], batch["sources"]
        *flips, transposed = (torch.rand(3) < 0.5).tolist()
        for axis in (axis for axis in (0, 1) if flips[axis]):
            planes, keys, sources = (z.flip(-1 - axis) for z in (planes, keys, sources))
            sources[:, axis::2] *= -1
        if transposed:
            planes, keys, sources = planes.mT, keys.mT, sources.mT[:, [1, 0, 3, 2]]

        def chance(*shape: int) -> Tensor:
            return torch.rand(size, *shape, device=self.device)

        grain = 1 - (4 * chance(1, 1, 1) - 3).relu() * 0.7 * chance(1, SIDE, SIDE)
        grain = grain.repeat(1, planes.shape[1], 1, 1)
        grain[:, WEIGHT] = 1
        draw, limits = chance(1), torch.tensor(np.cumsum((0, *WITHHELD)), device=self.device)
        return batch | {
            "planes": (planes * grain).contiguous(),
            "keys": keys * (chance(1, 1, 1) > 0.2),
            "sources": sources,
            "given": ((draw < limits[:-1]) | (draw >= limits[1:])).float(),
        }

    def validate(self, network: Network) -> dict[str, float]:
        """Scores against the true frames. A score of 1 is a network that changes nothing."""
        rows = []
        for index in torch.linspace(0, self.count - 1, min(VALIDATED, self.count)).long().split(16):
            batch = self._taken(index, SLACK // 4, SLACK // 4, CROP)
            inks = torch.cat([drawn(network, batch).clamp(0, 1), batch["planes"]], dim=1)
            for ink, *planes in inks.cpu().numpy():
                scores = (line_scores(frame, planes[TRUTH]) for frame in (ink, planes[FRAME]))
                rows.append([list(row.values()) for row in scores])
        (error, ink, pieces), before = np.minimum(rows, WORST).mean(axis=0).tolist()
        score = error / max(before[0], 1e-3) + ink - before[1] + 0.05 * (pieces - before[2])
        part = "score.unet" if isinstance(network, Refine) else "score"
        return {"error": error, "ink": ink, "pieces": pieces, part: score}


def drawn(network: Network, batch: Batch) -> Tensor:
    planes, elapsed = batch["planes"], batch["elapsed"]
    if isinstance(network, Refine):
        return network.unet(planes[:, :3], elapsed, batch["keys"], batch["sources"])
    return network(planes[:, :TARGET], elapsed, batch["given"])


def crop_losses(network: Network, batch: Batch, perceptual: Perceptual) -> dict[str, Tensor]:
    target, weight = batch["planes"][:, TARGET:TRUTH].split(1, dim=1)
    return frame_losses(drawn(network, batch), target, weight, perceptual)
