"""Runs the engine in a process of its own, so that a window stays responsive and survives it.

Blender allows no threads, and pipes cannot be polled on every platform. So calls and replies are
files in a private folder, and the worker's standard input only says which call is next. When that
input closes, as it does if Blender dies, the worker ends.

This file is also the worker's script, which must start where `inktween` cannot be imported yet.
"""

from __future__ import annotations

import contextlib
import importlib.util
import io
import itertools
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
# Work in steps. It yields WAITING while only the worker is busy, and None between its own steps.
Pending = Generator[Any, None, T]
WAITING = True
PROTOCOL = 4  # In protocol 5, NumPy 2 writes arrays that the NumPy of Blender 4.5 cannot read.
LARGE = 100_000  # bytes


def call_here(function: Callable[..., T], *arguments: Any) -> Pending[T]:
    """`Worker.call`, in this process."""
    yield from ()
    return function(*arguments)


def preload(module: str) -> None:
    importlib.import_module(module)


def finish(work: Pending[T]) -> T:
    """Take all the steps now."""
    while True:
        try:
            if next(work) is WAITING:
                time.sleep(0.002)
        except StopIteration as end:
            return end.value


class Worker:
    """A process that serves calls in order. `interpreter` is a Python other than this one."""

    def __init__(self, interpreter: str = "") -> None:
        from inktween.errors import InktweenError

        self.interpreter = interpreter
        self._directory = tempfile.TemporaryDirectory(
            prefix="inktween-", ignore_cleanup_errors=True
        )
        self._folder = Path(self._directory.name)
        self._tickets = itertools.count()
        environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
        environment.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin.
        if not interpreter:
            environment["PYTHONPATH"] = os.pathsep.join(sys.path)
        weights = str(importlib.import_module("inktween.weights").__file__)
        command = [interpreter or sys.executable, "-P", __file__, str(self._folder), weights]
        try:
            with (self._folder / "log").open("wb") as log:
                self._process = subprocess.Popen(
                    command,
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    env=environment,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        except OSError as error:
            self._directory.cleanup()
            raise InktweenError(f"Cannot start {command[0]}: {error.strerror}") from None

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[..., T], *arguments: Any) -> Pending[T]:
        """Queue a call to a module's function at once; run the result to wait for its value."""
        ticket = next(self._tickets)
        if self.alive:
            _store(self._folder / f"{ticket}.call", (function, arguments))
            assert self._process.stdin
            with contextlib.suppress(OSError):  # It died just now, which waiting reports.
                self._process.stdin.write(b"%d\n" % ticket)
        return self._wait(self._folder / f"{ticket}.reply")

    def _wait(self, reply: Path) -> Pending[Any]:
        from inktween.errors import InktweenError

        while not reply.exists():
            if not self.alive:
                raise InktweenError(self._obituary())
            yield WAITING
        failure, value = yield from _take(reply)
        if failure:
            raise InktweenError(failure) from RuntimeError(value)
        return value

    def _obituary(self) -> str:
        log = self._folder / "log"
        said = log.read_text(errors="replace").strip().splitlines()[-1:] if log.exists() else []
        return ": ".join([f"The engine stopped with status {self._process.returncode}", *said])

    def close(self) -> None:
        """End the process now, whatever it is doing."""
        self._process.kill()
        self._process.communicate()
        self._directory.cleanup()


class _Packer(pickle.Pickler):
    """Sets large arrays aside, so that a window can read them one by one."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, PROTOCOL)
        self.arrays: dict[int, Any] = {}

    def persistent_id(self, part: Any) -> int | None:
        if type(part).__name__ != "ndarray" or part.nbytes < LARGE:  # NumPy is slow to import.
            return None
        self.arrays[id(part)] = part
        return id(part)


class _Unpacker(pickle.Unpickler):
    arrays: dict[int, Any]

    def persistent_load(self, key: int) -> Any:
        return self.arrays[key]


def _store(path: Path, value: Any) -> None:
    packer = _Packer(rest := io.BytesIO())
    packer.dump(value)
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        for part in (list(packer.arrays), *packer.arrays.values()):
            pickle.dump(part, file, PROTOCOL)
        file.write(rest.getbuffer())
    partial.replace(path)


def _take(path: Path) -> Pending[Any]:
    with path.open("rb") as file:
        arrays = {}
        for key in pickle.load(file):
            arrays[key] = pickle.load(file)
            yield
        unpacker = _Unpacker(file)
        unpacker.arrays = arrays
        value = unpacker.load()
    path.unlink()
    return value


def _import_from(name: str, init_file: Path) -> None:
    """Import the caller's own copy of a package, and none of the libraries that lie beside it."""
    spec = importlib.util.spec_from_file_location(name, init_file)
    assert spec and spec.loader
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def _serve(folder: Path, weights_file: Path) -> None:
    _import_from("inktween", Path(__file__).with_name("__init__.py"))
    _import_from("inktween.weights", weights_file)
    from inktween.errors import InktweenError

    for line in sys.stdin:
        ticket = int(line)
        try:
            function, arguments = finish(_take(folder / f"{ticket}.call"))
            reply = ("", function(*arguments))
        except Exception as error:
            named = "" if isinstance(error, InktweenError) else f"{type(error).__name__}: "
            reply = (f"{named}{error}", traceback.format_exc())
        _store(folder / f"{ticket}.reply", reply)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), Path(sys.argv[2]))
