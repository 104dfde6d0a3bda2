"""The untrained matcher: ring descriptors, then a choice that keeps neighbours together."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes
from scipy.special import softmax

from inktween.arrays import Array, Floats
from inktween.graph import LineGraph
from inktween.lines import Lines, as_complex, as_points, lengths
from inktween.motion import Matches
from inktween.pins import REJECTION, Pins
from inktween.search import Tree
from inktween.sketch import line_pixels, one_per_cell

RINGS = (7, 16, 32, 60)  # radii, each with eight samples
TURNS = np.radians([-90, -67, -45, -22, 0, 22, 45, 67, 90])
COARSE, FINE = 14, 4  # spacing of the points that choose, and of those chosen from
MOST_POINTS = 600  # coarse ones; denser drawings get wider spacing
CANDIDATES, NEIGHBOURS, ROUNDS = 12, 8, 16
HEEDED = 3  # Each point heeds this many pins, the nearest.
AGREEMENT = 9.0  # how far the two directions may differ for a match to be kept
_SHRINK, _MARGIN = 2, 72  # descriptors are read from smaller, padded maps


@dataclass(frozen=True)
class _Key:
    lines: Lines
    coarse: Floats  # (N, 2)
    fine: Floats  # (M, 2)
    corner: Floats  # the page position of the maps' first pixel
    maps: list[Floats]  # for each ring (H, W, 4): density, doubled line direction, silhouette

    @classmethod
    def of(cls, lines: Lines) -> _Key:
        pixels = line_pixels(lines)
        corner = pixels.min(axis=0) - _MARGIN
        x, y = ((pixels - corner) // _SHRINK).T
        ink = np.zeros((y.max() + _MARGIN // _SHRINK, x.max() + _MARGIN // _SHRINK), np.float32)
        ink[y, x] = 1
        soft = cv2.GaussianBlur(ink, (0, 0), 0.8)
        slope = cv2.Sobel(soft, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(soft, cv2.CV_32F, 0, 1)
        direction = slope**2 / (np.abs(slope) + 1e-3)
        closed = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        channels = np.dstack(
            [np.abs(slope), direction.real, direction.imag, binary_fill_holes(closed)]
        ).astype(np.float32)
        maps: list[Floats] = []
        for radius in RINGS:
            window = (int(0.55 * radius) | 1,) * 2
            maps.append(np.asarray(cv2.blur(cv2.blur(channels, window), window), np.float32))
        widen = max(1.0, np.sqrt(len(one_per_cell(pixels, COARSE)) / MOST_POINTS))
        coarse, fine = (pixels[one_per_cell(pixels, size * widen)] for size in (COARSE, FINE))
        return cls(lines, coarse.astype(float), fine.astype(float), corner.astype(float), maps)

    def describe(self, points: Floats, turn: float) -> Floats:
        """(N, D) unit descriptors, as they would be if the key were turned by `turn`."""
        spokes = np.append(np.exp(1j * (np.arange(8) * np.pi / 4 - turn)), 0)
        parts = []
        for radius, channels in zip(RINGS, self.maps, strict=True):
            spots = as_points(as_complex(points - self.corner)[:, None] + radius * spokes)
            x, y = np.moveaxis((spots / _SHRINK).astype(np.float32), -1, 0)
            ring = cv2.remap(channels, x, y, cv2.INTER_LINEAR)
            direction = as_points(as_complex(ring[..., 1:3]) * np.exp(2j * turn))
            strokes = np.concatenate([0.7 * ring[..., :1], direction], -1).reshape(len(points), -1)
            parts += [strokes / (lengths(strokes)[:, None] + 1e-3), 0.3 * ring[..., 3]]
        return np.concatenate(parts, axis=1).astype(np.float32) / 2


def _costs(sources: Floats, targets: Floats) -> Floats:
    """(N, M) how unlike descriptors (TURNS, N, D) and (M, D) are, at their best turn."""
    rows = np.dstack([-2 * sources, _own_costs(sources)])
    columns = np.vstack([targets.T, np.ones(len(targets), np.float32)])
    best = rows[0] @ columns
    for turned in rows[1:]:
        np.minimum(best, turned @ columns, out=best)
    best += (targets**2).sum(axis=1)
    return best


def _best_turns(sources: Floats, targets: Floats) -> Floats:
    """(N, C) that turn, for each source's own few targets (N, C, D)."""
    costs = _own_costs(sources)[..., None] - 2 * np.einsum("tnd,ncd->tnc", sources, targets)
    return TURNS[costs.argmin(axis=0)].astype(np.float32)


