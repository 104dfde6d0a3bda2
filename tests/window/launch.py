"""A real Blender with the zip installed in a clean profile.

INKTWEEN_BLENDER is the command that starts it, on a screen of at least 1600 x 1000.
"""

import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).parent
COMMAND = shlex.split(os.environ.get("INKTWEEN_BLENDER", "").replace(os.sep, "/"))


class Blender:
    """`folder` gets all that Blender needs, since it may not see this checkout."""

    def __init__(self, folder: Path, zip_for_python: Callable[[str], Path]) -> None:
        self.folder = folder
        (folder / "profile").mkdir()
        asked = self.run(
            "-b", "--python-expr", "import sys; print('Py=%d.%d' % sys.version_info[:2])"
        )
        archive = zip_for_python(asked.stdout.rpartition("Py=")[2].split()[0])
        done = self.run(
            "--command", "extension", "install-file", "-r", "user_default", "-e", archive
        )
        assert done.returncode == 0, done.stdout

    def run(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*COMMAND, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, "BLENDER_USER_RESOURCES": str(self.folder / "profile")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1200,
        )

    def play(
        self, script: Path, size: tuple[int, int] = (1600, 1000)
    ) -> tuple[dict[str, str], str]:
        """Each of a script's scenarios with its traceback, empty if it passed; and the log."""
        for each in (script, HERE / "pen.py", HERE.parent / "blender" / "shots.py"):
            shutil.copy(each, self.folder)
        window = ("--enable-event-simulate", "-p", 0, 0, *size)
        log = self.run(*window, "--python", script.name).stdout
        outcomes = self.folder / "outcomes.json"
        return json.loads(outcomes.read_text()) if outcomes.exists() else {}, log
