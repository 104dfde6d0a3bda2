"""Convert rigged models to plain arrays, so that data generation needs no Blender.

Usage: python -m training.export_rigs RIGS OUT, where RIGS holds the models and their rigs.json.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from inktween.arrays import Array
from inktween.lines import offsets_of
from tqdm import tqdm

INFLUENCES = 4  # bones for each vertex
FRAME_STEP = 2  # action frames between stored poses
WELD = 1e-5  # of a mesh's size: texture seams would otherwise be drawn as borders


def append(path: Path) -> None:
    if path.suffix == ".blend":
        with bpy.data.libraries.load(str(path)) as (source, target):
            target.objects, target.actions = source.objects, source.actions
        for obj in target.objects:
            bpy.context.scene.collection.objects.link(obj)
    else:
        bpy.ops.import_scene.gltf(
            filepath=str(path), disable_bone_shape=True, guess_original_bind_pose=False
        )


def open_rig(entry: dict[str, Any], folder: Path) -> bpy.types.Object:
    """A scene of this model alone, with its actions. Returns its armature."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps = 30
    if "action_file" in entry:
        append(folder / entry["action_file"])
        bpy.data.batch_remove(list(bpy.data.objects))
    append(folder / entry["file"])
    bpy.data.batch_remove([bpy.data.objects[name] for name in entry.get("hide", [])])
    for obj in bpy.context.scene.objects:
        obj.animation_data_clear()
        if obj.type == "MESH":
            weld = obj.modifiers.new("Weld", "WELD")
            weld.merge_threshold = WELD * np.ptp(np.array(obj.bound_box), axis=0).max()
            if entry.get("subdivide"):
                obj.modifiers.new("Subdivide", "SUBSURF").levels = entry["subdivide"]
    armatures = [obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE"]
    return max(armatures, key=lambda obj: len(obj.data.bones))


def skin_of(obj: bpy.types.Object, bones: dict[str, int]) -> tuple[Array, Array]:
    """Each vertex's strongest bones and their weights. A prop follows its parent bone."""
    holder = obj
    while holder.parent and not holder.parent_bone:
        holder = holder.parent
    weights = np.zeros((len(obj.data.vertices), max(len(bones), INFLUENCES)), np.float32)
    weights[:, bones.get(holder.parent_bone, 0)] = 1e-6
    groups = {group.index: bones[group.name] for group in obj.vertex_groups if group.name in bones}
    for vertex in obj.data.vertices:
        for member in vertex.groups:
            if member.group in groups:
                weights[vertex.index, groups[member.group]] += member.weight
    strongest = np.argsort(-weights, axis=1)[:, :INFLUENCES]
    kept = np.take_along_axis(weights, strongest, axis=1)
    return strongest.astype(np.int16), kept / kept.sum(axis=1, keepdims=True)


def rest_mesh(bones: dict[str, int]) -> dict[str, Array]:
    graph = bpy.context.evaluated_depsgraph_get()
    parts, count = [], 0
    for original in (obj for obj in bpy.context.scene.objects if obj.type == "MESH"):
        obj = original.evaluated_get(graph)
        vertices = np.array([obj.matrix_world @ v.co for v in obj.data.vertices], np.float32)
        faces = obj.data.loop_triangles
        if len(faces):
            triangles = np.array([face.vertices for face in faces], np.int32) + count
            materials = np.array([face.material_index for face in faces], np.int16)
            parts.append((vertices, triangles, materials, *skin_of(obj, bones)))
            count += len(vertices)
    names = ("vertices", "triangles", "materials", "bones", "weights")
    return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))


def find_parents(rig: bpy.types.Object) -> list[int]:
    """Each bone's parent, or -1. A foot that was posed as a free target is given to its leg."""
    bones = list(rig.data.bones)
    tips = [bone for bone in bones if not bone.children and len(bone.parent_recursive) > 2]
    parents = []
    for bone in bones:
        parent = bone.parent
        if tips and len(bone.parent_recursive) < 2 and len(bone.children_recursive) < 3:
            tip = min(tips, key=lambda tip: (tip.tail_local - bone.head_local).length)
            if (tip.tail_local - bone.head_local).length < 0.4 * tip.length:
                parent = tip
        parents.append(bones.index(parent) if parent else -1)
    return parents


def joint_poses(rig: bpy.types.Object, parents: list[int]) -> Array:
    """(B, 10) each bone's location, quaternion (w last) and scale, relative to its parent."""
    rows, bones = [], [rig.pose.bones[bone.name] for bone in rig.data.bones]
    for bone, parent in zip(bones, parents, strict=True):
        above = bones[parent].matrix.inverted_safe() if parent >= 0 else rig.matrix_world
        location, turn, scale = (above @ bone.matrix).decompose()
        rows.append([*location, turn.x, turn.y, turn.z, turn.w, *scale])
    return np.array(rows, np.float32)


def action_poses(
    rig: bpy.types.Object, parents: list[int], name: str, first: float, last: float
) -> Array:
    action = bpy.data.actions[name]
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    rig.animation_data_create().action = action
    bags = action.layers[0].strips[0].channelbags
    rig.animation_data.action_slot = max(bags, key=lambda bag: len(bag.fcurves)).slot
    poses = []
    for frame in range(int(first), int(last) + 1, FRAME_STEP):
        bpy.context.scene.frame_set(frame)
        poses.append(joint_poses(rig, parents))
    return np.array(poses)


def export(entry: dict[str, Any], folder: Path, target: Path) -> None:
    rig = open_rig(entry, folder)
    bones = {bone.name: index for index, bone in enumerate(rig.data.bones)}
    parents = find_parents(rig)
    rig.data.pose_position = "REST"
    bpy.context.view_layer.update()
    arrays = rest_mesh(bones) | {"rest": joint_poses(rig, parents), "parents": np.array(parents)}
    rig.data.pose_position = "POSE"
    bpy.data.batch_remove([obj for obj in bpy.context.scene.objects if obj.type == "MESH"])
    actions = [
        action_poses(rig, parents, name, *frames) for name, frames in entry["actions"].items()
    ]
    arrays["poses"] = np.concatenate(actions).astype(np.float16)
    arrays["action_offsets"] = offsets_of([len(poses) for poses in actions])
    np.savez_compressed(target, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rigs", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for entry in tqdm(json.loads((args.rigs / "rigs.json").read_text(encoding="utf-8"))):
        target = (args.out / entry["file"]).with_suffix(".npz")
        if not target.exists():
            partial = args.out / "partial.npz"
            export(entry, args.rigs.resolve(), partial)
            partial.replace(target)


if __name__ == "__main__":
    main()
