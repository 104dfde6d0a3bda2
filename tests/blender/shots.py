"""Builds and reads small shots with Blender's own API. Coordinates are pixels, with y down.

It needs only bpy and numpy, so that it also serves in a window with just the extension installed.
"""

import bpy
import numpy as np

UNIT = 0.01
STROKE_FILLS = bpy.app.version >= (5, 1)
FIELDS = {
    "FLOAT_VECTOR": ("vector", 3),
    "FLOAT2": ("vector", 2),
    "FLOAT_COLOR": ("color", 4),
    "FLOAT4X4": ("value", 16),
}


def in_space(points):
    x, y = np.moveaxis(np.asarray(points, float) - 360, -1, 0) * UNIT
    return np.stack([x, 0 * x, -y], axis=-1)


def in_pixels(points):
    return np.asarray(points, float)[..., [0, 2]] * (1, -1) / UNIT + 360


def loop(centre, radii, count=40, start=0.0):
    angles = start + np.linspace(0, 2 * np.pi, count)
    return centre + np.multiply(radii, np.column_stack([np.cos(angles), np.sin(angles)]))


def path(*corners, count=12):
    corners = np.array(corners, float)
    places = np.linspace(0, len(corners) - 1, count * (len(corners) - 1) + 1)
    return np.column_stack([np.interp(places, np.arange(len(corners)), c) for c in corners.T])


def flag(shift=(0, 0), seed=0):
    """A flag on a pole, as three strokes in a seeded order, each from a seeded end."""
    rng = np.random.default_rng(seed)
    count = rng.integers(10, 20)
    lines = [
        path((200, 500), (200, 200), count=2 * count),
        path((200, 200), (340, 250), (200, 310), count=count),
        loop((200, 180), 20, 4 * count + 1, np.pi / 2),
    ]
    return [lines[index][:: rng.choice([1, -1])] + shift for index in rng.permutation(3)]


def sliding(frames, speed=(10, 0), seed=0):
    """Keys of a flag that moves evenly."""
    return {n: flag(np.multiply(speed, n - frames[0]), (seed, abs(n))) for n in frames}


def material(name, line=(0, 0, 0, 1), fill=None):
    made = bpy.data.materials.new(name)
    bpy.data.materials.create_gpencil_data(made)
    style = made.grease_pencil
    style.color, style.fill_color = line or (0, 0, 0, 1), fill or (0, 0, 0, 0)
    if not STROKE_FILLS:
        style.show_stroke, style.show_fill = line is not None, fill is not None
    return made


def set_values(drawing, name, kind, domain, values):
    attribute = drawing.attributes.get(name) or drawing.attributes.new(name, kind, domain)
    field, width = FIELDS.get(kind, ("value", 1))
    shape = (len(attribute.data), width) if width > 1 else len(attribute.data)
    attribute.data.foreach_set(field, np.broadcast_to(values, shape).ravel().tolist())


def values(drawing, name):
    attribute = drawing.attributes[name]
    field, width = FIELDS.get(attribute.data_type, ("value", 1))
    found = [0] * (len(attribute.data) * width)
    attribute.data.foreach_get(field, found)
    return np.reshape(found, (-1, width)) if width > 1 else np.array(found)


def draw(drawing, lines, slot=0, filled=False, outlined=True):
    """Fill an empty drawing."""
    if len(lines):
        drawing.add_strokes([len(line) for line in lines])
        set_values(drawing, "position", "FLOAT_VECTOR", "POINT", in_space(np.concatenate(lines)))
        set_values(drawing, "radius", "FLOAT", "POINT", 2 * UNIT)
        set_values(drawing, "opacity", "FLOAT", "POINT", 1.0)
        set_values(drawing, "material_index", "INT", "CURVE", slot)
        if filled and STROKE_FILLS:
            set_values(drawing, "fill_id", "INT", "CURVE", 1 + np.arange(len(lines)))
            set_values(drawing, "hide_stroke", "BOOLEAN", "CURVE", not outlined)


