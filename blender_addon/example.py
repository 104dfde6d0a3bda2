"""The example shot: a character who hops, with its strokes in another order on each key."""

from __future__ import annotations

from dataclasses import dataclass

import bpy
import numpy as np
from inktween.arrays import Floats
from inktween.drawing import Drawing
from inktween.lines import Lines, lengths

from .compat import STROKE_FILLS, pencils
from .shots.drawings import Palette, read_drawing, write_drawing

PAINTS = {  # linear RGB
    "Ink": (0.012, 0.008, 0.02),
    "Fur": (0.93, 0.42, 0.1),
    "Cream": (0.98, 0.86, 0.62),
}
VIEW_SIZE = 6.0


@dataclass(frozen=True)
class Pose:
    place: tuple[float, float]
    lean: float  # Angles are in degrees, anticlockwise.
    stretch: float
    nod: float
    arms: float
    tail: float
    smile: float


POSES = {
    1: Pose((-0.55, -1.15), 6, 0.88, 8, -25, 22, 0.25),
    9: Pose((0.0, -0.25), -5, 1.12, -4, 15, -4, 1.0),
    17: Pose((0.5, -1.1), -10, 0.92, -12, -12, 26, 0.6),
}
LAST_FRAME = 24


def _oval(
    x: float, y: float, across: float, up: float, start: float = 0, end: float = 360
) -> Floats:
    angles = np.radians(np.linspace(start, end, 240))
    return np.column_stack([x + across * np.cos(angles), y + up * np.sin(angles)])


def _turned(points: Floats, degrees: float, about: tuple[float, float] = (0, 0)) -> Floats:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return (points - about) @ [[cos, sin], [-sin, cos]] + about


def _outside(line: Floats, x: float, y: float, across: float, up: float) -> Floats:
    """What shows of a line whose ends go behind an oval."""
    return line[lengths((line - (x, y)) / (across, up)) > 1]


def _parts(pose: Pose) -> tuple[list[Floats], list[tuple[str, Floats]]]:
    """The lines, and the painted shapes from the bottom up."""
    trunk, skull = (0, 0, 0.72, 0.85), (0, 1.3, 0.8, 0.62)
    belly = _oval(0, -0.18, 0.42, 0.52)
    tail = _oval(-0.95, -0.42, 0.62, 0.24)
    tail[:, 1] += 0.3 * (tail[:, 0] + 0.7) ** 2
    tail = _turned(tail, pose.tail, (-0.5, -0.42))
    arm = _turned(_oval(0.55, 0.32, 0.85, 0.14, -100, 100), pose.arms, (0.55, 0.32))
    foot = _oval(0.33, -0.72, 0.22, 0.42, 120, 420)
    limbs = [tail, arm, arm * (-1, 1), foot, foot * (-1, 1)]

    ear = _oval(0.42, 1.6, 0.22, 0.85, -20, 200)
    ear = _turned(ear, -12 + pose.tail / 4, (0.42, 1.6))
    eye, nose = _oval(0.3, 1.4, 0.06, 0.11), _oval(0, 1.2, 0.07, 0.045)
    mouth = _oval(0, 1.08, 0.18, 0.05 + 0.15 * pose.smile, 190, 350)
    ears = [ear, ear * (-1, 1)]
    features = [eye, eye * (-1, 1), nose]

    def nodded(points: Floats) -> Floats:
        return _turned(points, pose.nod, (0, 0.75))

    body = _oval(*trunk, 90, 450)
    shown_body = nodded(_outside(_turned(body, -pose.nod, (0, 0.75)), *skull))
    face = [*(_outside(ear, *skull) for ear in ears), _oval(*skull), *features, mouth]
    lines = [shown_body, *(_outside(limb, *trunk) for limb in limbs), *map(nodded, face)]
    fills = [
        ("Cream", tail),
        *(("Fur", shape) for shape in (*limbs[1:], body)),
        ("Cream", belly),
        *(("Fur", nodded(shape)) for shape in (*ears, _oval(*skull))),
        ("Cream", nodded(_oval(0, 1.04, 0.4, 0.28))),
        *(("Ink", nodded(shape)) for shape in features),
    ]

    def posed(points: Floats) -> Floats:
        return _turned(points * (pose.stretch**-0.5, pose.stretch), pose.lean) + pose.place

    return list(map(posed, lines)), [(paint, posed(shape)) for paint, shape in fills]


