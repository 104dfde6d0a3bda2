"""Running the learned matcher on two keys: a path for each of some hundred line points."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from inktween.arrays import Floats
from inktween.lines import Lines, lengths
from inktween.matching.canvas import Canvas
from inktween.motion import KNOTS, LASTING, Matches, progress
from inktween.networks import runtime
from inktween.pins import REJECTION, Pins
from inktween.search import Tree
from inktween.sketch import pixels_of, spread_out

POINTS = 256  # for each key
MOST_DOTS = 50_000  # that a key is pictured from. More would only darken what is dark already.
MOST_PINS = 64  # that the network is told of; later stages meet them all
FORBIDDEN = 30.0  # What a rejected match loses in score.


@dataclass(frozen=True)
class Sample:
    """What the matcher predicts for N points of one key."""

    points: Floats  # (N, 2)
    shifts: Floats  # (K, N, 2) from those, at each knot
    lifetimes: Floats  # (N,)
    confidence: Floats  # (N,)


def _lifetimes(shown: Floats) -> Floats:
    """The expected time until a point is gone, from its chances (N, 4) of showing."""
    lasting = np.maximum.accumulate(shown[:, ::-1], axis=1)[:, ::-1]
    return KNOTS[1] * (0.5 + lasting.sum(axis=1)) + (LASTING - 1.125) * lasting[:, -1]


def _rejected(starts: Floats, stops: Floats, rejected: Floats) -> Floats:
    """(N, M) how many rejected matches each pair of a start and a stop resembles."""
    near_start, near_stop = (
        1.0 * (lengths(points[:, None] - rejected[:, end]) < REJECTION)
        for end, points in enumerate((starts, stops))
    )
    return near_start @ near_stop.T


def predict(first: Lines, last: Lines, pins: Pins, device: str) -> tuple[Sample, Sample]:
    canvas = Canvas.fit(first.points, last.points)
    hints = pins.ends[:: len(pins.ends) // MOST_PINS + 1]
    dots, points = [], []
    for side, lines in enumerate((first, last)):
        fitted = Lines(canvas.from_page(lines.points, side), lines.offsets)
        fine = fitted.subdivided(0.75)[0].points
        dots.append(fine[:: len(fine) // MOST_DOTS + 1])
        pixels = pixels_of(dots[side])
        on_lines = dots[side][Tree(dots[side]).nearest(pixels[spread_out(pixels, POINTS)])[1]]
        points.append(np.concatenate([on_lines, canvas.from_page(hints[:, side], side)]))
    known = np.zeros((2, len(points[0]), 3))
    known[:, POINTS:, :2] = (np.array(points[::-1]) - points)[:, POINTS:]
    known[:, POINTS:, 2] = 1
    starts = [canvas.to_page(points[side], side) for side in (0, 1)]
    forbidden = FORBIDDEN * _rejected(starts[0], starts[1], pins.rejected)
    padded = [np.resize(own, (max(map(len, dots)), 2)) for own in dots]
    inputs = (
        np.array(x, np.float32)[None] for x in (padded, points, known, [forbidden, forbidden.T])
    )
    flows, bends, shown, right = (
        x[0].astype(float) for x in runtime.load("matcher", device)(*inputs)
    )

    def sample(side: int) -> Sample:
        stops = canvas.to_page(points[side] + flows[side], 1 - side)
        shifts = progress(side) * (stops - starts[side])
        shifts[1:-1] += bends[side].swapaxes(0, 1)[:: 1 - 2 * side] / canvas.scale
        allowed = _rejected(starts[side], stops, pins.seen_from(side).rejected).diagonal() == 0
        return Sample(starts[side], shifts, _lifetimes(shown[side]), right[side] * allowed)

    return sample(0), sample(1)


def matches_of(samples: tuple[Sample, Sample]) -> Matches:
    """The points that are expected to be in both keys, less pinned and rejected ones."""
    ends = np.concatenate(
        [(s.points + s.shifts[[0, -1]])[:, :POINTS].swapaxes(0, 1) for s in samples]
    )
    confidence = np.concatenate([(s.confidence * (s.lifetimes > 1))[:POINTS] for s in samples])
    return Matches(ends[confidence > 0], confidence[confidence > 0])
