"""A Blender process that takes tasks one after another. If it crashes, only one file fails.

Tasks go to its standard input and messages come from its output, each as one line of JSON.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict
from typing import Any, NoReturn

from inktween.batch.tasks import Outcome, Progress, Task, perform

MARK = "\x1einktween "  # Starts each message, among all that Blender prints.


def blender_program() -> str:
    """The Blender that this runs in, or "" in a plain Python, with or without the bpy module."""
    program = sys.modules["bpy"].app.binary_path if "bpy" in sys.modules else ""
    return "" if program == sys.executable else program


class Filler:
    def __init__(self, threads: int = 1) -> None:
        count = os.environ.get("OMP_NUM_THREADS") or str(max(threads, 1))
        self._environment = {
            "OMP_NUM_THREADS": count,
            "OPENCV_FOR_THREADS_NUM": count,
            "OPENBLAS_NUM_THREADS": "1",  # Our matrices are small, and its idle threads spin.
            **os.environ,
        }
        self._process: subprocess.Popen[str] | None = None

    def perform(self, task: Task, progress: Progress = lambda done, total: None) -> Outcome:
        process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        with contextlib.suppress(OSError):  # It has died, which is reported below.
            print(json.dumps(asdict(task)), file=process.stdin, flush=True)
        last_words = ""
        for line in process.stdout:
            said, marked, message = line.partition(MARK)
            last_words = said.strip() or last_words
            if marked and isinstance(content := json.loads(message), dict):
                return Outcome(**content)
            if marked:
                progress(*content)
        status = process.wait()
        self.close()
        error = f"{task.source}: Blender stopped with status {status}"
        return Outcome("failed", f"{error}: {last_words}" if last_words else error)

    def stop(self) -> None:
        """End the task in hand, from any thread."""
        if process := self._process:
            process.kill()

    def close(self) -> None:
        """End the process, after letting an idle one clear its temporary files."""
        process, self._process = self._process, None
        if process:
            process.communicate()

    def _start(self) -> subprocess.Popen[str]:
        program = blender_program()
        host = [program, "--command"] if program else [sys.executable, "-P", "-m"]
        return subprocess.Popen(
            [*host, "inktween", "filler"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=self._environment,
            encoding="utf-8",
            errors="replace",
        )


def serve() -> NoReturn:
    """The process's own side. It ends when its input does, as when the batch is killed."""

    def send(content: Any) -> None:
        print(MARK + json.dumps(content), flush=True)

    for line in sys.stdin:
        send(asdict(perform(Task(**json.loads(line)), lambda *counts: send(counts))))
    if "bpy" in sys.modules:
        shutil.rmtree(sys.modules["bpy"].app.tempdir, ignore_errors=True)
    os._exit(0)  # Blender 4.5 hangs in an ordinary exit while classes are registered.
