"""Simulated input for a Blender window. Each action is a generator, stepped between events."""

import importlib
import json
import os
import sys
import time
import traceback
from pathlib import Path

import bpy
import numpy as np
import shots
from bpy_extras import view3d_utils
from mathutils import Vector

PATIENCE = 60  # seconds
_scenarios = []


def addon(module):
    return importlib.import_module(f"bl_ext.user_default.inktween.{module}")


def window():
    return bpy.context.window_manager.windows[0]


def area():
    return max((a for a in window().screen.areas if a.type == "VIEW_3D"), key=lambda a: a.width)


def region(kind="WINDOW"):
    return next(each for each in area().regions if each.type == kind)


def in_viewport(kind="WINDOW"):
    return bpy.context.temp_override(window=window(), area=area(), region=region(kind))


def tool():
    return window().workspace.tools.from_space_view3d_mode(bpy.context.mode).idname


def in_window(pixel):
    """From the viewport's pixels."""
    return np.add(pixel, (region().x, region().y))


def on_screen(pixel):
    """Where a place on the active object's drawing is in the window."""
    point = bpy.context.view_layer.objects.active.matrix_world @ Vector(shots.in_space(pixel))
    return in_window(view3d_utils.location_3d_to_region_2d(region(), region().data, point))


def send(kind, value, place, **modifiers):
    window().event_simulate(kind, value, x=round(place[0]), y=round(place[1]), **modifiers)


def pause(steps=2):
    for _ in range(steps):
        yield


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        yield


def hover(place):
    for wiggle in (1, 0):
        send("MOUSEMOVE", "NOTHING", (place[0] + wiggle, place[1]))
        yield


def press(key, place=None, **modifiers):
    place = in_window((300, 300)) if place is None else place
    yield from hover(place)
    for value in ("PRESS", "RELEASE"):
        send(key, value, place, **modifiers)
        yield


def drag(*places, release=True, steps=3):
    yield from hover(places[0])
    send("LEFTMOUSE", "PRESS", places[0])
    yield
    for place in shots.path(*places, count=steps)[1:]:
        send("MOUSEMOVE", "NOTHING", place)
        yield
    if release:
        send("LEFTMOUSE", "RELEASE", places[-1])
        yield from pause()


def open_sidebar():
    area().spaces.active.show_region_ui = True
    yield from until(
        lambda: region("UI").width > 1 and region("UI").active_panel_category != "UNSUPPORTED"
    )
    region("UI").active_panel_category = "Inktween"
    region("UI").tag_redraw()
    yield from pause()


_buttons = {}


def _operator_at(place):
    yield from hover(place)
    with in_viewport("UI"):
        copy = bpy.ops.ui.copy_python_command_button
        if not (copy.poll() and copy() == {"FINISHED"}):
            return ""
    return bpy.context.window_manager.clipboard.removeprefix("bpy.ops.").partition("(")[0]


def click(operator):
    """Find an operator's button in the sidebar, and click it."""
    side, scale = region("UI"), bpy.context.preferences.system.ui_scale
    heights = range(side.y + side.height - round(40 * scale), side.y, -round(18 * scale))
    places = [(side.x + side.width * across, y) for y in heights for across in (0.3, 0.7)]
    for place in [*_buttons.get(operator, ()), *places]:
        if (yield from _operator_at(place)) == operator:
            _buttons[operator] = [place]
            yield from press("LEFTMOUSE", place)
            return
    raise AssertionError(f"the sidebar has no button for {operator}")


def idle():
    yield from until(lambda: not window().modal_operators)
    yield


def undo(redo=False):
    yield from press("Z", ctrl=True, shift=redo)
    yield


def scenario(function):
    _scenarios.append(function)
    return function


def _play():
    outcomes = {}
    for function in _scenarios:
        try:
            yield from function()
            outcomes[function.__name__] = ""
        except Exception:
            outcomes[function.__name__] = traceback.format_exc()
        Path("outcomes.json").write_text(json.dumps(outcomes))
    sys.stdout.flush()
    os._exit(0)


def play():
    """Run the scenarios, write outcomes.json, and quit."""
    preferences = bpy.context.preferences
    preferences.view.show_splash = preferences.view.show_tooltips = False
    preferences.view.smooth_view = 0
    preferences.system.viewport_aa = "OFF"  # Software OpenGL is slow.
    steps = _play()
    bpy.app.timers.register(lambda: next(steps) or 0.01, first_interval=0.5, persistent=True)
