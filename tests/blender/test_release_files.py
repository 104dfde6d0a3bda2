"""A file that Inktween 0.1.0 filled and saved, in Blender 4.5.

Its keys are `sliding([1, 4, 8, 11, 13])`, the first two with vertex weights. The first gap has a
bent pin, the second a timing of its own and the last a raster frame. Frame 9 was then edited.
"""

from pathlib import Path

import bpy
import pytest

from . import inside, shots


@pytest.fixture(autouse=True)
def released(empty_file):
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).with_name("release_0_1.blend")))


def test_its_inbetweens_are_still_untouched_and_up_to_date():
    assert inside.outdated() == [(9, 11)]
    kept = shots.snapshot({1, 4, 8, 9, 11, 13})
    bpy.ops.inktween.clear(scope="RANGE")
    assert shots.snapshot() == kept
    assert not [image for image in bpy.data.images if image.packed_file]


def test_its_pins_and_timing_steer_a_rerun():
    assert inside.pinned(2) == [[[200, 500], [230, 500]]]
    assert inside.gap(2).pins[1].middles[0] == pytest.approx(shots.in_space((215, 480)))
    assert [inside.gap(frame).timing.kind for frame in (2, 5)] == ["SINE", "SLOW_IN"]
    shots.generate()
    assert shots.generated() == [2, 3, 5, 6, 7, 9, 10, 12] and inside.outdated() == []
    assert shots.travelled(6, 4, 8) == pytest.approx(0.75, abs=0.005)
