"""Painted parts that only one key has. Each is lifted off its key, and grows or shrinks whole.

Where both keys have something of their own, a mixture of the two would be no drawing at all, so
only a part that lies on plain colour or paper in the other key is an extra.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import find_objects

from inktween.arrays import Array, Floats, Mask
from inktween.fields import carried_knots, carry
from inktween.lifetimes import Runs
from inktween.lines import as_complex, as_points, lengths
from inktween.motion import Motion, knot_weights
from inktween.raster.along import run_shares
from inktween.raster.keys import Separated
from inktween.raster.mesh import Mesh
from inktween.raster.paper import DIFFERENT, tone_of
from inktween.raster.pixels import (
    blurred,
    components,
    dilated,
    eroded,
    listed,
    look_up,
    nearest,
    pixel_list,
    premultiplied,
    resized,
    sample,
    shrunk,
    store,
)
from inktween.raster.placement import Placement, Shape, Window, turned
from inktween.raster.warp import elapsed
from inktween.sketch import distance_map
from inktween.threads import in_parallel

SIZE = 500  # The keys are compared at no more than this size.
PLAIN = 0.9  # The share of an extra under which the other key has one colour.
ATTACHED = 0.3  # A patch that touches the figure along more of its rim is a bulge, not a part.
NECK = 0.6  # Nor may the place where it touches be wider than this share of it.
ALIKE = 3.0  # Patches of one colour are the same part, moved, if within this ratio of areas
NEARBY = 0.3  # and this share of the drawing's size.
MOST_PATCHES = 64  # of a key; the largest are looked at.
_AROUND = np.exp(2j * np.pi * np.arange(8) / 8)


@dataclass(frozen=True)
class Extra:
    side: int  # the key that has it
    layers: Floats  # (h, w, C + 1) its premultiplied colour, and how much it hides
    anchor: complex  # in those layers: where it is attached, or else its middle
    knots: Array  # (K, 2) complex: the anchor's path in the picture, and its turn on the way

    def draw(self, frame: Array, t: float, method: int) -> None:
        place, turn = knot_weights(t) @ self.knots
        turn *= 1 - elapsed(self.side, t)
        layers = self.layers
        if 0.02 < abs(turn) < 0.7 and method != cv2.INTER_NEAREST:  # Or thin lines would break up.
            layers = blurred(layers, 0.3 / abs(turn))
        window, moved = turned(layers, turn, place - turn * self.anchor, frame.shape, method)
        paper = window.of(frame)
        paper[:] = store(premultiplied(paper) * (1 - moved[..., -1:]) + moved[..., :-1], paper)


class _Patch(NamedTuple):
    """Where a key's flats differ from the other's. Places are in the pictures' pixels."""

    box: Window  # in the pair's window
    zone: Mask  # of that box, with the patch's soft edge and its lines
    inside: Floats  # (N, 2) all over it
    contact: Floats  # (M, 2) where it touches the rest of the figure,
    attached: float  # and that as a share of its rim
    color: Floats
    plain: float  # the share under which the other key has one colour

    @property
    def centre(self) -> Floats:
        return self.inside.mean(axis=0)

    @property
    def anchor(self) -> Floats:
        return self.contact.mean(axis=0) if len(self.contact) else self.centre


def lift_extras(
    pair: Separated, meshes: Mapping[int, Mesh], motion: Motion, partnered: Sequence[Mask]
) -> tuple[list[Extra], list[Mask]]:
    """The keys' extras, and each key's points that go with them. The motion is in pixels.

    The other key's colour takes their place in the pair's flats.
    """
    lone = [~(own | tracks.folded) for own, tracks in zip(partnered, motion.tracks, strict=True)]
    views = {
        side: _View(pair, side, key.flats, meshes.get(1 - side), motion, lone[side])
        for side, key in enumerate(pair.keys)
        if key.flats is not None
    }
    found = in_parallel(lambda view: list(view.patches()), views.values())
    patches = dict(zip(views, found, strict=True))
    taken = [np.zeros_like(own) for own in partnered]
    extras = [
        view.lift(patch, taken[side])
        for side, view in views.items()
        for patch in patches[side]
        if view.is_extra(patch, patches.get(1 - side, []))
    ]
    return extras, taken