def add_layer(obj, name, keys, **style):
    layer = obj.data.layers.new(name, set_active=True)
    layer.use_lights = False
    for number, lines in keys.items():
        draw(layer.frames.new(number).drawing, lines, **style)
    return layer


def add_fills(obj, name, keys, color=(1, 0, 0, 1)):
    obj.data.materials.append(material(name, None, color))
    slot = len(obj.data.materials) - 1
    return add_layer(obj, name, keys, slot=slot, filled=True, outlined=False)


def add_object(name="Shot", **layers):
    """An active object with these layers, each given as its keys' lines by frame."""
    pencils = bpy.data.grease_pencils if bpy.app.version >= (5, 0) else bpy.data.grease_pencils_v3
    obj = bpy.data.objects.new(name, pencils.new(name))
    obj.data.materials.append(material("Ink"))
    for layer, keys in layers.items():
        add_layer(obj, layer, keys)
    bpy.context.scene.collection.objects.link(obj)
    bpy.context.view_layer.objects.active = obj
    bpy.context.view_layer.update()
    return obj


def add_camera(size=720):
    """It sees the pixels 0 to 720, in front of a white world."""
    scene, lens = bpy.context.scene, bpy.data.cameras.new("Camera")
    lens.type, lens.ortho_scale = "ORTHO", 720 * UNIT
    scene.camera = bpy.data.objects.new("Camera", lens)
    scene.camera.location, scene.camera.rotation_euler = (0, -10, 0), (np.pi / 2, 0, 0)
    scene.collection.objects.link(scene.camera)
    scene.render.resolution_x = scene.render.resolution_y = size
    bpy.context.view_layer.update()


def layer(name="Lines"):
    return bpy.context.view_layer.objects.active.data.layers[name]


def drawing(number, name="Lines"):
    frame = layer(name).get_frame_at(number)
    assert frame.frame_number == number
    return frame.drawing


def numbers(name="Lines", kind=None):
    frames = layer(name).frames
    return sorted(frame.frame_number for frame in frames if kind in (None, frame.keyframe_type))


def generated(name="Lines"):
    return numbers(name, "GENERATED")


def points(number, name="Lines"):
    return in_pixels(values(drawing(number, name), "position"))


def strokes(number, name="Lines"):
    bounds = [offset.value for offset in drawing(number, name).curve_offsets]
    return np.split(points(number, name), bounds[1:-1])


def centre(number, name="Lines"):
    """The middle of a drawing's bounds."""
    found = points(number, name)
    return (found.min(axis=0) + found.max(axis=0)) / 2


def travelled(number, first, last, name="Lines"):
    """The share of the way between two keys at which a frame's drawing stands."""
    way = centre(last, name) - centre(first, name)
    return (centre(number, name) - centre(first, name)) @ way / (way @ way)


def distance_to(place, number, name="Lines"):
    lines = strokes(number, name)
    dense = [path(*line, count=20) if len(line) > 1 else line for line in lines]
    return np.linalg.norm(np.concatenate(dense) - place, axis=1).min()


def nudge(number, shift=(3, 0), name="Lines"):
    moved = in_space(points(number, name) + shift)
    set_values(drawing(number, name), "position", "FLOAT_VECTOR", "POINT", moved)


def snapshot(only=None, hidden=True):
    """All that the active object's frames hold, by layer and frame."""
    return {
        (each.name, frame.frame_number): (
            frame.keyframe_type,
            [offset.value for offset in frame.drawing.curve_offsets],
            {
                name: values(frame.drawing, name).tolist()
                for name in frame.drawing.attributes.keys()  # noqa: SIM118
                if hidden or not name.startswith(".")
            },
        )
        for each in bpy.context.view_layer.objects.active.data.layers
        for frame in each.frames
        if only is None or frame.frame_number in only
    }


def generate(**settings):
    return bpy.ops.inktween.generate(**{"scope": "RANGE", **settings})


def reload(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.open_mainfile(filepath=str(path))
    return bpy.context.view_layer.objects.active
