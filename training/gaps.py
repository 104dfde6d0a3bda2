"""Prepared gaps on the training device: batches, losses and validation for the IFBlocks.

Their loss is the paper's distance loss, taken on the moved points instead of on pixels.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from inktween.arrays import Array
from inktween.coarse import STEP
from inktween.lines import PAGE
from inktween.networks.refine import Refine
from inktween.networks.refining import CELL, MARGIN, VECTORS, columns, reverse_time, zooming
from inktween.search import Tree
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

PROBES = 512  # points of each drawing from which distances are measured
FAR = 1e4  # pixels
ROBUST = 8.0  # Distances beyond this many pixels count less and less.


@dataclass(frozen=True)
class Batch:
    rows: Tensor  # (B, N, ...) as `refining.point_rows` gives them; padding has no length
    truth: Tensor  # (B, T, 3) points of one true frame, and the length that each stands for
    t: Tensor  # (B, 1, 1) that frame's time


class Gaps:
    def __init__(self, samples: Sequence[Mapping[str, Array]], device: str) -> None:
        def padded(arrays: list[Array]) -> Tensor:
            return pad_sequence([torch.from_numpy(a) for a in arrays], batch_first=True).to(device)

        self.rows = padded([sample["rows"] for sample in samples])
        self.truths = padded([truth for sample in samples for truth in sample["truths"]])
        frames = [(gap, t) for gap, sample in enumerate(samples) for t in sample["times"].tolist()]
        self.owners, self.times = (
            torch.tensor(x, device=device) for x in zip(*frames, strict=True)
        )

    def _placed(self, index: Tensor, linear: Tensor, jitter: Tensor) -> Batch:
        """True frames and their gaps under (B, 2, 2) maps, shrunk if need be to fit the page."""
        rows, truth = self.rows[self.owners[index]], self.truths[index]
        rows, truth = _trimmed(rows, 2 * VECTORS), _trimmed(truth, 2)
        places, _, _, heading, slope, masses, *_ = columns(rows)
        spots = torch.where(masses > 0, places, places[:, :1]) @ linear
        low, high = spots.aminmax(dim=1, keepdim=True)
        fit = (PAGE / (high - low).amax(dim=2, keepdim=True)).clamp(max=1)
        linear, shift = linear * fit, MARGIN - low * fit - jitter
        vectors = rows[..., : 2 * VECTORS]
        vectors[:] = (vectors.reshape(len(rows), -1, 2) @ linear).view(vectors.shape)
        places += shift
        stretch = heading.norm(dim=-1, keepdim=True).clamp(min=0.3)
        heading /= stretch
        slope /= stretch
        masses *= stretch
        truth[..., :2] = truth[..., :2] @ linear + shift
        truth[..., 2:] *= torch.linalg.vector_norm(linear, dim=(1, 2), keepdim=True) / 2**0.5
        return Batch(rows, truth, self.times[index, None, None])

    def batch(self, size: int) -> Batch:
        """Random frames: turned, mirrored, scaled and sheared, half of them with time reversed."""
        angles = torch.rand(size) * 2 * torch.pi
        turns = torch.stack([angles.cos(), angles.sin(), -angles.sin(), angles.cos()], dim=1)
        warps = torch.eye(2) * (0.8 + 0.3 * torch.rand(size, 1, 1)) + 0.06 * torch.randn(size, 2, 2)
        warps[::2, 0] *= -1
        drawn = torch.randint(len(self.times), (size,)), warps @ turns.view(-1, 2, 2)
        jitter = CELL * torch.rand(size, 1, 2)
        batch = self._placed(*(x.to(self.rows.device) for x in (*drawn, jitter)))
        reverse_time(batch.rows[: size // 2])
        batch.t[: size // 2] = 1 - batch.t[: size // 2]
        return batch

    def validate(self, network: Refine) -> dict[str, float]:
        """The distance from the true lines, and that as a share of the distance before."""
        device = self.rows.device
        totals = torch.zeros(2, device=device)
        for index in torch.arange(len(self.times), device=device).split(16):
            batch = self._placed(index, torch.eye(2, device=device)[None], totals.new_zeros(1))
            changes = _changes(network, batch)
            for slot, used in enumerate((changes, 0 * changes)):
                totals[slot] += _misses(batch, used, exact=True)[0].sum()
        after, before = (totals / len(self.times)).tolist()
        return {"miss": after, "score.flow": after / max(before, 1e-3)}


def _trimmed(padded: Tensor, mass: int) -> Tensor:
    """Without the padding that all of a batch has. Column `mass` is zero there."""
    return padded[:, : int((padded[..., mass] > 0).sum(dim=1).max())].contiguous()


def _changes(network: Refine, batch: Batch) -> Tensor:
    zoom, rows = network.config["flow_zoom"], batch.rows
    inward, outward = map(rows.new_tensor, zooming(zoom))
    cells = math.ceil((PAGE + 2 * MARGIN) * zoom / CELL)
    return outward * network.flow(rows * inward, rows.new_zeros(1, 1, cells, cells))


def _pick(values: Tensor, index: Tensor) -> Tensor:
    return values.gather(1, index[..., None].expand(-1, -1, values.shape[-1]))


def _probes(masses: Tensor) -> Tensor:
    """(B, PROBES) points that are evenly spread along the lines."""
    along = masses[..., 0].cumsum(1)
    marks = (torch.arange(PROBES, device=along.device) + 0.5) / PROBES * along[:, -1:]
    return torch.searchsorted(along, marks).clamp(max=along.shape[1] - 1)


@torch.no_grad()
def _nearest(queries: Tensor, points: Tensor, allowed: Tensor) -> Tensor:
    if queries.is_cuda:
        bias = points.square().sum(-1, keepdim=True) + FAR**2 * ~allowed
        return torch.baddbmm(bias.mT, queries, points.mT, alpha=-2).argmin(dim=2)
    # On a CPU, a tree is much faster.
    points = torch.where(allowed, points, FAR + torch.arange(points.shape[1])[:, None])
    found = [
        Tree(own).nearest(asked)[1]
        for own, asked in zip(points.numpy(), queries.detach().numpy(), strict=True)
    ]
    return torch.from_numpy(np.stack(found))


def _misses(batch: Batch, changes: Tensor, exact: bool = False) -> tuple[Tensor, Tensor]:
    """(B,) the mean distance between drawn and true lines, both ways; (B,) their lengths' ratio.

    Unless `exact`, lines fade slowly and large distances count less, to give useful gradients.
    """

    def length(offsets: Tensor) -> Tensor:
        distance = (offsets.square().sum(-1, keepdim=True) + 0.04).sqrt()
        return distance if exact else ROBUST * torch.log1p(distance / ROBUST)

    places, travel, bend, heading, _, masses, side, shared, lifetimes = columns(batch.rows)
    t, truth, true_masses = batch.t, batch.truth[..., :2], batch.truth[..., 2:]
    bulge = 4 * t * (1 - t)
    moved = places + (t - 0.5) * travel + (bulge - 1) * bend + bulge * changes[..., :2]
    left = lifetimes + changes[..., 2:] - (t - side).abs()
    both, nearer = shared == 1, (side > 0) == (t > 0.5)
    shown = torch.sigmoid(left / (0.005 if exact else 0.06)) * (nearer | ~both)

    probes = _probes(masses)
    ours, weights = _pick(moved, probes), _pick(shown, probes)
    away = length(ours - _pick(truth, _nearest(ours, truth, true_masses > 0)))
    there = (away * weights).sum((1, 2)) / (weights.sum((1, 2)) + 1e-3)

    # A true point is served by the nearest shared line, or by the nearest of the others that
    # are still there or have gone, as far as that is nearer and is shown.
    true = _pick(truth, _probes(true_masses))
    distances, chances = [], []
    for group in (both & nearer & (left > 0), ~both & (left > 0), ~both & (left <= 0)):
        index = _nearest(true, moved, group & (masses > 0))
        offsets, along = true - _pick(moved, index), _pick(heading, index)
        offsets = offsets - along * (offsets * along).sum(-1, keepdim=True).clamp(
            -STEP / 2, STEP / 2
        )
        distances.append(length(offsets))
        chances.append(_pick(shown * group, index))
    distance, order = torch.cat(distances, dim=-1).sort(dim=-1)
    chance = torch.cat(chances, dim=-1).gather(-1, order)
    back = distance[..., 2]
    for rank in (1, 0):
        back = torch.lerp(back, distance[..., rank], chance[..., rank])
    ratio = (shown * masses).sum((1, 2)) / true_masses.sum((1, 2))
    return (there + back.mean(1)) / 2, ratio


def gap_losses(network: Refine, batch: Batch) -> dict[str, Tensor]:
    changes = _changes(network, batch)
    with torch.autocast(changes.device.type, enabled=False):
        misses, ratio = _misses(batch, changes)
        places, *_, masses, _, _, _ = columns(batch.rows)
        joined = (places.diff(dim=1).norm(dim=-1, keepdim=True) < 2 * STEP) * masses[:, 1:]
        uneven = (changes.diff(dim=1).abs() * joined).sum((0, 1)) / (joined.sum() + 1)
        return {
            "lines": misses.mean(),
            "length": (ratio - 1).abs().mean(),
            "smooth": 0.15 * uneven[:2].sum() + 1.5 * uneven[2],
        }
