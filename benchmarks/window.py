"""Times the add-on in a real window, from its installed zip.

    INKTWEEN_BLENDER=blender python -m benchmarks.window [SHOT.blend]

The shot's active object is used, at its playhead; by default it is the demo's.
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import build_addon
from tests.window.launch import Blender


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shot", nargs="?", type=Path)
    parser.add_argument("--platform", choices=list(build_addon.PLATFORMS), default="linux-x64")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if args.shot:
            shutil.copy(args.shot, folder / "inktween_demo.blend")
        else:
            subprocess.run([sys.executable, "-m", "inktween", "demo", "-o", folder], check=True)
        wheel = build_addon.build_wheel(folder)
        blender = Blender(
            folder, lambda py: build_addon.build_zip(py, args.platform, wheel, folder)
        )
        outcomes, log = blender.play(Path(__file__).with_name("window_scenario.py"))
    if any(outcomes.values()) or not outcomes:
        raise SystemExit("\n".join([log, *outcomes.values()]))
    print(*(line for line in log.splitlines() if line.startswith("|")), sep="\n")


if __name__ == "__main__":
    main()
