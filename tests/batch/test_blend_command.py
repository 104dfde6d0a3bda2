"""`inktween blend` on real files, in real Blender processes."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import bpy
import psutil
import pytest
from blender import shots
from inktween.batch.filler import Filler
from inktween.batch.tasks import Task
from inktween.cli import main

COMMAND = [sys.executable, "-m", "inktween", "blend", "--model", "none"]


@pytest.fixture(scope="module")
def shot(tmp_path_factory):
    """Two objects. Hero's keys slide on 1, 5, 9 and 10, and on 1 and 3 of a second layer."""
    path = tmp_path_factory.mktemp("made") / "shot.blend"
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    shots.add_object("Prop", Lines=shots.sliding([1, 3]))
    shots.add_object("Hero", Lines=shots.sliding([1, 5, 9, 10]), Hair=shots.sliding([1, 3]))
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return path


@pytest.fixture(autouse=True)
def _in_scratch_folder(shot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in/act 2").mkdir(parents=True)
    for name in ("a.blend", "act 2/a.blend", "b; $(é).blend", "a.blend1"):
        shutil.copy(shot, Path("in", name))


def run(*arguments):
    return main([*COMMAND[3:], *map(str, arguments)])


def generated(path, layer="Lines"):
    bpy.ops.wm.open_mainfile(filepath=str(Path(path).absolute()))
    return shots.generated(layer)


def report():
    files = json.loads(Path("report.json").read_text())["files"]
    return {
        Path(file["input"]).relative_to(Path("in").absolute()).as_posix(): file for file in files
    }


def statuses():
    return [file["status"] for file in report().values()]


def test_a_folder_is_mirrored_and_a_bad_file_stops_no_other(shot, capsys):
    Path("in/a cut.blend").write_bytes(shot.read_bytes()[:20_000])
    assert run("in", "-o", "in/out", "--jobs", 2, "--report", "report.json") == 1
    errors = capsys.readouterr().err.splitlines()
    assert "a cut.blend" in errors[0] and errors[1:] == ["inktween: 1 of 4 files failed"]
    for name in ("a.blend", "act 2/a.blend", "b; $(é).blend"):
        assert generated(Path("in/out", name)) == [2, 3, 4, 6, 7, 8]
        assert Path("in", name).read_bytes() == shot.read_bytes()
    assert shots.travelled(2, 1, 5) == pytest.approx(0.25, abs=0.01)
    assert not Path("in/out/a cut.blend").exists() and report()["a cut.blend"]["error"]

    gaps = report()["a.blend"]["gaps"]
    gaps = {(gap["object"], *gap["layers"], gap["first"], gap["last"]): gap for gap in gaps}
    done, skipped = gaps["Hero", "Lines", 1, 5], gaps["Hero", "Lines", 9, 10]
    assert (done["status"], done["frames"]) == ("done", [2, 3, 4])
    assert done["confidence"] > 0.5 and done["seconds"] > 0
    assert skipped["status"] == "skipped" and "room" in skipped["reason"]

    Path("in/a cut.blend").unlink()
    assert run("in", "-o", "in/out", "--report", "report.json") == 0
    assert statuses() == ["up to date"] * 3, "results inside the input folder are no inputs"


def test_filters_choose_the_gaps():
    filters = "--object", "Hero", "--layer", "Lines", "--frames", 6, 7
    assert run("in/a.blend", "-o", "one.blend", "--step", 2, *filters) == 0
    assert generated("one.blend") == [7] and not shots.generated("Hair")
    assert len(bpy.data.objects["Prop"].data.layers[0].frames) == 2


def test_a_dry_run_lists_gaps_and_writes_nothing(capsys):
    assert run("in/a.blend", "-o", "out", "--dry-run") == 0
    said = capsys.readouterr().out
    assert "would fill 4 gaps" in said and "Hero: Lines: 5 to 9: 3 to draw" in said
    assert not Path("out").exists()


def test_only_changes_are_filled_again_and_edited_results_are_spared(capsys):
    arguments = "in", "-o", "out", "--object", "Prop", "--report", "report.json"
    assert run(*arguments) == 0
    for path in ("in/a.blend", "out/act 2/a.blend"):
        generated(path)
        shots.nudge(5)
        bpy.ops.wm.save_as_mainfile(filepath=str(Path(path).absolute()))
    edited = Path("out/act 2/a.blend").read_bytes()
    assert run(*arguments) == 1
    assert statuses() == ["done", "failed", "up to date"]
    assert "--force" in capsys.readouterr().err and Path("out/act 2/a.blend").read_bytes() == edited
    assert run(*arguments, "--force") == 0
    assert statuses() == ["done"] * 3


def test_an_input_is_replaced_when_that_is_asked_for():
    assert run("in/a.blend", "-o", "in", "--overwrite-input", "--layer", "Hair") == 0
    assert generated("in/a.blend", "Hair") == [2]
    assert run("in/a.blend", "-o", "in", "--overwrite-input", "--layer", "Lines") == 0
    assert generated("in/a.blend") == [2, 3, 4, 6, 7, 8], "other settings are not up to date"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGINT for one process")
def test_an_interrupted_run_keeps_what_it_finished_and_resumes():
    for number in range(4):
        shutil.copy("in/a.blend", f"in/more{number}.blend")
    arguments = ["in", "-o", "out", "--report", "report.json"]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE) as process:
        assert b"filled" in process.stdout.readline()
        children = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130 and not any(child.is_running() for child in children)
    finished = statuses().count("done")
    assert finished and "not run" in statuses()
    with Path("out/.inktween-journal").open("a") as journal:
        journal.write('\n{"version": 1, "name": "cut o')
    assert run(*arguments) == 0
    assert statuses() == ["up to date"] * finished + ["done"] * (7 - finished)


