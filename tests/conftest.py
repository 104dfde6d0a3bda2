import os
import subprocess
from functools import cache

import pytest

import build_addon


@pytest.fixture(scope="session")
def extension_zip(tmp_path_factory):
    """Builds this platform's zip for a Python version, such as "3.11"."""
    if build_addon.HERE is None:
        pytest.skip("no zip is built for this platform")
    folder = tmp_path_factory.mktemp("zips")

    @cache
    def build(python):
        try:
            wheel = build_addon.build_wheel(folder / python)
            return build_addon.build_zip(python, build_addon.HERE, wheel, folder)
        except subprocess.CalledProcessError:
            if os.environ.get("CI"):
                raise
            pytest.skip("pip could not fetch the wheels for the zip")

    return build
