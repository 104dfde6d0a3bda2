"""Joining a skeleton's branches into the long lines that a pen would draw."""

from __future__ import annotations

from itertools import chain

import numpy as np

from inktween.arrays import Array, Floats, Ints
from inktween.graph import chains_of
from inktween.lines import as_complex, offsets_of, ranges
from inktween.raster.skeleton import Paths

STRAIGHT = -0.6  # Two branches continue each other if the cosine between them is below this.


def long_lines(pixels: Floats, radii: Floats, branches: Paths) -> Paths:
    """Branches joined straight through their junctions. `radii` is the ink's half width.

    All the lines that meet at a junction share exactly one pixel there.
    """
    places, radii = as_complex(pixels), radii.astype(float)
    branches = _with_merged_junctions(branches, _without_spurs(branches, radii), places, radii)
    return _chained(branches, _continuations(branches, places, radii))


def _without_spurs(branches: Paths, radii: Floats) -> Ints:
    """The branches, shortest first, less the twigs that thinning leaves inside a line's width."""
    order = np.argsort(branches.counts, kind="stable")
    ends = branches.visits[branches.tips[order]]
    degree = np.bincount(ends.ravel())
    free = degree[ends] == 1
    roots = np.where(free[:, 0], ends[:, 1], ends[:, 0])
    is_spur = free.any(axis=1) & (branches.counts[order] <= 1.5 * radii[roots] + 1)
    for twig in np.flatnonzero(is_spur).tolist():
        is_spur[twig] = degree[roots[twig]] > 2
        degree[roots[twig]] -= is_spur[twig]
    return order[~is_spur]


def _with_merged_junctions(branches: Paths, order: Ints, places: Array, radii: Floats) -> Paths:
    """The branches in `order`, with one junction for those that thinning splits a crossing into."""
    tips, counts = branches.tips[order], branches.counts[order]
    ends = branches.visits[tips]
    is_junction = np.bincount(ends.ravel(), minlength=len(places)) > 2
    spans = radii[ends].sum(axis=1) + 1
    short = np.flatnonzero(is_junction[ends].all(axis=1) & (counts <= spans + 1))

    nodes = branches.visits[ranges(tips[short, 0], counts[short])]
    place = dict(zip(nodes.tolist(), places[nodes].tolist(), strict=True))
    members, centre = {node: [node] for node in place}, {node: node for node in place}
    kept = np.ones(len(order), bool)
    for number, (first, last), span in zip(
        short, tips[short].tolist(), spans[short].tolist(), strict=True
    ):
        branch = branches.visits[first : last + 1].tolist()
        group = sorted({*members[centre[branch[0]]], *members[centre[branch[-1]]]})
        mean = sum(map(place.__getitem__, group)) / len(group)
        if all(abs(place[node] - mean) <= 0.6 * span for node in group):
            middle = min(group + branch, key=lambda node: abs(place[node] - mean))
            members[middle], kept[number] = group, False
            centre.update(dict.fromkeys(group, middle))
    centres = np.arange(len(places))
    centres[list(centre)] = list(centre.values())

    # Thinning bends a branch near a junction; a straight step replaces that part.
    tips, counts, ends = tips[kept], counts[kept], ends[kept]
    cuts = (radii[centres[ends]] / 2 + 0.75).astype(np.intp) * is_junction[ends]
    counts = np.maximum(counts - cuts.sum(axis=1), np.minimum(counts, 2))
    visits = branches.visits.take(ranges(tips[:, 0] + cuts[:, 0], counts), mode="clip")
    merged = Paths(visits, offsets_of(counts))
    visits[merged.tips] = centres[ends]
    return merged


def _continuations(branches: Paths, places: Array, radii: Floats) -> list[int]:
    """For each branch's start and its end, in turn: the one that a line runs on into, or -1."""
    tips, counts = branches.tips.ravel(), branches.counts.repeat(2)
    nodes, inward = branches.visits[tips], np.resize([1, -1], len(tips))
    ahead = np.minimum((3 * radii[nodes]).astype(np.intp) + 3, counts - 1)
    near, far = (places[branches.visits[tips + inward * steps]] for steps in (ahead // 4, ahead))
    headings = (far - near) / np.maximum(np.abs(far - near), 1)

    ends = np.flatnonzero(counts > 1)
    ends = ends[np.argsort(nodes[ends], kind="stable")]
    ranks = np.arange(len(ends))
    later = np.searchsorted(nodes[ends], nodes[ends], "right") - ranks - 1
    first, second = ends.repeat(later), ends[ranges(ranks + 1, later)]
    cosines = (headings[first] * headings[second].conj()).real.round(9)  # Pixels often tie.
    allowed = np.flatnonzero((cosines < STRAIGHT) | (np.bincount(nodes[ends])[nodes[first]] == 2))
    pairs = np.column_stack([first, second])[allowed[np.argsort(cosines[allowed], kind="stable")]]
    onward = [-1] * len(tips)
    for a, b in pairs.tolist():
        if onward[a] == onward[b] == -1:
            onward[a], onward[b] = b, a
    return onward


def _chained(branches: Paths, onward: list[int]) -> Paths:
    chains = chains_of([end ^ 1 for end in range(len(onward))], onward)
    lines = offsets_of(list(map(len, chains)))
    numbers, backward = np.divmod(np.fromiter(chain.from_iterable(chains), np.intp), 2)
    counts = branches.counts[numbers] - 1  # The next branch begins where this one ends.
    counts[lines[1:] - 1] += 1
    ways = 1 - 2 * backward
    visits = ranges(ways * branches.tips[numbers, backward], counts) * ways.repeat(counts)
    return Paths(branches.visits[visits], offsets_of(counts)[lines])
