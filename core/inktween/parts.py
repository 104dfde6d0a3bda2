"""Spreading the matcher's paths over every line point, one part at a time.

A point listens to the samples that lie on its own line and move as one body with them, so lines
that are near on paper but belong to different parts move independently.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from inktween.fields import local_fit
from inktween.graph import LineGraph
from inktween.lines import as_complex, as_points
from inktween.matching.learned import Sample
from inktween.motion import Tracks

NEIGHBOURS = 8
ACROSS = 3.0  # How much farther a sample is for lying beside a line than along it.
SLACK, STRAIN = (
    4.0,
    0.5,
)  # Samples move as one within this many pixels, plus this share of their gap.
REACH = 4.0  # The result is smoothed over this much line.
CONF = 0.1
WIDE = 0.5


def spread(tracks: Tracks, sample: Sample, graph: LineGraph) -> Tracks:
    lines = tracks.lines
    points, headings = as_complex(lines.points), as_complex(lines.directions(2))
    sources, shifts = as_complex(sample.points), as_complex(sample.shifts)
    source_headings = headings[cKDTree(lines.points).query(sample.points)[1]]
    tree = cKDTree(sample.points)
    spacing = np.median(tree.query(sample.points, 2)[0][:, 1]) + 2
    near = tree.query(lines.points, NEIGHBOURS)[1]
    offsets = sources[near] - points[:, None]
    aside = np.abs((offsets * (headings[:, None]).conj()).imag) + np.abs(
        (offsets * source_headings[near].conj()).imag
    )
    distance = np.hypot(np.abs(offsets), ACROSS * aside / 2)
    weights = (CONF + sample.confidence[near]) / (1 + (distance / (WIDE * spacing)) ** 2) ** 2
    # The part is that of the sample which the most weight agrees with.
    travel = (shifts[-1] - shifts[0])[near]
    slack = SLACK + STRAIN * np.abs(offsets[:, :, None] - offsets[:, None])
    together = 1 / (1 + (np.abs(travel[:, :, None] - travel[:, None]) / slack) ** 4)
    leader = ((together @ weights[..., None])[..., 0] * weights**0.25).argmax(axis=1)
    weights *= together[np.arange(len(points)), leader]
    moved = as_points(local_fit(offsets, shifts[:, near], weights)[0])
    shares = weights / weights.sum(axis=1, keepdims=True)
    lifetimes, confidence = (
        (shares * values[near]).sum(axis=1) for values in (sample.lifetimes, sample.confidence)
    )

    smooth = graph.parted(moved[-1] - moved[0]).smoother(REACH)
    values = np.column_stack([*moved, lifetimes, confidence])
    values = smooth(values)
    knots = lines.points + values[:, :-2].reshape(len(points), -1, 2).swapaxes(0, 1)
    return replace(tracks, knots=knots, lifetimes=values[:, -2], confidence=values[:, -1])
