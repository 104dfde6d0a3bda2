"""What tests ask of the add-on where no operator tells."""

import bpy
import numpy as np
from inktween.pins import Pins
from inktween_addon.shots import planning
from inktween_addon.shots.gaps import Shot
from inktween_addon.shots.settings import Settings

from . import shots


def shot(**settings):
    return Shot(bpy.context.view_layer.objects.active, Settings.of(bpy.context.scene, **settings))


def gap(frame):
    return planning.gap_in_view(shot(), frame)


def outdated():
    return [state.bounds for state in planning.survey(shot()) if state.outdated]


def why_nothing():
    return planning.why_nothing(planning.tasks_in_scope(shot(), bpy.context.scene))


def pin(frame, *ends, middle=None):
    """Set the pins of the gap at a frame, each given as its two ends in pixels."""
    pins = Pins.of(shots.in_space(ends))
    if middle is not None:
        pins.middles[0] = shots.in_space(middle)
    gap(frame).store_pins(pins)


def pinned(frame):
    found = gap(frame).pins
    return np.round(shots.in_pixels(found[1].ends), 2).tolist() if found else []
