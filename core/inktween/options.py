"""Each option's one name, default and description, for the panel, the command line and Python."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from inktween.errors import InktweenError


def _choice(default: str, description: str, **choices: str) -> Any:
    return field(default=default, metadata={"description": description, "choices": choices})


@dataclass(frozen=True)
class Options:
    """How inbetweens are made. Field metadata holds `description` and, for enums, `choices`."""

    model: str = _choice(
        "refine",
        "How the keys are matched and the frames finished",
        none="No network: shape matching, a thin-plate spline and dense flow",
        refine="Trained matching and motion refinement",
        sain="Redraw each frame with the synthesis network; for raster and traced output",
    )
    output: str = _choice(
        "strokes",
        "What the inbetweens are made of",
        strokes="The keys' own strokes, moved and blended",
        traced="Centre-line strokes traced from raster frames",
        raster="Pictures with alpha",
    )
    path: str = _choice(
        "arcs",
        "The way that lines travel from key to key",
        arcs="Parts turn, keeping their length and area",
        straight="Every point takes the shortest way",
        smooth="Arcs that also run through the neighbouring keys without a kink",
    )
    matcher: str = _choice(
        "inktween",
        "What finds the matches between the keys",
        inktween="The model's own matcher",
        gluestick="GlueStick, if you have installed it; for non-commercial use only",
    )
    device: str = _choice(
        "auto",
        "Where the networks run",
        auto="A CUDA GPU when PyTorch finds one, else the CPU",
        cpu="The CPU; needs no PyTorch",
        cuda="A CUDA GPU, through PyTorch",
    )
    weights: str = field(
        default="",
        metadata={"description": "Your own weights for the model (.safetensors or .onnx)"},
    )

    def __post_init__(self) -> None:
        for option in fields(self):
            value, choices = getattr(self, option.name), option.metadata.get("choices")
            if choices and value not in choices:
                raise InktweenError(
                    f"{option.name} must be one of {', '.join(choices)}, not {value!r}"
                )
