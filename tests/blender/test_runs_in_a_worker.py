"""The worker process, and a file that changes while it computes."""

import contextlib
import os
import signal
import sys

import bpy
import numpy as np
import pytest
from inktween.errors import InktweenError
from inktween.networks import devices
from inktween.worker import WAITING, Worker, call_here, finish
from inktween_addon import engine
from inktween_addon.shots import landing
from inktween_addon.shots.planning import plan_scope
from inktween_addon.shots.running import CHANGED, Run
from inktween_addon.shots.timeline import ChangedError

from . import inside, shots
from .shots import add_object, sliding


def planned(**settings):
    run = Run(plan_scope(inside.shot(scope="RANGE", **settings), bpy.context.scene))
    finish(run.plan())
    return run


def land(run):
    with contextlib.closing(run):
        finish(run.prepare(disturbed=True))
        finish(run.land())


def test_a_worker_gives_the_same_frames_and_is_replaced_when_it_dies():
    add_object(Lines=sliding([1, 4]))
    shots.generate()
    expected = shots.snapshot()
    work = planned().compute(engine.worker().call)
    next(work)
    os.kill(engine.worker().pid, signal.SIGTERM)
    with pytest.raises(InktweenError, match="The engine stopped with status"):
        finish(work)
    assert shots.snapshot() == expected

    bpy.ops.inktween.clear(scope="RANGE")
    run = planned()
    finish(run.compute(engine.worker().call))
    land(run)
    engine.stop()
    assert shots.snapshot() == expected


def test_another_interpreter_reports_what_it_has(tmp_path):
    worker = Worker(sys.executable)
    assert finish(worker.call(devices.report)).startswith(f"Python {sys.version.split()[0]}")
    with pytest.raises(InktweenError, match="ZeroDivisionError"):
        finish(worker.call(divmod, 1, 0))
    worker.close()
    with pytest.raises(InktweenError, match="Cannot start"):
        Worker(str(tmp_path / "python"))


def test_a_large_reply_is_read_in_steps_and_arrives_whole():
    big = np.arange(100_000.0)
    sent = [big, {"again": big, "turned": big.reshape(100, -1).T}, np.arange(3), "text"]
    worker = Worker()
    reply, steps = worker.call(list, sent), []
    with contextlib.closing(worker), pytest.raises(StopIteration) as end:
        while True:
            steps.append(next(reply))
    np.testing.assert_equal(end.value.value, sent)
    assert len([step for step in steps if step is not WAITING]) == 2


def draw_between():
    shots.draw(shots.layer().frames.new(2).drawing, shots.flag())


def edit_a_key():
    shots.nudge(1)


def move_a_key():
    shots.layer().frames.move(1, 0)


def delete_a_key():
    shots.layer().frames.remove(1)


def add_a_pin():
    inside.pin(2, ((200, 500), (230, 500)))


@pytest.mark.parametrize("edit", [draw_between, edit_a_key, move_a_key, delete_a_key, add_a_pin])
def test_a_gap_that_changes_during_a_run_is_left_alone(edit):
    add_object(Lines=sliding([1, 4, 7])).name = "Before"
    run = planned()
    finish(run.compute(call_here))
    edit()
    bpy.context.object.name = "After"
    edited = shots.snapshot()
    land(run)
    assert shots.snapshot(range(5)) == {place: edited[place] for place in edited if place[1] < 5}
    assert shots.generated() == [5, 6]
    assert [record.reason for record in run.records[:2]] == [CHANGED, ""]


def test_an_inbetween_edited_after_the_run_was_ready_is_kept():
    add_object(Lines=sliding([1, 4, 7]))
    shots.generate()
    run = planned()
    finish(run.compute(call_here))
    finish(run.prepare(disturbed=True))
    shots.nudge(2)
    edited = shots.snapshot(range(5))
    land(run)
    assert shots.snapshot(range(5)) == edited
    assert [record.status for record in run.records[:2]] == ["skipped", "done"]


def test_a_large_run_lands_by_whole_gaps_and_keeps_what_is_edited_between_them(monkeypatch):
    monkeypatch.setattr(landing, "AT_ONCE", 3)
    add_object(Lines=sliding([1, 5, 9, 13]))
    shots.generate(step=2)
    run = planned()
    finish(run.compute(call_here))
    finish(run.prepare(disturbed=True))
    next(run.land())
    assert shots.generated() == [2, 3, 4, 7, 11]
    for number in (3, 7):  # one that has landed, and one that was about to be replaced
        shots.nudge(number)
    edited = shots.snapshot(range(10))
    land(run)
    assert shots.snapshot(range(10)) == edited
    assert shots.generated()[-3:] == [10, 11, 12]


@pytest.mark.parametrize("output", ["strokes", "raster"])
def test_until_it_lands_a_run_is_in_no_saved_file_and_survives_an_undo(output, tmp_path):
    add_object(Lines=sliding([1, 4]))
    shots.generate(output=output, step=2)
    for _ in range(2):
        bpy.ops.ed.undo_push()
    before, images = shots.snapshot(), len(bpy.data.images)
    for ending in (Run.close, land):
        run = planned(output=output)
        finish(run.compute(call_here))
        finish(run.prepare(disturbed=True))
        assert shots.snapshot() == before
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"), copy=True)
        with bpy.data.libraries.load(str(tmp_path / "shot.blend")) as (saved, _):
            assert (len(saved.images), saved.objects) == (images, ["Shot"])
        if ending is land:
            bpy.ops.ed.undo_push()
            bpy.ops.ed.undo()
        ending(run)
        assert len(bpy.data.images) == images * (1 + (ending is land))
    shots.reload(tmp_path / "shot.blend")
    assert (shots.generated(), len(bpy.data.images), inside.outdated()) == ([2, 3], 2 * images, [])


@pytest.mark.parametrize("computed", [False, True])
@pytest.mark.parametrize("upset", ["lock", "rename", "delete", "load"])
def test_nothing_is_written_to_what_has_taken_the_place(upset, computed, tmp_path):
    add_object(Lines=sliding([1, 4]))
    obj = shots.reload(tmp_path / "shot.blend")
    run = planned()
    if computed:
        finish(run.compute(call_here))
    if upset == "lock":
        shots.layer().lock = True
    elif upset == "rename":
        shots.layer().name = "Old"
        shots.add_layer(obj, "Lines", sliding([1, 4], (0, 10)))
    elif upset == "delete":
        bpy.data.objects.remove(obj)
        add_object(Lines=sliding([1, 4]))
    else:
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    before = shots.snapshot()
    with contextlib.suppress(ChangedError):
        if not computed:
            finish(run.compute(call_here))
        land(run)
    assert shots.snapshot() == before
