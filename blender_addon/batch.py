"""Filling a .blend file with no window."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
from inktween.errors import InktweenError
from inktween.files import about, replacing, writable_folder
from inktween.worker import Pending, finish

from . import engine, properties
from .compat import STROKE_FILL_ATTRIBUTES, STROKE_FILLS, STROKE_FILLS_SINCE, pencils
from .shots.drawings import read_values
from .shots.gaps import LinkedError, Shot
from .shots.planning import EVER, between, plan
from .shots.running import Record, Run
from .shots.settings import Settings


@dataclass(frozen=True)
class Filters:
    """Names are exact. With none given, all pass."""

    objects: Collection[str] = ()
    layers: Collection[str] = ()
    frames: tuple[int, int] = EVER  # Gaps that reach in between these two are filled, whole.


def fill_file(
    source: Path,
    target: Path | None,
    overrides: Mapping[str, Any] | None = None,
    filters: Filters | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Record]:
    """Fill the gaps of `source` and save it, whole or not at all, as `target`.

    With no target, only plan. `overrides` replace settings stored in the file, by their names.
    """
    filters = filters or Filters()
    if target:
        writable_folder(target.parent)
    with about(source):
        _open(source)
        settings = Settings.of(bpy.context.scene, **{**(overrides or {}), "scope": "RANGE"})
        runs, refused = _plan(settings, filters)
        total = sum(run.total for run in runs)
        if refused and not total:
            raise InktweenError(refused[0].reason)

    def reporting(work: Pending[None]) -> Pending[None]:
        for step in work:
            progress(sum(run.computed for run in runs), total)
            yield step

    if target:
        with about(source):
            for run in runs:
                with closing(run):
                    finish(reporting(run.compute(engine.caller())))
                    finish(run.prepare(disturbed=False))
                    finish(run.land())
        save(target)
    return [*refused, *(record for run in runs for record in run.records)]


def _plan(settings: Settings, filters: Filters) -> tuple[list[Run], list[Record]]:
    objects = [obj for obj in bpy.data.objects if obj.type == "GREASEPENCIL"]
    if not objects:
        raise InktweenError("has no Grease Pencil object")
    _check_names(filters.objects, {obj.name for obj in objects}, "Grease Pencil object")
    objects = [obj for obj in objects if not filters.objects or obj.name in filters.objects]
    _check_names(
        filters.layers, {layer.name for obj in objects for layer in obj.data.layers}, "layer"
    )
    runs, refused = [], []
    for obj in {obj.data: obj for obj in objects[::-1]}.values():  # Shared data is filled once.
        try:
            shot = Shot(obj, settings, weighed=True)
        except LinkedError as error:
            refused.append(
                Record(obj.name, [], None, None, reason=str(error), warnings=[str(error)])
            )
            continue
        layers = [
            each for each in shot.timelines if not filters.layers or each.name in filters.layers
        ]
        runs.append(Run(plan(shot, layers, between(*filters.frames))))
        finish(runs[-1].plan())
    return runs[::-1], refused


def _check_names(wanted: Collection[str], present: set[str], what: str) -> None:
    """A list may name what other files of a batch have, but must find something in this one."""
    if wanted and present.isdisjoint(wanted):
        raise InktweenError(f"has no {what} named {' or '.join(map(repr, wanted))}")


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep Blender's own chatter off standard output, and make its failures one line."""
    sys.stdout.flush()
    kept = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    except RuntimeError as error:
        raise InktweenError(str(error).strip().splitlines()[0].removeprefix("Error: ")) from None
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def ensure_registered() -> None:
    if not properties.is_registered():
        properties.register()
        atexit.register(properties.unregister)  # The 4.5 module would hang at exit.


def _open(source: Path) -> None:
    ensure_registered()
    if not source.stat().st_size:
        raise InktweenError("is empty")
    with _quietly():
        bpy.ops.wm.open_mainfile(filepath=str(source.absolute()), load_ui=True, use_scripts=False)
    if not STROKE_FILLS and bpy.data.version[:2] >= STROKE_FILLS_SINCE and _has_stroke_fills():
        version = "{}.{}".format(*bpy.data.version)
        raise InktweenError(
            f"has fills from Blender {version}, which Blender {bpy.app.version_string} would lose"
        )


def _has_stroke_fills() -> bool:
    frames = (frame for pencil in pencils() for layer in pencil.layers for frame in layer.frames)
    return any(
        read_values(attribute).any()
        for frame in frames
        if frame.drawing
        for attribute in map(frame.drawing.attributes.get, STROKE_FILL_ATTRIBUTES)
        if attribute
    )


def save(target: Path) -> None:
    """Save the open file under a name, whole or not at all."""
    with replacing(target.absolute()) as draft, _quietly():
        draft.unlink()  # or Blender would keep it as a backup
        bpy.ops.wm.save_as_mainfile(filepath=str(draft), copy=True, relative_remap=True)
