"""Runs scenarios.py in a real Blender window, from the installed zip.

INKTWEEN_BLENDER is the command that starts Blender, on a screen of at least 1600 x 1000.
"""

import ast
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
BLENDER = shlex.split(os.environ.get("INKTWEEN_BLENDER", ""))
SCENARIOS = [
    node.name
    for node in ast.parse((HERE / "scenarios.py").read_text()).body
    if isinstance(node, ast.FunctionDef) and node.decorator_list
]
pytestmark = pytest.mark.skipif(not BLENDER, reason="INKTWEEN_BLENDER names no Blender to run")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds all that Blender needs, since it may not see this checkout."""
    made = tmp_path_factory.mktemp("window")
    (made / "profile").mkdir()
    for script in (HERE / "pen.py", HERE / "scenarios.py", HERE.parent / "blender" / "shots.py"):
        shutil.copy(script, made)
    return made


@pytest.fixture(scope="module")
def blender(extension_zip, folder):
    def run(*arguments):
        return subprocess.run(
            [*BLENDER, *map(str, arguments)],
            cwd=folder,
            env={**os.environ, "BLENDER_USER_RESOURCES": str(folder / "profile")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )

    asked = run("-b", "--python-expr", "import sys; print('Python=%d.%d' % sys.version_info[:2])")
    python = asked.stdout.rpartition("Python=")[2].split()[0]
    archive = extension_zip(python)
    installed = run("--command", "extension", "install-file", "-r", "user_default", "-e", archive)
    assert installed.returncode == 0, installed.stdout
    return run


@pytest.fixture(scope="module")
def played(blender, folder):
    window = ("--enable-event-simulate", "-p", 0, 0, 1600, 1000)
    log = blender(*window, "--python", "scenarios.py").stdout
    outcomes = folder / "outcomes.json"
    return json.loads(outcomes.read_text()) if outcomes.exists() else {}, log


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(played, name):
    outcomes, log = played
    assert name in outcomes, log
    assert not outcomes[name], outcomes[name]


def test_nothing_raises_while_drawing_or_between_events(played):
    assert "Traceback" not in played[1], played[1]


def test_the_command_fills_a_file_as_the_button_does(blender, played, folder):
    filled = blender("--command", "inktween", "keys.blend", "-o", "filled.blend")
    assert filled.returncode == 0, filled.stdout
    compare = (
        "import sys, bpy; sys.path.append('.'); import shots; filled = shots.snapshot();"
        "bpy.ops.wm.open_mainfile(filepath='clicked.blend'); assert filled == shots.snapshot()"
    )
    compared = blender("-b", "filled.blend", "--python-exit-code", 1, "--python-expr", compare)
    assert compared.returncode == 0, compared.stdout
    missing = blender("--command", "inktween", "absent.blend", "-o", "other.blend")
    assert missing.returncode == 1 and "absent.blend" in missing.stdout
