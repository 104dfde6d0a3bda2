"""A run from plan to timeline. The button and both command lines end here."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from inktween import jobs
from inktween.files import about
from inktween.worker import Pending

from .changes import Made, outgoing
from .landing import Landing
from .planning import Task
from .requests import job_of
from .staging import Stage
from .timeline import ChangedError

CHANGED = "it was changed during the run"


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
        return replace(record, status="planned", frames=task.frames)


class Run:
    """One object's tasks, carried out in steps short enough for a window to take between events.

    The file is as it was until `land`, which is quick. Close a run when it is over.
    """

    def __init__(self, plan: Iterable[Task | None]) -> None:
        self._plan = plan
        self.tasks: list[Task] = []
        self.records: list[Record] = []
        self._made: dict[int, Made] = {}
        self._stage = Stage()
        self._landing: Landing | None = None
        self._applied: list[Landing] = []  # wholly or in part
        self._landed: set[int] = set()  # the tasks that are in it
        self.total = self.computed = 0

    def plan(self) -> Pending[None]:
        for task in self._plan:
            if task:
                if task.gap and not task.breakdown:
                    with about(task.place):
                        task.gap.check_room()
                self.tasks.append(task)
                self.records.append(Record.of(task))
                self.total += task.gap is not None
            yield

    def compute(self, call: Callable[..., Pending[Any]]) -> Pending[None]:
        asked: deque[tuple[int, Made, Pending[jobs.Filled]]] = deque()
        results: deque[tuple[int, Made, jobs.Filled]] = deque()
        waiting = deque((index, task) for index, task in enumerate(self.tasks) if task.gap)
        while waiting or asked:
            if waiting and len(asked) < 2:  # With a job in hand and one queued, it never idles.
                index, task = waiting.popleft()
                with about(task.place), suppress(ChangedError):
                    asked.append((index, Made(task), call(jobs.fill, job_of(task))))
            else:
                index, made, reply = asked.popleft()
                with about(made.task.place):
                    results.append((index, made, (yield from reply)))
                self.computed += 1
            yield
        # Staging comes last, since Blender redraws the viewports after each step of it.
        while results:
            index, made, filled = results.popleft()  # so that it is freed once it is staged
            yield from made.take(filled, self._stage)
            record, self._made[index] = self.records[index], made
            record.confidence = round(filled.confidence, 3)
            record.seconds, record.warnings = round(filled.seconds, 3), filled.warnings

    def prepare(self, disturbed: bool) -> Pending[None]:
        """Get ready to land. If the file changes before it does, this must be done again.

        If it may have been `disturbed` since the plan, each task is checked against it anew.
        """
        self._landing, self._landed = None, set()
        if not self.tasks:
            return
        now = self.tasks[0].shot.afresh() if disturbed else self.tasks[0].shot
        keys = [
            n for task in self.tasks for n in (task.span.first, task.span.last) if n is not None
        ]
        yield from now.read_ahead(min(keys, default=0), max(keys, default=0))
        landing = Landing(now, self._stage)
        for index, task in enumerate(self.tasks):
            made = self._made.get(index)
            if made or (task.gap is None and task.clears):
                with suppress(ChangedError):
                    landing.add(outgoing(task, made, now), made.frames if made else ())
                    self._landed.add(index)
                yield
        yield from landing.prepare()
        self._landing = landing

    def land(self) -> Pending[None]:
        """If the file changes during a pause, `prepare` and land again."""
        if self._landing:
            self._applied.append(self._landing)
            yield from self._landing.apply()
        for index, record in enumerate(self.records):
            if record.status == "planned" and index in self._landed:
                record.status = "done"
            elif record.status == "planned":
                record.status, record.reason, record.frames = "skipped", CHANGED, []

    def close(self) -> None:
        self._stage.close()

    @property
    def has_begun_landing(self) -> bool:
        return bool(self._applied)

    @property
    def is_large(self) -> bool:
        return any(landing.is_large for landing in self._applied)

    @property
    def removed(self) -> int:
        return sum(landing.removed for landing in self._applied)

    @property
    def done(self) -> list[Record]:
        return [record for record in self.records if record.status == "done"]