def test_a_name_that_the_log_cannot_spell_is_no_failure():
    done = subprocess.run(
        [*COMMAND, "in/b; $(é).blend", "--dry-run"],
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
        capture_output=True,
    )
    assert done.returncode == 0 and rb"$(\xe9).blend: would fill" in done.stdout, done.stderr


def test_a_crash_fails_only_the_file_in_hand():
    task = Task(str(Path("in/a.blend").absolute()), str(Path("o.blend").absolute()), {}, {})
    others, filler = set(psutil.Process().children()), Filler()

    def crash(done, total):
        for child in set(psutil.Process().children()) - others:
            child.kill()

    outcome = filler.perform(task, crash)
    assert outcome.status == "failed" and "a.blend: Blender stopped" in outcome.error
    assert not Path("o.blend").exists()
    assert filler.perform(task).status == "done"
    filler.close()


def test_a_dask_cluster_takes_the_same_tasks():
    from distributed import LocalCluster

    Path("in/empty.blend").touch()
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        address = cluster.scheduler_address
        assert run("in", "-o", "out", "--scheduler", address, "--report", "report.json") == 1
        with cluster.get_client() as client:
            counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(counts) == 2 and min(counts.values()) > 0
    assert statuses() == ["done", "done", "done", "failed"]
    assert generated("out/act 2/a.blend") == [2, 3, 4, 6, 7, 8]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["in/a.blend"], "-o"),
        (["in/a.blend", "-o", "in/a.blend"], "--overwrite-input"),
        (["in", "-o", "in"], "--overwrite-input"),
        (["in", "-o", "all.blend"], "must be a folder"),
        (["in/a.blend", "in/act 2/a.blend", "-o", "out"], "would collide"),
        (["in", "-o", "in/a.blend1"], "is a file"),
        (["in", "-o", "out", "--jobs", "0"], "1 or more"),
        (["in", "-o", "out", "--frames", "5", "-3"], "ends before it starts"),
        (["in", "-o", "out", "--report", "in/a.blend"], "JSON"),
        (["in/missing.blend", "-o", "o.blend"], "missing.blend: "),
    ],
)
def test_a_bad_request_gets_one_line_and_changes_nothing(capsys, arguments, cause):
    before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
    assert run(*arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path: path.stat().st_mtime_ns for path in Path().rglob("*")} == before
