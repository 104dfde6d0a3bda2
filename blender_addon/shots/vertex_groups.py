"""Vertex group weights as point attributes, so that inbetweens deform as their keys do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import bpy
import numpy as np
from inktween.arrays import Array
from inktween.drawing import Drawing

from ..compat import pencils
from .drawings import read_values

Weights = dict[str, Array]  # (P,) for each vertex group that has any
PREFIX = "group:"
NAME = ".Inktween Weights"


def _storing_tree(groups: Sequence[str]) -> bpy.types.NodeTree:
    tree = bpy.data.node_groups.new(NAME, "GeometryNodeTree")
    for way in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")
    geometry = tree.nodes.new("NodeGroupInput").outputs[0]
    for index, name in enumerate(groups):
        read = tree.nodes.new("GeometryNodeInputNamedAttribute")
        store = tree.nodes.new("GeometryNodeStoreNamedAttribute")
        read.inputs["Name"].default_value = name
        store.inputs["Name"].default_value = f"{PREFIX}{index}"
        tree.links.new(geometry, store.inputs[0])
        tree.links.new(read.outputs[0], store.inputs["Value"])
        geometry = store.outputs[0]
    tree.links.new(geometry, tree.nodes.new("NodeGroupOutput").inputs[0])
    return tree


def read_weights(
    obj: bpy.types.Object, sources: Sequence[bpy.types.GreasePencilDrawing]
) -> list[Weights]:
    """The weights of some of an object's drawings. A panel cannot call this while it is drawn.

    Python cannot read them from a drawing, but Geometry Nodes can, on a stand-in for the object.
    """
    groups = obj.vertex_groups.keys()
    scene, tree, pencil = bpy.data.scenes.new(NAME), _storing_tree(groups), pencils().new(NAME)
    stand_in = bpy.data.objects.new(NAME, pencil)
    try:
        for group in groups:
            stand_in.vertex_groups.new(name=group)
        for source in sources:
            pencil.layers.new(NAME).frames.new(scene.frame_current).drawing = source
        scene.collection.objects.link(stand_in)
        stand_in.modifiers.new("Weights", "NODES").node_group = tree
        scene.view_layers[0].update()
        found = []
        for layer in stand_in.evaluated_get(scene.view_layers[0].depsgraph).data.layers:
            stored = layer.frames[0].drawing.attributes
            named = ((name, stored.get(f"{PREFIX}{i}")) for i, name in enumerate(groups))
            weights = {name: read_values(values) for name, values in named if values}
            found.append({name: values for name, values in weights.items() if values.any()})
        return found
    finally:
        bpy.data.batch_remove([scene, stand_in, pencil, tree])


def with_weights(drawing: Drawing, weights: Weights) -> Drawing:
    named = {PREFIX + group: values for group, values in weights.items()}
    return replace(drawing, point_attributes={**drawing.point_attributes, **named})


def weights_of(drawing: Drawing) -> Weights:
    """As Blender will hold them."""
    weights = {
        name.removeprefix(PREFIX): np.where(values > 0, np.minimum(values, 1), 0).astype(np.float32)
        for name, values in drawing.point_attributes.items()
        if name.startswith(PREFIX)
    }
    return {group: values for group, values in weights.items() if values.any()}


def without_weights(drawing: Drawing) -> Drawing:
    others = {n: v for n, v in drawing.point_attributes.items() if not n.startswith(PREFIX)}
    return replace(drawing, point_attributes=others)


def write_weights(
    obj: bpy.types.Object, target: bpy.types.GreasePencilDrawing, weights: Weights
) -> None:
    """On a drawing of `obj`, which gets the groups that it lacks."""
    for group, values in weights.items():
        if group not in obj.vertex_groups:
            obj.vertex_groups.new(name=group)
        members = np.flatnonzero(values)
        target.set_vertex_weights(group, members.tolist(), values[members].tolist())
