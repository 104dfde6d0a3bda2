"""Times the add-on in a real window, from its installed zip.

    INKTWEEN_BLENDER=blender python -m benchmarks.window [SHOT.blend]

Clicks and drags are timed on the shot's active object, at its playhead; by default the demo's.
Then a key is pressed all through long runs on generated shots, and its longest wait is noted.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import build_addon
from tests.window.launch import Blender

WINDOW = (640, 480)  # Small, since software OpenGL takes about 150 ms to draw a large viewport.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shot", nargs="?", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if args.shot:
            shutil.copy(args.shot, folder / "inktween_demo.blend")
        else:
            subprocess.run([sys.executable, "-m", "inktween", "demo", "-o", folder], check=True)
        wheel = build_addon.build_wheel(folder)
        blender = Blender(
            folder, lambda py: build_addon.build_zip(py, build_addon.HERE or "", wheel, folder)
        )
        os.sync()  # Or the disk would still be writing the installation, and stall the first runs.
        outcomes, log = blender.play(Path(__file__).with_name("window_scenario.py"), WINDOW)
    if any(outcomes.values()) or not outcomes:
        raise SystemExit("\n".join([log, *outcomes.values()]))
    rows = (line for line in log.splitlines() if line.startswith("|"))
    print(*(row if row != "|" else "" for row in rows), sep="\n")


if __name__ == "__main__":
    main()
