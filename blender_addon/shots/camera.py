"""Between a layer's coordinates and the pixels of the render."""

from __future__ import annotations

from dataclasses import dataclass

import bpy
import numpy as np
from inktween.arrays import Floats
from inktween.plane import Plane

DEFAULT_PIXELS_PER_UNIT = 200.0  # where no camera says


@dataclass(frozen=True)
class Projection:
    """To pixels whose origin is the picture's bottom left corner."""

    matrix: Floats  # (4, 4) to clip space
    size: tuple[float, float]

    @classmethod
    def of_render(cls, scene: bpy.types.Scene, to_world: Floats) -> Projection | None:
        camera, render = scene.camera, scene.render
        if camera is None or camera.type != "CAMERA":
            return None
        width, height = (
            side * render.resolution_percentage // 100
            for side in (render.resolution_x, render.resolution_y)
        )
        lens = camera.calc_matrix_camera(
            bpy.context.evaluated_depsgraph_get(),
            x=width,
            y=height,
            scale_x=render.pixel_aspect_x,
            scale_y=render.pixel_aspect_y,
        )
        view = camera.matrix_world.normalized().inverted_safe()
        return cls(np.array(lens @ view) @ to_world, (width, height))

    def to_pixels(self, points: Floats) -> Floats:
        """NaN for points behind the viewer."""
        clip = points @ self.matrix[:, :3].T + self.matrix[:, 3]
        depth = np.where(clip[..., 3:] > 1e-9, clip[..., 3:], np.nan)
        return (clip[..., :2] / depth + 1) / 2 * self.size

    def pixels_per_unit(self, point: Floats, plane: Plane) -> float:
        """Along the plane at a point, in the direction where there are more."""
        step = 1 / plane.scale
        moved = self.to_pixels(point + step * plane.axes[:2]) - self.to_pixels(point)
        return float(np.linalg.norm(moved, axis=1).max() / step)

    def to_plane(self, pixels: Floats, plane: Plane, through: Floats | None = None) -> Floats:
        """The points seen at these pixels, on the plane or on its parallel `through` a point."""
        origin = plane.origin if through is None else through
        basis = np.vstack([np.column_stack([*plane.axes[:2], origin]), (0, 0, 1)])
        homography = (self.matrix @ basis)[[0, 1, 3]]
        clip = np.concatenate([2 * pixels / self.size - 1, np.ones_like(pixels[..., :1])], axis=-1)
        found = clip @ np.linalg.pinv(homography).T
        with np.errstate(all="ignore"):  # A plane seen edge on has no such point.
            return origin + (found[..., :2] / found[..., 2:]) @ plane.axes[:2]