def _own_costs(sources: Floats) -> Floats:
    return (sources**2).sum(axis=2) + (0.08 * TURNS**2).astype(np.float32)[:, None]


def _pin_costs(lines: Lines, points: Floats, shifts: Array, pins: Pins) -> Floats:
    """(N, M) the price of each shift: a point can stray from a pin's only as far as it is away."""
    price = np.zeros(shifts.shape, np.float32)
    on_line = Tree(lines.points).nearest(points)[1]
    distances = LineGraph.of(lines).distances(pins.ends[:, 0])[on_line]
    for pin in np.argsort(distances, axis=1)[:, :HEEDED].T:
        along, (start, end) = (
            distances[np.arange(len(points)), pin, None],
            pins.ends[pin].swapaxes(0, 1),
        )
        stray = np.abs(shifts - as_complex(end - start)[:, None]) - 0.8 * along - 6
        price += np.clip(stray / 20, 0, 1) * 1.5 * np.exp(-((along / 160) ** 2))
    for start, end in pins.rejected:
        near = lengths(points - start) < REJECTION
        price[near] += 10 * (np.abs(shifts[near] - as_complex(end - start)) < REJECTION)
    return price


def _choose(own: _Key, other: _Key, pins: Pins) -> tuple[Floats, Floats]:
    """Each coarse point's place in the other key, and the belief in it."""
    ours = np.stack([own.describe(own.coarse, turn) for turn in TURNS])
    theirs = other.describe(other.fine, 0)
    costs = _costs(ours, theirs)
    sources, targets = as_complex(own.coarse), as_complex(other.fine).astype(np.complex64)
    shifts = targets - sources[:, None].astype(np.complex64)
    drift = targets.mean() - as_complex(own.fine).mean()
    costs += np.minimum(np.abs(shifts), np.abs(shifts - np.complex64(drift))) / 600
    costs += _pin_costs(own.lines, own.coarse, shifts, pins)
    rows = np.arange(len(sources))[:, None]
    around = Tree(other.fine).several(other.fine, 7)[1]
    picks, unary = [], []
    for _ in range(CANDIDATES):
        picks.append(costs.argmin(axis=1))
        unary.append(costs[rows[:, 0], picks[-1]])
        costs[rows, around[picks[-1]]] = 1e3
    picked = np.stack(picks, axis=1)
    places, spins = targets[picked], np.exp(1j * _best_turns(ours, theirs[picked]))

    count = min(NEIGHBOURS + 1, len(sources))
    near = Tree(own.coarse).several(own.coarse, count)[1][:, 1:]
    before = (sources[near] - sources[:, None]).astype(np.complex64)[:, :, None, None]
    after = places[near][:, :, None, :] - places[:, None, :, None]
    strain = np.abs(after - before * spins[:, None, :, None]) / (0.5 * np.abs(before) + 6)
    pairwise = np.minimum(strain, 2).transpose(0, 2, 1, 3).reshape(len(sources), CANDIDATES, -1)
    evidence = 9 * np.stack(unary, axis=1)
    belief = softmax(-evidence, axis=1)
    for sharpness in np.linspace(0.3, 1, ROUNDS, dtype=np.float32):
        support = (pairwise @ belief[near].reshape(len(sources), -1, 1))[..., 0]
        belief = (belief + softmax(-sharpness * (evidence + 0.9 * support), axis=1)) / 2
    choice = belief.argmax(axis=1)[:, None]
    coherence = 1 - support[rows, choice][:, 0] / (2 * max(count - 1, 1))
    return as_points(places[rows, choice][:, 0]).astype(float), coherence


def match_shapes(first: Lines, last: Lines, pins: Pins) -> Matches:
    """The matches on which both directions agree."""
    keys = _Key.of(first), _Key.of(last)
    found = [_choose(keys[side], keys[1 - side], pins.seen_from(side)) for side in (0, 1)]
    ends, confidence, misses = [], [], []
    for side in (0, 1):
        (places, coherence), (returns, _) = found[side], found[1 - side]
        starts, others = keys[side].coarse, keys[1 - side].coarse
        distance, near = Tree(others).nearest(places)
        # The other direction chose from a point nearby, so allow for that distance.
        misses.append(np.abs(lengths(returns[near] - starts) - distance))
        ends.append(np.stack([starts, places][:: 1 - 2 * side], axis=1))
        confidence.append(coherence)
    miss = np.concatenate(misses)
    kept = miss <= max(AGREEMENT, np.quantile(miss, 0.2))
    certainty = np.concatenate(confidence) / (1 + (miss / AGREEMENT) ** 2)
    return Matches(np.concatenate(ends)[kept], certainty[kept])
