"""One task for each .blend file, and what becomes of it."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from inktween.errors import InktweenError
from inktween.files import about
from inktween.host import addon_module

Progress = Callable[[int, int], None]  # gaps done, and gaps in the file


@dataclass(frozen=True)
class Task:
    """Plain values only, so that it travels as JSON. Paths are absolute."""

    source: str
    target: str | None  # None for a dry run
    overrides: dict[str, Any]  # settings that replace the file's
    filters: dict[str, Any]  # `objects`, `layers` and `frames`, where given


@dataclass(frozen=True)
class Outcome:
    status: str  # "done", "planned", "up to date", "failed" or "not run"
    error: str = ""  # one line, which names the file
    seconds: float = 0.0
    gaps: list[dict[str, Any]] = field(default_factory=list)


def perform(task: Task, progress: Progress) -> Outcome:
    """Do a task in this process, which must be able to import bpy."""
    start = time.perf_counter()
    try:
        batch, target = addon_module("batch"), None if task.target is None else Path(task.target)
        filters = batch.Filters(**task.filters)
        records = batch.fill_file(Path(task.source), target, task.overrides, filters, progress)
    except InktweenError as error:
        return Outcome("failed", str(error))
    except Exception as error:  # Whatever goes wrong with one file, the others go on.
        return Outcome("failed", f"{task.source}: {type(error).__name__}: {error}")
    seconds = round(time.perf_counter() - start, 3)
    return Outcome("done" if target else "planned", "", seconds, list(map(asdict, records)))


def is_folder(inputs: Sequence[Path], out: Path) -> bool:
    """Whether results go into `out`, rather than being saved as it."""
    if out.is_dir() or out.suffix.lower() != ".blend":
        return True
    if len(inputs) > 1 or inputs[0].is_dir():
        raise InktweenError(f"{out}: must be a folder, for a folder or several files")
    return False


def find_files(inputs: Sequence[Path], out: Path | None) -> dict[Path, Path | None]:
    """Each .blend file, with its result's path. Folders are searched in depth, and mirrored."""
    names: dict[Path, Path] = {}
    for path in inputs:
        with about(path):
            found = _blends_in(path, out) if path.is_dir() else {path: Path(path.name)}
        names |= {source.absolute(): name for source, name in found.items()}
    if out is None:
        return dict.fromkeys(names)
    if not is_folder(inputs, out):
        return dict.fromkeys(names, out.absolute())
    for name, count in Counter(str(name).casefold() for name in names.values()).items():
        if count > 1:
            raise InktweenError(f"{count} inputs are named {name}, so their results would collide")
    return {source: out.absolute() / name for source, name in names.items()}


def _blends_in(folder: Path, out: Path | None) -> dict[Path, Path]:
    """Files by their paths within the folder, less hidden ones and an earlier run's results."""
    inner = out is not None and folder.resolve() in out.resolve().parents
    found = {
        path: path.relative_to(folder)
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() == ".blend" and not path.is_dir()
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
        if not (out and inner and path.resolve().is_relative_to(out.resolve()))
    }
    if not found:
        raise InktweenError("has no .blend files")
    return found


def check_inputs_are_safe(files: dict[Path, Path | None], *, in_place: bool) -> None:
    """Refuse a result that would replace an input, unless it is its own and that is allowed."""
    inputs = {_identity(source) for source in files if source.exists()}
    for source, target in files.items():
        if target is None or not target.exists() or _identity(target) not in inputs:
            continue
        if not (source.exists() and target.samefile(source)):
            raise InktweenError(
                f"{target}: is an input, and the result of {source} would replace it"
            )
        if not in_place:
            raise InktweenError(f"{target}: is an input; --overwrite-input allows replacing it")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
