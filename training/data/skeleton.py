"""A rig's bones, and pairs of poses for them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from inktween.arrays import Floats, Ints
from inktween.lines import lengths, read_at
from scipy.spatial.transform import Rotation

ALONG_ACTION = 0.12  # The share of shots that follow their action instead of going pose to pose.


@dataclass(frozen=True)
class Skeleton:
    """A pose is (B, 10): each bone's location, quaternion and scale relative to its parent."""

    parents: Ints
    rest: Floats
    poses: Floats  # (F, B, 10) all actions, two frames apart
    action_offsets: Ints

    @cached_property
    def levels(self) -> list[Ints]:
        """The bones below the roots, a generation at a time."""
        levels: list[Ints] = [np.flatnonzero(self.parents < 0)]
        while len(children := np.flatnonzero(np.isin(self.parents, levels[-1]))):
            levels.append(children)
        return levels[1:]

    @cached_property
    def bind(self) -> Floats:
        return self.matrices(self.rest)

    def matrices(self, pose: Floats) -> Floats:
        """(B, 4, 4) each bone in the world."""
        matrices = np.tile(np.eye(4), (len(pose), 1, 1))
        matrices[:, :3, :3] = Rotation.from_quat(pose[:, 3:7]).as_matrix() * pose[:, None, 7:]
        matrices[:, :3, 3] = pose[:, :3]
        for bones in self.levels:
            matrices[bones] = matrices[self.parents[bones]] @ matrices[bones]
        return matrices

    def _key_frames(self, rng: np.random.Generator) -> Floats:
        """Two fractional frames of an action, a little or far apart, preferring ones that move."""
        options = []
        for action in rng.integers(len(self.action_offsets) - 1, size=2):
            first, stop = self.action_offsets[action : action + 2]
            span = min(np.exp(rng.uniform(np.log(1.3), np.log(11))), 0.5 * (stop - 1 - first))
            options.append(rng.uniform(first, stop - 1 - span) + np.array([0, span]))
        turns = [
            np.abs(np.diff(self.poses[f.astype(int), :, 3:7].astype(float) ** 2, axis=0)).sum()
            for f in options
        ]
        return options[np.argmax(turns)]

    def motion(self, rng: np.random.Generator) -> Callable[[float], Floats]:
        """The skinning matrices (B, 4, 4) of a random movement, on a body of random build."""
        frames, count = self._key_frames(rng), len(self.rest)
        stops = np.linspace(frames[0], frames[1], 5 if rng.random() < ALONG_ACTION else 2)
        poses = self.poses[np.rint(stops).astype(int)].astype(float)
        if len(stops) == 2 and rng.random() < 0.1:  # Part of the way into any other pose.
            other = np.stack([poses[0], self.poses[rng.integers(len(self.poses))]])
            poses[1] = _between(other, rng.uniform(0.2, 0.7))
        posture = rng.normal(size=(count, 3)) * rng.uniform(0, 0.15)
        gesture = (
            rng.normal(size=(count, 3)) * (rng.random((count, 1)) < 0.3) * rng.exponential(0.2)
        )
        build = np.exp(
            rng.normal(size=(count, 1)) * rng.uniform(0, 0.2) * (self.parents >= 0)[:, None]
        )
        for pose, t in zip(poses, np.linspace(0, 1, len(poses)), strict=True):
            turn = Rotation.from_quat(pose[:, 3:7]) * Rotation.from_rotvec(posture + t * gesture)
            pose[:, 3:7], pose[:, :3] = turn.as_quat(), pose[:, :3] * build
        unbind = np.linalg.inv(self.bind)
        return lambda t: self.matrices(_between(poses, t)) @ unbind


def _between(poses: Floats, t: float) -> Floats:
    """The pose at `t` of a run of poses, with every joint turning evenly."""
    place = min(t * (len(poses) - 1), len(poses) - 1 - 1e-9)
    pose, before = read_at(poses, np.array([place]))[0], int(place)
    a, b = (q / lengths(q)[:, None] for q in poses[before : before + 2, :, 3:7])
    cosine = (a * b).sum(axis=1, keepdims=True)
    angle, share = np.arccos(np.clip(np.abs(cosine), 0, 1 - 1e-9)), place - before
    pose[:, 3:7] = (
        np.sin((1 - share) * angle) * a + np.sin(share * angle) * np.copysign(1, cosine) * b
    )
    return pose
