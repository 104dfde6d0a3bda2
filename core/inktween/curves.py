"""The drawn shape of Catmull-Rom, Bezier and NURBS strokes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from inktween.arrays import Array, Floats
from inktween.drawing import HANDLES, Drawing

CATMULL_ROM, POLY, BEZIER, NURBS = range(4)
_ENDPOINT, _BEZIER_KNOTS = 1, 2  # bits of `knots_mode`


@dataclass(frozen=True)
class Curve:
    """One stroke of C control points, drawn as E points."""

    stroke: Drawing
    shape: Floats  # (E, C) weights of the control points; (E, 3C) with a Bezier's handles
    values: Floats  # (E, C) weights of the point attributes

    @classmethod
    def of(cls, stroke: Drawing) -> Curve:
        kind, count = stroke.stroke_values("curve_type")[0], len(stroke.positions)
        cyclic = bool(stroke.stroke_values("cyclic")[0])
        resolution = int(np.clip(stroke.stroke_values("resolution")[0], 1, 32))
        steps = np.arange((count - 1 + cyclic) * resolution + (not cyclic)) / resolution
        if kind == NURBS:
            shape = _nurbs(stroke, len(steps), cyclic)
            return cls(stroke, shape, shape)
        segment = steps.astype(np.intp)
        u, v = steps - segment, 1 - (steps - segment)

        def weights(by_offset: dict[int, Array]) -> Floats:
            matrix = np.zeros((len(steps), count))
            for offset, weight in by_offset.items():
                point = (
                    (segment + offset) % count if cyclic else (segment + offset).clip(0, count - 1)
                )
                matrix[np.arange(len(steps)), point] += weight
            return matrix

        values = weights({0: v, 1: u})
        if kind == BEZIER and HANDLES[0] in stroke.point_attributes:
            handles = [weights({1: 3 * u * u * v}), weights({0: 3 * u * v * v})]
            return cls(stroke, np.hstack([weights({0: v**3, 1: u**3}), *handles]), values)
        near, far = 1 + u * u * (1.5 * u - 2.5), 1 + v * v * (1.5 * v - 2.5)
        return cls(
            stroke, weights({-1: -u * v * v / 2, 0: near, 1: far, 2: -u * u * v / 2}), values
        )

    @property
    def controls(self) -> Floats:
        handles = HANDLES if self.shape.shape != self.values.shape else ()
        return np.concatenate(
            [self.stroke.positions, *map(self.stroke.point_attributes.get, handles)]
        )

    def with_controls(self, controls: Floats) -> Drawing:
        positions, *handles = np.split(
            controls.astype(np.float32), len(controls) // self.values.shape[1]
        )
        attributes = {**self.stroke.point_attributes, **dict(zip(HANDLES, handles, strict=False))}
        return replace(self.stroke, positions=positions, point_attributes=attributes)

    def polyline(self) -> Drawing:
        def drawn(values: Array) -> Array:
            if values.dtype.kind != "f":
                return values[self.values.argmax(axis=1)]
            return np.tensordot(self.values, values, 1).astype(values.dtype)

        stroke = self.stroke
        kind = np.full_like(stroke.stroke_attributes["curve_type"], POLY)
        return replace(
            stroke,
            positions=(self.shape @ self.controls).astype(np.float32),
            offsets=np.array([0, len(self.shape)]),
            point_attributes={name: drawn(v) for name, v in stroke.point_attributes.items()},
            stroke_attributes={**stroke.stroke_attributes, "curve_type": kind},
        )


def _nurbs(stroke: Drawing, samples: int, cyclic: bool) -> Floats:
    from scipy.interpolate import BSpline  # It is slow to import, and seldom needed.

    count = len(stroke.positions)
    order, mode = (int(stroke.stroke_values(name)[0]) for name in ("nurbs_order", "knots_mode"))
    if count < order or order < 2:
        return np.eye(count)
    repeats = order - 1 if mode & _BEZIER_KNOTS else 1
    head = order - cyclic if mode & _ENDPOINT else min(2, repeats)
    lead = int(cyclic and mode & _ENDPOINT)
    tail = 2 * order - 1 if cyclic else order * (mode & _ENDPOINT)
    total = count + (2 * order - 1 if cyclic else order)
    knots = (
        np.maximum((np.arange(total) - lead - head) // repeats + 1, 0)
        + (np.arange(total) >= lead) * lead
    )
    for index in range(tail):
        knots[total - tail + index] = knots[total - tail] + knots[index] - knots[0]
    used = count + (order - 1) * cyclic
    times = np.linspace(knots[order - 1], knots[used], samples, endpoint=not cyclic)
    times = np.minimum(times, knots[used] - 1e-9)
    basis = BSpline.design_matrix(times, knots[: used + order].astype(float), order - 1)
    weights = basis @ np.eye(count)[np.arange(used) % count] * stroke.point_values("nurbs_weight")
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)


def find_curves(drawing: Drawing) -> dict[int, Curve]:
    """The strokes that are not polylines, by index."""
    curved = (drawing.stroke_values("curve_type") != POLY) & (np.diff(drawing.offsets) > 1)
    return {int(i): Curve.of(drawing.take(np.array([i]))) for i in np.flatnonzero(curved)}


def polylines(drawing: Drawing, curves: dict[int, Curve] | None = None) -> Drawing:
    """The same strokes in the same order, all as polylines."""
    curves = find_curves(drawing) if curves is None else curves
    if not curves:
        return drawing
    order = np.arange(drawing.stroke_count)
    order[list(curves)] = drawing.stroke_count + np.arange(len(curves))
    return Drawing.join([drawing, *(curve.polyline() for curve in curves.values())]).take(order)
