"""The flat colour of a gap's frames: the nearer key's, on its mesh, turning to the other's hues."""

from __future__ import annotations

from collections.abc import Sequence

import cv2

from inktween.arrays import Array, Floats, Mask
from inktween.fields import carry
from inktween.motion import Motion
from inktween.raster.extras import lift_extras
from inktween.raster.keys import Separated
from inktween.raster.mesh import Mesh
from inktween.raster.pixels import premultiplied, store
from inktween.raster.placement import Placement, Window
from inktween.raster.recolor import color_changes
from inktween.raster.warp import elapsed
from inktween.threads import in_parallel

STRIP = 100_000  # Pixels drawn at once; few enough to stay in the processor's cache.


class FlatLayer:
    """A pair's flats. The motion is on the page; `partnered` marks its points with a partner."""

    def __init__(
        self, pair: Separated, motion: Motion, partnered: Sequence[Mask], to_page: Placement
    ) -> None:
        window, pen, keys = pair
        self._method = cv2.INTER_NEAREST if pen.aliased else cv2.INTER_LINEAR
        self._flats = [key.flats for key in keys]
        colored = {side: flats for side, flats in enumerate(self._flats) if flats is not None}

        def mesh(side: int) -> Mesh:
            return Mesh.of(colored[side], window, pair.shape, motion.tracks[side], side, to_page)

        self._meshes = dict(zip(colored, in_parallel(mesh, colored), strict=True))
        self._extras, self.taken = lift_extras(
            pair, self._meshes, to_page.inverse.motion(motion), partnered
        )
        outward = Placement(1.0, window.origin).then(to_page)

        def across(points: Floats, side: int) -> Floats:
            return outward.inverse.points(carry(motion, outward.points(points), side, 1 - side))

        first, last = self._flats
        self._changes: list[Floats | None] = [None, None]
        if first is not None and last is not None:
            self._changes = color_changes((first, last), across)

    def draw(self, frame: Array, t: float) -> None:
        """Add the flats at time `t` to a frame of bare paper."""
        side = int(t > 0.5)
        flats, change = self._flats[side], self._changes[side]
        folds = self._folds(frame, 1 - side, t)
        if flats is not None:
            self._draw_key(frame, flats, change, side, t)
        if folds:
            window, inside, colors = folds
            window.of(frame)[inside] = colors[inside]
        for extra in self._extras:
            extra.draw(frame, t, self._method)

    def _folds(self, paper: Array, side: int, t: float) -> tuple[Window, Mask, Array] | None:
        """The insides of a key's shapes that the other has shut: where, and in what colours."""
        flats, mesh = self._flats[side], self._meshes.get(side)
        if flats is None or mesh is None or not mesh.folded.any():
            return None
        mesh, moved = mesh.chosen(mesh.folded), mesh.at(t)
        window = Window.around(moved[mesh.triangles.ravel()], 0, paper.shape)
        pose, paper = mesh.posed(moved - window.origin, window.shape), window.of(paper)
        colors = store(pose.drawn(flats, method=self._method) + premultiplied(paper), paper)
        return window, pose.owners > 0, colors

    def _draw_key(
        self, frame: Array, flats: Floats, change: Floats | None, side: int, t: float
    ) -> None:
        mesh = self._meshes[side]
        moved = mesh.at(t)
        window = Window.around(moved, 0, frame.shape)
        pose = mesh.posed(moved - window.origin, window.shape)
        height = STRIP // window.shape[1] + 1
        for top in range(0, window.shape[0], height):
            rows = slice(top, top + height)
            strip, paper = pose.drawn(flats, rows, self._method), window.of(frame)[rows]
            if change is not None:
                strip += elapsed(side, t) * pose.drawn(change, rows, self._method)
            if strip.any():
                paper[:] = store(strip + premultiplied(paper), paper)
