"""Where every line point of both keys is at any time, and whether it is drawn then."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from inktween.arrays import Floats, Mask
from inktween.lines import Lines, offsets_of

KNOTS = np.linspace(0, 1, 5)  # A path is the polynomial through its positions at these times.
FADE = 0.02  # The share of a gap over which a leaving point thins away.
LASTING = 1.25  # The lifetime of a point that is expected to reach the other key.
SPACING = 3.0  # Tracked points are at most this far apart.
_BASIS = np.linalg.inv(np.vander(KNOTS, increasing=True))


def knot_weights(t: float) -> Floats:
    """(K,) what each knot adds to the position at `t`. Past a key, paths run straight on."""
    inside = min(max(t, 0.0), 1.0)
    return inside ** np.arange(len(KNOTS)) @ _BASIS + (t - inside) * knot_slopes(inside)


def knot_slopes(t: float) -> Floats:
    """(K,) what each knot adds to the velocity at `t`."""
    powers = np.arange(1, len(KNOTS))
    return (powers * t ** (powers - 1)) @ _BASIS[1:]


def mixed(weights: Floats, knots: Floats) -> Floats:
    """The weighted sum of (K, ...) knots. Not by BLAS, whose threads go on spinning afterwards."""
    return np.einsum("k,k...->...", weights.astype(knots.dtype), knots)


def progress(side: int) -> Floats:
    """(K, 1, 1) how far each knot is from key `side`, on the way to the other."""
    return (1 - KNOTS if side else KNOTS)[:, None, None]


@dataclass(frozen=True)
class Matches:
    """Places that correspond between the keys."""

    ends: Floats  # (M, 2, D) match, key, coordinates
    confidence: Floats  # (M,) in 0..1


NO_MATCHES = Matches(np.empty((0, 2, 2)), np.empty(0))


@dataclass(frozen=True)
class Tracks:
    """The paths of one key's lines."""

    lines: Lines  # the key's lines, subdivided to a few pixels
    places: Floats  # (P,) each point's fractional index in the lines that were given
    knots: Floats  # (K, P, 2) positions at KNOTS; time 0 is the first key, for both keys' tracks
    partners: Floats  # (P,) fractional index of the nearest point of the other key's tracks
    shared: Mask  # (P,) whether the other key has this line too
    lifetimes: Floats  # (P,) the time from their own key until they leave or are hidden
    returns: Floats  # (P,) the time from their own key until they are seen again, or infinity
    confidence: Floats  # (P,) in 0..1
    folded: Mask  # (P,) whether it is of a shape that shuts to a line, or of that line

    @classmethod
    def still(cls, lines: Lines) -> Tracks:
        """Lines that stay where they are, with no partner yet."""
        dense, places = lines.subdivided(SPACING)
        count = len(places)
        knots = np.broadcast_to(dense.points, (len(KNOTS), count, 2))
        zeros, lasting, never = np.zeros(count), np.full(count, LASTING), np.full(count, np.inf)
        return cls(dense, places, knots, zeros, zeros > 0, lasting, never, zeros, zeros > 0)

    @classmethod
    def join(cls, parts: Sequence[Tracks], others: Sequence[Tracks]) -> Tracks:
        """Several sets of tracks as one. `others` are the tracks that their partners are in."""
        starts = offsets_of([len(other.places) for other in others])
        return cls(
            Lines.join([part.lines for part in parts]),
            np.concatenate([part.places for part in parts]),
            np.concatenate([part.knots for part in parts], axis=1),
            np.concatenate([part.partners + starts[i] for i, part in enumerate(parts)]),
            np.concatenate([part.shared for part in parts]),
            np.concatenate([part.lifetimes for part in parts]),
            np.concatenate([part.returns for part in parts]),
            np.concatenate([part.confidence for part in parts]),
            np.concatenate([part.folded for part in parts]),
        )

    @property
    def middles(self) -> Floats:
        """(P, 2) positions at t = 0.5."""
        return self.knots[len(KNOTS) // 2]

    @property
    def travel(self) -> Floats:
        """(P, 2) from the first key to the last."""
        return self.knots[-1] - self.knots[0]

    def lines_at(self, t: float) -> Lines:
        return self.lines.moved(self.at(t))

    def at(self, t: float) -> Floats:
        """(P, 2) positions at time `t`."""
        return self.lines.points + mixed(knot_weights(t), self.shifts)

    @cached_property
    def shifts(self) -> Floats:
        """(K, P, 2) from the points' own key to each knot."""
        return self.knots - self.lines.points

    def presence(self, elapsed: float) -> Floats:
        """(P,) 1 for a point that is still there `elapsed` from its own key, 0 for one gone."""
        elapsed = min(max(elapsed, 0.0), 1.0)
        margin = np.maximum(self.lifetimes - elapsed, elapsed - self.returns)
        return np.clip(margin / FADE + 0.5, 0, 1)


Pair = tuple[Tracks, Tracks]


@dataclass(frozen=True)
class Motion:
    """All that is known about a gap; any time can be drawn from it cheaply."""

    tracks: Pair
    matches: Matches  # the automatic ones

    @classmethod
    def join(cls, parts: Sequence[Motion]) -> Motion:
        """The motions of several layers as one."""
        if len(parts) == 1:
            return parts[0]
        nothing = Tracks.still(Lines.of([]))
        parts = parts or [cls((nothing, nothing), NO_MATCHES)]
        first, last = ([part.tracks[side] for part in parts] for side in (0, 1))
        matches = Matches(
            np.concatenate([part.matches.ends for part in parts]),
            np.concatenate([part.matches.confidence for part in parts]),
        )
        return cls((Tracks.join(first, last), Tracks.join(last, first)), matches)

    @property
    def size(self) -> int:
        """The memory that it takes, as a number of tracked points."""
        return sum(len(own.places) for own in self.tracks) + 1000

    @property
    def confidence(self) -> float:
        """In 0..1: the mean over both keys' lines, where a line of one key only counts half."""
        masses = np.concatenate([own.lines.masses for own in self.tracks])
        shares = [own.confidence * (1 + (own.shared | own.folded)) / 2 for own in self.tracks]
        trust = np.concatenate(shares)
        return float(np.clip((masses * trust).sum() / max(masses.sum(), 1e-9), 0, 1))

    def mapped(self, move: Callable[[Floats], Floats]) -> Motion:
        """The same motion in other coordinates; `move` takes and gives (..., 2) points."""
        first, last = (
            replace(own, lines=own.lines.moved(move(own.lines.points)), knots=move(own.knots))
            for own in self.tracks
        )
        return Motion((first, last), replace(self.matches, ends=move(self.matches.ends)))

    def shown(self, t: float) -> tuple[Floats, Floats]:
        """How fully each key's points are drawn at `t`, in 0..1.

        Shared lines coincide at the midpoint and are drawn once, from the nearer key.
        """
        first, last = self.tracks
        shown0, shown1 = first.presence(t), last.presence(1 - t)
        return (shown0, shown1 * ~last.shared) if t <= 0.5 else (shown0 * ~first.shared, shown1)
