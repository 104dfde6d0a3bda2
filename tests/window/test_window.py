"""Runs scenarios.py in a real Blender window, from the installed zip."""

import ast
from pathlib import Path

import pytest

from .launch import COMMAND, Blender

HERE = Path(__file__).parent
SCENARIOS = [
    node.name
    for node in ast.parse((HERE / "scenarios.py").read_text()).body
    if isinstance(node, ast.FunctionDef) and node.decorator_list
]
pytestmark = pytest.mark.skipif(not COMMAND, reason="INKTWEEN_BLENDER names no Blender to run")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("window")


@pytest.fixture(scope="module")
def blender(extension_zip, folder):
    return Blender(folder, extension_zip)


@pytest.fixture(scope="module")
def played(blender):
    return blender.play(HERE / "scenarios.py")


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(played, name):
    outcomes, log = played
    assert name in outcomes, log
    assert not outcomes[name], outcomes[name]


def test_nothing_raises_while_drawing_or_between_events(played):
    assert "Traceback" not in played[1], played[1]


def test_the_command_fills_a_file_as_the_button_does(blender, played):
    filled = blender.run("--command", "inktween", "keys.blend", "-o", "filled.blend")
    assert filled.returncode == 0, filled.stdout
    compare = (
        "import sys, bpy; sys.path.append('.'); import shots; filled = shots.snapshot();"
        "bpy.ops.wm.open_mainfile(filepath='clicked.blend'); assert filled == shots.snapshot()"
    )
    compared = blender.run("-b", "filled.blend", "--python-exit-code", 1, "--python-expr", compare)
    assert compared.returncode == 0, compared.stdout
    missing = blender.run("--command", "inktween", "absent.blend", "-o", "other.blend")
    assert missing.returncode == 1 and "absent.blend" in missing.stdout
