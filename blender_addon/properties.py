"""What Inktween keeps in a .blend file: settings on the scene, pins and timing on the drawings."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import PropertyGroup
from inktween.options import Options
from inktween.timing import CHARTS, CURVES, EASINGS, Timing, parse_fractions

from .compat import PencilType

LABELS = {"sain": "SAIN", "cpu": "CPU", "cuda": "CUDA", "gluestick": "GlueStick"}
CURVE_NODE = "Timing"
CURVE_SAMPLES = 240
# Blender tells the interface of a script's change only to a property that has an update function.
WATCHED: dict[str, Any] = {"options": set(), "update": lambda _owner, _context: None}
SCOPES = (
    ("GAP", "Gap at Playhead", "The gap between the two keys around the playhead"),
    ("SELECTED", "Selected Keys", "The gaps between the keys selected in the dope sheet"),
    ("RANGE", "Frame Range", "Every gap in the scene's frame range, or its preview range"),
)
LAYERS = (
    ("ALL", "All", "Every layer that is unlocked and visible"),
    ("ACTIVE", "Active", "Only the active layer"),
)


def _items(table: Mapping[str, tuple[str, str]], icons: Iterable[str], start: int = 0) -> list[Any]:
    """Enum items. Files store an item's number, so new ones go at the end of their table."""
    rows = enumerate(zip(table.items(), icons, strict=True), start)
    return [(name, *texts, icon, number) for number, ((name, texts), icon) in rows]


def _option_properties(**flags: Any) -> dict[str, Any]:
    properties = {}
    for option in fields(Options):
        shared = {"name": option.name.title(), "description": option.metadata["description"]}
        if choices := option.metadata.get("choices"):
            items = [(name, LABELS.get(name, name.title()), text) for name, text in choices.items()]
            made = EnumProperty(items=items, default=option.default, **shared, **flags)
        else:
            relative = flags | {"options": flags["options"] | {"PATH_SUPPORTS_BLEND_RELATIVE"}}
            made = StringProperty(subtype="FILE_PATH", **shared, **relative)
        properties[option.name] = made
    return properties


def setting_properties(**flags: Any) -> dict[str, Any]:
    """The settings that a scene stores and an operator's caller may override."""
    return {
        "layers": EnumProperty(
            name="Layers", description="Which layers get inbetweens", items=LAYERS, **flags
        ),
        "step": IntProperty(
            name="Step",
            description="Frames for each drawing, counted from the first key: 1 is on ones, 2 twos",
            default=1,
            min=1,
            soft_max=6,
            **flags,
        ),
        "cycle": BoolProperty(
            name="Close Cycle",
            description="Also go from the last key back to the first, which returns on the frame "
            "after the scene's last",
            **flags,
        ),
        "selected_strokes": BoolProperty(
            name="Selected Strokes",
            description="Move only the strokes that are selected in both keys, and hold the rest",
            **flags,
        ),
        **_option_properties(**flags),
    }


SETTING_NAMES = ("scope", *setting_properties(options=set()))


def _ensure_curve(timing: Any, context: bpy.types.Context) -> None:
    """Only nodes can hold a curve for an add-on. It starts as Interpolate Sequence's curve."""
    if timing.kind != "CUSTOM" or timing.curve:
        return
    timing.curve = bpy.data.node_groups.new(".Inktween Timing", "ShaderNodeTree")
    node = timing.curve.nodes.new("ShaderNodeFloatCurve")
    node.name = CURVE_NODE
    if source := context.scene.tool_settings.gpencil_interpolate.interpolation_curve:
        points, given = node.mapping.curves[0].points, source.curves[0].points
        for point in given[1:-1]:
            points.new(*point.location)
        for point, original in zip(points, given, strict=True):
            point.location, point.handle_type = original.location, original.handle_type
        node.mapping.update()


def _amount(name: str, description: str, **limits: Any) -> Any:
    default = getattr(Timing, name)
    return FloatProperty(
        name=name.title(), description=description, default=default, **WATCHED, **limits
    )


