"""The add-on's preferences: which Python runs the engine."""

from contextlib import closing
from typing import Any

from bpy.props import StringProperty
from bpy.types import AddonPreferences, Context, Operator
from inktween.errors import InktweenError
from inktween.worker import Pending, Worker

from .. import engine
from .base import redraw
from .stepped import Stepped

_found = ""  # by the last check


def _forget(preferences: Any = None, context: Context | None = None) -> None:
    global _found
    _found = ""


class INKTWEEN_OT_check_interpreter(Stepped, Operator):
    """Start that Python and report whether it can run the engine, and on which GPU"""

    bl_idname = "inktween.check_interpreter"
    bl_label = "Check"

    def steps(self, context: Context) -> Pending[set[str]]:
        from inktween.networks import devices

        global _found
        _found = "Checking..."
        try:
            with closing(Worker(engine.interpreter())) as worker:
                _found = yield from worker.call(devices.report)
        except InktweenError as error:
            _found = f"Not a working Python 3.11 or later. {error}"
        except GeneratorExit:
            _forget()
            raise
        finally:
            redraw("PREFERENCES")
        self.report({"INFO"}, _found)
        return {"FINISHED"}


class InktweenPreferences(AddonPreferences):
    bl_idname = engine.__package__

    interpreter: StringProperty(
        name="Python Interpreter",
        description="A Python with PyTorch and Inktween's libraries, to run the networks on a "
        "CUDA GPU. Leave empty to use Blender's own, on the CPU",
        subtype="FILE_PATH",
        update=_forget,
    )

    def draw(self, context: Context) -> None:
        row = self.layout.split(factor=0.85)
        row.prop(self, "interpreter", placeholder="Blender's own")
        row.operator(INKTWEEN_OT_check_interpreter.bl_idname)
        if _found:
            self.layout.label(text=_found, icon="INFO")


CLASSES = (INKTWEEN_OT_check_interpreter, InktweenPreferences)
