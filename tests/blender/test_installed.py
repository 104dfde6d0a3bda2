"""What users install: the extension's zip, and the command."""

import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import bpy
from packaging.requirements import Requirement
from PIL import Image

from . import shots

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
IN_A_CLEAN_PROFILE = """
import os, sys, importlib.util, bpy
archive, tests, profile = sys.argv[1:]
assert not any(map(importlib.util.find_spec, ["inktween", "scipy", "cv2", "onnxruntime", "PIL"]))
install = bpy.ops.extensions.package_install_files
install(filepath=archive, repo="user_default", enable_on_install=True)
assert not {"scipy", "cv2", "inktween.strokes"} & sys.modules.keys()
sys.path.append(tests)
import shots
shots.add_object(Lines=shots.sliding([1, 5]))
for output in ("raster", "traced", "strokes"):
    assert shots.generate(output=output, model="refine") == {"FINISHED"}
assert shots.generated() == [2, 3, 4] and abs(shots.travelled(3, 1, 5) - 0.5) < 0.01
for name in ("inktween", "scipy", "cv2", "onnxruntime"):
    assert sys.modules[name].__file__.startswith(profile), name
assert bpy.ops.inktween.check_interpreter() == {"FINISHED"}
bpy.ops.preferences.addon_disable(module="bl_ext.user_default.inktween")
print("Generated from the zip", flush=True)
os._exit(0)
"""


def with_requirements(name):
    yield (distribution := metadata.distribution(name))
    for requirement in map(Requirement, distribution.requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield from with_requirements(requirement.name)


def blender_alone(folder):
    """An environment with bpy and what that requires, so that nothing masks a missing wheel."""
    venv.create(folder)
    places = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
    for distribution in with_requirements("bpy"):
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            link = Path(places["purelib"], top)
            if not link.exists():
                link.symlink_to(distribution.locate_file(top))
    return Path(places["scripts"], "python")


def test_the_zip_is_valid_and_generates_in_a_clean_profile(extension_zip, tmp_path):
    archive = extension_zip(PYTHON)
    names = zipfile.ZipFile(archive).namelist()
    assert not [name for name in names if name.startswith(("wheels/numpy", "wheels/torch"))]
    validator = Path(bpy.utils.system_resource("SCRIPTS"), "addons_core/bl_pkg/cli/blender_ext.py")
    subprocess.run([sys.executable, validator, "validate", archive], check=True)

    profile = tmp_path / "profile"
    profile.mkdir()
    python = blender_alone(tmp_path / "environment")
    result = subprocess.run(
        [python, "-I", "-c", IN_A_CLEAN_PROFILE, archive, Path(__file__).parent, profile],
        env={**os.environ, "BLENDER_USER_RESOURCES": str(profile)},
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert "Generated from the zip" in result.stdout, result.stdout + result.stderr
    assert "CPU only" in result.stdout


def test_the_demo_writes_a_shot_and_a_gif_and_replaces_nothing(tmp_path):
    (tmp_path / "inktween_demo.blend").write_text("drawn on")
    subprocess.run(
        [sys.executable, "-m", "inktween", "demo"], cwd=tmp_path, check=True, timeout=180
    )
    assert (tmp_path / "inktween_demo.blend").read_text() == "drawn on"
    with Image.open(tmp_path / "inktween_demo_2.gif") as gif:
        assert gif.n_frames == 24
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "inktween_demo_2.blend"))
    for name in ("Lines", "Fills"):
        assert shots.numbers(name) == list(range(1, 25))
        assert len(shots.generated(name)) == 21
