"""Where every line point of both keys is at any time, and whether it is drawn then."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from inktween.arrays import Floats, Mask
from inktween.lines import Lines

KNOTS = np.linspace(0, 1, 5)  # A path is the polynomial through its positions at these times.
FADE = 0.08  # The share of a gap over which a leaving point thins away.
_BASIS = np.linalg.inv(np.vander(KNOTS, increasing=True))


def knot_weights(t: float) -> Floats:
    """(K,) what each knot adds to the position at `t`. Past a key, paths run straight on."""
    inside = min(max(t, 0.0), 1.0)
    return inside ** np.arange(len(KNOTS)) @ _BASIS + (t - inside) * knot_slopes(inside)


def knot_slopes(t: float) -> Floats:
    """(K,) what each knot adds to the velocity at `t`."""
    powers = np.arange(1, len(KNOTS))
    return (powers * t ** (powers - 1)) @ _BASIS[1:]


@dataclass(frozen=True)
class Matches:
    """Places that correspond between the keys."""

    ends: Floats  # (M, 2, D) match, key, coordinates
    confidence: Floats  # (M,) in 0..1


@dataclass(frozen=True)
class Tracks:
    """The paths of one key's lines."""

    lines: Lines  # the key's lines, subdivided to a few pixels
    places: Floats  # (P,) each point's fractional index in the lines that were given
    knots: Floats  # (K, P, 2) positions at KNOTS; time 0 is the first key, for both keys' tracks
    partners: Floats  # (P,) fractional index of the nearest point of the other key's tracks
    shared: Mask  # (P,) whether the other key has this line too
    lifetimes: Floats  # (P,) for the others, the time from their own key until they are gone
    confidence: Floats  # (P,) in 0..1

    def at(self, t: float) -> Floats:
        """(P, 2) positions at time `t`."""
        return np.tensordot(knot_weights(t), self.knots, 1)

    def presence(self, elapsed: float) -> Floats:
        """(P,) 1 for a point that is still there `elapsed` from its own key, 0 for one gone."""
        fading = np.clip((self.lifetimes - elapsed) / FADE + 0.5, 0, 1)
        return np.where(self.shared, 1.0, fading)


@dataclass(frozen=True)
class Motion:
    """All that is known about a gap; any time can be drawn from it cheaply."""

    tracks: tuple[Tracks, Tracks]
    matches: Matches  # the automatic ones
    confidence: float  # in 0..1

    def shown(self, t: float) -> tuple[Floats, Floats]:
        """How fully each key's points are drawn at `t`, in 0..1.

        Shared lines coincide at the midpoint and are drawn once, from the nearer key.
        """
        first, last = self.tracks
        shown0, shown1 = first.presence(t), last.presence(1 - t)
        return (shown0, shown1 * ~last.shared) if t <= 0.5 else (shown0 * ~first.shared, shown1)
