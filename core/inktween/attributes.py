"""Blending one key's attributes toward those of their partners in the other key."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from inktween.arrays import Array, Floats, Ints, Mask

# Floats that describe how a stroke was made, not how it looks.
UNBLENDED = {"delta_time", "init_time", "handle_left", "handle_right", "nurbs_weight"}
TINTS = {"vertex_color", "fill_color"}  # Colours that cover the material's by their alpha.


def is_blended(name: str, values: Array) -> bool:
    return values.dtype.kind == "f" and name not in UNBLENDED


def retinted(tints: Floats, materials: Floats, onto: Floats) -> Floats:
    """(N, 4) tints that look, over the `onto` materials, as `tints` do over their own."""
    differs = (materials[:, :3] != onto[:, :3]).any(axis=1) & (materials[:, 3] * onto[:, 3] > 0)
    shown = materials[:, :3] + tints[:, 3:] * (tints[:, :3] - materials[:, :3])
    return np.where(differs[:, None], np.column_stack([shown, np.ones(len(shown))]), tints)


@dataclass(frozen=True)
class Blend:
    """Attributes at their own key, and the values that the blended ones have at the other."""

    own: Mapping[str, Array]
    targets: Mapping[str, Floats]

    @classmethod
    def of(cls, own: Mapping[str, Array], partners: Mapping[str, Array], paired: Mask) -> Blend:
        targets = {
            name: np.where(paired.reshape(-1, *[1] * (values.ndim - 1)), partners[name], values)
            for name, values in own.items()
            if name in partners and is_blended(name, values)
        }
        return cls(own, {n: v for n, v in targets.items() if not np.array_equal(v, own[n])})

    def at(self, share: float, rows: Ints) -> dict[str, Array]:
        """The attributes of some elements, `share` of the way to the other key."""
        blended = {name: values[rows] for name, values in self.own.items()}
        for name, targets in self.targets.items():
            start, end = blended[name], targets[rows]
            weight = np.full(start.shape, share)
            if name in TINTS:  # A colour counts by its alpha.
                alpha = (1 - share) * start[:, 3:] + share * end[:, 3:]
                weight[:, :3] = share * end[:, 3:] / np.maximum(alpha, 1e-9)
            blended[name] = (start + weight * (end - start)).astype(start.dtype)
        return blended
