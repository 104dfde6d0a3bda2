"""From sparse matches to a shift for every line point: a thin-plate spline, then dense flow."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np
from scipy.ndimage import map_coordinates
from scipy.spatial.distance import cdist

from inktween.arrays import Floats
from inktween.fields import local_fit
from inktween.lines import PAGE, Lines, as_complex, as_points, lengths
from inktween.motion import Matches
from inktween.search import Tree
from inktween.sketch import distance_map, one_per_cell

STIFFNESS = 4e-4  # the weight of bending against a match's error, in page units
MOST_CENTRES = 450
OUTLIER = 7.0  # A match this far from what its neighbours predict starts to lose its vote.


def consistency(matches: Matches) -> Floats:
    """(M,) in 0..1: how well each match agrees with those around it, seen from both keys."""
    count = min(13, len(matches.ends))
    if count < 5:
        return np.ones(len(matches.ends))
    trust = []
    for starts, stops in (matches.ends.transpose(1, 0, 2), matches.ends.transpose(1, 0, 2)[::-1]):
        near = Tree(starts).several(starts, count)[1][:, 1:]
        offsets, shifts = as_complex(starts[near] - starts[:, None]), as_complex(stops - starts)
        middle = np.median(shifts[near].real, axis=1) + 1j * np.median(shifts[near].imag, axis=1)
        errors = np.abs(shifts[near] - middle[:, None]) / 2
        for _ in range(3):
            here, slope = local_fit(offsets, shifts[near], 1 / (1 + (errors / OUTLIER) ** 4))
            errors = np.abs(shifts[near] - here[:, None] - slope[:, None] * offsets)
        trust.append(1 / (1 + (np.abs(shifts - here) / OUTLIER) ** 4))
    return np.minimum(*trust)


def _kernel(points: Floats, centres: Floats) -> Floats:
    squares = cdist(points, centres, "sqeuclidean")
    return squares * cv2.log(squares + 1e-30) / 2


def fit_spline(starts: Floats, shifts: Floats, weights: Floats) -> Callable[[Floats], Floats]:
    """The regularised thin-plate spline of the shifts, as a function of page points.

    Its affine part is drawn weakly to a translation, so even one match is enough.
    """
    centre = starts.mean(axis=0)
    centres, count = (starts - centre) / PAGE, len(starts)
    affine = np.column_stack([np.ones(count), centres])
    system = np.block(
        [
            [_kernel(centres, centres) + np.diag(STIFFNESS / weights), affine],
            [affine.T, -np.diag([0, 1e-2, 1e-2])],
        ]
    )
    solution = np.linalg.solve(system, np.vstack([shifts, np.zeros((3, 2))]))

    def evaluate(points: Floats) -> Floats:
        blocks = np.array_split((points - centre) / PAGE, len(points) // 4096 + 1)
        values = [
            _kernel(block, centres) @ solution[:count] + solution[count] + block @ solution[-2:]
            for block in blocks
        ]
        return np.concatenate(values)

    return evaluate


def spline_shifts(matches: Matches, side: int, points: Floats) -> Floats:
    """(P, 2) how far the spline moves points of key `side` on their way to the other key."""
    best_first = np.argsort(-matches.confidence, kind="stable")
    starts, stops = matches.ends[best_first, side], matches.ends[best_first, 1 - side]
    kept = one_per_cell(starts, 10 * max(1.0, np.sqrt(len(starts) / MOST_CENTRES)))
    weights = np.maximum(matches.confidence[best_first][kept], 1e-4)
    return fit_spline(starts[kept], (stops - starts)[kept], weights)(points)


def remaining_flow(warped: Lines, target: Lines) -> Floats:
    """(P, 2) the dense flow between distance transforms, read at the warped lines' points."""
    corner = target.points.min(axis=0) - 32
    width, height = (target.points.max(axis=0) + 32 - corner).astype(int)
    shades = []
    for lines in (warped, target):
        distance = distance_map(lines.subdivided(1)[0].points - corner, (height, width))
        shades.append((255 * (1 - np.exp(-distance / 15))).astype(np.uint8))
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    solver.setVariationalRefinementIterations(2)
    solver.setGradientDescentIterations(12)
    flow = as_complex(solver.calc(shades[0], shades[1], np.empty(0)))
    spots = (warped.points - corner).T[::-1]
    return as_points(map_coordinates(flow, spots, order=1, mode="nearest"))


def confidence_at(matches: Matches, side: int, points: Floats) -> Floats:
    """(P,) the confidence of the nearest match, less with distance from it."""
    near = Tree(matches.ends[:, side]).nearest(points)[1]
    distance = lengths(matches.ends[near, side] - points)
    return np.minimum(matches.confidence[near], 1) / (1 + (distance / 25) ** 2)
