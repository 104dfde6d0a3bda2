import pytest


@pytest.fixture(scope="package", autouse=True)
def addon():
    import inktween_addon

    inktween_addon.register()
    yield
    inktween_addon.unregister()


@pytest.fixture(autouse=True)
def empty_file(addon):
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
