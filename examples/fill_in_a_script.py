"""Refill the active object of a .blend file on twos, slowing into each key.

With the bpy module:  python fill_in_a_script.py IN.blend OUT.blend
In Blender, with the extension enabled, the lines of `refill` are all that is needed.
"""

import sys
from pathlib import Path

import bpy


def refill() -> None:
    bpy.context.scene.inktween.timing.kind = "SLOW_IN"
    bpy.ops.inktween.generate(scope="RANGE", step=2)


if __name__ == "__main__":
    import inktween_addon

    source, target = (str(Path(name).absolute()) for name in sys.argv[1:])
    inktween_addon.register()
    try:
        bpy.ops.wm.open_mainfile(filepath=source, use_scripts=False)
        refill()
        bpy.ops.wm.save_as_mainfile(filepath=target)
    finally:
        inktween_addon.unregister()
