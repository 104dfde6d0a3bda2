"""Three-dimensional characters: the rigs as they are, and new bodies built on their skeletons."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from inktween.arrays import Array, Floats, Ints
from inktween.lines import lengths, offsets_of
from scipy import sparse
from scipy.spatial.transform import Rotation

from training.data.mesh import Shot, Surface, chain, sheet, waves
from training.data.skeleton import Skeleton


@dataclass(frozen=True)
class Body:
    vertices: Floats  # (V, 3) at rest
    surface: Surface
    skin: sparse.csr_matrix  # (V, B) weights
    seams: Ints  # (N, 2) edges between materials, and other fixed lines
    skeleton: Skeleton

    @classmethod
    def read(cls, path: Path) -> Body:
        """A rig as `training.export_rigs` wrote it."""
        rig = dict(np.load(path))
        surface, bones = Surface.solid(rig["triangles"]), rig["bones"]
        rows = np.arange(0, bones.size + 1, bones.shape[1])
        shape = (len(bones), max(len(rig["rest"]), bones.max() + 1))
        skin = sparse.csr_matrix((rig["weights"].ravel(), bones.ravel(), rows), shape)
        skeleton = Skeleton(rig["parents"], rig["rest"], rig["poses"], rig["action_offsets"])
        seams = surface.edges[np.diff(rig["materials"][surface.faces], axis=1)[:, 0] != 0]
        return cls(rig["vertices"], surface, skin[:, : len(rig["rest"])], seams, skeleton)

    @cached_property
    def size(self) -> float:
        return float(np.ptp(self.vertices, axis=0).max())


def _solid(
    rng: np.random.Generator, start: Floats, end: Floats, girth: float
) -> tuple[Floats, Ints]:
    """A capsule, egg, box or cone around a bone."""
    sides, rings = rng.choice([4, 6, 12, 12, 12]), 9
    angle, round_ = np.linspace(0, np.pi, rings), rng.choice([0.15, 0.5, 0.5, 1])
    along = -np.sign(np.cos(angle)) * np.abs(np.cos(angle)) ** round_
    radius = girth * (np.sin(angle).clip(1e-9) ** round_ * (1 + rng.uniform(-0.4, 0.4) * along))
    radius[[0, -1]] = 1e-3 * girth
    around = np.arange(sides) * 2 * np.pi / sides
    axis = (end - start) / (lengths(end - start) + 1e-9)
    u = np.cross(axis, rng.normal(size=3))
    u /= lengths(u) + 1e-9
    circle = np.outer(np.cos(around), u) + np.outer(
        np.sin(around), np.cross(axis, u)
    ) * rng.uniform(0.7, 1)
    spine = (start + end) / 2 + np.outer(
        along, (end - start) / 2 + axis * girth * rng.uniform(0, 0.8)
    )
    vertices = spine[:, None] + radius[:, None, None] * circle
    return vertices.reshape(-1, 3), sheet(rings, sides, wrapped=True)


def _limbs(body: Body) -> list[tuple[int, Floats, Floats, float]]:
    """Each bone that carries flesh: its index, the two ends of that flesh, and its girth."""
    limbs, owners = [], np.asarray(body.skin.argmax(axis=1)).ravel()
    heads = body.skeleton.bind[:, :3, 3]
    for bone in np.unique(owners):
        arms, axis = body.vertices[owners == bone] - heads[bone], body.skeleton.bind[bone, :3, 1]
        axis = axis / lengths(axis)
        along = arms @ axis
        girth = float(np.median(lengths(arms - np.outer(along, axis))))
        children = heads[body.skeleton.parents == bone]
        end = children[0] if len(children) == 1 else heads[bone] + axis * np.quantile(along, 0.9)
        if len(arms) > 5 and lengths(end - heads[bone]) > 0.012 * body.size:
            limbs.append((bone, heads[bone], end, girth))
    return limbs


class Model:
    """A rig, and the mannequins and stick figures that move like it."""

    def __init__(self, path: Path) -> None:
        self.body = Body.read(path)
        self.limbs = _limbs(self.body)

    def mannequin(self, rng: np.random.Generator, sticks: bool) -> Body:
        parts: list[tuple[int, Floats, Ints]] = []
        wires, size = [], self.body.size
        stout, trinkets = np.exp(rng.uniform(-0.4, 0.7)), rng.exponential(0.5) * (not sticks)
        top = max(range(len(self.limbs)), key=lambda i: self.limbs[i][2][2] + 2 * self.limbs[i][3])
        for index, (bone, start, end, girth) in enumerate(self.limbs):
            if sticks and index != top:
                if lengths(end - start) > 0.04 * size:
                    wires.append(len(parts))
                    parts.append((bone, np.array([start, end]), np.empty((0, 3), np.intp)))
                continue
            girth = min(girth * stout * rng.uniform(0.8, 1.25), 0.25 * size) + 0.004 * size
            parts.append((bone, *_solid(rng, start, end, girth)))
            for _ in range(rng.poisson(trinkets * min(girth / size * 25, 2))):
                way: Array = rng.normal(size=3)
                way /= lengths(way)
                spot: Array = start + rng.random() * (end - start) + 0.8 * girth * way
                lean: Array = way + rng.normal(size=3) / 2
                tip = spot + lean * (girth * rng.exponential(0.7))
                parts.append((bone, *_solid(rng, spot, tip, girth * rng.uniform(0.15, 0.5))))
        starts = offsets_of([len(vertices) for _, vertices, _ in parts])
        bones = np.repeat([bone for bone, _, _ in parts], np.diff(starts))
        skin = sparse.csr_matrix(
            (np.ones(len(bones)), bones, np.arange(len(bones) + 1)),
            (len(bones), self.body.skin.shape[1]),
        )
        triangles = np.concatenate([part[2] + starts[i] for i, part in enumerate(parts)])
        return Body(
            np.concatenate([vertices for _, vertices, _ in parts]),
            Surface.solid(triangles),
            skin,
            starts[wires][:, None] + np.arange(2),
            self.body.skeleton,
        )


def _markings(rng: np.random.Generator, body: Body) -> tuple[Ints, Floats]:
    """Belts, patches and buttons: (N, 2) edges and shares along them, two points for each wire."""
    edges, shares = [np.empty((0, 2), np.intp)], [np.empty(0)]
    corners = body.surface.triangles
    centres = body.vertices[corners[:, 0]]
    for _ in range(int(rng.choice([0, 3, 10, 24]))):
        spot, reach = centres[rng.integers(len(centres))], body.size * rng.uniform(0.02, 0.14)
        near = corners[lengths(centres - spot) < 1.5 * reach]
        arms, way = body.vertices[near] - spot, rng.normal(size=3)
        field = lengths(arms) - reach / 2 if rng.random() < 0.4 else arms @ way / lengths(way)
        for level in np.arange(rng.choice([1, 1, 2, 4])) * reach * rng.uniform(0.1, 0.3) + 1e-6:
            face, corner = np.nonzero((field > level) != np.roll(field > level, -1, axis=1))
            here, there = field[face, corner], field[face, (corner + 1) % 3]
            edges.append(np.column_stack([near[face, corner], near[face, (corner + 1) % 3]]))
            shares.append((level - here) / (there - here))
    return np.concatenate(edges), np.concatenate(shares)[:, None]


def perform(rng: np.random.Generator, body: Body, keep_seams: bool) -> Shot:
    """The body in a random movement, from a random camera, about one unit in size."""
    motion, size = body.skeleton.motion(rng), body.size
    rest = body.vertices + waves(rng, size * 0.8, 3)(body.vertices) * size * rng.uniform(0, 0.025)
    rest = np.column_stack([rest, np.ones(len(rest))])
    edges, shares = _markings(rng, body)
    creases = body.surface.creases(body.vertices, np.radians(rng.choice([60, 100, 100, 130])))
    marks = chain(len(rest) + np.arange(len(edges)))[::2]
    wires = np.concatenate([creases, marks, body.seams[: len(body.seams) * keep_seams]])
    azimuth = rng.normal(0, 1.0) if rng.random() < 0.8 else rng.uniform(-np.pi, np.pi)
    angles = np.array([azimuth, np.pi / 2 + rng.normal(0.15, 0.17), rng.normal(0, 0.08)])
    swing = rng.normal(size=3) * (0.5, 0.08, 0.15) * (rng.random() < 0.35)
    distance = rng.uniform(2, 6)

    def posed(t: float) -> Floats:
        matrices = (body.skin @ motion(t)[:, :3].reshape(-1, 12)).reshape(-1, 3, 4)
        points = np.einsum("vij,vj->vi", matrices, rest)
        return np.concatenate(
            [points, (1 - shares) * points[edges[:, 0]] + shares * points[edges[:, 1]]]
        )

    first = posed(0)
    centre, size = first.mean(axis=0), np.ptp(first, axis=0).max()

    def at(t: float) -> Floats:
        view = ((posed(t) if t else first) - centre) / size
        view = view @ Rotation.from_euler("zxz", angles + t * swing).as_matrix().T
        view[:, :2] *= distance / np.maximum(distance + view[:, 2:], 0.5)
        return view

    return Shot(body.surface, wires, at)
