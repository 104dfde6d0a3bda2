"""Seeded drawings for the engine's tests, and ways to measure them. Coordinates are pixels."""

import numpy as np
from inktween.curves import polylines
from inktween.drawing import Drawing
from inktween.lines import Lines, offsets_of
from inktween.options import Options
from inktween.strokes import StrokeGap
from scipy.spatial import cKDTree

UNIT = 0.01  # Blender units in a pixel
BLACK, CLEAR = (0, 0, 0, 1), (0, 0, 0, 0)
TIMES = np.linspace(0, 1, 7)


def in_space(points):
    x, y = np.moveaxis(np.asarray(points, float), -1, 0) * UNIT
    return np.stack([x, 0 * x, -y], axis=-1)


def drawing(lines, *, width=2.0, line=BLACK, fill=CLEAR, points=None, **strokes):
    positions = in_space(np.concatenate([np.empty((0, 2)), *lines])).astype(np.float32)
    radius = np.broadcast_to(np.float32(width * UNIT / 2), len(positions)).copy()
    return Drawing(
        positions,
        offsets_of([len(points) for points in lines]),
        {"radius": radius, **(points or {})},
        {name: np.asarray(values) for name, values in strokes.items()},
        np.broadcast_to(np.float32(line), (len(lines), 4)),
        np.broadcast_to(np.float32(fill), (len(lines), 4)),
    )


def gap(first, last, pins=None, **options):
    keys = [key if isinstance(key, Drawing) else drawing(key) for key in (first, last)]
    return StrokeGap([keys[0]], [keys[1]], pins, Options(**options))


def strokes_of(result):
    result = polylines(result)
    lines = Lines(
        result.positions[:, [0, 2]].astype(float) * (1, -1) / UNIT, result.offsets
    ).split()
    closed = result.stroke_values("cyclic")
    return [np.vstack([p, p[:1]]) if shut else p for p, shut in zip(lines, closed, strict=True)]


def frame(filled, t):
    return strokes_of(filled.at(t)[0])


def ink(lines):
    return Lines.of(lines).subdivided(0.25)[0].points


def misses(lines, others):
    """The distance of each bit of `lines` from `others`."""
    return cKDTree(ink(others)).query(ink(lines))[0]


def distance(a, b):
    return (misses(a, b).mean() + misses(b, a).mean()) / 2


def farthest(a, b):
    return max(misses(a, b).max(), misses(b, a).max())


def length(lines):
    return Lines.of(lines).steps.sum()


def area(loop):
    x, y = loop.T
    return (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def turned(points, angle, about=(0, 0)):
    cos, sin = np.cos(angle), np.sin(angle)
    return (np.asarray(points) - about) @ [[cos, sin], [-sin, cos]] + about


def ellipse(centre, radii, count=48, start=0.0, sweep=2 * np.pi):
    angles = start + np.linspace(0, sweep, count)
    return centre + np.multiply(radii, np.column_stack([np.cos(angles), np.sin(angles)]))


def redrawn(line, rng, spacing=5.0):
    """The same line with other, unevenly spaced points."""
    travelled = np.append(0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1)))
    steps = rng.uniform(0.5, 1.5, max(int(travelled[-1] / spacing * rng.uniform(0.8, 1.2)), 2))
    stops = np.append(0, np.cumsum(steps)) / steps.sum() * travelled[-1]
    return np.column_stack([np.interp(stops, travelled, axis) for axis in line.T])


def scrambled(lines, rng):
    """The same picture, drawn in another order and direction, with some strokes split."""
    result = []
    for line in lines:
        if np.allclose(line[0], line[-1]):
            start = rng.integers(len(line) - 1)
            line = np.vstack([line[start:-1], line[: start + 1]])
        line = line[:: rng.choice([1, -1])]
        cut = rng.integers(1, len(line) - 1) if len(line) > 6 and rng.random() < 0.4 else 0
        result += [line[: cut + 1], line[cut:]] if cut else [line]
    return [result[index] for index in rng.permutation(len(result))]


def limb(root, angle, reach, girth):
    """An open outline that starts and ends beside `root`."""
    tip = ellipse((reach, 0), girth, 12, -np.pi / 2, np.pi)
    return turned(np.vstack([[0, -girth], tip, [0, girth]]), angle) + root


def character(seed, pose=0.0, take=0):
    """A figure whose limbs swing with `pose`. Each `take` has its own points and stroke order."""
    design, pen = np.random.default_rng(seed), np.random.default_rng([seed, take, 1])
    width, head = design.uniform(60, 80), design.uniform(48, 62)
    centre, neck = np.array([360.0, 360.0]), np.array([360.0, 250.0])
    face = [
        ellipse(neck - (0, head), head),
        ellipse(neck - (20, head + 8), (6, 10), 16),
        ellipse(neck - (-20, head + 8), (6, 10), 16),
        ellipse(neck - (0, head), 30, 14, 0.6, 1.9),
    ]
    lines = [turned(line, pose * design.uniform(0.2, 0.2), neck) for line in face]
    lines.append(ellipse(centre, (width, 110)))
    for angle in (-0.45, np.pi + 0.45, 1.15, np.pi - 1.15):
        root = centre + np.array([width * np.cos(angle), 110 * np.sin(angle)])
        swing = pose * design.uniform(0.15, 0.35) * design.choice([-1, 1])
        lines.append(limb(root, angle + swing, design.uniform(110, 150), design.uniform(12, 18)))
    shift = pose * design.uniform(-35, 35, 2)
    return scrambled([redrawn(line + shift, pen) for line in lines], pen)


def poses(seed):
    return character(seed), character(seed, 1, take=1)
