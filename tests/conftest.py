import os
import platform
import subprocess
import sys
from functools import cache

import pytest

import build_addon

PLATFORM = {
    ("linux", "x86_64"): "linux-x64",
    ("win32", "AMD64"): "windows-x64",
    ("darwin", "arm64"): "macos-arm64",
}.get((sys.platform, platform.machine()))


@pytest.fixture(scope="session")
def extension_zip(tmp_path_factory):
    """Builds this platform's zip for a Python version, such as "3.11"."""
    if PLATFORM is None:
        pytest.skip("no zip is built for this platform")
    folder = tmp_path_factory.mktemp("zips")

    @cache
    def build(python):
        try:
            wheel = build_addon.build_wheel(folder / python)
            return build_addon.build_zip(python, PLATFORM, wheel, folder)
        except subprocess.CalledProcessError:
            if os.environ.get("CI"):
                raise
            pytest.skip("pip could not fetch the wheels for the zip")

    return build