def _penned(line: Floats, pen: np.random.Generator) -> Floats:
    """The line as one pass of a pen: from either end, with points of its own."""
    line = line[:: pen.choice([1, -1])]
    travelled = np.append(0, np.cumsum(lengths(np.diff(line, axis=0))))
    stops = np.linspace(0, travelled[-1], int(travelled[-1] * pen.uniform(20, 28)) + 8)
    return np.column_stack([np.interp(stops, travelled, axis) for axis in line.T])


def _drawing(strokes: list[Floats], paints: list[str] | None) -> Drawing:
    """Ink lines that swell in the middle; or, given their paints, fills without an outline."""
    lines, count = Lines.of(strokes), len(strokes)
    along = np.concatenate([np.linspace(0, 1, len(stroke)) for stroke in strokes])
    pressure = 0.55 + 0.45 * np.sin(np.pi * along)
    attributes = {"material_index": np.zeros(count, int)}
    if paints:
        attributes = {"material_index": 1 + np.array([list(PAINTS).index(p) for p in paints])}
        if STROKE_FILLS:
            attributes |= {"fill_id": np.arange(1, count + 1), "hide_stroke": np.ones(count, bool)}
    points = {"radius": 0.026 * pressure, "opacity": np.ones(len(along))}
    positions, colors = np.insert(lines.points, 1, 0, axis=1), np.zeros((count, 4))
    return Drawing(positions, lines.offsets, points, attributes, colors, colors)


def _material(name: str, color: tuple[float, ...], fill: bool) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    bpy.data.materials.create_gpencil_data(material)
    style = material.grease_pencil
    style.color = style.fill_color = (*color, 1)
    if not STROKE_FILLS:
        style.show_stroke, style.show_fill = not fill, fill
    return material


def _stage(scene: bpy.types.Scene) -> None:
    lens = bpy.data.cameras.new("Camera")
    lens.type, lens.ortho_scale = "ORTHO", VIEW_SIZE
    scene.camera = bpy.data.objects.new("Camera", lens)
    scene.camera.location, scene.camera.rotation_euler = (0, -10, 0), (np.pi / 2, 0, 0)
    scene.collection.objects.link(scene.camera)
    scene.render.resolution_x = scene.render.resolution_y = 720
    scene.view_settings.view_transform = "Standard"
    scene.world = bpy.data.worlds.new("Paper")
    scene.world.color = (1, 1, 1)
    if scene.world.node_tree:
        scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (1, 1, 1, 1)
    for area in (area for screen in bpy.data.screens for area in screen.areas):
        if area.type == "VIEW_3D":
            view = area.spaces.active
            view.region_3d.view_perspective, view.shading.type = "CAMERA", "MATERIAL"
            view.shading.use_scene_world = True


def build_example() -> bpy.types.Object:
    """Replace the open file with the example's keys."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene, pencil = bpy.context.scene, pencils().new("Hop")
    _stage(scene)
    scene.frame_end, scene.frame_current, scene.inktween.cycle = LAST_FRAME, 5, True
    pencil.materials.append(_material("Line", PAINTS["Ink"], fill=False))
    for name, color in PAINTS.items():
        pencil.materials.append(_material(name, color, fill=True))
    layers = [pencil.layers.new(name, set_active=True) for name in ("Fills", "Lines")]
    for frame, pose in POSES.items():
        pen = np.random.default_rng(frame)
        lines, fills = _parts(pose)
        drawings = (
            _drawing([_penned(shape, pen) for _, shape in fills], [paint for paint, _ in fills]),
            _drawing([_penned(lines[i], pen) for i in pen.permutation(len(lines))], None),
        )
        for layer, drawing in zip(layers, drawings, strict=True):
            layer.use_lights = False
            write_drawing(layer.frames.new(frame).drawing, drawing, {})
    obj = bpy.data.objects.new("Hop", pencil)
    scene.collection.objects.link(obj)
    bpy.context.view_layer.objects.active = obj
    return obj


def frames() -> list[list[Drawing]]:
    """Each frame's layers, in the open example."""
    obj = bpy.context.view_layer.objects.active
    palette, layers = Palette.of(obj), obj.data.layers
    return [
        [read_drawing(layer.get_frame_at(frame).drawing, palette) for layer in layers]
        for frame in range(1, LAST_FRAME + 1)
    ]
