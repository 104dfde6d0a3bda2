"""A run from plan to timeline. The button and both command lines end here."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
from inktween import jobs
from inktween.files import about
from inktween.worker import Pending

from ..compat import check_frames_can_be_removed
from .pictures import remove_slot, unused_slots
from .planning import Task
from .requests import job_of
from .timeline import ChangedError
from .writing import Change, Made


@dataclass
class Record:
    """What became of one span of one or more layers."""

    object: str
    layers: list[str]
    first: int | None  # the keys' frames; None before the first key and after the last
    last: int | None
    status: str = "skipped"  # or "planned", or "done"
    reason: str = ""  # why it was skipped
    frames: list[int] = field(default_factory=list)
    confidence: float | None = None
    seconds: float = 0.0
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, task: Task) -> Record:
        names = [layer.name for layer in task.layers]
        record = cls(task.shot.subject.name, names, task.span.first, task.span.last)
        if task.gap is None:
            return replace(record, reason=task.reason)
        frames = [task.breakdown[0]] if task.breakdown else list(task.gap.frames)
        return replace(record, status="planned", frames=frames)


class Run:
    """One object's tasks, carried out in steps short enough for a window to take between events.

    Nothing is written before `write`, which checks each task against the object as it is by then.
    """

    def __init__(self, plan: Iterable[Task | None]) -> None:
        self._plan = plan
        self.tasks: list[Task] = []
        self.records: list[Record] = []
        self._made: dict[int, Made] = {}
        self.computed = self.removed = 0

    @property
    def total(self) -> int:
        return sum(task.gap is not None for task in self.tasks)

    def plan(self) -> Pending[None]:
        for task in self._plan:
            if task:
                if task.gap and not task.breakdown:
                    with about(task.place):
                        task.gap.check_room()
                self.tasks.append(task)
                self.records.append(Record.of(task))
            yield

    def compute(self, call: Callable[..., Pending[Any]]) -> Pending[None]:
        for index, (task, record) in enumerate(zip(self.tasks, self.records, strict=True)):
            if task.gap is None:
                continue
            with about(task.place):
                try:
                    recipes, job = tuple(map(task.gap.recipe, task.layers)), job_of(task)
                    to_layers = [task.gap.layers[0].to_space_of(each) for each in task.gap.layers]
                except ChangedError:
                    _give_up(record)
                    continue
                filled = yield from call(jobs.fill, job)
            self._made[index] = Made(filled, recipes, to_layers)
            record.confidence, record.seconds = (
                round(filled.confidence, 3),
                round(filled.seconds, 3),
            )
            record.warnings = filled.warnings
            self.computed += 1
            yield

    def write(self) -> Pending[None]:
        """The caller must let nothing else change the file until this has ended."""
        if not self.tasks:
            return
        now = self.tasks[0].shot.afresh()
        changes: deque[tuple[Change, Record]] = deque()
        for index, (task, record) in enumerate(zip(self.tasks, self.records, strict=True)):
            made = self._made.pop(index, None)
            if made or (task.gap is None and task.clears):
                try:
                    changes.append((Change(task, made, now), record))
                except ChangedError:
                    _give_up(record)
                yield
        yield from self._apply(changes, now.subject.object)

    def _apply(self, changes: deque[tuple[Change, Record]], obj: bpy.types.Object) -> Pending[None]:
        if any(any(change.old) for change, _ in changes):
            check_frames_can_be_removed(obj.data)
        vacated: set[int] = set()
        for change, _ in changes:
            removed, slots = change.remove()
            self.removed, vacated = self.removed + removed, vacated | slots
            yield
        # Removing a slot renumbers the later ones, so that comes last, and new pictures reuse them.
        free_slots = unused_slots(obj, vacated)
        while changes:
            change, record = changes.popleft()  # so that each result is freed once it is written
            yield from change.write(free_slots)
            record.status = "done" if change.made else record.status
        for slot in free_slots[::-1]:
            remove_slot(obj, slot)
            yield
        obj.data.update_tag()

    @property
    def done(self) -> list[Record]:
        return [record for record in self.records if record.status == "done"]


CHANGED = "it was changed during the run"


def _give_up(record: Record) -> None:
    if record.status == "planned":
        record.status, record.reason, record.frames = "skipped", CHANGED, []
