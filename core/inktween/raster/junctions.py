"""Joining a skeleton's branches into the long lines that a pen would draw."""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import combinations

from inktween.arrays import Floats
from inktween.lines import as_complex

STRAIGHT = -0.6  # Two branches continue each other if the cosine between them is below this.

Branch = list[int]  # skeleton pixels
End = tuple[int, int]  # a branch's number, and 0 for its start or -1 for its end


def long_lines(pixels: Floats, radii: Floats, branches: list[Branch]) -> list[Branch]:
    """Branches joined straight through their junctions. `radii` is the ink's half width.

    All the lines that meet at a junction share exactly one pixel there.
    """
    places, sizes = as_complex(pixels).tolist(), radii.tolist()
    branches = _with_merged_junctions(_without_spurs(branches, sizes), places, sizes)
    return _chained(branches, _continuations(branches, places, sizes))


def _degrees(branches: list[Branch]) -> Counter[int]:
    return Counter(branch[end] for branch in branches for end in (0, -1))


def _without_spurs(branches: list[Branch], radii: list[float]) -> list[Branch]:
    """Drop the twigs that thinning leaves at corners and bumps, inside the line's own width."""
    degree = _degrees(branches)
    free = {node for node, count in degree.items() if count == 1}
    kept = []
    for branch in sorted(branches, key=len):
        root, tip = (branch[-1], branch[0]) if branch[0] in free else (branch[0], branch[-1])
        if tip in free and degree[root] > 2 and len(branch) <= 1.5 * radii[root] + 1:
            degree[root] -= 1
        else:
            kept.append(branch)
    return kept


def _with_merged_junctions(
    branches: list[Branch], places: list[complex], radii: list[float]
) -> list[Branch]:
    """Make one junction of those that thinning splits a crossing into."""
    degree = _degrees(branches)
    members = {node: [node] for node, count in degree.items() if count > 2}
    centre = {node: node for node in members}
    kept = []
    for branch in branches:  # Shortest first.
        start, end = branch[0], branch[-1]
        span = radii[start] + radii[end] + 1
        if start in members and end in members and len(branch) <= span + 1:
            group = sorted({*members[centre[start]], *members[centre[end]]})
            mean = sum(places[node] for node in group) / len(group)
            if all(abs(places[node] - mean) <= 0.6 * span for node in group):
                middle = min(group + branch, key=lambda node: abs(places[node] - mean))
                members[middle] = group
                centre.update(dict.fromkeys(group, middle))
                continue
        kept.append(branch)

    def rerouted(branch: Branch) -> Branch:
        """Thinning bends a branch near a junction; a straight step replaces that part."""
        ends = [centre.get(branch[0], branch[0]), centre.get(branch[-1], branch[-1])]
        cuts = [int(radii[node] / 2 + 0.75) * (node in members) for node in ends]
        return [ends[0], *branch[1 + cuts[0] : -1 - cuts[1]], ends[1]]

    return [rerouted(branch) if len(branch) > 1 else branch for branch in kept]


def _continuations(
    branches: list[Branch], places: list[complex], radii: list[float]
) -> dict[End, End]:
    """For each branch end that a line runs on from, the end that it runs into."""
    meeting: dict[int, dict[End, complex]] = defaultdict(dict)
    for number, branch in enumerate(branches):
        for end in (0, -1) if len(branch) > 1 else ():
            ahead = min(int(3 * radii[branch[end]]) + 3, len(branch) - 1)
            near, far = (ahead // 4, ahead) if end == 0 else (-1 - ahead // 4, -1 - ahead)
            chord = places[branch[far]] - places[branch[near]]
            meeting[branch[end]][number, end] = chord / (abs(chord) or 1)
    onward: dict[End, End] = {}
    for headings in meeting.values():
        pairs = sorted(
            ((headings[a] * headings[b].conjugate()).real, a, b)
            for a, b in combinations(headings, 2)
        )
        for cosine, a, b in pairs:
            if (cosine < STRAIGHT or len(headings) == 2) and a not in onward and b not in onward:
                onward[a], onward[b] = b, a
    return onward


def _chained(branches: list[Branch], onward: dict[End, End]) -> list[Branch]:
    unused = set(range(len(branches)))
    entries = [(number, end) for number in range(len(branches)) for end in (0, -1)]
    lines = []
    for number, end in sorted(entries, key=onward.__contains__):  # Rings come last.
        line: Branch = []
        while number in unused:
            unused.remove(number)
            line[-1:] = branches[number][:: 1 if end == 0 else -1]
            number, end = onward.get((number, -1 - end), (-1, 0))
        if line:
            lines.append(line)
    return lines
