"""Operators, panels and the viewport tool.

Enabling the add-on must be quick, so these modules import `shots`, and numpy with it, only inside
the functions that need it.
"""

import bpy

from . import gap_list, generate, image_keys, match_points, panels, preferences, stored, watch

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (*preferences.CLASSES, *generate.CLASSES, *stored.CLASSES, *image_keys.CLASSES, *panels.CLASSES)
)


def register() -> None:
    _register_classes()
    panels.register_menus()
    watch.register()
    gap_list.register()
    match_points.register()


def unregister() -> None:
    match_points.unregister()
    gap_list.unregister()
    watch.unregister()
    panels.unregister_menus()
    _unregister_classes()