class InktweenTiming(PropertyGroup):
    kind: EnumProperty(
        name="Spacing",
        description="How far along the way each inbetween is drawn",
        items=[
            ("", "Interpolation", ""),
            *_items(CURVES, (f"IPO_{name}".replace("CUSTOM", "BEZIER") for name in CURVES)),
            ("", "Charts", ""),
            *_items(CHARTS, ["NONE"] * len(CHARTS), start=100),
        ],
        default=Timing.kind,
        options=set(),
        update=_ensure_curve,
    )
    easing: EnumProperty(
        name="Easing",
        description="Which end of the gap is eased",
        items=_items(EASINGS, (f"IPO_{name}".replace("AUTO", "EASE_IN_OUT") for name in EASINGS)),
        **WATCHED,
    )
    back: _amount("back", "How far the drawings overshoot", min=0, max=10)
    amplitude: _amount("amplitude", "The strength of the swing", min=0, max=2)
    period: _amount("period", "The length of one swing, as a share of the gap", min=0, soft_max=1)
    favor: _amount(
        "favor", "How far from their key the drawings go", min=0, max=1, subtype="FACTOR"
    )
    fractions: StringProperty(
        name="Fractions",
        description="The share of the way for each inbetween, such as 1/2 3/4 7/8",
        default="1/2",
        update=WATCHED["update"],
    )
    curve: PointerProperty(type=bpy.types.NodeTree)

    @property
    def curve_node(self) -> bpy.types.Node | None:
        return self.curve.nodes.get(CURVE_NODE) if self.curve else None

    def record(self) -> Timing:
        values: tuple[float, ...] = ()
        if self.kind == "FRACTIONS":
            values = parse_fractions(self.fractions)
        elif self.kind == "CUSTOM" and self.curve_node:
            mapping = self.curve_node.mapping
            mapping.initialize()
            samples = (number / CURVE_SAMPLES for number in range(CURVE_SAMPLES + 1))
            values = tuple(mapping.evaluate(mapping.curves[0], t) for t in samples)
        amounts = (self.back, self.amplitude, self.period, self.favor)
        return Timing(self.kind, self.easing, *amounts, values=values)

    def copy_from(self, other: Any) -> None:
        self.curve = other.curve.copy() if other.curve else None
        for name in ("kind", "easing", "back", "amplitude", "period", "favor", "fractions"):
            setattr(self, name, getattr(other, name))


class InktweenSettings(PropertyGroup):
    scope: EnumProperty(name="Scope", description="Which gaps to fill", items=SCOPES, options=set())
    timing: PointerProperty(type=InktweenTiming)


InktweenSettings.__annotations__.update(setting_properties(**WATCHED))


class InktweenPin(PropertyGroup):
    """In the space of the first layer that its gap is anchored to."""

    first: FloatVectorProperty()
    last: FloatVectorProperty()
    middle: FloatVectorProperty()
    bent: BoolProperty()
    flipped: BoolProperty()


class InktweenAnchor(PropertyGroup):
    """A key, by the tag on its strokes. Its frame and digest tell it from its duplicates."""

    tag: IntProperty()
    frame: IntProperty()
    digest: IntProperty()


class InktweenGap(PropertyGroup):
    """What the artist has set for one pair of keys."""

    version: IntProperty()
    anchors: CollectionProperty(type=InktweenAnchor)  # first and last, for one layer after another
    has_pins: BoolProperty()
    pins: CollectionProperty(type=InktweenPin)
    rejected: CollectionProperty(type=InktweenPin)
    has_timing: BoolProperty()
    timing: PointerProperty(type=InktweenTiming)


_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (InktweenTiming, InktweenSettings, InktweenPin, InktweenAnchor, InktweenGap)
)


def is_registered() -> bool:
    """A batch run registers these alone, whether or not the add-on is enabled."""
    return hasattr(bpy.types.Scene, "inktween")


def register() -> None:
    if is_registered():
        return
    _register_classes()
    bpy.types.Scene.inktween = PointerProperty(type=InktweenSettings)
    PencilType.inktween_gaps = CollectionProperty(type=InktweenGap)


def unregister() -> None:
    if not is_registered():
        return
    del bpy.types.Scene.inktween, PencilType.inktween_gaps
    _unregister_classes()
