"""Vertex group weights as point attributes, so that inbetweens deform as their keys do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import bpy
import numpy as np
from inktween.arrays import Floats
from inktween.drawing import Drawing

from .drawings import read_values

PREFIX = "group:"


def _storing_tree(groups: Sequence[str]) -> bpy.types.NodeTree:
    tree = bpy.data.node_groups.new(".Inktween Weights", "GeometryNodeTree")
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
    obj: bpy.types.Object, layers: Sequence[str], frame: int
) -> list[dict[str, Floats]]:
    """Each layer's weights at a frame, by attribute name.

    Python cannot read them from a drawing, but Geometry Nodes can, on a stand-in for the object.
    """
    groups = [group.name for group in obj.vertex_groups]
    scene, tree = bpy.data.scenes.new(".Inktween Weights"), _storing_tree(groups)
    stand_in = bpy.data.objects.new(".Inktween Weights", obj.data)
    try:
        scene.frame_current = frame
        scene.collection.objects.link(stand_in)
        stand_in.modifiers.new("Weights", "NODES").node_group = tree
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
            evaluated = stand_in.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        found = []
        for layer in map(evaluated.layers.get, layers):
            stored = layer.get_frame_at(frame).drawing.attributes if layer else {}
            named = ((name, stored.get(f"{PREFIX}{i}")) for i, name in enumerate(groups))
            weights = {PREFIX + name: read_values(values) for name, values in named if values}
            found.append({name: values for name, values in weights.items() if values.any()})
        return found
    finally:
        bpy.data.batch_remove([scene, stand_in, tree])


def with_weights(drawing: Drawing, weights: dict[str, Floats]) -> Drawing:
    return replace(drawing, point_attributes={**drawing.point_attributes, **weights})


def without_weights(drawing: Drawing) -> Drawing:
    others = {n: v for n, v in drawing.point_attributes.items() if not n.startswith(PREFIX)}
    return replace(drawing, point_attributes=others)


def write_weights(target: bpy.types.GreasePencilDrawing, drawing: Drawing) -> None:
    for name, weights in drawing.point_attributes.items():
        if name.startswith(PREFIX) and len(members := np.flatnonzero(weights > 0)):
            group = name.removeprefix(PREFIX)
            target.set_vertex_weights(group, members.tolist(), weights[members].tolist())
