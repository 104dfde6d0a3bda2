"""Spreading the matcher's paths over every line point, one part at a time.

A point listens to the samples that lie on its own line and move as one body with them, so lines
that are near on paper but belong to different parts move independently.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from inktween.arrays import Array, Floats, Ints
from inktween.coarse import Coarse
from inktween.fields import carried_knots, local_fit
from inktween.graph import LineGraph
from inktween.lines import Lines, as_complex, as_points
from inktween.matching.learned import Sample
from inktween.motion import Tracks
from inktween.search import Tree

NEIGHBOURS = 6
ACROSS = 5.0  # How much farther a sample is for lying beside a line than along it.
SLACK = 4.0  # Samples move as one within this many pixels,
STRAIN = 0.5  # plus this share of their distance.
WINDOW, LOYALTY = 2, 1.2  # nodes either way that vote on a point's part, and its own extra say
REACH = 3.0  # A sure line keeps its shape over this length; a doubtful one over more.
BESIDE = 8.0  # A follower this far from its guide's lines trusts them by half.
TURN_REACH = 20.0  # How a line turns is averaged over this length.


def _listen(lines: Lines, sample: Sample) -> tuple[Ints, Array, Floats]:
    """(P, N) each point's nearest samples, the offsets to them, and how much it heeds each."""
    headings = lines.headings()
    their_headings = headings[Tree(lines.points).nearest(sample.points)[1]]
    tree = Tree(sample.points)
    spacing = np.median(tree.several(sample.points, 2)[0][:, 1]) + 2
    near = tree.several(lines.points, NEIGHBOURS)[1]
    offsets = as_complex(sample.points)[near] - as_complex(lines.points)[:, None]
    aside = sum(
        np.abs((offsets * way.conj()).imag) for way in (headings[:, None], their_headings[near])
    )
    distance = np.hypot(np.abs(offsets), ACROSS * aside / 2)
    weights = (0.1 + sample.confidence[near]) / (1 + (distance / (0.7 * spacing)) ** 2) ** 2
    # The point belongs to the part of whichever sample the most weight moves with.
    travel = sample.shifts[-1] - sample.shifts[0]
    travels, places = as_complex(np.array([travel, sample.points], np.float32))[..., None]
    strain = np.abs(travels - travels.T) / (SLACK + STRAIN * np.abs(places - places.T))
    kinship = 1 / (1 + np.square(np.square(strain)))
    together = kinship[near[:, :, None], near[:, None]]
    leader = ((together @ weights[..., None])[..., 0] * weights**0.25).argmax(axis=1)
    # Where another line joins or crosses, a line keeps to the part that its length belongs to.
    leaders = near[np.arange(len(near)), leader][lines.window(WINDOW)].T
    usual = kinship[leaders[:, :, None], leaders[:, None]].sum(axis=2)
    usual[:, WINDOW] *= LOYALTY
    weights *= kinship[leaders[np.arange(len(near)), usual.argmax(axis=1), None], near] + 1e-9
    return near, offsets, weights / weights.sum(axis=1, keepdims=True)


def spread(tracks: Tracks, sample: Sample, coarse: Coarse) -> Tracks:
    """Tracks that follow the samples, and keep their drawn shape where those are doubtful."""
    nodes = coarse.graph.lines
    near, offsets, weights = _listen(nodes, sample)
    shifts = local_fit(offsets, as_complex(sample.shifts).take(near, axis=1), weights)[0]
    opinions = [(weights * own[near]).sum(axis=1) for own in (sample.lifetimes, sample.confidence)]
    graph = coarse.graph.parted(as_points(shifts[-1] - shifts[0]))
    agreed = graph.smoother(REACH)(np.column_stack(opinions))
    knots = coarse.posed(steadied(as_complex(nodes.points) + shifts, graph, agreed[:, 1]))
    lifetimes, confidence = coarse.between(agreed).T
    return replace(tracks, knots=knots, lifetimes=lifetimes, confidence=confidence)


def steadied(poses: Array, graph: LineGraph, trust: Floats) -> Floats:
    """(K, P, 2) the complex `poses`, nearer the drawn shape the less they are trusted."""
    trust = np.clip(trust, 0.05, 1)
    turns = graph.similarity(poses, TURN_REACH, trust)
    # Doubtful poses disagree, and their mean would shrink the line.
    turns *= np.maximum(np.abs(turns), 0.1) ** (np.minimum(2 * trust[graph.edges[:, 0]], 1) - 1)
    edges = turns * graph.across(as_complex(graph.lines.points))
    return graph.reshaped(poses, edges, REACH / trust)


def follow(tracks: Tracks, guide: Tracks, side: int, graph: LineGraph) -> Tracks:
    """Tracks that go with a guide's lines where they lie under them, and smoothly in between."""
    points = tracks.lines.points
    if not (len(points) and len(guide.places)):
        return tracks
    distances, near = Tree(guide.lines.points).nearest(points)
    trust = 1 / (1 + (distances / BESIDE) ** 2)
    knots = carried_knots(guide, side, points)
    steady = steadied(as_complex(knots), graph, trust)
    knots, folded = steady + trust[:, None] * (knots - steady), guide.folded[near] & (trust > 0.5)
    return replace(tracks, knots=knots, folded=folded)