@dataclass(frozen=True)
class _View:
    """One key, with the other's flats moved onto it."""

    pair: Separated
    side: int
    flats: Floats
    other_mesh: Mesh | None
    motion: Motion
    lone: Mask  # (P,) its points that the other key lacks

    def patches(self) -> Iterator[_Patch]:
        window, pen, keys = self.pair
        shape = shrunk(window.shape, SIZE)
        onto = Placement.resizing(window, shape)
        own, beneath = resized(self.flats, shape), self._beneath(onto, shape)
        thin = pen.width * pen.zoom * shape[0] / window.shape[0] / 2 + 1  # A line hides less.
        differs = tone_of(own - beneath) > DIFFERENT
        cores = eroded(differs, thin)
        if not cores.any():
            return
        bodies, source = dilated(cores, thin), nearest(cores)
        near, lines = dilated(bodies, 6 * thin), onto.lines(self.motion.tracks[self.side].lines)
        runs, inked = Runs.of(lines, self.lone), keys[self.side].inked[lines.owners]
        outlines = self.lone & (run_shares(runs, look_up(near, lines.points)) > 0.7)
        drawn, staying = (
            _band(lines.points[inked & mask], shape, thin) for mask in (outlines, ~outlines)
        )
        zones = dilated(bodies | near & differs | drawn, 2)
        labels, rims = components(zones)[1], zones & ~eroded(zones, 1)
        boxes = find_objects(labels)
        for index in np.argsort(-np.bincount(labels[zones])[1:])[:MOST_PATCHES]:
            box = boxes[index]
            zone = labels[box] == index + 1
            body, rim = bodies[box] & zone, rims[box] & zone
            if not (body.any() and rim.any()):
                continue
            over, under = (listed(flats, source[box][rim]) for flats in (own, beneath))
            touching = tone_of(own[box][rim] - under) > tone_of(over - under) / 2
            touching |= staying[box][rim]
            cut_off = differs[box][rim].mean() > 0.1  # The rest of it would be left behind.
            place = Window(box[1].start, box[0].start, box[1].stop, box[0].stop)
            inside, contact = (
                onto.inverse.points(pixel_list(mask)[1] + place.origin) for mask in (body, rim)
            )
            corners, below = onto.inverse.points(place.corners), beneath[box][cores[box] & zone]
            yield _Patch(
                box=Window.around(corners - window.origin, 0, window.shape),
                zone=zone,
                inside=inside,
                contact=contact[touching & (touching.mean() > 0.03)],
                attached=1.0 if cut_off else touching.mean(),
                color=np.median(own[box][body], axis=0),
                plain=(tone_of(below - np.median(below, axis=0)) < DIFFERENT).mean(),
            )

    def is_extra(self, patch: _Patch, others: Sequence[_Patch]) -> bool:
        """Whether a patch is a part on plain ground, and is not among the other key's patches."""
        if patch.attached > ATTACHED or patch.plain < PLAIN:
            return False
        side, size = self.side, _spread(patch.inside)
        centre, anchor = carry(self.motion, np.array([patch.centre, patch.anchor]), side, 1 - side)
        if len(patch.contact):  # It must hang from one place, which both keys move alike.
            back = carry(self.motion, anchor[None], 1 - side, side)[0]
            if max(_spread(patch.contact), float(lengths(back - patch.anchor))) > NECK * size:
                return False
        return not any(
            len(patch.inside) / ALIKE < len(other.inside) < len(patch.inside) * ALIKE
            and tone_of(other.color - patch.color) < 2 * DIFFERENT
            and lengths(other.centre - centre) < NEARBY * max(self.pair.window.shape)
            for other in others
        )

    def lift(self, patch: _Patch, taken: Mask) -> Extra:
        """Take a patch out of the flats, and mark the points that go with it."""
        (window, pen, keys), box, tracks = self.pair, patch.box, self.motion.tracks[self.side]
        key, corner = keys[self.side], box.origin + window.origin
        zone, points = resized(patch.zone, box.shape), tracks.lines.points - corner
        own, under = box.of(self.flats).copy(), box.of(self.flats)
        np.copyto(under, self._beneath(Placement(1.0, -corner), box.shape), where=zone[..., None])
        mine = self.lone & (sample(zone.view(np.uint8), points, cv2.INTER_NEAREST) > 0)
        taken |= mine

        change = tone_of(own - under)
        hides = (change / np.maximum(dilated(change, 2 * pen.zoom), DIFFERENT))[..., None]
        paint = own - under + hides * (premultiplied(box.of(window.of(key.blank))) + under)
        inked = zone & _band(points[mine], box.shape, (pen.width / 2 + pen.fringe) * pen.zoom)
        lines = np.dstack([box.of(key.colors), box.of(key.ink)]) * inked[..., None]
        layers = np.dstack([paint, hides]) * (1 - lines[..., -1:]) + lines

        ring = max(box.shape) / 2 * _AROUND
        places = patch.anchor + as_points(np.append(ring, 0))
        paths = as_complex(carried_knots(tracks, self.side, places))
        knots = np.column_stack([paths[:, -1], (paths[:, :-1] / ring).mean(axis=1)])
        return Extra(self.side, layers, complex(*(patch.anchor - corner)), knots)

    def _beneath(self, onto: Placement, shape: Shape) -> Floats:
        other = self.pair.keys[1 - self.side].flats
        if other is None or self.other_mesh is None:
            return np.zeros((*shape, self.flats.shape[2]), np.float32)
        return self.other_mesh.posed(onto.points(self.other_mesh.at(self.side)), shape).drawn(other)


def _spread(points: Floats) -> float:
    return float(np.sqrt(points.var(axis=0).sum()))


def _band(points: Floats, shape: Shape, radius: float) -> Mask:
    """The pixels near the points."""
    return distance_map(points, shape) <= radius if len(points) else np.zeros(shape, bool)
