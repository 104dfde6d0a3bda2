"""The flat colour of a gap's frames: the nearer key's, on its mesh, turning to the other's hues."""

from __future__ import annotations

from inktween.arrays import Array, Floats
from inktween.fields import carry
from inktween.motion import Motion
from inktween.raster.keys import Separated
from inktween.raster.mesh import Mesh
from inktween.raster.pixels import premultiplied, store
from inktween.raster.placement import Placement
from inktween.raster.recolor import color_changes
from inktween.raster.warp import elapsed


class FlatLayer:
    """A pair's flats. The motion is on the page."""

    def __init__(self, pair: Separated, motion: Motion, to_page: Placement) -> None:
        window, pen, keys = pair
        self._hard = pen.aliased
        self._flats = first, last = keys[0].flats, keys[1].flats
        self._meshes = {
            side: Mesh.of(flats, window, pair.shape, motion.tracks[side], side, to_page)
            for side, flats in enumerate(self._flats)
            if flats is not None
        }
        outward = Placement(1.0, window.origin).then(to_page)

        def across(points: Floats, side: int) -> Floats:
            return outward.inverse.points(carry(motion, outward.points(points), side, 1 - side))

        self._changes: list[Floats | None] = [None, None]
        if first is not None and last is not None:
            self._changes = color_changes((first, last), across)

    def draw(self, frame: Array, t: float) -> None:
        """Add the flats at time `t` to a frame of bare paper."""
        side = int(t > 0.5)
        flats, change = self._flats[side], self._changes[side]
        if flats is None:
            return
        flats = flats if change is None else flats + elapsed(side, t) * change
        for window, strip in self._meshes[side].drawn(flats, t, frame.shape, hard=self._hard):
            if strip.any():
                paper = window.of(frame)
                paper[:] = store(strip + premultiplied(paper), paper)
