"""An endless supply of generated gaps for the matcher, pooled and varied on its device."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from inktween.matching.canvas import CANVAS, Canvas
from inktween.matching.learned import POINTS
from inktween.motion import KNOTS
from inktween.sketch import one_per_cell, spread_out
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from training.data.scenes import Scene

DOTS = 7168  # for each key
FIXED_POINT = 16  # Coordinates are pooled as 16-bit integers, in this many parts of a pixel.
PINS = 4  # at most, in a gap


class Batch(NamedTuple):
    dots: Tensor  # (B, 2, DOTS, 2)
    paths: Tensor  # (B, 2, POINTS, K, 2) from each point's own key to the other
    shown: Tensor  # (B, 2, POINTS, K)
    pins: Tensor  # (B, 2, POINTS, 3)


class Gaps(Dataset):
    """For each index, one gap's dots, paths and visibility, and whether it needs pins.

    Each key has two sets of points, one after the other, so that a gap teaches more when it recurs.
    """

    def __init__(self, rigs: Path | None, seed: int, *, pinned: bool = False) -> None:
        self.rigs, self.seed, self.pinned = rigs, seed, pinned

    def __len__(self) -> int:
        return 2**31

    def __getitem__(self, index: int) -> tuple[np.ndarray, ...]:
        scene = Scene([self.seed, index], self.rigs, pinned=self.pinned)
        frames = [scene.frame(t, 1.1) for t in (0.0, 1.0)]
        if min(len(frame.positions) for frame in frames) < 50:
            return self[index + len(self)]
        canvas, keys = Canvas.fit(frames[0].positions, frames[1].positions), []
        for side, frame in enumerate(frames):
            dots = canvas.from_page(frame.positions, side)
            rows = one_per_cell(dots, 1)
            picks = [spread_out(way * dots[rows], POINTS) for way in (1, -1)]
            paths, shown = scene.paths(frame, rows[np.concatenate(picks)], side)
            t = KNOTS[:, None, None]
            paths = (1 - t) * canvas.from_page(paths, 0) + t * canvas.from_page(paths, 1)
            dots = dots[rows[np.linspace(0, len(rows) - 1, DOTS).astype(int)]]
            order = slice(None, None, 1 - 2 * side)
            keys.append((dots, paths[order].swapaxes(0, 1), shown[order].T))
        dots, paths, shown = map(np.stack, zip(*keys, strict=True))
        dots, paths = (
            np.rint(x.clip(-1e3, 2e3) * FIXED_POINT).astype(np.int16) for x in (dots, paths)
        )
        return dots, paths, shown, np.array(scene.needs_pins)


def as_batch(dots: Tensor, paths: Tensor, shown: Tensor) -> Batch:
    """A batch of pooled gaps, with either set of each key's points."""
    second = torch.rand(len(dots), 2, 1, 1, device=dots.device) < 0.5
    paths = torch.where(second[..., None], paths[:, :, POINTS:], paths[:, :, :POINTS])
    shown = torch.where(second, shown[:, :, POINTS:], shown[:, :, :POINTS])
    pins = torch.zeros(*shown.shape[:3], 3, device=dots.device)
    return Batch(dots / FIXED_POINT, paths / FIXED_POINT, shown, pins)


def _moved(batch: Batch) -> Batch:
    """Each gap mirrored, turned, stretched and shifted at random."""
    count, device = len(batch.dots), batch.dots.device
    angle, mirror, scale, stretch = torch.rand(4, count, device=device) * 2 - 1
    angle = angle * torch.where(torch.rand(count, device=device) < 0.1, torch.pi, 0.15)
    turn = torch.stack([angle.cos(), angle.sin(), -angle.sin(), angle.cos()], dim=1).view(-1, 2, 2)
    axes = torch.stack([mirror.sign() * (0.12 * stretch).exp(), (-0.05 * stretch).exp()], dim=1)
    linear = (0.96 + 0.1 * scale)[:, None, None] * axes[:, :, None] * turn
    shift = CANVAS / 2 + 8 * torch.randn(count, 1, 2, device=device)
    dots, paths = (((x.flatten(1, -2) - CANVAS / 2) @ linear + shift).view_as(x) for x in batch[:2])
    return batch._replace(dots=dots, paths=paths)


def _pinned(batch: Batch, needed: Tensor) -> Batch:
    """Some gaps with true pins in their last points, mostly where lines travel far."""
    paths, shown, pins = batch.paths, batch.shown.clone(), batch.pins
    count, device = len(paths), paths.device
    travel = (paths[:, 0, :, -1] - paths[:, 0, :, 0]).norm(dim=-1)
    picks = torch.multinomial((travel + 3) ** 3 * shown[:, 0, :, -1] + 1e-6, PINS)
    rows = torch.arange(count, device=device)[:, None]
    used = torch.rand(count, PINS, device=device) < 0.5
    used &= torch.rand(count, 1, device=device) < 0.25
    used[:, 0] |= needed
    used[:, 1] |= needed & (torch.rand(count, device=device) < 0.5)
    for values in (paths, shown):
        picked = values[rows, 0, picks]
        mask = used.view(count, 1, PINS, *[1] * (values.ndim - 3))
        pinned = torch.stack([picked, picked.flip(2)], dim=1)
        values[:, :, -PINS:] = torch.where(mask, pinned, values[:, :, -PINS:])
    flow = paths[:, :, -PINS:, -1] - paths[:, :, -PINS:, 0]
    pins[:, :, -PINS:] = (
        torch.cat([flow, torch.ones_like(flow[..., :1])], -1) * used[:, None, :, None]
    )
    return batch._replace(shown=shown)


def batches(
    gaps: Gaps, size: int, fresh: int, pool: int, jobs: int, device: str
) -> Iterator[Batch]:
    """Each batch is drawn from the last `pool` gaps, after `fresh` new ones have joined them."""
    store = [
        torch.zeros(pool // fresh * fresh, *x.shape, dtype=x.dtype, device=device)
        for x in map(torch.from_numpy, gaps[0])
    ]
    start = int(torch.randint(2**30, ()))
    loader = DataLoader(
        gaps,
        fresh,
        sampler=range(start, len(gaps)),
        num_workers=jobs,
        prefetch_factor=48 if jobs else None,
    )
    for step, new in enumerate(loader):
        at = step * fresh % len(store[0])
        for stored, values in zip(store, new, strict=True):
            stored[at : at + fresh] = values.to(device)
        rows = torch.randint(min((step + 1) * fresh, len(store[0])), (size,), device=device)
        *drawn, needs_pins = (stored[rows] for stored in store)
        yield _pinned(_moved(as_batch(*drawn)), needs_pins)
