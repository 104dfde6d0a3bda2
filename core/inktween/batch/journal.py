"""What earlier runs put in a folder, so that a run resumes and spares results that were edited."""

from __future__ import annotations

import contextlib
import hashlib
import json
from pathlib import Path
from typing import Any

from inktween.batch.tasks import Outcome, Task
from inktween.errors import InktweenError
from inktween.files import about

NAME = ".inktween-journal"
VERSION = 1


class Journal:
    """One line of JSON for each finished file. Files are known by content, so they can be moved."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder.absolute(), folder / NAME
        self._entries: dict[str, dict[str, Any]] = {}
        self._inputs: dict[str, str] = {}
        with about(self._path):
            for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
                entry = _parsed(line)
                if entry.get("version", 0) > VERSION:
                    raise InktweenError(f"format {entry['version']} is from a newer Inktween")
                self._entries[entry.get("name", "")] = entry

    def settled(self, task: Task, *, force: bool) -> Outcome | None:
        """The outcome of a task that need not run, or must not. Ask before running it."""
        assert task.target
        # Noted now: an input that is saved during the run must not count as filled.
        source = self._inputs[task.source] = _digest(task.source)
        entry = self._entries.get(self._name(task))
        if force or not entry or not source or not (result := _digest(task.target)):
            return None
        in_place = Path(task.source).samefile(task.target)
        if result != entry["result"] and not in_place:
            error = f"{task.target}: was changed after Inktween wrote it; --force replaces it"
            return Outcome("failed", error)
        same = source == entry["result" if in_place else "source"]
        return (
            Outcome("up to date", gaps=entry["gaps"])
            if same and entry["settings"] == _settings(task)
            else None
        )

    def add(self, task: Task, outcome: Outcome) -> None:
        entry = {
            "version": VERSION,
            "name": self._name(task),
            "source": self._inputs[task.source],
            "result": _digest(task.target),
            "settings": _settings(task),
            "gaps": outcome.gaps,
        }
        with about(self._path), self._path.open("a") as file:
            file.write("\n" + json.dumps(entry))  # A new line first, in case the last was cut off.

    def _name(self, task: Task) -> str:
        return Path(task.target or "").relative_to(self._folder).as_posix()


def _parsed(line: bytes) -> dict[str, Any]:
    try:
        entry = json.loads(line)
    except ValueError:
        return {}  # A line that was cut off only means that its file is filled again.
    return entry if isinstance(entry, dict) else {}


def _settings(task: Task) -> str:
    return json.dumps(
        [task.overrides, task.filters, _digest(task.overrides.get("weights"))], sort_keys=True
    )


def _digest(path: str | None) -> str:
    """Of a file's content; "" if it cannot be read, which filling it will report."""
    with contextlib.suppress(OSError), Path(path or "").open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
