"""One line that becomes another shape, as a square does a star. Their forms give no matches.

They are paired evenly along their lengths, and from pin to pin.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask
from inktween.graph import TOUCH
from inktween.lines import Lines, as_complex, distances_along, lengths, read_at
from inktween.motion import Pair, Tracks, progress
from inktween.search import Tree

SHORTEST = 10.0, 60.0  # Pixels of the shorter line, and of the longer.
DOUBT = 0.35  # The most confidence that the matcher has in a morph.
MATCHED = 0.9  # An open line with this share in the other key is only being drawn on.
# Lines are one shape, turning, if a turn leaves this difference, and this share of what it was.
SAME, TURNED = 0.008, 0.25
ROUND = 2e-4  # A circle gains this much from a turn of less than a stop.
STOPS = 128  # at which two lines are compared
ON_LINE = 8.0  # A pin this near to both lines is theirs.


def _stands_alone(lines: Lines, run: Ints, loop: bool) -> bool:
    """Whether no line ends on a contour, nor it on one. It may cross a line, or rest on one."""
    others = np.ones(len(lines.points), bool)
    others[run] = False
    tips = lines.points[lines.ends[others[lines.ends]]]
    gaps = [Tree(lines.points[run]).nearest(tips)[0]]
    if not loop:
        gaps += [lengths(lines.points - lines.points[end])[others] for end in run[[0, -1]]]
    return np.concatenate(gaps).min(initial=np.inf) > TOUCH


def _shares(points: Floats) -> Floats:
    """(N,) how far along their line they are, from 0 to 1."""
    along = distances_along(points)
    return along / along[-1]


def _evenly(points: Floats) -> Array:
    """Evenly spaced places on a line, complex and from their middle."""
    places = np.interp(np.arange(0.5, STOPS) / STOPS, _shares(points), as_complex(points))
    return places - places.mean()


def _pinned(lines: Sequence[Floats], pins: Floats) -> Floats:
    """(2, N) how far along two lines the pins are that join them."""
    found = [Tree(own).nearest(pins[:, side]) for side, own in enumerate(lines)]
    pinned = np.array([_shares(own)[near] for own, (_, near) in zip(lines, found, strict=True)])
    return pinned[:, np.maximum(found[0][0], found[1][0]) < ON_LINE]


def _likeness(lines: Sequence[Floats], loops: bool) -> Array:
    """(2, N) complex: how alike two lines are, and how turned, with the second run either way.

    Loops are compared from each of STOPS starts. Like ones that are not turned give 1.
    """
    first, last = (own / np.sqrt(np.vdot(own, own).real) for own in map(_evenly, lines))
    sums = np.fft.ifft(np.fft.fft(first).conj() * np.fft.fft([last, last[::-1]]))
    return sums if loops else sums[:, :1]


def _anchors(pinned: Floats, start: Floats) -> Floats:
    """(2, N) rising shares of two lines that belong together, once round from a start (2, 1)."""
    kept = [np.zeros(2)]
    for anchor in sorted(((pinned - start) % 1).T.tolist()):
        if (anchor > kept[-1]).all():
            kept.append(np.array(anchor))
    return start + np.column_stack([*kept, np.ones(2)])


def morphed(
    tracks: Pair, runs: Sequence[Ints], shared: Sequence[Mask], loops: bool, pins: Floats
) -> Pair | None:
    """Tracks in which two contours become each other, the way that they travel least.

    None unless they stand alone, and the matcher is at a loss with them.
    """
    keys = list(zip(tracks, runs, shared, strict=True))
    shorter, longer = sorted(own.lines.steps[run].sum() for own, run, _ in keys)
    if shorter < SHORTEST[0] or longer < SHORTEST[1]:
        return None
    lines = [own.lines.points[run] for own, run, _ in keys]
    # Pins raise the matcher's confidence, but do not bring the lines together.
    steered = len(pins) > 0 and _pinned(lines, pins).size > 0
    if not steered and np.mean([own.confidence[run].mean() for own, run, _ in keys]) > DOUBT:
        return None
    if (steered or not loops) and max(mask[run].mean() for _, run, mask in keys) > MATCHED:
        return None
    likeness = _likeness(lines, loops)
    turned = 1 - np.abs(likeness).max() < min(SAME, TURNED * (1 - likeness.real.max()) - ROUND)
    if turned or not all(_stands_alone(own.lines, run, loops) for own, run, _ in keys):
        return None
    backward, stop = divmod(int(likeness.real.argmax()), likeness.shape[1])
    runs, lines[1] = (runs[0], runs[1][:: 1 - 2 * backward]), lines[1][:: 1 - 2 * backward]
    pinned, shares = _pinned(lines, pins), list(map(_shares, lines))
    start = pinned[:, :1] if loops and steered else np.array([[0], [stop / STOPS]])
    anchors = _anchors(pinned, start)

    def paired(side: int) -> Tracks:
        own, run, ours, theirs = tracks[side], runs[side], anchors[side], anchors[1 - side]
        goals = np.interp(shares[side] + (shares[side] < ours[0]), ours, theirs)
        spots = np.interp(goals - (goals > 1), shares[1 - side], np.arange(len(runs[1 - side])))
        knots, partners, both = own.knots.copy(), own.partners.copy(), own.shared.copy()
        travel = read_at(lines[1 - side], spots) - lines[side]
        knots[:, run] = lines[side] + progress(side) * travel
        partners[run], both[run] = runs[1 - side][np.rint(spots).astype(np.intp)], True
        return replace(own, knots=knots, partners=partners, shared=both)

    return paired(0), paired(1)
