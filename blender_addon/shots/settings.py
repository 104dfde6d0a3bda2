"""A scene's settings as a plain record, so that a run keeps those it began with."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import bpy
from inktween.errors import InktweenError
from inktween.options import Options
from inktween.timing import Timing

OUTPUTS = list(next(f for f in fields(Options) if f.name == "output").metadata["choices"])


@dataclass(frozen=True)
class Settings:
    options: Options
    timing: Timing  # for gaps that have none of their own
    step: int
    cycle: range | None  # the frames that repeat
    selected_strokes: bool
    scope: str
    layers: str

    @classmethod
    def of(cls, scene: bpy.types.Scene, **overrides: Any) -> Settings:
        def value(name: str) -> Any:
            return overrides.get(name, getattr(scene.inktween, name))

        options = {option.name: value(option.name) for option in fields(Options)}
        options["weights"] = bpy.path.abspath(options["weights"])
        if value("step") < 1:
            raise InktweenError(f"step must be 1 or more, not {value('step')}")
        return cls(
            Options(**options),
            scene.inktween.timing.record(),
            value("step"),
            range(scene.frame_start, scene.frame_end + 1) if value("cycle") else None,
            value("selected_strokes"),
            value("scope"),
            value("layers"),
        )
