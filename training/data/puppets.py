"""Flat puppets, faces and effects, made of paper cut-outs and wire. Points are complex numbers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from inktween.arrays import Array, Floats

from training.data.mesh import NO_TRIANGLES, Shot, Surface, chain, sheet

Rng = np.random.Generator
Curve = Callable[[float], Array]  # points at a time
Frame = Callable[[float], tuple[complex, complex]]  # an origin and a turn, at a time
LAYER = 0.06  # depth between sheets of paper


def _changing(start: Array | complex, end: Array | complex) -> Curve:
    return lambda t: np.asarray((1 - t) * start + t * end)


def _flat(curve: Curve, layer: float) -> Callable[[float], Floats]:
    def at(t: float) -> Floats:
        points = curve(t)
        return np.column_stack([points.real, points.imag, np.full(len(points), -LAYER * layer)])

    return at


def _wire(curve: Curve, layer: float) -> Shot:
    return Shot(Surface.paper(NO_TRIANGLES), chain(np.arange(len(curve(0)))), _flat(curve, layer))


def _cutout(curve: Curve, layer: float, opaque: bool = True) -> list[Shot]:
    """An outline and its paper, whose points pair up across it. Outlines of one layer merge."""
    count = len(curve(0))
    half = count // 2
    order = np.concatenate([np.arange(half), count - 1 - np.arange(half)])
    paper = Surface.paper(order[sheet(2, half, wrapped=False)] if opaque else NO_TRIANGLES)
    backing = Shot(paper, np.empty((0, 2), np.intp), _flat(curve, layer + 0.3))
    return [_wire(curve, layer), backing]


def _blob(rng: Rng, count: int = 48) -> Array:
    """A closed shape about the origin: an oval, a polygon, a cloud or a star."""
    angle = np.linspace(0, 2 * np.pi, count)
    radius: Floats | float = 1 + sum(
        rng.exponential(0.14 / k) * np.cos(k * angle + rng.uniform(0, 7)) for k in (2, 3, 4)
    )
    kind, sides = rng.integers(6), rng.integers(3, 7)
    if kind == 0:
        radius = np.cos(np.pi / sides) / np.cos((angle * sides % (2 * np.pi) - np.pi) / sides)
    elif kind == 1:
        radius = radius * (1 + rng.uniform(-0.3, 0.2) * np.abs(np.sin((sides + 1) * angle)))
    elif kind == 2:
        radius = 1.0
    shape = radius * np.exp(1j * angle)
    return (shape.real * rng.uniform(0.6, 1.2) + 1j * shape.imag) * np.exp(1j * rng.uniform(0, 7))


def _morphing(rng: Rng, shape: Array, amount: float) -> Curve:
    """The shape squashing and bulging by a random amount."""
    a, b, c = (rng.normal(size=3) + 1j * rng.normal(size=3)) * amount
    unit = shape / np.abs(shape).max()
    return _changing(
        shape, shape + 0.6 * a * shape.conj() + 0.3 * shape * (b * unit + c * unit.conj())
    )


def _placed(frame: Frame, curve: Curve, spot: Curve | None = None) -> Curve:
    return lambda t: frame(t)[0] + frame(t)[1] * (curve(t) + (spot(t) if spot else 0))


def _scaled(scale: float) -> Frame:
    return lambda t: (0, scale)


def _squiggle(rng: Rng, size: float, change: float) -> Curve:
    """An open line that bends."""
    s = np.linspace(-1, 1, 16)
    turn = rng.uniform(0, 7) + rng.normal() * s + rng.normal() * np.sin(3 * s) * rng.random()
    bend = change * (rng.normal() * s + rng.normal() * 0.5)

    def at(t: float) -> Array:
        line = np.cumsum(np.exp(1j * (turn + t * bend))) * size / 8
        return line - line.mean()

    return at


@dataclass(frozen=True)
class _Limb:
    """A design that several limbs share, so that they look alike."""

    reach: float
    girth: Floats  # along it; zero for a stick
    softness: float  # 0 is a sharp elbow, 1 a rubber hose
    tip: Array | None
    open_root: bool

    @classmethod
    def random(cls, rng: Rng, stick: bool) -> _Limb:
        s, reach = np.linspace(0, 1, 20), rng.uniform(0.25, 0.75)
        taper = (
            1 + rng.uniform(-0.9, 0.3) * s + rng.normal(0, 0.12) * np.sin(rng.uniform(3, 10) * s)
        )
        girth = (not stick) * rng.uniform(0.015, 0.07) * taper.clip(0.05)
        tip = (
            _blob(rng, 32) * rng.uniform(0.03, 0.09) if rng.random() < 0.65 - 0.4 * stick else None
        )
        return cls(reach, girth, rng.choice([0.02, 0.1, 0.5]), tip, rng.random() < 0.7)

    def shots(
        self, rng: Rng, body: Frame, roots: Array, angles: Floats, energy: float
    ) -> list[Shot]:
        """The limb swinging about its root and angle in each key."""
        s, layer = np.linspace(0, 1, len(self.girth)), rng.choice([-2, -1, 0, 1, 2])
        elbow = (1 + np.tanh((s - 0.5) / self.softness)) / 2
        swing, bend = rng.normal(size=2).clip(-2, 2) * energy * (rng.random() < 0.85)
        keys = np.array([[-0.5], [0.5]])
        bends = rng.normal(0, 0.7) * rng.random() + keys * bend
        root, turn = _changing(*roots), _changing(*angles[:, None] + keys * swing + bends * elbow)
        reach = _changing(*self.reach * np.exp(rng.normal(0, 0.2 * energy, 2)))

        def spine(t: float) -> Array:
            return root(t) + np.cumsum(np.exp(1j * turn(t))) * reach(t) / len(s) * (s > 0)

        def outline(t: float) -> Array:
            side = 1j * np.exp(1j * turn(t)) * self.girth
            line = np.concatenate([spine(t) + side, (spine(t) - side)[::-1]])
            return line if self.open_root else np.concatenate([[root(t)], line, [root(t)]])

        stick = not self.girth.any()
        shots = (
            [_wire(_placed(body, spine), layer)]
            if stick
            else _cutout(_placed(body, outline), layer)
        )
        if (tip := self.tip) is not None:
            wrist = _changing(*rng.normal(0, 0.5 * energy, 2))
            hand = _placed(
                body, lambda t: spine(t)[-1] + tip * np.exp(1j * (turn(t)[-1] + wrist(t)))
            )
            shots += _cutout(hand, layer + rng.choice([0, 0.6]))
        return shots


def _frame(rng: Rng, origin: complex, travel: float, spin: float, growth: float) -> Frame:
    shift, turn = complex(*rng.normal(0, travel, 2)), np.clip(rng.normal(0, spin), -2.4, 2.4)
    scale = np.exp(np.clip(rng.normal(0, growth), -0.75, 0.75))
    return lambda t: (origin + t * shift, (1 - t + t * scale) * np.exp(1j * turn * (t - 0.5)))


def _features(rng: Rng, frame: Frame, size: float, layer: float, energy: float) -> list[Shot]:
    """Eyes, brows, a nose and a mouth that opens, all sliding as the head turns."""
    look = _changing(
        *(rng.normal(0, 0.12, 2) + 0.4j * rng.normal(0, 0.12, 2)) * size * (0.3 + energy)
    )

    def at_spot(spot: complex, curve: Curve) -> Curve:
        return _placed(frame, lambda t: spot * size + curve(t), look)

    def opening(shape: Array, least: float) -> Curve:
        wide, high = np.exp(rng.normal(0, 0.3 * energy, 2)), rng.uniform(least, 1.1, 2)
        curl = rng.normal(0, 0.3, 2) / np.abs(shape).max()
        return _changing(
            *(
                shape.real * w + 1j * (shape.imag * h + c * shape.real**2)
                for w, h, c in zip(wide, high, curl, strict=True)
            )
        )

    eye, apart = _blob(rng, 24) * size * rng.uniform(0.06, 0.24), rng.uniform(0.25, 0.45)
    blink, brow = opening(eye, rng.choice([0.05, 0.8])), _squiggle(rng, size * 0.2, energy)
    shots = [_wire(at_spot(0.1j, _squiggle(rng, size * 0.12, energy / 2)), layer + 1)]
    for side in (-apart, apart):
        shots += _cutout(at_spot(side - 0.2j, blink), layer + 1)
        shots.append(_wire(at_spot(side - 0.55j, brow), layer + 1))
    mouth = opening(_blob(rng, 32) * size * rng.uniform(0.15, 0.4), 0.03)
    for scale in (1, 1.3, 0.6)[: rng.integers(1, 4)]:
        shots.append(_wire(at_spot(0.5j, _placed(_scaled(scale), mouth)), layer + 1))
    return shots


def _energy(rng: Rng) -> float:
    return float(np.exp(rng.uniform(np.log(0.18), np.log(1.2))))


def puppet(rng: Rng, swapped: bool = False) -> Shot:
    """A body with a head and look-alike limbs: a person, an animal or a stick figure.

    If `swapped`, two of the limbs change places, which only a pin can tell.
    """
    energy, stick, upright = (
        _energy(rng) * (0.5 if swapped else 1),
        rng.random() < 0.35,
        rng.random() < 0.7,
    )
    body = _frame(rng, 0, 0.15 * energy, 0.35 * energy, 0.2 * energy)
    axis, girth = (
        rng.uniform(0.15, 0.35) * (1j if upright else 1),
        rng.uniform(0.3, 0.9) * (not stick),
    )
    shape = _blob(rng)
    trunk = axis * (shape.real + 1j * girth * shape.imag) / np.abs(shape.real).max()
    shots = _cutout(_placed(body, _morphing(rng, trunk, 0.2 * energy * (not stick))), 0)
    for _ in range(rng.integers(5) * (not stick)):
        spot = _changing(*[trunk[rng.integers(len(trunk))] * rng.uniform(0, 0.7)] * 2)
        shots.append(
            _wire(_placed(body, _squiggle(rng, rng.uniform(0.03, 0.1), energy), spot), 0.6)
        )
    ends = (-0.7, 0.9, rng.uniform(-1, 1))[: rng.choice([1, 2, 2, 2, 3])]
    crossing, sides = rng.choice(ends) if swapped else None, np.array([-1, 1])
    for end in ends:
        limb, wide = _Limb.random(rng, stick or rng.random() < 0.1), end < 0 and rng.random() < 0.4
        roots = axis * (end + 1j * sides * girth * rng.uniform(0, 0.7, 2))
        angles = np.pi / 2 + sides * rng.uniform(0.1 * swapped, 1.8 if wide else 0.6, 2)
        for side in (0, 1):
            keys = [side, 1 - side if end == crossing else side]
            shots += limb.shots(rng, body, roots[keys], angles[keys], energy)
    size, nod = rng.uniform(0.08, 0.28), _changing(*rng.normal(0, 0.3 * energy, 2))

    def head(t: float) -> tuple[complex, complex]:
        origin, turn = body(t)
        tilted = turn * np.exp(1j * nod(t))
        return origin - turn * axis - tilted * 0.8j * size, tilted

    shots += _cutout(_placed(head, _morphing(rng, _blob(rng) * size, 0.15 * energy)), 3)
    for _ in range(rng.poisson(0.8)):
        shots.append(_wire(_placed(head, _squiggle(rng, 0.6 * size, energy)), 4))
    return Shot.join(shots + _features(rng, head, size, 3, energy)[: rng.choice([0, 0, 7, 12, 12])])


def face(rng: Rng) -> Shot:
    """A close-up, or only the features, as on a layer of their own."""
    energy = _energy(rng)
    frame = _frame(rng, 0, 0.1 * energy, 0.25 * energy, 0.12 * energy)
    features = _features(rng, frame, 0.5, 0, energy)
    if rng.random() < 0.35:
        return Shot.join(features[rng.choice([1, 7]) :])
    shots = _cutout(_placed(frame, _morphing(rng, _blob(rng) * 0.55, 0.15 * energy)), 0)
    for angle in rng.uniform(-np.pi, 0, rng.integers(7)):
        hair = _Limb.random(rng, rng.random() < 0.5)
        roots, angles = np.full(2, 0.45 * np.exp(1j * angle)), np.full(2, angle + rng.normal())
        shots += hair.shots(rng, frame, roots, angles, energy / 2)
    return Shot.join(shots + features)


def effects(rng: Rng) -> Shot:
    """A few shapes, bars and lines that fly, tumble, squash and pass each other. Some are alike."""
    shots, energy, count = [], _energy(rng), rng.choice([1, 1, 2, 2, 3, 4, 7])
    shape = _blob(rng)
    for layer in range(count):
        moving = energy * (count == 1 or rng.random() < 0.75)
        frame = _frame(rng, complex(*rng.normal(0, 0.25, 2)), 0.3 * moving, moving, 0.35 * moving)
        kind, shape = rng.integers(5), shape if rng.random() < 0.5 else _blob(rng)
        if kind == 0:
            shots.append(
                _wire(_placed(frame, _squiggle(rng, rng.uniform(0.2, 0.6), moving)), layer)
            )
        elif kind == 1:
            limb, hinge = _Limb.random(rng, rng.random() < 0.4), _frame(rng, frame(0)[0], 0, 0, 0)
            shots += limb.shots(
                rng, hinge, np.zeros(2), np.full(2, rng.uniform(0, 7)), 1.3 * moving
            )
        else:
            curve = _morphing(rng, shape * rng.uniform(0.12, 0.3), 0.4 * moving * rng.random())
            shots += _cutout(_placed(frame, curve), layer, opaque=rng.random() < 0.8)
    return Shot.join(shots)
