"""The engine's one way to the add-on, for the commands that open .blend files."""

from __future__ import annotations

import importlib
from types import ModuleType

from inktween.errors import InktweenError

# An enabled extension puts its own name here, so that there is one add-on in the process.
addon_package = "inktween_addon"


def addon_module(name: str) -> ModuleType:
    try:
        import bpy  # noqa: F401
    except ImportError as error:
        raise InktweenError(
            f"this needs Blender ({error}): install Inktween with its [blender] extra, on Python "
            "3.11 or 3.13, or install the extension and run `blender --command inktween`"
        ) from None
    return importlib.import_module(f"{addon_package}.{name}")
